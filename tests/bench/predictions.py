"""What `what-if` predicts for real changes to the appliance, beside what each gains and what systemd-analyze says."""

import json
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from analysis import run
from support import CHECKOUT, LAST_BOOT, WORK, Row, command, package_options, vm

BASELINES = 3
UNITS = "etc/systemd/system"
# Otherwise a link's address would be ready after a random pause of up to a second.
STEADY = {"etc/sysctl.d/steady.conf": "net.ipv6.conf.default.router_solicitation_delay = 0\n"}
WRAPPER = "usr/bin/pg_ctlcluster"
GENERATOR = "systemd-ssh-generator"
NO_GENERATOR = {f"{UNITS}-generators/{GENERATOR}": ""}


@dataclass
class Change:
    name: str
    # What `what-if` is asked, or the start of the name of a row of its list.
    asked: str
    options: str = ""
    files: Callable[[], dict[str, str]] = dict
    # Those whose times `systemd-analyze blame` would offer as the gain.
    units: tuple[str, ...] = ()


def masking(*units: str) -> Change:
    return Change(f"mask {' and '.join(units)}", " ".join(f"--without {unit}" for unit in units),
                  " ".join(f"systemd.mask={unit}" for unit in units), units=units)


def without_sleeps() -> dict[str, str]:
    root = subprocess.check_output([CHECKOUT / "scripts/guest-root", "appliance"], text=True).strip()
    return {WRAPPER: Path(root, WRAPPER).read_text().replace("undef, undef, 0.5", "undef, undef, 0")}


OF_BOOTS = [
    masking("apparmor.service"),
    masking("postgresql@17-main.service"),
    masking("systemd-networkd-wait-online.service"),
    Change("cryptomgr.notests", "--instant cryptomgr_test", "cryptomgr.notests"),
    Change(f"mask {GENERATOR}", f"--instant {GENERATOR}", files=NO_GENERATOR.copy),
    masking("redis-server.service"),
    masking("cron.service"),
    masking("systemd-udev-trigger.service"),
    masking("rsyslog.service", "chrony.service", "systemd-logind.service"),
    Change("pg_ctlcluster without its sleeps", f"/{WRAPPER}", files=without_sleeps),
    Change("initcall_blacklist=crypto_kdf108_init", "--instant crypto_kdf108_init",
           "initcall_blacklist=crypto_kdf108_init"),
]
# Each is stopped beforehand, so that the shutdown goes without it.
OF_SHUTDOWNS = ["postgresql@17-main.service", "nginx.service"]


def boot(name: str, script: str, files: dict[str, str], *options: str, boots: int = 1) -> Path:
    """Boots the appliance with a change, and returns what `script` left."""
    directory = WORK / "predictions" / re.sub(r"\W+", "-", name)
    shutil.rmtree(directory, ignore_errors=True)
    for path, text in {**STEADY, **files}.items():
        file = directory / "overlay" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(0o755 if text.startswith("#!") else 0o644)
    vm("--guest=appliance", "--icount", f"--boots={boots}", f"--timeout={900 * boots}", *options,
       f"--append=quiet nokaslr norandmaps {package_options()}", f"--overlay={directory}/overlay",
       f"--out={directory}/out", f"{script}\n[ $BOOT != {boots} ] || {{ {LAST_BOOT}; }}")
    return directory / "out"


def ask(*arguments: str | Path) -> str:
    return subprocess.check_output([command(), *arguments, "--json"], text=True, stderr=subprocess.DEVNULL)


def length(trace: Path, phase: str = "boot") -> float:
    return float(json.loads(ask("report", trace))[phase]["ms"])


def booted(change: Change) -> Path:
    """The root is in RAM, where nothing depends on the host's disk."""
    script = "boottrace save -o $OUT/trace; systemd-analyze blame >$OUT/blame"
    return boot(change.name, script, change.files(), "--diskless", f"--append={change.options}") / "trace"


def shutdowns() -> list[Path]:
    """Those with no change, and then one for each of the units. Only a disk keeps all of a shutdown."""
    units = ["-"] * BASELINES + OF_SHUTDOWNS
    out = boot("shutdowns", f"""
        [ $BOOT = 1 ] || boottrace save -b -1 -o $OUT/$((BOOT - 2)).trace
        set -- {' '.join(units)} -; shift $((BOOT - 1))
        [ $1 = - ] || systemctl stop $1
        sleep 35; sync""", {}, boots=len(units) + 1)
    return [out / f"{index}.trace" for index in range(len(units))]


def blamed(blame: str, units: tuple[str, ...]) -> str:
    times = {unit: float(number) * (1 if milli else 1000)
             for number, milli, unit in re.findall(r"([\d.]+)(m?)s (\S+)$", blame, re.M)}
    return f"{sum(times.get(unit, 0) for unit in units):,.0f}" if units else "nothing"


def predicted(trace: Path, asked: str) -> float:
    if asked.startswith("--"):
        return float(json.loads(ask("what-if", *shlex.split(asked), trace))[0]["ms"])
    return next(float(row["ms"]) for row in json.loads(ask("what-if", trace)) if row["name"].startswith(asked))


def predictions() -> Iterator[Row]:
    with ThreadPoolExecutor(2) as pool:
        stopped = pool.submit(shutdowns)
        boots = list(pool.map(booted, [*(Change(f"unchanged {index}", "") for index in range(BASELINES)), *OF_BOOTS]))
    starts = sorted(boots[:BASELINES], key=length)
    stops = sorted(stopped.result()[:BASELINES], key=lambda trace: length(trace, "shutdown"))
    trace, stop = starts[BASELINES // 2], stops[BASELINES // 2]
    blame = trace.with_name("blame").read_text()
    results = [(change.name, predicted(trace, change.asked), length(trace) - length(changed),
                blamed(blame, change.units)) for change, changed in zip(OF_BOOTS, boots[BASELINES:])]
    results += [(f"a shutdown without {unit}", predicted(stop, f"--shutdown --without {unit}"),
                 length(stop, "shutdown") - length(changed, "shutdown"), "nothing")
                for unit, changed in zip(OF_SHUTDOWNS, stopped.result()[BASELINES:])]

    missed = [abs(guess - gain) > max(100, abs(gain) / 10) for _, guess, gain, _ in results]
    lines = [*(f"{phase}s with no change: {'; '.join(f'{length(trace, phase):,.0f}' for trace in traces)} ms"
               for phase, traces in (("boot", starts), ("shutdown", stops))),
             "predicted  measured  systemd-analyze",
             *(f"{guess:9,.0f} {gain:9,.0f} {peer:>16}  {name}{', MISSED' * miss}"
               for (name, guess, gain, peer), miss in zip(results, missed))]
    yield Row("predictions off by 10% and 100 ms", "\n    ".join(lines), 100 * sum(missed) / len(missed), 10, "%")
    cost = run([command(), "what-if", str(trace)], WORK)
    yield Row("what-if on the appliance", str(cost), cost.seconds, 1, " s")
