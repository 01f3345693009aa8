import pytest

from guest import DEBUG, events_of, tables
from stress import stress


def test_slow_readers_each_get_one_snapshot_during_writes(vm):
    run = vm("""
        echo >runtrace; numbered n: 1 2000
        for file in $K/log /proc/boottrace/log; do
            name=$(echo $file | cut -d/ -f2)
            cat $file >$OUT/$name.first; exec 6<$file; dd bs=100 count=1 <&6 >$OUT/$name.one 2>/dev/null
            numbered n: 2001 2100
            cat $file >$OUT/$name.second; exec 7<$file; dd bs=100 count=1 <&7 >$OUT/$name.two 2>/dev/null
            (while :; do echo n:0 >boottrace; head -c 10 log >/dev/null; done) & writer=$!
            for turn in $(seq 10); do
                dd bs=3001 count=8 <&6 >>$OUT/$name.one; dd bs=4096 count=8 <&7 >>$OUT/$name.two
            done 2>/dev/null
            kill $writer; wait $writer 2>/dev/null || true
        done
    """, cpus=2)
    for name in ("sys", "proc"):
        assert len(run[f"{name}.first"]) > 50 * 4096
        assert run[f"{name}.one"] == run[f"{name}.first"] != run[f"{name}.second"] == run[f"{name}.two"]


def test_twelve_readers_at_once_and_none_keeps_sysfs_busy(vm):
    run = vm("""
        numbered n: 1 200; mount -t sysfs none /mnt; mkfifo /tmp/ready /tmp/go; exec 7<>/tmp/ready
        for reader in $(seq 12); do
            echo "r:$reader" >boottrace
            (dd bs=10 count=1 2>/dev/null; echo >&7; : </tmp/go; cat) </mnt/kernel/boottrace/log >$OUT/$reader &
            read -r _ <&7
        done
        wait 8>/tmp/go
        head -c 1 /mnt/kernel/boottrace/log >/dev/null; sleep 1; cat /mnt/kernel/boottrace/log >/dev/null; umount /mnt
    """)
    for reader in range(1, 13):
        assert events_of(tables(run[str(reader)])[0], "r") == [str(n) for n in range(1, reader + 1)]


@pytest.mark.parametrize("sort", ["markers", "topics"])
def test_records_from_every_context_are_whole_and_all_counted_under_stress(tmp_path, sort):
    assert stress(tmp_path, seed=1, records=100_000, rounds=1, sort=sort)["checked"] > 1000


def test_fifty_loads_and_unloads_under_load(vm):
    # Unless the CPUs take turns, this much patching of kernel text runs into the QEMU fault that guest.py describes.
    run = vm(f"rounds={5 if DEBUG else 50}" + """
        modprobe bt_target; nproc
        forever() { (set +e; until [ -e /tmp/stop ]; do eval "$1"; done 2>/dev/null) & }
        forever 'echo t:x >$K/boottrace; echo t:y >$K/shuttrace; echo 1 >$K/reset; sleep 0.02'
        forever 'cat $K/log $K/stats /proc/boottrace/events >/dev/null'
        forever 'echo 400 >/sys/kernel/bt_target/call'
        used() { awk '/VmallocUsed/ { print $2 }' /proc/meminfo; }
        used
        for round in $(seq $rounds); do
            modprobe boottrace probes=bt_target:bt_target_sleep
            exec 6<$K/log 7</proc/boottrace/events
            head -c 10 <&6 >/dev/null
            echo 300 >/sys/kernel/bt_target/call &
            until grep -q 'bt_target_sleep start' $K/log; do :; done
            rmmod boottrace
            if cat <&6 2>/dev/null || cat <&7 2>/dev/null; then exit 1; fi
        done
        touch /tmp/stop; wait; sleep 1; used; wc -l </sys/kernel/debug/kprobes/list
    """, "--no-load", "--timeout=900", "--take-turns", cpus=2)
    cpus, before, after, kprobes = map(int, run.lines)
    assert cpus == 2 and after - before < 2048 and kprobes == 0


@pytest.mark.slow
def test_a_sample_may_come_at_any_instruction_of_a_hooked_function(vm):
    # The runner fails on the unwinder's warning, which one sample in about 5,000 would draw.
    run = vm("""
        modprobe bt_target; for _ in $(seq 60); do echo 5000 >/sys/kernel/bt_target/barriers; done
        grep -c ' sample .* function="[a-z]' /proc/boottrace/events
    """, "--timeout=500")
    assert int(run.output) > 500
