//! Finds functions like a given one, after Yamaguchi, Lindner and Rieck's "Vulnerability Extrapolation"
//! (WOOT 2011): a function is a weighted bag of what it uses, and PCA finds the things that are used together.

mod components;
mod profile;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use weakspot_ir::Origin;

use components::{Components, Sparse};
pub use profile::{Profile, Term, profiles};

/// How much of a similarity is measured on the principal components. The rest is measured on the terms
/// themselves, since PCA discards the rare ones that single a function out.
const COMPONENT_SHARE: f32 = 0.5;

/// A function that is like the one asked about.
#[derive(Clone, Debug, PartialEq)]
pub struct Neighbour {
    /// Its place among the profiles that were indexed.
    pub index: usize,
    /// At most 1.
    pub similarity: f32,
    /// What both use themselves, the most telling first.
    pub shared: Vec<Term>,
}

/// Functions among which to search.
pub struct Index<'a> {
    profiles: &'a [Profile],
    /// Each term's column and weight: the rarer, the heavier.
    columns: FxHashMap<Term, (u32, f32)>,
    rows: Vec<Sparse>,
    components: Components,
    projections: Vec<Vec<f32>>,
}

impl<'a> Index<'a> {
    /// `example` is one of the functions that will be asked about. What can't be seen in it and in all the
    /// others alike, such as a type in machine code, is left out.
    pub fn new(profiles: &'a [Profile], example: &Profile) -> Self {
        let has_machine_code =
            profiles.iter().chain([example]).any(|profile| profile.origin == Origin::Binary);
        let comparable = |profile: &'a Profile| {
            profile.terms().filter(move |(term, _)| match *term {
                Term::Type(_) | Term::Member(_) => !has_machine_code,
                Term::Unnamed { path, .. } => path == example.path,
                Term::Call(_) if example.is_stripped && profile.path != example.path => {
                    !profile.internal.contains(term)
                }
                Term::Call(_) | Term::Text(_) | Term::Number(_) => true,
            })
        };
        let mut columns: FxHashMap<Term, (u32, f32)> = FxHashMap::default();
        for (term, _) in profiles.iter().flat_map(comparable) {
            let next = columns.len() as u32;
            columns.entry(term).or_insert((next, 0.0)).1 += 1.0;
        }
        columns.values_mut().for_each(|(_, users)| *users = (1.0 + profiles.len() as f32 / *users).ln());
        let rows: Vec<Sparse> =
            profiles.par_iter().map(|profile| row(comparable(profile), &columns)).collect();
        let components = Components::fit(&rows, columns.len());
        let projections = rows.par_iter().map(|row| components.project(row)).collect();
        Index { profiles, columns, rows, components, projections }
    }

    /// The `count` most similar, best first, among those that have anything in common with `profile`.
    pub fn nearest(&self, profile: &Profile, count: usize) -> Vec<Neighbour> {
        let asked = row(profile.terms(), &self.columns);
        let projection = self.components.project(&asked);
        let mut weights = vec![0.0; self.columns.len()];
        asked.iter().for_each(|&(column, weight)| weights[column as usize] = weight);
        let similarity = |index: usize| {
            let on_terms: f32 =
                self.rows[index].iter().map(|&(column, weight)| weight * weights[column as usize]).sum();
            let on_components = components::dot(&projection, &self.projections[index]).max(0.0);
            (on_terms > 0.0).then_some((index, on_terms + COMPONENT_SHARE * (on_components - on_terms)))
        };
        let mut ranked: Vec<(usize, f32)> = (0..self.rows.len()).filter_map(similarity).collect();
        ranked.sort_by(|left, right| right.1.total_cmp(&left.1));
        let neighbour = |(index, similarity): (usize, f32)| Neighbour {
            index,
            similarity: similarity.min(1.0),
            shared: self.shared(profile, &self.profiles[index]),
        };
        ranked.into_iter().take(count).map(neighbour).collect()
    }

    fn shared(&self, left: &Profile, right: &Profile) -> Vec<Term> {
        let weight = |term: &Term| self.columns.get(term).map_or(0.0, |(_, rarity)| rarity * term.weight());
        let mut shared: Vec<Term> =
            left.own().filter(|term| right.uses(term) && weight(term) > 0.0).collect();
        shared.sort_by(|left, right| weight(right).total_cmp(&weight(left)));
        shared
    }
}

/// Terms as a vector of length 1.
fn row(terms: impl Iterator<Item = (Term, f32)>, columns: &FxHashMap<Term, (u32, f32)>) -> Sparse {
    let weighted = |(term, weight)| columns.get(&term).map(|&(column, rarity)| (column, weight * rarity));
    let mut row: Sparse = terms.filter_map(weighted).collect();
    let length = row.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
    row.iter_mut().for_each(|(_, weight)| *weight /= length);
    row
}
