//! The initcalls and probes in the running kernel's /dev/kmsg.

use super::importer::{Error, Importer};
use super::initcalls::{Initcalls, Message};
use crate::trace::{Nanos, Trace};

pub struct Kmsg;

impl Importer for Kmsg {
    fn boots(&self, text: &str) -> Result<Vec<Trace>, Error> {
        let mut boot = Initcalls::default();
        // Each line is `LEVEL,SEQUENCE,MICROSECONDS,FLAGS;TEXT`.
        for line in text.lines() {
            let time = line.split(',').nth(2).and_then(|time| time.parse::<Nanos>().ok());
            if let (Some(time), Some(("", message))) =
                (time, line.split_once(';').and_then(|split| Message::find(split.1)))
            {
                boot.add(time.saturating_mul(1000), message);
            }
        }
        Ok(vec![boot.trace])
    }
}
