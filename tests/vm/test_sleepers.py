"""What a thread is asleep on, recorded while it waits; and the stalls of init's jobs."""

import re

import pytest

from guest import ARM64, DEBUG

# asleep COMMAND...: starts it and prints its id. settle: returns once all of those have their records.
ASLEEP = r"""
    asleep() { "$@" >/dev/null & echo $!; pids="$pids $!"; }
    settle() {
        for pid in $pids; do
            await "grep -q 'State:.[SD]' /proc/$pid/status || ! kill -0 $pid"
        done
        sleep 1.5; keep events /proc/boottrace/events
    }
    mkdir -p /run /srv; mkfifo /run/unopened /run/fifo; touch /srv/flock /srv/fcntl
"""
NETWORK = "" if DEBUG else "ip link set lo up\n"


def last_record(events, tid):
    records = [event for event in events if event["kind"] == "asleep" and event["tid"] == int(tid)]
    assert records, f"{tid} has no record"
    return records[-1]


def found(vm, ways, before="", after=""):
    """The word and the object for each of the ways to wait, and the run."""
    run = vm(ASLEEP + NETWORK + before + "".join(f"asleep sleeper {way}\n" for way in ways) + after + "settle", cpus=2)
    events = run.events()
    records = [last_record(events, tid) for tid in run.lines]
    return {way: (record["on"], record["object"]) for way, record in zip(ways, records)}, run


def test_each_sort_of_wait_has_its_word_and_its_object(vm):
    ways = {
        "sleep": ("sleep", ""), "pause": ("sleep", ""), "empty-select": ("sleep", ""),
        "child": ("child", ""), "vfork": ("child", ""), "futex": ("futex", ""), "signal": ("signal", ""),
        "pipe": ("pipe", ""), "open /run/unopened": ("fifo", "/run/unopened"),
        **{f"{how} /run/fifo": ("fifo", "/run/fifo") for how in ("read", "poll", "select")},
        **{f"{how} /dev/console": ("terminal", "/dev/console") for how in ("read", "poll")},
        "drain /dev/kmsg": ("file", "/dev/kmsg"),
        "flock /srv/flock": ("lock", "/srv/flock"), "fcntl /srv/fcntl": ("lock", "/srv/fcntl"),
        "poll-two /run/fifo": ("events", "/run/fifo, /dev/console"),
    }
    # The debug kernel has no network, no epoll and no 32-bit calls.
    if not DEBUG:
        ways |= {
            "udp": ("socket", "udp 53"), "tcp": ("socket", "tcp 8080"), "accept": ("socket", "tcp 8081"),
            "unix /run/bus": ("socket", "unix /run/bus"), "netlink": ("socket", "netlink route"),
            "epoll /run/fifo": ("fifo", "/run/fifo"), "epoll-two /run/fifo": ("events", "/run/fifo, udp 123"),
            **({} if ARM64 else {"32-bit": ("other", "")}),
        }
    assert found(vm, ways)[0] == ways


def test_nothing_private_is_in_the_trace(vm):
    places = {"/home/SECRET": "/home", "/root": "/root", "/tmp": "/tmp", "/var/tmp": "/var/tmp",
              "/run/user/1000": "/run/user", "/sysroot/home/SECRET": "/sysroot/home"}
    before = "".join(f"mkdir -p {place}; mkfifo {place}/SECRET-1 {place}/SECRET-2; touch {place}/SECRET-3\n"
                     for place in places)
    before += """
        ln -s /home/SECRET /srv/link; cd /home/SECRET
        mkdir /srv/gone; mount -t tmpfs tmpfs /srv/gone; mkfifo /srv/gone/SECRET
    """
    ways = {"open SECRET-1": ("fifo", ""), "open /srv/../home/SECRET/SECRET-1": ("fifo", ""),
            "open //home/./SECRET/SECRET-1": ("fifo", "//home"), "read /srv/link/SECRET-2": ("fifo", "/home")}
    for place, shown in places.items():
        ways |= {f"open {place}/SECRET-1": ("fifo", shown), f"poll {place}/SECRET-2": ("fifo", shown),
                 f"flock {place}/SECRET-3": ("lock", shown)}
        ways |= {} if DEBUG else {f"unix {place}/SECRET-4": ("socket", f"unix {shown}")}
    ways |= {} if DEBUG else {"unix @SECRET": ("socket", "unix"), "unix SECRET-5": ("socket", "unix"),
                              "unix @/tmp/SECRET": ("socket", "unix @/tmp"), "tcp": ("socket", "tcp 8080")}
    # The path of a file on a detached mount lacks the part that says whether it is private.
    before += "exec 7<>/srv/gone/SECRET; umount -l /srv/gone\n"
    ways["read /proc/self/fd/7"] = ("fifo", "")
    records, run = found(vm, ways, before)
    assert records == ways
    assert "SECRET" not in run["events"] and "127.7" not in run["events"]


def test_a_long_wait_has_one_record_with_the_time_that_it_began(vm):
    run = vm(ASLEEP + """
        asleep cat /run/unopened; sleep 0.5; modprobe boottrace
        modprobe bt_hand_overs; ACT=/sys/module/bt_hand_overs/parameters/act
        for lock in mutex mutex rwsem rwsem; do echo $lock >$ACT & echo $!; lockers="$lockers $!"; done
        wait $lockers; echo >/run/unopened; wait
        keep events /proc/boottrace/events
    """, "--no-load")
    events, (older, *lockers) = run.events(), map(int, run.lines)
    records = [event for event in events if event["kind"] == "asleep" and event["tid"] in (older, *lockers)]
    starts = {(wait["tid"], wait["time"] - int(wait["queued_ns"]) - int(wait["asleep_ns"]))
              for wait in events if wait["kind"] == "wait"}
    assert len({(record["tid"], record["time"]) for record in records} & starts) == len(records)
    assert [(record["on"], record["object"], record["uninterruptible"]) for record in records
            if record["tid"] == older] == [("fifo", "/run/unopened", "0")]
    # Each sleeps with its lock, and two of them have had to wait for it.
    assert sorted((record["on"], record["site"], record["uninterruptible"]) for record in records
                  if record["tid"] in lockers) == [(on, "bt_locks [bt_hand_overs]", "1")
                                                   for on in ["file"] * 4 + ["mutex"] * 2]
    idle = {event["tid"] for event in events if event["kind"] == "task" and event["comm"] == "kthreadd"}
    assert idle and not [event for event in events if event["kind"] == "asleep" and event["tid"] in idle]


@pytest.mark.reserve_mem
def test_a_stuck_thread_outlasts_restless_ones_in_reserved_memory(vm):
    run = vm("""
        if [ $BOOT = 2 ]; then keep previous /proc/boottrace/previous; exit; fi
        mkfifo /stuck; cat /stuck & sleep 1
        for round in 1 2 3 4 5 6; do
            naps=; for nap in $(seq 20); do sleep 1 & naps="$naps $!"; done; wait $naps
        done
        echo b >/proc/sysrq-trigger
    """, "--boots=2", append="reserve_mem=4M:32M:boottrace nokaslr")
    assert int(re.search(r"name=boot_sleepers used=64 .* overwritten=(\d+)", run["previous"])[1]) > 40
    assert [event["on"] for event in run.events("previous") if event.get("object") == "/stuck"] == ["fifo"]
    assert re.search(r"name=boot used=\d+ size=3000 ", run["previous"])


def test_a_crowd_of_sleepers_is_recorded_over_several_passes(vm):
    run = vm("""
        crowd threads 700; process=$(pidof crowd); ls /proc/$process/task
        await "[ \\$(sed -n 's/boot_sleepers_used //p' stats) -ge 700 ]"; sleep 1
        keep events /proc/boottrace/events
    """)
    recorded = {str(event["tid"]) for event in run.events() if event["kind"] == "asleep"}
    assert len(run.lines) >= 700 and set(run.lines) <= recorded


def test_sleepers_may_wake_die_and_unmount_while_they_are_looked_at(vm):
    run = vm("""
        mkdir -p /srv
        for round in $(seq 12); do
            mount -t tmpfs tmpfs /srv; mkfifo /srv/opened /srv/unopened; pids=
            for way in "read /srv/opened" "poll /srv/opened" "open /srv/unopened"; do
                for copy in 1 2 3 4; do sleeper $way & pids="$pids $!"; done
            done
            sleep 0.$((round % 4 + 2)); kill $pids; wait; umount /srv
        done
        keep events /proc/boottrace/events
    """, cpus=2)
    objects = {event["object"] for event in run.events() if event["kind"] == "asleep" and event["on"] == "fifo"}
    assert objects - {"/run/boottrace-vm/output"} == {"/srv/opened", "/srv/unopened"}


def test_a_job_stalls_when_init_says_so(vm):
    long = "dev-disk-by\\x2dlabel-" + "x" * 227 + ".device"
    run = vm(ASLEEP + rf"""
        asleep cat /run/unopened; settle
        echo $pids 25000 fetch.service >stall
        printf '%s\n' '0 90500 {long}' >stall
        echo 4000000 1 gone.service >stall
        for bad in '' '1 2' '1 2 a b' 'x 2 a' '1 -2 a' "1 2 $(printf %0256d 0)"; do put stall "$bad\n"; done
        echo 0 >stall_timeout; put stall '0 1 off'; echo 10 >stall_timeout
        echo 0 >enabled; put stall '0 1 off'; echo 1 >enabled
        keep events /proc/boottrace/events; dmesg >$OUT/dmesg
        rmmod boottrace; modprobe boottrace dotrace_user=0; put $K/stall '0 1 off'
    """)
    tid, *answers = run.lines
    assert answers == [*["Invalid argument"] * 4, "Numerical result out of range", "Invalid argument", "ok", "ok",
                       "No such device or address"]
    assert "stall: write TID AGE_MS UNIT" in run["dmesg"]
    stalls = [(event["tid"], event["name"].replace("\\x5c", "\\"), event["text"], event["age_ns"], event["of"])
              for event in run.events() if event["kind"] == "stall"]
    assert stalls == [(int(tid), "fetch.service", "", "25000000000", "unit"),
                      (1, long[:160], "", "90500000000", "unit"), (1, "gone.service", "", "1000000", "unit")]
    frames = [event for event in run.events() if event["kind"] == "frame"]
    assert {frame["tid"] for frame in frames} == {int(tid)} and "fifo_open" in [frame["function"] for frame in frames]
    assert f"stall: job for fetch.service has taken 25.000 s, in task cat[{tid}]" in run.printed()
    assert "  at fifo_open" in run.printed() and not [line for line in run.printed() if "job for off" in line]
