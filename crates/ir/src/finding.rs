//! Findings, and the rules that they come from.

use crate::{Name, Place};

/// How much harm the flaw can do if it is real.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Low,
    Medium,
    High,
}

/// How likely it is to be real.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Confidence {
    Low,
    Medium,
    High,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    /// A path shows the fault.
    Flow,
    /// A model judged an operation that flow left undecided.
    Learned { probability: f32 },
    /// The function is a copy of one with a CVE.
    Known,
}

/// What `weakspot explain` and the reports say about a rule.
#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// Words joined by hyphens, such as `buffer-overflow`.
    pub name: &'static str,
    /// One line.
    pub summary: &'static str,
    /// What it reports, in at most 1,024 characters.
    pub description: &'static str,
    /// What it can't see.
    pub limits: &'static str,
    /// How to mend the flaw in portable C.
    pub advice: &'static str,
    /// Those that its findings can carry, the most general first.
    pub cwes: &'static [u16],
    pub severity: Severity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// The [`Unit`](crate::Unit)'s path.
    pub path: Name,
    pub place: Place,
    pub function: Name,
}

/// One event on the way to a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub location: Location,
    pub note: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub rule: &'static Rule,
    pub cwe: u16,
    pub severity: Severity,
    pub confidence: Confidence,
    pub evidence: Evidence,
    /// The headline, without the CWE.
    pub message: String,
    /// The faulty operation.
    pub location: Location,
    /// What to write under the faulty operation.
    pub label: String,
    /// The events that lead there, in order, without the faulty operation.
    pub path: Vec<Step>,
    pub advice: String,
}
