#!/usr/bin/env bash
# Brings the dependencies and the build up to date, then runs a2a-probe with these arguments in the caller's folder.
# Written for bash 3.2, which macOS ships.
set -euo pipefail

script=${BASH_SOURCE[0]}
while [ -L "$script" ]; do
  link=$(readlink "$script")
  case $link in /*) script=$link ;; *) script=$(dirname "$script")/$link ;; esac
done
repo=$(CDPATH='' cd -P -- "$(dirname -- "$script")/.." && pwd)
checked_lock=$repo/node_modules/.a2a-probe-checked-lock.json
arguments=("$@")
sync_log=''

note() { sync_log+="$1"$'\n'; }

# Prints a setting, given its flag and variable, for the few that are needed before the command can run.
setting() {
  local flag=$1 variable=$2 value='' previous='' argument line
  for argument in ${arguments[@]+"${arguments[@]}"}; do
    if [ "$previous" = "$flag" ]; then value=$argument; fi
    case $argument in "$flag"=*) value=${argument#*=} ;; esac
    previous=$argument
  done
  value=${value:-${!variable:-}}
  if [ -z "$value" ] && [ -f .env ] && [ -r .env ]; then
    local assignment="^[^#=]*${variable}[[:space:]]*=[[:space:]]*[\"']?([^\"'#]*[^\"'#[:space:]])"
    while IFS= read -r line || [ -n "$line" ]; do
      if [[ $line =~ $assignment ]]; then value=${BASH_REMATCH[1]}; fi
    done <.env
  fi
  printf '%s' "$value"
}

has_argument() {
  local argument
  for argument in ${arguments[@]+"${arguments[@]}"}; do
    if [ "$argument" = "$1" ]; then return 0; fi
  done
  return 1
}

remove_artifacts() {
  local name
  for name in report.json report.html junit.xml summary.md agent-card.json probe.log sut.log repo-health.log; do
    rm -f -- "$1/$name" || true
  done
}

# The command does this itself, but cannot when it does not get to run.
remove_old_reports() {
  case ${arguments[0]:--} in -*) ;; *) return 0 ;; esac
  if has_argument --help || has_argument -h || has_argument --version; then return 0; fi

  local output target folder
  output=$(setting --output-dir CONFORMANCE_OUTPUT_DIR)
  target=$(setting --target CONFORMANCE_TARGET)
  if [ -z "$target" ]; then
    if [ -n "$(setting --sut-url CONFORMANCE_SUT_URL)" ]; then
      target=external
    elif [ -f a2a-probe.yaml ] || [ -n "$(setting --config CONFORMANCE_CONFIG)" ]; then
      target=all # The file's default may be any of them.
    else
      target=dummy
    fi
  fi

  if [ -n "$output" ]; then
    remove_artifacts "$output"
  elif [[ $target != */* && $target != .* ]]; then
    remove_artifacts "reports/runs/$target"
  fi
  if [ "$target" = all ]; then
    for folder in "${output:-reports/runs}"/*; do
      if grep -qs "\"target\": *\"${folder##*/}\"" "$folder/report.json"; then remove_artifacts "$folder"; fi
    done
  fi
}

refuse() {
  printf 'a2a-probe: %s\n' "$1" >&2
  remove_old_reports
  exit 2
}

require_node() {
  command -v node >/dev/null || refuse 'Node.js 20.19 or newer is needed, and node is not on the PATH.'
}

check_tools() {
  local version pattern='^v([0-9]+)\.([0-9]+)'
  version=$(node --version) || refuse 'Node.js 20.19 or newer is needed, and "node --version" failed.'
  if ! [[ $version =~ $pattern ]] || ((BASH_REMATCH[1] * 1000 + BASH_REMATCH[2] < 20019)); then
    refuse "Node.js 20.19 or newer is needed, and this is $version."
  fi
  command -v npm >/dev/null || refuse 'npm is needed, and it is not on the PATH.'
  note "Node.js $version and npm: found."
}

# Dates cannot tell: a checkout touches an unchanged lock, and an install may have left out the dev dependencies.
installed_matches_lock() {
  node -e '
    const [locked, installed] = process.argv.slice(1).map((file) => require(file).packages);
    const isInstalled = ([path, { version, optional }]) =>
      !path || (installed[path] ? installed[path].version === version : optional);
    process.exit(Object.entries(locked).every(isInstalled) ? 0 : 1);
  ' "$repo/package-lock.json" "$repo/node_modules/.package-lock.json" 2>/dev/null
}

remember_lock() { cp "$repo/package-lock.json" "$checked_lock" 2>/dev/null || true; }

dependencies_are_current() {
  [ -f "$repo/node_modules/.package-lock.json" ] || return 1
  if ! [ "$repo/node_modules/.package-lock.json" -nt "$checked_lock" ] &&
    cmp -s "$repo/package-lock.json" "$checked_lock"; then
    return 0
  fi
  installed_matches_lock && remember_lock
}

build_is_current() {
  [ -f "$repo/dist/cli.js" ] || return 1
  [ -z "$(
    cd "$repo" && find specs probes fixtures/dummy reports scripts package.json \
      -path reports/runs -prune -o -type f -newer dist/cli.js -print 2>/dev/null
  )" ]
}

# Two runs that start together must not install or build over each other.
mutex=''
take_turn() {
  [ -z "$mutex" ] || return 0
  local path holder
  path=${TMPDIR:-/tmp}/a2a-probe-$UID-$(cksum <<<"$repo" | tr -d ' ').lock
  until ln -s "$$" "$path" 2>/dev/null; do
    # Without a usable temporary folder, go on unguarded.
    [ -d "${path%/*}" ] && [ -w "${path%/*}" ] || return 0
    if holder=$(readlink "$path") && ! kill -0 "$holder" 2>/dev/null; then rm -f "$path"; else sleep 0.1; fi
  done
  mutex=$path
}
end_turn() { if [ -n "$mutex" ]; then rm -f "$mutex"; fi; }
trap end_turn EXIT
trap 'remove_old_reports; exit 3' INT TERM

run_npm() {
  local output status=0
  output=$(cd "$repo" && npm "$@" 2>&1 </dev/null) || status=$?
  if ((${#output} > 8000)); then output=${output: -8000}; fi
  if ((status != 0)); then refuse "\"npm $*\" failed in $repo with exit code $status:"$'\n'"$output"; fi
  note "Ran: npm $*"
  if [ -n "$output" ]; then note "$output"; fi
}

skips_sync() {
  has_argument --skip-repo-sync && return 0
  case $(setting --skip-repo-sync CONFORMANCE_SKIP_REPO_SYNC) in
    1 | [Tt][Rr][Uu][Ee] | [Yy][Ee][Ss] | [Oo][Nn]) return 0 ;;
    *) return 1 ;;
  esac
}

require_node
if skips_sync; then
  [ -d "$repo/node_modules" ] ||
    refuse "The dependencies are not installed. Run \"npm ci\" in $repo, or unset CONFORMANCE_SKIP_REPO_SYNC."
else
  check_tools
  if dependencies_are_current || { take_turn && dependencies_are_current; }; then
    note 'node_modules matches package-lock.json.'
  else
    echo 'a2a-probe: installing the locked dependencies' >&2
    run_npm ci --include=dev --no-audit --no-fund
    remember_lock
  fi
fi

if build_is_current || { take_turn && build_is_current; }; then
  note 'dist/cli.js is newer than its sources.'
else
  run_npm run --silent build
  # The bundler leaves a file alone when its content would not change.
  touch -c "$repo/dist/cli.js"
fi

end_turn
A2A_PROBE_SYNC_LOG=$sync_log exec node "$repo/dist/cli.js" "$@"
