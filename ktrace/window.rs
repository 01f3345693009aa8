// SPDX-License-Identifier: GPL-2.0

//! The stretch of time that a count covers, and what opens and closes it.

use crate::record::{event::TEXT_MAX, text::Line};
use crate::sources::probe_list::{self, FunctionName, Request};
use crate::store::phase::Phase;
use crate::sys::{here, word::Word};

const ARMED: u64 = 0;
const OPEN: u64 = 1;
const CLOSED: u64 = 2;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trigger<'a> {
    /// Opens at once, or closes only when told to.
    Manual,
    Function {
        name: FunctionName<'a>,
        on_return: bool,
    },
    Marker(&'a [u8]),
    Phase(Phase),
}

/// One end of a window, as the user wrote it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Edge(pub(crate) Line<{ TEXT_MAX + 32 }>);

impl Edge {
    pub(crate) fn new(text: &[u8]) -> Option<Self> {
        let edge = Self(Line::joined(&[text.trim_ascii()]));
        (edge.0.len() == text.trim_ascii().len() && edge.trigger().is_some()).then_some(edge)
    }

    pub(crate) fn trigger(&self) -> Option<Trigger<'_>> {
        let text = &*self.0;
        if let Some(marker) = text.strip_prefix(b"mark:") {
            return Some(marker.trim_ascii()).filter(|marker| !marker.is_empty()).map(Trigger::Marker);
        }
        let label = text.strip_prefix(b"phase:").unwrap_or(text);
        if let Some(phase) = Phase::from_label(label) {
            return Some(Trigger::Phase(phase));
        }
        let function = text.strip_suffix(b":return");
        let mut items = probe_list::parse(function.or(text.strip_suffix(b":entry")).unwrap_or(text));
        match (items.next(), items.next()) {
            (None, _) if text.is_empty() => Some(Trigger::Manual),
            (Some((_, Some(Request::Add(name)))), None) if label == text => {
                Some(Trigger::Function { name, on_return: function.is_some() })
            }
            _ => None,
        }
    }
}

pub(crate) struct Window {
    state: Word,
    /// When it opened and closed.
    pub(crate) times: [Word; 2],
    /// From and to.
    pub(crate) edges: [Edge; 2],
}

impl Window {
    pub(crate) fn new(edges: [Edge; 2]) -> Self {
        Self { state: Word::new(ARMED), times: Default::default(), edges }
    }

    #[inline(always)]
    pub(crate) fn is_open(&self) -> bool {
        self.state.get() == OPEN
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.state.get() == CLOSED
    }

    pub(crate) fn state(&self) -> &'static str {
        ["armed", "open", "closed"].get(self.state.get() as usize).unwrap_or(&"closed")
    }

    /// Passes edge 0 or 1, if it is the next one. The clock is read outside the window.
    pub(crate) fn pass(&self, edge: usize) -> bool {
        let before = (edge == 0).then(here::now);
        let passed = self.state.swap_if(edge as u64, edge as u64 + 1).is_ok();
        self.times.get(edge).filter(|_| passed).inspect(|time| time.set(before.unwrap_or_else(here::now)));
        passed
    }

    /// Passes the next edge, if `fits` its trigger. One event never passes both.
    fn offer(&self, fits: impl Fn(usize, Trigger<'_>) -> bool) {
        let next = self.state.get() as usize;
        if self.edges.get(next).and_then(Edge::trigger).is_some_and(|trigger| fits(next, trigger)) {
            self.pass(next);
        }
    }

    pub(crate) fn offer_marker(&self, process: &[u8], event: &[u8]) {
        let is_both = |text: &[u8]| {
            text.strip_prefix(process).and_then(|rest| rest.strip_prefix(b":")).map(<[u8]>::trim_ascii) == Some(event)
        };
        self.offer(|_, trigger| matches!(trigger, Trigger::Marker(text) if text == event || is_both(text)));
    }

    pub(crate) fn offer_phase(&self, phase: Phase) {
        // To `boot` is to the end of the boot.
        self.offer(|edge, trigger| match trigger {
            Trigger::Phase(Phase::Boot) if edge == 1 => phase != Phase::Boot,
            _ => trigger == Trigger::Phase(phase),
        });
    }
}
