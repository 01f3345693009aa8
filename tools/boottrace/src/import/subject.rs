//! Reads a span as the console names it, by the wordings that each kind declares.

use crate::trace::Kind;
use crate::trace::text::split_symbol;

#[derive(PartialEq, Debug)]
pub struct Subject<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub text: &'a str,
}

impl<'a> Subject<'a> {
    pub fn parse(subject: &'a str) -> Option<Self> {
        Kind::recorded().find_map(|(kind, format)| {
            let (name, text) = format.wordings.iter().find_map(|wording| fit(wording, subject))?;
            format.only.is_none_or(|texts| texts.contains(&text)).then_some(Self { kind, name, text })
        })
    }
}

/// The name and the text with which `wording` gives `subject`.
fn fit<'a>(wording: &str, subject: &'a str) -> Option<(&'a str, &'a str)> {
    let Some((opening, holes)) = wording.split_once('{') else {
        return (wording == subject).then_some(("", ""));
    };
    if opening.is_empty() && !is_function(subject) {
        return None;
    }
    let (mut rest, mut name, mut text) = (subject.strip_prefix(opening)?, "", "");
    // From the right, since the first hole holds a path or a process's name, which may contain anything.
    let mut holes = holes.rsplit('{').filter_map(|hole| hole.split_once('}')).peekable();
    rest = rest.strip_suffix(holes.peek()?.1)?;
    while let Some((hole, _)) = holes.next() {
        let value;
        (rest, value) = holes.peek().map_or(Some(("", rest)), |(_, between)| rest.rsplit_once(between))?;
        match hole {
            "name" => name = value,
            "text" => text = value,
            _ => _ = value.parse::<u32>().ok()?,
        }
    }
    Some((name, text))
}

/// Whether it is a bare symbol, and not what is left of a wording that was cut short.
fn is_function(subject: &str) -> bool {
    let function = split_symbol(subject).0;
    let mut wordings = Kind::recorded().flat_map(|(_, format)| format.wordings);
    !function.contains(' ') && !wordings.any(|wording| wording.starts_with(function))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_declared_wording_reads_back_as_its_own_kind() {
        for (kind, format) in Kind::recorded().filter(|(kind, _)| !matches!(kind, Kind::Gap | Kind::Quirk)) {
            assert!(!format.wordings.is_empty(), "{kind:?}");
            for wording in format.wordings {
                let given = |hole, value| if wording.contains(hole) { value } else { "" };
                let (name, text) =
                    (given("{name}", "a b"), given("{text}", format.only.map_or("f [m]", |only| only[0])));
                let printed = wording.replace("{name}", name).replace("{text}", text).replace("{tid}", "7");
                assert_eq!(Subject::parse(&printed), Some(Subject { kind, name, text }), "{printed}");
            }
        }
    }

    #[test]
    fn a_path_may_hold_the_words_that_follow_it() {
        let subject = Subject::parse("mount of /mnt/a (b) (ext4)").unwrap();
        assert_eq!((subject.text, subject.name), ("/mnt/a (b)", "ext4"));
    }

    #[test]
    fn a_wording_that_is_cut_short_is_not_taken_for_a_sleep() {
        for cut in ["", "shutd", "unmount", "probe of device a (dri", "command a[1"] {
            assert_eq!(Subject::parse(cut), None, "{cut}");
        }
    }
}
