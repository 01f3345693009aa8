import os
import re

import pytest

pytestmark = pytest.mark.debug_kernel

# A load makes some 1,500 allocations, so the suite tries a sample. ALLOCATION_STEP=1 tries every one.
STEP = int(os.environ.get("ALLOCATION_STEP", 37))
# The kernel warns, and goes on, when it has no memory for its own part of an fprobe.
KERNELS_OWN = r"WARNING: kernel/trace/(fprobe|ftrace|fgraph)\.c"
ANY_ALLOCATION_MAY_FAIL = """
    cd /sys/kernel/debug
    for kind in failslab fail_page_alloc; do echo N >$kind/ignore-gfp-wait; echo 0 >$kind/verbose; done
    echo 0 >fail_page_alloc/min-order; echo N >fail_page_alloc/ignore-gfp-highmem
"""


@pytest.mark.parametrize("bug, report", [
    ("use-after-free", "BUG: KASAN: slab-use-after-free"), ("lock-order", "WARNING: possible circular locking"),
    ("atomic-sleep", "BUG: sleeping function called from invalid context"),
    ("leak", "BUG: kmemleak: unreferenced object"), ("wrong-type", "CFI failure at .*target: takes_a_pointer")])
def test_a_planted_bug_fails_the_guest(vm, bug, report):
    errors = vm(f"modprobe bt_bugs bug={bug}", "--no-load", status=125).errors
    assert re.search(f"the kernel reported: .*{report}", errors)


def test_a_cfi_failure_is_not_excused_by_an_expected_panic(vm):
    errors = vm("echo 1 >/proc/sys/kernel/panic_on_oops; modprobe bt_bugs bug=wrong-type",
                "--no-load", "--expect=panic", status=125).errors
    assert re.search("the kernel reported: .*CFI failure", errors)


@pytest.mark.parametrize("half", [0, 1])
def test_a_failed_allocation_at_load_is_clean_and_leaks_nothing(vm, half):
    run = vm(ANY_ALLOCATION_MAY_FAIL + rf"""
        P=/sys/module/bt_no_memory/parameters; module=$(modinfo -n boottrace)
        modprobe bt_no_memory
        # kmemleak finds the rest, once the script has ended.
        hooks() {{ cat kprobes/list ../tracing/enabled_functions | wc -l; }}
        state() {{ echo $(hooks) $(grep -c ^skipped_ $K/stats) $(grep -c armed $K/probes); }}
        load $module probes=do_init_module; state >$OUT/whole; rmmod boottrace
        for nth in $(seq {1 + half * STEP} {2 * STEP} 9999); do
            echo $nth >$P/nth
            # busybox's insmod would try again.
            if load $module probes=do_init_module; then
                cat $K/stats /proc/boottrace/events >/dev/null; echo loaded; state >>$OUT/survivors; rmmod boottrace
            fi
            if [ -e $K -o -e /proc/boottrace -o -e /sys/module/boottrace ]; then exit 1; fi
            grep -q Y $P/reached || break
        done
        echo $nth; hooks
    """, "--no-load", "--timeout=3000", f"--tolerate={KERNELS_OWN}", append="reserve_mem=4M:32M:boottrace")
    *outcomes, allocations, hooks = run.lines
    print(f"{allocations} allocations: {len(outcomes)} tried, {outcomes.count('loaded')} survived")
    assert 100 < int(allocations) < 9000 and hooks == "0"
    assert set(outcomes) == {"loaded", "Cannot allocate memory"}, set(outcomes)
    # A load that goes on without a hook must own up to it.
    for survivor in run["survivors"].splitlines():
        _, skipped, probes = survivor.split()
        assert survivor == run["whole"].strip() or skipped != "0" or probes == "0", (survivor, run["whole"])
    assert not re.search(r"kmemleak: .*disabled", run.console)


def test_hooks_that_find_no_memory_are_listed_as_skipped(vm):
    run = vm(ANY_ALLOCATION_MAY_FAIL + """
        modprobe bt_no_memory within=register_fprobe_ips; modprobe boottrace; rmmod bt_no_memory; keep boot $K/stats
        modprobe bt_no_memory within=boottrace:bt_vmalloc; echo test:down >$K/shuttrace; rmmod bt_no_memory
        keep shutdown $K/stats; boottrace
    """, "--no-load")
    boot, shutdown = run.stats("boot"), run.stats("shutdown")
    assert (boot["armed_delays"], boot["skipped_msleep"], boot["skipped_really_probe"]) == (0, 1, 1)
    assert boot["armed_processes"] == 1 and "skipped_file_systems" not in boot
    assert (shutdown["armed_file_systems"], shutdown["skipped_file_systems"]) == (0, 1)
    assert "really_probe" in run.output and "file_systems" in run.output
