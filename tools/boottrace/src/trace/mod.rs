//! A trace in the module's own format, as typed events. Documentation/trace-format.rst describes it.

mod before_kernel;
mod console;
mod event;
pub mod fields;
mod format;
mod header;
mod kind;
mod merge;
mod phase;
pub mod record;
mod recovery;
mod store;
pub mod text;
mod time;
mod wait;

pub use before_kernel::{BeforeKernel, Split, TimedBy};
pub use event::Event;
pub use format::{Error, Reader, SIGNATURE};
pub use header::{Covers, Info, KernelLines, Source, Table, Thinning};
pub use kind::{Format, Group, Kept, Kind, Naming};
pub use phase::Phase;
pub use record::{EventKind, Record};
pub use recovery::{NothingRecovered, Obstacle, Unrecovered};
pub use store::Trace;
pub use time::{MILLISECOND, Nanos, SECOND, milliseconds};
