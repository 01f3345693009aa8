// SPDX-License-Identifier: GPL-2.0

//! Says what a sleeping thread is waiting for.

use super::{privacy::public_part, symbols};
use crate::record::{awaited::Awaited, event::TEXT_MAX, text::Line};
use crate::sys::open_files::{File, OpenFiles, Sort};
use crate::sys::socket::Endpoint;
use crate::sys::string::{until_nul, Buffer};
use crate::sys::{blocked::Call, stack, task::Task};

/// Prefixes of functions that only sleep for their callers, beside those that the kernel marks as the scheduler's.
const SLEEPERS: [&[u8]; 8] = [
    b"msleep",
    b"usleep_range",
    b"poll_schedule_",
    b"wait_woken",
    b"__switch_to",
    b"rt_mutex_",
    b"__rt_mutex_",
    b"rwbase_",
];
/// The descriptors that are searched, with the task's locks held, for those that it polls.
const DESCRIPTORS_MAX: u32 = 1024;
const LISTED_MAX: usize = 3;
/// Where the ports that Linux hands out to clients start, by default.
const CLIENT_PORTS: u16 = 32768;

/// One byte more than a record holds, so that the record knows when it is cut.
pub(super) type Object = Line<{ TEXT_MAX + 1 }>;

/// The innermost function that says something.
pub(super) fn site(task: Task<'_>) -> Line<96> {
    symbols::first_not_of(stack::save(task, &mut [0; 4]), &SLEEPERS)
}

/// The sort of thing that a system call waits for, where that takes no look at its files.
pub(super) fn by_call(call: Call) -> Awaited {
    match call {
        Call::Sleep => Awaited::Sleep,
        Call::Wait | Call::Fork => Awaited::Child,
        Call::Futex => Awaited::Futex,
        Call::Signal => Awaited::Signal,
        Call::Random => Awaited::Entropy,
        Call::Lock(_) => Awaited::Lock,
        Call::Poll | Call::Epoll(_) => Awaited::Events,
        Call::Transfer(_) | Call::Other => Awaited::Other,
    }
}

/// What a thread that is asleep in `site` waits for. Its name, if it has one, goes in `object`.
pub(super) fn describe(task: Task<'_>, site: &[u8], uninterruptible: bool, object: &mut Object) -> Awaited {
    if task.dumps_core() {
        return Awaited::CoreDump;
    }
    let buffer = &mut [0; 256];
    if let Some(name) = task.name_in_lookup(buffer) {
        object.add(public_part(name));
        return match site {
            _ if site.starts_with(b"wait_for_partner") || site.starts_with(b"fifo_open") => Awaited::Fifo,
            _ if site.starts_with(b"tty_") => Awaited::Terminal,
            _ => Awaited::File,
        };
    }
    let (call, mut awaited) = (task.system_call(), Awaited::Other);
    match call {
        Call::Transfer(descriptor) | Call::Lock(descriptor) => task.with_files(&mut |files| {
            if let Some(file) = files.get(descriptor) {
                let word = name(file, buffer, object).unwrap_or(Awaited::Other);
                awaited = match call {
                    Call::Lock(_) => Awaited::Lock,
                    // Its wait may have begun before the hooks on locks were armed.
                    _ if site.starts_with(b"percpu_rwsem_wait") && file.is_frozen() => Awaited::Frozen,
                    _ => word,
                };
            }
        }),
        Call::Fork if site.starts_with(b"kernel_clone") || site.starts_with(b"wait_for_vfork") => {
            return Awaited::Child
        }
        // Something else has held up the call, such as a page fault.
        _ if uninterruptible => {}
        Call::Sleep | Call::Wait | Call::Futex | Call::Signal | Call::Random => return by_call(call),
        Call::Poll => {
            awaited = Awaited::Events;
            if let Some(polled) = task.polled() {
                task.with_files(&mut |files| {
                    let (word, found) = name_all(files, &|file| file.is_among(&polled), buffer, object);
                    awaited = if found >= polled.count { word } else { Awaited::Events };
                });
            }
        }
        Call::Epoll(descriptor) => task.with_files(&mut |files| {
            if let Some(epoll) = files.get(descriptor) {
                let (word, _) = name_all(files, &|file| file.is_watched_by(epoll), buffer, object);
                awaited = if files.limit() <= DESCRIPTORS_MAX { word } else { Awaited::Events };
            }
        }),
        Call::Fork | Call::Other => {}
    }
    awaited
}

/// The file with the highest descriptor, which is usually the last that a thread opened.
pub(super) fn newest_file(task: Task<'_>, object: &mut Object) {
    task.with_files(&mut |files| {
        let mut own = (3..files.limit().min(DESCRIPTORS_MAX)).rev().filter_map(|descriptor| files.get(descriptor));
        if let Some(file) = own.find(|file| matches!(file.sort(), Sort::Named)) {
            name(file, &mut [0; 256], object);
        }
    });
}

/// Lists the first few files that are `watched`. Returns the word for all of them, and how many it came across.
#[inline(never)]
fn name_all(
    files: OpenFiles<'_>,
    watched: &dyn Fn(File<'_>) -> bool,
    buffer: &mut Buffer,
    list: &mut Object,
) -> (Awaited, usize) {
    let (mut awaited, mut listed, mut has_signals) = (None, 0, false);
    let (mut found, mut seen) = (0, [None; 16]);
    for file in (0..files.limit().min(DESCRIPTORS_MAX)).filter_map(|descriptor| files.get(descriptor)) {
        // Several descriptors may be of one file.
        if !watched(file) || seen.contains(&Some(file)) {
            continue;
        }
        let Some(place) = seen.get_mut(found).filter(|_| listed < LISTED_MAX) else {
            return (Awaited::Events, found);
        };
        (*place, found) = (Some(file), found + 1);
        let mut object = Object::default();
        match name(file, buffer, &mut object) {
            // An event loop has these whatever it waits for.
            None => {}
            Some(Awaited::Signal) => has_signals = true,
            Some(word) => {
                awaited = Some(if awaited.is_some() || word == Awaited::Other { Awaited::Events } else { word });
                if !object.is_empty() {
                    list.add(if listed == 0 { b"" } else { b", " });
                    list.add(&object);
                    listed += 1;
                }
            }
        }
    }
    (awaited.unwrap_or(if has_signals && found == 1 { Awaited::Signal } else { Awaited::Events }), found)
}

/// Writes a file's name and returns its word. A timer or a counter of events has neither.
#[inline(never)]
fn name(file: File<'_>, buffer: &mut Buffer, object: &mut Object) -> Option<Awaited> {
    let awaited = match file.sort() {
        Sort::Fifo => Awaited::Fifo,
        Sort::Terminal => Awaited::Terminal,
        Sort::Named => Awaited::File,
        Sort::Pipe => return Some(Awaited::Pipe),
        Sort::Socket(socket) => {
            name_endpoint(socket.endpoint(buffer), object);
            return Some(Awaited::Socket);
        }
        Sort::Anonymous(name) => {
            return match until_nul(&name) {
                b"[eventfd]" | b"[timerfd]" => None,
                b"[signalfd]" => Some(Awaited::Signal),
                _ => Some(Awaited::Other),
            }
        }
    };
    object.add(public_part(file.path(buffer)));
    Some(awaited)
}

fn name_endpoint(endpoint: Endpoint<'_>, object: &mut Object) {
    let (protocol, name, port): (&str, &[u8], u16) = match endpoint {
        Endpoint::Internet { protocol, local_port, remote_port } => {
            let serves = remote_port == 0 || (remote_port >= CLIENT_PORTS && (1..CLIENT_PORTS).contains(&local_port));
            (protocol, b"", if serves { local_port } else { remote_port })
        }
        // An abstract name is any bytes that a program likes, so only one that is shaped like a path is shown.
        Endpoint::Unix([0, name @ ..]) => match public_part(until_nul(name)) {
            b"" => ("unix", b"", 0),
            path => return [b"unix @", path].into_iter().for_each(|part| object.add(part)),
        },
        Endpoint::Unix(path) => ("unix", public_part(until_nul(path)), 0),
        Endpoint::Netlink(0) => ("netlink", b"route", 0),
        Endpoint::Netlink(9) => ("netlink", b"audit", 0),
        Endpoint::Netlink(15) => ("netlink", b"uevent", 0),
        Endpoint::Netlink(16) => ("netlink", b"generic", 0),
        Endpoint::Netlink(protocol) => ("netlink", b"", protocol),
        Endpoint::Other(family) => (family, b"", 0),
    };
    object.add(protocol.as_bytes());
    if port != 0 || !name.is_empty() {
        object.add(b" ");
        object.add(name);
    }
    if port != 0 {
        object.push_number(port.into());
    }
}
