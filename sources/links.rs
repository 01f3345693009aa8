// SPDX-License-Identifier: GPL-2.0

//! When each network interface is up, and has a carrier.

use super::source::{Arming, NotArmed, Period, Plan, Source};
use super::{privacy, symbols::hash};
use crate::record::{event::Event, kind};
use crate::store::recorder::Recorder;
use crate::sys::link::{self, Link};
use crate::sys::work::{Job, Work};
use crate::sys::{here, memory::Words, origin::Origin};
use kernel::{prelude::*, sync::Arc};

const PERIOD_MS: u32 = 250;
/// Those with a higher index are a container host's.
const LINKS: usize = 512;

pub(super) struct Links {
    _survey: Work<Survey>,
}

impl Source for Links {
    fn plan() -> Plan {
        Plan::during("links", &[Period::Boot])
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        let survey = Survey { recorder: arming.recorder.clone(), recorded: Words::zeroed(LINKS)? };
        let survey = Work::new(Arc::new(survey, GFP_KERNEL)?)?;
        survey.schedule(PERIOD_MS);
        Ok(Self { _survey: survey })
    }
}

struct Survey {
    recorder: Arc<Recorder>,
    /// A hash of each one's last record, or 0 if it is down.
    recorded: Words,
}

impl Job for Survey {
    fn run(&self) -> Option<u32> {
        link::for_each(|Link { index, name, up, carrier }| {
            let state = if up { hash(name) ^ u64::from(carrier) } else { 0 };
            if let Some(recorded) = self.recorded.get(index as usize).filter(|recorded| recorded.get() != state) {
                recorded.set(state);
                // A tunnel may be named for its far end.
                let name = &privacy::name(name);
                self.recorder.record(Event::new(Origin { tid: 0, ..here::origin() }, kind::Link { name, up, carrier }));
            }
        });
        Some(PERIOD_MS)
    }
}
