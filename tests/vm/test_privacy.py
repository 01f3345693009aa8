"""Traces get shared. Secrets are planted wherever one could get in, and the waits around them must still be there."""

import re

import pytest

from guest import DEBUG, JOURNAL_ON_DISK, QUICK_END, agrees, named, overlay

# From the ranges for documentation. The guest gives them to its own loopback interface.
ADDRESSES = ["203.0.113.77", "2001:db8:5ec::77"]
SECRETS = re.compile(r".{0,80}(?:SECRET|203\.0\.113|2001:db8|user[/-]4242).{0,40}")
PLACES = {"/home/SECRET": "/home", "/root": "/root", "/tmp": "/tmp", "/run/user/4242": "/run/user"}
FORMATS = ["perfetto", "folded", "csv", "json"]
# share TRACE: brings back the trace's text, and all that can be made of it.
SHARE = f"""
    share() {{
        boottrace $1 >$OUT/report.txt; cp $1 $OUT/saved
        for phase in '' --shutdown; do
            boottrace chart $phase $1 -o $OUT/chart$phase.html
            for format in {' '.join(FORMATS)}; do boottrace export $phase -f $format $1 >$OUT/$format$phase; done
        done
    }}
"""


def leaks(run):
    texts = {path.name: path.read_text() for path in run.out.iterdir()}
    assert all(texts[name] for name in ("saved", "chart.html", *FORMATS))
    texts["console"] = "\n".join(run.printed())
    return {name: found[:5] for name, text in texts.items() if (found := SECRETS.findall(text))}


def values(events, kind, field):
    """Every number or tag that stands for a private name is given as N."""
    return {re.sub("#[0-9a-f]+", "#N", event[field]) for event in events if event["kind"] == kind}


def test_no_planted_secret_is_in_a_trace_on_the_console_or_in_an_export(vm):
    waits = {"sh -c 'echo SECRET | { read data; sleeper pipe SECRET; }; :'": ("child", "")}
    before = ""
    for place, shown in PLACES.items():
        before += f"mkdir -p {place}/SECRET-mount; mkfifo {place}/SECRET-1 {place}/SECRET-2\n"
        before += f"echo SECRET >{place}/SECRET-3; cat {place}/SECRET-3 >/srv/copy\n"
        waits |= {f"sleeper open {place}/SECRET-1": ("fifo", shown), f"sleeper read {place}/SECRET-2": ("fifo", shown),
                  f"sleeper flock {place}/SECRET-3": ("lock", shown),
                  f"sleeper fcntl {place}/SECRET-3": ("lock", shown)}
        waits |= {} if DEBUG else {f"sleeper unix {place}/SECRET-4": ("socket", f"unix {shown}")}
    before += f"mkfifo /run/peer-{ADDRESSES[0]}\n"
    waits[f"sleeper open /run/peer-{ADDRESSES[0]}"] = ("fifo", "/run/peer-")
    # The debug kernel has no network.
    if not DEBUG:
        before += f"ip link set lo name to-{ADDRESSES[0]}; ip link set to-{ADDRESSES[0]} up\n"
        before += "".join(f"ip address add {address} dev to-{ADDRESSES[0]}\n" for address in ADDRESSES) + "sleep 1\n"
        waits |= {f"sleeper send {address} SECRET": ("socket", "tcp 8082") for address in ADDRESSES}
    starts = "".join(f'{command} >/dev/null & echo $!; pids="$pids $!"\n' for command in waits)
    run = vm(SHARE + "mkdir -p /srv\n" + before + starts + f"""
        places='{' '.join(PLACES)}'; pollers=
        for place in $places; do
            TOKEN=SECRET sh -c "until [ -e $place/SECRET-flag ]; do sleep 0.2; done" & pollers="$pollers $!"
        done
        sleep 4; for place in $places; do touch $place/SECRET-flag; done; wait $pollers
        boottrace run -- true SECRET; boottrace run -- 'true SECRET' 2>/dev/null || :

        modprobe bt_slowfs unmount_ms=2500; echo 1 >stall_timeout
        for place in $places; do mount -t slowfs SECRET $place/SECRET-mount; done
        echo >runtrace; echo >shuttrace
        for place in $places; do umount $place/SECRET-mount; done
        keep events /proc/boottrace/events; keep log
        boottrace save -o - >/srv/trace; share /srv/trace
    """, append="quiet password=SECRET")
    assert leaks(run) == {}

    events = run.events("saved")
    asleep = {event["tid"]: (event["on"], event["object"]) for event in events
              if event["kind"] == "asleep" and event["phase"] == "boot"}
    assert {command: asleep.get(int(tid)) for command, tid in zip(waits, run.lines)} == waits
    assert values(events, "lookup", "path") >= set(PLACES.values()) and values(events, "made", "key")
    assert DEBUG or "to-#N" in values(events, "link", "name")
    mount_points = {f"{shown}/#N" for shown in PLACES.values()}
    assert values(events, "mount", "path") >= mount_points and values(events, "unmount", "path") >= mount_points
    assert set(re.findall(r"stall: unmount of (\S+)/#\d+ \(slowfs\)", run.console)) == set(PLACES.values())
    assert "password=<redacted>" in run["saved"] and "/home/#" in run["json--shutdown"]


@pytest.mark.debian
@pytest.mark.slow
def test_no_address_or_private_path_is_in_the_name_of_a_unit(vm, tmp_path):
    units, (v4, v6) = "etc/systemd/system", ADDRESSES
    mounts = "".join(f"tmpfs {place}/SECRET-mount tmpfs defaults 0 0\n" for place in PLACES)
    instances = [f"peer@0-10.0.2.15:22-{v4}:50000.service", f"peer@1-::1:22-{v6}:50000.service",
                 "backup@home-SECRET.service"]
    files = {
        "etc/fstab": "/dev/vda / ext4 defaults 0 1\n" + mounts,
        f"{units}/peer@.service": "[Service]\nExecStart=sh -c 'trap \"\" TERM; exec tail -f /dev/null'\n"
                                  "TimeoutStopSec=4\n",
        # Long enough for init's check for stalls.
        f"{units}/backup@.service": "[Unit]\nRequiresMountsFor=/home/SECRET/SECRET-mount\n[Service]\nType=oneshot\n"
                                    "ExecCondition=test ! -e /var/done\nExecStart=sleep 32\n",
        f"{units}/multi-user.target.d/planted.conf": f"[Unit]\nWants={' '.join(instances)}\n"}
    run = vm(SHARE + f"""
        [ $BOOT = 2 ] || {{ touch /var/done; exit; }}
        boottrace save -b -1 -o - >/srv/trace; share /srv/trace
        for file in /var/lib/boottrace/*.trace; do zstdcat $file; done >$OUT/history
        boottrace -b -1 --json >$OUT/report; boottrace blame -b -1 --shutdown --all --json >$OUT/stops; {QUICK_END}
    """, "--guest=debian", overlay(tmp_path, files), "--icount", "--boots=2",
             append="quiet boottrace.stall_timeout=3", fixtures=False, keep=JOURNAL_ON_DISK)
    assert leaks(run) == {}

    events = run.events("saved")
    services = {"peer@0-#N.service", "peer@1-#N.service", "backup@home-#N.service"}
    mount_units = {f"{shown[1:].replace('/', '-')}-#N.mount" for shown in PLACES.values()}
    assert values(events, "job_end", "unit") >= services | mount_units | {"systemd-tmpfiles-setup.service"}
    assert {path.rpartition("/")[2] for path in values(events, "cgroup", "path")} >= services | mount_units
    assert re.search(r"stall: job for backup@home-#\w{8}\.service has taken [\d.]+ s, in task sleep", run.console)
    assert re.search(r"stall: signalled process tail\[\d+\] in peer@0-#\d+\.service", run.console)

    # A process and its job are still known to belong together.
    step = named(run.json("report")["boot"]["critical_path"], "sleep")[0]
    agrees([step], 32_000)
    assert step["unit"] in {event["unit"] for event in events if event["kind"] == "job_end"}
    stops = run.json("stops")
    jobs = {row["name"] for row in named(stops, "peer@", kind="unit")}
    assert len(jobs) == 2 and {row["unit"] for row in named(stops, "tail", kind="stop")} == jobs
