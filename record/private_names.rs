// SPDX-License-Identifier: GPL-2.0 OR MIT OR Apache-2.0

//! Where the private part of a name begins. The command compiles this file too, so it uses only `core`.

/// A cgroup's path cuts the type off a unit's name that is much longer.
const LONG_UNIT: usize = 128;

/// Where an address begins, or what is below a private directory, be that in a path or in a unit's name.
#[inline(never)]
pub(crate) fn private_from(text: &[u8]) -> Option<usize> {
    if !may_be_private(text) {
        return None;
    }
    let length = |rest: Option<&[u8]>| rest.map(<[u8]>::len);
    Some(text.len() - length(from_address(text)).max(length(below_private_directory(text)))?)
}

pub(crate) fn is_private_directory(parent: &[u8], name: &[u8]) -> bool {
    matches!((parent, name), (_, b"home" | b"root" | b"tmp") | (b"run", b"user"))
}

pub(crate) fn first_name(path: &[u8]) -> &[u8] {
    path.split(|&byte| byte == b'/').next().unwrap_or_default()
}

/// Every fork comes here, so one quick pass rules most names out.
fn may_be_private(text: &[u8]) -> bool {
    let mut before = 0u32;
    text.iter().any(|&byte| {
        let is_sign = match byte {
            b'a'.. => false,
            b':' => true,
            b'.' => (before as u8).is_ascii_digit(),
            b'/' | b'-' | b'\\' => {
                matches!(
                    &before.to_be_bytes(),
                    b"home" | b"root" | b"path" | [_, b't', b'm', b'p'] | [_, b'r', b'u', b'n']
                )
            }
            _ => false,
        };
        before = (before << 8) | u32::from(byte);
        is_sign
    })
}

/// `text` from its first address on.
#[inline(never)]
fn from_address(mut text: &[u8]) -> Option<&[u8]> {
    let (mut before, mut is_instance) = ([0u8; 2], false);
    loop {
        // A socket's service is named `N-ADDRESS:PORT`, which has the shape of a USB device's name.
        if !is_instance && matches!(before, [b'0'..=b'9', b'-' | b':']) {
            text = after_usb_ports(text).unwrap_or(text);
        }
        let [_, last] = before;
        if (!last.is_ascii_digit() && is_ipv4(text)) || (!last.is_ascii_alphanumeric() && is_ipv6(text)) {
            return Some(text);
        }
        let (byte, rest) = unescaped(text)?;
        (text, before, is_instance) = (rest, [last, byte], is_instance || byte == b'@');
    }
}

/// Splits off the digits and dots that `text` starts with.
#[inline(never)]
fn dotted_numbers(text: &[u8]) -> (&[u8], &[u8]) {
    let length = text.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
    text.split_at_checked(length).unwrap_or_default()
}

fn is_ipv4(text: &[u8]) -> bool {
    let numbers = dotted_numbers(text).0.split(|&byte| byte == b'.');
    numbers.take(4).filter(|number| matches!(number.len(), 1..=3)).count() == 4
}

/// A device behind three hubs is named like `1-4.2.1.3`.
fn after_usb_ports(text: &[u8]) -> Option<&[u8]> {
    let (ports, rest) = dotted_numbers(text);
    let is_port = |number: &[u8]| matches!(number, [] | [b'1'..=b'9'] | [b'1', b'0'..=b'5']);
    (ports.contains(&b'.') && ports.split(|&byte| byte == b'.').all(is_port)).then_some(rest)
}

/// A MAC address counts too. The names of PCI and SCSI devices have fewer colons, and those of LEDs have letters.
fn is_ipv6(text: &[u8]) -> bool {
    let length = text.iter().take_while(|&&byte| byte == b':' || byte.is_ascii_hexdigit()).count();
    let (groups, rest) = text.split_at_checked(length).unwrap_or_default();
    let is_shortened = groups.iter().zip(groups.iter().skip(1)).any(|pair| pair == (&b':', &b':'));
    let is_word = rest.first().is_some_and(u8::is_ascii_alphabetic);
    (is_shortened && !is_word) || groups.iter().filter(|&&byte| byte == b':').count() >= 5
}

/// What `text` has below its first private directory.
#[inline(never)]
fn below_private_directory(text: &[u8]) -> Option<&[u8]> {
    let (mut rest, mut word, mut parent, mut unit) = (text, text, &[][..], Unit::at(text));
    loop {
        let (byte, after) = unescaped(rest)?;
        let is_escaped = rest.len() > after.len() + 1;
        let is_slash = byte == b'/' || (byte == b'-' && unit.has_dash_for_slash(is_escaped));
        if is_slash || byte == b'@' {
            let name = word.get(..word.len() - rest.len())?;
            if is_slash && !after.is_empty() && (is_private_directory(parent, name) || is_iscsi_portal(name, after)) {
                return Some(after);
            }
            (word, parent) = (after, name);
        }
        match byte {
            b'@' => unit.is_instance = true,
            b'/' if !is_escaped => unit = Unit::at(after),
            _ => {}
        }
        rest = after;
    }
}

/// `by-path/ip-` goes on with the server, which may be a host's name.
fn is_iscsi_portal(directory: &[u8], below: &[u8]) -> bool {
    directory.ends_with(b"path") && matches!(below.strip_prefix(b"ip").and_then(unescaped), Some((b'-', _)))
}

/// The name that is being read, which may be a unit's.
struct Unit {
    is_named_for_path: bool,
    /// Whether its `@` has been passed.
    is_instance: bool,
}

impl Unit {
    #[inline(never)]
    fn at(path: &[u8]) -> Self {
        const TYPES: [&[u8]; 5] = [b".mount", b".automount", b".swap", b".device", b".path"];
        let name = first_name(path);
        let is_named_for_path = name.len() > LONG_UNIT || TYPES.iter().any(|end| name.ends_with(end));
        Self { is_named_for_path, is_instance: false }
    }

    /// In the mount of an instance's credentials, the instance's dashes are escaped once more.
    fn has_dash_for_slash(&self, is_escaped: bool) -> bool {
        match is_escaped {
            true => self.is_named_for_path && self.is_instance,
            false => self.is_named_for_path || self.is_instance,
        }
    }
}

/// The first byte, however often systemd has escaped it, and the rest. It escapes no digit, colon or inner dot.
#[inline(never)]
fn unescaped(text: &[u8]) -> Option<(u8, &[u8])> {
    let digit = |digit: u8| char::from(digit).to_digit(16).unwrap_or(0) as u8;
    let (&first, mut rest) = text.split_first()?;
    let mut byte = first;
    while let (b'\\', [b'x', high, low, after @ ..]) = (byte, rest) {
        (byte, rest) = ((digit(*high) << 4) | digit(*low), after);
    }
    Some((byte, rest))
}
