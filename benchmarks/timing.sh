# What the speed benchmarks share. They need hyperfine and time. WEAKSPOT names the program to time.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
project=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
weakspot=$(realpath "${WEAKSPOT:-$project/target/release/weakspot}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# heading FIRST SECOND
heading() {
    echo "| $1 | $2 | Wall, s | CPU, s | Peak, MiB |"
    echo '|---|---|---|---|---|'
}

# row FIRST SECOND RUNS COMMAND...: the median wall time, the mean CPU time and the peak memory.
# A program that isn't on PATH is left out. Status 1 is findings, and any higher one is noted:
# flawfinder gives 15 when it has skipped a file that isn't UTF-8.
row() {
    local first=$1 second=$2 runs=$3
    shift 3
    command -v "$1" >/dev/null || return 0
    hyperfine --shell none --ignore-failure --runs "$runs" --export-csv "$scratch/times" --command-name timed \
        "$(printf '%q ' /usr/bin/time --quiet -f '%M %x' -o "$scratch/ending" "$@")" &>/dev/null
    read -r kib status <"$scratch/ending"
    ((status <= 1)) || second+=" (status $status)"
    awk -F, -v first="$first" -v second="$second" -v kib="$kib" 'NR == 2 {
        printf "| %s | %s | %.3f | %.3f | %.0f |\n", first, second, $4, $5 + $6, kib / 1024 }' "$scratch/times"
}
