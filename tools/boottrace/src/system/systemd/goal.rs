//! What an earlier boot's shutdown was for. The kernel is told only after the last save.

use super::journal::{self, Stretch};
use crate::trace::record::Action;
use crate::trace::{Info, Phase, Trace};

/// Notes it in `trace`, if the journal was written for that long.
pub fn add_goal(trace: &mut Trace, boot_id: &str) {
    if trace.info(Info::Goal).is_some() || trace.info(Info::Phase).is_none_or(|phase| phase != Phase::Shutdown.label())
    {
        return;
    }
    let facts = journal::facts(boot_id, Stretch::Since(trace.info_number(Info::ShutdownStart)));
    let mut targets = facts.iter().rev().filter_map(|fact| fact.1.unit()?.strip_suffix(".target"));
    let actions = [Action::Reboot, Action::Halt, Action::Poweroff, Action::Kexec].map(Action::label);
    if let Some(goal) = targets.find(|target| actions.contains(target)) {
        trace.set_info(Info::Goal, goal);
    }
}
