//! A wait as the module writes it. Most events are waits, so these are kept as numbers and not as text.

use super::fields::{leading_number, write_number};
use super::record::{Cause, Wait};

impl Wait {
    /// Reads the kind and the fields, if [`Self::write_to`] would give back all that they say.
    pub(super) fn read_exactly(text: &str) -> Option<Self> {
        let (asleep_ns, rest) = leading_number(text.strip_prefix("wait asleep_ns=")?)?;
        let (uninterruptible, rest) = leading_number(rest.strip_prefix(" uninterruptible=")?)?;
        let rest = rest.strip_prefix(" cause=")?;
        let (cause, rest) = rest.split_at(rest.bytes().position(|byte| byte == b' ')?);
        let (by, rest) = leading_number(rest.strip_prefix(" by=")?)?;
        let (queued_ns, rest) = leading_number(rest.strip_prefix(" queued_ns=")?)?;
        let (cause, by) = (Some(Cause::named(cause)?), by.try_into().ok()?);
        let wait = Self { asleep_ns, uninterruptible: uninterruptible == 1, cause, by, queued_ns };
        (rest.is_empty() && uninterruptible <= 1).then_some(wait)
    }

    pub(super) fn write_to(&self, line: &mut String) {
        write_number(line, "wait asleep_ns=", self.asleep_ns);
        write_number(line, " uninterruptible=", self.uninterruptible.into());
        line.push_str(" cause=");
        line.push_str(self.cause.map_or("", Cause::label));
        write_number(line, " by=", self.by.into());
        write_number(line, " queued_ns=", self.queued_ns);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::Record;

    #[test]
    fn only_a_wait_that_would_be_written_back_whole_is_kept_as_numbers() {
        let wait = Wait { asleep_ns: 1, uninterruptible: true, cause: Some(Cause::Task), by: 2, queued_ns: 3 };
        let (declared, mut written) = (Record::Wait(wait.clone()).to_string(), String::new());
        wait.write_to(&mut written);
        assert_eq!((Wait::read_exactly(&declared), &written), (Some(wait), &declared));
        for (from, to) in [("=3", "=3 site=4"), ("task", "novel"), ("ible=1", "ible=2"), ("by=2", "by=4294967296")] {
            assert_eq!(Wait::read_exactly(&declared.replace(from, to)), None, "{to}");
        }
    }
}
