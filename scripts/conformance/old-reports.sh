# For conformance.sh: what it must know before the command can run, and how it removes the last run's reports when
# the command cannot, so that they do not pass for this run's.

# Prints a setting, given its flag and variable, as the command would read it.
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

# Only the reports, which say who wrote them, and never those of a run that holds the folder.
remove_reports() {
  local name scope='black-box compatibility probes, not a certification'
  if [ -n "$(find "$1/.a2a-probe.lock" -prune -mmin -1 2>/dev/null)" ]; then return 0; fi
  for name in report.json report.html junit.xml; do
    if grep -qsF "$scope" "$1/$name"; then rm -f -- "$1/$name" || true; fi
  done
  if [[ $(cat "$1/summary.md" 2>/dev/null) == '## '*' A2A conformance: '*"$scope." ]]; then
    rm -f -- "$1/summary.md" || true
  fi
}

remove_old_reports() {
  case ${arguments[0]:--} in -* | *://*) ;; *) return 0 ;; esac
  if has_argument --help || has_argument -h || has_argument --version; then return 0; fi

  local output target folder
  output=$(setting --output-dir CONFORMANCE_OUTPUT_DIR)
  target=$(setting --target CONFORMANCE_TARGET)
  if [ -z "$target" ]; then
    if [[ ${arguments[0]:-} == *://* || -n "$(setting --sut-url CONFORMANCE_SUT_URL)${CONFORMANCE_SUT_URL+set}" ]]; then
      target=external
    elif [ -f a2a-probe.yaml ] || [ -f a2a-probe.yml ] || [ -n "$(setting --config CONFORMANCE_CONFIG)" ]; then
      target=all # The file's default may be any of them.
    else
      target=dummy
    fi
  fi

  if [ -n "$output" ]; then
    remove_reports "$output"
  elif [[ $target != */* && $target != .* ]]; then
    remove_reports "reports/runs/$target"
  fi
  if [ "$target" = all ]; then
    for folder in "${output:-reports/runs}"/*; do
      if grep -qs "\"target\": *\"${folder##*/}\"" "$folder/report.json"; then remove_reports "$folder"; fi
    done
  fi
}
