#!/usr/bin/env bash
# Installs and builds if need be, then runs a2a-probe with these arguments in the caller's folder.
# Written for bash 3.2, which macOS ships.
set -euo pipefail

repo=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
arguments=("$@")
log=''
source "$repo/scripts/conformance/old-reports.sh"
trap 'remove_old_reports; exit 3' INT TERM

refuse() {
  printf 'a2a-probe: %s\n' "$1" >&2
  remove_old_reports
  exit 2
}

is_installed() {
  has_argument --skip-repo-sync && return
  [[ $(setting --skip-repo-sync CONFORMANCE_SKIP_REPO_SYNC | tr A-Z a-z) =~ ^(1|true|yes|on)$ ]] && return
  node "$repo/scripts/conformance/matches-lock.js" 2>/dev/null
}

is_built() {
  [ -f "$repo/dist/cli.js" ] && [ -z "$(cd "$repo" && find specs probes fixtures reports scripts package.json \
    \( -path reports/runs -o -name node_modules \) -prune -o -type f -newer dist/cli.js -print 2>/dev/null)" ]
}

run_npm() {
  local output
  output=$(cd "$repo" && npm "$@" 2>&1 </dev/null) || refuse "\"npm $*\" failed in $repo:"$'\n'"$(tail -n 60 <<<"$output")"
  log+="Ran: npm $*"$'\n'"$(tail -n 60 <<<"$output")"$'\n'
}

version=$(node --version 2>/dev/null) || refuse 'Node.js 20.19 or newer is needed, and node is not on the PATH.'
[[ $version =~ ^v([0-9]+)\.([0-9]+) ]] && ((BASH_REMATCH[1] * 1000 + BASH_REMATCH[2] >= 20019)) ||
  refuse "Node.js 20.19 or newer is needed, and this is $version."

if ! is_installed || ! is_built; then
  # Two runs that start together must not install or build over each other.
  turn=$repo/.conformance.lock
  while [ -w "$repo" ] && ! ln -s "$$" "$turn" 2>/dev/null; do
    if holder=$(readlink "$turn") && ! kill -0 "$holder" 2>/dev/null; then rm -f "$turn"; else sleep 0.1; fi
  done
  trap 'rm -f "$turn"' EXIT
  is_installed || { echo 'a2a-probe: installing the locked dependencies' >&2 && run_npm ci --include=dev --no-audit --no-fund; }
  # The bundler leaves a file alone when its content would not change.
  is_built || { run_npm run --silent build && touch -c "$repo/dist/cli.js"; }
  rm -f "$turn"
fi

A2A_PROBE_SYNC_LOG=${log:-$'The dependencies and the build were up to date.\n'} exec node "$repo/dist/cli.js" "$@"
