#!/bin/bash
# A server answers every request of its load generator while it is traced, and saves in a child.
# shellcheck source=tests/cli/redis.sh
source "$(dirname "$0")/redis.sh"

start_redis skytrace record --
load_redis -n 5000 -t incr,lpush,set,get
assert_eq "$(redis get counter:__rand_int__) $(redis llen mylist)" "5000 5000" "requests served"
redis bgsave
eventually test -s dump.rdb
redis shutdown nosave
assert_job_ends "$job" 0
assert_eq "$(trace_info complete) $(trace_info processes)" "true 2"
(($(executed incrCommand) >= 5000)) || fail "the requests are not in the trace"
