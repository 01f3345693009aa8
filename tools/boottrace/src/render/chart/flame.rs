//! The critical path, by unit and as a flame chart.

use super::bar::{Bar, Group, Texts};
use super::style::Tone;
use crate::analysis::critical_path::{Awaited, CriticalPath, State, Step};
use crate::render::critical_path::{activity, stack};
use crate::render::text::{counted, titled};
use crate::timeline::Timeline;
use crate::timeline::threads::Name;
use crate::trace::Nanos;

/// So many steps are drawn apart, with so many frames under each.
const STEPS_MAX: usize = 4000;
const DEPTH_MAX: usize = 8;

struct Frame {
    start: Nanos,
    end: Nanos,
    name: Name,
    /// If the frame is on top.
    step: Option<Step>,
}

/// A time too short to be seen in the whole of a path.
fn near(path: &CriticalPath) -> Nanos {
    (path.end - path.start) / STEPS_MAX as Nanos
}

/// The length under which steps are drawn as one, and how many those are.
fn too_short(path: &CriticalPath) -> (Nanos, usize) {
    let mut lengths: Vec<_> = path.steps.iter().map(|step| step.length).collect();
    let hidden = lengths.len().checked_sub(STEPS_MAX + 1);
    let least = hidden.map_or(0, |last| *lengths.select_nth_unstable(last).1 + 1);
    (least, lengths.iter().filter(|&&length| length < least).count())
}

/// `longest` are the rows that the page leads with. What is merged or cut goes to `notes`.
pub fn flame(
    texts: &mut Texts,
    timeline: &Timeline,
    path: &CriticalPath,
    longest: &[Step],
    notes: &mut Vec<String>,
) -> Group {
    let mut levels: Vec<Vec<Frame>> = vec![Vec::new()];
    let ((shortest, merged), crowd, mut was_cut) = (too_short(path), Name::from("steps too short to draw"), false);
    let (near, mut unseen) = (near(path), 0);
    for step in path.steps.iter() {
        let (start, end) = (step.start, step.start + step.length);
        unseen = if step.length < shortest { unseen + step.length } else { 0 };
        if (1..near).contains(&unseen) && !levels[0].is_empty() {
            // It would only break the frames around it.
            let open = levels.iter_mut().filter_map(|level| level.last_mut()).filter(|last| last.end == start);
            open.for_each(|last| last.end = end);
            continue;
        }
        if step.length < shortest {
            match levels[0].last_mut().filter(|last| Name::ptr_eq(&last.name, &crowd)) {
                Some(last) => last.end = end,
                None => levels[0].push(Frame { start, end, name: crowd.clone(), step: None }),
            }
            continue;
        }
        let mut stack = stack(timeline, &step);
        if stack.len() > DEPTH_MAX {
            stack.splice(1..=stack.len() - DEPTH_MAX + 1, ["…".into()]);
            was_cut = true;
        }
        levels.resize_with(levels.len().max(stack.len() + 1), Vec::new);
        let top = stack[stack.len() - 1].clone();
        // The step's colour goes in a row of its own, so that its frame stays in one piece.
        let frames = stack.into_iter().map(|name| (name, None)).chain([(top, Some(&step))]);
        let mut continues = true;
        for (level, (name, on_top)) in levels.iter_mut().zip(frames) {
            let is_same = |last: &&mut Frame| {
                let is_alike = last.step.as_ref().map(|step| &step.state) == on_top.map(|step| &step.state);
                continues && last.end == start && last.name == name && is_alike
            };
            match level.last_mut().filter(is_same) {
                Some(last) => last.end = end,
                None => {
                    level.push(Frame { start, end, name, step: on_top.cloned() });
                    continues = false;
                }
            }
        }
    }
    notes.extend((merged > 0).then(|| format!("The critical path's shortest {} are merged.", counted(merged, "step"))));
    notes.extend(was_cut.then(|| format!("Stacks of more than {DEPTH_MAX} frames have their middle left out.")));

    let mut bar = |Frame { start, end, name, step }| match &step {
        Some(step) => {
            let untold = if step.state == State::Unexplained { "unexplained" } else { "not traced" };
            let (label, details) =
                (activity(step).unwrap_or(untold.to_owned()), titled(&name, step.unit.as_deref(), None));
            Bar {
                is_unfinished: step.state == State::Untraced { unfinished: true },
                finding: longest.iter().position(|row| is_part_of(step, row)),
                ..texts.bar((start, end), tone(step), &label, &details)
            }
        }
        None => texts.bar((start, end), Tone::Waiting, &name, ""),
    };
    let rows = levels.into_iter().rev().filter(|level| !level.is_empty());
    Group {
        title: "Critical path".to_owned(),
        open: true,
        rows: rows.map(|level| level.into_iter().map(&mut bar).collect()).collect(),
    }
}

fn is_part_of(step: &Step, row: &Step) -> bool {
    let is_on_cpu = row.queued.is_some() && matches!(step.state, State::Ran | State::Queued);
    (&step.subject, &step.unit) == (&row.subject, &row.unit) && (step.state == row.state || is_on_cpu)
}

/// One bar for each stretch of the path that was spent for one unit. `None` if none was.
pub fn by_unit(texts: &mut Texts, timeline: &Timeline, path: &CriticalPath) -> Option<Group> {
    let mut stretches = Vec::<(Nanos, Nanos, &Name)>::new();
    let near = near(path);
    for step in path.steps.iter() {
        let Some(unit) = step.owner().map(|owner| &timeline.spans[owner].name) else {
            continue;
        };
        let end = step.start + step.length;
        // One that could not be seen does not part two others.
        stretches.truncate(
            stretches.len()
                - usize::from(stretches.last().is_some_and(|last| last.2 != unit && last.1 - last.0 < near)),
        );
        match stretches.last_mut().filter(|last| last.2 == unit && step.start - last.1 <= near) {
            Some(last) => last.1 = end,
            None => stretches.push((step.start, end, unit)),
        }
    }
    let bars = stretches
        .into_iter()
        .map(|(start, end, unit)| texts.bar((start, end), Tone::Critical, unit, "on the critical path"));
    let rows = vec![bars.collect::<Vec<_>>()];
    (!rows[0].is_empty()).then(|| Group { title: "Critical path by unit".to_owned(), open: true, rows })
}

fn tone(step: &Step) -> Tone {
    match step.state {
        State::Ran => Tone::Running,
        State::Queued => Tone::Queued,
        State::Waited(Awaited::Io | Awaited::Network | Awaited::Interrupt(_)) => Tone::Io,
        State::Waited(_) => Tone::Sleeping,
        State::Untraced { .. } => Tone::Untraced,
        State::Unknown | State::Unexplained => Tone::Unexplained,
    }
}
