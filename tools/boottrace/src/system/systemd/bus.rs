//! A connection to systemd's D-Bus interface that needs no bus daemon, and never waits for ever.

use dbus::Message;
use dbus::arg::{Arg, Get, Variant};
use dbus::channel::Channel;
use rustc_hash::FxHashMap;
use std::fmt::Write;
use std::time::{Duration, Instant};

/// Where systemctl asks, as root.
const ADDRESS: &str = "unix:path=/run/systemd/private";
const NAME: &str = "org.freedesktop.systemd1";
pub const MANAGER: &str = "/org/freedesktop/systemd1";
/// For each answer. PID 1 may be what hangs.
const PATIENCE: Duration = Duration::from_secs(5);
const FIRST_PING: Duration = Duration::from_millis(4);

pub struct Bus(Channel);

/// The path of a unit's object. systemd loads the unit if it has to.
pub fn path_of(unit: &str) -> String {
    let mut path = format!("{MANAGER}/unit/");
    for (index, byte) in unit.bytes().enumerate() {
        if byte.is_ascii_alphabetic() || (index > 0 && byte.is_ascii_digit()) {
            path.push(byte.into());
        } else {
            let _ = write!(path, "_{byte:02x}");
        }
    }
    path
}

impl Bus {
    /// `None` if init is not systemd, or does not answer.
    pub fn open() -> Option<Self> {
        let (channel, deadline) = (Channel::open_private(ADDRESS).ok()?, Instant::now() + PATIENCE);
        // If a call arrives together with the end of the greeting, systemd overlooks it until more comes.
        for doubling in 0.. {
            channel.send(Message::new_method_call(NAME, MANAGER, "org.freedesktop.DBus.Peer", "Ping").ok()?).ok()?;
            let until = deadline.min(Instant::now() + FIRST_PING * 2u32.pow(doubling));
            while let Some(left) = until.checked_duration_since(Instant::now()) {
                if channel.blocking_pop_message(left).ok()?.is_some_and(|message| message.get_reply_serial().is_some())
                {
                    return Some(Self(channel));
                }
            }
            deadline.checked_duration_since(Instant::now())?;
        }
        None
    }

    /// Sends all of `calls` before it waits for the first answer.
    fn ask(&self, calls: impl Iterator<Item = Option<Message>>) -> Option<Vec<Message>> {
        let serials = calls.map(|call| self.0.send(call?).ok()).collect::<Option<Vec<_>>>()?;
        let (mut answers, mut deadline) = (FxHashMap::default(), Instant::now() + PATIENCE);
        while answers.len() < serials.len() {
            let message = self.0.blocking_pop_message(deadline.checked_duration_since(Instant::now())?).ok()?;
            // The rest answer pings or are signals, which systemd sends to every direct connection.
            let answer = message.and_then(|message| Some((message.get_reply_serial()?, message)));
            if let Some((serial, answer)) = answer.filter(|answer| serials.binary_search(&answer.0).is_ok()) {
                answers.insert(serial, answer);
                deadline = Instant::now() + PATIENCE;
            }
        }
        serials.iter().map(|serial| answers.remove(serial)).collect()
    }

    /// Calls a method of the manager that takes nothing.
    pub fn call<T: Arg + for<'a> Get<'a>>(&self, method: &str) -> Option<T> {
        let call = Message::new_method_call(NAME, MANAGER, format!("{NAME}.Manager"), method).ok();
        self.ask([call].into_iter())?.pop()?.read1().ok()
    }

    /// One property of each of `paths`, or its default for an object that lacks it. All of an object's at once
    /// would cost systemd many times as much.
    pub fn get<T: Default + for<'a> Get<'a>>(
        &self,
        paths: impl Iterator<Item = String>,
        interface: &str,
        property: &str,
    ) -> Option<Vec<T>> {
        let interface = format!("{NAME}.{interface}");
        let call = |path| Message::new_method_call(NAME, path, "org.freedesktop.DBus.Properties", "Get").ok();
        let answers = self.ask(paths.map(|path| Some(call(path)?.append2(&interface, property))))?;
        Some(
            answers.iter().map(|answer| answer.get1::<Variant<T>>().map(|value| value.0).unwrap_or_default()).collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_units_path_escapes_all_but_letters_and_later_digits() {
        assert_eq!(super::path_of(r"9p-a\x2d1.mount"), "/org/freedesktop/systemd1/unit/_39p_2da_5cx2d1_2emount");
    }
}
