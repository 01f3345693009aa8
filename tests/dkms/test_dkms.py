"""The DKMS package, in a throwaway copy of the SDK, with Debian's real kernel packages. Nothing is loaded."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
ENTER = """
    for path in /dev /proc /etc/ssl/certs /etc/resolv.conf /etc/hosts; do mount --rbind $path "$1$path"; done
    exec chroot "$1" env DEBIAN_FRONTEND=noninteractive sh -ec "$2" 2>&1
"""


@pytest.fixture
def inside(tmp_path):
    root = tmp_path / "root"
    subprocess.run(["cp", "-a", os.environ["BOOTTRACE_IN_SDK"], root], check=True)
    (root / "etc/hosts").touch()
    shutil.copytree(CHECKOUT / "build/deb", root / "debs")

    def run(script):
        done = subprocess.run(["unshare", "--mount", "sh", "-ec", ENTER, "-", root, script], text=True,
                              stdout=subprocess.PIPE, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stdout[-3000:]
        return done.stdout
    yield run
    shutil.rmtree(root)


def test_each_kernel_gets_the_module_or_the_reason_and_is_installed_either_way(inside):
    stable = next((CHECKOUT / "build/deb").glob("boottrace-module-*.deb")).name.split("_")[0].split("-", 2)[2]
    install = "apt-get install -qq --no-install-recommends"

    def has_module(pattern):
        listing = inside(f"lsinitramfs /boot/initrd.img-{pattern}")
        assert "\ninit\n" in listing
        return "/boottrace.ko" in listing

    inside(f"""
        apt-get update -qq; mkdir -p /etc/initramfs-tools/conf.d; echo MODULES=list >/etc/initramfs-tools/conf.d/quick
        {install} initramfs-tools /debs/boottrace_*.deb /debs/boottrace-dkms_*.deb
    """)
    # The stable release's own kernel has no Rust, and is built for with nothing fetched.
    assert "will not be traced" in inside(f"{install} linux-image-cloud-amd64") and not has_module("*")
    said = inside(f"{install} linux-headers-cloud-amd64")
    assert "will not be traced" not in said and has_module(stable), said
    assert "Taking the Rust crates" not in inside("cat /var/lib/dkms/boottrace/*/*/*/log/make.log")

    # It asks for the same symbols as the module that the guests load.
    built, prebuilt = (inside(f"xz -dcf {module} >/module.ko; nm -u /module.ko") for module in (
        f"$(modinfo -k {stable} -n boottrace)",
        "$(dpkg-deb -x /debs/boottrace-module-*.deb /prebuilt; find /prebuilt -name '*.ko')"))
    assert built == prebuilt and len(built.splitlines()) > 100

    # One from the backports has Rust.
    release = inside(r"""
        apt-cache pkgnames linux-headers-7.3. | sed -n 's/^linux-headers-\([^-]*-cloud-amd64\)$/\1/p' |
            sort -V | tail -n 1
    """).strip()
    said = inside(f"""
        mv /usr/bin/rustc /usr/bin/rustc.real
        printf '#!/bin/sh\\necho rustc 0.1' >/usr/bin/rustc; chmod +x /usr/bin/rustc
        . /etc/os-release
        {install} -t $VERSION_CODENAME-backports linux-image-{release} linux-headers-{release}
        mv /usr/bin/rustc.real /usr/bin/rustc
    """)
    assert f"Linux {release} will boot as usual, but will not be traced:" in said
    assert "rustc 1.85 or later, and found rustc 0.1" in said and not has_module(release)

    assert "will not be traced" not in inside(f"{install} --reinstall linux-headers-{release}")
    assert has_module(release) and inside(f"dkms status -k {release}").strip().endswith(": installed")
    assert inside(f"modinfo -k {release} -F signer boottrace").strip() == "DKMS module signing key"
    assert int(inside("du -sm /var/lib/dkms").split()[0]) < 20

    inside("dpkg --remove boottrace-dkms")
    assert not has_module(release) and inside("dkms status; find /lib/modules -name 'boottrace*'") == ""
    inside("dpkg --purge boottrace boottrace-dkms")
    assert inside("for image in /boot/initrd.img-*; do lsinitramfs $image; done | grep -c boottrace || true") == "0\n"


def test_a_kernel_that_is_upgraded_under_the_same_name_never_keeps_the_old_module(inside):
    install = "apt-get install -qq --no-install-recommends"
    inside(f"""
        apt-get update -qq; mkdir -p /etc/initramfs-tools/conf.d; echo MODULES=list >/etc/initramfs-tools/conf.d/quick
        {install} initramfs-tools linux-image-cloud-amd64 linux-headers-cloud-amd64
        {install} /debs/boottrace_*.deb /debs/boottrace-dkms_*.deb
    """)
    release = inside("linux-version list").strip()

    def in_initramfs():
        """The checksum of each copy of the module."""
        return inside(f"""
            rm -rf /unpacked; unmkinitramfs /boot/initrd.img-{release} /unpacked; find /unpacked -name init | grep -q .
            find /unpacked -name 'boottrace.ko*' -exec sh -c 'xz -dcf $0 | sha256sum' {{}} ';'
        """).splitlines()

    def upgrade(package, change=":"):
        return inside(f"""
            mkdir /{package}; cd /{package}; apt-get download -qq {package}-{release}; dpkg-deb -R *.deb tree; cd tree
            sed -i '/^Version:/s/$/.1/; /^Depends:/d' DEBIAN/control; {change}
            dpkg-deb -Znone -b . ../new.deb; dpkg -i ../new.deb
        """)

    [old] = in_initramfs()
    assert "building the module" not in inside(f"/etc/kernel/postinst.d/boottrace-dkms {release}")
    said = upgrade("linux-image")
    assert "The module is built once they are the same" in said and in_initramfs() == [], said
    # The new kernel's module_layout has another checksum, so it would refuse the old module.
    said = upgrade("linux-headers", r"sed -i '/\tmodule_layout\t/s/^0x......../0x12345678/' usr/src/*/Module.symvers")
    [new] = in_initramfs()
    assert new != old and "will not be traced" not in said, said
    assert "0x12345678\tmodule_layout" in inside(f"modprobe --dump-modversions $(modinfo -k {release} -n boottrace)")

    # A kernel that someone builds for themselves changes with no new version of any package.
    said = inside(f"""
        echo '#error another kernel' >>/lib/modules/{release}/build/include/generated/autoconf.h
        /etc/kernel/header_postinst.d/boottrace-dkms {release}
    """)
    assert "building the module" in said and "will not be traced" in said and in_initramfs() == [], said
