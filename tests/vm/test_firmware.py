"""The time before the kernel, under real firmware and loaders that wait for a known time."""

import re

import pytest

DELAY_MS = 8000
DELAY = f"--loader-delay={DELAY_MS // 1000}"
# The loader's own work, and the firmware's, on a host that is busy with another guest.
WORK_MS = 6000
SHOW = "boottrace --json >$OUT/report.$BOOT; boottrace >$OUT/text.$BOOT"


@pytest.fixture
def uefi(vm):
    # The EFI system partition is mounted only once udev has seen it.
    return lambda script, *options: vm(script, "--guest=debian", "--uefi", DELAY, *options,
                                       keep=["systemd-udev-trigger.service"])


def before_kernel(run, boot):
    return run.json(f"report.{boot}")["before_kernel"]


@pytest.mark.debian
@pytest.mark.slow
def test_systemd_boot_times_both_parts_and_a_saved_boot_keeps_them(uefi):
    run = uefi(SHOW + """
        [ $BOOT = 2 ] || exit 0
        for clock in Firmware Loader; do systemctl show -P ${clock}TimestampMonotonic; done
        boottrace list --json >$OUT/list
        umount /sys/firmware/efi/efivars; boottrace --json >$OUT/report.noted
        rm /run/boottrace/before-kernel-*; touch -d -1hour /var/lib/boottrace/*; boottrace --json >$OUT/report.counted
    """, "--loader=systemd-boot", "--boots=2")
    first, second = before_kernel(run, 1), before_kernel(run, 2)
    for found in first, second:
        assert found["timed_by"] == "efi_loader" and DELAY_MS < found["loader_ms"] < DELAY_MS + WORK_MS
    assert [second["ms"], second["loader_ms"]] == pytest.approx([int(line) / 1000 for line in run.lines])
    assert re.search(r"\nBefore the kernel: \S+ s = firmware .* \+ loader \S+ s\nBoot: ", run["text.2"])
    assert [boot["before_kernel"] for boot in run.json("list")] == [first, second]
    assert before_kernel(run, "noted") == second
    # The counter also has the unpacking of the kernel.
    counted = before_kernel(run, "counted")
    assert counted["timed_by"] == "counter" and 0 < counted["ms"] - second["ms"] < WORK_MS


@pytest.mark.debian
@pytest.mark.slow
def test_a_counter_that_runs_through_the_reboot_is_not_taken_for_firmware(uefi):
    run = uefi(SHOW + "; systemctl show -P FirmwareTimestampMonotonic",
               "--loader=systemd-boot", "--boots=2", "--keep-counter")
    first, second = before_kernel(run, 1), before_kernel(run, 2)
    # systemd is misled.
    assert int(run.lines[1]) / 1000 > first["ms"] + run.json("report.1")["boot"]["ms"]
    assert second["ms"] is second["firmware_ms"] is None and DELAY_MS < second["loader_ms"] < DELAY_MS + WORK_MS
    assert "after an unknown time in the firmware\nBoot: " in run["text.2"]


@pytest.mark.debian
@pytest.mark.slow
def test_grub_gives_the_sum_which_a_soft_reboot_keeps_and_a_kexec_lacks(uefi):
    run = uefi("""
        boottrace --json >/root/report.$BOOT
        case $BOOT in
        1)  sed -i 's/^set timeout=.*/set timeout=0/' /boot/grub/grub.cfg ;;
        2)  systemctl soft-reboot; sleep 99 ;;
        3)  # Nothing but the kexec itself is left to tell.
            rm -r /var/lib/boottrace/*; sync
            kexec /boot/vmlinuz-* /boot/initrd.img-* "$(cat /proc/cmdline)" ;;
        4)  cp /root/report.* $OUT ;;
        esac
    """, "--boots=4")
    delayed, prompt, soft, kexec = (before_kernel(run, boot) for boot in (1, 2, 3, 4))
    assert (delayed["timed_by"], delayed["firmware_ms"], delayed["loader_ms"]) == ("counter", None, None)
    assert delayed["ms"] - prompt["ms"] == pytest.approx(DELAY_MS, abs=WORK_MS / 2)
    assert soft == prompt and run.json("report.3")["soft_reboot"]
    assert kexec is None


@pytest.mark.arm64
def test_u_boots_stages_give_both_parts_until_its_timer_runs_through_a_reset(vm):
    run = vm(SHOW, "--loader=u-boot", DELAY, "--boots=2", quick=False, fixtures=False)

    def printed(stage):
        return [int(mark.replace(",", "")) / 1000 for mark in re.findall(rf"([\d,]+) +[\d,]+ +{stage}\s", run.console)]

    first, second = before_kernel(run, 1), before_kernel(run, 2)
    began, ended = printed("board_init_f"), printed("start_kernel")
    assert first["timed_by"] == "bootstage" and [first["firmware_ms"], first["ms"]] == [began[0], ended[0]]
    assert second["firmware_ms"] is None and second["loader_ms"] == pytest.approx(ended[1] - began[1])
    assert all(DELAY_MS < found["loader_ms"] < DELAY_MS + WORK_MS for found in (first, second))
