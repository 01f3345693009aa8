"""The memory that the module holds once the minimal Debian guest has booted."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from support import Row, counts, vm

# Free pages would not do: the kernel takes those for modules' code 2 MiB at a time.
SCRIPT = r"""
    measure() {
        sync; echo 3 >/proc/sys/vm/drop_caches; sleep 5
        awk '/^SUnreclaim/ { print "slab_'$1'", $2 }' /proc/meminfo
        awk '/\[boottrace\]/ { for (i = 1; i <= NF; i++) if (sub("^pages=", "", $i)) pages += $i }
             END { print "pages_'$1'", 4 * pages }' /proc/vmallocinfo
    }
    sleep 35; measure boot
    [ -e /sys/module/boottrace ] || exit 0
    echo code $(($(cat /sys/module/boottrace/coresize) / 1024))
    echo >/sys/kernel/boottrace/shuttrace; measure shutdown
"""


def memory() -> Iterator[Row]:
    with ThreadPoolExecutor(2) as pool:
        plain, traced = pool.map(lambda side: counts(vm("--guest=debian", "--icount", "--append=quiet", *side, SCRIPT)),
                                 [["--no-load"], []])
    code, tables, slab = traced["code"], traced["pages_boot"], traced["slab_boot"] - plain["slab_boot"]
    assert tables > 0, "/proc/vmallocinfo does not name the module"
    in_shutdown = code + traced["pages_shutdown"] + traced["slab_shutdown"] - plain["slab_boot"]
    yield Row("memory after the minimal boot",
              f"{code + tables + slab:,} KiB: {code:,} of code, {tables:,} of tables and {slab:,} of small objects; "
              f"{in_shutdown:,} once a shutdown begins", (code + tables + slab) / 1024, 3, " MiB")
