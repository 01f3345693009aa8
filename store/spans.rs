// SPDX-License-Identifier: GPL-2.0

//! Spans: each is held open while it lasts, and stored as one record when it ends.

use super::open_spans::Place;
use super::phase::Phase;
use super::recorder::{tracing_kernel, Recorder};
use super::room::for_each_in;
use super::tables::{BufferId, Contents, TableId};
use super::thinning::FOR_EVER;
use crate::record::event::{Event, Stored, RECORD_MAX};
use crate::record::kind::{Fields, Kind};
use crate::record::schema::Role;
use crate::sys::{here, origin::Origin};

/// A shutdown's spans of this length have a table of their own, so that no crowd of short ones costs them their place
/// in reserved memory.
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
        let opened =
            self.room.spans.open(span, |place| self.mirror_open(place, Some(span)), || self.growth.ask()).is_some();
        if !opened {
            self.unopened.add(1);
        }
        opened
    }

    fn mirror_open(&self, place: Place, span: Option<&Event<'_>>) {
        self.mirror().inspect(|mirror| mirror.set_open(place, span));
    }

    /// Mirrors the spans that had no place in reserved memory when they began, if they have one now.
    pub(crate) fn mirror_stragglers(&self) {
        let Some(mirror) = self.mirror() else {
            return;
        };
        self.room.spans.for_each(&mut |place| {
            if mirror.has_room_for(place) {
                self.with_open(place, |span| mirror.set_open(place, Some(span)));
                if self.with_open(place, |_| ()).is_none() {
                    mirror.set_open(place, None);
                }
            }
        });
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
        self.room.spans.find(tid, kind)
    }

    pub(crate) fn is_inside(&self, kind: Kind) -> bool {
        self.find(here::origin().tid, kind).is_some()
    }

    /// Runs `body` on the span at `place`, unless it has ended or is being written.
    pub(crate) fn with_open<R>(&self, place: Place, body: impl FnOnce(&Event<'_>) -> R) -> Option<R> {
        self.room.spans.read(place, &mut [0; RECORD_MAX]).map(|span| body(&span))
    }

    /// Frees a span's place, after `last_look` has had the chance to record it.
    pub(crate) fn close(&self, place: Place, last_look: impl FnOnce(&Event<'_>)) {
        self.room.spans.close(place, |span| {
            last_look(&span);
            self.mirror_open(place, None);
        });
    }

    /// Replaces an open span with a changed copy of itself.
    pub(crate) fn amend(&self, place: Place, span: &Event<'_>) {
        self.room.spans.amend(place, span, |place| self.mirror_open(place, Some(span)));
    }

    /// Returns true for the one caller that gets to report the span as a stall.
    pub(crate) fn mark_reported(&self, place: Place) -> bool {
        self.room.spans.mark_reported(place)
    }

    /// Stores a span that has its outcome.
    pub(crate) fn record_span(&self, span: &Event<'_>) {
        if let Some(id) = table_of(span, self.phases.shutdown_start()) {
            let slow = id.plan().phase == Phase::Shutdown && span.outcome().ns >= SLOW_NS;
            self.store(if slow { TableId::ShutdownSlow } else { id }, span);
        }
    }

    /// Keeps a stop that ended outside a shutdown, in case it turns out to be among the first of one.
    pub(crate) fn add_to_prelude(&self, stop: &Event<'_>) {
        self.room.prelude.with(|prelude| prelude.push(stop));
    }

    /// Records those from `earliest` on, and forgets them all. It sleeps.
    pub(crate) fn take_in_prelude(&self, earliest: u64) {
        let Some(prelude) = self.room.prelude.get() else {
            return;
        };
        let mut first_end = u64::MAX;
        let tally = for_each_in(&prelude, |stop| {
            first_end = first_end.min(stop.end());
            if stop.origin.time >= earliest {
                self.record_span(stop);
            }
        });
        prelude.clear();
        // Those that were overwritten had ended by then.
        if first_end >= earliest {
            for time in [earliest, first_end].into_iter().cycle().take((tally.overwritten + tally.dropped) as usize) {
                self.lose(TableId::ShutdownStops, time, FOR_EVER);
            }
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

    pub(crate) fn for_each_open(&self, visit: impl FnMut(Place, &Event<'_>)) {
        self.for_each_open_by(u64::MAX, visit);
    }

    /// Visits those that had begun by `time`.
    pub(crate) fn for_each_open_by(&self, time: u64, mut visit: impl FnMut(Place, &Event<'_>)) {
        self.room.spans.for_each(&mut |place| {
            if self.room.spans.start(place) <= Some(time) {
                self.with_open(place, |span| visit(place, span));
            }
        });
    }

    pub(crate) fn for_each_open_of(&self, tid: u32, mut visit: impl FnMut(Place, &Event<'_>)) {
        self.room.spans.for_each_of(tid, &mut |place| _ = self.with_open(place, |span| visit(place, span)));
    }

    /// Visits the spans of the shutdown that have ended. It works in any context, and so may miss the newest.
    pub(crate) fn for_each_ended_in_shutdown(&self, mut visit: impl FnMut(&Event<'_>)) {
        let id = BufferId { phase: Phase::Shutdown, contents: Contents::Work };
        self.room.buffers.get(id.index()).and_then(|cell| {
            cell.with(|growing| {
                growing.buffer.scan(growing.buffer.held(), &mut || false, &mut |_, record| {
                    let span = Stored::decode(record).filter(|span| matches!(span.kind.schema().role, Role::Span(_)));
                    span.inspect(|span| visit(span));
                })
            })
        });
    }
}
