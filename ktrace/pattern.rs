// SPDX-License-Identifier: GPL-2.0

//! Parses a list of functions: `+name`, `+glob*`, `+module:glob`, `+0xADDRESS`, `-` any of those, and `clear`.

/// The longest item, in bytes.
pub(crate) const ITEM_MAX: usize = 127;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Pattern<'a> {
    /// The function that holds an address.
    Address(usize),
    /// Globs. Without a module, the kernel and every module are searched.
    Name { module: Option<&'a [u8]>, function: &'a [u8] },
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Request<'a> {
    Add(Pattern<'a>),
    Remove(Pattern<'a>),
    Clear,
}

/// Each item's text, and what it asks for if it is well formed.
pub(crate) fn parse(list: &[u8]) -> impl Iterator<Item = (&[u8], Option<Request<'_>>)> {
    crate::record::text::items(list).map(|item| {
        let request = match item {
            b"clear" => Some(Request::Clear),
            [b'-', pattern @ ..] => parse_pattern(pattern).map(Request::Remove),
            [b'+', pattern @ ..] | pattern => parse_pattern(pattern).map(Request::Add),
        };
        (item, request)
    })
}

fn parse_pattern(text: &[u8]) -> Option<Pattern<'_>> {
    let number = |digits, radix| usize::from_str_radix(core::str::from_utf8(digits).ok()?, radix).ok();
    let is_glob = |part: &&[u8]| {
        !part.is_empty() && part.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-.$*?[]!".contains(byte))
    };
    let mut parts = text.rsplitn(2, |&byte| byte == b':');
    match text {
        _ if text.len() > ITEM_MAX => None,
        [b'0', b'x' | b'X', digits @ ..] => number(digits, 16).map(Pattern::Address),
        [_, ..] if text.iter().all(u8::is_ascii_digit) => number(text, 10).map(Pattern::Address),
        // As /proc/kallsyms shows an address.
        [b'f', b'f', ..] | [b'c', b'0', ..] if text.len() == 16 && number(text, 16).is_some() => {
            number(text, 16).map(Pattern::Address)
        }
        _ => {
            let (function, module) = (parts.next().filter(is_glob)?, parts.next());
            module.is_none_or(|module| is_glob(&module)).then_some(Pattern::Name { module, function })
        }
    }
}
