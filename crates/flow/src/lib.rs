//! Follows paths through functions, across calls and files, and reports the flaws that they show.
//!
//! Functions are analysed callees first. Each is run symbolically by the `machine`, which shows what happens
//! to the `rules`.

mod conventions;
mod describe;
mod habits;
mod layout;
mod liveness;
mod machine;
mod program;
mod report;
mod rules;
mod summary;
mod tally;

use std::panic::{AssertUnwindSafe, catch_unwind};

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use weakspot_ir::{Finding, Location, Unit};
use weakspot_values::Library;

use machine::Machine;
use program::{Program, RoutineId};
use report::Reports;
pub use rules::RULES;
use summary::{Parameters, Summary};
pub use tally::Tally;

#[derive(Debug, Default)]
pub struct Analysis {
    /// In order of location.
    pub findings: Vec<Finding>,
    /// The functions that weren't analysed to their end.
    pub failures: Vec<Failure>,
    /// For each unit, and each of its functions.
    pub tallies: Vec<Vec<Tally>>,
}

#[derive(Debug)]
pub struct Failure {
    pub location: Location,
    pub message: String,
}

/// Analyses the units as one program, on the current thread pool.
pub fn analyse(mut units: Vec<Unit>, library: &Library) -> Analysis {
    let program = Program::link(&mut units, library);
    let mut summaries = vec![Summary::UNKNOWN; program.routines.len()];
    let (mut reports, mut failures) = (Reports::default(), Vec::new());
    let (mut assumed, mut given_buffers) = (Vec::new(), FxHashSet::default());
    let mut tallies = vec![Tally::default(); program.routines.len()];
    for mut level in program.levels() {
        // The largest first, so that no thread is left alone with one at the end.
        level.sort_by_key(|&routine| std::cmp::Reverse(program.routine(routine).size));
        let outcomes: Vec<_> = level
            .par_iter()
            .with_max_len(4)
            .map(|&routine| analyse_routine(&program, &summaries, routine))
            .collect();
        for (id, outcome) in level.into_iter().zip(outcomes) {
            summaries[id.0 as usize] = outcome.summary;
            tallies[id.0 as usize] = outcome.tally;
            given_buffers.extend(outcome.given_buffers);
            assumed.extend((outcome.presumed != Parameters::default()).then_some((
                id,
                outcome.presumed,
                outcome.assumed,
            )));
            reports.absorb(outcome.reports);
            let routine = program.routine(id);
            let location = Location {
                path: routine.unit.path,
                place: routine.function.start,
                function: routine.function.name,
            };
            failures.extend(outcome.failure.map(|message| Failure { location, message }));
        }
    }
    // What a real caller passes counts for more than what was assumed.
    for (id, presumed, unsure) in assumed {
        let mut positions = 0..program.routine(id).function.parameters.len();
        if !positions.any(|position| presumed.contains(position) && given_buffers.contains(&(id, position))) {
            reports.absorb(unsure);
        }
    }
    let mut tallies = tallies.into_iter();
    let tallies =
        program.units.iter().map(|unit| tallies.by_ref().take(unit.functions.len()).collect()).collect();
    Analysis { findings: reports.into_findings(), failures, tallies }
}

#[derive(Default)]
struct Outcome {
    summary: Summary,
    tally: Tally,
    reports: Reports,
    /// The findings that may rest on what was assumed of the parameters.
    assumed: Reports,
    presumed: Parameters,
    given_buffers: Vec<(RoutineId, usize)>,
    failure: Option<String>,
}

fn analyse_routine(program: &Program, summaries: &[Summary], routine: RoutineId) -> Outcome {
    let run = || {
        let mut machine = Machine::new(program, summaries, routine);
        let failure = (!machine.run()).then(|| "the function is too complex to follow to its end".to_owned());
        let assumed = if machine.presumes() { machine.reports.take_unsure() } else { Reports::default() };
        let Machine { summary, verdicts, reports, presumed, given_buffers, .. } = machine;
        Outcome { summary, tally: verdicts.tally(), reports, assumed, presumed, given_buffers, failure }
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
