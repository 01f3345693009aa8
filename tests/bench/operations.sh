#!/bin/sh
# Runs in the guest, and prints the instructions that each operation takes, as "name count" lines.
set -e
knobs=/sys/kernel/boottrace
tracing=/sys/kernel/tracing

measure() {
	name=$1
	shift
	# Let the background work of the last change end, and warm the tables up.
	sleep 15
	repeat 5000 "$@" >/dev/null
	echo "$name $(repeat 20000 "$@")"
}

# The best of five, since the kernel's own housekeeping falls on some.
least() {
	for _ in 1 2 3 4 5; do "$@"; done | sort -n | head -n 1
}

# What the run phase must not slow down.
background() {
	sleep 40
	echo "fork_$1 $(least forks 200)"
	echo "exec_$1 $(least forks 200 /usr/bin/forks)"
	echo "switch_$1 $(least switches 5000)"
}

free_memory() {
	sync
	echo 3 >/proc/sys/vm/drop_caches
	sleep 10
	# Pages on the CPU's own lists are free too.
	awk '/nr_free_pages / || /count: / { pages += $2 } END { print pages * 4 }' /proc/zoneinfo
}

modprobe bt_target
# Dropping the caches changes what a fork costs, so both sides come after it.
free_memory >/dev/null
background unloaded
before=$(free_memory)
modprobe boottrace
echo "memory_in_boot $((before - $(free_memory)))"
echo >$knobs/shuttrace
echo "memory_in_shutdown $((before - $(free_memory)))"
# The run tables wrap, so every record is really stored.
echo >$knobs/runtrace
background loaded
measure marker $knobs/boottrace
measure empty_store /sys/kernel/bt_target/nothing
measure untraced

echo +__do_sys_getppid >$knobs/probes
measure probe
grep -q '__do_sys_getppid done' $knobs/log
echo -__do_sys_getppid >$knobs/probes

echo __do_sys_getppid >$knobs/ktrace/functions
echo on >$knobs/ktrace/state
measure ring
grep -q getppid /proc/boottrace/calls
echo free >$knobs/ktrace/state

echo on >$knobs/ktrace/count
measure count
grep -q 'calls=25... function=.*getppid' /proc/boottrace/counts
echo free >$knobs/ktrace/count

echo function >$tracing/current_tracer
measure function_on_all
echo __do_sys_getppid >$tracing/set_ftrace_filter
measure function
grep -q getppid $tracing/trace
echo function_graph >$tracing/current_tracer
measure function_graph
grep -q getppid $tracing/trace
echo nop >$tracing/current_tracer
measure trace_marker $tracing/trace_marker
