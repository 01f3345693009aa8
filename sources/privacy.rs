// SPDX-License-Identifier: GPL-2.0

//! How much of a file's name a trace may hold, given that traces get shared.

/// Of a path below a private directory, only that directory. Nothing of one that could lead anywhere.
///
/// The directory counts at any depth, since a root may be seen from outside, as `/sysroot/home` is.
pub(crate) fn public_part(path: &[u8]) -> &[u8] {
    let (mut end, mut parent): (usize, &[u8]) = (0, b"");
    for name in path.strip_prefix(b"/").into_iter().flat_map(|path| path.split(|&byte| byte == b'/')) {
        end += 1 + name.len();
        match (parent, name) {
            (_, b"..") => return b"",
            (_, b"home" | b"root" | b"tmp") | (b"run", b"user") => break,
            // As in /proc/self/cwd, these lead to any directory.
            (_, b"cwd" | b"fd") => break,
            (_, b"" | b".") => {}
            _ => parent = name,
        }
    }
    path.get(..end).unwrap_or_default()
}
