// SPDX-License-Identifier: GPL-2.0

//! How much of a name a trace may hold, given that traces get shared.
//!
//! A name is cut where an address or a private path begins, and a number stands for the rest. The command's
//! `system/redact.rs` cuts the names of units at the same place.

use crate::record::{event::TEXT_MAX, text::Line};
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// One byte more than a record holds, so that the record knows when it is cut.
pub(crate) type Public = Line<{ TEXT_MAX + 1 }>;

/// Of a path below a private directory, only that directory. Nothing of one that could lead anywhere.
///
/// The directory counts at any depth, since a root may be seen from outside, as `/sysroot/home` is.
pub(crate) fn public_part(path: &[u8]) -> &[u8] {
    let (mut end, mut parent): (usize, &[u8]) = (0, b"");
    for name in path.strip_prefix(b"/").into_iter().flat_map(|path| path.split(|&byte| byte == b'/')) {
        // The machine's id, which is the key to the command's tags, names the journal's directory.
        if name.len() == 32 && name.iter().all(u8::is_ascii_hexdigit) {
            break;
        }
        end += 1 + name.len();
        match (parent, name) {
            (_, b"..") => return b"",
            // As in /proc/self/cwd, these lead to any directory.
            (_, b"cwd" | b"fd") => break,
            (_, b"" | b".") => {}
            _ if is_private(parent, name) => break,
            _ => parent = name,
        }
    }
    let path = path.get(..end).unwrap_or_default();
    path.get(..private_from(path).unwrap_or(end)).unwrap_or_default()
}

/// A mount point, or the device of a mount.
pub(crate) fn mount_point(path: &[u8]) -> Public {
    let public = public_part(path).len();
    let cut = match path.get(public..) {
        None | Some([] | b"/") => None,
        // An initramfs has the real root at /root.
        Some(b"/dev" | b"/proc" | b"/run" | b"/sys" | b"/usr") if public == 5 && path.starts_with(b"/root") => None,
        Some(rest) => Some(public + usize::from(rest.starts_with(b"/"))),
    };
    numbered(path, cut, path)
}

/// A device's or a firmware's name, or a driver's words.
pub(crate) fn name(text: &[u8]) -> Public {
    numbered(text, private_from(text), text)
}

/// A cgroup's path, which ends at a unit with a private name. That keeps its type.
pub(crate) fn cgroup(path: &[u8]) -> Public {
    let cut = private_from(path);
    let hidden = cut.and_then(|cut| path.get(cut..)).map_or(&[][..], first_name);
    let mut public = numbered(path, cut, hidden);
    let types: [&[u8]; 6] = [b".service", b".scope", b".mount", b".socket", b".swap", b".slice"];
    public.add(types.into_iter().find(|end| hidden.ends_with(end)).unwrap_or_default());
    public
}

/// A thread's name. Its id tells it from others, so it gets no number.
#[inline(never)]
pub(crate) fn thread<const N: usize>(mut comm: [u8; N], is_kernel: bool) -> [u8; N] {
    let has = |marks: &[u8]| comm.iter().any(|byte| marks.contains(byte));
    // NFS, lockd and ksmbd name threads for a peer, whose name or address may not fit whole.
    let is_for_peer = is_kernel && !has(b"/") && (has(b".:") || comm.windows(5).any(|part| part == b"-recl"));
    let cut = match () {
        () if is_for_peer => Some(0),
        // Every fork comes here.
        () if !comm.iter().any(|byte| matches!(byte, b'.' | b'/' | b':' | b'@')) => None,
        () => private_from(&comm),
    };
    if let Some([mark, rest @ ..]) = cut.and_then(|cut| comm.get_mut(cut..)) {
        *mark = if *mark == 0 { 0 } else { b'#' };
        rest.fill(0);
    }
    comm
}

/// `text` up to `cut`, and then the number of `hidden`.
#[inline(never)]
fn numbered(text: &[u8], cut: Option<usize>, hidden: &[u8]) -> Public {
    let mut public = Public::default();
    public.add(cut.and_then(|cut| text.get(..cut)).unwrap_or(text));
    if cut.is_some() {
        public.add(b"#");
        public.push_number(number_of(hidden));
    }
    public
}

/// Counts names as they first come, since a hash of one could be searched for. One that is forgotten counts again.
fn number_of(hidden: &[u8]) -> u64 {
    const NUMBER: u64 = (1 << 24) - 1;
    static COUNT: AtomicU64 = AtomicU64::new(0);
    /// Each is a name's hash above its number.
    static RECENT: [AtomicU64; 256] = [const { AtomicU64::new(0) }; 256];

    let mix = |hash: u64, &byte: &u8| (hash.rotate_left(29) ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let hash = hidden.iter().fold(1, mix) & !NUMBER;
    let known = RECENT.iter().map(|slot| slot.load(Relaxed)).find(|seen| seen & !NUMBER == hash);
    known.unwrap_or_else(|| {
        let number = COUNT.fetch_add(1, Relaxed).wrapping_add(1) & NUMBER;
        if let Some(slot) = RECENT.get(number as usize % RECENT.len()) {
            slot.store(hash | number, Relaxed);
        }
        number
    }) & NUMBER
}

fn is_private(parent: &[u8], directory: &[u8]) -> bool {
    matches!((parent, directory), (_, b"home" | b"root" | b"tmp") | (b"run", b"user"))
}

/// Where an address begins, or what is below a private directory, be that in a path or in a unit's name.
#[inline(never)]
fn private_from(text: &[u8]) -> Option<usize> {
    let (mut rest, mut last, mut word, mut parent) = (text, b'/', text, &[][..]);
    let (mut is_path, mut is_instance) = (is_named_for_path(text), false);
    while let Some((byte, after)) = unescaped(rest) {
        if (!last.is_ascii_digit() && is_ipv4(rest)) || (!last.is_ascii_alphanumeric() && is_ipv6(rest)) {
            return Some(text.len() - rest.len());
        }
        let is_plain = rest.len() == after.len() + 1;
        // A dash stands for a slash. In the mount of an instance's credentials it is escaped once more.
        let is_slash = byte == b'/' || (byte == b'-' && if is_plain { is_path || is_instance } else { is_path && is_instance });
        if is_slash || byte == b'@' {
            let name = word.get(..word.len() - rest.len())?;
            // iSCSI's by-path names go on with the server, which may be a host's name.
            let is_portal = name.ends_with(b"path") && matches!(after.strip_prefix(b"ip").and_then(unescaped), Some((b'-', _)));
            if is_slash && !after.is_empty() && (is_portal || is_private(parent, name)) {
                return Some(text.len() - after.len());
            }
            (word, parent, is_instance) = (after, name, is_instance || byte == b'@');
        }
        if byte == b'/' && is_plain {
            (is_path, is_instance) = (is_named_for_path(after), false);
        }
        (rest, last) = (after, byte);
    }
    None
}

fn first_name(path: &[u8]) -> &[u8] {
    path.split(|&byte| byte == b'/').next().unwrap_or_default()
}

/// Whether `path` starts with a unit that is named for a path. A very long one may have lost its type.
#[inline(never)]
fn is_named_for_path(path: &[u8]) -> bool {
    let (unit, types): (_, [&[u8]; 5]) = (first_name(path), [b".mount", b".automount", b".swap", b".device", b".path"]);
    unit.len() > 128 || types.iter().any(|end| unit.ends_with(end))
}

/// The first byte, however often systemd has escaped it, and the rest.
#[inline(never)]
fn unescaped(text: &[u8]) -> Option<(u8, &[u8])> {
    let digit = |digit: u8| char::from(digit).to_digit(16).unwrap_or(0) as u8;
    let (&(mut byte), mut rest) = text.split_first()?;
    while let (b'\\', &[b'x', high, low, ref after @ ..]) = (byte, rest) {
        (byte, rest) = ((digit(high) << 4) | digit(low), after);
    }
    Some((byte, rest))
}

fn is_ipv4(mut text: &[u8]) -> bool {
    let (mut dots, mut digits) = (0, 0);
    while let Some((byte, rest)) = unescaped(text) {
        (dots, digits, text) = match (byte, dots, digits) {
            (b'0'..=b'9', ..) => (dots, digits + 1, rest),
            (b'.', 0..3, 1..=3) => (dots + 1, 0, rest),
            _ => break,
        };
    }
    matches!((dots, digits), (3, 1..=3))
}

/// A MAC address counts too. The names of PCI and SCSI devices have fewer colons, and those of LEDs have letters.
fn is_ipv6(mut text: &[u8]) -> bool {
    let (mut colons, mut is_shortened, mut last) = (0, false, 0);
    while let Some((byte, rest)) = unescaped(text) {
        if byte == b':' {
            (colons, is_shortened) = (colons + 1, is_shortened || last == b':');
        } else if !byte.is_ascii_hexdigit() {
            is_shortened &= !byte.is_ascii_alphabetic();
            break;
        }
        (text, last) = (rest, byte);
    }
    is_shortened || colons >= 5
}
