//! Has a model score the operations that flow leaves undecided, and picks those that become findings.

mod rule;

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};

pub use rule::RULE;
use rustc_hash::{FxHashMap, FxHashSet};
use weakspot_features::Input;
use weakspot_flow::Operation;
use weakspot_ir::{Finding, Location, Name};
use weakspot_models::{Function, Model, Subject};

use crate::{Body, CodeFile};

/// What this many functions of a file do alike is its convention, and is most likely checked by their caller.
const HABIT: usize = 4;

struct Suspect {
    location: Location,
    probability: f32,
    operation: Operation,
}

/// The score of each function's most suspect operation, by that operation's file and line.
pub(crate) type Peaks = BTreeMap<(usize, u32), f32>;

pub(crate) struct Judge<'a> {
    files: &'a [CodeFile],
    paths: &'a [Name],
    /// `None` for the built-in one, which is then loaded only if there is something to judge.
    model: Option<&'a Model>,
    /// Of each file, for a model that reads the slices' text.
    lines: Vec<OnceLock<Vec<&'a str>>>,
    suspects: Mutex<Vec<Suspect>>,
    peaks: Mutex<Peaks>,
}

impl<'a> Judge<'a> {
    pub fn new(files: &'a [CodeFile], paths: &'a [Name], model: Option<&'a Model>) -> Self {
        Judge {
            files,
            paths,
            model,
            lines: vec![OnceLock::new(); files.len()],
            suspects: Mutex::default(),
            peaks: Mutex::default(),
        }
    }

    /// Scores the operations of one function.
    pub fn weigh(&self, file: usize, function: Name, operations: Vec<Operation>) {
        let Some(model) = self.model.or_else(|| Model::built_in(Subject::Slice)) else { return };
        let Body::Source { text, .. } = &self.files[file].body else { return };
        let reads_code = model.header.reading.inputs != [Input::Facts];
        let lines = reads_code.then(|| self.lines[file].get_or_init(|| text.lines().collect()));
        let read =
            |it: &Operation| (lines.map(|lines| it.gadget(lines)).unwrap_or_default(), it.facts.words());
        let inputs: Vec<_> = operations.iter().map(read).collect();
        let scores =
            model.score(&inputs.iter().map(|(code, facts)| Function { code, facts }).collect::<Vec<_>>());
        if let Some((operation, score)) =
            operations.iter().zip(&scores).max_by(|a, b| a.1.risk.total_cmp(&b.1.risk))
            && let Some(line) = operation.place.line()
        {
            let mut peaks = self.peaks.lock().unwrap_or_else(PoisonError::into_inner);
            let peak = peaks.entry((file, line)).or_default();
            *peak = peak.max(score.risk);
        }
        for (operation, score) in operations.into_iter().zip(scores).filter(|(_, score)| score.flagged) {
            let location = Location { path: self.paths[file], place: operation.place, function };
            let mut suspects = self.suspects.lock().unwrap_or_else(PoisonError::into_inner);
            suspects.push(Suspect { location, probability: score.risk, operation });
        }
    }

    /// `None` from a user's model, whose scale the ranking doesn't know.
    pub fn take_peaks(&mut self) -> Option<Peaks> {
        let peaks = self.peaks.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.model.is_none().then(|| std::mem::take(peaks))
    }

    /// One finding for each cause and each line, and none on the way to a fault that flow has `shown`, or where
    /// a caller has `vouched` for the operation.
    pub fn findings(self, shown: &[Finding], vouched: &[Location]) -> Vec<Finding> {
        let mut suspects = self.suspects.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut alike = FxHashMap::<_, FxHashSet<Name>>::default();
        let kind = |it: &Suspect| (it.location.path, it.operation.digest);
        for suspect in &suspects {
            alike.entry(kind(suspect)).or_default().insert(suspect.location.function);
        }
        let mut open: FxHashSet<_> = suspects.iter().map(|it| it.location).collect();
        for location in vouched {
            open.remove(location);
        }
        suspects.retain(|it| alike[&kind(it)].len() < HABIT && open.contains(&it.location));
        // Threads add them in any order, but those of one function keep theirs.
        suspects.sort_by(|a, b| b.probability.total_cmp(&a.probability).then(a.location.cmp(&b.location)));
        let line = |location: Location| (location.path, location.place.line());
        let steps = shown.iter().flat_map(|finding| &finding.path).map(|step| step.location);
        let mut lines: FxHashSet<_> =
            shown.iter().map(|finding| finding.location).chain(steps).map(line).collect();
        let mut causes = FxHashSet::default();
        suspects.retain(|Suspect { location, operation, .. }| {
            causes.insert((location.path, location.function, operation.cause))
                && lines.insert(line(*location))
        });
        suspects.iter().map(|it| rule::finding(&it.operation, it.location, it.probability)).collect()
    }
}
