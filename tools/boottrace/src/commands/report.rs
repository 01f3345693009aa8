use super::{Input, blame::title, critical_path::line, titled, write_caveats, write_json};
use crate::blame::{self, Row};
use crate::critical_path::{CriticalPath, State, Step};
use crate::ending::{Ending, How};
use crate::history::History;
use crate::text::{Nanos, as_milliseconds, duration, milliseconds};
use crate::timeline::losses::Loss;
use crate::timeline::span::Kind;
use crate::timeline::{EPROBE_DEFER, Identity, Stall, Timeline};
use crate::trace::Phase;
use anyhow::Result;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::io::Write;

const ENODEV: i64 = -19;
const ENXIO: i64 = -6;

#[derive(clap::Args)]
pub struct Report {
    /// Print one object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: Input,
}

/// The boot or the shutdown.
#[derive(Serialize)]
struct Section {
    #[serde(rename = "ms", serialize_with = "as_milliseconds")]
    length: Nanos,
    complete: bool,
    phases: Vec<Row>,
    /// The longest steps of the critical path.
    critical_path: Vec<Step>,
    unexplained_ms: f64,
    slowest: Vec<Row>,
    /// Failed and deferred probes, missing firmware, failed unmounts.
    problems: Vec<Row>,
    #[serde(skip)]
    traced: bool,
}

#[derive(Serialize)]
struct LastBoot {
    #[serde(flatten)]
    identity: Identity,
    ending: Ending,
    slowest: Option<Row>,
}

#[derive(Serialize)]
struct Contents<'a> {
    #[serde(flatten)]
    identity: &'a Identity,
    /// For the running system.
    last_boot: Option<LastBoot>,
    /// For a boot that is over.
    ending: Option<Ending>,
    boot: Option<Section>,
    shutdown: Option<Section>,
    /// Whether `shutdown` is a restart of user space alone.
    soft_reboot: bool,
    stalls: &'a [Stall],
    losses: &'a [Loss],
    notes: Vec<String>,
}

impl Report {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let timeline = self.input.timeline()?;
        let is_over = !self.input.is_live()
            && (timeline.final_shutdown().is_some() || timeline.identity.recovered || self.input.boot.is_some());
        let mut contents = Contents {
            identity: &timeline.identity,
            last_boot: None,
            ending: is_over.then(|| Ending::of(&timeline)),
            boot: Section::new(&timeline, Phase::Boot),
            shutdown: Section::new(&timeline, Phase::Shutdown),
            soft_reboot: timeline.soft_reboot,
            stalls: &timeline.stalls,
            losses: &timeline.losses,
            notes: Iterator::chain(timeline.blind_spots().into_iter(), early_boot_hint(&timeline)).collect(),
        };
        if self.input.is_live() {
            // This boot's report is still worth having if the last one's file is not.
            contents.last_boot = last_boot().unwrap_or_else(|error| {
                contents.notes.push(format!("Last boot: {}.", crate::text::harmless(&format!("{error:#}"))));
                None
            });
        }
        if self.json { write_json(out, &contents) } else { contents.write(out) }
    }
}

fn last_boot() -> Result<Option<LastBoot>> {
    let mut history = History::open(None)?;
    let Ok(index) = history.index(-1) else {
        return Ok(None);
    };
    let timeline = Timeline::new(&history.load(index)?)?;
    let shutdown = timeline.final_shutdown().and_then(|_| Section::new(&timeline, Phase::Shutdown));
    let slowest = shutdown.and_then(|section| section.slowest.into_iter().next());
    Ok(Some(LastBoot { ending: Ending::of(&timeline), slowest, identity: timeline.identity }))
}

fn early_boot_hint(timeline: &Timeline) -> Option<String> {
    let loaded = timeline.loaded?;
    let is_open = timeline.spans.iter().any(|span| span.kind == Kind::Initcall && span.end <= loaded);
    let asked = timeline.identity.command_line.as_ref().is_some_and(|line| line.contains("initcall_debug"));
    let cure = if asked {
        "the kernel log has lost them; add log_buf_len=4M"
    } else {
        "boot with initcall_debug log_buf_len=4M"
    };
    (!is_open).then(|| format!("To see the initcalls of the first {}, {cure}.", duration(loaded)))
}

impl Section {
    fn new(timeline: &Timeline, phase: Phase) -> Option<Self> {
        let (window, path) = (timeline.window(phase).ok()?, CriticalPath::of(timeline, phase).ok()?);
        let mut critical_path = path.summary();
        critical_path.sort_by_key(|step| Reverse(step.length));
        critical_path.truncate(8);
        let mut section = Self {
            length: window.length(),
            complete: window.complete,
            phases: Vec::new(),
            critical_path,
            unexplained_ms: milliseconds(path.unexplained()),
            slowest: Vec::new(),
            problems: Vec::new(),
            traced: window.traced_from.is_some(),
        };
        let device = |name: &str| name.rsplit_once(" (").map(|split| split.1.to_owned());
        let loaded = timeline.spans.iter().filter(|span| span.kind == Kind::Firmware && span.result == 0);
        let has_firmware: HashSet<_> = loaded.filter_map(|span| device(&span.name)).collect();
        for mut row in blame::rows(timeline, phase, &path) {
            let result = row.span.map_or(0, |id| timeline.spans[id].result);
            match row.kind {
                Kind::Phase if &*row.name != phase.label() => section.phases.push(row),
                Kind::Deferred => section.problems.push(row),
                // A driver answers ENODEV or ENXIO for a device that is not its own.
                Kind::Probe if ![0, EPROBE_DEFER, ENODEV, ENXIO].contains(&result) => section.problems.push(row),
                Kind::Firmware | Kind::Remount if result != 0 => {
                    if row.kind == Kind::Firmware
                        && device(&row.name).is_some_and(|device| has_firmware.contains(&device))
                    {
                        row.detail = row.detail.map(|detail| format!("{detail}; the device got another file").into());
                    }
                    section.problems.push(row);
                }
                Kind::Phase | Kind::Unit | Kind::Stage => {}
                _ if !row.daemon => section.slowest.push(row),
                _ => {}
            }
        }
        section.phases.sort_by(|a, b| a.start_ms.unwrap_or(0.0).total_cmp(&b.start_ms.unwrap_or(0.0)));
        section.slowest.sort_by_key(|row| Reverse(row.own));
        section.slowest.truncate(5);
        Some(section)
    }

    /// `room` is how many steps of the path to show.
    fn write(&self, out: &mut dyn Write, heading: &str, room: usize) -> Result<()> {
        let parts: Vec<_> = self.phases.iter().map(|row| format!("{} {}", row.name, duration(row.length))).collect();
        let parts = if parts.len() > 1 {
            format!(" = {}", parts.join(" + "))
        } else {
            parts
                .concat()
                .split(' ')
                .next()
                .filter(|part| !part.is_empty())
                .map(|part| format!(", all {part}"))
                .unwrap_or_default()
        };
        writeln!(out, "\n{heading}: {}{}{parts}", duration(self.length), if self.complete { "" } else { " so far" })?;
        if self.traced {
            writeln!(out, "  The longest steps of the critical path:")?;
            let unexplained = self.critical_path.iter().skip(room).filter(|step| step.state == State::Unexplained);
            for step in self.critical_path.iter().take(room).chain(unexplained) {
                writeln!(out, "{}", line(step, self.length))?;
            }
        }
        let slowest = if self.traced {
            &self.slowest[..if heading != "Boot" { self.slowest.len().min(3) } else { 0 }]
        } else {
            &self.slowest[..]
        };
        for (heading, rows) in [("The slowest things", slowest), ("Problems", &self.problems[..])] {
            if !rows.is_empty() {
                writeln!(out, "  {heading}:")?;
            }
            for row in rows.iter().take(5) {
                writeln!(out, "{:>10}       {:<9} {}", duration(row.length), row.kind.label(), title(row))?;
            }
            if rows.len() > 5 {
                writeln!(out, "{:>16} and {} more, which --json lists", "", rows.len() - 5)?;
            }
        }
        Ok(())
    }
}

impl Contents<'_> {
    fn write(mut self, out: &mut dyn Write) -> Result<()> {
        if let Some(LastBoot { identity, ending, slowest }) = &self.last_boot {
            let date = identity.date.as_ref().map(|date| format!(" (of {date})")).unwrap_or_default();
            write_ending(out, &format!("The last boot on record{date}"), ending, 0)?;
            if let Some(row) = slowest.as_ref().filter(|_| ending.in_progress.is_empty()) {
                writeln!(out, "  Slowest, at {}: {} {}", duration(row.length), row.kind.label(), title(row))?;
            }
            writeln!(out, "  `boottrace -b -1` has more.\n")?;
        }
        if let Some(ending) = &self.ending {
            write_ending(out, "This boot", ending, 8)?;
            writeln!(out)?;
        }
        let Identity { kernel, date, boot_id, source, .. } = self.identity;
        let parts = [
            kernel.as_ref().map(|kernel| format!("Linux {kernel}")),
            date.as_ref().map(|date| format!("booted {date}")),
            boot_id.as_ref().map(|id| format!("id {id:.8}")),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        writeln!(
            out,
            "{}",
            if parts.is_empty() {
                format!("From {}", source.as_deref().unwrap_or("a trace"))
            } else {
                parts.join(", ")
            }
        )?;

        let room = if self.boot.is_some() && self.shutdown.is_some() { 4 } else { 8 };
        let is_instant = self.ending.as_ref().is_some_and(|ending| ending.how != How::Clean)
            && self.shutdown.as_ref().is_some_and(|section| section.slowest.is_empty());
        self.shutdown.take_if(|_| is_instant);
        let shutdown = if self.soft_reboot { "Soft reboot" } else { "Shutdown" };
        for (heading, section) in [(shutdown, &self.shutdown), ("Boot", &self.boot)] {
            section.iter().try_for_each(|section| section.write(out, heading, room))?;
        }
        for (index, stall) in self.stalls.iter().take(3).enumerate() {
            let place = stall.stack.iter().take(4).cloned().collect::<Vec<_>>().join(" < ");
            let title = titled(&stall.name, stall.unit.as_deref(), Some(&place));
            writeln!(
                out,
                "{}Stalled for {}: {} {title}",
                if index == 0 { "\n" } else { "" },
                duration(stall.age),
                stall.kind.label()
            )?;
        }
        let losses = self.losses.iter().map(|loss| format!("Lost: {}.", loss.what));
        write_caveats(out, losses.chain(self.notes).collect(), false)
    }
}

fn write_ending(out: &mut dyn Write, subject: &str, ending: &Ending, frames: usize) -> Result<()> {
    writeln!(out, "{subject} ended{} {}.", if ending.summary.starts_with('a') { " in" } else { ":" }, ending.summary)?;
    for (index, open) in ending.in_progress.iter().take(3).enumerate() {
        writeln!(
            out,
            "  In progress for {}: {} {}",
            duration(open.length),
            open.kind.label(),
            titled(&open.name, open.unit.as_deref(), None)
        )?;
        open.stack
            .iter()
            .take(if index == 0 { frames } else { 0 })
            .try_for_each(|frame| writeln!(out, "      at {frame}"))?;
    }
    Ok(())
}
