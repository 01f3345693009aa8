"""Instructions for single operations."""

from collections.abc import Iterator

from support import CHECKOUT, HERE, Row, counts, programs, vm


def operations() -> Iterator[Row]:
    cost = counts(vm("--icount", "--overlay", programs(), "--module", CHECKOUT / "tests/modules",
                     HERE / "operations.sh"))

    def beside(name: str, ours: str, peer: str, limit: float, less: int, note: str) -> Row:
        own, theirs = cost[ours] - less, cost[peer] - less
        return Row(name, f"{own:,} instructions; {peer} {theirs:,}; {note}", own / theirs, limit, " x peer")

    untraced = cost["untraced"]
    yield beside("a marker: open, write, close", "marker", "trace_marker", 0.8, 0,
                 f"an empty sysfs store {cost['empty_store']:,}")
    yield beside("a chosen probe, entry and return", "probe", "function_graph", 0.6, untraced,
                 f"both less the untraced call's {untraced:,}")
