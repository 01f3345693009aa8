//! The journal with its fields, as `journalctl -o json` and `-o export` give it.

use super::journal::Entry;
use super::line::{Line, Speaker};
use crate::trace::Record;
use crate::trace::record::{JobEnd, JobStart};
use serde_json::{Map, Value};

/// `None` if the text is in neither form.
pub fn lines(text: &str) -> Option<Box<dyn Iterator<Item = Line<'static>> + '_>> {
    let start = text.get(..text.len().min(1 << 16)).unwrap_or(text);
    let entries: Box<dyn Iterator<Item = Entry>> = if start.contains("\n__MONOTONIC_TIMESTAMP=") {
        Box::new(exported(text))
    } else if start.contains("\"__MONOTONIC_TIMESTAMP\"") {
        Box::new(objects(text))
    } else {
        return None;
    };
    let mut boot = String::new();
    Some(Box::new(entries.map(move |entry| {
        // Before version 240 the fields do not say what a job was for.
        let is_whole = |fact: &Record<'_>| !matches!(fact, Record::JobStart(JobStart { action, .. }) | Record::JobEnd(JobEnd { action, .. }) if action.is_empty());
        let (fact, time) = (entry.fact().filter(is_whole).map(Box::new), entry.time());
        let speaker = match (&*entry.transport, &*entry.pid) {
            (_, "1") | ("kernel", _) if entry.identifier == "systemd" => Speaker::Manager,
            ("kernel", _) if entry.identifier == "kernel" || entry.identifier.is_empty() => Speaker::Kernel,
            _ if fact.is_some() && entry.pid.is_empty() => Speaker::Manager,
            _ => Speaker::Program,
        };
        let begins_boot = std::mem::replace(&mut boot, entry.boot_id) != boot;
        let message = entry.message.as_str().unwrap_or_default();
        let text = if speaker == Speaker::Program { format!("{}[]: {message}", entry.identifier) } else { message.to_owned() }.into();
        Line { time, speaker, is_relayed: true, begins_boot, text, fact, ..Line::default() }
    })))
}

/// Each begins a line, and is on that line alone unless it is `json-pretty`.
fn objects(text: &str) -> impl Iterator<Item = Entry> {
    let starts = [0].into_iter().chain(memchr::memmem::find_iter(text.as_bytes(), "\n{"));
    starts.filter_map(|start| serde_json::Deserializer::from_str(&text[start..]).into_iter().next()?.ok())
}

/// Each is lines of `NAME=VALUE`, from its cursor on.
fn exported(text: &str) -> impl Iterator<Item = Entry> {
    text.split("__CURSOR=").filter_map(|entry| {
        let fields = entry.lines().filter_map(|field| field.split_once('=')).filter(|field| Entry::reads(field.0));
        let fields: Map<_, _> = fields.map(|(name, value)| (name.to_owned(), value.into())).collect();
        (!fields.is_empty()).then(|| serde_json::from_value(Value::Object(fields)).ok())?
    })
}
