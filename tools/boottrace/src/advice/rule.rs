//! What a rule finds.

use crate::analysis::what_if::{Change, Predictor};
use crate::render::what_if::Advice;
use crate::timeline::threads::Name;
use crate::trace::{Kind, Nanos};
use std::borrow::Cow;

pub struct Rule {
    /// Its name in JSON.
    pub id: &'static str,
    /// Where its cure is documented.
    pub source: &'static str,
    /// Whether the cure only moves or shortens what the prediction takes away.
    pub is_partial: bool,
    pub find: fn(&Predictor<'_>) -> Vec<Case>,
}

/// One thing in a trace that a rule is about.
pub struct Case {
    pub name: Name,
    pub kind: Kind,
    /// The recorded time that is at stake.
    pub length: Nanos,
    pub change: Change,
    /// What to do, in a few words that go before the name.
    pub action: &'static str,
    pub evidence: String,
    pub how: String,
    pub gives_up: String,
}

/// A case, or something that has only a cost.
pub struct Found {
    pub name: Name,
    pub kind: Kind,
    pub length: Nanos,
    pub change: Change,
    pub advice: Option<Advice>,
}

impl Rule {
    pub fn found(&self, predictor: &Predictor<'_>) -> impl Iterator<Item = Found> {
        let Self { id, source, is_partial, find } = *self;
        find(predictor).into_iter().map(move |Case { name, kind, length, change, action, evidence, how, gives_up }| {
            let advice = Advice { rule: id, source, is_partial, action, evidence, how, gives_up };
            Found { name, kind, length, change, advice: Some(advice) }
        })
    }
}

/// As one word of a shell's. No name in a trace has a NUL.
pub fn quoted(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or("''".into())
}

/// `systemctl VERB UNIT`, between backquotes.
pub fn systemctl(verb: &str, unit: &str) -> String {
    format!("`systemctl {verb} {}{}`", if unit.starts_with('-') { "-- " } else { "" }, quoted(unit))
}

/// The command that shows what a unit logged, between backquotes.
pub fn journal(unit: &str, boot: &str) -> String {
    format!("`journalctl -b{boot} --unit={}`", quoted(unit))
}

/// How to set a kernel parameter, if `name` can stand in one and in a boot loader's script as it is.
pub fn parameter(form: &str, name: &str) -> Option<String> {
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    is_plain.then(|| format!("Add `{}` to the kernel's command line", form.replace("NAME", name)))
}
