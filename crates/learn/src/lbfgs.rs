//! Minimising a smooth function of many numbers.

use std::collections::VecDeque;

const REMEMBERED_STEPS: usize = 10;

/// L-BFGS with a backtracking line search, from the origin.
pub fn minimise(size: usize, iterations: usize, objective: impl Fn(&[f64]) -> (f64, Vec<f64>)) -> Vec<f64> {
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
