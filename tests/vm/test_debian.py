import pytest

from guest import QUICK_END, events_of, overlay, rows, tables


@pytest.mark.debian
def test_systemd_drives_the_phases(vm):
    run = vm("""
        keep log
        for edge in Start Exit; do systemctl show --value -p ExecMain${edge}TimestampMonotonic boottrace-run; done \\
            >$OUT/writer
        systemctl stop boottrace-run boottrace-shutdown; systemctl restart boottrace-run
        systemctl restart boottrace-shutdown.service boottrace-shutdown.socket 2>/dev/null || true
        systemctl daemon-reexec
        cat phase; systemctl is-active ssh; systemctl is-system-running
        systemctl show --value -p ActiveEnterTimestampMonotonic multi-user.target
    """, "--guest=debian", append="quiet boottrace.probes=do_init_module", cpus=2)
    assert run.lines[:3] == ["run", "active", "running"]
    boot, running = tables(run["log"])
    milestones = events_of(boot, "kernel")
    # udev would have loaded the disk's driver.
    assert milestones.index("boottrace loaded") < milestones.index("module virtio_blk loaded") \
        < milestones.index("exec /sbin/init")
    reached = next(row for row in running if row.event == "default target reached")
    target, started, exited = (int(micros) // 1000 for micros in (run.lines[3], *run["writer"].split()))
    assert target <= started <= reached.msecs <= exited
    shutdown = [row.event for row in rows(run.printed())]
    assert shutdown[0] == "shutdown begins" and shutdown[-1] == "kernel stops"
    assert [row.pid for row in rows(run.printed()) if row.event == "shutdown begins"] == [1]
    assert "exec /usr/lib/systemd/systemd-shutdown" in shutdown


@pytest.mark.debian
def test_the_machine_boots_when_the_module_fails_to_load(vm):
    run = vm("systemctl is-system-running; test ! -e $K", "--guest=debian", append="boottrace.table_size=typo")
    assert run.lines == ["running"]
    assert "this boot is not traced" in run.console


@pytest.mark.slow
@pytest.mark.debian
@pytest.mark.parametrize("generator, systemd_inside", [("dracut", True), ("dracut", False), ("initramfs-tools", False)])
@pytest.mark.parametrize("names, is_loaded", [("pcspkr,boottrace,floppy", False), ("boottrace_sample_c", True)])
def test_dracuts_blacklist_keeps_the_module_out_of_any_initramfs(vm, tmp_path, generator, systemd_inside, names,
                                                                 is_loaded):
    omitted = "" if systemd_inside else "systemd systemd-initrd dracut-systemd"
    files = overlay(tmp_path, {"etc/dracut.conf.d/shell.conf": f'omit_dracutmodules+=" {omitted} "\n'})
    run = vm("""
        systemctl is-system-running; boottrace doctor --json >$OUT/doctor || true
    """ + QUICK_END, "--guest=debian", f"--initramfs={generator}", files, fixtures=False,
             append=f"quiet rd.driver.blacklist=joydev rd.driver.blacklist={names}")
    doctor = {row["name"]: row for row in run.json("doctor")}
    assert run.lines == ["running"] and doctor["initramfs"]["status"] == "ok" and "not traced" not in run.console
    assert doctor["module"]["detail"].startswith("boottrace.ko is loaded" if is_loaded else "rd.driver.blacklist= on")
