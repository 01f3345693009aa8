//! The time in the firmware and the boot loader, which is before the trace's clock starts.

use super::header::Info;
use super::store::Trace;
use super::time::Nanos;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct BeforeKernel {
    pub split: Split,
    pub timed_by: TimedBy,
}

/// As much as is known.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub enum Split {
    Both { firmware: Nanos, loader: Nanos },
    OnlySum(Nanos),
    OnlyLoader(Nanos),
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub enum TimedBy {
    Fpdt,
    EfiLoader,
    Bootstage,
    Counter,
    /// A capture's own clock, or systemd's account in a log.
    Log,
    /// One that is newer than this command.
    Other,
}

impl TimedBy {
    pub fn label(self) -> &'static str {
        match self {
            Self::Fpdt => "fpdt",
            Self::EfiLoader => "efi_loader",
            Self::Bootstage => "bootstage",
            Self::Counter => "counter",
            Self::Log => "log",
            Self::Other => "other",
        }
    }
}

impl Split {
    pub fn firmware(self) -> Option<Nanos> {
        if let Self::Both { firmware, .. } = self { Some(firmware) } else { None }
    }

    pub fn loader(self) -> Option<Nanos> {
        if let Self::Both { loader, .. } | Self::OnlyLoader(loader) = self { Some(loader) } else { None }
    }

    pub fn sum(self) -> Option<Nanos> {
        match self {
            Self::Both { firmware, loader } => Some(firmware + loader),
            Self::OnlySum(sum) => Some(sum),
            Self::OnlyLoader(_) => None,
        }
    }
}

impl BeforeKernel {
    pub fn of(trace: &Trace) -> Option<Self> {
        let time = |info| Some(trace.info_number(info)).filter(|&time| time > 0);
        let split = match (time(Info::Firmware), time(Info::Loader), time(Info::BeforeKernel)) {
            (Some(firmware), Some(loader), _) => Split::Both { firmware, loader },
            (_, _, Some(sum)) => Split::OnlySum(sum),
            (_, loader, None) => Split::OnlyLoader(loader?),
        };
        let label = trace.info(Info::BeforeKernelBy).unwrap_or_default();
        let known = [TimedBy::Fpdt, TimedBy::EfiLoader, TimedBy::Bootstage, TimedBy::Counter, TimedBy::Log];
        Some(Self { split, timed_by: known.into_iter().find(|by| by.label() == label).unwrap_or(TimedBy::Other) })
    }

    pub fn add_to(self, trace: &mut Trace) {
        let Self { split, timed_by } = self;
        let times =
            [(Info::Firmware, split.firmware()), (Info::Loader, split.loader()), (Info::BeforeKernel, split.sum())];
        for (info, time) in times {
            time.into_iter().for_each(|time| trace.set_info(info, time));
        }
        trace.set_info(Info::BeforeKernelBy, timed_by.label());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_gives_back_as_much_as_was_known() {
        assert_eq!(BeforeKernel::of(&Trace::default()), None);
        for split in [Split::Both { firmware: 3, loader: 4 }, Split::OnlySum(7), Split::OnlyLoader(4)] {
            let (mut trace, time) = (Trace::default(), BeforeKernel { split, timed_by: TimedBy::Bootstage });
            time.add_to(&mut trace);
            assert_eq!(BeforeKernel::of(&trace), Some(time));
        }
    }
}
