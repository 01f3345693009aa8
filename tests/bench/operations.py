"""Instructions for single operations."""

from collections.abc import Iterator

from support import CHECKOUT, HERE, Row, counts, programs, vm


def operations() -> Iterator[Row]:
    cost = counts(vm("--icount", "--no-load", "--append=norandmaps", "--timeout=900",
                     "--overlay", programs(), "--module", CHECKOUT / "tests/modules",
                     HERE / "operations.sh"))

    marker, floor = cost["marker"], cost["empty_store"]
    yield Row("a marker: open, write, close",
              f"{marker:,} instructions; an empty sysfs store {floor:,}; trace_marker {cost['trace_marker']:,}",
              marker / floor, 1.05, " x floor")

    def beside(name: str, ours: str, peer: str, limit: float) -> Row:
        untraced = cost["untraced"]
        own, theirs = cost[ours] - untraced, cost[peer] - untraced
        return Row(name, f"{own:,} instructions; {peer} {theirs:,}; both less the untraced call's {untraced:,}",
                   own / theirs, limit, " x peer")

    yield beside("a chosen probe, entry and return", "probe", "function_graph", 0.5)
    yield beside("the function ring, one call", "ring", "function", 0.3)
    yield beside("counting all, one getppid", "count", "function_on_all", 0.1)

    def added(point: str) -> int:
        return cost[f"{point}_loaded"] - cost[f"{point}_unloaded"]

    for point in ("fork", "switch"):
        yield Row(f"the run phase: {point}", f"{cost[f'{point}_loaded']:,} instructions around its tracepoint; "
                  f"without the module {cost[f'{point}_unloaded']:,}", added(point), 0, " instructions")
    # These stay hooked, for init's execs and a shutdown's first stops. So they cannot be 0, but must round to 0.0%.
    for point, whole, words in (("exec", "whole_exec", "fork, exec and exit"), ("exit", "whole_fork", "fork and exit"),
                                ("signal", "whole_fork", "fork and exit")):
        yield Row(f"the run phase: {point}", f"{added(point):,} instructions more; a {words} take {cost[whole]:,}",
                  100 * added(point) / cost[whole], 0.05, "%")
