//! Keeps addresses and private paths in the names of units out of traces.

use super::private_names::private_from;
use crate::trace::Record;
use crate::trace::record::{Activation, JobEnd, JobPending, JobStart, Order, UnitFailed, UnitRestart};
use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher, RandomState};
use std::sync::LazyLock;

/// A unit's name up to any address or private path in it, then a tag for the rest, and its type.
pub fn unit(name: &str) -> Cow<'_, str> {
    // The next boot needs the same key, to add what the journal kept of this one.
    static KEY: LazyLock<u128> = LazyLock::new(|| {
        let id = std::fs::read_to_string("/etc/machine-id").unwrap_or_default();
        u128::from_str_radix(id.trim(), 16).unwrap_or_else(|_| RandomState::new().hash_one(()).into())
    });
    unit_with_key(name, &KEY)
}

/// Without a key, every address could be tried against the tag.
fn unit_with_key<'a>(name: &'a str, key: &u128) -> Cow<'a, str> {
    let Some((public, hidden)) = private_from(name.as_bytes()).and_then(|cut| name.split_at_checked(cut)) else {
        return name.into();
    };
    #[expect(deprecated, reason = "its successor takes no key, and may change between releases")]
    let mut hasher = std::hash::SipHasher::new_with_keys(*key as u64, (key >> 64) as u64);
    hasher.write(name.as_bytes());
    let (tag, unit_type) = (hasher.finish() as u32, hidden.rfind('.').map_or("", |dot| &hidden[dot..]));
    format!("{public}#{tag:08x}{unit_type}").into()
}

/// One of systemd's facts, with each unit as a trace may name it.
pub fn fact(mut record: Record<'_>) -> Record<'_> {
    if let Record::Order(Order { after, before, wants, needs, .. }) = &mut record {
        for list in [after, before, wants, needs] {
            let mut units: Vec<_> = list.split(' ').map(unit).collect();
            // Two saves of a boot then say the same, and the order tells nothing of what is hidden.
            units.sort();
            *list = units.join(" ").into();
        }
    }
    if let Record::JobStart(JobStart { unit: name, .. })
    | Record::JobEnd(JobEnd { unit: name, .. })
    | Record::JobPending(JobPending { unit: name, .. })
    | Record::Activation(Activation { unit: name, .. })
    | Record::UnitFailed(UnitFailed { unit: name, .. })
    | Record::UnitRestart(UnitRestart { unit: name })
    | Record::Order(Order { unit: name, .. }) = &mut record
    {
        *name = unit(name).into_owned().into();
    }
    record
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_depends_on_the_key_and_does_not_change_between_releases() {
        assert_eq!(unit_with_key("home-ann.mount", &1), "home-#6da5293f.mount");
        assert_ne!(unit_with_key("home-ann.mount", &1), unit_with_key("home-ann.mount", &(1 | (1 << 64))));
    }

    #[test]
    fn an_order_names_its_units_as_their_own_facts_do() {
        let (after, needs) = ("z.target home-b.mount".into(), "home-b.mount".into());
        let order = Order { unit: "tmp-a.mount".into(), after, needs, ..Order::default() };
        let (own, other) = (unit("tmp-a.mount"), unit("home-b.mount"));
        let shown = format!(r#"order unit="{own}" after="{other} z.target" before="" wants="" needs="{other}""#);
        assert_eq!(fact(Record::Order(order)).to_string(), shown);
    }
}
