//! What systemd says of its jobs in the journal, as `journalctl -o json` gives it.

use crate::trace::record::{JobEnd, JobStart, UnitFailed, UnitRestart};
use crate::trace::{Nanos, Record, SECOND};
use serde::Deserialize;

#[derive(Clone, Copy)]
enum Message {
    JobStart,
    JobEnd,
    UnitFailed,
    UnitRestart,
}

/// The ids are in systemd's catalog, and do not change.
const MESSAGES: [(&str, Message); 9] = [
    ("7d4958e842da4a758f6c1cdc7b36dcc5", Message::JobStart),
    ("de5b426a63be47a7b6ac3eaac82e2f6f", Message::JobStart),
    ("d34d037fff1847e6ae669a370e694725", Message::JobStart),
    ("39f53479d3a045ac8e11786248231fbf", Message::JobEnd),
    ("be02cf6855d2428ba40df7e9d022f03d", Message::JobEnd),
    ("9d1aaa27d60140bd96365438aad20286", Message::JobEnd),
    ("7b05ebc668384222baa8881179cfda54", Message::JobEnd),
    ("d9b373ed55a64feb8242e02dbe79a49c", Message::UnitFailed),
    ("5eb03494b6584870a536b337290809b3", Message::UnitRestart),
];

/// The journal's own clocks come with every entry.
pub const FIELDS: &str = "MESSAGE_ID,UNIT,JOB_TYPE,JOB_RESULT,UNIT_RESULT,_SOURCE_REALTIME_TIMESTAMP";

/// An entry that seems to have waited longer for journald was overtaken by a step of the clock.
const LAG_MAX: Nanos = 60 * SECOND;

pub fn message_ids() -> impl Iterator<Item = &'static str> {
    MESSAGES.iter().map(|message| message.0)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) struct Entry {
    /// An array of bytes, unless it is text.
    pub message: serde_json::Value,
    #[serde(rename = "SYSLOG_IDENTIFIER")]
    pub identifier: String,
    #[serde(rename = "_PID")]
    pub pid: String,
    #[serde(rename = "_TRANSPORT")]
    pub transport: String,
    #[serde(rename = "_BOOT_ID")]
    pub boot_id: String,
    message_id: String,
    unit: String,
    job_type: String,
    job_result: String,
    unit_result: String,
    #[serde(rename = "__MONOTONIC_TIMESTAMP")]
    read: String,
    #[serde(rename = "__REALTIME_TIMESTAMP")]
    read_date: String,
    #[serde(rename = "_SOURCE_REALTIME_TIMESTAMP")]
    sent_date: String,
    /// The kernel's own time, under its new name and its old.
    #[serde(rename = "_SOURCE_BOOTTIME_TIMESTAMP")]
    logged: String,
    #[serde(rename = "_SOURCE_MONOTONIC_TIMESTAMP")]
    logged_by_old_name: String,
}

impl Entry {
    pub(super) fn reads(field: &str) -> bool {
        field.ends_with("_TIMESTAMP")
            || FIELDS
                .split(',')
                .chain(["MESSAGE", "SYSLOG_IDENTIFIER", "_PID", "_TRANSPORT", "_BOOT_ID"])
                .any(|own| own == field)
    }

    /// When it was sent. journald may read it much later, and has only the date of its sending.
    pub(super) fn time(&self) -> Option<Nanos> {
        let nanos = |micros: &str| micros.parse::<Nanos>().ok().filter(|&micros| micros < 1 << 53)?.checked_mul(1000);
        if let Some(logged) = nanos(&self.logged).or(nanos(&self.logged_by_old_name)) {
            return Some(logged);
        }
        let lag = nanos(&self.read_date).zip(nanos(&self.sent_date)).and_then(|(read, sent)| read.checked_sub(sent));
        Some(nanos(&self.read)?.saturating_sub(lag.filter(|&lag| lag <= LAG_MAX).unwrap_or(0)))
    }

    pub(super) fn fact(&self) -> Option<Record<'static>> {
        let (_, message) = MESSAGES.iter().find(|message| message.0 == self.message_id)?;
        let (unit, action) =
            (Some(self.unit.clone()).filter(|unit| !unit.is_empty())?.into(), self.job_type.clone().into());
        Some(match message {
            Message::JobStart => Record::JobStart(JobStart { unit, action }),
            Message::JobEnd => Record::JobEnd(JobEnd { unit, action, result: self.job_result.clone().into() }),
            Message::UnitFailed => Record::UnitFailed(UnitFailed { unit, result: self.unit_result.clone().into() }),
            Message::UnitRestart => Record::UnitRestart(UnitRestart { unit }),
        })
    }
}

/// The fact in one line, and its time.
pub fn fact(line: &str) -> Option<(Nanos, Record<'static>)> {
    let entry: Entry = serde_json::from_str(line).ok()?;
    entry.time().zip(entry.fact())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(sent_date: &str) -> Option<(Nanos, String)> {
        let line = format!(
            r#"{{"MESSAGE_ID":"be02cf6855d2428ba40df7e9d022f03d","UNIT":"a\\x2db.device","JOB_TYPE":"start",
            "JOB_RESULT":"timeout","__MONOTONIC_TIMESTAMP":"9000000","__REALTIME_TIMESTAMP":"900000000"{sent_date}}}"#
        );
        fact(&line).map(|(time, record)| (time, record.to_string()))
    }

    #[test]
    fn an_entry_has_the_time_of_its_sending_unless_the_clock_was_stepped() {
        let time = |sent: u64| read(&format!(r#","_SOURCE_REALTIME_TIMESTAMP":"{sent}""#)).unwrap().0 / SECOND;
        assert_eq!([time(898_000_000), time(901_000_000), time(5)], [7, 9, 9]);
        let record = r#"job_end unit="a\x5cx2db.device" action="start" result="timeout""#;
        assert_eq!(read(""), Some((9 * SECOND, record.to_owned())));
    }

    #[test]
    fn other_messages_and_broken_lines_hold_no_fact() {
        let other = r#"{"MESSAGE_ID":"0","UNIT":"a.service","__MONOTONIC_TIMESTAMP":"1"}"#;
        assert_eq!([other, "{", "-- No entries --", r#"{"UNIT":[1]}"#].map(fact), [None, None, None, None]);
    }
}
