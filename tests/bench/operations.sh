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

modprobe bt_target
# The run tables wrap, so every record is really stored.
echo >$knobs/runtrace
sleep 40
measure marker $knobs/boottrace
measure empty_store /sys/kernel/bt_target/nothing
measure untraced

echo +__do_sys_getppid >$knobs/probes
measure probe
grep -q '__do_sys_getppid done' $knobs/log
echo -__do_sys_getppid >$knobs/probes

echo __do_sys_getppid >$tracing/set_ftrace_filter
echo function_graph >$tracing/current_tracer
measure function_graph
grep -q getppid $tracing/trace
echo nop >$tracing/current_tracer
measure trace_marker $tracing/trace_marker
