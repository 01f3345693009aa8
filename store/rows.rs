// SPDX-License-Identifier: GPL-2.0

//! The rows of the log: markers, and the kernel's own milestones.

use super::recorder::Recorder;
use crate::record::event::Event;
use crate::record::kind::{self, Fields};
use crate::record::{marker, text::Escaped};
use crate::sys::{here, params::Setting, print, string::until_nul};

/// The process that a milestone is shown under.
pub(crate) const KERNEL: &[u8] = b"kernel";

impl Recorder {
    /// Records each marker of `written`.
    pub(crate) fn mark(&self, written: &[u8]) {
        for marker in marker::parse(written) {
            self.mark_one(marker.process, marker.event);
        }
    }

    pub(super) fn mark_one(&self, process: Option<&[u8]>, text: &[u8]) {
        if !Setting::Enabled.is_on() {
            return;
        }
        let (origin, usage, comm) = here::with(|here| (here.origin, here.usage(), here.comm()));
        self.record_marker(origin, usage, kind::Marker { process: process.unwrap_or(&comm), text });
        if !self.observer.is_empty() || Setting::Debugging.is_on() {
            self.pass_on(process.unwrap_or_else(|| until_nul(&comm)), text);
        }
    }

    #[cold]
    fn pass_on(&self, process: &[u8], text: &[u8]) {
        self.observer.with(|observer| observer.marker(process, text));
        if Setting::Debugging.is_on() {
            print::info(format_args!("{}: {}", Escaped(process), Escaped(text)));
        }
    }

    /// Records a row on the kernel's behalf.
    pub(crate) fn milestone<'a>(&self, row: impl Fields<'a>) {
        self.record(here::with(|here| Event::row(here.origin, here.usage(), row)));
    }
}
