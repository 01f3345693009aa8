//! Finds what keeps a machine's boots from being traced in full, and the cure for each.

mod loading;
mod machine;
mod recording;

pub use machine::Machine;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// Something optional is missing, or could not be checked.
    Note,
    Failed,
}

pub struct Finding {
    pub status: Status,
    pub detail: String,
    pub cure: Option<String>,
}

fn ok(detail: impl Into<String>) -> Finding {
    Finding { status: Status::Ok, detail: detail.into(), cure: None }
}

fn note(detail: impl Into<String>, cure: impl Into<String>) -> Finding {
    Finding { status: Status::Note, cure: Some(cure.into()), ..ok(detail) }
}

fn failed(detail: impl Into<String>, cure: impl Into<String>) -> Finding {
    Finding { status: Status::Failed, ..note(detail, cure) }
}

/// Each check's name and finding, in the order that the cures should be applied.
pub fn examine(machine: &Machine) -> [(&'static str, Finding); 7] {
    [
        ("kernel", loading::kernel(machine)),
        ("module", loading::module(machine)),
        ("signature", loading::signature(machine)),
        ("initramfs", loading::initramfs(machine)),
        ("units", recording::units(machine)),
        ("reserved memory", recording::reserved_memory(machine)),
        ("early boot", recording::early_boot(machine)),
    ]
}
