//! Drivers that hold a boot up.

use crate::advice::rule::{Case, Rule, parameter};
use crate::advice::units;
use crate::analysis::causes::providers::is_probe_time_out;
use crate::analysis::replay::Removal;
use crate::analysis::what_if::{Change, Changes};
use crate::render::text::{counted, duration};
use crate::timeline::silences::Silence;
use crate::timeline::span::{Detail, ENODEV, ENXIO, Span, SpanId};
use crate::timeline::threads::Name;
use crate::trace::{Kind, Nanos, Phase};
use std::collections::BTreeMap;

/// The spans of one driver, or of one file.
struct Group {
    name: Name,
    spans: Vec<SpanId>,
    length: Nanos,
    change: Change,
}

pub const MISSING_FIRMWARE: Rule = Rule {
    id: "missing-firmware",
    source: "the kernel's driver-api/firmware, fallback mechanisms",
    is_partial: false,
    find: |predictor| {
        let case = |Group { name, spans, length, change }| Case {
            name,
            kind: Kind::Firmware,
            length,
            change,
            action: "install",
            evidence: format!("{} for it failed, after {}.", counted(spans.len(), "request"), duration(length)),
            how: "Put the file below /lib/firmware, and in the initramfs if its driver loads there. If it is not \
                needed and its driver is a module, add `sysctl.kernel.firmware_config.ignore_sysfs_fallback=1` to the \
                kernel's command line."
                .to_owned(),
            gives_up: "With that parameter, no program can supply firmware that the kernel does not find.".to_owned(),
        };
        let name = |span: &Span| (span.kind == Kind::Firmware && span.result < 0).then(|| span.name.clone());
        groups(&predictor.changes, name).map(case).collect()
    },
};

pub const NO_DEVICE: Rule = Rule {
    id: "no-device",
    source: "kernel-parameters.txt, initcall_blacklist= and module_blacklist=",
    is_partial: false,
    find: |predictor| {
        let (changes, spans) = (&predictor.changes, &predictor.changes.timeline.spans);
        let bound: Vec<_> = spans.iter().filter(|span| span.kind == Kind::Probe && span.result == 0).collect();
        let in_vain = |span: &Span| {
            let has_device = || bound.iter().any(|probe| probe.owner.is_some() && probe.owner == span.owner);
            let is_in_vain = matches!(span.result, ENODEV | ENXIO) && matches!(span.kind, Kind::Probe | Kind::Initcall);
            (is_in_vain && !has_device()).then(|| span.owner.clone().unwrap_or_else(|| span.name.clone()))
        };
        let case = |Group { name, spans, length, change }| {
            let how = match initcall_around(changes, spans[0]) {
                Some(Span { owner: Some(module), .. }) => parameter("module_blacklist=NAME", module),
                // A log writes the offset and the size after the function.
                Some(Span { name, .. }) => parameter("initcall_blacklist=NAME", name.split('+').next().unwrap_or(name)),
                None => None,
            };
            Case {
                name,
                kind: changes.timeline.spans[spans[0]].kind,
                length,
                change,
                action: "leave out",
                evidence: format!("It took {} to find that it has no device here.", duration(length)),
                how: how.map_or("Build the kernel without it.".to_owned(), |how| {
                    format!("{how}, or build the kernel without it.")
                }),
                gives_up: "Such a device will not work, should the machine get one.".to_owned(),
            }
        };
        groups(changes, in_vain).map(case).collect()
    },
};

pub const SLOW_PROBE: Rule = Rule {
    id: "slow-probe",
    source: "kernel-parameters.txt, driver_async_probe=",
    is_partial: true,
    find: |predictor| {
        let changes = &predictor.changes;
        let (spans, threads) = (&changes.timeline.spans, &changes.timeline.threads);
        // One that a worker runs is asynchronous already.
        let driver = |span: &Span| {
            let is_in_line = span.parent.and_then(|parent| initcall_around(changes, parent)).is_some();
            span.owner.clone().filter(|_| span.kind == Kind::Probe && span.result == 0 && is_in_line)
        };
        let case = |Group { name, spans: probes, length, change }: Group| {
            let is_built_in = spans[probes[0]].thread.is_some_and(|thread| threads[thread].tid == 1)
                && initcall_around(changes, probes[0]).is_some_and(|initcall| initcall.owner.is_none());
            let how = match initcall_around(changes, probes[0]).and_then(|initcall| initcall.owner.as_ref()) {
                // Otherwise its loader would still wait for it.
                Some(module) => parameter("NAME.async_probe=1", module),
                None => parameter("driver_async_probe=NAME", &name),
            };
            let more = ". The kernel still waits for it before init starts, so if the root does not need it, build it as a module";
            Some(Case {
                how: format!("{}{}.", how?, if is_built_in { more } else { "" }),
                evidence: format!(
                    "{} took {}, with all that came after it waiting.",
                    counted(probes.len(), "probe"),
                    duration(length)
                ),
                name,
                kind: Kind::Probe,
                length,
                change,
                action: "stop waiting for the probes of",
                gives_up: "Its devices come later, and may be numbered in another order.".to_owned(),
            })
        };
        groups(changes, driver).filter_map(case).collect()
    },
};

pub const DEFERRED_PROBE: Rule = Rule {
    id: "deferred-probe",
    source: "kernel-parameters.txt, deferred_probe_timeout=",
    is_partial: true,
    find: |predictor| {
        let (changes, timeline) = (&predictor.changes, predictor.changes.timeline);
        let workers = (0..timeline.threads.all.len())
            .flat_map(|id| timeline.deferred.works(id).iter().map(move |work| (id, work)));
        let waits =
            workers.filter(|(_, work)| is_probe_time_out(&work.function) && changes.times().contains(&work.start));
        let waits = waits.map(|(id, work)| {
            (work.due - work.asked, Change::from_iter([Removal::Delays(id, work.asked..work.start)]))
        });
        let is_gap = |span: &Span| matches!(span.detail.as_deref(), Some(Detail::Silence(Silence::DeferredProbes, _)));
        let gaps = groups(changes, |span| is_gap(span).then(Name::default)).map(|gaps| (gaps.length, gaps.change));
        let (lengths, parts): (Vec<Nanos>, Vec<_>) = waits.chain(gaps).unzip();
        let length = lengths.iter().sum();
        vec![Case {
            name: "deferred_probe_timeout".into(),
            kind: Kind::Deferred,
            length,
            change: Change::from_iter(parts),
            action: "end the wait for",
            evidence: format!("Devices waited {} for suppliers that got no driver.", duration(length)),
            how:
                "Enable the driver of each supplier that /sys/kernel/debug/devices_deferred names during that time. Or \
                add `deferred_probe_timeout=1` to the kernel's command line."
                    .to_owned(),
            gives_up: "With that parameter, a device no longer waits for a supplier whose module loads late."
                .to_owned(),
        }]
    },
};

fn initcall_around<'a>(changes: &Changes<'a>, id: SpanId) -> Option<&'a Span> {
    let timeline = changes.timeline;
    timeline.lineage(Some(id)).map(|id| &timeline.spans[id]).find(|span| span.kind == Kind::Initcall)
}

fn groups<'a>(changes: &'a Changes<'_>, name: impl Fn(&Span) -> Option<Name>) -> impl Iterator<Item = Group> + 'a {
    let (all, mut groups) = (&changes.timeline.spans, BTreeMap::<_, Vec<SpanId>>::new());
    let spans = changes
        .timeline
        .spans_in(Phase::Boot)
        .filter(|(_, span)| changes.phase == Phase::Boot && !changes.timeline.is_own(span));
    for (id, name) in spans.filter_map(|(id, span)| Some((id, name(span)?))).filter(|named| !units::is_guard(&named.1))
    {
        groups.entry(name).or_default().push(id);
    }
    groups.into_iter().map(move |(name, spans)| {
        let outermost =
            spans.iter().filter(|&&id| all[id].parent.is_none_or(|parent| spans.binary_search(&parent).is_err()));
        let length = outermost.map(|&id| all[id].length()).sum();
        Group { name, length, change: spans.iter().map(|&id| changes.instant_span(id)).collect(), spans }
    })
}
