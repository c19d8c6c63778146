//! Splitting rows into parts with the same share of flawed ones, and nothing related on two sides.

use std::{cmp::Reverse, path::PathBuf};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;
use serde::Serialize;
use strum::{Display, EnumString, VariantNames};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Data, Row, Writer, merge};

/// What stays on one side. Copies of a function always do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Grouping {
    /// Nothing more.
    Row,
    /// A flawed function and its fix.
    Pair,
    /// Pairs, and the rows of a family.
    Family,
    /// Pairs, families, and the rows of a project.
    Project,
}

#[derive(Clone, Debug, Serialize)]
pub struct Part {
    pub path: PathBuf,
    pub share: f64,
    pub rows: usize,
    pub flawed: usize,
}

impl Part {
    pub fn new(path: PathBuf, share: f64) -> Self {
        Self { path, share, rows: 0, flawed: 0 }
    }
}

/// Rows joined into groups by the keys that they share: a union-find forest.
#[derive(Default)]
pub(crate) struct Links {
    parents: Vec<u32>,
    first_with: FxHashMap<u64, u32>,
}

impl Links {
    pub fn push(&mut self, row: &Row, fingerprint: u64, grouping: Grouping) {
        let this = self.parents.len() as u32;
        self.parents.push(this);
        let names = [&row.pair, &row.family, &row.project].into_iter().zip(1..).take(grouping as usize);
        let keys = names.filter_map(|(name, field)| {
            Some(xxh3_64_with_seed(name.as_ref()?.to_lowercase().as_bytes(), field))
        });
        for key in keys.chain([fingerprint]) {
            let first = *self.first_with.entry(key).or_insert(this);
            let (a, b) = (self.root(first), self.root(this));
            self.parents[a.max(b) as usize] = a.min(b);
        }
    }

    fn root(&mut self, mut row: u32) -> u32 {
        while self.parents[row as usize] != row {
            let grandparent = self.parents[self.parents[row as usize] as usize];
            self.parents[row as usize] = grandparent;
            row = grandparent;
        }
        row
    }

    /// For each row, the first row of its group.
    pub fn groups(mut self) -> Vec<u32> {
        (0..self.parents.len() as u32).map(|row| self.root(row)).collect()
    }
}

/// Each row's part. Groups go, large ones first, to the part that is furthest from its share of their classes.
pub(crate) fn assign(groups: &[u32], labels: &[bool], shares: &[f64], seed: u64) -> Vec<u8> {
    let (mut sizes, mut totals) = (vec![[0u32; 2]; groups.len()], [0.0; 2]);
    for (&group, &label) in groups.iter().zip(labels) {
        sizes[group as usize][usize::from(label)] += 1;
        totals[usize::from(label)] += 1.0;
    }
    let mut order: Vec<u32> =
        (0..groups.len() as u32).filter(|&group| sizes[group as usize] != [0, 0]).collect();
    let mut random = fastrand::Rng::with_seed(seed);
    order.sort_by_cached_key(|&group| {
        (Reverse(sizes[group as usize].iter().sum::<u32>().ilog2()), random.u32(..))
    });
    let (mut filled, mut parts) = (vec![[0.0; 2]; shares.len()], vec![0; groups.len()]);
    for group in order {
        let size = sizes[group as usize].map(f64::from);
        // The rise in squared distance from the wanted counts, each relative to its size.
        let cost = |part: usize| -> f64 {
            let class = |c: usize| {
                size[c] * (2.0 * filled[part][c] + size[c])
                    / (shares[part] * f64::max(totals[c], 1.0).powi(2))
            };
            class(0) + class(1)
        };
        let best = (0..shares.len()).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(0);
        filled[best] = [filled[best][0] + size[0], filled[best][1] + size[1]];
        parts[group as usize] = best as u8;
    }
    groups.iter().map(|&group| parts[group as usize]).collect()
}

/// Writes each row to one of `parts`, and fills in their counts.
pub fn split(data: &Data, grouping: Grouping, seed: u64, parts: &mut [Part]) -> Result<()> {
    data.require_files()?;
    let mut writers = parts.iter().map(|part| Writer::create(&part.path)).collect::<Result<Vec<_>>>()?;
    let (mut links, mut labels, mut nameless) = (Links::default(), Vec::new(), 0);
    data.batches(|rows| {
        for (row, fingerprint) in rows.iter().zip(merge::of(&rows)) {
            links.push(row, fingerprint, grouping);
            labels.push(row.label);
            nameless += usize::from(match grouping {
                Grouping::Project => row.project.is_none(),
                Grouping::Family => row.family.is_none(),
                Grouping::Row | Grouping::Pair => false,
            });
        }
        Ok(())
    })?;
    ensure!(
        nameless == 0,
        "cannot split by {grouping}: {nameless} of the {} rows of {} have none; name the column with --{grouping}-column",
        labels.len(),
        data.name()
    );
    let shares: Vec<_> = parts.iter().map(|part| part.share).collect();
    let assigned = assign(&links.groups(), &labels, &shares, seed);
    for (index, part) in parts.iter().enumerate() {
        ensure!(
            assigned.contains(&(index as u8)),
            "too few unrelated rows: {} would be empty",
            part.path.display()
        );
    }
    let mut assigned = assigned.into_iter().map(usize::from);
    data.batches(|rows| {
        for row in rows {
            let part = assigned.next().context("the data changed while it was read")?;
            parts[part].rows += 1;
            parts[part].flawed += usize::from(row.label);
            writers[part].write(&row)?;
        }
        Ok(())
    })?;
    writers.into_iter().try_for_each(Writer::finish)
}
