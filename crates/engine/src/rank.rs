//! Scores every function, and keeps those most worth reading.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use weakspot_features::machine;
use weakspot_flow::Tally;
use weakspot_ir::{Evidence, Name, Unit};
use weakspot_models::{Function, Model, Score, Subject, lookalikes};
use weakspot_report::{Extent, Failure, Level, Position, RankedFunction, Report, Reported, count};
use weakspot_source::FunctionText;

use crate::judge::Peaks;
use crate::{Body, CodeFile, guarded};

/// The chance that a finding of low, medium or high confidence is taken to be real.
const CREDENCE: [f32; 3] = [0.3, 0.6, 0.9];
/// An operation with this score doubles a function's odds over those of a function with none.
const DOUBLING_SUSPICION: f32 = 0.01;
/// The score that leaves them as the model gave them: about that of the average operation.
const USUAL_SUSPICION: f32 = 0.005;

pub struct Ranking {
    pub order: Order,
    /// How many functions are wanted, besides those with findings.
    pub top: usize,
    /// Each takes the place of the built-in model for what it reads.
    pub models: Vec<Model>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Risk,
    /// Risk for each line that there is to read.
    Payoff,
}

impl Order {
    pub(crate) fn compare(self, a: &RankedFunction, b: &RankedFunction) -> Ordering {
        let worth = |function: &RankedFunction| match self {
            Order::Risk => function.risk,
            Order::Payoff => function.risk / function.extent.lines_to_read() as f32,
        };
        worth(b).total_cmp(&worth(a)).then_with(|| (&a.file, a.extent).cmp(&(&b.file, b.extent)))
    }
}

impl Ranking {
    fn model(&self, file: &CodeFile) -> Option<&Model> {
        let subject =
            if matches!(file.body, Body::Source { .. }) { Subject::Source } else { Subject::Binary };
        self.own_model(subject).or_else(|| Model::built_in(subject))
    }

    /// The weight of context was measured with the built-in source model alone.
    fn weighs_context(&self, model: &Model) -> bool {
        model.subject() == Subject::Source && self.own_model(Subject::Source).is_none()
    }

    fn own_model(&self, subject: Subject) -> Option<&Model> {
        self.models.iter().find(|model| model.subject() == subject)
    }
}

/// What a model reads of one function.
pub(crate) struct Input<'a> {
    code: Cow<'a, str>,
    facts: Vec<(String, u32)>,
}

impl Input<'_> {
    fn function(&self) -> Function<'_> {
        Function { code: &self.code, facts: &self.facts }
    }
}

/// What a model reads of each function of a file, and what it makes of that.
#[derive(Default)]
pub(crate) struct Inputs<'a> {
    functions: Vec<Input<'a>>,
    /// With each function's lookalikes.
    scores: OnceLock<Vec<(Score, u32)>>,
}

impl Inputs<'_> {
    /// `None` when there is nothing to score, so that no model is loaded for it.
    fn model<'r>(&self, file: &CodeFile, ranking: &'r Ranking) -> Option<&'r Model> {
        self.functions.first().and_then(|_| ranking.model(file))
    }

    fn scores(&self, model: &Model, ranking: &Ranking) -> &[(Score, u32)] {
        self.scores.get_or_init(|| {
            let encoded = model.inputs(self.functions.iter().map(Input::function));
            let lookalikes = if ranking.weighs_context(model) {
                lookalikes(&encoded)
            } else {
                vec![0; self.functions.len()]
            };
            model.score_inputs(&encoded).into_iter().zip(lookalikes).collect()
        })
    }
}

/// They are taken before flow analysis uses up the file's unit.
pub(crate) fn inputs<'a>(file: &'a CodeFile, unit: &Unit, ranking: &Ranking) -> Inputs<'a> {
    let Some(model) = unit.functions.first().and_then(|_| ranking.model(file)) else {
        return Inputs::default();
    };
    let reads_code = model.header.reading.inputs != [weakspot_features::Input::Facts];
    let input = |(index, function)| match &file.body {
        Body::Source { text, functions, .. } => {
            let place: &FunctionText = &functions[index];
            Input { code: text[place.range.clone()].into(), facts: Vec::new() }
        }
        Body::Machine(program) => {
            let code = reads_code.then(|| machine::listing(program, &program.functions()[index], &|_| true));
            Input { code: code.unwrap_or_default().into(), facts: machine::operations(unit, function) }
        }
    };
    Inputs { functions: unit.functions.par_iter().enumerate().map(input).collect(), ..Inputs::default() }
}

/// Source is scored without flow's verdicts, so it needn't wait for them.
pub(crate) fn score_sources(files: &[CodeFile], inputs: &[Inputs], ranking: &Ranking) {
    files.par_iter().zip(inputs).filter(|(file, _)| matches!(file.body, Body::Source { .. })).for_each(
        |(file, inputs)| {
            // A failure recurs when the file is ranked, and is reported there.
            _ = guarded(|| inputs.model(file, ranking).map(|model| inputs.scores(model, ranking)));
        },
    );
}

/// Adds what flow analysis made of each function of machine code.
pub(crate) fn add_verdicts(files: &[CodeFile], inputs: &mut [Inputs], tallies: &[Vec<Tally>]) {
    for ((file, inputs), tallies) in files.iter().zip(inputs).zip(tallies) {
        if let Body::Machine(_) = file.body {
            for (input, tally) in inputs.functions.iter_mut().zip(tallies) {
                input.facts.extend(machine::verdicts(tally.counts()));
            }
        }
    }
}

/// A ranked function, and what it takes to explain its score.
struct Candidate<'a> {
    function: RankedFunction,
    input: &'a Input<'a>,
    model: &'a Model,
}

/// `report` has the findings and the files of `files`.
pub(crate) fn rank(
    files: &[CodeFile],
    inputs: &[Inputs],
    peaks: Option<&Peaks>,
    ranking: &Ranking,
    report: &mut Report,
) {
    let mut findings = FxHashMap::<Name, Vec<&Reported>>::default();
    for finding in report.findings.iter().filter(|finding| finding.suppression.is_none()) {
        findings.entry(finding.site.file.shown).or_default().push(finding);
    }
    let in_file = |file: &CodeFile| findings.get(&file.file.shown).map_or(&[][..], Vec::as_slice);
    let scored = files.par_iter().zip(inputs).enumerate().map(|(index, (file, inputs))| {
        let suspicion = |extent| Some(suspicion(peaks?, index, extent));
        guarded(|| score(file, inputs, suspicion, in_file(file), ranking))
    });
    let mut candidates = Vec::new();
    for (scored, file) in scored.collect::<Vec<_>>().into_iter().zip(&mut report.files) {
        match scored {
            Ok(scored) => {
                file.risk = scored.iter().map(|it| it.function.risk).fold(0.0, f32::max);
                candidates.extend(scored);
            }
            Err(message) => report.failures.push(Failure { file: file.file.clone(), message }),
        }
    }
    let (flawed, mut others): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|it| it.function.findings > 0);
    others.par_sort_by(|a, b| ranking.order.compare(&a.function, &b.function));
    others.truncate(ranking.top);
    report.functions = others.into_par_iter().map(explain).collect();
    report.functions.extend(flawed.into_iter().map(|candidate| candidate.function));
}

fn score<'a>(
    file: &CodeFile,
    inputs: &'a Inputs,
    suspicion: impl Fn(Extent) -> Option<f32>,
    findings: &[&Reported],
    ranking: &'a Ranking,
) -> Vec<Candidate<'a>> {
    let Some(model) = inputs.model(file, ranking) else { return Vec::new() };
    let scored = extents(file).into_iter().zip(inputs.scores(model, ranking));
    let candidates =
        scored.zip(&inputs.functions).map(|(((name, extent), &(ref score, lookalikes)), input)| {
            let mut function = RankedFunction {
                file: file.file.clone(),
                name,
                extent,
                risk: score.risk,
                model_risk: score.risk,
                lookalikes,
                suspicion: suspicion(extent).filter(|_| ranking.weighs_context(model)),
                flagged: false,
                findings: 0,
                cwes: score.cwes.clone(),
                likely_cwe: None,
                reason: String::new(),
            };
            weigh_context(&mut function);
            weigh_findings(&mut function, findings);
            function.flagged = function.risk >= model.threshold();
            Candidate { function, input, model }
        });
    candidates.collect()
}

/// The highest score of an operation in the function; 0 when it has none that flow left undecided.
fn suspicion(peaks: &Peaks, file: usize, extent: Extent) -> f32 {
    let Extent::Lines { first, last } = extent else { return 0.0 };
    let own = peaks.range((file, first)..).take_while(|&(&place, _)| place <= (file, last));
    own.map(|(_, &score)| score).fold(0.0, f32::max)
}

/// A function and its lookalikes have together about the odds that the model gives to one.
fn weigh_context(function: &mut RankedFunction) {
    let by_operations = |score| (DOUBLING_SUSPICION + score) / (DOUBLING_SUSPICION + USUAL_SUSPICION);
    let against = (1 + function.lookalikes) as f32 / function.suspicion.map_or(1.0, by_operations);
    function.risk /= 1.0 + (against - 1.0) * (1.0 - function.risk);
}

/// The strongest of the function's findings counts as evidence independent of the model's.
fn weigh_findings(function: &mut RankedFunction, in_file: &[&Reported]) {
    let own = in_file.iter().filter(|finding| holds(function.extent, &finding.site.position));
    let by_strength = |a: &&&Reported, b: &&&Reported| {
        credence(a).total_cmp(&credence(b)).then(a.severity.cmp(&b.severity))
    };
    let Some(strongest) = own.clone().max_by(by_strength) else { return };
    function.findings = own.count();
    function.risk = 1.0 - (1.0 - function.risk) * (1.0 - credence(strongest));
    function.likely_cwe = Some(format!("CWE-{}", strongest.cwe));
    function.reason = format!("{}: {}", count(function.findings, "finding"), strongest.rule.name);
}

fn credence(finding: &Reported) -> f32 {
    match finding.evidence {
        Evidence::Learned { probability } => probability,
        _ => CREDENCE[finding.confidence.index()],
    }
}

/// An explanation costs as much as a score, so only functions that are shown get one.
fn explain(Candidate { function, input, model }: Candidate) -> RankedFunction {
    let explanation = model.explain(&input.function());
    RankedFunction { reason: explanation.drivers, likely_cwe: explanation.likely_cwe, ..function }
}

pub(crate) fn extents(file: &CodeFile) -> Vec<(Name, Extent)> {
    match &file.body {
        Body::Source { functions, .. } => functions
            .iter()
            .map(|it| (it.name, Extent::Lines { first: it.start_line, last: it.end_line }))
            .collect(),
        Body::Machine(program) => program
            .functions()
            .iter()
            .map(|it| (it.name, Extent::Bytes { address: it.address, size: it.size }))
            .collect(),
    }
}

fn holds(extent: Extent, position: &Position) -> bool {
    match (extent, position) {
        (Extent::Lines { first, last }, Position::Text { line, .. }) => (first..=last).contains(line),
        (Extent::Bytes { address: start, size }, Position::Machine { address, .. }) => {
            address.wrapping_sub(start) < size
        }
        _ => false,
    }
}
