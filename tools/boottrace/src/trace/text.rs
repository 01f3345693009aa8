//! Untrusted text. It is escaped once, as it is read.

use std::borrow::Cow;
use std::fmt::Write;

/// `text` with `\xNN` for each byte of a character that could drive a terminal, as the module writes it.
pub fn harmless(text: &str) -> Cow<'_, str> {
    escape(text, |_| false)
}

/// `text` as the value of a field in a trace.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", escape(text, |c| c == '"' || c == '\\'))
}

fn escape(text: &str, also: impl Fn(char) -> bool) -> Cow<'_, str> {
    let special = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
            || also(c)
    };
    if !text.contains(special) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if special(c) {
            c.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| _ = write!(escaped, "\\x{byte:02x}"));
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `name [module]` as its two parts.
pub fn split_symbol(symbol: &str) -> (&str, Option<&str>) {
    symbol.split_once(" [").map_or((symbol, None), |(name, module)| (name, Some(module.trim_end_matches(']'))))
}
