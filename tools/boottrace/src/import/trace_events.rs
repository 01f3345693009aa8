//! The initcalls in the running kernel's trace buffer, from a boot with `trace_event=initcall:*`.

use super::importer::{Error, Importer};
use super::initcalls::{Initcalls, Message};
use crate::trace::{Nanos, SECOND, Trace};

pub struct TraceEvents;

impl Importer for TraceEvents {
    fn boots(&self, text: &str) -> Result<Vec<Trace>, Error> {
        let mut boot = Initcalls::default();
        // Each line is `TASK-TID [CPU] FLAGS SECONDS: initcall_start: func=NAME+0x0/0x10`.
        for line in text.lines() {
            let parse = || {
                let (before, event) = line.split_once(": initcall_")?;
                let tid = before.split_once(" [")?.0.trim().rsplit('-').next()?.parse().ok()?;
                let time = (before.rsplit(' ').next()?.parse::<f64>().ok()? * SECOND as f64) as Nanos;
                Some((tid, time, event.split_once(": func=")?.1))
            };
            if let Some((tid, time, function)) = parse() {
                match function.split_once(" ret=") {
                    Some((function, result)) => boot.finish(time, function, result.parse().unwrap_or(0)),
                    None => boot.add(time, Message::Calling { function, tid }),
                }
            }
        }
        Ok(vec![boot.trace])
    }
}
