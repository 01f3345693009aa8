import pytest

from guest import CHECKOUT, agrees, named, programs

SCRIPT = r"""
    if [ $BOOT = 1 ]; then
        setsid -f stubborn /var/tmp/stubborn.ms >/dev/null 2>&1; await 'test -e /var/tmp/stubborn.ms'
        exit
    fi
    cd $OUT; cp /var/tmp/stubborn.ms .; boottrace save -b -1 -o trace; boottrace -b -1 --json >report
    boottrace critical-path -b -1 --json >boot; boottrace critical-path --shutdown -b -1 --json >shutdown
    boottrace blame --all --shutdown -b -1 --json >stops
    # Nothing reads this boot's shutdown.
    printf '#!/bin/sh\nexec /sbin/reboot -nf\n' >/usr/local/bin/reboot; chmod +x /usr/local/bin/reboot
"""
# sendsigs polls ten times for a process that outlives SIGTERM, and then kills it.
SLEEPS = {"boot": {"chain-1": 2000, "chain-2": 3000, "chain-3": 4000}, "shutdown": {"chain-3": 5000, "sendsigs": 10000}}


@pytest.mark.slow
@pytest.mark.debian
@pytest.mark.parametrize("init, overlays", [
    pytest.param("sysvinit", ["common", "parallel"], id="sysvinit"),
    pytest.param("openrc", ["common"], id="openrc_serial"),
    pytest.param("openrc", ["common", "parallel"], id="openrc_parallel")])
def test_the_paths_follow_the_chain_of_init_scripts_and_no_bystander(vm, init, overlays):
    run = vm(SCRIPT, f"--guest={init}", "--boots=2", "--quick", f"--overlay={programs()}",
             *(f"--overlay={CHECKOUT}/tests/inits/{name}" for name in overlays),
             append="quiet mitigations=off", fixtures=False, quick=False)
    report = run.json("report")
    assert report["boot"]["complete"] and report["losses"] == []
    stubborn = named(run.json("stops"), "/usr/bin/stubborn", kind="stop")
    agrees(stubborn, int(run["stubborn.ms"]))
    assert stubborn[0]["detail"].startswith("outlived SIGTERM, and was killed")

    for phase in SLEEPS:
        path = run.json(phase)
        assert sum(step["ms"] for step in path) == pytest.approx(report[phase]["ms"])
        # A bystander may be there for a moment, when it holds a lock of the kernel's that the chain needs.
        assert [step for step in path if "bystander" in step["name"] and step["on"] == "a timer"] == []
    for phase, sleeps in SLEEPS.items():
        for script, ms in sleeps.items():
            agrees(named(run.json(phase), f"sleep in /etc/init.d/{script}", on="a timer"), ms)
