//! The causes behind a row of the path.

use crate::analysis::causes::cpu::{Behind, Ran};
use crate::analysis::causes::disks::Io;
use crate::analysis::causes::providers::Provider;
use crate::timeline::sleepers::Blockage;
use crate::timeline::threads::{Name, Who};
use crate::trace::Nanos;

#[derive(Default)]
pub struct Why {
    pub ran: Option<Ran>,
    pub behind: Option<Behind>,
    pub io: Option<Io>,
    /// What its thread was in meanwhile, where the row does not say.
    pub blocked: Option<Blockage>,
    /// The child that it was waiting for, and what that was in.
    pub child: Option<(Who, Blockage)>,
    /// The child that it was waiting for, if that was on a CPU instead.
    pub busy_child: Option<(Who, Ran)>,
    /// Who had the lock that it needed, and what that was in.
    pub holder: Option<(Who, Option<Blockage>)>,
    /// Whose wait it was a part of, where that is for something with a name, or inside the kernel.
    pub waiter: Option<(Who, Blockage)>,
    /// The links that were up without a carrier for most of it, with when each lost one and got one.
    pub no_carrier: Vec<(Name, Option<Nanos>, Option<Nanos>)>,
    /// How many sleeps it is made of.
    pub sleeps: usize,
    /// The probe that made what it polled for.
    pub provider: Option<Provider>,
}
