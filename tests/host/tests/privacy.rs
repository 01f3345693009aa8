//! Where names are cut.

mod common;
module_files!("../../..", std);

use proptest::prelude::*;
use {record::private_names::private_from, sources::privacy};

fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

/// Other tests count names too, so `N` stands for any number.
fn without_number(name: &[u8]) -> String {
    match text(name).split_once('#') {
        Some((public, rest)) => format!("{public}#N{}", rest.trim_start_matches(|c: char| c.is_ascii_digit())),
        None => text(name).to_owned(),
    }
}

fn thread(name: &str, is_kernel: bool) -> String {
    let mut comm = [0; 16];
    comm.iter_mut().zip(name.bytes().take(15)).for_each(|(to, from)| *to = from);
    text(&privacy::thread(comm, is_kernel)).trim_end_matches('\0').to_owned()
}

#[test]
fn an_ordinary_name_is_not_cut() {
    let names = r"0000:00:1f.2 0000:00:1c.0:pcie002 0:0:0:0 target0:0:0 end_device-0:0:1 1-1.2:1.0 1-4.2.1.3:1.0 3-10.1.2.4.1
        0003:046D:C52B.0001 input3::capslock mmc0:: PNP0A08:00 fe204000.spi spi0.0 eth0.100 ahci[0000:00:1f.2] 0:45
        mlx5_comp0@pci:0000:3b:00.0 getty@tty1.service user@1000.service user-1000.slice user-runtime-dir@0.service
        home.mount tmp.mount root.mount var-tmp.mount run-user.mount -.mount systemd-tmpfiles-setup.service
        initrd-root-fs.target systemd-homed-activate.service dbus-:1.2-org.freedesktop.problems@0.service
        run-credentials-systemd\x2dtmpfiles\x2dsetup.service.mount dev-mapper-vg\x2dhome\x2dold.device
        systemd-fsck@dev-disk-by\x2dlabel-home.service dev-disk-by\x2dpath-pci\x2d0000:00:1f.2\x2data\x2d1.0.device
        sys-devices-pci0000:00-0000:00:14.0-usb1-1\x2d4.2.1.3-1\x2d4.2.1.3:1.0-host0-target0:0:0-0:0:0:0-block-sda.device
        /system.slice/system-getty.slice/getty@tty1.service /user.slice/user-1000.slice/user@1000.service/init.scope
        /dev/disk/by-label/home /dev/disk/by-uuid/0a1b2c3d-1111-2222-3333-444455556666 /dev/mapper/vg-root
        /dev/disk/by-id/md-uuid-0a1b2c3d:11112222:33334444:55556666 /dev/disk/by-id/usb-Stick_0123-0:0-part1
        /dev/disk/by-path/pci-0000:00:14.0-usb-0:4.2.1.3:1.0-scsi-0:0:0:0 /home /var/tmp /run/user";
    for name in names.split_whitespace() {
        assert_eq!(private_from(name.as_bytes()), None, "{name}");
        if name.starts_with('/') {
            assert_eq!(text(&privacy::mount_point(name.as_bytes())), name);
        }
    }
}

#[test]
fn a_name_is_cut_where_an_address_or_a_private_path_begins() {
    let names = r"sshd@0-|10.0.2.15:22-203.0.113.7:5555.service sshd@3-|1.2.3.4:22-1.1.1.1:5555.service
        sshd@1-|2001:db8::1:22-2001:db8::2:5555.service sshd@1-|::ffff:10.0.2.15:22-::ffff:10.0.2.2:1.service
        ping@|2001:db8:1:2:3:4:5:6.service peer@|fe80::1\x25eth0.service dev_|aa:bb:cc:dd:ee:ff gre|10.1.2.3
        mnt-nas\x2d|10.1.2.3.mount mnt-a\x20|2001:db8::1.mount /net/|192.0.2.1/export /run/lease-1-|192.0.2.1
        home-|ann.mount home-|ann-10.1.2.3.automount var-home-|ann.swap root-|key.path tmp-|x.mount run-user-|1000.mount
        backup@home-|ann.service backup@-home-|ann.service backup@\x2fhome\x2f|ann.service
        run-credentials-backup\x40home\x2d|ann.service.mount /system.slice/home-|ann.mount /home/|ann /run/user/|0
        /dev/disk/by-path/|ip-nas.example:3260-iscsi-iqn dev-disk-by\x2dpath-|ip\x2dnas:3260\x2discsi.device";
    for marked in names.split_whitespace() {
        assert_eq!(private_from(marked.replace('|', "").as_bytes()), marked.find('|'), "{marked}");
    }
}

#[test]
fn a_private_path_keeps_only_its_prefix() {
    for (path, shown) in [
        ("/run/token.reply", "/run/token.reply"),
        ("/home/ann/diary", "/home"),
        ("/var/home/ann", "/var/home"),
        ("/root/key", "/root"),
        ("/var/tmp/x", "/var/tmp"),
        ("/var/run/./user/1000/bus", "/var/run/./user"),
        ("/run/users/tmpfile", "/run/users/tmpfile"),
        ("/run/x/../user/1000", ""),
        ("/proc/self/cwd/diary", "/proc/self/cwd"),
        ("/run/peers/203.0.113.7.lock", "/run/peers/"),
        ("/var/log/journal/0123456789abcdef0123456789abcdef/system.journal", "/var/log/journal"),
        ("diary", ""),
        ("", ""),
    ] {
        assert_eq!(privacy::public_part(path.as_bytes()), shown.as_bytes(), "{path}");
    }
}

#[test]
fn a_number_stands_for_the_rest_of_a_mount_point_or_a_cgroup() {
    for (path, shown) in [("/home/ann/vault", "/home/#N"), ("/root/key", "/root/#N"), ("/root/dev", "/root/dev")] {
        assert_eq!(without_number(&privacy::mount_point(path.as_bytes())), shown);
    }
    let unit = privacy::cgroup(b"/system.slice/sshd@0-10.0.2.15:22-10.0.2.2:1.service");
    assert_eq!(without_number(&unit), "/system.slice/sshd@0-#N.service");
    assert!(unit == privacy::cgroup(b"/system.slice/sshd@0-10.0.2.15:22-10.0.2.2:1.service/child"));
    assert!(unit != privacy::cgroup(b"/system.slice/sshd@0-10.0.2.15:22-10.0.2.2:2.service"));
}

#[test]
fn only_a_thread_that_is_named_for_a_peer_loses_its_name() {
    let names = "kworker/0:1H kworker/u16:12 jbd2/vda1-8 irq/24-0000:00: f2fs_ckpt-8:1 sugov:0 gfx_0.0.0 fe204000.spi";
    names.split(' ').for_each(|name| assert_eq!(thread(name, true), name));
    "python3.13 backup.sh (sd-pam)".split(' ').for_each(|name| assert_eq!(thread(name, false), name));
    let peers = "203.0.113.207-manager 2001:db8:1234:5678::1-manager ksmbd:203.0.113.7 nas-reclaim files.example.org";
    peers.split(' ').for_each(|name| assert_eq!(thread(name, true), "#"));
    assert_eq!(thread("to 192.0.2.1", false), "to #");
}

proptest! {
    #[test]
    fn a_cut_is_within_the_name(name in r"(home|run|user|path|ip|\.mount|\\x2d|\\x|[-/@:.\\é0-9a]){0,24}") {
        prop_assert!(private_from(name.as_bytes()).is_none_or(|cut| cut < name.len()));
    }

    #[test]
    fn no_address_in_an_instance_is_kept(address: std::net::IpAddr, start in "[a-z]{1,8}@([0-9]{1,3}-)?") {
        prop_assert_eq!(private_from(format!("{start}{address}:22.service").as_bytes()), Some(start.len()));
    }
}
