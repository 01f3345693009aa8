import pytest

from guest import named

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
