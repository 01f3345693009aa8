//! The initcalls and probes in the running kernel's /dev/kmsg.

use super::importer::{Error, Importer};
use super::initcalls::{Initcalls, Message};
use super::line::Reader;
use crate::trace::Trace;

pub struct Kmsg;

impl Importer for Kmsg {
    fn boots(&self, text: &str) -> Result<Vec<Trace>, Error> {
        let (mut boot, mut reader) = (Initcalls::default(), Reader::new(text));
        for line in text.lines().map(|line| reader.read(line)) {
            if let Some((time, ("", message))) = line.time.zip(Message::find(&line.text)) {
                boot.add(time, message);
            }
        }
        Ok(vec![boot.trace])
    }
}
