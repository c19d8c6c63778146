//! The result of a scan. It holds all that the formats show, so writing it reads no file.

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use weakspot_ir::{Evidence, Finding, Name, Rule};

use crate::Site;

#[derive(Default)]
pub struct Report {
    /// What was scanned, in a few words.
    pub subject: String,
    /// The rules that were on.
    pub rules: Vec<&'static Rule>,
    /// By file and position, suppressed ones included.
    pub findings: Vec<Reported>,
    /// How many more findings the baseline, or the earlier revision, already had.
    pub unchanged: usize,
    /// Best first, when a ranking was asked for.
    pub functions: Vec<RankedFunction>,
    pub files: Vec<ScannedFile>,
    pub skipped: Vec<Skipped>,
    pub failures: Vec<Failure>,
    pub unused_suppressions: Vec<UnusedSuppression>,
    /// Whether suppressed findings are shown as well as counted.
    pub show_suppressed: bool,
}

impl Report {
    pub fn shown_findings(&self) -> impl Iterator<Item = &Reported> {
        self.findings.iter().filter(|finding| self.show_suppressed || finding.suppression.is_none())
    }

    /// The best of the ranking, less the functions that findings already point at.
    pub(crate) fn read_next(&self) -> impl Iterator<Item = &RankedFunction> {
        self.functions.iter().filter(|function| function.findings == 0)
    }
}

/// A file on disk or inside an image, where `!` joins the image's path to the path inside it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileName {
    /// As the user would type it, with bytes that aren't UTF-8 as `\xNN`.
    pub shown: Name,
    /// Relative to the project's root; absolute for a file outside the project.
    pub in_project: PathBuf,
}

/// A finding, with the code at its places. It has the finding's own fields too.
#[derive(Clone)]
pub struct Reported {
    pub finding: Finding,
    /// The faulty operation.
    pub site: Site,
    /// The events that lead there, in order.
    pub steps: Vec<Site>,
    pub fingerprint: Fingerprint,
    pub suppression: Option<Suppression>,
}

impl Deref for Reported {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        &self.finding
    }
}

impl Reported {
    pub(crate) fn headline(&self) -> String {
        format!("{} (CWE-{})", self.message, self.cwe)
    }

    /// The path, then the faulty operation.
    pub(crate) fn sites(&self) -> impl Iterator<Item = &Site> {
        self.steps.iter().chain([&self.site])
    }

    pub(crate) fn probability(&self) -> Option<f32> {
        if let Evidence::Learned { probability } = self.evidence { Some(probability) } else { None }
    }

    pub(crate) fn evidence_name(&self) -> &'static str {
        match self.evidence {
            Evidence::Flow => "flow",
            Evidence::Learned { .. } => "learned",
            Evidence::Known => "known",
        }
    }
}

/// What identifies a finding when lines move and the code is reformatted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fingerprint {
    /// A hash of the faulty operation.
    pub code: u64,
    /// A hash of what comes just before it.
    pub context: u64,
    /// Unique in the report: a hash of the file, function, rule and `code`, and of its turn among equals.
    pub id: u128,
}

#[derive(Clone)]
pub struct Suppression {
    /// The comment's mark, such as `weakspot: ignore` or `NOLINT`.
    pub mark: &'static str,
    pub reason: String,
}

pub struct UnusedSuppression {
    pub file: Arc<FileName>,
    pub line: u32,
    pub why: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    Lines { first: u32, last: u32 },
    Bytes { address: u64, size: u64 },
}

impl Extent {
    /// How much there is to read. A line of C compiles to roughly sixteen bytes.
    pub fn lines_to_read(self) -> u64 {
        match self {
            Extent::Lines { first, last } => u64::from(last.saturating_sub(first)) + 1,
            Extent::Bytes { size, .. } => size / 16 + 1,
        }
    }
}

pub struct RankedFunction {
    pub file: Arc<FileName>,
    pub name: Name,
    pub extent: Extent,
    /// The probability of a flaw: the model's, weighed with its lookalikes, its suspicion and its findings.
    pub risk: f32,
    pub model_risk: f32,
    /// How many functions near it are written to the same pattern.
    pub lookalikes: u32,
    /// The highest score that the model of slices gave to one of its operations, if that counts toward `risk`.
    pub suspicion: Option<f32>,
    /// `risk` is past the model's threshold.
    pub flagged: bool,
    pub findings: usize,
    /// The scores of a per-CWE model.
    pub cwes: Vec<(String, f32)>,
    pub likely_cwe: Option<String>,
    /// What drove the score, in a few words.
    pub reason: String,
}

pub struct ScannedFile {
    pub file: Arc<FileName>,
    /// The CPU of machine code; `None` for source.
    pub cpu: Option<String>,
    /// Lines of source, or [`Extent::lines_to_read`] of machine code.
    pub lines: u64,
    pub functions: Vec<Name>,
    /// Statements or instructions that were taken to have unknown effects.
    pub not_understood: u64,
    /// Where code outside functions, which may have held one, was not understood. They count in the above.
    pub unread_lines: Vec<u32>,
    /// The highest risk among its functions, when they were ranked.
    pub risk: f32,
}

/// Why a file was left out on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SkipReason {
    Unsupported,
    Encrypted,
    Damaged,
    Ignored,
    Excluded,
    Duplicate,
    Link,
    Special,
    NotCode,
}

impl SkipReason {
    /// The name in JSON and SARIF, and the words in the summary.
    pub(crate) fn names(self) -> (&'static str, &'static str) {
        match self {
            SkipReason::Unsupported => ("unsupported", "unsupported"),
            SkipReason::Encrypted => ("encrypted", "apparently encrypted"),
            SkipReason::Damaged => ("damaged", "damaged"),
            SkipReason::Ignored => ("ignored", "ignored by git"),
            SkipReason::Excluded => ("excluded", "excluded by the configuration"),
            SkipReason::Duplicate => ("duplicate", "identical to a scanned file"),
            SkipReason::Link => ("link", "linked"),
            SkipReason::Special => ("special", "not a regular file"),
            SkipReason::NotCode => ("not-code", "not code"),
        }
    }

    /// Whether it may be code that the user expects to have been scanned.
    pub fn hides_code(self) -> bool {
        matches!(self, SkipReason::Unsupported | SkipReason::Encrypted | SkipReason::Damaged)
    }
}

pub struct Skipped {
    pub file: Arc<FileName>,
    pub reason: SkipReason,
    /// The format, the CPU or the original; empty when the reason says it all.
    pub detail: String,
}

impl Skipped {
    pub fn why(&self) -> &str {
        if self.detail.is_empty() { self.reason.names().1 } else { &self.detail }
    }
}

/// Code that should have been scanned and wasn't.
pub struct Failure {
    pub file: Arc<FileName>,
    pub message: String,
}
