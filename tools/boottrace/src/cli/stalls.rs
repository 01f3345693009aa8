//! `report-stalls`, which a timer runs while a boot drags on.

use crate::analysis::findings::job_stalls::{self, Verdict};
use crate::system::systemd::stalls;
use crate::system::{live, module, redact_units};
use crate::timeline::Timeline;
use crate::trace::Phase;
use anyhow::Result;

pub fn run() -> Result<()> {
    let Some(timeout) = stalls::timeout().filter(|_| module::phase() == Some(Phase::Boot)) else {
        return Ok(());
    };
    let overdue = stalls::overdue(timeout).unwrap_or_default();
    if overdue.is_empty() {
        return Ok(());
    }
    let (timeline, prompters) = (Timeline::consuming(live::trace()?)?, stalls::prompters());
    for unit in overdue {
        let name = redact_units::unit(&unit);
        match job_stalls::verdict(&timeline, &name, timeout, &prompters) {
            Verdict::Stalled { tid, age } => stalls::report(&name, tid, age)?,
            Verdict::Excused => {}
            Verdict::TooEarly => continue,
        }
        stalls::settle(&unit)?;
    }
    Ok(())
}
