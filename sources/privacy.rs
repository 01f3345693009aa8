// SPDX-License-Identifier: GPL-2.0

//! How much of a name a trace may hold, given that traces get shared.
//!
//! A name is cut where an address or a private path begins, and a number stands for the rest.

use crate::record::private_names::{first_name, is_private_directory, private_from};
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
            _ if is_private_directory(parent, name) => break,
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

/// The name of a device, an interface or a super block, or a driver's words.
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
    let name = comm.split(|&byte| byte == 0).next().unwrap_or_default();
    let cut = if is_kernel && is_named_for_peer(name) { Some(0) } else { private_from(name) };
    if let Some([mark, rest @ ..]) = cut.and_then(|cut| comm.get_mut(cut..)) {
        *mark = b'#';
        rest.fill(0);
    }
    comm
}

/// NFS, lockd and ksmbd name threads for a peer, whose name or address may not fit whole.
fn is_named_for_peer(thread: &[u8]) -> bool {
    let starts_as_ipv6 = matches!(thread, [b'2' | b'3' | b'f', _, _, _, b':', ..]);
    let is_of_host = |part: &[u8]| matches!(part, b"-recl" | [b'a'..=b'z', b'.', b'a'..=b'z', ..]);
    !thread.contains(&b'/') && (starts_as_ipv6 || thread.starts_with(b"ksmbd:") || thread.windows(5).any(is_of_host))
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
