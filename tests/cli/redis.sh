# shellcheck shell=bash
# Sourced in place of recording.sh by tests that need a server under load.
# shellcheck source=tests/cli/recording.sh
source "$(dirname "${BASH_SOURCE[0]}")/recording.sh"
need redis-server redis-cli redis-benchmark

# start_redis LAUNCHER...: sets job, and port to a loopback port that it holds.
start_redis() {
    for _ in 1 2 3 4 5; do
        port=$((20000 + RANDOM % 10000))
        : >redis.log
        background "$@" redis-server --bind 127.0.0.1 --port $port --save '' >redis.log
        eventually grep -qE 'Ready to accept|Failed listening' redis.log
        if grep -q 'Ready to accept' redis.log; then return; fi
    done
    fail "redis-server found no free port"
}

redis() {
    timeout "$TIME_LIMIT" redis-cli -h 127.0.0.1 -p "$port" "$@"
}

# load_redis OPTION...
load_redis() {
    redis-benchmark -h 127.0.0.1 -p "$port" -c 10 -q "$@" >/dev/null
}
