// SPDX-License-Identifier: GPL-2.0

//! Parses a list of probes: `name`, `+name`, `+module:name` and `-name`, with commas or spaces between.

use crate::record::{event::LABEL_MAX, text};
use core::fmt::{self, Display};

/// The longest `module:name`, in bytes.
pub(crate) const NAME_MAX: usize = LABEL_MAX;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct FunctionName<'a> {
    pub(crate) module: Option<&'a str>,
    pub(crate) function: &'a str,
}

impl Display for FunctionName<'_> {
    /// The kernel knows `snd-hda` as `snd_hda`.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(module) = self.module {
            module.chars().try_for_each(|c| write!(out, "{}", if c == '-' { '_' } else { c }))?;
            out.write_str(":")?;
        }
        out.write_str(self.function)
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Request<'a> {
    Add(FunctionName<'a>),
    Remove(FunctionName<'a>),
}

/// Each item's text, and what it asks for if it is well formed.
pub(crate) fn parse(list: &[u8]) -> impl Iterator<Item = (&[u8], Option<Request<'_>>)> {
    text::items(list).map(|item| (item, parse_item(item)))
}

fn parse_item(item: &[u8]) -> Option<Request<'_>> {
    let item = core::str::from_utf8(item).ok()?;
    match item.strip_prefix('-') {
        Some(name) => parse_name(name).map(Request::Remove),
        None => parse_name(item.strip_prefix('+').unwrap_or(item)).map(Request::Add),
    }
}

fn parse_name(name: &str) -> Option<FunctionName<'_>> {
    let made_of = |text: &str, others: &[u8]| {
        !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || others.contains(&byte))
    };
    let (module, function) = name.split_once(':').map_or((None, name), |(module, function)| (Some(module), function));
    (name.len() <= NAME_MAX && module.is_none_or(|module| made_of(module, b"_-")) && made_of(function, b"_.$"))
        .then_some(FunctionName { module, function })
}
