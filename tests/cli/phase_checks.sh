# shellcheck shell=bash
# Sourced in place of lib.sh by the tests of sampling, phases and the library.
# shellcheck source=tests/cli/recording.sh
source "$(dirname "${BASH_SOURCE[0]}")/recording.sh"

export PLANTED=$BUILD/tests/phases/planted EXAMPLES=$BUILD/examples

# Skips the test where the machine's policy forbids perf_event. Any other failure is ours.
need_sampling() {
    local message
    message=$(skytrace sample -o probe.sky -- true 2>&1) && return
    [[ $message != *"sampling is not allowed"* ]] || skip "$message"
    fail "$message"
}

# assert_true JQ-CONDITION [FILE]
assert_true() {
    jq -e "$1" "${2:--}" >/dev/null || fail "not true: $1 $(head -c 1500 "${2:-/dev/null}")"
}

# assert_planted PHASES-JSON TRUTH MIDDLE: TRUTH has a line "LETTER START" for each planted
# stretch, and the jq expression MIDDLE places an interval on the same scale. There must be one
# phase for each letter, and 95% of the intervals in the right one.
assert_planted() {
    jq --rawfile text "$2" '
        ($text | split("\n") | map(select(. != "") | split(" "))) as $truth
        | def letter: ('"$3"') as $middle
            | [$truth[0], ($truth[] | select(.[1] | tonumber <= $middle))] | last[0];
          . as $all
        | (.phases | map({key: (.id | tostring), value: ($all.intervals[.representative] | letter)})
            | from_entries) as $letters
        | {found: ([$letters[]] | sort), planted: ($truth | map(.[0]) | unique),
           right: (.intervals | (map(select($letters[.phase | tostring] == letter)) | length) / length)}
        ' "$1" >score.json
    assert_true '.found == .planted and .right >= 0.95' score.json
}

# assert_shards_agree OUTPUT-OF-THE-WHOLE SKYTRACE-ARGUMENT...
assert_shards_agree() {
    local whole=$1 shard
    shift
    for shard in 1 2 3; do
        skytrace "$@" --shard $shard/3 -o part$shard
    done
    skytrace merge part3 part1 part2 -o merged
    assert_same_file "$whole" merged
}
