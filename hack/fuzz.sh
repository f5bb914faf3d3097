#!/usr/bin/env bash
# Usage: hack/fuzz.sh TIME PACKAGE...
# Runs each Fuzz function of the packages in turn, since go test takes only one at a time.
set -euo pipefail

time=$1
shift
folders=$(go list -f '{{.Dir}}' "$@")
status=0
while read -r folder; do
  while read -r name; do
    echo "== $name in ${folder#"$PWD"/}"
    go test -run '^$' -fuzz "^$name\$" -fuzztime "$time" "$folder" </dev/null || status=1
  done < <(find "$folder" -maxdepth 1 -name '*_test.go' -exec sed -n 's/^func \(Fuzz[[:alnum:]_]*\)(.*/\1/p' {} +)
done <<<"$folders"
exit "$status"
