//! Matrices in, scores out: the kinds of classifier behind one interface, with metrics and sampling.
//!
//! Nothing here knows about code. Every result depends on its inputs and seed alone, never on the thread count.

mod blend;
mod calibration;
mod classifier;
mod inputs;
mod knn;
mod lbfgs;
mod linear;
mod logistic;
pub mod metrics;
mod network;
pub mod sampling;
mod settings;
mod threshold;
mod trees;

pub use calibration::Calibration;
pub use classifier::{Classifier, Epoch, Fitted, Kind, Load, Training};
pub use inputs::{BUCKETS, Counts, EMPTY, Inputs, Sequences, Shape, UNKNOWN, level, magnitude};
pub use settings::{BALANCE, Parameter, Settings};
pub use threshold::ThresholdRule;

/// Every kind of classifier.
pub const KINDS: &[&Kind] = &[
    &trees::forest::KIND,
    &trees::boost::KIND,
    &blend::KIND,
    &knn::KIND,
    &logistic::KIND,
    &network::MLP,
    &network::CNN,
    &network::LSTM,
    &network::BLSTM,
    &network::GRU,
    &network::BGRU,
    &network::CNN_LSTM,
    &network::CNN_BLSTM,
];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A kind, parameter or value that the user gave is wrong.
    #[error("{0}")]
    Setting(String),
    #[error("{0}")]
    Training(String),
    /// A classifier's stored bytes are not what training writes.
    #[error("{0}")]
    Damaged(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

fn log_odds(score: f32) -> f32 {
    let score = score.clamp(1e-7, 1.0 - 1e-7);
    (score / (1.0 - score)).ln()
}

/// The generator for one of a seed's independent streams.
fn random(seed: u64, stream: u64) -> fastrand::Rng {
    let mut mixer = fastrand::Rng::with_seed(seed);
    fastrand::Rng::with_seed(mixer.u64(..) ^ fastrand::Rng::with_seed(stream).u64(..))
}
