//! One row for each span.

use crate::analysis::blame::all_spans;
use crate::render::blame::worded;
use crate::timeline::Timeline;
use crate::trace::milliseconds;
use std::io::{self, Write};

/// Text that a spreadsheet will not take for a formula.
fn cell(text: Option<&str>) -> String {
    let text = text.unwrap_or_default();
    format!(
        "{}{text}",
        if text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) { "'" } else { "" }
    )
}

pub fn write(out: &mut dyn Write, timeline: &Timeline) -> io::Result<()> {
    // The caller must be able to tell a broken pipe from other errors.
    write_table(out, timeline).map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    })
}

fn write_table(out: &mut dyn Write, timeline: &Timeline) -> csv::Result<()> {
    let mut table = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(out);
    table.write_record([
        "phase",
        "kind",
        "name",
        "start_ms",
        "ms",
        "self_ms",
        "critical",
        "unfinished",
        "daemon",
        "unit",
        "pid",
        "detail",
        "cpu_ms",
    ])?;
    for (phase, row) in all_spans(timeline) {
        let [start, length, own, cpu] = [row.start, Some(row.length), Some(row.own), row.cpu]
            .map(|time| time.map(|time| format!("{:.3}", milliseconds(time))));
        let (name, unit, detail) =
            (cell(Some(&row.name)), cell(row.unit.as_deref()), cell(worded(&row).detail.as_deref()));
        table.serialize((
            phase,
            row.kind,
            name,
            start,
            length,
            own,
            row.critical,
            row.unfinished,
            row.daemon,
            unit,
            row.pid,
            detail,
            cpu,
        ))?;
    }
    Ok(table.flush()?)
}
