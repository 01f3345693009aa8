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

# usage: traced EVENT... -- COMMAND...
traced() {
	echo >$tracing/trace
	while [ "$1" != -- ]; do
		echo "$1" >>$tracing/set_event
		shift
	done
	shift
	"$@" >/dev/null
	echo >$tracing/set_event
	cat $tracing/trace
}

# usage: around NAME FROM TRACEPOINT TO COMMAND...
# Prints the least of the common times from one function to the other. A whole fork varies by hundreds of
# instructions, more than a hook adds, but the few lines around a tracepoint do not.
around() {
	name=$1 point=$3
	printf 'p:around/from %s\np:around/to %s\n' "$2" "$4" >$tracing/kprobe_events
	shift 4
	# This fails on a kernel that has moved the tracepoint out of them.
	traced from to "$point" -- "$@" | grep -oE " (from|$point|to):" | tr -d '\n' | grep -q " from: $point: to:"
	traced from to -- "$@" | awk -v name="$name" '
		match($0, /[0-9]+: (from|to):/) { time = substr($0, RSTART) + 0 }
		/ from:/ { start = time }
		/ to:/ && start { seen[time - start]++; all++; start = 0 }
		END {
			for (time in seen) if (seen[time] >= all / 20 && (!least || time + 0 < least)) least = time + 0
			print name, least
		}'
	echo >$tracing/kprobe_events
}

# What the run phase must not slow down.
background() {
	sleep 40
	echo x86-tsc >$tracing/trace_clock
	# Otherwise the kernel hooks every switch itself, to note the tasks' names.
	echo 0 >$tracing/options/record-cmd
	around "fork_$1" uprobe_copy_process%return sched_process_fork wake_up_new_task forks 20
	around "switch_$1" psi_task_switch%return sched_switch switch_mm_irqs_off switches 400
	around "exec_$1" start_thread%return sched_process_exec proc_exec_connector forks 20 /usr/bin/forks
	around "exit_$1" taskstats_exit%return sched_process_exit perf_event_exit_task forks 20
	around "signal_$1" do_notify_parent signal_generate __wake_up_parent forks 20
	echo 1 >$tracing/options/record-cmd
	echo local >$tracing/trace_clock
}

modprobe bt_target
background unloaded
echo "whole_fork $(forks 200)"
echo "whole_exec $(forks 200 /usr/bin/forks)"
modprobe boottrace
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
