import itertools

import pytest

from guest import QUICK_END, named

SERVICES = ["nginx", "postgresql@17-main", "redis-server", "rsyslog", "cron", "chrony", "apparmor",
            "systemd-networkd-wait-online"]


@pytest.mark.slow
@pytest.mark.debian
def test_the_appliance_serves_and_its_shutdown_is_traced_from_the_first_stop(vm):
    run = vm(f"""
        if [ $BOOT = 1 ]; then
            systemctl is-system-running; systemctl is-active {' '.join(SERVICES)} | uniq
            redis-cli ping; runuser -u postgres -- psql -Atc 'select 6 * 7'
            busybox wget -qO- http://192.0.2.2/ | grep -m1 -o nginx; ip route show default; ls /sys/class/net
        else
            boottrace -b -1 --json >$OUT/report; boottrace blame --all --shutdown -b -1 --json >$OUT/blame
        fi
    """, "--guest=appliance", "--icount", "--boots=2", "--timeout=1200", append="quiet", fixtures=False, quick=False)
    assert run.lines == ["running", "active", "PONG", "42", "nginx", "lan0", "lo", "peer0"]
    report = run.json("report")
    assert report["boot"]["complete"] and report["losses"] == [] == report["stalls"]
    assert report["shutdown"]["unexplained_ms"] < 0.02 * report["shutdown"]["ms"]
    for unit in ("nginx.service", "postgresql@17-main.service", "redis-server.service"):
        named(run.json("blame"), unit, kind="unit")


@pytest.mark.slow
@pytest.mark.debian
def test_units_have_systemds_own_times_and_identical_boots_have_one_chain_or_name_the_tie(vm):
    # The first boot compiles AppArmor's profiles, and so is not like the others.
    run = vm(f"""
        boottrace save -o $OUT/$BOOT.trace; boottrace critical-path --units --json >$OUT/$BOOT.units
        [ $BOOT = 6 ] || exit 0
        systemd-analyze blame | awk '{{ print $NF }}' | grep -v '^boottrace-save\\.\\|\\.device$' >$OUT/slow
        systemctl show -p Id,InactiveExitTimestampMonotonic,ActiveEnterTimestampMonotonic \\
            -p InactiveEnterTimestampMonotonic multi-user.target network-online.target $(cat $OUT/slow) >$OUT/systemd
        boottrace blame --kind unit --json >$OUT/blame; {QUICK_END}
        for unit in multi-user.target network-online.target $(cat $OUT/slow); do
            boottrace critical-path --units --json --to $unit $OUT/6.trace >$OUT/to-$unit
        done
    """, "--guest=appliance", "--icount", "--boots=6", "--timeout=3000", append="quiet", fixtures=False, quick=False)
    spans = {row["name"]: (row["start_ms"], row["start_ms"] + row["ms"]) for row in run.json("blame")}
    for block in run["systemd"].split("\n\n"):
        own = dict(line.split("=", 1) for line in block.splitlines())
        began, active, ended = (int(own[f"{key}TimestampMonotonic"]) / 1000
                                for key in ("InactiveExit", "ActiveEnter", "InactiveEnter"))
        ready = active if active >= began else ended
        assert sum(row["ms"] for row in run.json(f"to-{own['Id']}")) == pytest.approx(ready, abs=10), own
        if not own["Id"].endswith(".target"):
            assert spans[own["Id"]] == pytest.approx((began, ready), abs=10), own
    assert {f"{name}.service" for name in SERVICES} - {"cron.service"} <= set(run["slow"].split())

    # Going back from the end, two chains may part only at a tie. They are then compared from where they meet again.
    chains = [[row for row in run.json(f"{boot}.units")[::-1] if row["kind"] == "unit" and row["ms"] > 0]
              for boot in range(2, 7)]
    for first, second in itertools.combinations(chains, 2):
        before = [dict(zip([row["name"] for row in chain], chain[1:])) for chain in (first, second)]
        for name in before[0].keys() & before[1].keys():
            one, other = before[0][name], before[1][name]
            ties = {(row["name"], tie["name"]) for row in (one, other) for tie in row["ties"]}
            assert one["name"] == other["name"] or {(one["name"], other["name"]), (other["name"], one["name"])} & ties
