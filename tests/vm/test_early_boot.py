"""The time before the module can load."""

import re
import subprocess

import pytest

from guest import CHECKOUT, Result, agrees, early_boot_words, named

REPORTS = """
    boottrace save -o $OUT/trace; boottrace $OUT/trace >$OUT/text; boottrace --json $OUT/trace >$OUT/report
    { boottrace blame --all --json $OUT/trace >$OUT/blame
      boottrace critical-path --json $OUT/trace >$OUT/path; } 2>/dev/null
"""
TRACING = "cd /sys/kernel/tracing; echo $(ls instances; cat kprobe_events set_event)\n"


@pytest.mark.trace_instance
@pytest.mark.stock_kernel
def test_a_trace_instance_puts_the_kernels_initcalls_probes_and_waits_on_the_path(vm):
    run = vm("sleep 1; cat ../tracing/instances/boottrace/set_event ../tracing/set_event\n" + REPORTS + TRACING + """
        dmesg >$OUT/dmesg; boottrace blame --all --json $OUT/dmesg >$OUT/logged 2>/dev/null
        boottrace doctor >$OUT/doctor || true
    """, "--icount", append=f"quiet {early_boot_words()} initcall_debug log_buf_len=4M")
    assert run.output == "\n", "the module stops the events, and the command frees them"
    path, report = run.json("path"), run.json("report")
    assert sum(step["ms"] for step in path) == pytest.approx(report["boot"]["ms"])
    kernel = report["boot"]["phases"][0]["ms"]
    [early] = named(run.json("logged"), "spawn_ksoftirqd", kind="initcall")
    assert sum(step["ms"] for step in named(path, "before boottrace loaded")) < early["start_ms"] + 10
    assert sum(step["ms"] for step in path if step["state"] == "unexplained") < kernel / 5
    # Only its waits can lead from PID 1 to another thread.
    assert {step["name"] for step in path if step["kind"] == "kthread" and step["start_ms"] < kernel} > {"kernel_init"}
    assert "To see the initcalls" not in run["text"] and "Lost" not in run["text"]
    assert "ok   early boot" in run["doctor"]
    # The kernel's log has its own times for the same calls.
    for kind in ("initcall", "probe"):
        logged = max((row for row in run.json("logged") if row["kind"] == kind and row["start_ms"] < kernel),
                     key=lambda row: row["ms"])
        ours = named(run.json("blame"), logged["name"], kind=kind)
        assert max(row["ms"] for row in ours) == pytest.approx(logged["ms"], rel=0.1, abs=30)


@pytest.mark.trace_instance
@pytest.mark.stock_kernel
def test_a_sleep_during_which_the_module_loads_is_one_wait(vm):
    run = vm("""
        sleep 2 & sleep 1; modprobe boottrace; wait; echo >$K/runtrace
    """ + REPORTS, "--no-load", "--icount", append=f"quiet {early_boot_words()}")
    [sleep] = named(run.json("path"), "sleep in", state="waited")
    agrees([sleep], 2000)


@pytest.mark.trace_instance
@pytest.mark.stock_kernel
def test_a_trace_instance_that_overflows_says_so_and_one_without_the_module_is_freed(vm):
    append = f"quiet {early_boot_words()} trace_buf_size=32K"
    run = vm(REPORTS, "--icount", append=append)
    assert re.search(r"Lost: \d+ trace events from before boottrace loaded were", run["text"])
    assert sum(step["ms"] for step in run.json("path")) == pytest.approx(run.json("report")["boot"]["ms"])
    run = vm(TRACING + "boottrace save --even-untraced >/dev/null\n" + TRACING, "--no-load", append=append)
    assert "boottrace/probed" in run.lines[0] and run.lines[1] == ""


def root_disk(tmp_path, script):
    root = tmp_path / "root"
    for directory in ("bin", "dev", "proc", "run", "sys", "var"):
        (root / directory).mkdir(parents=True)
    command = subprocess.check_output([CHECKOUT / "scripts/build-command"], text=True).strip()
    subprocess.run(["cp", "/usr/bin/busybox", command, root / "bin"], check=True)
    (root / "bin/init").write_text("#!/bin/busybox sh\n/bin/busybox --install -s /bin; export PATH=/bin\n"
                                   f"mount -t proc none /proc; mount -t sysfs none /sys\n{script}\nsync; reboot -f\n")
    (root / "bin/init").chmod(0o755)
    subprocess.run(["mkfs.ext4", "-q", "-d", root, tmp_path / "disk", "64M"], check=True)
    return tmp_path / "disk"


@pytest.mark.built_in
def test_built_in_it_names_slow_built_in_probes_with_no_initramfs(tmp_path):
    image = subprocess.check_output([CHECKOUT / "tests/built_in/build"], text=True).strip()
    disk = root_disk(tmp_path, """
        boottrace mark --run "init:boot done"; boottrace save; boottrace doctor >/doctor
        boottrace save -o /trace; boottrace /trace >/text; boottrace --json >/report
        boottrace blame --all --json >/blame
        boottrace critical-path --json >/path; boottrace list --json >/list; boottrace -b -1 >/last
        [ ! -e /again ] || { sync; poweroff -f; }; touch /again""")
    console = subprocess.check_output([
        "qemu-system-x86_64", "-nodefaults", "-display", "none", "-serial", "stdio", "-smp", "2", "-m", "1G",
        "-kernel", image, "-drive", f"file={disk},format=raw,if=virtio", "-append",
        "console=ttyS0 loglevel=5 root=/dev/vda rw init=/bin/init reserve_mem=4M:32M:boottrace"],
        text=True, timeout=200)
    subprocess.run(["debugfs", "-R", f"rdump / {tmp_path}", disk], capture_output=True)
    run = Result(0, "", "", console[console.rindex("truth bt_regulator"):], tmp_path)
    assert "WARNING" not in console and "boottrace: shutdown table" in console

    path, report = run.json("path"), run.json("report")
    agrees(named(run.json("blame"), "bt_regulator.800 (bt_regulator)", kind="probe", critical=True),
           run.truth("bt_regulator"))
    agrees(named(run.json("blame"), "bt_panel.3000 (bt_panel)", kind="probe", critical=True), run.truth("bt_panel"))
    assert named(path, "bt_panel.3000", on="a sleep in slow_probe")[0]["ms"] > 2000
    assert "bt_panel" in run["text"].splitlines()[4] and "To see the initcalls" not in run["text"]
    assert [phase["name"] for phase in report["boot"]["phases"]] == ["kernel", "userspace"]
    assert "Lost" not in run["text"] and "/dev/console" not in run["text"]
    assert "FAIL" not in run["doctor"] and "built in" in run["doctor"]
    # What reserved memory kept of the first boot joins what that boot saved.
    assert len(run.json("list")) == 2 and "Shutdown:" in run["last"]
