//! Logistic regression on logarithmic counts, fitted by L-BFGS.

use std::collections::VecDeque;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    Classifier, Counts, Fitted, Inputs, Kind, Parameter, Result, Settings, Shape, Training, classifier,
    inputs::MAGNITUDES, magnitude, sigmoid,
};

pub const KIND: Kind = Kind {
    name: "logistic",
    shape: Shape::Counts,
    parameters: &[
        Parameter { name: "l2", default: "100", help: "penalty on squared coefficients (1/C)" },
        Parameter { name: "iterations", default: "60", help: "most L-BFGS steps" },
    ],
    fit,
    load: |bytes, columns| {
        classifier::decode(bytes, |Linear(all)| {
            (all.len() == columns + 1 && all.iter().all(|x| x.is_finite())).then_some(Linear(all))
        })
    },
};

/// The rows are summed in this many parts whatever the thread count, so that rounding is always the same.
const PARTS: usize = 16;
const REMEMBERED_STEPS: usize = 10;

/// A coefficient for each column, then the intercept.
#[derive(Serialize, Deserialize)]
struct Linear(Vec<f32>);

impl Linear {
    fn margin(&self, counts: &Counts, row: usize) -> f32 {
        let magnitudes = &*MAGNITUDES;
        let terms =
            counts.entries(row).map(|(column, level)| self.0[column as usize] * magnitudes[level as usize]);
        terms.sum::<f32>() + self.0[counts.columns()]
    }
}

impl Classifier for Linear {
    fn score(&self, inputs: &Inputs) -> Vec<f32> {
        (0..inputs.rows()).map(|row| sigmoid(self.margin(inputs.counts(), row))).collect()
    }

    fn to_bytes(&self) -> Vec<u8> {
        classifier::encode(self)
    }

    fn contributions(&self, inputs: &Inputs) -> Vec<(u16, f32)> {
        let entries = inputs.counts().entries(0);
        entries.map(|(column, level)| (column, self.0[usize::from(column)] * magnitude(level))).collect()
    }
}

fn fit(training: &Training, settings: &Settings) -> Result<Fitted> {
    let penalty: f64 = settings.within("l2", 1e-6..=1e9)?;
    let iterations = settings.within("iterations", 1..=100_000)?;
    let counts = training.inputs.counts();

    // Common words curve the loss far more than rare ones; searching in units that even this out converges sooner.
    let mut curvatures = vec![penalty; counts.columns() + 1];
    for (row, &weight) in training.weights.iter().enumerate() {
        let terms = counts.entries(row).map(|(column, level)| (usize::from(column), magnitude(level)));
        for (column, value) in terms.chain([(counts.columns(), 1.0)]) {
            curvatures[column] += f64::from(0.1 * weight * value * value);
        }
    }
    let units: Vec<f64> = curvatures.iter().map(|curvature| curvature.sqrt().recip()).collect();
    let model = |point: &[f64]| Linear(point.iter().zip(&units).map(|(x, unit)| (x * unit) as f32).collect());
    let best = minimise(units.len(), iterations, |point| {
        let (loss, gradient) = loss(training, &model(point), penalty);
        (loss, gradient.iter().zip(&units).map(|(slope, unit)| slope * unit).collect())
    });
    Ok(Fitted::new(model(&best)))
}

/// The weighted, penalised cross-entropy and its gradient.
fn loss(training: &Training, model: &Linear, penalty: f64) -> (f64, Vec<f64>) {
    let (counts, magnitudes) = (training.inputs.counts(), &*MAGNITUDES);
    let part = |part: usize| {
        let (mut loss, mut gradient) = (0.0, vec![0.0f32; model.0.len()]);
        for row in counts.rows() * part / PARTS..counts.rows() * (part + 1) / PARTS {
            let (margin, label, weight) =
                (model.margin(counts, row), training.labels[row], training.weights[row]);
            let against = if label { -margin } else { margin };
            loss += f64::from(weight * (against.max(0.0) + (-against.abs()).exp().ln_1p()));
            let slope = weight * (sigmoid(margin) - f32::from(label));
            for (column, level) in counts.entries(row) {
                gradient[usize::from(column)] += slope * magnitudes[usize::from(level)];
            }
            gradient[counts.columns()] += slope;
        }
        (loss, gradient)
    };
    let mut gradient: Vec<f64> = model.0.iter().map(|&x| penalty * f64::from(x)).collect();
    gradient[counts.columns()] = 0.0;
    let mut loss = dot(&gradient, &gradient) / (2.0 * penalty);
    for (part_loss, part_gradient) in (0..PARTS).into_par_iter().map(part).collect::<Vec<_>>() {
        loss += part_loss;
        gradient.iter_mut().zip(part_gradient).for_each(|(sum, slope)| *sum += f64::from(slope));
    }
    (loss, gradient)
}

/// L-BFGS with a backtracking line search, from the origin.
fn minimise(size: usize, iterations: usize, objective: impl Fn(&[f64]) -> (f64, Vec<f64>)) -> Vec<f64> {
    let mut point = vec![0.0; size];
    let (mut loss, mut gradient) = objective(&point);
    let mut history = VecDeque::new();
    for _ in 0..iterations {
        let direction = newton_step(&gradient, &history);
        let slope = dot(&gradient, &direction);
        let found = (0..30).map(|halvings| 0.5f64.powi(halvings)).find_map(|length| {
            let next = plus(&point, -length, &direction);
            let (next_loss, next_gradient) = objective(&next);
            (next_loss <= loss - 1e-4 * length * slope).then_some((next, next_loss, next_gradient))
        });
        let Some((next, next_loss, next_gradient)) = found else { break };
        let (moved, turned) = (plus(&next, -1.0, &point), plus(&next_gradient, -1.0, &gradient));
        if dot(&moved, &turned) > 0.0 {
            history.push_front((moved, turned));
            history.truncate(REMEMBERED_STEPS);
        }
        let settled = loss - next_loss < 1e-6 * loss;
        (point, loss, gradient) = (next, next_loss, next_gradient);
        if settled {
            break;
        }
    }
    point
}

/// The gradient times the inverse Hessian that the recent (step, change of gradient) pairs imply.
fn newton_step(gradient: &[f64], history: &VecDeque<(Vec<f64>, Vec<f64>)>) -> Vec<f64> {
    let (mut step, mut shares) = (gradient.to_vec(), Vec::new());
    for (moved, turned) in history {
        let share = dot(moved, &step) / dot(moved, turned);
        step = plus(&step, -share, turned);
        shares.push(share);
    }
    let scale = history.front().map_or(0.05, |(moved, turned)| dot(moved, turned) / dot(turned, turned));
    step.iter_mut().for_each(|x| *x *= scale);
    for ((moved, turned), share) in history.iter().zip(shares).rev() {
        step = plus(&step, share - dot(turned, &step) / dot(moved, turned), moved);
    }
    step
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn plus(a: &[f64], times: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + times * b).collect()
}
