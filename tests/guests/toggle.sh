#!/bin/busybox sh
# shellcheck shell=sh
# Makes the kernel rewrite its code in three ways, and runs that code before, during and after.
set -e
tracing=/sys/kernel/tracing
exercise() {
    read -r _ </proc/version
    usleep 1000
}

exercise
for state in 1 0; do
    echo $state >/proc/sys/kernel/sched_schedstats
    exercise
done

# The second function is called in the middle of each poke, so it meets the int3.
echo version_proc_show on_each_cpu_cond_mask >$tracing/set_ftrace_filter
for tracer in function nop; do
    echo $tracer >$tracing/current_tracer
    exercise
done

echo 0 >/proc/sys/debug/kprobes-optimization
echo 'p:probe version_proc_show+5' >$tracing/kprobe_events
for state in 1 0; do
    echo $state >$tracing/events/kprobes/probe/enable
    exercise
done
