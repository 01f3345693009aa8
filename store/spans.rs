// SPDX-License-Identifier: GPL-2.0

//! Spans: each is held open while it lasts, and stored as one record when it ends.

use super::open_spans::Place;
use super::phase::Phase;
use super::recorder::{tracing_kernel, Recorder};
use super::tables::TableId;
use crate::record::event::{Event, RECORD_MAX};
use crate::record::kind::{Fields, Kind};
use crate::sys::{here, origin::Origin};

/// A shutdown's spans of this length have a table of their own, so that no crowd of short ones costs them.
const SLOW_NS: u64 = 100_000_000;

/// A span's table is that of its group at its start.
fn table_of(span: &Event<'_>, shutdown_start: u64) -> Option<TableId> {
    let in_shutdown = shutdown_start != 0 && span.origin.time >= shutdown_start;
    TableId::usual(span.kind, if in_shutdown { Phase::Shutdown } else { Phase::Boot })
}

/// The phase that a span belongs to.
pub(crate) fn phase_of(span: &Event<'_>, shutdown_start: u64) -> Phase {
    table_of(span, shutdown_start).map_or(Phase::Shutdown, |id| id.plan().phase)
}

impl Recorder {
    /// Opens a span of the current thread. Returns its kind, for [`Self::end`], if it did.
    pub(crate) fn begin<'a, F: Fields<'a>>(&self, span: F) -> Option<Kind> {
        self.open(&Event::span(here::origin(), span)).then_some(F::KIND)
    }

    /// Returns whether it did.
    pub(crate) fn open(&self, span: &Event<'_>) -> bool {
        if !tracing_kernel() {
            return false;
        }
        let opened = self.spans.open(span, |index| self.mirror_open(index, Some(span))).is_some();
        if !opened {
            self.unopened.add(1);
        }
        opened
    }

    fn mirror_open(&self, index: usize, span: Option<&Event<'_>>) {
        self.mirror().inspect(|mirror| mirror.set_open(index, span));
    }

    /// Ends the current thread's innermost span of a kind.
    pub(crate) fn end(&self, kind: Kind, result: i64) {
        self.end_if_longer(kind, result, 0);
    }

    /// The same, but a span under `shortest` nanoseconds is not recorded.
    pub(crate) fn end_if_longer(&self, kind: Kind, result: i64, shortest: u64) {
        let Origin { tid, time, .. } = here::origin();
        if let Some(place) = self.find(tid, kind) {
            self.close(place, |span| {
                if span.age(time) >= shortest {
                    self.record_span(&span.ended_at(time, result));
                }
            });
        }
    }

    /// A thread's innermost open span of a kind.
    pub(crate) fn find(&self, tid: u32, kind: Kind) -> Option<Place> {
        self.spans.find(tid, kind)
    }

    pub(crate) fn is_inside(&self, kind: Kind) -> bool {
        self.find(here::origin().tid, kind).is_some()
    }

    /// Runs `body` on the span at `place`, unless it has ended or is being written.
    pub(crate) fn with_open<R>(&self, place: Place, body: impl FnOnce(&Event<'_>) -> R) -> Option<R> {
        self.spans.read(place, &mut [0; RECORD_MAX]).map(|span| body(&span))
    }

    /// Frees a span's place, after `last_look` has had the chance to record it.
    pub(crate) fn close(&self, place: Place, last_look: impl FnOnce(&Event<'_>)) {
        self.spans.close(place, |span| {
            last_look(&span);
            self.mirror_open(place.index, None);
        });
    }

    /// Replaces an open span with a changed copy of itself.
    pub(crate) fn amend(&self, place: Place, span: &Event<'_>) {
        self.spans.amend(place, span, |index| self.mirror_open(index, Some(span)));
    }

    /// Returns true for the one caller that gets to report the span as a stall.
    pub(crate) fn mark_reported(&self, place: Place) -> bool {
        self.spans.mark_reported(place)
    }

    /// Stores a span that has its outcome.
    pub(crate) fn record_span(&self, span: &Event<'_>) {
        if let Some(id) = table_of(span, self.phases.shutdown_start()) {
            let slow = id.plan().phase == Phase::Shutdown && span.outcome().ns >= SLOW_NS;
            self.store(if slow && !self.is_full(TableId::ShutdownSlow) { TableId::ShutdownSlow } else { id }, span);
        }
    }

    /// Records as unfinished the open spans of `kinds`, whose hooks have been removed.
    pub(crate) fn abandon(&self, kinds: &[Kind]) {
        let now = here::now();
        self.for_each_open(|place, span| {
            if kinds.contains(&span.kind) {
                self.close(place, |span| self.record_span(&span.unfinished_at(now)));
            }
        });
    }

    pub(crate) fn for_each_open(&self, mut visit: impl FnMut(Place, &Event<'_>)) {
        let mut copy = [0; RECORD_MAX];
        for place in self.spans.all() {
            if let Some(span) = self.spans.read(place, &mut copy) {
                visit(place, &span);
            }
        }
    }
}
