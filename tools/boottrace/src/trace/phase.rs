//! The three phases of a boot.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Boot,
    Run,
    Shutdown,
}

impl Phase {
    pub const ALL: [Self; 3] = [Self::Boot, Self::Run, Self::Shutdown];

    pub fn label(self) -> &'static str {
        ["boot", "run", "shutdown"][self as usize]
    }

    pub fn named(label: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|phase| phase.label() == label)
    }
}
