from guest import events_of, tables

CALL = "/sys/kernel/bt_target/call"


def test_a_probe_records_entry_return_duration_and_value(vm):
    run = vm(f"""
        sleep 1; keep default /sys/kernel/debug/kprobes/list
        modprobe bt_target; echo "+bt_target_sleep +wakeup_flusher_threads" >probes
        echo 200 >{CALL}; sync
        keep probes; keep kprobes /sys/kernel/debug/kprobes/list
        echo -bt_target_sleep >probes; echo 1 >{CALL}
        keep after $K/probes; keep log; keep events /proc/boottrace/events
    """)
    # Without fprobes, the module's own hooks are in that list.
    assert len(run["kprobes"].splitlines()) == len(run["default"].splitlines()) + 2
    assert run["probes"] == "bt_target_sleep armed\nwakeup_flusher_threads armed\n"
    assert " r  bt_target_sleep+0x" in run["kprobes"] and "DISABLED" not in run["kprobes"]
    assert run["after"] == "wakeup_flusher_threads armed\n"
    boot = tables(run["log"])[0]
    assert events_of(boot, "script") == ["bt_target_sleep start", "bt_target_sleep done"]
    assert events_of(boot, "sync") == ["wakeup_flusher_threads start", "wakeup_flusher_threads done"]
    call, done = [event for event in run.events() if event.get("function") == "bt_target_sleep"]
    assert done["value"] == "1200" and int(done["ns"]) == done["time"] - call["time"] >= 200e6


def test_a_probe_waits_for_its_module_and_comes_back(vm):
    run = vm("""
        cat probes
        for round in 1 2; do modprobe bt_target; cat probes; rmmod bt_target; done
        cat probes; keep log; dmesg >$OUT/dmesg
    """, append="boottrace.probes=no_such_function,bt-target:bt_target_sleep,bad/name,bt_target:typo")
    waiting = ["bt_target:bt_target_sleep waiting", "bt_target:typo waiting"]
    loaded = ["bt_target:bt_target_sleep armed", "bt_target:typo failed"]
    assert run.lines == waiting + loaded * 2 + waiting
    # The module's init function makes these calls.
    assert events_of(tables(run["log"])[0], "modprobe").count("bt_target:bt_target_sleep done") == 2
    for name in ("no_such_function", "bad/name", "bt_target:typo"):
        assert f"probes: {name} is not a function" in run["dmesg"]


def test_bad_probes_are_refused_with_a_cause_and_change_nothing(vm):
    run = vm("""
        count() { wc -l </sys/kernel/debug/kprobes/list; }
        sleep 1; hooks=$(count); modprobe bt_target; echo +wakeup_flusher_threads >probes
        put probes +no_such_function; put probes +bt_target:no_such_function; put probes +name_show
        put probes +kprobe_fault_handler; put probes +jiffies; put probes ' -msleep'; put probes +boottrace:bt_here
        put probes ' -wakeup_flusher_threads +msleep +no_such_function'
        cat probes; echo $(($(count) - hooks))
        echo confidentiality >/tmp/mode; mount -t securityfs none /mnt; cat /tmp/mode >/mnt/lockdown; put probes +msleep
        dmesg >$OUT/dmesg
    """)
    unknown, invalid = "No such file or directory", "Invalid argument"
    assert run.lines == [unknown, unknown, "Cannot assign requested address", invalid, invalid, unknown, invalid,
                         unknown, "wakeup_flusher_threads armed", "1", "Operation not permitted"]
    for cause in ("name_show is ambiguous", "kprobe_fault_handler cannot be probed", "msleep is not in the list",
                  "locked down"):
        assert cause in run["dmesg"]


def test_a_flood_of_calls_costs_no_marker_and_is_counted(vm):
    run = vm(f"""
        modprobe bt_target; echo +bt_target_sleep >probes
        echo 0 2000 >{CALL}; echo t:kept >boottrace
        keep flooded $K/stats
        for i in $(seq 260); do echo 20000 >{CALL} & done
        for i in $(seq 100); do grep -q 'missed_bt_target_sleep 4' stats && break; sleep 0.2; done
        keep stats; keep log
    """)
    flooded = run.stats("flooded")
    assert flooded["boot_calls_used"] + flooded["boot_calls_dropped"] == 4000 and flooded["boot_dropped"] == 0
    assert events_of(tables(run["log"])[0], "t") == ["kept"]
    assert run.stats()["missed_bt_target_sleep"] == 260 - 256
    assert "4 missed" in run["log"]


def test_reboot_stages_are_probed_only_during_a_shutdown(vm):
    run = vm("""
        armed() { grep -cE '^(device|syscore)_shutdown ' /sys/kernel/tracing/enabled_functions || true; }
        armed; echo >shuttrace; armed
        echo >runtrace; for i in $(seq 50); do [ "$(armed)" = 0 ] && break; sleep 0.2; done; armed
    """)
    assert run.lines == ["0", "2", "0"]
