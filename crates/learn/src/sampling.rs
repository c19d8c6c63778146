//! Choosing which rows to train on, and how much each then counts.

use std::collections::HashMap;

use crate::random;

/// The share of a class's budget that is spread evenly over its groups.
const GROUP_SHARE: f32 = 0.1;

/// What sampling knows of a row.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub flawed: bool,
    /// Rows of one project and CWE share a group.
    pub group: u32,
    /// How much it is preferred within its class; positive.
    pub priority: f32,
}

/// A chosen row, and how many rows of the whole set it stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pick {
    pub row: usize,
    pub weight: f32,
}

/// `budget` rows, each as likely as any other, in order. Each class keeps its share, and at least one row.
pub fn uniform(candidates: &[Candidate], budget: usize, seed: u64) -> Vec<Pick> {
    let flawed = candidates.iter().filter(|row| row.flawed).count();
    let kept = (budget as f64 * flawed as f64 / candidates.len() as f64).round() as usize;
    let kept = kept.clamp(1, budget.max(2) - 1);
    let alike: Vec<_> = candidates.iter().map(|row| Candidate { group: 0, priority: 1.0, ..*row }).collect();
    by_class(&alike, [budget.max(2) - kept, kept], seed)
}

/// `budget` rows, in order: up to `rare_share` of them from the rarer class, every group represented as far as
/// the budget goes, and otherwise in proportion to priority.
pub fn stratified(candidates: &[Candidate], budget: usize, rare_share: f32, seed: u64) -> Vec<Pick> {
    let flawed = candidates.iter().filter(|row| row.flawed).count();
    let (rare, budget) = (flawed.min(candidates.len() - flawed), budget.max(2));
    let share = rare_share.max(rare as f32 / candidates.len() as f32);
    let kept = ((budget as f32 * share).round() as usize).clamp(1, budget - 1).min(rare);
    by_class(candidates, if rare == flawed { [budget - kept, kept] } else { [kept, budget - kept] }, seed)
}

/// At most `budget` rows, in order and of equal weight, with the classes evened out by `strength` (0 to 1).
pub fn undersampled(candidates: &[Candidate], budget: usize, strength: f32, seed: u64) -> Vec<Pick> {
    let flawed = candidates.iter().filter(|row| row.flawed).count();
    let rare = flawed.min(candidates.len() - flawed).max(1) as f32;
    let common = rare * ((candidates.len() as f32 - rare) / rare).powf(1.0 - strength);
    let picks =
        stratified(candidates, budget.min((rare + common).round() as usize), rare / (rare + common), seed);
    picks.into_iter().map(|pick| Pick { weight: 1.0, ..pick }).collect()
}

fn by_class(candidates: &[Candidate], budgets: [usize; 2], seed: u64) -> Vec<Pick> {
    let mut picks = Vec::new();
    for (class, budget) in budgets.into_iter().enumerate() {
        let mut random = random(seed, class as u64);
        let mut rows: Vec<_> =
            (0..candidates.len()).filter(|&row| usize::from(candidates[row].flawed) == class).collect();
        rows.sort_by_cached_key(|&row| (candidates[row].group, random.u32(..)));
        let chances = chances(rows.iter().map(|&row| candidates[row]), budget as f32);
        // Systematic sampling: a group whose chances add up to one is sure of a row.
        let mut until_next = random.f64();
        for (row, chance) in rows.into_iter().zip(chances) {
            until_next -= f64::from(chance);
            if until_next < 0.0 {
                until_next += 1.0;
                picks.push(Pick { row, weight: chance.recip() });
            }
        }
    }
    picks.sort_unstable_by_key(|pick| pick.row);
    picks
}

fn chances(rows: impl Iterator<Item = Candidate> + Clone, budget: f32) -> Vec<f32> {
    let mut groups: HashMap<u32, f64> = HashMap::new();
    let mut total = 0.0;
    for row in rows.clone() {
        *groups.entry(row.group).or_default() += f64::from(row.priority);
        total += f64::from(row.priority);
    }
    let each_group = f32::min(1.0, GROUP_SHARE * budget / groups.len() as f32);
    let each_priority = (budget - each_group * groups.len() as f32) / total as f32;
    let mut chances: Vec<_> =
        rows.map(|row| row.priority * (each_priority + each_group / groups[&row.group] as f32)).collect();
    scale_to_budget(&mut chances, budget);
    chances
}

/// Scales positive priorities into probabilities that add up to `budget`, none above one.
pub(crate) fn scale_to_budget(chances: &mut [f32], budget: f32) {
    if budget >= chances.len() as f32 {
        return chances.fill(1.0);
    }
    for round in 0..20 {
        let total: f64 = chances.iter().map(|&chance| f64::from(chance)).sum();
        let certain = chances.iter().filter(|&&chance| chance == 1.0).count() as f64;
        let (open, left) = if total > f64::from(budget) {
            (total, f64::from(budget))
        } else {
            (total - certain, f64::from(budget) - certain)
        };
        let factor = (left / open) as f32;
        chances.iter_mut().for_each(|chance| *chance = (*chance * factor).min(1.0));
        if round > 0 && (factor - 1.0).abs() < 1e-5 {
            break;
        }
    }
}

/// The total weight of the clean rows and of the flawed ones.
pub fn class_totals(labels: &[bool], weights: &[f32]) -> [f64; 2] {
    let mut totals = [0.0; 2];
    labels.iter().zip(weights).for_each(|(&label, &weight)| totals[usize::from(label)] += f64::from(weight));
    totals
}

/// Moves the classes' total weights toward each other, from not at all (0) to equal (1), and makes the mean 1.
pub fn balance(labels: &[bool], weights: &mut [f32], strength: f32) {
    let totals = class_totals(labels, weights);
    let shares = totals.map(|total| total.powf(1.0 - f64::from(strength)));
    let factors =
        [0, 1].map(|class| shares[class] / (shares[0] + shares[1]) * labels.len() as f64 / totals[class]);
    labels.iter().zip(weights).for_each(|(&label, weight)| *weight *= factors[usize::from(label)] as f32);
}
