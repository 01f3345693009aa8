//! Fits a report's lines to the screen.

use regex_lite::{Captures, Regex};
use std::io::{self, Write};
use textwrap::{Options, WordSeparator, WordSplitter};

pub(super) const WIDTH: usize = 100;
/// That of what goes on from a row.
pub(super) const ROW_INDENT: usize = 19;
/// Stands for the space within an amount or a command, which is no place to break.
const TIE: &str = "\u{2007}";

/// What `write` writes, as the screen would have it.
pub(super) fn lines(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Vec<String>> {
    let (mut text, mut wrapped) = (Vec::new(), Vec::new());
    write(&mut text)?;
    write_wrapped(&mut wrapped, &String::from_utf8_lossy(&text))?;
    Ok(String::from_utf8_lossy(&wrapped).lines().map(str::to_owned).collect())
}

/// Breaks only between words, so that a name stays whole.
pub(super) fn write_wrapped(out: &mut dyn Write, text: &str) -> io::Result<()> {
    let command = Regex::new("`[^`]*`").map_err(io::Error::other)?;
    let amount = Regex::new(r"(\d) (m?s|[KM]iB)\b").map_err(io::Error::other)?;
    for line in text.lines() {
        if line.len() <= WIDTH {
            writeln!(out, "{line}")?;
            continue;
        }
        let words = line.trim_start();
        let own = line.len() - words.len();
        let is_row = own > 0 && words.starts_with(|first: char| first.is_ascii_digit());
        let indent = " ".repeat(if is_row || own == ROW_INDENT { ROW_INDENT } else { own + 2 });
        let options = Options::new(WIDTH)
            .initial_indent(&line[..own])
            .subsequent_indent(&indent)
            .break_words(false)
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation);
        let words = command.replace_all(words, |found: &Captures<'_>| found[0].replace(' ', TIE));
        let words = amount.replace_all(&words, format!("${{1}}{TIE}$2"));
        writeln!(out, "{}", textwrap::fill(&words, options).replace(TIE, " "))?;
    }
    Ok(())
}
