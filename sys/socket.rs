// SPDX-License-Identifier: GPL-2.0

//! What a socket talks to, less the address of any other machine.

use super::c;
use super::string::{self, peek_word, Buffer};
use core::{marker::PhantomData, mem::offset_of, mem::MaybeUninit};

kernel::static_assert!(offset_of!(c::socket, sk) == c::BT_SOCKET_SOCK);

/// # Invariants
///
/// The socket's file stays open during `'a`.
#[derive(Clone, Copy)]
pub(crate) struct Socket<'a>(*mut c::socket, PhantomData<&'a ()>);

pub(crate) enum Endpoint<'a> {
    /// A port is 0 if there is none. Nor is there a local one that the kernel chose, unless it listens.
    Internet {
        protocol: &'static str,
        local_port: u16,
        remote_port: u16,
    },
    /// Its peer's name, or else its own. An abstract one starts with a NUL.
    Unix(&'a [u8]),
    Netlink(u16),
    Other(&'static str),
}

impl Socket<'_> {
    /// # Safety
    ///
    /// The socket's file stays open for the result's lifetime.
    pub(super) unsafe fn new(socket: *mut c::socket) -> Self {
        Self(socket, PhantomData)
    }

    pub(crate) fn endpoint(self, buffer: &mut Buffer) -> Endpoint<'_> {
        let mut facts = MaybeUninit::uninit();
        // SAFETY: By the invariant, and a socket holds its `sock` until it is closed. The shim fills every field.
        let (sock, c::bt_sock { family, sort, protocol, local_port, remote_port, locks, state }) = unsafe {
            let sock = (*self.0).sk;
            if sock.is_null() {
                return Endpoint::Other("");
            }
            c::bt_sock(sock, facts.as_mut_ptr());
            (sock as usize, facts.assume_init())
        };
        match u32::from(family) {
            c::AF_INET | c::AF_INET6 => {
                let protocol = match (sort.into(), protocol.into()) {
                    (c::BT_SOCK_STREAM, c::IPPROTO_TCP | c::IPPROTO_MPTCP) => "tcp",
                    (c::BT_SOCK_DGRAM, c::IPPROTO_UDP) => "udp",
                    _ => return Endpoint::Other("ip"),
                };
                let is_chosen = u32::from(locks) & c::SOCK_BINDPORT_LOCK != 0 || u32::from(state) != c::TCP_CLOSE;
                Endpoint::Internet { protocol, local_port: if is_chosen { local_port } else { 0 }, remote_port }
            }
            c::AF_UNIX => {
                let peer = || peek_word(sock + c::BT_UNIX_PEER);
                // A socket holds its peer, so one that is the same afterwards was not freed meanwhile.
                let before = peer();
                let of_peer = before.and_then(|peer| unix_name(peer, buffer)).filter(|_| peer() == before);
                let length = of_peer.or_else(|| unix_name(sock, buffer));
                Endpoint::Unix(buffer.get(..length.unwrap_or(0)).unwrap_or_default())
            }
            c::AF_NETLINK => Endpoint::Netlink(protocol),
            c::AF_PACKET => Endpoint::Other("packet"),
            c::AF_VSOCK => Endpoint::Other("vsock"),
            _ => Endpoint::Other(""),
        }
    }
}

/// Copies the name of a Unix socket that may have been freed, and returns its length.
fn unix_name(sock: usize, buffer: &mut Buffer) -> Option<usize> {
    const PATH: usize = offset_of!(c::sockaddr_un, sun_path);
    let address = peek_word(sock.wrapping_add(c::BT_UNIX_ADDRESS))?;
    let length = u32::from_ne_bytes(string::peek(address.wrapping_add(offset_of!(c::unix_address, len)))?) as usize;
    let name = buffer.get_mut(..length.checked_sub(PATH)?)?;
    string::peek_into(address.wrapping_add(offset_of!(c::unix_address, name) + PATH), name).then_some(name.len())
}
