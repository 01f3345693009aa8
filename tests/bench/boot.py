"""The cost of tracing a whole boot, loading included."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from support import Row, vm

BOOTS = 3
# The peer: the kernel's own events for what boottrace records, with nothing to analyse them.
RAW_EVENTS = "trace_buf_size=8M trace_event=sched:sched_switch,sched:sched_waking,sched:sched_process_fork," \
    "sched:sched_process_exec,sched:sched_process_exit,initcall:*,module:module_load"
SCRIPT = "systemctl show --value -p ActiveEnterTimestampMonotonic multi-user.target; systemctl reboot -ff; sleep 9"


def boot(options: list[str]) -> float:
    """Milliseconds to multi-user.target, which are millions of instructions."""
    output = vm("--guest=debian", "--diskless", "--icount", "--append=quiet nokaslr norandmaps", *options, SCRIPT)
    return int(output.split()[0]) / 1000


def whole_boot() -> Iterator[Row]:
    kinds = [["--no-load"], [], ["--no-load", f"--append={RAW_EVENTS}"]]
    with ThreadPoolExecutor(2) as pool:
        times = list(pool.map(boot, kinds * BOOTS))
    plain, traced, raw = (times[kind::len(kinds)] for kind in range(len(kinds)))

    def shown(boots: list[float]) -> str:
        return f"{median(boots):,.0f} ms ({min(boots):,.0f} to {max(boots):,.0f})"

    yield Row("a whole boot to multi-user",
              f"{shown(traced)}; without the module {shown(plain)}; "
              f"raw trace events {100 * (median(raw) / median(plain) - 1):+.2f}%",
              100 * (median(traced) / median(plain) - 1), 1.5, "%")
