#!/usr/bin/env bash
set -euo pipefail

# --update-snapshots makes it ask again, and not repeat a failure from its cache.
mvn --batch-mode --quiet --update-snapshots ${SDK_VERSION:+"-Dsdk.version=$SDK_VERSION"} package >&2
jar=$(echo target/quarkus-app/lib/main/*."$PACKAGE"-*.jar)
basename "${jar##*"$PACKAGE"-}" .jar
