#!/usr/bin/env bash
set -euo pipefail

# A framework brings hundreds of packages, which take pip minutes and uv seconds. All agents share this one.
if [[ ! -x ../uv/bin/uv ]]; then
  python3 -m venv ../uv
  ../uv/bin/pip install --quiet --disable-pip-version-check uv >&2
fi
[[ -x .venv/bin/python ]] || python3 -m venv --without-pip .venv
sed -E "${SDK_VERSION:+/^$PACKAGE(\[|=)/s/==.*/==$SDK_VERSION/}" requirements.txt >.venv/requirements.txt
../uv/bin/uv pip install --quiet --python .venv/bin/python --requirement .venv/requirements.txt >&2
.venv/bin/python -c "from importlib.metadata import version; print(version('$PACKAGE'))"
