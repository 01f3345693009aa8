//! Why reserved memory gave nothing: as the module sees it, and as the evidence of two boots shows.

use super::text::harmless;

/// Why `/proc/boottrace/previous` is empty.
#[derive(Clone, PartialEq, Debug)]
pub struct NothingRecovered {
    pub obstacle: Obstacle,
    /// In the module's words.
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Obstacle {
    NotReserved,
    TooSmall,
    /// The memory is there, with no sign that it was ever used.
    Blank,
    Moved,
    OtherVersion,
    Unreadable,
}

impl NothingRecovered {
    /// The format gives the reason only as a sentence, so this is the one place that knows how those begin.
    pub fn parse(line: &str) -> Option<Self> {
        const OPENINGS: [(&str, Obstacle); 5] = [
            ("no memory is reserved", Obstacle::NotReserved),
            ("the reserved memory is under", Obstacle::TooSmall),
            ("the reserved memory holds no trace", Obstacle::Blank),
            ("the reserved memory has moved", Obstacle::Moved),
            ("the reserved memory was written by another", Obstacle::OtherVersion),
        ];
        let reason = line.strip_prefix("nothing recovered: ")?;
        let known = OPENINGS.iter().find(|(opening, _)| reason.starts_with(opening));
        Some(Self { obstacle: known.map_or(Obstacle::Unreadable, |known| known.1), reason: harmless(reason).into() })
    }
}

/// Why the boot after one found nothing of it in reserved memory.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Unrecovered {
    NotAsked,
    KernelTooOld,
    NotGranted,
    TooSmall,
    /// That boot did not write to it.
    FirstUse,
    Moved,
    PoweredOff,
    /// The kernel had asked UEFI firmware to wipe RAM.
    Wiped,
    /// It stayed in place and was cleared, in a reboot that was to be a cold one.
    ColdReboot,
    /// It stayed in place and was cleared, and nothing says by what.
    Cleared,
    /// It is blank, and nothing says where it was before.
    Unknown,
    OtherVersion,
    Unreadable,
}

impl Unrecovered {
    const LABELS: [(Self, &str); 13] = [
        (Self::NotAsked, "not_asked"),
        (Self::KernelTooOld, "kernel_too_old"),
        (Self::NotGranted, "not_granted"),
        (Self::TooSmall, "too_small"),
        (Self::FirstUse, "first_use"),
        (Self::Moved, "moved"),
        (Self::PoweredOff, "powered_off"),
        (Self::Wiped, "wiped"),
        (Self::ColdReboot, "cold_reboot"),
        (Self::Cleared, "cleared"),
        (Self::Unknown, "unknown"),
        (Self::OtherVersion, "other_version"),
        (Self::Unreadable, "unreadable"),
    ];

    pub fn named(label: &str) -> Option<Self> {
        Self::LABELS.iter().find(|known| known.1 == label).map(|known| known.0)
    }

    pub fn label(self) -> &'static str {
        Self::LABELS.iter().find(|known| known.0 == self).map_or("", |known| known.1)
    }
}
