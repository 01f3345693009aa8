//! What each check can find, and how grave that is.

use crate::system::error::Failure;
use crate::system::initramfs::Generator;
use crate::trace::Unrecovered;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// Something optional is missing, or could not be checked.
    Note,
    Failed,
}

pub enum Check {
    Kernel(Kernel),
    Module(Module),
    Signature(Signature),
    Initramfs(Initramfs),
    Units(Units),
    Reserved(Reserved),
    EarlyBoot(EarlyBoot),
    Saving(Saving),
}

pub enum Kernel {
    Fit {
        has_fprobes: bool,
    },
    LockedDown,
    /// The module could not arm these hooks.
    Skips(Vec<String>),
    NoSymbols,
    Lacks(Vec<&'static str>),
}

pub enum Module {
    BuiltIn,
    Loaded,
    /// This parameter is 0.
    Off(&'static str),
    NotInstalled {
        has_dkms: bool,
    },
    /// This list on the kernel's command line names it.
    Blacklisted(&'static str),
    NotLoaded(PathBuf),
}

pub enum Signature {
    NotAsked,
    Accepted,
    NoModule,
    Missing(PathBuf),
    NotAccepted { signer: String, by_dkms: bool },
}

pub enum Initramfs {
    Loads { image: String },
    NotNeeded,
    Absent,
    Unreadable { image: String, generator: Generator },
    NoHook(Generator),
    NoLoader { image: String, generator: Generator },
    NoModule { image: String, generator: Generator },
}

pub enum Units {
    Enabled,
    /// Init is not systemd.
    OtherInit {
        marks_end: bool,
    },
    NotInstalled(Vec<&'static str>),
    Masked(Vec<&'static str>),
    NotEnabled(Vec<&'static str>),
}

pub enum Reserved {
    /// The command line asks for it, and the module is not there to say more.
    Asked,
    KeptLastBoot,
    /// GRUB's settings ask for it, and the running kernel's command line does not.
    AwaitsReboot,
    KeptNothing {
        why: Unrecovered,
        /// Whether the firmware has been asked to wipe RAM at the next reset.
        will_be_wiped: bool,
    },
}

pub enum EarlyBoot {
    Logged,
    TraceEvents,
    Instance,
    BuiltIn,
    /// A kernel before Linux 6.3 cannot make an instance as it boots.
    Unseen {
        has_instances: bool,
    },
    LogMayOverflow,
}

pub enum Saving {
    Works { boots: usize },
    Unreadable,
    Fails(Failure),
    LastFailed(Failure),
    LastWasReset,
}

impl Reserved {
    fn status(&self) -> Status {
        use Unrecovered::{FirstUse, NotGranted, OtherVersion, PoweredOff, TooSmall};
        match self {
            Self::Asked
            | Self::KeptLastBoot
            | Self::KeptNothing { why: FirstUse | PoweredOff | OtherVersion, will_be_wiped: false } => Status::Ok,
            Self::KeptNothing { why: NotGranted | TooSmall, .. } => Status::Failed,
            Self::AwaitsReboot | Self::KeptNothing { .. } => Status::Note,
        }
    }
}

impl Check {
    pub fn status(&self) -> Status {
        match self {
            Self::Reserved(found) => found.status(),
            Self::Kernel(Kernel::Fit { .. })
            | Self::Module(Module::Loaded | Module::BuiltIn)
            | Self::Signature(Signature::NotAsked | Signature::Accepted)
            | Self::Initramfs(Initramfs::Loads { .. } | Initramfs::NotNeeded)
            | Self::Units(Units::Enabled | Units::OtherInit { marks_end: true })
            | Self::Saving(Saving::Works { .. })
            | Self::EarlyBoot(EarlyBoot::Logged | EarlyBoot::TraceEvents | EarlyBoot::Instance | EarlyBoot::BuiltIn) => {
                Status::Ok
            }
            Self::Kernel(Kernel::LockedDown | Kernel::Skips(_))
            | Self::Signature(Signature::NoModule)
            | Self::Initramfs(Initramfs::Absent | Initramfs::Unreadable { .. })
            | Self::Units(Units::OtherInit { marks_end: false })
            | Self::Saving(Saving::Unreadable | Saving::LastFailed(_) | Saving::LastWasReset)
            | Self::EarlyBoot(_) => Status::Note,
            _ => Status::Failed,
        }
    }
}
