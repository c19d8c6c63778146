//! The findings so far, until it is known which of them stand.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use weakspot_ir::{Confidence, Finding, Location};

use crate::machine::{Settled, Site};
use crate::program::RoutineId;
use crate::report::Proviso;
use crate::summary::Parameters;

/// A rule's name and a site.
pub(crate) type Key = (&'static str, Site);

pub(crate) struct Entry {
    pub finding: Finding,
    /// Of the findings with one root, only the first is kept.
    pub root: Option<Site>,
    /// The analysed function, and the parameters that had been presumed untrusted.
    pub presumed: (RoutineId, Parameters),
}

#[derive(Default)]
pub(crate) struct Reports {
    findings: FxHashMap<Key, Entry>,
    /// Findings that wait on a proviso, with the number of paths that showed each.
    provisional: FxHashMap<Key, (Proviso, usize, Entry)>,
    corroborated: FxHashSet<Key>,
    /// How many paths have entered each block.
    visits: FxHashMap<(RoutineId, u32), usize>,
}

impl Reports {
    /// Counts the path that shows a finding, and says whether the finding is worth writing.
    pub fn is_new(&mut self, key: Key, confidence: Confidence, proviso: Proviso) -> bool {
        let waiting = self.provisional.get_mut(&key).filter(|_| proviso != Proviso::None);
        let counted = waiting.map(|(_, paths, _)| *paths += 1).is_some();
        !counted && self.findings.get(&key).is_none_or(|known| known.finding.confidence < confidence)
    }

    pub fn add(&mut self, key: Key, proviso: Proviso, entry: Entry) {
        if proviso == Proviso::None {
            self.findings.insert(key, entry);
        } else {
            self.provisional.insert(key, (proviso, 1, entry));
        }
    }

    pub fn corroborate(&mut self, key: Key) {
        self.corroborated.insert(key);
    }

    /// Returns whether these are the first paths there.
    pub fn visit(&mut self, routine: RoutineId, block: u32, paths: usize) -> bool {
        let visits = self.visits.entry((routine, block)).or_default();
        *visits += paths;
        *visits == paths
    }

    pub fn visits(&self, routine: RoutineId, block: u32) -> usize {
        self.visits.get(&(routine, block)).copied().unwrap_or(0)
    }

    /// The findings of one function whose provisos hold.
    pub fn into_entries(mut self) -> Vec<(Key, Entry)> {
        for (key, (proviso, paths, entry)) in std::mem::take(&mut self.provisional) {
            let holds = match proviso {
                Proviso::OnEveryPath => paths >= self.visits(key.1.routine, key.1.block),
                _ => self.corroborated.contains(&key),
            };
            if holds {
                self.findings.entry(key).or_insert(entry);
            }
        }
        self.findings.into_iter().collect()
    }
}

/// Drops the unsure findings that presume something of a parameter which every call settles.
pub(crate) fn drop_needless_presumptions(entries: &mut Vec<(Key, Entry)>, settled: &Settled) {
    let mut calls: FxHashMap<RoutineId, Vec<Parameters>> = FxHashMap::default();
    settled.iter().for_each(|(&(callee, _), &parameters)| calls.entry(callee).or_default().push(parameters));
    entries.retain(|(_, Entry { finding, presumed: (routine, presumed), .. })| {
        let needless = calls.get(routine).is_some_and(|calls| calls.iter().all(|it| it.overlaps(*presumed)));
        finding.confidence == Confidence::High || !needless
    });
}

/// One finding for each root, for each operation, and for each rule on a line: the surest, then the shortest.
pub(crate) fn distinct_findings(mut entries: Vec<(Key, Entry)>) -> Vec<Finding> {
    let priority = |name: &str| crate::RULES.iter().position(|rule| rule.name == name);
    entries.sort_by_cached_key(|((rule, site), Entry { finding, presumed, .. })| {
        (Reverse(finding.confidence), priority(rule), finding.location, *site, finding.path.len(), presumed.0)
    });
    let (mut roots, mut operations, mut lines) =
        (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    let mut findings = Vec::new();
    for ((rule, site), Entry { finding, root, .. }) in entries {
        let Location { path, place, function } = finding.location;
        // Machine code has no lines, and one statement may be many instructions.
        let line = place.line().ok_or_else(|| finding.message.clone());
        if root.is_none_or(|root| roots.insert((rule, root)))
            && lines.insert((rule, path, function, line))
            && operations.insert(site)
        {
            findings.push(finding);
        }
    }
    findings.sort_by_key(|finding| (finding.location, finding.rule.name));
    findings
}
