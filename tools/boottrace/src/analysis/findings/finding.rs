//! Something that was found, what shows it, and how sure that makes it.

use crate::timeline::span::SpanId;
use crate::trace::Nanos;

#[derive(PartialEq, Debug)]
pub struct Finding<T> {
    pub what: T,
    pub evidence: Vec<Evidence>,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Certainty {
    /// The trace says so.
    Recorded,
    /// It is the likeliest reading of what the trace says.
    Inferred,
    /// The trace cannot tell, and the finding says only why not.
    Unknown,
}

#[derive(Clone, PartialEq, Debug)]
pub enum Evidence {
    Span(SpanId),
    /// An index into the timeline's markers.
    Marker(usize),
    /// A thread's kernel stack, innermost frame first.
    Stack(Vec<String>),
    /// The request for firmware that succeeded for the same device.
    OtherFirmware(SpanId),
    /// The trace has nothing after this time.
    SilenceFrom(Nanos),
}

impl<T> Finding<T> {
    pub fn new(what: T, certainty: Certainty, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        Self { what, evidence: evidence.into_iter().collect(), certainty }
    }

    /// Empty if the evidence has none.
    pub fn stack(&self) -> &[String] {
        let mut stacks = self.evidence.iter().filter_map(|evidence| match evidence {
            Evidence::Stack(frames) => Some(&frames[..]),
            _ => None,
        });
        stacks.next().unwrap_or_default()
    }
}
