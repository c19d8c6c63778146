//! What a data set holds.

use std::collections::BTreeMap;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::{Data, merge};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Stats {
    pub rows: usize,
    pub flawed: usize,
    pub always_clean_accuracy: f64,
    /// Pairs that have both a flawed row and a clean one.
    pub pairs: usize,
    pub projects: usize,
    pub families: usize,
    /// Rows that repeat an earlier one, apart from layout and comments.
    pub duplicates: usize,
    /// Functions that are labelled both flawed and clean.
    pub contradictions: usize,
    pub median_lines_flawed: usize,
    pub median_lines_clean: usize,
    /// The flawed rows of each CWE.
    pub cwes: BTreeMap<String, usize>,
}

pub fn stats(data: &Data) -> Result<Stats> {
    let (mut stats, mut lines) = (Stats::default(), [Vec::new(), Vec::new()]);
    let (mut projects, mut families) = (FxHashSet::default(), FxHashSet::default());
    let mut pairs: FxHashMap<String, [bool; 2]> = FxHashMap::default();
    let mut functions: FxHashMap<u64, [bool; 2]> = FxHashMap::default();
    data.batches(|rows| {
        for (fingerprint, row) in merge::of(&rows).into_iter().zip(rows) {
            let class = usize::from(row.label);
            lines[class].push(row.code.lines().count());
            functions.entry(fingerprint).or_default()[class] = true;
            projects.extend(row.project.map(|name| name.to_lowercase()));
            families.extend(row.family);
            if let Some(pair) = row.pair {
                pairs.entry(pair).or_default()[class] = true;
            }
            for cwe in row.cwe.into_iter().filter(|_| row.label) {
                *stats.cwes.entry(cwe).or_default() += 1;
            }
        }
        Ok(())
    })?;
    let [clean, flawed] = lines.each_ref().map(Vec::len);
    let [median_lines_clean, median_lines_flawed] = lines.map(|mut lines| {
        lines.sort_unstable();
        lines.get(lines.len() / 2).copied().unwrap_or(0)
    });
    Ok(Stats {
        rows: clean + flawed,
        flawed,
        always_clean_accuracy: clean as f64 / (clean + flawed) as f64,
        pairs: pairs.values().filter(|classes| **classes == [true, true]).count(),
        projects: projects.len(),
        families: families.len(),
        duplicates: clean + flawed - functions.len(),
        contradictions: functions.values().filter(|classes| **classes == [true, true]).count(),
        median_lines_flawed,
        median_lines_clean,
        ..stats
    })
}
