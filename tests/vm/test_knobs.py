from guest import events_of, tables

DEFAULTS = {"enabled": "1", "dotrace_kernel": "1", "dotrace_user": "1", "dotrace_debugging": "0", "probes": "",
            "table_size": "3000", "shutdown_trace": "1", "shutdown_trace_threshold": "0", "stall_timeout": "10"}


def test_parameters_are_visible_with_their_defaults(vm):
    run = vm("cp /sys/module/boottrace/parameters/* $OUT; cat table_size run_table_size")
    assert {name: run[name].strip() for name in DEFAULTS} == DEFAULTS
    assert run.lines == ["3000", "2000"]


def test_parameters_work_with_insmod_and_the_last_one_wins(vm):
    run = vm("""
        load() { insmod "$(modinfo -n boottrace)" "$@"; }
        for size in "table_size=600 table_size=700" table_size=3 table_size=-1 table_size=99999999; do
            load $size; echo $(cat $K/table_size /sys/module/boottrace/parameters/table_size); rmmod boottrace
        done
        load table_size=many 2>/dev/null || echo refused
        load dotrace_debugging=1 shutdown_trace_threshold=40; cat $K/shutdown_trace_threshold
        echo "t:echoed" >$K/boottrace
        dmesg >$OUT/dmesg
    """, "--no-load", "--memory=1G")
    assert run.lines == ["700 700", "500 500", "500 500", "1000000 1000000", "refused", "40"]
    assert "table_size=3 is not from 500 to 1000000; using 500" in run["dmesg"]
    assert "boottrace: t: echoed" in run["dmesg"]


def test_switches_silence_their_sources(vm):
    run = vm("""
        modprobe boottrace enabled=0
        put $K/boottrace t:hidden; echo 1 >$K/enabled; echo t:shown >$K/boottrace; keep enabled.log $K/log
        rmmod boottrace; modprobe boottrace dotrace_user=0
        for knob in boottrace runtrace shuttrace reset; do put $K/$knob t:x; done; cat $K/phase
        rmmod boottrace; modprobe boottrace dotrace_kernel=0 probes=do_init_module
        modprobe boottrace_sample_c; echo t:user >$K/boottrace; keep events /proc/boottrace/events
    """, "--no-load")
    assert run.lines == ["ok", *["No such device or address"] * 4, "boot"]
    assert [row.event for row in tables(run["enabled.log"])[0]] == ["shown"]
    assert [event["text"] for event in run.events()] == ["user"]


def test_bad_writes_are_refused_with_a_cause_and_change_nothing(vm):
    run = vm(r"""
        echo t:kept >runtrace
        put enabled maybe; put enabled 2; put shutdown_trace_threshold -- ; put shutdown_trace_threshold ' -5'
        put shutdown_trace_threshold 99999999999; put run_table_size 0; put run_table_size 1000001
        put shuttrace "$(printf %04096d 0)"; put boottrace "$(printf %09000d 0)"
        put boottrace "t:$(printf %04093d 0)"
        cat enabled shutdown_trace_threshold run_table_size phase; keep log
        for i in $(seq 50); do put enabled x >/dev/null; done; dmesg >$OUT/dmesg
    """)
    invalid, out_of_range = "Invalid argument", "Numerical result out of range"
    assert run.lines == [invalid, out_of_range, invalid, *[out_of_range] * 4, *["Message too long"] * 2, "ok",
                         "1", "0", "2000", "run"]
    assert events_of(tables(run["log"])[1], "t") == ["kept", "0" * 124 + "..."]
    for cause in ('enabled: "maybe" is not a number', "run_table_size: 0 is not from 1 to 1000000",
                  "shuttrace: a write must be under 4096 bytes"):
        assert cause in run["dmesg"]
    assert run["dmesg"].count('"x" is not a number') < 30


def test_resizing_the_run_table_empties_it(vm):
    run = vm(r"""
        echo t:old >runtrace; printf ' 600\r\n' >run_table_size; cat run_table_size
        numbered n: 1 650; keep log; keep stats
    """)
    assert run.lines == ["600"]
    assert [row.event for row in tables(run["log"])[1]] == [str(n) for n in range(51, 651)]
    assert (run.stats()["run_overwritten"], run.stats()["run_cleared"]) == (50, 1)


def test_others_can_read_no_events_and_change_nothing(vm):
    run = vm("""
        for file in $(find $K /proc/boottrace /sys/module/boottrace/parameters -type f); do
            su nobody -c "cat $file" >/dev/null 2>&1 && echo "read ${file#/sys/}"
            su nobody -c "echo 1 >$file" 2>/dev/null && echo "wrote $file"
        done; true
    """)
    assert "read kernel/boottrace/phase" in run.lines
    assert not [line for line in run.lines if line.startswith(("wrote", "read /proc"))
                or line.endswith(("/log", "/stats", "boottrace/probes"))]


def test_doctor_explains_a_module_that_the_kernel_refused(vm):
    run = vm("""
        modprobe boottrace 2>/dev/null || echo refused
        boottrace doctor --json >$OUT/findings || echo $?
    """, "--no-load", append="module.sig_enforce=1")
    findings = {row["name"]: row for row in run.json("findings")}
    assert run.lines == ["refused", "1"] and findings["kernel"]["status"] == "ok"
    assert [name for name in findings if findings[name]["status"] == "failed"] == ["module", "signature"]
    assert "sign-file sha256" in findings["signature"]["cure"]
