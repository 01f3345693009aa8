//! Something that could be different.

use crate::analysis::replay::Removal;
use crate::timeline::span::SpanId;
use crate::trace::Nanos;

#[derive(Clone, Default)]
pub struct Change {
    pub removals: Vec<Removal>,
    /// The spans that it shortens. Where there is no replay, their time on the critical path is its bound.
    pub spans: Vec<SpanId>,
    /// The length of those whose place is not known.
    pub unplaced: Nanos,
    pub cpus: Option<usize>,
}

impl Change {
    pub fn and(mut self, other: Self) -> Self {
        self.removals.extend(other.removals);
        self.spans.extend(other.spans);
        Self { unplaced: self.unplaced.saturating_add(other.unplaced), cpus: other.cpus.or(self.cpus), ..self }
    }
}

impl FromIterator<Self> for Change {
    fn from_iter<I: IntoIterator<Item = Self>>(changes: I) -> Self {
        changes.into_iter().fold(Self::default(), Self::and)
    }
}

impl FromIterator<Removal> for Change {
    fn from_iter<I: IntoIterator<Item = Removal>>(removals: I) -> Self {
        Self { removals: removals.into_iter().collect(), ..Self::default() }
    }
}
