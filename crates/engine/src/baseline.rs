//! Tells new findings from those that an earlier scan had.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use weakspot_report::{Report, Reported};

use crate::Project;
use crate::project::spell;

const FORMAT: &str = "weakspot-baseline";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    format: String,
    version: u32,
    findings: Vec<Entry>,
}

#[derive(Debug, thiserror::Error)]
pub enum BaselineError {
    #[error("it is not a baseline; `weakspot scan --write-baseline FILE` makes one")]
    Foreign,
    #[error("it has format version {0}, and this weakspot reads version {VERSION}; upgrade weakspot")]
    TooNew(u32),
    #[error("it is damaged")]
    Damaged(#[from] serde_json::Error),
}

/// No line numbers, so the file changes only when the findings do.
#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    path: String,
    function: String,
    rule: String,
    code: String,
    context: String,
}

impl Entry {
    fn of(finding: &Reported) -> Entry {
        Entry {
            path: spell(&finding.site.file.in_project).to_string(),
            function: finding.site.function.to_string(),
            rule: finding.rule.name.to_owned(),
            code: format!("{:016x}", finding.fingerprint.code),
            context: format!("{:016x}", finding.fingerprint.context),
        }
    }

    fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

/// What became of the function that held an old finding.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    /// It is still there, so a flaw like it elsewhere is a new one.
    Present,
    /// It was moved or renamed, or its file was.
    Gone,
    /// Its file exists but wasn't scanned: this may be another release of the tree.
    Unscanned,
}

type Likeness = fn(&Entry) -> [&str; 3];

/// What must agree besides the rule and the faulty code, from the surest match to the loosest.
const MATCHES: [(Home, Likeness); 6] = [
    (Home::Present, |it| [&it.path, &it.function, &it.context]),
    (Home::Present, |it| [&it.path, &it.function, ""]),
    (Home::Gone, |it| ["", &it.function, &it.context]),
    (Home::Gone, |it| ["", &it.function, ""]),
    (Home::Gone, |it| ["", "", &it.context]),
    (Home::Unscanned, |it| [it.file_name(), &it.function, ""]),
];

impl Baseline {
    /// Records the findings that aren't suppressed.
    pub fn of(report: &Report) -> Baseline {
        let active = report.findings.iter().filter(|finding| finding.suppression.is_none());
        let mut findings: Vec<_> = active.map(Entry::of).collect();
        findings.sort();
        Baseline { format: FORMAT.to_owned(), version: VERSION, findings }
    }

    pub fn parse(text: &str) -> Result<Baseline, BaselineError> {
        let value: serde_json::Value = serde_json::from_str(text)?;
        match (value["format"].as_str(), value["version"].as_u64()) {
            (Some(FORMAT), Some(version)) if version > VERSION.into() => {
                Err(BaselineError::TooNew(version as u32))
            }
            (Some(FORMAT), _) => Ok(serde_json::from_value(value)?),
            _ => Err(BaselineError::Foreign),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("strings and numbers") + "\n"
    }

    pub fn findings(&self) -> usize {
        self.findings.len()
    }

    /// Takes out of `report` the findings that any of the baselines has.
    pub fn subtract(baselines: &[Baseline], report: &mut Report, project: &Project) {
        let verdicts: Vec<_> = baselines.iter().map(|baseline| baseline.recognise(report, project)).collect();
        let mut is_old = (0..).map(|index| verdicts.iter().any(|is_old| is_old[index]));
        report.unchanged = report.findings.extract_if(.., |_| is_old.next() == Some(true)).count();
    }

    /// Whether it has each of the report's findings. An entry accounts for one finding at most.
    fn recognise(&self, report: &Report, project: &Project) -> Vec<bool> {
        let homes = self.homes(report, project);
        let current = report.findings.iter().map(|it| it.suppression.is_none().then(|| Entry::of(it)));
        let current: Vec<Option<Entry>> = current.collect();
        let mut is_old = vec![false; current.len()];
        let mut is_spent = vec![false; self.findings.len()];
        for (home, likeness) in MATCHES {
            let mut waiting = FxHashMap::<_, Vec<usize>>::default();
            for (index, entry) in self.findings.iter().enumerate() {
                if homes[index] == home && !is_spent[index] {
                    waiting.entry((&entry.rule, &entry.code, likeness(entry))).or_default().push(index);
                }
            }
            for (entry, is_old) in current.iter().zip(&mut is_old).filter(|(_, is_old)| !**is_old) {
                let Some(entry) = entry else { continue };
                if let Some(old) =
                    waiting.get_mut(&(&entry.rule, &entry.code, likeness(entry))).and_then(Vec::pop)
                {
                    (*is_old, is_spent[old]) = (true, true);
                }
            }
        }
        is_old
    }

    fn homes(&self, report: &Report, project: &Project) -> Vec<Home> {
        let paths: FxHashSet<&str> = self.findings.iter().map(|entry| entry.path.as_str()).collect();
        let files = report.files.iter().map(|it| (spell(&it.file.in_project).as_str(), &it.functions));
        let functions: FxHashMap<&str, FxHashSet<&str>> = (files.filter(|(path, _)| paths.contains(path)))
            .map(|(path, functions)| (path, functions.iter().map(|name| name.as_str()).chain([""]).collect()))
            .collect();
        let home = |entry: &Entry| match functions.get(entry.path.as_str()) {
            Some(functions) if functions.contains(entry.function.as_str()) => Home::Present,
            None if project.root.join(&entry.path).exists() => Home::Unscanned,
            _ => Home::Gone,
        };
        self.findings.iter().map(home).collect()
    }
}
