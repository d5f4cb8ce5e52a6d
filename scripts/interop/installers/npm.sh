#!/usr/bin/env bash
set -euo pipefail

npm install --no-audit --no-fund --no-update-notifier --prefer-offline --ignore-scripts --no-save \
  ${SDK_VERSION:+"$PACKAGE@$SDK_VERSION"} >&2
node --print "require('./node_modules/$PACKAGE/package.json').version"
