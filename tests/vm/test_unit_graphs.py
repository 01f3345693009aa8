"""The path holds the true chain of a random graph of units, and no wait of any other unit."""

import pytest

from guest import JOURNAL_ON_DISK, QUICK_END, overlay
from unit_graphs import BYSTANDERS, Graph, common_files

# On its way back to the kernel, a sleep may be preempted for so long.
SLACK_MS = 150


def check(graph, phase, rows, console):
    seconds = {unit.name: unit.seconds[phase] for unit in graph.units}
    assert not [row for row in rows if row["unit"] in [f"{name}.service" for name in BYSTANDERS]
                and row["state"] == "waited" and row["ms"] > 20]
    slept = {row["unit"]: row["ms"] for row in rows if row["unit"] in seconds and row["on"] == "a timer"}
    assert set(slept) in graph.chains(phase, console), (graph.target, phase)
    assert slept == pytest.approx({name: 1000 * seconds[name] for name in slept}, abs=SLACK_MS)


@pytest.mark.debian
@pytest.mark.parametrize("seeds, cpus", [
    pytest.param([101, 102], 1, id="few-1cpu"), pytest.param([100], 2, id="few-2cpu"),
    *(pytest.param(range(first, first + 5), cpus, marks=pytest.mark.slow, id=f"from{first}-{cpus}cpu")
      for first in range(0, 20, 5) for cpus in (1, 2))])
def test_the_path_holds_the_true_chain_and_no_other_wait(vm, tmp_path, seeds, cpus):
    graphs = [Graph(seed) for seed in seeds]
    wanted = "etc/systemd/system/multi-user.target.d/graph.conf"
    files = {**common_files(), wanted: f"[Unit]\nWants={graphs[0].target}\n",
             **{name: text for graph in graphs for name, text in graph.files().items()}}
    run = vm(f"""
        set -- {' '.join(graph.target for graph in graphs)} ''; shift $((BOOT > $# - 1 ? $# - 1 : BOOT))
        printf '[Unit]\\nWants=%s\\n' "$1" >/{wanted}
        [ $BOOT -gt {len(graphs)} ] || exec systemctl start {' '.join(BYSTANDERS)}
        for boot in $(seq {len(graphs)}); do
            boottrace save -b $boot -o $OUT/$boot.trace
            boottrace critical-path --json $OUT/$boot.trace >$OUT/$boot.boot
            boottrace critical-path --json --shutdown $OUT/$boot.trace >$OUT/$boot.shutdown
            boottrace what-if --json --cpus {cpus} $OUT/$boot.trace >$OUT/$boot.replay
        done
        {QUICK_END}
    """, "--guest=debian", overlay(tmp_path, files), f"--boots={len(graphs) + 1}", append="quiet", cpus=cpus,
             fixtures=False, keep=JOURNAL_ON_DISK if seeds[0] % 2 else ())
    for boot, graph in enumerate(graphs, 1):
        for phase in ("boot", "shutdown"):
            check(graph, phase, run.json(f"{boot}.{phase}"), run.console)
        # A replay that is off by 1% would give only a bound.
        assert [(row["ms"], row["at_most"]) for row in run.json(f"{boot}.replay")] == [(0, False)]
