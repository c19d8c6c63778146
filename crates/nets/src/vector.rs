//! Element-wise arithmetic, written without branches or library calls so that the compiler vectorises it.

use serde::{Deserialize, Serialize};

/// Compiles `$body` for each vector width, and runs the widest that this CPU has. What it calls is only
/// vectorised if it is `#[inline(always)]`.
macro_rules! vectorised {
    ($body:expr) => {
        $crate::vector::dispatch(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorised;

/// The bound makes a closure `FnOnce` alone. Any other is called through a shim that isn't inlined, and so
/// isn't vectorised.
#[inline(always)]
pub fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(body)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activation {
    Tanh,
    Relu,
    /// A ReLU that goes no higher than 6.
    Relu6,
}

impl Activation {
    #[inline(always)]
    pub(crate) fn apply(self, x: f32) -> f32 {
        match self {
            Activation::Tanh => 2.0 * sigmoid(2.0 * x) - 1.0,
            Activation::Relu => x.max(0.0),
            Activation::Relu6 => x.clamp(0.0, 6.0),
        }
    }

    /// The derivative where the activation's output is `y`.
    #[inline(always)]
    pub(crate) fn slope(self, y: f32) -> f32 {
        match self {
            Activation::Tanh => 1.0 - y * y,
            Activation::Relu => f32::from(y > 0.0),
            Activation::Relu6 => f32::from(y > 0.0 && y < 6.0),
        }
    }
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// `2^whole · e^rest`, with the second factor from its Taylor series.
#[inline(always)]
fn exp(x: f32) -> f32 {
    /// Adding this rounds to a whole number, and leaves it in the low bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let x = x.clamp(-40.0, 40.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let tail = 1.0 / 6.0 + rest * (1.0 / 24.0 + rest * (1.0 / 120.0 + rest * (1.0 / 720.0)));
    let series = 1.0 + rest * (1.0 + rest * (0.5 + rest * tail));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// Zero in place of a value that is fading toward the subnormal range, where many CPUs are very slow.
#[inline(always)]
pub fn flush(x: f32) -> f32 {
    if x.abs() < 1e-24 { 0.0 } else { x }
}

/// `target += scale · source`
#[inline(always)]
pub fn add_scaled(target: &mut [f32], scale: f32, source: &[f32]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += scale * source;
    }
}

/// Adds each of the rows in `rows` to `sum`.
pub fn add_rows(sum: &mut [f32], rows: &[f32]) {
    vectorised!(for row in rows.chunks_exact(sum.len()) {
        add_scaled(sum, 1.0, row);
    });
}

#[inline(always)]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..8 {
            sums[lane] += left[lane] * right[lane];
        }
    }
    sums.iter().sum::<f32>() + left_rest.iter().zip(right_rest).map(|(a, b)| a * b).sum::<f32>()
}
