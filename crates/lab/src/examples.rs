//! Rows as classifiers read them, with their labels.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use weakspot_features::Vocabulary;
use weakspot_learn::{Inputs, Shape};
use weakspot_models::{Reading, Role};

use crate::dataset::Row;

/// The CWE of the flaws that have one, but none of those that a model tells apart.
pub const OTHER: &str = "CWE-other";

#[derive(Clone, Debug, Default)]
pub struct Labels {
    pub flawed: Vec<bool>,
    /// The flawed rows of each CWE.
    pub cwes: BTreeMap<String, Vec<usize>>,
}

/// The rows for which a question has an answer, and the answers.
pub struct Answers {
    pub rows: Vec<usize>,
    pub labels: Vec<bool>,
}

impl Answers {
    pub fn has_both_classes(&self) -> bool {
        self.labels.contains(&true) && self.labels.contains(&false)
    }

    pub fn pick<T: Copy>(&self, all: &[T]) -> Vec<T> {
        self.rows.iter().map(|&row| all[row]).collect()
    }
}

impl Labels {
    pub fn push(&mut self, row: &Row) {
        for cwe in row.cwe.iter().filter(|_| row.label) {
            self.cwes.entry(cwe.clone()).or_default().push(self.flawed.len());
        }
        self.flawed.push(row.label);
    }

    /// The CWEs with at least `least` rows, commonest first.
    pub fn common_cwes(&self, least: usize) -> Vec<&str> {
        let mut cwes: Vec<_> = self.cwes.iter().filter(|(_, rows)| rows.len() >= least).collect();
        cwes.sort_by_key(|(_, rows)| std::cmp::Reverse(rows.len()));
        cwes.into_iter().map(|(cwe, _)| cwe.as_str()).collect()
    }

    /// A flawed row with no CWE answers no question about one. `roles` are all of the model's.
    pub fn answers(&self, role: &Role, roles: &[Role]) -> Answers {
        let (Role::Finds(cwe) | Role::Names(cwe)) = role else {
            return Answers { rows: (0..self.flawed.len()).collect(), labels: self.flawed.clone() };
        };
        let counts_clean = matches!(role, Role::Finds(_));
        let mut answers: Vec<_> =
            self.flawed.iter().map(|&flawed| (counts_clean && !flawed).then_some(false)).collect();
        for (name, rows) in &self.cwes {
            let is_it = name == cwe || (cwe == OTHER && !roles.contains(&Role::Finds(name.clone())));
            rows.iter().for_each(|&row| answers[row] = Some(is_it || answers[row] == Some(true)));
        }
        let (rows, labels) =
            answers.into_iter().enumerate().filter_map(|(row, answer)| Some((row, answer?))).unzip();
        Answers { rows, labels }
    }
}

pub struct Examples {
    pub inputs: Inputs,
    pub labels: Labels,
}

/// Turns rows into a model's inputs.
#[derive(Clone, Copy)]
pub struct Encoder<'a> {
    pub reading: &'a Reading,
    pub vocabulary: &'a Vocabulary,
    pub shape: Shape,
}

impl Encoder<'_> {
    pub fn no_examples(&self) -> Examples {
        Examples {
            inputs: self.vocabulary.no_rows(self.shape, self.reading.width()),
            labels: Labels::default(),
        }
    }

    pub fn append(&self, rows: &[Row], examples: &mut Examples) -> Result<()> {
        check_subject(rows, self.reading)?;
        let encode =
            |rows: &[Row]| self.reading.encode(rows.iter().map(Row::function), self.vocabulary, self.shape);
        for part in rows.par_chunks(32).map(encode).collect::<Vec<_>>() {
            examples.inputs.extend(&part, 0..part.rows());
        }
        rows.iter().for_each(|row| examples.labels.push(row));
        Ok(())
    }
}

pub fn check_subject(rows: &[Row], reading: &Reading) -> Result<()> {
    for Row { id, subject, .. } in rows {
        ensure!(
            *subject == reading.subject,
            "the model reads {} rows, and row `{id}` is {subject}",
            reading.subject
        );
    }
    Ok(())
}
