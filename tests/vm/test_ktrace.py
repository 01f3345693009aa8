import re

import pytest

from guest import named

CALL = "/sys/kernel/bt_target/call"


def calls_to(count, name):
    return sum(row["calls"] for row in count["functions"] if name in row["name"])


@pytest.mark.parametrize("cpus", [1, 4])
def test_n_system_calls_count_exactly_n(vm, cpus):
    run = vm(f"""
        printf 'for i in $(seq {cpus}); do repeat 50021 & done; wait' >/tmp/work
        boottrace count --json -- sh -c 'sh /tmp/work >/dev/null' >$OUT/all
        boottrace count --json -a '*sys_getppid' -- sh -c 'exec repeat 7 >/dev/null' >$OUT/chosen
        boottrace count --json -a vfs_write -a 'do_sys_open*' -- forks 0 >$OUT/idle
        cat ktrace/count
    """, cpus=cpus)
    assert run.json("idle")["total"] == 0
    everything, chosen = run.json("all"), run.json("chosen")
    # Each shell asks for its parent once.
    assert calls_to(everything, "sys_getppid") == 50021 * cpus + 2
    assert (chosen["total"], chosen["window"], len(chosen["functions"])) == (7 + 1, "closed", 1)
    assert everything["total"] == sum(row["calls"] for row in everything["functions"]) > 4 * 50021 * cpus
    assert everything["lost"] == 0 and run.lines == ["off"]


def test_callers_and_arguments_agree_with_ftrace_in_the_same_run(vm):
    run = vm(f"""
        modprobe bt_target; T=/sys/kernel/tracing
        echo bt_target_sleep >$T/set_ftrace_filter; echo 1 >$T/options/sym-offset; echo function >$T/current_tracer
        echo 'p:arguments bt_target_sleep a=$arg1 b=$arg2 c=$arg3 d=$arg4 e=$arg5 f=$arg6' >$T/kprobe_events
        echo 1 >$T/events/kprobes/enable
        boottrace ktrace -m 'bt-targ*' -r call_store -- sh -c 'for ms in 3 1 0 2 5 4; do
            taskset $((1 << ms % 2)) sh -c "echo $ms >{CALL}"; done'
        echo 9 >{CALL}
        boottrace ktrace --dump --json >$OUT/calls; cp $T/trace $OUT/ftrace
    """, cpus=2)
    calls = run.json("calls")
    assert [(call["function"], call["module"], call["cpu"], call["arguments"][0]) for call in calls] == [
        ("bt_target_sleep", "bt_target", ms % 2, hex(ms)) for ms in (3, 1, 0, 2, 5, 4)]
    callers = re.findall(r"-(\d+) .* bt_target_sleep\S*(?: \[\w+\])? <-(\w+\+0x\w+)", run["ftrace"])
    assert [(str(call["tid"]), call["caller"].split()[0]) for call in calls] == callers[:6]
    arguments = re.findall(r"a=(\w+) b=(\w+) c=(\w+) d=(\w+) e=(\w+) f=(\w+)", run["ftrace"])
    assert [tuple(call["arguments"]) for call in calls] == arguments[:6]


def test_a_stop_function_is_the_last_record_and_begin_resumes(vm):
    run = vm(f"""
        modprobe bt_target; (while :; do repeat 50 >/dev/null; done) &
        boottrace ktrace -a 'vfs_*' -a '*sys_getppid' -S bt_target_sleep -A 300 -B
        for cpus in 1 2; do taskset $cpus repeat 400 >/dev/null; done; echo 0 >{CALL}
        boottrace ktrace --dump --json >$OUT/stopped; boottrace ktrace --json >$OUT/status
        repeat 400 >/dev/null; echo 0 >{CALL}; boottrace ktrace --dump --json >$OUT/later
        boottrace ktrace -b; repeat 1 >/dev/null; boottrace ktrace --halt --dump --json >$OUT/resumed
    """, cpus=2)
    stopped, status = run.json("stopped"), run.json("status")
    stop = next(call for call in stopped if call["function"] == "bt_target_sleep")
    assert [call for call in stopped if call["cpu"] == stop["cpu"]][-1] == stop
    assert stopped == run.json("later") == sorted(stopped, key=lambda call: call["time_ns"])
    assert {call["cpu"] for call in stopped} == {0, 1} and len(stopped) <= 600
    assert [status[key] for key in ("state", "on", "installed", "allocated", "stop_functions", "stopped_by")] == [
        "stopped", 0, 1, 1, 2, "bt_target_sleep [bt_target]"]
    assert status["overwritten"] > 0 and run.json("resumed")[-1]["time_ns"] > stop["time_ns"]


def test_the_list_and_the_states_work_with_plain_echo(vm):
    run = vm(f"""
        cd ktrace; modprobe bt_target; show() {{ echo $(grep -E '^(state|allocated|functions) ' status); }}
        address=$(awk '$3 == "bt_target_sleep" {{ print $1 }}' /proc/kallsyms)
        show; put state on; put state begin
        echo "+0x$address +wakeup_flusher_threads -never_added" >functions; sort functions
        echo clear $(printf %u 0x$address) >functions; echo install >state; echo 1 >{CALL}; show
        echo $$ >pid; echo begin >state; echo 2 >{CALL}; sh -c 'echo 3 >{CALL}'; echo halt >state; echo 4 >{CALL}
        echo -bt_target_sleep >functions; echo -panic >stop; echo begin >state; ls / >/dev/null; show
        echo uninstall >state; sed -n 's/.*arguments=\\(0x[0-9a-f]*\\).*/\\1/p' /proc/boottrace/calls
        echo free >state; show
    """)
    assert run.lines == [
        "state uninstalled allocated 0 functions 0", "Invalid argument", "Invalid argument",
        "bt_target_sleep [bt_target]", "wakeup_flusher_threads", "state halted allocated 1 functions 1",
        "state on allocated 1 functions 0", "0x2", "state uninstalled allocated 0 functions 0"]


def test_bad_requests_are_refused_with_their_cause(vm):
    run = vm("""
        set +e; try() { boottrace "$@" 2>&1 | head -n 1; }
        try ktrace -a wakeup_flusher_threads -a 'no_such_*' -B; cat ktrace/functions
        try ktrace -m nothing; try ktrace -a jiffies; try count -a 'no_such_*' -- true
        try count --from name_show; try count --to a:b:c; try ktrace -A 2000000
        put ktrace/buffer_size 1048577; try branches; cat ktrace/count ktrace/branches
        su nobody -c 'boottrace ktrace -a wakeup_flusher_threads' 2>&1
        mount -t securityfs none /mnt; echo confidentiality >/mnt/lockdown
        try ktrace -a wakeup_flusher_threads; try count -- true; try branches -b; try ktrace --dump
    """)
    causes = ["no_such_* matches no function", "nothing:* matches no function", "jiffies matches no function",
              "no_such_* matches no function", "is ambiguous", "is not NAME", "2000000 is not in 1..=1048576",
              "out of range", "no hardware branch records; ktrace", "off", "off", "use sudo", *["locked down"] * 4]
    assert len(run.lines) == len(causes) and all(cause in line for cause, line in zip(causes, run.lines)), run.lines


def test_records_keep_their_names_when_their_module_goes(vm):
    run = vm(f"""
        modprobe bt_target; boottrace ktrace -m bt_target -a wakeup_flusher_threads -B; boottrace count --from boot
        echo 0 3 >{CALL}; rmmod bt_target; cat ktrace/functions
        modprobe boottrace_sample_c; modprobe bt_target; echo 0 2 >{CALL}; rmmod bt_target; modprobe bt_slowfs; sync
        boottrace ktrace --dump --json >$OUT/calls; boottrace count --claim --json >$OUT/count
    """)
    assert run.lines[1:] == ["wakeup_flusher_threads"]
    calls, count = run.json("calls"), run.json("count")
    assert [call["function"] for call in calls] == ["call_store", *["bt_target_sleep"] * 3, "wakeup_flusher_threads"]
    assert re.fullmatch(r"call_store\+0x\w+ \[bt_target\]", calls[1]["caller"])
    # The second load's init function makes one more call.
    assert named(count["functions"], "bt_target_sleep", module="bt_target")[0]["calls"] == 6
    assert count["loaded_modules"] == ["boottrace_sample_c", "bt_target", "bt_slowfs"]
    assert count["window"] == "never closed" and named(count["modules"], "bt_slowfs")[0]["calls"] == 1


def test_a_window_opens_and_closes_on_functions_markers_and_phases(vm):
    run = vm(f"""
        modprobe bt_target
        count() {{ boottrace count -a '*sys_getppid' "$@" >/dev/null; repeat 1 >/dev/null; }}
        claim() {{ repeat 100 >/dev/null; boottrace count --claim --json >$OUT/$1; }}
        count --from 'mark:t:go now' --to mark:stop; echo 't: go now' >boottrace; repeat 11 >/dev/null
        echo t:stop >boottrace; claim markers
        count --from bt_target_sleep --to bt_target:bt_target_sleep:return
        echo 3000 >{CALL} & await "grep -q msleep /proc/$!/wchan"; repeat 12 >/dev/null; wait; claim functions
        count --from run --to shutdown; echo >runtrace; repeat 13 >/dev/null; echo >shuttrace; claim phases
        count --from mark:never; boottrace count; claim unopened
    """)
    results = [run.json(name) for name in ("markers", "functions", "phases", "unopened")]
    assert [(result["window"], result["total"]) for result in results] == [
        ("closed", 11), ("closed", 12), ("closed", 13), ("never opened", 0)]
    assert "never opened: mark:never" in run.output


def test_parameters_wait_for_their_module_and_a_panic_prints_the_last_calls(vm):
    run = vm(f"""
        grep -c . /proc/boottrace/calls /proc/boottrace/counts
        modprobe bt_target; echo 7 >{CALL}; grep ^count /proc/boottrace/counts
        echo >shuttrace; numbered n: 1 50; echo 8 >{CALL}; echo c >/proc/sysrq-trigger
    """, "--expect=panic", append="quiet boottrace.ktrace=on boottrace.ktrace_functions=bt_target:* boottrace.count=on "
             "boottrace.count_functions=bt_target_sleep boottrace.count_from=bt_target:call_store")
    assert run.lines == ["/proc/boottrace/calls:1", "/proc/boottrace/counts:1",
                         'count calls=1 function="bt_target_sleep [bt_target]"']
    last = run.printed()[run.printed().index("last calls on CPU 0, newest first:") + 1:]
    assert "panic(" in last[0] and "bt_target_sleep [bt_target](0x8," in last[1] and len(run.printed()) <= 20


def test_modules_cpus_and_rmmod_are_safe_while_everything_is_traced(vm):
    run = vm("""
        cd /; boottrace ktrace -a '*' -B; boottrace count --from boot >/dev/null
        modprobe bt_target; echo 0 >/sys/devices/system/cpu/cpu1/online; rmmod bt_target
        echo 1 >/sys/devices/system/cpu/cpu1/online; boottrace ktrace --halt --status --json >$OUT/status
        rmmod boottrace; wc -l </sys/kernel/tracing/enabled_functions
        wc -l </sys/kernel/tracing/available_filter_functions
    """, cpus=2)
    assert run.lines[0] == "0" and run.json("status")["records"] == 2 * 2048
    assert run.json("status")["functions"] == pytest.approx(int(run.lines[1]), rel=0.02)


@pytest.mark.debian
def test_a_count_armed_for_the_next_boot_agrees_with_its_timeline(vm):
    run = vm("""
        if [ $BOOT = 1 ]; then
            boottrace count --next-boot --from ext4_fill_super --to run
            exit
        fi
        keep events /proc/boottrace/events; boottrace count --claim --json >$OUT/count; cat ktrace/count
        printf '#!/bin/sh\\necho rebuilt' >/usr/sbin/update-initramfs
        boottrace count --disarm 2>&1; test -e /etc/modprobe.d/boottrace-count.conf || echo gone
    """, "--guest=debian", "--boots=2", "--timeout=900", append="quiet", cpus=2)
    assert "Wrote /etc/modprobe.d/boottrace-count.conf" in run.output and "update-initramfs -u" in run.output
    assert run.output.split("off\n")[1].startswith("rebuilt\nRemoved") and run.lines[-1] == "gone"
    count = run.json("count")
    opened, closed = count["start_ms"] * 1e6, (count["start_ms"] + count["ms"]) * 1e6
    inside = [event for event in run.events() if opened <= event["time"] <= closed]
    mount = next(event for event in run.events() if event["kind"] == "mount" and event["type"] == "ext4")
    assert mount["time"] <= opened <= mount["time"] + int(mount["ns"]) and count["window"] == "closed"
    assert closed == pytest.approx(int(re.search(r"boot_end=(\d+)", run["events"])[1]), abs=20e6)
    assert count["loaded_modules"] == [event["module"] for event in inside if event["kind"] == "module_loaded"] != []
    for function, kind in (("wake_up_new_task", "fork"), ("begin_new_exec", "exec"), ("do_exit", "exit")):
        calls = named(count["functions"], function, name=function)[0]["calls"]
        # One of each may straddle an edge of the window.
        assert calls == pytest.approx(sum(event["kind"] == kind for event in inside), abs=2) and calls > 50
    assert count["total"] > 1_000_000
