"""Work items and timers lead to whoever asked for them."""

import pytest

from guest import DEBUG

MS = 1_000_000
# act WHAT: a new process asks for it, while another waits for it to happen. Prints their ids.
ACT = r"""
    modprobe bt_hand_overs
    ACT=/sys/module/bt_hand_overs/parameters/act
    act() {
        echo wait >$ACT & waiter=$!
        await "grep -q '^State:.D' /proc/$waiter/status"
        echo $1 >$ACT & asker=$!
        wait $waiter $asker; echo $waiter $asker
    }
"""


class Trace:
    def __init__(self, run, name="events"):
        self.events = run.events(name)

    def of(self, kind, **fields):
        return [event for event in self.events
                if event["kind"] == kind and all(str(event[key]) == str(fields[key]) for key in fields)]

    def name(self, event):
        end = event["time"] + int(event.get("ns", 0))
        return [symbol for symbol in self.of("symbol", id=event["function"], phase=event["phase"])
                if symbol["time"] <= end][-1]["name"]

    def wait_of(self, tid):
        """The longest."""
        return max(self.of("wait", tid=tid), key=lambda wait: int(wait["asleep_ns"]))

    def work_at(self, tid, time):
        (work,) = [work for work in self.of("work", tid=tid) if 0 <= time - work["time"] <= int(work["ns"])]
        return work

    def work_that_woke(self, tid):
        wait = self.wait_of(tid)
        assert wait["cause"] == "task"
        return self.work_at(wait["by"], woken(wait))

    def timer_that_woke(self, tid):
        wait, (timer,) = self.wait_of(tid), self.of("timer", tid=tid)
        assert (wait["cause"], timer["time"]) == ("timer", woken(wait))
        return timer

    def was_asked_by(self, event, tid):
        asked = event["time"] - int(event.get("pending_ns", 0)) - int(event["delay_ns"])
        (born,), (gone,) = self.of("fork", tid=tid), self.of("exit", tid=tid)
        return (event["cause"], event["by"]) == ("task", str(tid)) and born["time"] < asked < gone["time"]


def woken(wait):
    return wait["time"] - int(wait["queued_ns"])


def ids(run):
    return [tuple(map(int, line.split())) for line in run.lines]


def test_a_work_item_leads_to_whoever_queued_it(vm):
    run = vm(ACT + "act work; act delayed; act chain; keep events /proc/boottrace/events", cpus=2)
    trace, (plain, delayed, chain) = Trace(run), ids(run)

    work = trace.work_that_woke(plain[0])
    assert trace.name(work) == "bt_last_work [bt_hand_overs]" and trace.was_asked_by(work, plain[1])
    assert int(work["ns"]) >= 40 * MS and work["delay_ns"] == "0"

    work = trace.work_that_woke(delayed[0])
    assert trace.name(work) == "bt_delayed_work [bt_hand_overs]" and trace.was_asked_by(work, delayed[1])
    assert int(work["delay_ns"]) >= 500 * MS

    last = trace.work_that_woke(chain[0])
    first = trace.work_at(last["by"], last["time"] - int(last["pending_ns"]))
    assert trace.name(first) == "bt_first_work [bt_hand_overs]" and trace.was_asked_by(first, chain[1])

    names = [symbol["name"] for symbol in trace.of("symbol")]
    assert names.count("bt_last_work [bt_hand_overs]") == 1
    assert not [name for name in names if name.endswith("[boottrace]")]


def test_a_timer_leads_to_whoever_armed_it_last_or_to_nobody(vm):
    run = vm(ACT + """
        echo timer >$ACT; echo cancel >$ACT; act timer; act hrtimer; act forgotten
        keep events /proc/boottrace/events
    """)
    trace, (coarse, precise, forgotten) = Trace(run), ids(run)
    for name, (waiter, asker) in ("bt_timer", coarse), ("bt_hrtimer", precise):
        timer = trace.timer_that_woke(waiter)
        assert trace.name(timer) == f"{name} [bt_hand_overs]" and trace.was_asked_by(timer, asker)
        assert int(timer["delay_ns"]) >= 500 * MS
    timer = trace.timer_that_woke(forgotten[0])
    assert (timer["cause"], timer["by"], timer["delay_ns"]) == ("unknown", "0", "0")


def test_a_threads_own_sleep_is_no_timer(vm):
    # The debug kernel has no timerfd.
    sleeps = ["sleep 0.2", "echo mutex >$ACT", *([] if DEBUG else ["sleeper timerfd"])]
    run = vm(ACT + "".join(f"{sleep} & echo $!; wait $!\n" for sleep in sleeps) + "keep events /proc/boottrace/events")
    trace = Trace(run)
    assert len(run.lines) == len(sleeps)
    for tid in run.lines:
        assert trace.of("wait", tid=tid, cause="timer") and not trace.of("timer", tid=tid)


@pytest.mark.stock_kernel
def test_a_keystroke_leads_to_the_typist(vm):
    run = vm("""
        mkdir -p /dev/pts; mount -t devpts devpts /dev/pts
        sleeper keystroke & echo $!; wait $!
        keep events /proc/boottrace/events
    """)
    trace, (typist,) = Trace(run), run.lines
    (reader,) = trace.of("fork", parent=typist)
    work = trace.work_that_woke(reader["tid"])
    assert trace.name(work) == "flush_to_ldisc" and trace.was_asked_by(work, typist)


def test_a_function_is_named_in_each_phase_and_after_an_unload(vm):
    run = vm(ACT + """
        act work; rmmod bt_hand_overs; modprobe bt_hand_overs; act work
        echo >shuttrace; act work; act work; keep events /proc/boottrace/events
    """)
    trace, name = Trace(run), "bt_last_work [bt_hand_overs]"
    assert [symbol["phase"] for symbol in trace.of("symbol", name=name)] == ["boot", "boot", "shutdown"]
    assert [trace.name(trace.work_that_woke(waiter)) for waiter, _ in ids(run)] == [name] * 4
