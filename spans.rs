// SPDX-License-Identifier: GPL-2.0

//! Spans: each is held open while it lasts, and stored as one record when it ends.

use crate::event::{Event, Origin, Stored, RECORD_MAX};
use crate::kind::{Kind, UNFINISHED};
use crate::open_spans::Place;
use crate::recorder::{tracing_kernel, Recorder};
use crate::room::{Phase, Room};
use crate::sys::task::Here;
use crate::text::Escaped;
use core::fmt::{self, Display};

/// A shutdown's spans of this length have a room of their own, so that no crowd of short ones costs them.
const SLOW_NS: u64 = 100_000_000;

/// The phase that a span belongs to.
pub(crate) fn phase_of(span: &Stored<'_>, shutdown_start: u64) -> Phase {
    match span.kind {
        Kind::Module | Kind::Initcall | Kind::Probe | Kind::Firmware | Kind::Mount | Kind::Sleep => Phase::Boot,
        Kind::Barrier if shutdown_start == 0 || span.origin.time < shutdown_start => Phase::Boot,
        _ => Phase::Shutdown,
    }
}

/// Runs `body` on a span that is still open at `now`, as it would be recorded.
pub(crate) fn unfinished<R>(span: &Stored<'_>, now: u64, body: impl FnOnce(&Event<'_>) -> R) -> R {
    span.amended(&[(0, now.saturating_sub(span.origin.time) | UNFINISHED)], body)
}

impl Recorder {
    /// Opens a span of the current thread. `extra` follows its length and result.
    pub(crate) fn begin(&self, kind: Kind, name: &[u8], text: &[u8], extra: Option<u64>) -> Option<u64> {
        let numbers = [UNFINISHED, 0, extra.unwrap_or(0)];
        let numbers = numbers.get(..kind.schema().numbers.len())?;
        self.open(&Event { origin: Here::now().origin, kind, numbers, name, text }).map(|_| kind as u64)
    }

    pub(crate) fn open(&self, span: &Event<'_>) -> Option<Place> {
        if !tracing_kernel() {
            return None;
        }
        let place = self.spans.open(span, |index| self.keep_open(index, Some(span)));
        if place.is_none() {
            self.unopened.add(1);
        }
        place
    }

    fn keep_open(&self, index: usize, span: Option<&Event<'_>>) {
        if let Some(keeper) = &self.keeper {
            keeper.keep_open(index, span);
        }
    }

    /// Ends the current thread's innermost span of the kind that [`Self::begin`] returned.
    pub(crate) fn end(&self, begun: u64, result: i64) {
        self.end_if_longer(begun, result, 0);
    }

    /// The same, but a span under `shortest` nanoseconds is not recorded.
    pub(crate) fn end_if_longer(&self, begun: u64, result: i64, shortest: u64) {
        let Origin { tid, time, .. } = Here::now().origin;
        if let Some(place) = Kind::from_number(begun).and_then(|kind| self.spans.find(tid, kind)) {
            self.close(place, |span| {
                let elapsed = time.saturating_sub(span.origin.time);
                if elapsed >= shortest {
                    self.record_span(span, elapsed, result);
                }
            });
        }
    }

    pub(crate) fn is_inside(&self, kind: Kind) -> bool {
        self.spans.find(Here::now().origin.tid, kind).is_some()
    }

    /// Frees a span's place, after `last_look` has had the chance to record it.
    pub(crate) fn close(&self, place: Place, last_look: impl FnOnce(&Stored<'_>)) {
        self.spans.close(place, |span| {
            last_look(&span);
            self.keep_open(place.index, None);
        });
    }

    pub(crate) fn amend(&self, place: Place, changes: &[(usize, u64)]) {
        if let Some(span) = self.spans.read(place, &mut [0; RECORD_MAX]) {
            span.amended(changes, |span| self.spans.amend(place, span, |index| self.keep_open(index, Some(span))));
        }
    }

    pub(crate) fn record_span(&self, span: &Stored<'_>, elapsed: u64, result: i64) {
        span.amended(&[(0, elapsed), (1, result as u64)], |ended| {
            let room = match (phase_of(span, self.shutdown_start.get()), span.kind) {
                (Phase::Boot, _) => Room::BootKernel,
                (_, Kind::Stop | Kind::Command) => Room::ShutdownStops,
                (_, Kind::Device) => Room::ShutdownDevices,
                _ => Room::ShutdownFileSystems,
            };
            let slow = room != Room::BootKernel && elapsed >= SLOW_NS && !self.is_full(Room::ShutdownSlow);
            self.record(if slow { Room::ShutdownSlow } else { room }, ended);
        });
    }

    /// Records as unfinished the open spans of `kinds`, whose hooks have been removed.
    pub(crate) fn abandon(&self, kinds: &[Kind]) {
        let now = Here::now().origin.time;
        self.for_each_open(|place, span| {
            if kinds.contains(&span.kind) {
                self.close(place, |span| self.record_span(span, now.saturating_sub(span.origin.time) | UNFINISHED, 0));
            }
        });
    }

    pub(crate) fn for_each_open(&self, mut visit: impl FnMut(Place, &Stored<'_>)) {
        let mut copy = [0; RECORD_MAX];
        for place in self.spans.all() {
            if let Some(span) = self.spans.read(place, &mut copy) {
                visit(place, &span);
            }
        }
    }
}

/// A span as the console names it.
pub(crate) struct Subject<'a>(pub(crate) &'a Stored<'a>);

impl Display for Subject<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let span = self.0;
        let (name, text, tid) = (Escaped(span.name), Escaped(span.text), span.origin.tid);
        match span.kind {
            Kind::Device => write!(out, "shutdown of device {text} (driver {name})"),
            Kind::Probe => write!(out, "probe of device {text} (driver {name})"),
            Kind::Firmware => write!(out, "request for firmware {text} (device {name})"),
            Kind::Initcall => write!(out, "initcall {text} [{name}]"),
            Kind::Module => write!(out, "load of module {text}"),
            Kind::Sync if span.name.is_empty() => write!(out, "sync of all file systems"),
            Kind::Sync => write!(out, "sync of {name}"),
            Kind::Mount | Kind::Unmount | Kind::Remount => {
                write!(out, "{} of {text} ({name})", span.kind.schema().label)
            }
            Kind::Stop | Kind::Command => {
                let what = if span.kind == Kind::Stop { "signalled process" } else { "command" };
                write!(out, "{what} {name}[{tid}]")?;
                match span.text.rsplit(|&byte| byte == b'/').next() {
                    None | Some([]) => Ok(()),
                    Some(unit) => write!(out, " in {}", Escaped(unit)),
                }
            }
            _ => write!(out, "{text}"),
        }
    }
}

/// Nanoseconds, shown as seconds.
pub(crate) struct Seconds(pub(crate) u64);

impl Display for Seconds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let milliseconds = self.0 / 1_000_000;
        write!(out, "{}.{:03} s", milliseconds / 1000, milliseconds % 1000)
    }
}
