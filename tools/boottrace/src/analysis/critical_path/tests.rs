use super::{Awaited, CriticalPath, State, Subject};
use crate::analysis::fixtures::{Boot, boot_with_program};
use crate::timeline::span::Stopping;
use crate::trace::{MILLISECOND, Phase};

/// The rows of the path that have a name, with their lengths in milliseconds.
fn rows(boot: &Boot, phase: Phase) -> Vec<(String, State, u64)> {
    let timeline = boot.timeline();
    let rows = CriticalPath::of(&timeline, phase).unwrap().summary(&timeline).into_iter();
    rows.filter_map(|row| match row.subject {
        Subject::Named(name) => Some((name.to_string(), row.state, row.length / MILLISECOND)),
        _ => None,
    })
    .collect()
}

fn waits(boot: &Boot, phase: Phase) -> Vec<(String, Awaited, u64)> {
    let rows = rows(boot, phase).into_iter();
    rows.filter_map(|(name, state, ms)| if let State::Waited(on) = state { Some((name, on, ms)) } else { None })
        .collect()
}

#[test]
fn a_wait_for_a_child_is_charged_to_what_the_child_waited_for() {
    assert_eq!(waits(&boot_with_program(500), Phase::Boot), [("/bin/slow".into(), Awaited::Io, 500)]);
}

#[test]
fn each_cause_of_a_wait_has_its_own_row() {
    let mut boot = Boot::new();
    boot.wait(1, [100, 110, 110], "network").wait(1, [110, 130, 130], "rcu").wait(1, [130, 160, 165], "timer");
    boot.at(165, 0, "irq handler=\"ahci\" irq=0").wait(1, [165, 205, 205], "irq").wait(1, [205, 215, 215], "network");
    let expected = [
        (State::Waited(Awaited::Network), 20),
        (State::Waited(Awaited::Rcu), 20),
        (State::Waited(Awaited::Timer), 30),
        (State::Queued, 5),
        (State::Waited(Awaited::Interrupt("ahci".into())), 40),
    ];
    assert_eq!(rows(boot.end_boot(215), Phase::Boot), expected.map(|(state, ms)| ("/sbin/init".into(), state, ms)));
}

#[test]
fn a_sleep_within_a_probe_is_how_the_probe_waited() {
    let mut boot = Boot::new();
    boot.span(1, [200, 500], "probe driver=\"v\" device=\"d\"").span(1, [250, 450], "sleep caller=\"reset\"");
    boot.wait(1, [250, 450, 450], "!timer").end_boot(600);
    assert_eq!(waits(&boot, Phase::Boot), [("d (v)".into(), Awaited::Sleep("reset".into()), 200)]);
}

#[test]
fn a_kernel_thread_that_is_waited_for_has_its_waiter_until_the_path_returns() {
    let mut boot = Boot::new();
    let timeline = boot.kthread(5, "worker").wait(1, [400, 500, 500], "!5").end_boot(600).timeline();
    let tid = |thread: Option<usize>| thread.map(|thread| timeline.threads[thread].tid);
    let steps = CriticalPath::of(&timeline, Phase::Boot).unwrap().steps;
    let threads: Vec<_> = steps.iter().skip(1).map(|step| (tid(step.thread()), tid(step.waiter()))).collect();
    assert_eq!(threads, [(Some(1), None), (Some(5), Some(1)), (Some(1), None)]);
}

#[test]
fn a_parent_in_vfork_keeps_the_time_until_its_child_execs() {
    let mut boot = Boot::new();
    boot.at(110, 10, "fork comm=\"x\" pid=10 parent=1 kernel=0").wait(1, [110, 150, 150], "!10");
    boot.at(151, 10, "exec path=\"/bin/child\"").end_boot(200);
    assert_eq!(waits(&boot, Phase::Boot), [("/sbin/init".into(), Awaited::ChildStart, 40)]);
}

#[test]
fn a_cause_that_is_newer_than_the_command_is_unexplained_and_not_guessed() {
    let timeline = Boot::new().wait(1, [200, 500, 500], "novel").end_boot(900).timeline();
    assert_eq!(CriticalPath::of(&timeline, Phase::Boot).unwrap().unexplained(), 300 * MILLISECOND);
}

#[test]
fn time_outs_that_agree_to_the_millisecond_share_a_row() {
    let mut boot = Boot::new();
    boot.end_boot(200).shut_down(1000);
    for (tid, start, late) in [(30, 1000, 0), (31, 2000, 1000)] {
        let killed = (start + 900) * MILLISECOND + late;
        let stop = format!("stop comm=\"mule\" cgroup=\"/a.service\" signal=15 sender=1 ignored=1 killed={killed}");
        boot.span(tid, [start, start + 910], &stop).wait(1, [start, start + 900, start + 900], "timer");
    }
    let kill = Awaited::Kill(
        Stopping { survived: false, signal: 15, ignored: true, killed_after: Some(900 * MILLISECOND) }.into(),
    );
    assert_eq!(waits(boot.at(3000, 1, "stage text=\"kernel stops\""), Phase::Shutdown), [("mule".into(), kill, 1800)]);
}

#[test]
fn a_path_to_an_event_prefers_the_exact_name_to_an_earlier_one_that_holds_it() {
    let timeline = boot_with_program(500).mark(112, 10, "almost ready").mark(115, 10, "ready").timeline();
    let end = |event| CriticalPath::to_event(&timeline, Phase::Boot, event).unwrap().map(|path| path.end / MILLISECOND);
    assert_eq!([end("ready"), end("read"), end("absent")], [Some(115), Some(112), None]);
}
