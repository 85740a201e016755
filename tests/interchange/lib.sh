# shellcheck shell=bash
# What the tests of other tools' formats share. Source it after tests/cli/lib.sh.

# need_module NAME: skips the test if the optional module was not built.
need_module() {
    [[ -e $BUILD/lib/skytrace/$1.so ]] || skip "the module $1 was not built"
}

# our_addresses TRACE TID
our_addresses() {
    skytrace dump "$1" --thread "$2" --format addr 2>/dev/null
}

# thread_ids TRACE: each once, in ascending order.
thread_ids() {
    skytrace info "$1" --json 2>/dev/null | jq ".thread_list[].tid" | sort -nu
}

# perf_addresses PERF.DATA: writes the addresses that perf decodes to perf.TID.
perf_addresses() {
    rm -f perf.[0-9]*
    perf script -i "$1" --itrace=i1i -F tid,ip | awk '{ print $2 > ("perf." $1) }'
}

# lister_addresses SNAPSHOT: writes the addresses that OpenCSD's own tool decodes to lister.ID.
lister_addresses() {
    trc_pkt_lister -ss_dir "$1" -decode -logstdout |
        sed -nE 's/.*ID:([0-9a-f]+);.*exec range=(0x[0-9a-f]+):.*num_i\(([0-9]+)\).*/\1 \2 \3/p' >ranges
    local id start count i
    while read -r id start count; do
        for ((i = 0; i < count; i++)); do
            printf '%s %x\n' "$id" $((start + 4 * i))
        done
    done <ranges | awk '{ print $2 > ("lister." $1) }'
}
