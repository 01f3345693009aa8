// SPDX-License-Identifier: GPL-2.0

//! The calls of the functions that the user chose. probes.rs keeps the list.

use super::probes::Probes;
use super::source::{Arming, NotArmed, Plan, Source};
use crate::sys::module::ModuleNotifier;

pub(super) struct ChosenFunctions {
    _modules: ModuleNotifier<Probes>,
}

impl Source for ChosenFunctions {
    fn plan() -> Plan {
        Plan::always("probes")
    }

    fn arm(arming: &mut Arming<'_>) -> Result<Self, NotArmed> {
        let modules = ModuleNotifier::new(arming.probes.clone())?;
        arming.probes.add_from_parameter();
        Ok(Self { _modules: modules })
    }
}
