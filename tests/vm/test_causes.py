"""Each long step of a boot says why it was long."""

import re

import pytest

from guest import DEBUG, JOURNAL_ON_DISK, QUICK_END, overlay

ACT = "modprobe bt_causes; ACT=/sys/module/bt_causes/parameters/act; mkdir -p /run /srv /etc\n"
# It runs from the end of the initcalls, and must outlast the start of the script.
PROBE_TIMEOUT = 20 if DEBUG else 8
REPORT = """
    boottrace mark --run init:up
    boottrace save -o $OUT/trace; boottrace $OUT/trace >$OUT/text; boottrace --json $OUT/trace >$OUT/json
"""


def assert_told(text, *stories):
    """Each story is a pattern for one row, with the lines under it."""
    assert max(map(len, text.splitlines())) <= 100, text
    rows = re.sub(r"\n {19}", " ", text)
    assert not [story for story in stories if not re.search(story, rows)], text


def test_a_wait_inside_the_kernel_names_its_interrupt_or_its_holder(vm):
    run = vm(ACT + """
        echo 1 >stall_timeout
        for how in tasklet usb mutex spin probe; do printf '#!/bin/sh\\necho %s >%s\\n' $how $ACT >/run/$how; done
        chmod +x /run/tasklet /run/usb /run/mutex /run/spin /run/probe
        dmesg -n 3; /run/tasklet; /run/usb; /run/mutex; /run/spin; /run/probe
    """ + REPORT)
    assert "  at bt_reset_controller [bt_causes]" in run.printed()
    # Five causes and a stall may be more than a screen, so the rows are taken from the JSON.
    steps = {step["name"]: step for step in run.json("json")["boot"]["critical_path"]}
    for step in (steps["/run/tasklet"], steps["/run/usb"]):
        assert "interrupt bt_hcd:usb9" in step["on"] and "in bt_transfer" in " ".join(step["why"]), step
    assert "sleep" in steps["bt_recovery"]["on"] and steps["/run/spin"]["state"] == "ran"
    assert re.search(r"held up /run/mutex.* a kernel lock in bt_take_bus", " ".join(steps["bt_recovery"]["why"]))
    assert re.search(r"kernel .* in bt_spin", " ".join(steps["/run/spin"]["why"]))
    assert_told(run["text"],
                r"Stalled .* probe bt-controller.0(.*\n)+.*kworker.* runs its work item.*\s+bt_reset_controller")
    assert run.json("json")["boot"]["unexplained_ms"] < 100


def test_a_poll_is_one_row_with_its_provider_and_a_sleep_is_no_time_out(vm, tmp_path):
    scripts = overlay(tmp_path, {
        "srv/provider": "#!/bin/sh\nsleep 3.1; : >/run/ready; sleep 100\n",
        "srv/poller": "#!/bin/sh\nuntil [ -e /run/ready ]; do sleep 0.5; done\n",
        "srv/hopeless": "#!/bin/sh\nfor try in $(seq 8); do [ ! -b /dev/md7 ] || exit; sleep 0.3; done; exit 3\n",
        "srv/idler": "#!/bin/sh\nsleep 2; :\n",
        "srv/listener": "#!/bin/sh\nread -t 2 line <>/run/reply || :\n"})
    run = vm(ACT + """
        mkfifo /run/reply; /srv/provider >/dev/null 2>&1 &
        /srv/poller; /srv/hopeless || :; /srv/idler; /srv/listener
    """ + REPORT, scripts)
    assert_told(run["text"],
                r"/srv/poller: polled \d times for /run/ready every 50\d ms; /srv/provider made it at .* the next",
                r"/srv/hopeless: polled 8 times for /dev/md7 every (29|30)\d ms; it never came",
                r"sleep in /srv/idler: slept",
                r"/srv/listener: timed out waiting for the fifo /run/reply",
                r"Problems:\n.* /srv/hopeless: exit status 3")


def test_a_queued_program_names_its_rival_and_the_load_is_in_the_trace(vm, tmp_path):
    scripts = overlay(tmp_path, {
        "srv/hog": "#!/bin/sh\nwhile :; do :; done\n",
        "srv/victim": "#!/bin/sh\nrenice -n 5 $$; until [ -e /run/enough ]; do :; done\n"})
    # The hog began before the module, and never exits.
    run = vm("""
        mkdir -p /run; /srv/hog >/dev/null 2>&1 & hog=$!
        modprobe boottrace; ( (sleep 6; : >/run/enough) & )
        /srv/victim
    """ + REPORT + "kill $hog", scripts, "--no-load")
    assert_told(run["text"], r"/srv/victim: ran .* queued .* behind hog")
    boot = run.json("json")["boot"]
    (victim,) = [step for step in boot["critical_path"] if step["name"] == "/srv/victim" and step["ms"] > 3000]
    # At nice 5 against nice 0, the scheduler gives a quarter of the CPU.
    assert victim["behind"][0]["ms"] == pytest.approx(victim["ms"] * 0.75, rel=0.3 if DEBUG else 0.15)
    load = boot["load"]
    busy = [user + kernel for user, kernel in zip(load["user_ms"], load["kernel_ms"])]
    last = busy[-int(4000 / load["interval_ms"]):-1]
    assert sum(last) == pytest.approx(len(last) * load["interval_ms"], rel=0.1)


@pytest.mark.stock_kernel
def test_a_query_and_a_request_that_get_no_answer_name_their_sockets(vm):
    run = vm(ACT + """
        ip link set lo up; echo nameserver 127.7.8.9 >/etc/resolv.conf
        sleeper udp & sleeper tcp & sleep 0.5
        nslookup -timeout=3 -retry=1 -type=a backup.example >/dev/null 2>&1 || :
        wget -q -T 3 -O /dev/null http://127.7.8.9:8080/ 2>/dev/null || :
        # The listener's queue is full by now, so this one's SYN gets no answer.
        cd /proc/sys/net/ipv4; echo 1 >tcp_syn_retries
        [ ! -e tcp_syn_linear_timeouts ] || echo 0 >tcp_syn_linear_timeouts
        nc 127.7.8.9 8080 2>/dev/null || :
    """ + REPORT + "killall sleeper")
    assert_told(run["text"], r"nslookup: timed out waiting for a DNS server \(udp 53\)",
                r"wget: timed out waiting for the socket tcp 8080", r"nc: timed out waiting for the socket tcp 8080",
                r"Problems:\n(.*\n)*.*wget: exit status 1")
    assert "127.7" not in run["trace"] and "backup" not in run["trace"]


def test_a_wait_for_entropy_and_one_for_the_deferred_probe_timeout_are_named(vm):
    run = vm(ACT + """
        echo deferred >$ACT; head -c 1 /dev/random >/dev/null
        until [ -e /dev/bt-late ]; do sleep 0.25; done
    """ + REPORT, append=f"random.trust_cpu=off random.trust_bootloader=off deferred_probe_timeout={PROBE_TIMEOUT}")
    assert_told(run["text"], r"head: .*entropy", r"/dev/bt-late.*deferred-probe timeout",
                r"Problems:\n.*deferred +bt-controller.1")


@pytest.mark.stock_kernel
def test_a_slow_disk_names_its_other_user_and_a_dead_link_its_carrier(vm, tmp_path):
    scripts = overlay(tmp_path, {
        "srv/backup": "#!/bin/sh\nexec 3>/mnt/copy; while :; do printf %65536s >&3; sync /mnt/copy; done\n"})
    run = vm("""
        modprobe null_blk gb=1 memory_backed=1 irqmode=2 completion_nsec=20000000; modprobe dummy; modprobe ext4
        mkdir -p /mnt; mke2fs -q /dev/nullb0 8192; mount -t ext4 /dev/nullb0 /mnt
        dd if=/dev/zero of=/mnt/index bs=64k count=16 conv=fsync 2>/dev/null
        /srv/backup >/dev/null 2>&1 & backup=$!
        dd if=/mnt/index of=/dev/null bs=4k count=150 iflag=direct 2>/dev/null; kill $backup
        ip link add lan0 type dummy; ip link set lan0 up; echo 0 >/sys/class/net/lan0/carrier
        udhcpc -i lan0 -n -t 1 -T 3 >/dev/null 2>&1 || :
    """ + REPORT, scripts, quick=False)
    # A dummy link has a carrier for a moment, which may or may not be seen.
    assert_told(run["text"], r"dd: waited for I/O reading \d+ KiB from nullb0 \(ext4\), also used by .*(backup|sync)",
                r"udhcpc: timed out .* lan0 (never had a carrier|lost its carrier at)")
    (disk,) = [disk for disk in run.json("json")["boot"]["load"]["disks"] if disk["name"] == "nullb0"]
    assert 150 * 4096 <= sum(disk["read_bytes"]) < 1 << 20 < sum(disk["written_bytes"])


@pytest.mark.slow
@pytest.mark.debian
def test_a_writer_to_a_frozen_file_system_is_said_to_survive_its_kill(vm, tmp_path):
    unit = overlay(tmp_path, {"etc/systemd/system/scribe.service": (
        "[Service]\nExecStart=sh -c 'exec 3>/srv/notes; while echo >&3; do sleep 0.2; done'\nTimeoutStopSec=3\n")})
    run = vm(f"""
        if [ $BOOT = 2 ]; then boottrace -b -1 >$OUT/text; {QUICK_END}; exit; fi
        modprobe null_blk gb=1 memory_backed=1; mkfs.ext4 -q /dev/nullb0 16M; mount /dev/nullb0 /srv
        systemctl start scribe; await 'test -s /srv/notes'; fsfreeze -f /srv; sleep 1
    """, "--guest=debian", "--boots=2", "--reset-after=40", unit, append="quiet", fixtures=False, keep=JOURNAL_ON_DISK)
    assert_told(run["text"], r"scribe.service.* blocked on the frozen file system of /srv/notes", r"survived SIGKILL")
    assert "was killed" not in run["text"]
