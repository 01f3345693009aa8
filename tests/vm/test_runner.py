def test_output_status_and_files_come_back_from_each_boot(vm, tmp_path):
    (tmp_path / "overlay/etc").mkdir(parents=True)
    (tmp_path / "overlay/etc/greeting").write_text("hello\n")
    run = vm('cat /etc/greeting; echo "boot $BOOT" >&2; echo $BOOT >$OUT/$BOOT; sleep 100 & exit $((BOOT * 3 - 3))',
             "--boots=2", f"--overlay={tmp_path}/overlay", status=3)
    assert run.output == "hello\nboot 1\nhello\nboot 2\n"
    assert (run["1"], run["2"]) == ("1\n", "2\n")


def test_a_second_guest_starts_from_the_snapshot_and_not_from_where_the_first_ended(vm, tmp_path):
    (tmp_path / "snapshots").mkdir()
    script = "grep -m1 'boottrace loaded' log; ls /tmp; touch /tmp/used"
    first, second = (vm(script, f"--snapshots={tmp_path}/snapshots") for _ in range(2))
    assert first.lines == second.lines and len(first.lines) == 1
    assert first.console.partition("taints kernel")[:2] == second.console.partition("taints kernel")[:2]
    assert "taints kernel" in second.console and "kernel stops" in second.console


def test_a_panic_is_the_guests_failure(vm):
    run = vm("sleep 1; echo last words; echo c >/proc/sysrq-trigger", status=125)
    assert run.output == "last words\n" and "Kernel panic" in run.errors


def test_an_expected_ending_must_happen(vm):
    assert "did not panic" in vm("reboot -f", "--expect=panic", status=125).errors


def test_a_timeout_is_the_guests_failure(vm):
    assert "still up after 3 s" in vm("sleep 100", "--timeout=3", status=125).errors


def test_the_reset_button_ends_a_hang(vm):
    run = vm("echo $BOOT; [ $BOOT = 2 ] || { rm /bin/umount; printf '#!/bin/sh\\nsleep 999' >/bin/umount; }\n"
             "chmod +x /bin/umount", "--boots=2", "--reset-after=8", "--expect=hang")
    assert run.lines == ["1", "2"]
