"""`make bench`: what tracing costs, beside its peers. Documentation/performance.rst has the method."""

import sys

from advice import advice
from analysis import analysis, what_if
from boot import appliance, whole_boot
from gate import gate
from logs import logs, without_module
from memory import memory
from operations import operations
from predictions import predictions
from support import Group

GROUPS: dict[str, Group] = {
    "operations": operations, "memory": memory, "boot": whole_boot, "appliance": appliance,
    "analysis": analysis, "what-if": what_if, "predictions": predictions, "advice": advice,
    "logs": logs, "without-module": without_module, "gate": gate}


def main() -> int:
    chosen = sys.argv[1:] or list(GROUPS)
    if unknown := set(chosen) - set(GROUPS):
        sys.exit(f"BENCH takes {', '.join(GROUPS)}; not {', '.join(unknown)}")
    missed = 0
    for name in chosen:
        for row in GROUPS[name]():
            print(row, flush=True)
            missed += not row.met()
    return 1 if missed else 0


sys.exit(main())
