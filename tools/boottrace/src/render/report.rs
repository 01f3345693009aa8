//! The report: where the time went, on one screen or as one object.

use super::blame::{Worded, worded};
use super::caveats::{self, LossJson};
use super::critical_path::{self, share, short_line, why_line};
use super::text::duration;
use super::what_if::{self, Best};
use super::{before_kernel, ending, errors, identity, json, screen, stuck, usage};
use crate::analysis::blame::Row;
use crate::analysis::critical_path::{State, Step};
use crate::analysis::findings::caveats::Caveat;
use crate::analysis::findings::ending::How;
use crate::analysis::findings::problems::Problem;
use crate::analysis::findings::{Evidence, Finding};
use crate::analysis::history::{self, Failures, LastBoot};
use crate::analysis::report::{Report, Section};
use crate::timeline::{Identity, Window};
use crate::trace::{Covers, Kind, Nanos, Phase, milliseconds};
use serde::Serialize;
use std::io::{self, Write};

const ROWS_SHOWN: usize = 5;
/// The screen that a report gives up details to fit: that of one phase, and that of a boot with its shutdown.
const LINES: usize = 24;
const LINES_FOR_BOTH: usize = 36;
/// A step of this part of its path is shown even if that does not fit.
const ALWAYS_SHOWN_SHARE: Nanos = 10;

/// How much of each path to show.
#[derive(Clone, Copy)]
struct Room {
    steps: usize,
    is_terse: bool,
}

/// What is known of the boot before the running one. Its error is only a note in this boot's report.
pub type Last = Result<Option<LastBoot>, history::Error>;

fn problem(finding: &Finding<Problem>) -> Worded<'_> {
    let mut problem = worded(&finding.what.row);
    if finding.evidence.iter().any(|evidence| matches!(evidence, Evidence::OtherFirmware(_))) {
        problem.detail = problem.detail.map(|detail| format!("{detail}; the device got another file"));
    }
    problem
}

fn history_notes(last: &Last, failures: &Failures) -> impl Iterator<Item = String> {
    let last = last.as_ref().err().map(|error| format!("Last boot: {}.", errors::message(error)));
    last.into_iter().chain(super::history::failure_notes(failures))
}

pub fn write(out: &mut dyn Write, report: &Report, last: &Last, failures: &Failures, best: &Best) -> io::Result<()> {
    let has_both = report.boot.is_some() && report.shutdown.is_some();
    let (lines, steps) = if has_both { (LINES_FOR_BOTH, 3..=4) } else { (LINES, 5..=8) };
    let fullest = Room { steps: *steps.end(), is_terse: false };
    let mut screen = Vec::new();
    for room in [fullest].into_iter().chain(steps.rev().map(|steps| Room { steps, is_terse: true })) {
        screen = screen::lines(|out| write_lines(out, report, last, failures, room))?;
        let Some(spare) = lines.checked_sub(screen.len()) else {
            screen.extend(screen::lines(|out| what_if::write_best(out, best, true))?);
            continue;
        };
        let full = screen::lines(|out| what_if::write_best(out, best, false))?;
        screen.extend(if full.len() <= spare {
            full
        } else {
            screen::lines(|out| what_if::write_best(out, best, true))?
        });
        // The changes take the place of empty lines before that of a step.
        while let Some(empty) = screen.iter().rposition(String::is_empty).filter(|_| screen.len() > lines) {
            screen.remove(empty);
        }
        if screen.len() <= lines {
            break;
        }
    }
    screen.iter().try_for_each(|line| writeln!(out, "{line}"))
}

fn write_lines(out: &mut dyn Write, report: &Report, last: &Last, failures: &Failures, room: Room) -> io::Result<()> {
    if report.ending.is_none() {
        write_present(out, report)?;
    }
    if let Ok(Some(last)) = last {
        write_last_boot(out, last)?;
    }
    if let Some(ending) = &report.ending {
        ending::write(out, "This boot", &ending.what, 8)?;
        writeln!(out)?;
    }
    writeln!(out, "{}", headline(&report.identity))?;

    let is_orderly = |how: &How| matches!(how, How::Clean { .. } | How::LoggedShutdown(_) | How::EmergencyMode(_));
    let crashed = report.ending.as_ref().is_some_and(|ending| !is_orderly(&ending.what.how));
    if let Some(shutdown) = report.shutdown.as_ref().filter(|shutdown| !(crashed && shutdown.slowest.is_empty())) {
        writeln!(out)?;
        write_section(out, shutdown, Some(if report.soft_reboot { "Soft reboot" } else { "Shutdown" }), room)?;
    }
    if let Some(boot) = &report.boot {
        writeln!(out)?;
        if let Some(time) = report.identity.before_kernel {
            let before = time.split.sum().or(time.split.loader()).filter(|_| report.identity.source.is_some());
            let total = before.map(|before| format!("; {} with the boot", duration(before + boot.window.length())));
            writeln!(out, "{}{}", before_kernel::line(time), total.unwrap_or_default())?;
        }
        let heading = match report.identity.covers {
            Some(Covers::Loader) => Some("Boot loader"),
            Some(Covers::Nothing) => None,
            _ => Some("Boot"),
        };
        write_section(out, boot, heading, room)?;
        // Otherwise the report has led with these.
        for found in boot.outstanding.iter().filter(|_| report.shutdown.is_some()).take(3) {
            stuck::write(out, "Given up after ", found, 0)?;
        }
    }
    for (index, stall) in report.stalls.iter().take(3).enumerate() {
        let place = stall.stack().iter().take(4).cloned().collect::<Vec<_>>().join(" < ");
        writeln!(
            out,
            "{}Stalled for {}",
            if index == 0 { "\n" } else { "" },
            stuck::line(&stall.what.stuck, Some(&place))
        )?;
        stuck::write_blockers(out, &stall.what.stuck, 0)?;
    }
    caveats::write(
        out,
        report.caveats.iter().map(caveats::sentence).chain(history_notes(last, failures)).collect(),
        false,
    )
}

/// Leads with what a boot or a shutdown that is under way is waiting for.
fn write_present(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let Some(section) = report.shutdown.as_ref().filter(|section| !section.window.complete).or(report.boot.as_ref())
    else {
        return Ok(());
    };
    if section.is_in_emergency {
        writeln!(out, "This boot ended in emergency mode, after {}.\n", duration(section.window.length()))?;
    } else if !section.outstanding.is_empty() {
        writeln!(out, "The {} has not finished, and is waiting for:", section.phase.label())?;
        section.outstanding.iter().take(ROWS_SHOWN).try_for_each(|found| stuck::write(out, "", found, 0))?;
        write_more(out, section.outstanding.len())?;
        writeln!(out)?;
    }
    Ok(())
}

fn write_more(out: &mut dyn Write, count: usize) -> io::Result<()> {
    match count.saturating_sub(ROWS_SHOWN) {
        0 => Ok(()),
        more => writeln!(out, "{:>16} and {more} more, which --json lists", ""),
    }
}

fn write_last_boot(out: &mut dyn Write, LastBoot { identity, ending, slowest }: &LastBoot) -> io::Result<()> {
    let date = identity::date(identity).map(|date| format!("It began at {date}. ")).unwrap_or_default();
    ending::write(out, "The last boot on record", &ending.what, 0)?;
    if let Some(row) = slowest.as_ref().filter(|_| ending.what.in_progress.is_empty()) {
        writeln!(out, "  Slowest, at {}: {} {}", duration(row.length), row.kind.label(), worded(row).title())?;
    }
    writeln!(out, "  {date}`boottrace -b -1` has more.\n")
}

fn headline(identity: &Identity) -> String {
    let parts = [
        identity::kernel(identity),
        identity::date(identity).map(|date| format!("booted {date}")),
        identity.boot_id.as_ref().map(|id| format!("id {id:.8}")),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() {
        format!("From {}", identity.source.map_or("a trace", identity::source))
    } else {
        parts.join(", ")
    }
}

fn write_section(out: &mut dyn Write, section: &Section, heading: Option<&str>, room: Room) -> io::Result<()> {
    let (length, is_traced) = (section.window.length(), section.window.traced_from.is_some());
    let parts = match &section.parts[..] {
        [] => String::new(),
        [only] => format!(", all {}", only.name),
        parts => {
            let parts: Vec<_> = parts.iter().map(|row| format!("{} {}", row.name, duration(row.length))).collect();
            format!(" = {}", parts.join(" + "))
        }
    };
    let extent = match section.window {
        Window { timed_out: true, .. } => " until tracing stopped",
        Window { complete: false, .. } => " so far",
        _ => "",
    };
    match heading {
        Some(heading) => writeln!(out, "{heading}: {}{extent}{parts}", duration(length))?,
        None => writeln!(out, "Boot: its length is not in this log")?,
    }
    if section.has_path {
        writeln!(out, "  The longest steps of the critical path:")?;
        let is_shown = |&(place, step): &(usize, &Step)| {
            place < room.steps || step.length >= length / ALWAYS_SHOWN_SHARE || step.state == State::Unexplained
        };
        for (_, step) in section.steps.iter().enumerate().filter(is_shown) {
            writeln!(out, "{}", short_line(step, length))?;
            why_line(step, length, room.is_terse).iter().try_for_each(|why| writeln!(out, "{why}"))?;
        }
        if section.own_work > 0 && section.own_work >= length / 100 {
            let (time, share) = (duration(section.own_work), share(section.own_work, length));
            writeln!(out, "  Tracing itself took {time} of it ({}).", share.trim_start())?;
        }
    }
    let slowest = match (is_traced, section.phase) {
        (false, _) => ROWS_SHOWN,
        (true, Phase::Shutdown) => 3,
        (true, _) => 0,
    };
    let (units, others): (Vec<_>, Vec<_>) = section.slowest.iter().partition(|row| row.kind == Kind::Unit);
    let is_a_problem =
        |row: &Row| section.problems.iter().take(ROWS_SHOWN).any(|problem| problem.what.row.span == row.span);
    let units: Vec<_> = units.into_iter().filter(|row| !is_a_problem(row)).collect();
    write_rows(out, "The slowest units", units.into_iter().map(worded))?;
    write_rows(out, "The slowest things", others.into_iter().take(slowest).map(worded))?;
    write_rows(out, "Problems", section.problems.iter().map(problem))
}

fn write_rows<'a>(
    out: &mut dyn Write,
    heading: &str,
    rows: impl ExactSizeIterator<Item = Worded<'a>>,
) -> io::Result<()> {
    let count = rows.len();
    if count > 0 {
        writeln!(out, "  {heading}:")?;
    }
    for worded in rows.take(ROWS_SHOWN) {
        writeln!(out, "{:>10}       {:<9} {}", duration(worded.row.length), worded.row.kind.label(), worded.title())?;
    }
    write_more(out, count)
}

#[derive(Serialize)]
struct SectionJson<'a> {
    ms: f64,
    complete: bool,
    phases: Vec<Worded<'a>>,
    critical_path: Vec<critical_path::Json>,
    unexplained_ms: f64,
    tracing_ms: f64,
    slowest: Vec<Worded<'a>>,
    problems: Vec<Worded<'a>>,
    outstanding: Vec<stuck::Json<'a>>,
    emergency_mode: bool,
    load: Option<usage::Json<'a>>,
}

fn section_json(section: &Section) -> SectionJson<'_> {
    SectionJson {
        ms: milliseconds(section.window.length()),
        complete: section.window.complete,
        phases: section.parts.iter().map(worded).collect(),
        critical_path: section.steps.iter().map(critical_path::step_json).collect(),
        unexplained_ms: milliseconds(section.unexplained),
        tracing_ms: milliseconds(section.own_work),
        slowest: section.slowest.iter().map(worded).collect(),
        problems: section.problems.iter().map(problem).collect(),
        outstanding: section.outstanding.iter().map(stuck::json).collect(),
        emergency_mode: section.is_in_emergency,
        load: section.usage.as_ref().map(usage::json),
    }
}

#[derive(Serialize)]
struct LastBootJson<'a> {
    #[serde(flatten)]
    identity: identity::Json<'a>,
    ending: ending::Json<'a>,
    slowest: Option<Worded<'a>>,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    identity: identity::Json<'a>,
    last_boot: Option<LastBootJson<'a>>,
    ending: Option<ending::Json<'a>>,
    boot: Option<SectionJson<'a>>,
    shutdown: Option<SectionJson<'a>>,
    soft_reboot: bool,
    stalls: Vec<stuck::StallJson<'a>>,
    losses: Vec<LossJson>,
    notes: Vec<String>,
    changes: Option<Vec<what_if::BestJson<'a>>>,
}

pub fn write_json(
    out: &mut dyn Write,
    report: &Report,
    last: &Last,
    failures: &Failures,
    best: &Best,
) -> io::Result<()> {
    let (mut losses, mut notes) = (Vec::new(), Vec::new());
    for caveat in &report.caveats {
        match &caveat.what {
            Caveat::Lost(loss) => losses.push(caveats::loss_json(loss)),
            _ => notes.push(caveats::sentence(caveat)),
        }
    }
    notes.extend(history_notes(last, failures));
    let last_boot = last.iter().flatten().next().map(|last| LastBootJson {
        identity: identity::json(&last.identity),
        ending: ending::json(&last.ending.what),
        slowest: last.slowest.as_ref().map(worded),
    });
    let report = Json {
        identity: identity::json(&report.identity),
        last_boot,
        ending: report.ending.as_ref().map(|ending| ending::json(&ending.what)),
        boot: report.boot.as_ref().map(section_json),
        shutdown: report.shutdown.as_ref().map(section_json),
        soft_reboot: report.soft_reboot,
        stalls: report.stalls.iter().map(stuck::stall_json).collect(),
        losses,
        notes,
        changes: what_if::best_json(best),
    };
    json::write(out, &report)
}
