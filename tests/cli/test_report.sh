#!/usr/bin/env bash
# The report, in headless Chromium; and hostile names, in it and on the terminal.
# shellcheck source=tests/calls/lib.sh
source "$(dirname "$0")/../calls/lib.sh"
need chromium

flags=(--headless --disable-gpu --no-first-run --disable-background-networking
    --disable-component-update --disable-sync "--user-data-dir=$SCRATCH/browser" '--window-size=1400,900')
((EUID)) || flags+=(--no-sandbox)
if ! chromium "${flags[@]}" --dump-dom about:blank >/dev/null 2>log; then
    grep -qi sandbox log || fail "Chromium does not start: $(cat log)"
    skip "Chromium has no sandbox here, as in a chroot"
fi

# browse [FUNCTION]: makes and uses the report of trace.sky, and leaves what it showed in seen.json.
browse() {
    skytrace report trace.sky -o report.html
    { cat report.html && echo '<script>' && cat "$ROOT/tests/calls/drive_report.js" && echo '</script>'; } >driven.html
    chromium "${flags[@]}" --enable-logging=stderr --dump-dom "file://$SCRATCH/driven.html#${1:-}" 2>log >page
    ! grep CONSOLE log || fail "the page reported errors"
    printf %b "$(sed -nE 's/%/\\x/g; s/^<html[^>]*>(.*)<.html>$/\1/p' page)" >seen.json
    assert_eq "$(jq -c '[.state, .scripts, .images, .paintedLanes, .timelineZooms]' seen.json)" '["drawn",4,0,1,true]'
}

compile "$ROOT/examples/walkthroughs/spike.c"
skytrace record -- ./program >/dev/null
browse handle_request
assert_contains "$(jq -r .summary seen.json | tr -d ,)" "instructions$(skytrace info trace.sky --json | jq .instructions)"
assert_eq "$(jq -c '[.functions[0], .detail, .crash, .phases > 0]' seen.json)" '["find_slot","handle_request",null,true]'
share=$(skytrace calls trace.sky --json | jq '(.functions[] | select(.name == "handle_request").total) / .total')
assert_eq "$(jq -c "[(.shareBeforeZoom - $share | fabs) < 0.01, .shareAfterZoom]" seen.json)" '[true,1]'
assert_eq "$(jq -r .matched seen.json)" "$(awk "BEGIN { printf \"%.2f%% matched\", 100 * $share }")"
assert_matches "$(jq -r .code seen.json)" 'div.*spike.c:[0-9]+ .*while \(slots'

markup='</script><img src=x onerror=alert(1)><!--'
compile "$ROOT/examples/walkthroughs/smash.c" -fno-stack-protector
objcopy --redefine-sym "copy_value=$markup" --redefine-sym $'count_enabled=a;b\e[2J\n' program
skytrace record -- ./program "$markup=$markup" 2>printed || true
browse
assert_eq "$(jq --arg name "$markup" '(.functions | index($name) != null) and (.crash | contains($name))' seen.json)" true
{
    skytrace stack trace.sky
    skytrace calls trace.sky --min 0 --top 0
    skytrace export trace.sky --to callgrind -o -
    skytrace export trace.sky --to folded -o -
    cat report.html
} >>printed
assert_lacks "$(cat printed)" $'\e'
assert_contains "$(cat printed)" ';main;a:b\x1b[2J\x0a;'

compile deep.c
skytrace sample -F 2000 -o trace.sky -- ./program 3 200000000 2>errors || skip "sampling is not permitted here"
browse
assert_contains "$(jq -r .summary seen.json | tr -d ,)" "samples$(skytrace info trace.sky --json | jq .samples)"
assert_matches "$(jq -r '.functions[0]' seen.json)" 'spin|probe_bottom'
