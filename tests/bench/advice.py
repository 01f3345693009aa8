"""How much of the appliance's boot is left after following the advice of `what-if`, and no other."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from predictions import GENERATOR, NO_GENERATOR, UNITS, Change, ask, boot, length, masking
from support import WORK, Row

# PostgreSQL tells systemd itself when it is ready, in place of the wrapper that sleeps between four checks.
NOTIFYING = {f"{UNITS}/postgresql@.service.d/notify.conf": """[Service]
Type=notify
User=postgres
PIDFile=
ExecStart=
ExecStart=/usr/lib/postgresql/17/bin/postgres -c config_file=/etc/postgresql/17/main/postgresql.conf
ExecStop=
KillSignal=SIGINT
KillMode=mixed
"""}
# How each row of the list is followed, by a part of its name.
CURES = {
    "pg_ctlcluster": Change("Type=notify for PostgreSQL", "", files=NOTIFYING.copy),
    "cryptomgr_test": Change("cryptomgr.notests", "", "cryptomgr.notests"),
    GENERATOR: Change(f"mask {GENERATOR}", "", files=NO_GENERATOR.copy),
    "wait-online": masking("systemd-networkd-wait-online.service"),
}
SCRIPT = """
    boottrace save -o $OUT/trace; cp -r /var/cache/apparmor $OUT
    { redis-cli ping; runuser -u postgres -- psql -Atc 'select 6 * 7'; aa-enabled; systemctl is-active apparmor
      busybox wget -qO- http://192.0.2.2/ | grep -m1 -o nginx; } >$OUT/answers"""
CACHE = WORK / "apparmor"


def serving(name: str, changes: list[Change]) -> Path:
    files = {path: text for change in changes for path, text in change.files().items()}
    out = boot(name, SCRIPT, files, "--diskless", f"--overlay={CACHE}",
               *(f"--append={change.options}" for change in changes))
    assert (out / "answers").read_text().split() == ["PONG", "42", "Yes", "active", "nginx"]
    return out / "trace"


def advice() -> Iterator[Row]:
    # Only the first boot of all compiles AppArmor's profiles. The others get them from it.
    shutil.rmtree(CACHE, ignore_errors=True)
    CACHE.mkdir(parents=True)
    shutil.copytree(serving("first", []).with_name("apparmor"), CACHE / "var/cache/apparmor", copy_function=shutil.copy)
    trace, made = serving("unadvised", []), list[Change]()
    before = length(trace)
    lines = [f"{before:,.0f} ms"]
    while True:
        names = " ".join(row["name"] for row in json.loads(ask("what-if", trace)) if row["advice"])
        new = [cure for part, cure in CURES.items() if part in names and cure not in made]
        if not new:
            break
        made += new
        trace = serving(f"advised {len(lines)}", made)
        lines.append(f"{length(trace):,.0f} ms after {', '.join(cure.name for cure in new)}")
    yield Row("a boot after its advice", "\n    ".join(lines), 100 * length(trace) / before, 75, "%")
