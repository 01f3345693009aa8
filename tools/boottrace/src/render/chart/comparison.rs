//! Two sets of boots side by side, as a page with no script.

use super::style::{markup, style_sheet};
use crate::analysis::compare::{Comparison, Row};
use crate::render::compare::{side, title, verdict};
use crate::render::text::counted;
use std::io::{self, Write};

const ROWS_MAX: usize = 500;

pub fn write(out: &mut dyn Write, comparison: &Comparison, notes: &[String]) -> io::Result<()> {
    let Comparison { rows, base_boots, new_boots } = comparison;
    let sides = format!("{} against {base_boots}", counted(*new_boots, "boot"));
    let heading = match comparison.can_judge() {
        true => format!("{} in {sides}", counted(comparison.regressions(), "regression")),
        false => sides,
    };
    let head = include_str!("page/page.html").split("<title>").next().unwrap_or_default();
    writeln!(out, "{head}<title>{heading}</title>\n<style>{}</style>\n</head>", style_sheet())?;
    writeln!(out, "<body>\n<main>\n<h1>{heading}</h1>\n<ul id=\"notes\">")?;
    let hidden = (rows.len() > ROWS_MAX).then(|| format!("--all and --json list {} more.", rows.len() - ROWS_MAX));
    notes.iter().chain(&hidden).try_for_each(|note| writeln!(out, "<li>{}</li>", markup(note)))?;
    let columns =
        ["Verdict", "Name", "Kind", "Change, ms", "Base, ms", "New, ms"].map(|name| format!("<th>{name}</th>"));
    writeln!(out, "</ul>\n<table class=\"sides\">\n<thead><tr>{}</tr></thead>\n<tbody>", columns.concat())?;
    let longest = rows.iter().map(|row| row.base_ms.max(row.new_ms)).fold(f64::MIN_POSITIVE, f64::max);
    rows.iter().take(ROWS_MAX).try_for_each(|row| write_row(out, row, longest))?;
    writeln!(
        out,
        "</tbody>\n</table>\n<p>A bar has a warm colour if its span is on the critical path.</p>\n</main>\n</body>\n</html>"
    )
}

fn write_row(out: &mut dyn Write, row: &Row, longest: f64) -> io::Result<()> {
    let bar = |ms: f64, spread| {
        let (width, tone) = (100.0 * ms / longest, if row.critical { "critical" } else { "untraced" });
        format!(
            "<td class=\"side\">{}<div style=\"width:{width:.1}%;background:var(--{tone})\"></div></td>",
            side(ms, spread)
        )
    };
    writeln!(
        out,
        "<tr><td{}>{}</td><td>{}</td><td>{}</td><td>{:+.0}</td>{}{}</tr>",
        if row.regressed { " class=\"alarm\"" } else { "" },
        verdict(row),
        markup(&title(row)),
        row.kind.label(),
        row.ms,
        bar(row.base_ms, row.base_spread_ms),
        bar(row.new_ms, row.new_spread_ms)
    )
}
