"""`make stress`: tests/programs/stress.c on 4 CPUs, and the verdict on what it counted."""

import argparse
import tempfile
from collections import Counter

from guest import ARM64, run_guest

RECORDS_FOR_A_GUEST = {"markers": 1_000_000, "topics": 12_000_000}
MUST_HAPPEN = ["seen_task", "seen_irq", "reads", "probe_changes", "hotplugs", "target_unloads", "unloads", "forks",
               *([] if ARM64 else ["seen_nmi"])]
ALSO = {"markers": ["resets", "resizes"], "topics": ["phase_changes", "in_buffers", "given_up"]}


def stress(directory, seed, records, rounds, sort):
    run = run_guest(directory, f"stress {seed} {records} {rounds} {sort} >$OUT/counts", "--no-load", "--timeout=1800",
                    append="quiet", cpus=4)
    counts = run.stats("counts")
    assert (counts["torn"], counts["miscounted_rounds"]) == (0, 0), (counts, run.output)
    assert counts["written"] == counts["accounted"] >= records, counts
    assert all(counts[name] > 0 for name in MUST_HAPPEN + ALSO[sort]), counts
    return counts


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--records", type=int, default=100_000_000)
    options, totals = parser.parse_args(), Counter()
    with tempfile.TemporaryDirectory() as directory:
        while totals["written"] < options.records:
            for sort, most in RECORDS_FOR_A_GUEST.items():
                totals.update(stress(directory, options.seed, min(options.records, most), 4, sort))
            print(f"seed {options.seed}: {totals['written']:,} records so far", flush=True)
            options.seed += 1
    for name, count in totals.items():
        print(f"{name.replace('_', ' '):<18} {count:>12,}")


if __name__ == "__main__":
    main()
