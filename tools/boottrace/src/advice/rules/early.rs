//! Work that comes before any unit.

use crate::advice::rule::{Case, Rule, quoted};
use crate::analysis::replay::Removal;
use crate::analysis::what_if::Change;
use crate::render::text::{counted, duration};
use crate::system::command_line::CommandLine;
use crate::timeline::silences::Silence;
use crate::timeline::span::{Detail, Span, SpanId};
use crate::trace::text::base_name;
use crate::trace::{Kind, Nanos, Phase};

pub const TESTER: &str = "cryptomgr_test";
/// Parts of the names of the generators without which disks, the console or the chosen target would be missing.
const NEEDED_GENERATORS: [&str; 12] = [
    "boottrace",
    "cloud-init",
    "debug",
    "dracut",
    "fstab",
    "getty",
    "gpt-auto",
    "lvm",
    "netplan",
    "ostree",
    "resume",
    "zfs",
];

pub const SELF_TESTS: Rule = Rule {
    id: "crypto-self-tests",
    source: "kernel-parameters.txt, cryptomgr.notests",
    is_partial: false,
    find: |predictor| {
        let (changes, timeline) = (&predictor.changes, predictor.changes.timeline);
        // FIPS mode requires them, and without the command line it cannot be ruled out.
        let line = timeline.identity.command_line.as_deref().map(CommandLine);
        if changes.phase != Phase::Boot || line.is_none_or(|line| line.values("fips").any(|value| value != "0")) {
            return Vec::new();
        }
        let threads = &timeline.threads;
        let is_tester = |&id: &usize| threads[id].is_kernel && &*threads.program(id, changes.window.end) == TESTER;
        let testers: Vec<_> = (0..threads.all.len()).filter(is_tester).collect();
        // An exit from before the module loaded may be missing.
        let last_sign =
            |id: usize| threads[id].exit.map(|exit| exit.time).or(threads[id].waits.last().map(|wait| wait.end));
        let life = |&id: &usize| last_sign(id).unwrap_or(0).min(changes.window.end).saturating_sub(threads[id].born);
        let longest = testers.iter().map(life).max().unwrap_or(0);
        vec![Case {
            name: TESTER.into(),
            kind: Kind::Kthread,
            length: testers.iter().map(life).sum(),
            change: testers.iter().map(|&id| Removal::Time(id, changes.times())).collect(),
            action: "skip the self-tests of",
            evidence: format!(
                "The kernel ran {} of its ciphers, for up to {}.",
                counted(testers.len(), "test"),
                duration(longest)
            ),
            how: "Add `cryptomgr.notests` to the kernel's command line.".to_owned(),
            gives_up: "A cipher that is broken in this build or on this hardware is no longer caught at boot."
                .to_owned(),
        }]
    },
};

pub const INITRAMFS: Rule = Rule {
    id: "initramfs",
    source: "initramfs.conf(5), dracut.conf(5)",
    is_partial: true,
    find: |predictor| {
        let changes = &predictor.changes;
        let is_unpacking = |(_, span): &(SpanId, &Span)| {
            (span.kind == Kind::Initcall && span.name.starts_with("populate_rootfs"))
                || matches!(span.detail.as_deref(), Some(Detail::Silence(Silence::Unpacking, _)))
        };
        let spans = changes.timeline.spans_in(changes.phase).filter(is_unpacking);
        let spans = spans.map(|(id, span)| (span.length(), changes.instant_span(id)));
        let (lengths, parts): (Vec<Nanos>, Vec<Change>) = spans.unzip();
        let length = lengths.into_iter().max().unwrap_or(0);
        vec![Case {
            name: "the initramfs".into(),
            kind: Kind::Initcall,
            length,
            change: Change::from_iter(parts),
            action: "shrink",
            evidence: format!("The kernel waited {} for it to be unpacked.", duration(length)),
            how: "Set MODULES=dep and COMPRESS=lz4 in /etc/initramfs-tools/initramfs.conf, or hostonly=\"yes\" and \
                compress=\"lz4\" for dracut, and build it again. The kernel needs CONFIG_RD_LZ4."
                .to_owned(),
            gives_up: "It boots only this hardware, and lz4 leaves a larger file for the loader to read.".to_owned(),
        }]
    },
};

pub const GENERATOR: Rule = Rule {
    id: "generator",
    source: "systemd.generator(7)",
    is_partial: false,
    find: |predictor| {
        let changes = &predictor.changes;
        let is_generator = |(_, span): &(SpanId, &Span)| {
            let is_needed = NEEDED_GENERATORS.iter().any(|part| base_name(&span.name).contains(part));
            span.kind == Kind::Process
                && span.name.starts_with('/')
                && span.name.contains("/system-generators/")
                && !is_needed
        };
        let case = |(_, span): (SpanId, &Span)| {
            let mask = format!("/etc/systemd/system-generators/{}", base_name(&span.name));
            let how = match *span.name == *mask {
                true => "Make it quicker, or move it out of that directory.".to_owned(),
                false => format!(
                    "If /run/systemd/generator* has nothing of its that you need, mask it with an empty file: `install -D /dev/null {}`",
                    quoted(&mask)
                ),
            };
            Some(Case {
                name: span.name.clone(),
                kind: Kind::Process,
                length: span.length(),
                change: changes.instant(&span.name)?.1,
                action: "mask",
                evidence: format!(
                    "It took {}, and systemd starts no unit until every generator has ended.",
                    duration(span.length())
                ),
                how,
                gives_up: "The units that it generates.".to_owned(),
            })
        };
        changes.timeline.spans_in(changes.phase).filter(is_generator).filter_map(case).collect()
    },
};
