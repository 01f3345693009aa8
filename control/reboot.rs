// SPDX-License-Identifier: GPL-2.0

//! What happens at reboot(2), and as the kernel stops.

use super::tracer::Control;
use crate::ktrace::tracers::Ktrace;
use crate::output::dump::{self, Dump, EMERGENCY, EMERGENCY_WITH_KTRACE, ORDERLY};
use crate::record::{kind::Stage, text::Line};
use crate::store::rows::KERNEL;
use crate::sys::reboot::{OnReboot, StopReason};
use crate::sys::{params::Setting, word::Word};
use kernel::{prelude::*, sync::Arc};

pub(crate) struct Reboot {
    control: Arc<Control>,
    ktrace: Arc<Ktrace>,
    dump: Dump,
    /// The probes' misses when reboot(2) was called. The dumper cannot take their lock.
    missed: Word,
    stops: Word,
}

impl Reboot {
    pub(crate) fn new(control: Arc<Control>, ktrace: Arc<Ktrace>) -> Result<Arc<Self>> {
        let reboot = Self { control, ktrace, dump: Dump::default(), missed: Word::new(0), stops: Word::new(0) };
        Ok(Arc::new(reboot, GFP_KERNEL)?)
    }
}

impl OnReboot for Reboot {
    fn rebooting(&self, action: &'static str) {
        let recorder = &self.control.recorder;
        recorder.enter_final_shutdown();
        recorder.milestone(Stage { process: KERNEL, text: action.as_bytes() });
        if Setting::ShutdownTrace.is_on() {
            self.dump.begin(recorder);
        }
        self.missed.set(self.control.sources().probes.missed());
        self.control.follow_phase();
    }

    fn stopping(&self, reason: StopReason<'_>) {
        // A panic that restarts the machine comes here twice.
        if self.stops.add(1) != 0 {
            return;
        }
        let recorder = &self.control.recorder;
        recorder.force_final_shutdown();
        let has_ktrace = !matches!(reason, StopReason::Shutdown) && self.ktrace.freeze();
        let emergency = if has_ktrace { EMERGENCY_WITH_KTRACE } else { EMERGENCY };
        let (stage, limits): ([&[u8]; 2], _) = match reason {
            StopReason::Shutdown => ([b"kernel stops", b""], ORDERLY),
            StopReason::EmergencyRestart => ([b"emergency restart", b""], emergency),
            StopReason::Panic(message) => ([b"panic: ", message.trim_ascii()], emergency),
        };
        recorder.milestone(Stage { process: KERNEL, text: &Line::<136>::joined(&stage) });
        recorder.heartbeat();
        if Setting::ShutdownTrace.is_on() {
            self.dump.finish(recorder, limits, self.missed.get());
        }
        if has_ktrace {
            self.ktrace.print_last();
        }
        if matches!(reason, StopReason::EmergencyRestart) && (has_ktrace || Setting::ShutdownTrace.is_on()) {
            dump::let_consoles_finish();
        }
    }
}
