//! The silences of a log that have a well-known cause.

use crate::trace::Nanos;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Silence {
    RootDevice,
    RootDelay,
    Unpacking,
    ConsoleReplay,
    LinkReset,
    FirmwareTimeOut,
    Entropy,
    Dhcp,
    DeferredProbes,
    Countdown,
    ClockStart,
}

/// Words of the line before, words of the line after, and whether those two leave no doubt. The first that fits is taken.
const KNOWN: [(&str, &str, Silence, bool); 22] = [
    ("Waiting for root device", "", Silence::RootDevice, true),
    ("sec before mounting root device", "", Silence::RootDelay, true),
    ("Trying to unpack rootfs", "Freeing initrd memory", Silence::Unpacking, true),
    ("Unpacking initramfs", "Freeing initrd memory", Silence::Unpacking, true),
    ("if image is initramfs", "Freeing initrd memory", Silence::Unpacking, true),
    ("Hit any key to stop autoboot", "", Silence::Countdown, false),
    ("", "Freeing initrd memory", Silence::Unpacking, false),
    ("Falling back to sysfs fallback", "", Silence::FirmwareTimeOut, false),
    ("Falling back to user helper", "", Silence::FirmwareTimeOut, false),
    ("", "failed with error -110", Silence::FirmwareTimeOut, false),
    ("", "link is slow to respond", Silence::LinkReset, false),
    ("", "COMRESET failed", Silence::LinkReset, false),
    ("", "softreset failed", Silence::LinkReset, false),
    ("", "SATA link ", Silence::LinkReset, false),
    ("", "crng init done", Silence::Entropy, false),
    ("", "nonblocking pool is initialized", Silence::Entropy, false),
    ("Sending DHCP", "", Silence::Dhcp, true),
    ("", "IP-Config: Got DHCP answer", Silence::Dhcp, true),
    ("", "deferred probe timeout", Silence::DeferredProbes, false),
    ("", "deferred probe pending", Silence::DeferredProbes, false),
    // The console gets the log so far just before or after the kernel says that it is enabled, by the version.
    ("", "console [tty", Silence::ConsoleReplay, false),
    ("console [tty", "", Silence::ConsoleReplay, false),
];

/// The cause of a silence between two lines, and whether that is certain.
pub(super) fn recognise(start: Nanos, before: &str, after: &str) -> Option<(Silence, bool)> {
    let fits = |known: &&(&str, &str, Silence, bool)| {
        before.contains(known.0)
            && after.contains(known.1)
            && (known.1 != "failed with error -110" || after.contains("irmware"))
    };
    // Every line is at 0 until the kernel has a clock, which may have been running since power-on.
    let ends_zeroes =
        start == 0 && ["sched_clock", "Calibrating delay", "Detected "].iter().any(|words| after.contains(words));
    KNOWN.iter().find(fits).map(|known| (known.2, known.3)).or(ends_zeroes.then_some((Silence::ClockStart, false)))
}
