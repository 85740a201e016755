#!/bin/bash
# --shard with merge gives exactly the unsharded result; merge adds up ranks.
# shellcheck source=tests/cli/fixtures.sh
source "$(dirname "$0")/fixtures.sh"

build_collatz collatz
record_quietly many.sky sh -c './collatz 100; ./collatz 90000; ./collatz 200 7'

# assert_merges COMMAND...
assert_merges() {
    skytrace "$@" -o whole 2>/dev/null
    for k in 1 2 3; do
        skytrace "$@" --shard $k/3 -o part.$k
    done
    skytrace merge part.3 part.1 part.2 -o merged 2>/dev/null
    assert_same_file merged whole
}
assert_merges export many.sky --to gmon
assert_merges export many.sky --to readprofile --module collatz
assert_merges hist many.sky --top 5 --from 1k --count 9M
assert_merges hist many.sky --by module
assert_merges hist many.sky --by line --function 'l*' --json
assert_merges hist many.sky --shift 13 --json
assert_merges hist many.sky --by insn --json
(($(jq -s 'map(select(.total > 0)) | length' part.?) > 1)) || fail "one shard did all the work"

assert_fails 1 "one of 3 shards, but 2 parts" skytrace merge part.1 part.2
assert_fails 1 "the same shard" skytrace merge part.1 part.2 part.2
head -c -40 part.2 >short
assert_fails 1 "short is neither" skytrace merge part.1 short part.3 -o merged
assert_same_file merged whole
skytrace hist many.sky --shard 0/3 -o other
assert_fails 1 "set of options" skytrace merge part.1 part.2 other
assert_fails 2 "K <= N" skytrace hist many.sky --shard 4/3

build_counted
for rank in 0 1 2; do
    SLURM_PROCID=$rank record_quietly 'rank %r é.sky' ./counted
    skytrace hist "rank $rank é.sky" --json >rank$rank.json
done
expected='[18108,"spin",18018,"_start",54,"outer",36]'
assert_eq "$(skytrace merge rank*.sky --json | jq -c '[.total, (.rows[] | .name, .count)]')" "$expected"
assert_eq "$(skytrace merge rank*.json | jq -c '[.total, (.rows[] | .name, .count)]')" "$expected"
skytrace hist "rank 0 é.sky" --json --top 1 >top.json
assert_fails 1 "--top" skytrace merge rank1.json top.json
assert_fails 1 "counts other things" skytrace merge rank1.json whole
