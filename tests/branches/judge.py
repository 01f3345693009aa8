"""Checks the console of the POWER guest against the branches that init.c knows it made."""

import re
import sys

console = open(sys.argv[1], errors="replace").read()
parts = {part.split("\n")[0]: part.split("\n", 1)[1] for part in console.split("== ")[1:]}
known = {tuple(int(address, 16) for address in line.split()) for line in parts["known"].splitlines()}


def branches(part):
    found = re.findall(r"^(\d+) cpu=(\d) from=(0x[0-9a-f]{16}) to=(0x[0-9a-f]{16})", parts[part], re.M)
    return [(int(time), int(cpu), (int(source, 16), int(target, 16))) for time, cpu, source, target in found]


stopped, last = branches("stopped"), re.findall(r"boottrace: +(0x\w+) -> (0x\w+)", parts["panic"])
checks = {
    "every step in the guest worked": "failed:" not in console,
    "both known branches are recorded on each CPU": all(
        known <= {pair for _, on, pair in stopped if on == cpu} for cpu in (0, 1)),
    "no branch from the loop goes anywhere else": all(
        pair in known for _, _, pair in stopped if pair[0] in dict(known)),
    "the buffers are circular, and merged in time order": len(stopped) == 128 and stopped == sorted(
        stopped, key=lambda branch: branch[0]),
    "it follows a CPU that comes online":
        "branches_cpus 1" in parts["one cpu"] and "branches_cpus 2" in parts["two cpus"],
    "a STOP function freezes it": stopped == branches("still stopped"),
    "it resumes, and survives a CPU that goes offline": branches("resumed")[-1][0] > stopped[-1][0],
    "a panic prints the last branches": len(last) == 3 and parts["panic"].count("boottrace: ") <= 20,
}
for name, passed in checks.items():
    print("ok  " if passed else "FAIL", name)
failed = list(checks.values()).count(False)
print(f"{len(checks) - failed} passed, {failed} failed")
sys.exit(failed != 0)
