//! Boosted trees and a linear model, averaged in log-odds.
//!
//! Trees learn how common words go together, but can use only a few thousand. The linear model adds up the weak
//! evidence of all of them, those outside the vocabulary too.

use serde::{Deserialize, Serialize};

use crate::{
    BUCKETS, Classifier, Counts, Fitted, Inputs, Kind, Parameter, Result, Settings, Shape, Training,
    classifier,
    inputs::least_count,
    linear::{self, Terms},
    log_odds, sigmoid,
    trees::boost,
};

pub const KIND: Kind = Kind { name: "blend", shape: Shape::Wide, parameters: &PARAMETERS, fit, load };

const PARAMETERS: [Parameter; 10] = {
    let [trees, leaves, rate, rows, columns, l2, leaf] = boost::PARAMETERS;
    let linear_l2 = Parameter { name: "linear-l2", default: "1", help: "penalty on squared coefficients" };
    let rare_l2 = Parameter { name: "rare-l2", default: "1.5", help: "the same, outside the vocabulary" };
    let iterations = Parameter { name: "iterations", default: "150", help: "most L-BFGS steps" };
    [trees, leaves, rate, rows, columns, l2, leaf, linear_l2, rare_l2, iterations]
};

/// Where the curve of log-odds against a row's bulk may bend.
const KNOTS: [f32; 5] = [0.0, 5.0, 6.0, 7.0, 8.0];
/// A word's penalty is the one that was set when this is its inverse document frequency.
const USUAL_RARITY: f64 = 3.5;

struct Blend {
    trees: Box<dyn Classifier>,
    /// For the vocabulary's columns, the buckets and the knots, and then the intercept.
    coefficients: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    trees: Vec<u8>,
    /// Each with the number of zeros before it: a small data set leaves most buckets empty.
    coefficients: Vec<(usize, f32)>,
}

/// Rows scaled to unit length, so that a word says what a row is like, and only the knots say how large it is.
struct Scaled<'a> {
    known: &'a Counts,
    rare: &'a Counts,
    sizes: Vec<Size>,
}

/// Of a row's known words.
struct Size {
    /// The inverse of their Euclidean length.
    scale: f32,
    /// The logarithm of their total count.
    bulk: f32,
}

impl Size {
    fn of(counts: &Counts, row: usize) -> Self {
        let total: f32 = counts.entries(row).map(|(_, level)| least_count(level) as f32).sum();
        Self { scale: (1.0 + counts.square(row)).sqrt().recip(), bulk: total.ln_1p() }
    }
}

impl<'a> Scaled<'a> {
    fn new(inputs: &'a Inputs) -> Self {
        let known = inputs.counts();
        Self {
            known,
            rare: inputs.rare(),
            sizes: (0..known.rows()).map(|row| Size::of(known, row)).collect(),
        }
    }

    fn words(&self, row: usize) -> impl Iterator<Item = (usize, f32)> {
        let (buckets, _) = self.rare.row(row);
        let (known, rare) = (self.sizes[row].scale, (buckets.len() as f32 + 2.0).sqrt().recip());
        let first_bucket = self.known.columns();
        (self.known.terms(row).map(move |(column, value)| (column, value * known)))
            .chain(buckets.iter().map(move |&bucket| (first_bucket + usize::from(bucket), rare)))
    }

    fn length(&self, row: usize) -> impl Iterator<Item = (usize, f32)> {
        let past = |knot: f32| (self.sizes[row].bulk - knot).max(0.0);
        (self.known.columns() + BUCKETS..).zip(KNOTS.map(past))
    }

    /// As TF-IDF would have it: a word that most rows have is held back most.
    fn penalties(&self, usual: f64, rare: f64) -> Vec<f64> {
        let mut spread = vec![1.0; self.known.columns()];
        for (column, _) in (0..self.known.rows()).flat_map(|row| self.known.entries(row)) {
            spread[usize::from(column)] += 1.0;
        }
        let rarity = |rows: f64| (2.0 * (self.known.rows() + 1) as f64 / rows).ln() / USUAL_RARITY;
        let known = spread.into_iter().map(|rows| usual / rarity(rows).powi(2));
        known.chain(std::iter::repeat_n(rare, BUCKETS)).chain(KNOTS.map(|_| usual)).collect()
    }
}

impl Terms for Scaled<'_> {
    fn terms(&self, row: usize) -> impl Iterator<Item = (usize, f32)> {
        self.words(row).chain(self.length(row))
    }
}

fn fit(training: &Training, settings: &Settings) -> Result<Fitted> {
    let (usual, rare) = (settings.within("linear-l2", 1e-6..=1e9)?, settings.within("rare-l2", 1e-6..=1e9)?);
    let iterations = settings.within("iterations", 1..=100_000)?;
    let trees = (boost::KIND.fit)(training, settings)?.classifier;
    let rows = Scaled::new(training.inputs);
    let coefficients = linear::fit(&rows, training, &rows.penalties(usual, rare), iterations);
    Ok(Fitted::new(Blend { trees, coefficients }))
}

fn load(bytes: &[u8], columns: usize) -> Result<Box<dyn Classifier>> {
    classifier::decode(bytes, |Stored { trees, coefficients }| {
        let trees = (boost::KIND.load)(&trees, columns).ok()?;
        let terms = columns + BUCKETS + KNOTS.len();
        let mut all = Vec::with_capacity(terms + 1);
        for (zeros, coefficient) in coefficients {
            all.resize(all.len().checked_add(zeros).filter(|&place| place <= terms)?, 0.0);
            all.push(coefficient);
        }
        linear::is_sound(&all, terms).then_some(Blend { trees, coefficients: all })
    })
}

impl Classifier for Blend {
    fn score(&self, inputs: &Inputs) -> Vec<f32> {
        let rows = Scaled::new(inputs);
        let blend = |(row, score)| sigmoid(log_odds(score).midpoint(rows.margin(row, &self.coefficients)));
        self.trees.score(inputs).into_iter().enumerate().map(blend).collect()
    }

    fn to_bytes(&self) -> Vec<u8> {
        let runs = self.coefficients.split_inclusive(|&coefficient| coefficient != 0.0);
        let coefficients = runs.map(|run| (run.len() - 1, run[run.len() - 1])).collect();
        classifier::encode(&Stored { trees: self.trees.to_bytes(), coefficients })
    }

    fn contributions(&self, inputs: &Inputs) -> Vec<(usize, f32)> {
        let mut all = self.trees.contributions(inputs);
        all.extend(
            Scaled::new(inputs).words(0).map(|(index, value)| (index, self.coefficients[index] * value)),
        );
        all
    }
}
