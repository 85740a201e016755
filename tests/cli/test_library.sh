#!/bin/bash
# shellcheck source=tests/cli/phase_checks.sh
source "$(dirname "$0")/phase_checks.sh"
need jq pkg-config

# Installed and then moved, the library serves C and C++ through pkg-config, and exports no more
# than its headers declare.
cmake --install "$BUILD/src/lib" --prefix "$PWD/first" >/dev/null
mv first moved
read -ra flags <<<"$(PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig pkg-config --cflags --libs skytrace)"
cc -std=c99 -pedantic -Wall -Werror "$ROOT/examples/list_marks.c" "${flags[@]}" -Wl,-rpath,"$PWD/moved/lib" -o list_marks
c++ -x c++ -Wall -Wextra -Werror - "${flags[@]}" -o from_cxx <<<'
    #include <skytrace/skytrace.h>
    int main() { sky_mark("C++"); return sky_monitor_stop(nullptr); }'
assert_eq "$(nm -D --defined-only moved/lib/libskytrace.so | awk '$2 == "T" { sub(/@.*/, ""); print $3 }' | sort)" \
    "$(sed -nE 's/^SKY_API .*[ *](sky_\w+)\(.*/\1/p' moved/include/skytrace/*.h | sort)"

# Marks do nothing natively, and say where they came from when recorded.
assert_eq "$("$EXAMPLES/make_marks")" "111 steps"
skytrace record -- "$EXAMPLES/make_marks" >/dev/null
assert_matches "$(./list_marks trace.sky)" "begin from main.*taking long from collatz_steps.*end from main"
assert_fails 1 "No such file" ./list_marks missing.sky

# Blocks add up to the whole, and instructions are those that dump lists.
skytrace record -- true
assert_eq "$("$EXAMPLES/branch_predictor" trace.sky 1000 | awk '{ n += $1 } END { print n }')" "$(trace_info instructions)"
"$BUILD/tests/lib/read_back" trace.sky >addresses
assert_same_file addresses <(skytrace dump trace.sky --format addr)

need_sampling
assert_matches "$("$EXAMPLES/watch_phases" | xargs)" "multiply .*divide .*multiply, next likely"
assert_eq "$("$BUILD/tests/lib/self_sampling" own.sky)" "the monitor is right"
assert_matches "$(skytrace export own.sky --to folded -o -)" "main;check_sample_now;ask_for_sample "
