//! Turns what a rule saw on a path into a finding, with the events that matter as its path.

use weakspot_ir::{Confidence, Evidence, Finding, Location, Origin, Rule, Severity, Step};
use weakspot_values::library::Sender;
use weakspot_values::{Linear, Range, Sym};

use crate::machine::{COMMAND_LINE, Control, Machine, Mark, Role, Site, State, What};

use crate::reports::Entry;

const MOST_DECISIONS: usize = 4;
/// For a fault that no untrusted data drives.
const MOST_GUESSES_IN_MACHINE_CODE: u32 = 2;

/// What a rule has to say.
pub(crate) struct Report {
    pub cwe: u16,
    pub message: String,
    pub label: String,
    /// Events that the path must show.
    pub causes: Vec<Mark>,
    /// The values at fault: the path shows where they came from and how they were tested.
    pub subject: Linear,
    /// By default, the rule's.
    pub severity: Option<Severity>,
    pub advice: Option<String>,
}

impl Report {
    pub fn new(cwe: u16, message: String, label: impl Into<String>) -> Report {
        Report {
            cwe,
            message,
            label: label.into(),
            causes: Vec::new(),
            subject: Linear::default(),
            severity: None,
            advice: None,
        }
    }

    pub fn caused_by(mut self, cause: Mark) -> Report {
        self.causes.push(cause);
        self
    }

    pub fn about(self, subject: impl Into<Linear>) -> Report {
        Report { subject: subject.into(), ..self }
    }

    pub fn severity(self, severity: Severity) -> Report {
        Report { severity: Some(severity), ..self }
    }

    pub fn advice(self, advice: String) -> Report {
        Report { advice: Some(advice), ..self }
    }
}

/// What else must hold, once the function has been followed, for a finding to stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Proviso {
    None,
    /// Every path to the operation has the fault, so it doesn't matter which of them are possible.
    OnEveryPath,
    /// The rule has called [`Machine::corroborate`] for the site.
    Corroborated,
}

#[derive(Clone, Copy)]
pub(crate) enum Root {
    Event(Mark),
    Site(Site),
}

/// Where a finding goes, and how sure it is.
#[derive(Clone, Copy)]
pub(crate) struct Claim {
    pub rule: &'static Rule,
    pub confidence: Confidence,
    /// By default, the instruction being run.
    pub site: Option<Site>,
    /// Of the findings with one root, only the first is kept: the others follow from it.
    pub root: Option<Root>,
    pub proviso: Proviso,
}

impl Claim {
    pub fn new(rule: &'static Rule, confidence: Confidence) -> Claim {
        Claim { rule, confidence, site: None, root: None, proviso: Proviso::None }
    }

    pub fn provided(self, proviso: Proviso) -> Claim {
        Claim { proviso, ..self }
    }

    /// Sure after no guess. After more than `most`, it must be seen on every path.
    pub fn after(rule: &'static Rule, guesses: u32, most: u32) -> Claim {
        match guesses {
            0 => Claim::new(rule, Confidence::High),
            _ if guesses <= most => Claim::new(rule, Confidence::Medium),
            _ => Claim::new(rule, Confidence::Medium).provided(Proviso::OnEveryPath),
        }
    }

    pub fn at(self, site: Site) -> Claim {
        Claim { site: Some(site), ..self }
    }

    pub fn rooted_in(self, root: Mark) -> Claim {
        Claim { root: Some(Root::Event(root)), ..self }
    }

    pub fn rooted_at(self, root: Site) -> Claim {
        Claim { root: Some(Root::Site(root)), ..self }
    }
}

impl Machine<'_> {
    /// Records a finding. `write` runs only if the finding is new.
    pub fn report(&mut self, state: &State, claim: Claim, write: impl FnOnce(&Self) -> Report) {
        // In machine code so much is inferred that a path which has guessed must be sure and direct.
        let wary = state.guesses > 0 && self.routine().unit.origin == Origin::Binary;
        if wary && (claim.confidence < Confidence::High || self.depth() > 0) {
            return;
        }
        let site = claim.site.unwrap_or(self.site);
        let key = (claim.rule.name, site);
        if !self.reports.is_new(key, claim.confidence, claim.proviso) {
            return;
        }
        let report = write(self);
        let is_input = |&mark: &Mark| matches!(self.event(mark).what, What::Input(_) | What::Null(Some(_)));
        let untrusted = self.input_origin(&report.subject).is_some() || report.causes.iter().any(is_input);
        if wary && !untrusted && state.guesses > MOST_GUESSES_IN_MACHINE_CODE {
            return;
        }
        let mut origins = self.input_origin(&report.subject).into_iter().chain(report.causes.iter().copied());
        let from_kernel = origins.any(|origin| self.sender(origin) == Some(Sender::Kernel));
        let location = self.location(site);
        let finding = Finding {
            rule: claim.rule,
            cwe: report.cwe,
            severity: report.severity.unwrap_or(claim.rule.severity),
            confidence: if from_kernel { claim.confidence.min(Confidence::Medium) } else { claim.confidence },
            evidence: Evidence::Flow,
            path: self.path(state, &report, location),
            message: report.message,
            location,
            label: report.label,
            advice: report.advice.unwrap_or_else(|| claim.rule.advice.to_owned()),
        };
        let root = claim.root.map(|root| match root {
            Root::Event(mark) => self.event(mark).site,
            Root::Site(site) => site,
        });
        self.reports.add(key, claim.proviso, Entry { finding, root, presumed: (self.root, self.presumed) });
    }

    pub fn corroborate(&mut self, rule: &'static Rule, site: Site) {
        self.reports.corroborate((rule.name, site));
    }

    /// The symbols in a sum, and those that they were made from.
    pub fn ancestry(&self, sum: &Linear) -> Vec<Sym> {
        let mut symbols = sum.symbols().to_vec();
        for next in 0..16 {
            if let Some(&Role::Derived { left, right, .. }) =
                symbols.get(next).map(|&symbol| self.role(symbol))
            {
                symbols.extend([left, right].iter().flat_map(|&operand| self.term(operand).sum.symbols()));
            }
        }
        symbols
    }

    fn path(&self, state: &State, report: &Report, fault: Location) -> Vec<Step> {
        let subjects = self.ancestry(&report.subject);
        let chosen =
            subjects.iter().map(|&symbol| self.meaning(symbol)).filter(|it| it.control != Control::Opaque);
        let mut marks: Vec<Mark> =
            chosen.map(|meaning| meaning.origin).chain(report.causes.iter().copied()).collect();
        marks.retain(|&mark| {
            mark != Mark::NONE
                && (report.causes.contains(&mark) || !matches!(self.event(mark).what, What::Decision { .. }))
        });
        let start = marks.iter().min().copied().unwrap_or(Mark::NONE);
        let (mut decisions, mut returns) = (0, 0);
        for (mark, event) in self.history(state.trail) {
            let shown = match event.what {
                What::Leave => {
                    returns += 1;
                    false
                }
                // A call that has returned matters if something on the path happened inside it.
                What::Enter(callee) if returns > 0 => {
                    returns -= 1;
                    mark > start && marks.iter().any(|&it| it > mark && self.event(it).site.routine == callee)
                }
                What::Enter(_) => true,
                What::Decision { to, subject, guess } if mark > start && to != u32::MAX => {
                    let relevant = subjects.contains(&subject)
                        || returns == 0
                            && (guess || subjects.is_empty() || self.has_address(&report.subject));
                    decisions += usize::from(relevant);
                    relevant && decisions <= MOST_DECISIONS
                }
                _ => false,
            };
            marks.extend(shown.then_some(mark));
        }
        marks.sort_unstable();
        let mut steps: Vec<Step> = Vec::new();
        for step in marks.into_iter().filter_map(|mark| self.step(mark)).filter(|step| step.location != fault)
        {
            // A loop passes the same place again: its last pass is the one that matters.
            steps.retain(|earlier| earlier.location != step.location);
            steps.push(step);
        }
        steps
    }

    fn step(&self, mark: Mark) -> Option<Step> {
        let event = self.event(mark);
        let mut location = self.location(event.site);
        let note = match event.what {
            What::Start | What::Counted | What::Lap(_) | What::Leave => return None,
            What::Decision { to, .. } => match self.spell_decision(event.site, to) {
                Some((left, sign, right)) => format!("on the path where `{left} {sign} {right}`"),
                None => "this test lets the path through".to_owned(),
            },
            What::Remark(topic) => topic.note().to_owned(),
            What::Used => "the result is used here".to_owned(),
            What::Lost { at_exit: true } => "the function returns without releasing it".to_owned(),
            What::Lost { at_exit: false } => "when the loop comes round, nothing points to it".to_owned(),
            What::Repeat => "the loop goes round many times".to_owned(),
            What::Enter(callee) => format!("into `{}`", self.program.routine(callee).function.name),
            What::Input(source) if source == COMMAND_LINE => {
                location.place = self.program.routine(event.site.routine).function.start;
                format!("untrusted data from {source}")
            }
            What::Input(source) if source.contains(' ') => format!("untrusted data from {source}"),
            What::Input(source) => format!("untrusted data from `{source}`"),
            What::Parameter(name) => {
                location.place = self.program.routine(event.site.routine).function.start;
                format!("`{name}` comes from the caller, and may be of any length")
            }
            What::Fallible(by) => format!("nearly all other callers of `{by}` test its result for null"),
            What::Presumed(by) if by.is_empty() => "a byte from a buffer that may hold anything".to_owned(),
            What::Presumed(by) => format!("going by its name, `{by}` gives data that may be anything"),
            What::Kept(member) => format!("this file decodes `{member}` from raw data, and never tests it"),
            What::Extent(end) => format!("going by its name, `{end}` is where the data ends"),
            What::Allocated(by) => format!("allocated by `{by}`"),
            What::Released(by) => format!("released by `{by}`"),
            What::Null(Some(function)) => format!("`{function}` returns null"),
            What::Null(None) => "the pointer is null here".to_owned(),
            What::Wrap { truncation: true, ty, .. } => format!("the value is cut to {} bits", ty.bits),
            What::Wrap { ty, .. } => format!("this can wrap around in {} bits", ty.bits),
            What::Declared(name) if name.is_empty() => "declared without a value".to_owned(),
            What::Declared(name) => format!("`{name}` is declared without a value"),
        };
        Some(Step { location, note })
    }
}

/// A quantity for a message, such as "12" or "up to 255". `None` when it has no useful limit.
pub(crate) fn amount(range: Range) -> Option<String> {
    match range.single() {
        _ if range.high >= 1 << 20 => None,
        Some(only) => Some(only.to_string()),
        None => Some(format!("up to {}", range.high)),
    }
}
