//! Which span is within which.

use super::model::Timeline;
use super::span::{Span, SpanId};
use crate::trace::Kind;
use std::cmp::Reverse;

impl Timeline {
    /// Sets each span's parent: the operation around it, or its process, or that process's parent or unit.
    pub(super) fn nest(&mut self) {
        let spans = || self.spans.iter().enumerate();
        let mut order: Vec<_> = spans().filter_map(|(id, span)| Some((span.thread?, id))).collect();
        order.sort_by_key(|&(thread, id)| {
            (thread, self.spans[id].start, Reverse(self.spans[id].end), self.spans[id].kind)
        });
        let of_kind = |is_wanted: fn(Kind) -> bool| {
            let spans = &self.spans;
            order.iter().copied().filter(move |&(_, id)| is_wanted(spans[id].kind))
        };
        self.operations = of_kind(Kind::is_operation).collect();
        self.programs = of_kind(|kind| matches!(kind, Kind::Process | Kind::Kthread)).collect();
        self.stop_spans = of_kind(|kind| kind == Kind::Stop).collect();

        // The thread's spans that are still open: its markers, and its operations.
        let mut open: [Vec<SpanId>; 2] = Default::default();
        for of_thread in order.chunk_by(|a, b| a.0 == b.0) {
            open.iter_mut().for_each(Vec::clear);
            for &(thread, id) in of_thread {
                let span = &self.spans[id];
                let unit = || self.unit_span(span.unit.as_ref()?, span.phase, span.start);
                self.spans[id].parent = match span.kind {
                    Kind::Stop => unit(),
                    Kind::Process | Kind::Kthread => {
                        let forker =
                            self.threads[thread].parent.and_then(|parent| self.program_span(parent, span.start));
                        forker
                            .filter(|&forker| {
                                self.spans[forker].unit == span.unit && self.spans[forker].phase == span.phase
                            })
                            .or_else(unit)
                    }
                    kind => {
                        let stack = &mut open[usize::from(kind.is_operation())];
                        // On a coarse clock, many that follow each other start and end at one time.
                        let is_outside = |outer: &Span| outer.end < span.end || outer.end <= span.start;
                        while stack.last().is_some_and(|&outer| is_outside(&self.spans[outer])) {
                            stack.pop();
                        }
                        let outer = stack.last().copied();
                        stack.push(id);
                        // A marker spans the work of a process, rather than being part of it.
                        outer.or_else(|| self.process_span(thread, span.start).filter(|_| kind.is_operation()))
                    }
                };
            }
        }
    }
}
