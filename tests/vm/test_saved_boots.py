"""No boot is lost without a word: not to a reset, a full disk, or another target than the default."""

import pytest

from guest import named, overlay

# A small disk of its own, with earlier boots on it that are as large as this one.
SMALL_DISK = """
    mkdir -p /var/lib/boottrace; mount -t tmpfs -o size=2M none /var/lib/boottrace; cd /var/lib/boottrace
    echo >$K/runtrace; mine=$(boottrace save)
    for n in 1 2 3 4 5 6; do cp $mine 0000000$n-$n.trace; done; rm $mine
    fill() { cat /dev/zero >>filler 2>/dev/null || true; }
    ask() { boottrace >$OUT/$1.report; boottrace list >$OUT/$1.list; boottrace doctor --json >$OUT/$1.doctor || true; }
"""
ZSTD = b"\x28\xb5\x2f\xfd"


def saving(run, name):
    return next(row for row in run.json(name) if row["name"] == "saved boots")


def test_a_full_disk_takes_the_oldest_boots_and_none_for_nothing(vm):
    run = vm(SMALL_DISK + """
        fill; mine=$(boottrace save); cp $mine $OUT/saved; echo *.trace; ask room
        rm $mine; for file in *.trace; do : >$file; done; fill
        boottrace save || echo $?; echo *.trace; ask full
        rm filler; boottrace save >/dev/null; ask cured
        mount -o remount,ro /var/lib/boottrace; boottrace save || echo $?; ask read-only
    """)
    kept = run.lines[0].split()
    assert 4 <= len(kept) <= 6 and "00000001-1.trace" not in kept and "00000006-6.trace" in kept
    assert (run.out / "saved").read_bytes().startswith(ZSTD)
    assert "No space left" in run.lines[1] and run.lines[2] == "2" and run.lines[3].split() == kept[:-1]
    for state in ("room", "cured"):
        assert "saving failed" not in run[f"{state}.report"] + run[f"{state}.list"]
        assert saving(run, f"{state}.doctor")["status"] == "ok"
    for state, reason in [("full", "No space left on device"), ("read-only", "Read-only file system")]:
        doctor = saving(run, f"{state}.doctor")
        for text in (" ".join(run[f"{state}.report"].split()), run[f"{state}.list"].splitlines()[-1], doctor["detail"]):
            assert f"saving failed ({reason})" in text
        assert doctor["status"] == "failed"


def test_a_quick_save_is_read_where_it_is_and_folded_in_by_the_next(vm):
    run = vm("""
        parts() { echo $(ls -A /var/lib/boottrace | cut -d. -f2-); }
        echo t:booting >boottrace; boottrace save --quick >/dev/null; parts
        echo t:running >runtrace; boottrace save --quick >/dev/null; parts
        echo t:stopping >shuttrace; keep quick "$(boottrace save --quick)"; parts
        cd /var/lib/boottrace; for file in *; do mv $file 00000002-0a.${file#*.}; done; touch .boottrace-torn
        boottrace save -D . -o $OUT/apart; boottrace save -b -1; parts; boottrace save -b 1 -o $OUT/folded
    """)
    assert run.lines == ["trace", "trace", "shutdown trace", "/var/lib/boottrace/00000002-0a.trace", "trace trace"]
    markers = [event["text"] for event in run.events("folded") if event["kind"] == "marker"]
    assert markers == ["booting", "running", "stopping"]
    assert run["apart"] == run["folded"].replace('info unrecovered="kernel_too_old"\n', "")
    assert "booting" not in run["quick"] and "stopping" in run["quick"]


@pytest.mark.reserve_mem
def test_save_keeps_a_boot_that_only_reserved_memory_has(vm):
    run = vm("""
        [ $BOOT = 2 ] || { echo t:first >boottrace; exit; }
        boottrace save -b -1 -o $OUT/written; test ! -e /var/lib/boottrace
        file=$(boottrace save -b -1); cd /; rmmod boottrace
        test "$(boottrace save -b -1)" = $file; boottrace save -b -1 -o $OUT/kept
    """, "--boots=2", append="quiet reserve_mem=4M:32M:boottrace nokaslr")
    assert run["kept"] == run["written"] and 'text="first"' in run["kept"]


@pytest.mark.debian
def test_a_boot_that_hangs_and_one_that_is_reset_are_listed_before_one_to_another_target(vm, tmp_path):
    files = overlay(tmp_path, {
        "etc/systemd/system/boottrace-slow-boot.timer.d/sooner.conf": "[Timer]\nOnActiveSec=6s\n",
        "etc/systemd/system/crash.service":
            "[Unit]\nDefaultDependencies=no\nAfter=boottrace-slow-boot.path\nBefore=sysinit.target\n"
            "[Service]\nType=oneshot\nExecStart=/usr/bin/crash\n",
        "usr/bin/crash": """#!/bin/sh
            case $(ls /var/lib/boottrace | wc -l) in
            1) sleep 999 & until [ -e /var/lib/boottrace/*.trace ]; do sleep 1; done; flock /var/lib/boottrace true ;;
            2) ;;
            *) exit 0 ;;
            esac
            echo c >/proc/sysrq-trigger"""})
    run = vm("""
        cat phase; systemctl is-active graphical.target boottrace-slow-boot.timer || true
        boottrace -b -1 || echo $?; boottrace save -b -1 || echo $?; ls /var/lib/boottrace | cut -d. -f2
        boottrace --json >$OUT/report; boottrace list --json >$OUT/list; boottrace doctor --json >$OUT/doctor || true
        boottrace -b -2 --json >$OUT/hung; boottrace blame --all -b -2 --json >$OUT/blame
    """, "--guest=debian", "--boots=3", "--expect=panic", files,
             append="quiet systemd.unit=multi-user.target systemd.wants=crash.service")
    refusal = ["boottrace: that boot was reset, or lost power, before it was saved", "2"]
    assert run.lines == ["run", "inactive", "inactive", *refusal, *refusal, "trace", "unsaved", "trace"]
    hung, reset, this = run.json("list")
    assert "still booting" in hung["ending"] and "was reset" in reset["ending"] and reset["date"] and this["file"]
    assert not run.json("hung")["boot"]["complete"] and named(run.json("blame"), "/usr/bin/crash")
    assert run.json("report")["boot"]["complete"] and "was reset" in " ".join(run.json("report")["notes"])
    assert saving(run, "doctor")["status"] == "note"


@pytest.mark.slow
@pytest.mark.debian
@pytest.mark.parametrize("word, target, sysinit", [("single", "rescue", "active"),
                                                   ("rw emergency", "emergency", "inactive")])
def test_a_boot_to_a_maintenance_shell_ends_there_and_is_saved(vm, tmp_path, word, target, sysinit):
    files = overlay(tmp_path, {
        "etc/systemd/system/boottrace-vm.service.d/early.conf": "[Unit]\nDefaultDependencies=no\n"})
    run = vm(f"""
        cat phase; systemctl is-active {target}.target sysinit.target || true
        boottrace --json /var/lib/boottrace/*.trace >$OUT/report
    """, "--guest=debian", files, append=f"quiet {word} systemd.wants=boottrace-vm.service")
    assert run.lines == ["run", "active", sysinit] and run.json("report")["boot"]["complete"]


@pytest.mark.slow
@pytest.mark.debian
def test_a_shutdown_that_hangs_in_an_unmount_is_on_disk_after_the_reset(vm):
    run = vm("""
        [ $BOOT = 1 ] || { boottrace blame --all --shutdown -b -1 --json >$OUT/blame; exit; }
        modprobe bt_slowfs unmount_ms=600000; mkdir /mnt/slow; mount -t slowfs none /mnt/slow
    """, "--guest=debian", "--boots=2", "--reset-after=60", "--expect=hang", append="quiet")
    assert named(run.json("blame"), "/mnt/slow", kind="unmount")[0]["ms"] > 10_000
    named(run.json("blame"), "sshd", kind="stop")


@pytest.mark.slow
@pytest.mark.debian
def test_a_shutdown_is_saved_on_a_file_system_that_it_unmounts(vm, tmp_path):
    files = overlay(tmp_path, {"etc/fstab": "/dev/vda / ext4 defaults 0 1\n/srv /var/lib/boottrace none bind\n"})
    run = vm("""
        [ $BOOT = 2 ] || exit 0
        boottrace blame --all --shutdown -b -1 --json >$OUT/blame; ls /srv | cut -d. -f2
    """, "--guest=debian", "--boots=2", files, append="quiet")
    assert run.lines == ["trace", "trace"] and named(run.json("blame"), "sshd", kind="stop")
