"""Seeded random graphs of systemd units that sleep, and the chain that each boot and shutdown must wait for.

Each sleep logs when it ended. The true chain follows from those times and the graph, with no help from boottrace.
"""

import random
import re
from dataclasses import dataclass, field

# Predecessors that end closer together than this may reach systemd in either order.
TIE_SECONDS = 0.7
GATE = "graph-gate.target"

STEP = """#!/bin/sh
# usage: graph-step NAME SECONDS
sleep "$2"
read -r now _ </proc/uptime
echo "<3>ended $1 $now" >/dev/kmsg
"""
DAEMON = """#!/bin/sh
# usage: graph-daemon [ready] NAME SECONDS: takes so long to stop after SIGTERM.
[ "$1" != ready ] || { graph-step "$2" "$3"; systemd-notify --ready; shift 3; }
trap 'trap "" TERM; [ "$2" = 0 ] || graph-step "$1" "$2"; exit 0' TERM
sleep 100000 &
wait
"""
BYSTANDERS = {
    "chatty": "while :; do systemctl show ssh.service >/dev/null; done",
    "hungry": "while :; do :; done",
    "talker": "while sleep 0.7; do logger hello; done"}

# How each type takes {start} to become ready, with {daemon} as the process that stays.
TYPES = {
    "oneshot": "Type=oneshot\nRemainAfterExit=yes\nExecStart=graph-step {start}",
    "pre": "ExecStartPre=graph-step {start}\nExecStart=graph-daemon {daemon}",
    "post": "Type=exec\nExecStart=graph-daemon {daemon}\nExecStartPost=graph-step {start}",
    "forking": "Type=forking\nExecStart=sh -c 'graph-step {start}; graph-daemon {daemon} &'",
    "notify": "Type=notify\nNotifyAccess=all\nExecStart=graph-daemon ready {start} {daemon}",
    "simple": "ExecStart=graph-daemon {daemon}",
    "skipped": "ExecStart=true",
    "target": ""}
SLOW_TO_START = ["oneshot", "pre", "post", "forking", "notify"]


@dataclass
class Unit:
    name: str
    type: str
    seconds: dict
    stops_by_command: bool
    after: list = field(default_factory=list)

    def text(self):
        order = " ".join([GATE, *(unit.name for unit in self.after)])
        head = f"[Unit]\nAfter={order}\n" + ("ConditionPathExists=/absent\n" if self.type == "skipped" else "")
        if self.type == "target":
            return head + "DefaultDependencies=no\nConflicts=shutdown.target\nBefore=shutdown.target\n"
        start, stop = (f"{phase}:{self.name} {self.seconds[phase]}" for phase in ("boot", "shutdown"))
        body = TYPES[self.type].format(start=start, daemon="none 0" if self.stops_by_command else stop)
        has_command = self.stops_by_command and self.seconds["shutdown"]
        return f"{head}[Service]\n{body}\n" + (f"ExecStop=graph-step {stop}\n" if has_command else "")


class Graph:
    def __init__(self, seed, size=9):
        rng = random.Random(seed)
        self.target, self.units = f"graph-{seed}.target", []
        for index in range(size):
            kind = rng.choice([*SLOW_TO_START * 2, "simple", "skipped", "target"])
            start = rng.randint(6, 30) / 10 if kind in SLOW_TO_START else 0
            stop = 0 if kind in ("skipped", "target") else rng.choice([0, *[rng.randint(6, 25) / 10] * 4])
            seconds = {"boot": start, "shutdown": stop}
            unit = Unit(f"g{seed}-{index}.{'target' if kind == 'target' else 'service'}", kind, seconds,
                        stops_by_command=kind == "oneshot" or rng.random() < 0.5)
            unit.after = rng.sample(self.units, min(index, rng.choice([0, 1, 1, 2, 2, 3])))
            self.units.append(unit)

    def files(self):
        names = " ".join(unit.name for unit in self.units)
        return {f"etc/systemd/system/{self.target}": f"[Unit]\nWants={GATE} {names}\nAfter={names}\n",
                **{f"etc/systemd/system/{unit.name}": unit.text() for unit in self.units}}

    def chains(self, phase, console):
        """The sleeping units of the true chain. Ties make several."""
        logged = {name: float(time) for name, time in re.findall(rf"ended {phase}:(\S+) ([\d.]+)", console)}
        # A unit that never started has no job in the shutdown, so no order passes through it.
        units = [unit for unit in self.units if phase == "boot" or unit.type != "skipped"]

        def awaited(unit):
            return unit.after if phase == "boot" else [other for other in units if unit in other.after]

        def end(unit):
            return logged[unit.name] if unit.seconds[phase] else max(map(end, awaited(unit)), default=0)

        def chains_through(candidates):
            last = max(map(end, candidates), default=0)
            latest = [unit for unit in candidates if last and end(unit) > last - TIE_SECONDS]
            return [chain | ({unit.name} if unit.seconds[phase] else set())
                    for unit in latest for chain in chains_through(awaited(unit))] or [set()]

        return chains_through(units)


def common_files():
    """What every graph needs. The bystanders run on into the shutdown, and nothing waits for them."""
    files = {f"etc/systemd/system/{name}.service": f"[Unit]\nDefaultDependencies=no\nAfter={GATE}\n"
             f"[Service]\nSlice=-.slice\nExecStart=sh -c '{loop}'\n" for name, loop in BYSTANDERS.items()}
    # Behind it the stock units cannot race with the graph.
    files[f"etc/systemd/system/{GATE}"] = (
        f"[Unit]\nWants={' '.join(f'{name}.service' for name in BYSTANDERS)}\nDefaultDependencies=no\n"
        "After=ssh.service systemd-logind.service getty.target dbus.service\nConflicts=shutdown.target\n")
    # They only make the time between the boot and the shutdown longer.
    files["etc/systemd/system/boottrace-save.service.d/rest.conf"] = (
        f"[Service]\nExecStartPre=systemctl stop {' '.join(BYSTANDERS)}\n")
    return {**files, "usr/bin/graph-step": STEP, "usr/bin/graph-daemon": DAEMON}
