//! What is worth one screen about a boot.

use super::blame::{self, Row};
use super::critical_path::{self, CriticalPath, Step};
use super::findings::Finding;
use super::findings::caveats::{self, Caveat};
use super::findings::ending::{self, Ending};
use super::findings::problems::{Judge, Problem};
use super::findings::stuck::{self, Stalled, Stuck};
use super::usage::Usage;
use crate::timeline::{Identity, Timeline, Window};
use crate::trace::{Kind, Nanos, Phase};

const STEPS: usize = 8;
const SLOWEST: usize = 5;

pub struct Report {
    pub identity: Identity,
    /// For a boot that is over.
    pub ending: Option<Finding<Ending>>,
    pub boot: Option<Section>,
    pub shutdown: Option<Section>,
    /// Whether `shutdown` is a restart of user space alone.
    pub soft_reboot: bool,
    pub stalls: Vec<Finding<Stalled>>,
    pub caveats: Vec<Finding<Caveat>>,
}

impl Report {
    pub fn new(timeline: &Timeline, is_over: bool) -> Self {
        let unseen = caveats::no_jobs(timeline).into_iter().chain(caveats::early_boot(timeline));
        Self {
            identity: timeline.identity.clone(),
            ending: is_over.then(|| ending::find(timeline)),
            boot: Section::new(timeline, Phase::Boot),
            shutdown: Section::new(timeline, Phase::Shutdown),
            soft_reboot: timeline.soft_reboot,
            stalls: stuck::stalls(timeline),
            caveats: caveats::find(timeline, None).into_iter().chain(unseen).collect(),
        }
    }
}

/// The boot or the shutdown.
pub struct Section {
    pub phase: Phase,
    pub window: Window,
    /// In time order.
    pub parts: Vec<Row>,
    /// The longest steps of the critical path.
    pub steps: Vec<Step>,
    pub unexplained: Nanos,
    /// How much of the critical path is boottrace's own work, which `steps` and `slowest` leave out.
    pub own_work: Nanos,
    /// Whether the path goes by waits or by jobs, and so says more than `slowest` does.
    pub has_path: bool,
    /// Picked by their own time, without the problems, and longest first. Of a log, the slowest units too.
    pub slowest: Vec<Row>,
    pub problems: Vec<Finding<Problem>>,
    /// What it is still waiting for, if it has not ended.
    pub outstanding: Vec<Finding<Stuck>>,
    pub is_in_emergency: bool,
    pub usage: Option<Usage>,
}

impl Section {
    pub fn new(timeline: &Timeline, phase: Phase) -> Option<Self> {
        let (window, path) = (timeline.window(phase).ok()?, CriticalPath::of(timeline, phase).ok()?);
        let (mut parts, mut troubled, mut slowest) = (Vec::new(), Vec::new(), Vec::<Row>::new());
        let (judge, mut units) = (Judge::new(timeline, phase, &path), Vec::new());
        for row in blame::unsorted_rows(timeline, phase, &path) {
            if row.part.is_some_and(|part| !part.is_whole()) {
                parts.push(row);
            } else if row.kind == Kind::Unit && timeline.identity.source.is_some() {
                troubled.extend(judge.trouble(&row).map(|_| row.clone()));
                units.push(row);
            } else if judge.trouble(&row).is_some() {
                troubled.push(row);
            } else if !(matches!(row.kind, Kind::Phase | Kind::Unit | Kind::Stage | Kind::Deferred) || row.daemon) {
                let place = slowest.partition_point(|slower| (slower.own, slower.length) >= (row.own, row.length));
                if place < SLOWEST && !row.span.is_some_and(|id| timeline.is_own(&timeline.spans[id])) {
                    slowest.insert(place, row);
                    slowest.truncate(SLOWEST);
                }
            }
        }
        parts.sort_by_key(|row| row.start);
        slowest.extend(blame::longest_first(units).into_iter().take(SLOWEST));
        Some(Self {
            phase,
            window,
            parts,
            steps: path.longest(timeline, STEPS),
            unexplained: path.unexplained(),
            own_work: path.own_work(),
            has_path: window.traced_from.is_some() || critical_path::is_by_jobs(timeline, phase),
            slowest: blame::longest_first(slowest),
            problems: judge.find(&blame::longest_first(troubled)),
            outstanding: stuck::outstanding(timeline, phase),
            usage: Usage::of(timeline, phase),
            is_in_emergency: phase == Phase::Boot && timeline.is_in_emergency(),
        })
    }
}
