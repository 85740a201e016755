# shellcheck shell=bash
# What the tests of call chains share. Sourced in place of tests/cli/lib.sh.
# shellcheck source=tests/cli/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../cli/lib.sh"

PROGRAMS=$ROOT/tests/calls/programs

# compile SOURCE [OPTION...]: builds ./program, optimised, with debug information.
compile() {
    local source=$1
    shift
    [[ $source == /* ]] || source=$PROGRAMS/$source
    case $source in
    *.c) gcc -O2 -g -pthread "$@" "$source" -o program ;;
    *.cpp) g++ -O2 -g "$@" "$source" -o program ;;
    *.rs) rustc -O -g "$@" "$source" -o program ;;
    *.go) GOCACHE=$BUILD/go-cache go build "$@" -o program "$source" ;;
    esac
}

# probe_chains FROM: the distinct chains in trace.sky that end in a probe, sorted. Each starts at
# its last frame that matches FROM, if it has one.
probe_chains() {
    skytrace export trace.sky --to folded --max-stacks 0 -o - |
        sed -nE "/probe_[a-z]+ [0-9]+$/ { s/ [0-9]+$//; s/^.*;($1);/\1;/; p }" | LC_ALL=C sort -u
}

# functions_at ARGUMENT...: the functions that `stack` gives, innermost first, on one line.
functions_at() {
    skytrace stack trace.sky --json "$@" | jq -r '[.frames[].function] | join(" ")'
}

# function_fact NAME FILTER [ARGUMENT...]: a member of that function's entry in `calls --json`.
function_fact() {
    skytrace calls trace.sky --json "${@:3}" | jq -r --arg name "$1" ".functions[] | select(.name == \$name) | $2"
}
