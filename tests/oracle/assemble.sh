# shellcheck shell=bash
# Sourced by the oracle's tests: builds programs that have no C library.
# shellcheck source=tests/cli/recording.sh
source "$(dirname "${BASH_SOURCE[0]}")/../cli/recording.sh"

# assemble SOURCE fixed|pie [AS-OPTION...]: makes ./program, at low or at high addresses.
assemble() {
    local options=(--section-start=.tick=0x7000000 --defsym=relocations=_start
        --defsym=relocations_end=_start)
    [[ $2 == fixed ]] || options=(-pie --no-dynamic-linker '--defsym=relocations=ADDR(.rela.dyn)'
        '--defsym=relocations_end=ADDR(.rela.dyn)+SIZEOF(.rela.dyn)')
    as -I "$ROOT/tests/oracle" "${@:3}" "$1" -o program.o
    ld "${options[@]}" --no-warn-rwx-segments program.o -o program
}

# assemble_random SEED fixed|pie ROUNDS
assemble_random() {
    echo "seed $1, $2, $3 rounds"
    "$BUILD/tests/oracle/random_program" "$1" "$2" >random.s
    assemble random.s "$2" --defsym ROUNDS="$3"
}
