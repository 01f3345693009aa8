"""Instructions for single operations."""

from collections.abc import Iterator

from support import CHECKOUT, HERE, Row, counts, programs, vm


def operations() -> Iterator[Row]:
    cost = counts(vm("--icount", "--no-load", "--append=norandmaps", "--timeout=900",
                     "--overlay", programs(), "--module", CHECKOUT / "tests/modules",
                     HERE / "operations.sh"))

    def beside(name: str, ours: str, peer: str, limit: float, less: int, note: str) -> Row:
        own, theirs = cost[ours] - less, cost[peer] - less
        return Row(name, f"{own:,} instructions; {peer} {theirs:,}; {note}", own / theirs, limit, " x peer")

    untraced = cost["untraced"]
    yield beside("a marker: open, write, close", "marker", "trace_marker", 0.8, 0,
                 f"an empty sysfs store {cost['empty_store']:,}")
    less = f"both less the untraced call's {untraced:,}"
    yield beside("a chosen probe, entry and return", "probe", "function_graph", 0.6, untraced, less)
    yield beside("the function ring, one call", "ring", "function", 0.4, untraced, less)
    yield beside("counting all, one getppid", "count", "function_on_all", 0.2, untraced, less)
    for name in ("fork", "exec", "switch"):
        loaded, unloaded = cost[f"{name}_loaded"], cost[f"{name}_unloaded"]
        yield Row(f"the run phase: {name}", f"{loaded:,} instructions; without the module {unloaded:,}",
                  100 * (loaded / unloaded - 1), 0.5, "%")
    boot, shutdown = cost["memory_in_boot"], cost["memory_in_shutdown"]
    yield Row("memory", f"{boot:,} KiB in the boot phase, {shutdown:,} in a shutdown",
              max(boot, shutdown) / 1024, 8, " MiB")
