//! The times that programs put at the start of a line.

use crate::trace::{MILLISECOND, Nanos, SECOND};

pub const DAY: Nanos = 24 * 60 * 60 * SECOND;

/// A time on some clock other than the kernel's. A date is left out, since only differences matter.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Stamp {
    pub time: Nanos,
    /// What its last digit stands for.
    pub step: Nanos,
    /// Otherwise it counts from some start.
    pub is_of_day: bool,
}

/// `12.345` and what follows it.
pub fn seconds(text: &str) -> Option<(Stamp, &str)> {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let (whole, rest) = text.split_at(digits(text));
    let time = whole.parse::<Nanos>().ok().filter(|&seconds| seconds < 1 << 32)? * SECOND;
    match rest.strip_prefix(['.', ',']).map(|rest| rest.split_at(digits(rest))) {
        Some((fraction, rest)) if (1..=9).contains(&fraction.len()) => {
            let step = SECOND / 10_u64.pow(fraction.len() as u32);
            Some((Stamp { time: time + fraction.parse::<Nanos>().ok()? * step, step, is_of_day: false }, rest))
        }
        _ => Some((Stamp { time, step: SECOND, is_of_day: false }, rest)),
    }
}

/// The kernel's `[   12.345678]`, from its bracket on. `dmesg -d` and some vendors add to what the brackets hold.
pub fn of_kernel(text: &str) -> Option<(Nanos, &str)> {
    let (stamp, rest) = seconds(text.strip_prefix('[')?.trim_ascii_start()).filter(|found| found.0.step == 1000)?;
    if let Some(rest) = rest.strip_prefix(']') {
        return Some((stamp.time, rest));
    }
    let (more, rest) = rest.split_once(']')?;
    more.trim_start().starts_with(['<', '/', '@', ',']).then_some((stamp.time, rest))
}

/// That of syslog, the journal, `dmesg -T`, logcat, `ts`, grabserial or a terminal program, and what follows it.
pub fn of_other(line: &str) -> Option<(Stamp, &str)> {
    let Some(inside) = line.strip_prefix('[') else {
        let (stamp, rest) = time_of_day(line).or_else(|| seconds(line).filter(|found| found.0.step <= MILLISECOND))?;
        // A zone may follow, as in `+01:00` or ` UTC`.
        let (zone, rest) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
        let is_zone = zone.bytes().all(|byte| byte.is_ascii_digit() || b"+-:Z>".contains(&byte))
            && (zone == ":" || !zone.starts_with(':'));
        return is_zone.then(|| (stamp, rest.strip_prefix("UTC ").unwrap_or(rest)));
    };
    let (inside, rest) = inside.split_once(']')?;
    let total_and_delta = || {
        let (total, delta) = seconds(inside.trim_start())?;
        seconds(delta.strip_prefix(' ')?.trim_start()).filter(|delta| delta.1.is_empty()).map(|_| total)
    };
    let alone =
        || seconds(inside.trim()).filter(|found| found.1.is_empty() && found.0.step < SECOND).map(|found| found.0);
    Some((total_and_delta().or_else(|| Some(time_of_day(inside)?.0)).or_else(alone)?, rest))
}

/// `HH:MM:SS`, after nothing but a date.
fn time_of_day(text: &str) -> Option<(Stamp, &str)> {
    let colon = memchr::memchr(b':', &text.as_bytes()[..text.len().min(32)])?;
    let (date, time) = text.split_at_checked(colon.checked_sub(2)?)?;
    let is_of_date = |word: &str| {
        let letters = word.chars().filter(|c| c.is_alphabetic()).count();
        letters <= 4
            && (letters <= 1 || !word.contains(|c: char| c.is_ascii_digit()))
            && !word.contains(['[', '<', '='])
    };
    let is_digit = |c: char| c.is_ascii_digit();
    if !date.split(' ').all(is_of_date) || date.ends_with(is_digit) || !(date.is_empty() || date.contains(is_digit)) {
        return None;
    }
    let number = |at: usize| time.get(at..at + 2)?.parse::<Nanos>().ok();
    let (stamp, rest) = seconds(time.get(5..)?.strip_prefix(':')?).filter(|found| found.0.time <= 61 * SECOND)?;
    Some((Stamp { time: (number(0)? * 60 + number(3)?) * 60 * SECOND + stamp.time, is_of_day: true, ..stamp }, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_programs_stamp_gives_its_time_and_its_step() {
        let ten = 36_000 * SECOND;
        for (line, time, step) in [
            ("Jan  2 10:00:01 x", ten + SECOND, SECOND),
            ("févr. 02 10:00:00.500000 x", ten + SECOND / 2, 1000),
            ("2024-01-02T10:00:00,250000+01:00 x", ten + SECOND / 4, 1000),
            ("Tue 2024-01-02 10:00:00 UTC x", ten, SECOND),
            ("[Tue Jan  2 10:00:00 2024] x", ten, SECOND),
            ("[2024-01-02 10:00:00.100] x", ten + SECOND / 10, 1_000_000),
            ("[7.000000 0.200000] x", 7 * SECOND, 1000),
            ("7.250 x", 29 * SECOND / 4, 1_000_000),
        ] {
            let (stamp, rest) = of_other(line).expect(line);
            assert_eq!((stamp.time, stamp.step, rest.trim()), (time, step, "x"), "{line}");
        }
    }

    #[test]
    fn a_time_or_an_address_within_a_message_is_no_stamp() {
        for line in [
            "pci 0000:00:14.0: x",
            "U-Boot 2024.01 (Jan 02 2024 - 10:00:00)",
            "00:11:22:33:44:55 up",
            "20.000s a",
            "2.5 KiB/s",
        ] {
            assert_eq!(of_other(line), None, "{line}");
        }
    }
}
