//! Follows paths through functions, across calls and files, and reports the flaws that they show.
//!
//! Functions are analysed callees first. Each is run symbolically by the `machine`, which shows what happens
//! to the `rules`.

mod conventions;
mod describe;
mod habits;
mod layout;
mod linker;
mod liveness;
mod machine;
mod naming;
mod ownership;
mod program;
mod report;
mod reports;
mod rules;
mod slices;
mod summary;
mod tally;

use std::panic::{AssertUnwindSafe, catch_unwind};

use rayon::prelude::*;
use weakspot_ir::{Finding, Location, Unit};
use weakspot_values::Library;

use machine::{Machine, Settled};
use program::{Program, RoutineId};
use reports::{Entry, Key};
pub use rules::RULES;
pub use slices::{Dependence, Facts, Judge, Link, Operation, Risk};
use summary::Summary;
pub use tally::Tally;

#[derive(Debug, Default)]
pub struct Analysis {
    /// In order of location.
    pub findings: Vec<Finding>,
    /// The functions that weren't analysed to their end.
    pub failures: Vec<Failure>,
    /// For each unit, and each of its functions.
    pub tallies: Vec<Vec<Tally>>,
    /// With a judge, the operations that are sound with what one of their function's callers gives it.
    pub vouched: Vec<Location>,
}

#[derive(Debug)]
pub struct Failure {
    pub location: Location,
    pub message: String,
}

/// The share of a program that is in its highest callers. They wait for each other, and leave threads idle.
const CROWN: usize = 8;

/// Analyses the units as one program, on the current thread pool.
pub fn analyse(units: Vec<Unit>, library: &Library) -> Analysis {
    analyse_with(units, library, None, || ()).0
}

/// The same, and shows `judge` the operations of source functions that are left undecided. `meanwhile` is other work,
/// which is done when threads would otherwise be idle.
pub fn analyse_with<T: Send>(
    mut units: Vec<Unit>,
    library: &Library,
    judge: Option<Judge>,
    meanwhile: impl FnOnce() -> T + Send,
) -> (Analysis, T) {
    let program = Program::link(&mut units, library);
    let mut progress = Progress {
        summaries: vec![Summary::UNKNOWN; program.routines.len()],
        tallies: vec![Tally::default(); program.routines.len()],
        ..Progress::default()
    };
    let mut levels = program.levels();
    let mut left = program.routines.iter().map(|routine| routine.size).sum::<usize>() / CROWN;
    let split = levels.iter().rposition(|level| {
        left = left.saturating_sub(level.iter().map(|&routine| program.routine(routine).size).sum());
        left == 0
    });
    let crown = levels.split_off(split.map_or(0, |last| last + 1));
    let mut follow =
        |levels: Vec<_>| levels.into_iter().for_each(|level| progress.follow(&program, level, judge));
    follow(levels);
    let ((), other) = rayon::join(|| follow(crown), meanwhile);

    let Progress { tallies, mut entries, failures, settled, vouched, .. } = progress;
    reports::drop_needless_presumptions(&mut entries, &settled);
    let mut tallies = tallies.into_iter();
    let tallies = units.iter().map(|unit| tallies.by_ref().take(unit.functions.len()).collect()).collect();
    units.into_par_iter().for_each(drop);
    (Analysis { findings: reports::distinct_findings(entries), failures, tallies, vouched }, other)
}

/// What the functions that are done have shown.
#[derive(Default)]
struct Progress {
    summaries: Vec<Summary>,
    tallies: Vec<Tally>,
    entries: Vec<(Key, Entry)>,
    failures: Vec<Failure>,
    settled: Settled,
    vouched: Vec<Location>,
}

impl Progress {
    /// `level` holds functions whose callees are done.
    fn follow(&mut self, program: &Program, mut level: Vec<RoutineId>, judge: Option<Judge>) {
        // The largest first, so that no thread is left alone with one at the end.
        level.sort_by_key(|&routine| std::cmp::Reverse(program.routine(routine).size));
        let analyse = |&routine| analyse_routine(program, &self.summaries, routine, judge);
        let outcomes: Vec<_> = level.par_iter().with_max_len(2).map(analyse).collect();
        for (id, outcome) in level.into_iter().zip(outcomes) {
            self.summaries[id.0 as usize] = outcome.summary;
            self.tallies[id.0 as usize] = outcome.tally;
            self.entries.extend(outcome.entries);
            self.vouched.extend(outcome.vouched);
            for (call, parameters) in outcome.settled {
                self.settled
                    .entry(call)
                    .and_modify(|known| *known = known.with(parameters))
                    .or_insert(parameters);
            }
            let (unit, function) = (program.routine(id).unit, program.routine(id).function);
            let location = Location { path: unit.path, place: function.start, function: function.name };
            self.failures.extend(outcome.failure.map(|message| Failure { location, message }));
        }
    }
}

#[derive(Default)]
struct Outcome {
    summary: Summary,
    tally: Tally,
    entries: Vec<(Key, Entry)>,
    settled: Settled,
    vouched: Vec<Location>,
    failure: Option<String>,
}

fn analyse_routine(
    program: &Program,
    summaries: &[Summary],
    routine: RoutineId,
    judge: Option<Judge>,
) -> Outcome {
    let run = || {
        let mut machine = Machine::new(program, summaries, routine);
        let judge = judge.filter(|_| program.routine(routine).unit.origin == weakspot_ir::Origin::Source);
        machine.sightings =
            judge.map(|_| slices::Sightings::for_routine(machine.routine())).unwrap_or_default();
        let failure = (!machine.run()).then(|| "the function is too complex to follow to its end".to_owned());
        judge.into_iter().for_each(|judge| slices::show(program, routine, &machine.sightings, judge));
        let vouched = machine.sightings.vouched.iter().map(|&site| machine.location(site)).collect();
        let Machine { summary, verdicts, reports, settled, .. } = machine;
        Outcome {
            summary,
            tally: verdicts.tally(),
            entries: reports.into_entries(),
            settled,
            vouched,
            failure,
        }
    };
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
        let cause =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Outcome {
            failure: Some(format!("internal error: {}", cause.unwrap_or("unknown"))),
            ..Outcome::default()
        }
    })
}
