//! A budget's verdicts, for people and for CI.

use super::caveats;
use crate::analysis::budget::{Unmeasured, Verdict};
use crate::trace::Kind;
use crate::trace::text::harmless;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;
use std::io::{self, Write};
use std::time::Duration;

#[derive(Serialize)]
pub struct Row {
    name: String,
    kind: Option<Kind>,
    ms: Option<f64>,
    limit_ms: f64,
    passed: bool,
    reason: String,
}

/// `boots` are the names of those that were judged.
pub fn row(verdict: &Verdict, boots: &[String]) -> Row {
    let reason = match &verdict.median {
        Ok(median) => {
            let which = if median.name == verdict.name { String::new() } else { format!("{} ", median.name) };
            let of = if boots.len() > 1 { format!(" (the median of {} boots)", boots.len()) } else { String::new() };
            format!("{which}took {:.1} ms{of}, and may take {} ms", median.ms, verdict.limit_ms)
        }
        Err((boot, why)) if boots.len() > 1 => format!("{}: {}", harmless(&boots[*boot]), unmeasured(why)),
        Err((_, why)) => unmeasured(why),
    };
    Row {
        name: harmless(&verdict.name).into(),
        kind: verdict.kind,
        ms: verdict.median.as_ref().ok().map(|median| median.ms),
        limit_ms: verdict.limit_ms,
        passed: verdict.passed(),
        reason,
    }
}

fn unmeasured(why: &Unmeasured) -> String {
    match why {
        Unmeasured::Loss(loss) => format!("the trace has losses that touch it: {}", caveats::loss(loss)),
        Unmeasured::Unfinished { name } => format!("{name} had not finished when the trace ends"),
        Unmeasured::BootNotEnded => caveats::BOOT_NOT_ENDED.to_owned(),
        Unmeasured::Unseen => "this log cannot see all of that time".to_owned(),
        Unmeasured::NoMatch => "it matches no span; `boottrace blame --all` lists their names".to_owned(),
    }
}

pub fn write_text(out: &mut dyn Write, rows: &[Row]) -> io::Result<()> {
    for Row { name, passed, reason, .. } in rows {
        writeln!(out, "{} {name}: {reason}", if *passed { "ok  " } else { "FAIL" })?;
    }
    let passed = rows.iter().filter(|row| row.passed).count();
    writeln!(out, "{passed} passed, {} failed", rows.len() - passed)
}

pub fn write_ktap(out: &mut dyn Write, rows: &[Row]) -> io::Result<()> {
    writeln!(out, "KTAP version 1\n1..{}", rows.len())?;
    for (number, Row { name, passed, reason, .. }) in (1..).zip(rows) {
        // After a #, a name could pass for a directive such as SKIP.
        writeln!(out, "# {reason}\n{}ok {number} {}", if *passed { "" } else { "not " }, name.replace('#', "_"))?;
    }
    Ok(())
}

pub fn write_junit(out: &mut dyn Write, rows: &[Row]) -> io::Result<()> {
    let mut suite = TestSuite::new("boottrace");
    for Row { name, passed, reason, ms, .. } in rows {
        let mut status =
            if *passed { TestCaseStatus::success() } else { TestCaseStatus::non_success(NonSuccessKind::Failure) };
        status.set_message(reason);
        let mut case = TestCase::new(name, status);
        case.set_classname("budget")
            .set_time(Duration::try_from_secs_f64(ms.unwrap_or(0.0) / 1000.0).unwrap_or_default());
        suite.add_test_case(case);
    }
    out.write_all(Report::new("boottrace").add_test_suite(suite).to_string().map_err(io::Error::other)?.as_bytes())
}
