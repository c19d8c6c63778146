//! Finding splits: a compact copy of the rows that a tree learns from, and sums over their levels.

use std::ops::Range;

use crate::{Counts, inputs::span};

/// A row's target and weight (its gradient and Hessian, when boosting), or a sum of them.
///
/// Both are fixed-point halves of one integer, so a sum is one instruction, and is exact in any order.
pub type Sum = i64;

/// The conversion to and from [`Sum`]s.
#[derive(Clone, Copy)]
pub struct Scale {
    target: f32,
    weight: f32,
}

impl Scale {
    /// Packs (target, weight) pairs as finely as their totals allow.
    pub fn pack(pairs: &[(f32, f32)]) -> (Self, Vec<Sum>) {
        let unit = |total: f64| (total.max(1e-9) / f64::from(1 << 30)) as f32;
        let target = unit(pairs.iter().map(|pair| f64::from(pair.0.abs())).sum());
        let weight = unit(pairs.iter().map(|pair| f64::from(pair.1)).sum());
        let pack = |pair: &(f32, f32)| (((pair.0 / target) as i64) << 32) + ((pair.1 / weight) as i64).max(1);
        (Self { target, weight }, pairs.iter().map(pack).collect())
    }

    pub fn unpack(self, sum: Sum) -> (f32, f32) {
        ((sum >> 32) as i32 as f32 * self.target, sum as i32 as f32 * self.weight)
    }
}

/// What makes a split good. With no `shrinkage` and 0/1 targets, the gain is the fall in Gini impurity.
#[derive(Clone, Copy)]
pub struct Criterion {
    pub scale: Scale,
    pub shrinkage: f32,
    pub least_weight: f32,
}

impl Criterion {
    pub fn value(&self, sum: Sum) -> f32 {
        let (target, weight) = self.scale.unpack(sum);
        target / (weight + self.shrinkage)
    }

    fn merit(&self, sum: Sum) -> Option<f32> {
        let (target, weight) = self.scale.unpack(sum);
        (weight >= self.least_weight).then(|| target * target / (weight + self.shrinkage))
    }
}

#[derive(Clone, Copy)]
pub struct Split {
    /// An index into the subset's columns.
    column: usize,
    /// The lowest bin that goes to the second child.
    bin: u32,
    pub gain: f32,
    pub sums: [Sum; 2],
}

/// The highest level in each column.
pub fn top_levels(counts: &Counts) -> Vec<u8> {
    let mut top = vec![0; counts.columns()];
    for (column, level) in (0..counts.rows()).flat_map(|row| counts.entries(row)) {
        top[usize::from(column)] = level.max(top[usize::from(column)]);
    }
    top
}

/// Some rows and columns of a matrix. Each nonzero level of each column has a bin, and a row is its bins.
pub struct Subset {
    columns: Vec<u16>,
    /// Each column's first bin, then the number of bins.
    first_bins: Vec<u32>,
    ends: Vec<usize>,
    bins: Vec<u32>,
}

impl Subset {
    /// Takes `rows`, and each column with probability `share`.
    pub fn new(counts: &Counts, top: &[u8], rows: &[u32], share: f32, random: &mut fastrand::Rng) -> Self {
        const LEFT_OUT: u32 = u32::MAX;
        // Sampling a handful of columns would leave most trees with nothing to split on.
        let share = share.max(32.0 / top.iter().filter(|&&top| top > 0).count() as f32);
        let (mut columns, mut first_bins, mut first_bin_of) =
            (Vec::new(), vec![0], vec![LEFT_OUT; top.len()]);
        let mut next_bin = 0;
        for column in (0..top.len()).filter(|&column| top[column] > 0 && random.f32() < share) {
            first_bin_of[column] = next_bin;
            next_bin += u32::from(top[column]);
            columns.push(column as u16);
            first_bins.push(next_bin);
        }
        let (mut ends, mut bins) = (Vec::with_capacity(rows.len()), Vec::new());
        for &row in rows {
            let mut end = bins.len();
            bins.resize(end + counts.row(row as usize).0.len(), 0);
            for (column, level) in counts.entries(row as usize) {
                // Written either way and kept by moving the end, because a branch here is unpredictable.
                let first_bin = first_bin_of[usize::from(column)];
                bins[end] = first_bin.wrapping_add(u32::from(level) - 1);
                end += usize::from(first_bin != LEFT_OUT);
            }
            bins.truncate(end);
            ends.push(end);
        }
        Self { columns, first_bins, ends, bins }
    }

    pub fn columns(&self) -> usize {
        self.columns.len()
    }

    pub fn empty_histogram(&self) -> Vec<Sum> {
        vec![0; self.first_bins[self.columns.len()] as usize]
    }

    fn row(&self, row: u32) -> &[u32] {
        &self.bins[span(&self.ends, row as usize)]
    }

    fn bins_of(&self, column: usize) -> Range<u32> {
        self.first_bins[column]..self.first_bins[column + 1]
    }

    /// One of the columns in which `row` has a count.
    pub fn column_of(&self, row: u32, random: &mut fastrand::Rng) -> Option<usize> {
        let bins = self.row(row);
        let bin = *bins.get(random.u32(..bins.len().max(1) as u32) as usize)?;
        Some(self.first_bins.partition_point(|&first| first <= bin) - 1)
    }

    /// Adds `sign` times each row's sum to its bins.
    pub fn tally(&self, histogram: &mut [Sum], rows: &[u32], sums: &[Sum], sign: i64) {
        for &row in rows {
            let sum = sign * sums[row as usize];
            self.row(row).iter().for_each(|&bin| histogram[bin as usize] += sum);
        }
    }

    /// The best split on one of `columns` of the rows in `histogram`, whose sum is `total`.
    pub fn best_split(
        &self,
        histogram: &[Sum],
        total: Sum,
        columns: impl Iterator<Item = usize>,
        criterion: &Criterion,
    ) -> Option<Split> {
        let unsplit = criterion.merit(total)?;
        let (mut best, mut best_merit) = (None, unsplit * (1.0 + 1e-5) + 1e-7);
        for column in columns {
            let mut above = 0;
            for bin in self.bins_of(column).rev() {
                if histogram[bin as usize] == 0 {
                    continue;
                }
                above += histogram[bin as usize];
                if let Some(second) = criterion.merit(above)
                    && let Some(first) = criterion.merit(total - above)
                    && first + second > best_merit
                {
                    best_merit = first + second;
                    best =
                        Some(Split { column, bin, gain: best_merit - unsplit, sums: [total - above, above] });
                }
            }
        }
        best
    }

    /// The matrix column and the level that a node tests.
    pub fn test(&self, split: &Split) -> (u16, u8) {
        (self.columns[split.column], (split.bin - self.first_bins[split.column]) as u8)
    }

    /// Moves the first child's rows to the front, keeping their order, and returns how many they are.
    pub fn partition(&self, rows: &mut [u32], split: &Split) -> usize {
        let above = self.bins_of(split.column).end - split.bin;
        let (mut first, mut second) = (0, Vec::new());
        for index in 0..rows.len() {
            let row = rows[index];
            // No early exit, so that it is vectorised.
            if self.row(row).iter().fold(false, |found, bin| found | (bin.wrapping_sub(split.bin) < above)) {
                second.push(row);
            } else {
                rows[first] = row;
                first += 1;
            }
        }
        rows[first..].copy_from_slice(&second);
        first
    }
}
