// SPDX-License-Identifier: GPL-2.0

//! Stops the kernel's own recording of the boot, now that the module's has begun. The command reads and frees it.

use super::source::{Arming, NotArmed, Plan, Source};
use crate::sys::work::{Job, Work};
use kernel::{prelude::*, sync::Arc};

pub(super) struct Takeover {
    _work: Work<Stop>,
}

impl Source for Takeover {
    fn plan() -> Plan {
        Plan::always("takeover")
    }

    fn arm(_: &mut Arming<'_>) -> Result<Self, NotArmed> {
        let work = Work::new(Arc::new(Stop, GFP_KERNEL)?)?;
        work.schedule(0);
        Ok(Self { _work: work })
    }
}

struct Stop;

impl Job for Stop {
    fn run(&self) -> Option<u32> {
        #[cfg(all(MODULE, CONFIG_EVENT_TRACING))]
        crate::sys::boot_events::stop();
        None
    }
}
