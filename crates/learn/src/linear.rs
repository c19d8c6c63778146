//! Fitting a linear model to the logistic loss, whatever its terms are.

use rayon::prelude::*;

use crate::{Training, lbfgs, sigmoid};

/// The rows are summed in this many parts whatever the thread count, so that rounding is always the same.
const PARTS: usize = 16;

/// Rows as a linear model reads them.
pub trait Terms: Sync {
    /// Each term's coefficient, by its index, and the value that it multiplies.
    fn terms(&self, row: usize) -> impl Iterator<Item = (usize, f32)>;

    /// The row's log-odds. The last coefficient is the intercept.
    fn margin(&self, row: usize, coefficients: &[f32]) -> f32 {
        let products = self.terms(row).map(|(index, value)| coefficients[index] * value);
        products.sum::<f32>() + coefficients[coefficients.len() - 1]
    }
}

/// A coefficient for each of `penalties`, which weigh their squares, and then the intercept.
pub fn fit(rows: &impl Terms, training: &Training, penalties: &[f64], iterations: usize) -> Vec<f32> {
    // Common words curve the loss far more than rare ones; searching in units that even this out converges sooner.
    let mut curvatures = [penalties, &penalties[penalties.len() - 1..]].concat();
    for (row, &weight) in training.weights.iter().enumerate() {
        for (index, value) in rows.terms(row).chain([(penalties.len(), 1.0)]) {
            curvatures[index] += f64::from(0.1 * weight * value * value);
        }
    }
    let units: Vec<f64> = curvatures.iter().map(|curvature| curvature.sqrt().recip()).collect();
    let coefficients =
        |point: &[f64]| -> Vec<f32> { point.iter().zip(&units).map(|(x, unit)| (x * unit) as f32).collect() };
    coefficients(&lbfgs::minimise(units.len(), iterations, |point| {
        let (loss, gradient) = loss(rows, training, &coefficients(point), penalties);
        (loss, gradient.iter().zip(&units).map(|(slope, unit)| slope * unit).collect())
    }))
}

/// Whether stored coefficients can stand for `terms` and an intercept.
pub fn is_sound(coefficients: &[f32], terms: usize) -> bool {
    coefficients.len() == terms + 1 && coefficients.iter().all(|x| x.is_finite())
}

/// The weighted, penalised cross-entropy and its gradient.
fn loss(rows: &impl Terms, training: &Training, coefficients: &[f32], penalties: &[f64]) -> (f64, Vec<f64>) {
    let Training { labels, weights, .. } = *training;
    let part = |part: usize| {
        let (mut loss, mut gradient) = (0.0, vec![0.0f32; coefficients.len()]);
        for row in labels.len() * part / PARTS..labels.len() * (part + 1) / PARTS {
            let margin = rows.margin(row, coefficients);
            let against = if labels[row] { -margin } else { margin };
            loss += f64::from(weights[row] * (against.max(0.0) + (-against.abs()).exp().ln_1p()));
            let slope = weights[row] * (sigmoid(margin) - f32::from(labels[row]));
            rows.terms(row).for_each(|(index, value)| gradient[index] += slope * value);
            gradient[penalties.len()] += slope;
        }
        (loss, gradient)
    };
    let penalised = || coefficients.iter().map(|&x| f64::from(x)).zip(penalties);
    let mut loss = penalised().map(|(x, penalty)| penalty * x * x / 2.0).sum();
    let mut gradient: Vec<f64> = penalised().map(|(x, penalty)| penalty * x).chain([0.0]).collect();
    for (part_loss, part_gradient) in (0..PARTS).into_par_iter().map(part).collect::<Vec<_>>() {
        loss += part_loss;
        gradient.iter_mut().zip(part_gradient).for_each(|(sum, slope)| *sum += f64::from(slope));
    }
    (loss, gradient)
}
