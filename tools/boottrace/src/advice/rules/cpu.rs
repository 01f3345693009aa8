//! What takes the CPUs from the rest.

use crate::advice::rule::{Case, Rule, systemctl};
use crate::advice::units;
use crate::analysis::causes::cpu::is_printing;
use crate::analysis::replay::Removal;
use crate::analysis::what_if::Change;
use crate::render::text::duration;
use crate::system::command_line::CommandLine;
use crate::timeline::jobs::Unit;
use crate::timeline::silences::Silence;
use crate::timeline::span::Detail;
use crate::trace::{Kind, Nanos, Phase};

/// A hog has a CPU for this part of the boot, after its own start.
const HOG_SHARE: Nanos = 10;

pub const HOG: Rule = Rule {
    id: "cpu-hog",
    source: "systemd.resource-control(5), StartupCPUWeight=",
    is_partial: true,
    find: |predictor| {
        let changes = &predictor.changes;
        let (timeline, end) = (changes.timeline, changes.window.end);
        let mut used = vec![0; timeline.threads.all.len()];
        let up = |unit: &Unit| units::jobs(changes, unit).last().map(|job| job.end);
        for sample in timeline.load.samples_in(changes.window.start, end) {
            let is_up = |&thread: &usize| {
                let unit = timeline.threads.unit(thread);
                unit.and_then(|unit| up(timeline.jobs.named(&unit)?)).is_some_and(|up| up < sample.time)
            };
            sample.thread.filter(is_up).into_iter().for_each(|thread| used[thread] += sample.length);
        }
        let case = |(_, unit): (_, &Unit)| {
            let (length, up) = (unit.threads.iter().map(|&thread| used[thread]).sum(), up(unit)?);
            (units::is_ordinary(unit) && length >= changes.window.length() / HOG_SHARE).then(|| Case {
                name: unit.name.clone(),
                kind: Kind::Unit,
                length,
                change: unit.threads.iter().map(|&thread| Removal::Work(thread, up..end)).collect(),
                action: "hold back",
                evidence: format!("It used {} of CPU time after its start, which others needed.", duration(length)),
                how: format!("Set StartupCPUWeight=1 under [Service], with {}", systemctl("edit", &unit.name)),
                gives_up: "It gets its own work done later.".to_owned(),
            })
        };
        units::all(changes).filter(|_| changes.phase == Phase::Boot).filter_map(case).collect()
    },
};

pub const CONSOLE: Rule = Rule {
    id: "slow-console",
    source: "kernel-parameters.txt, quiet and loglevel=",
    is_partial: true,
    find: |predictor| {
        let changes = &predictor.changes;
        let timeline = changes.timeline;
        let samples = timeline.load.samples_in(changes.window.start, changes.window.end).iter().filter_map(|sample| {
            let &(_, length) = sample.function.as_ref().filter(|function| is_printing(&function.0))?;
            Some((length, Change::from_iter([Removal::Sample { thread: sample.thread?, time: sample.time, length }])))
        });
        let replays = timeline.spans_in(changes.phase).filter_map(|(id, span)| {
            let is_replay = matches!(span.detail.as_deref(), Some(Detail::Silence(Silence::ConsoleReplay, _)));
            is_replay.then(|| (span.length(), changes.instant_span(id)))
        });
        let (lengths, parts): (Vec<Nanos>, Vec<_>) = samples.chain(replays).unzip();
        let (length, line) = (lengths.iter().sum(), timeline.identity.command_line.as_deref().unwrap_or_default());
        let how = match (CommandLine(line).has("ignore_loglevel"), CommandLine(line).has("quiet")) {
            (true, _) => "Replace `ignore_loglevel` with `quiet` on the kernel's command line.",
            (_, true) => "Even `quiet` shows errors. Cure what `dmesg -l err` shows, or put `loglevel=3` after it.",
            _ => "Add `quiet` at the end of the kernel's command line, or raise the speed in `console=`.",
        };
        vec![Case {
            name: "the console".into(),
            kind: Kind::Function,
            length,
            change: Change::from_iter(parts),
            action: "print less to",
            evidence: format!("The kernel spent {} writing its messages there.", duration(length)),
            how: how.to_owned(),
            gives_up: "The console shows less of a boot that fails. `dmesg` still has every line.".to_owned(),
        }]
    },
};
