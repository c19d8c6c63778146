//! Platt scaling: from a classifier's scores, skewed by sampling and class weights, to probabilities.

use serde::{Deserialize, Serialize};

use crate::{log_odds, sigmoid};

/// A rising line through a score's log-odds. It changes no ranking.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    slope: f32,
    intercept: f32,
}

impl Calibration {
    pub const NONE: Self = Self { slope: 1.0, intercept: 0.0 };

    /// Fits the line to validation rows, by damped Newton steps. A prior of "no change" steadies small sets.
    pub fn fit(scores: &[f32], labels: &[bool]) -> Self {
        let mut line = Self::NONE;
        for _ in 0..50 {
            let (mut by_slope, mut by_intercept) =
                (4.0 * f64::from(line.slope - 1.0), f64::from(line.intercept));
            let (mut xx, mut x1, mut ones) = (4.0, 0.0, 1.0);
            for (&score, &label) in scores.iter().zip(labels) {
                let (x, p) = (f64::from(log_odds(score)), f64::from(line.apply(score)));
                let (error, weight) = (p - f64::from(label), p * (1.0 - p));
                by_slope += error * x;
                by_intercept += error;
                xx += weight * x * x;
                x1 += weight * x;
                ones += weight;
            }
            let determinant = xx * ones - x1 * x1;
            let slope = (ones * by_slope - x1 * by_intercept) / determinant;
            let intercept = (xx * by_intercept - x1 * by_slope) / determinant;
            let damping = f64::max(1.0, 4.0 * slope.abs()).max(2.0 * intercept.abs());
            line.slope = (line.slope - (slope / damping) as f32).max(0.05);
            line.intercept -= (intercept / damping) as f32;
        }
        line
    }

    pub fn apply(self, score: f32) -> f32 {
        sigmoid(self.slope * log_odds(score) + self.intercept)
    }
}
