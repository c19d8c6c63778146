//! Neural networks that say "flawed or not" of a row of word ids, and the word2vec that starts their embeddings.
//!
//! A network is a stack of [layers](layers) over one matrix product. Rows keep their own lengths, so nothing
//! is computed on padding. Threads split results and never sums, so their number doesn't change a bit.

mod adam;
mod architecture;
mod checkpoint;
mod layers;
mod matrix;
mod network;
mod product;
mod rows;
#[cfg(test)]
mod tests;
mod training;
mod vector;
mod word2vec;

use std::io;
use std::path::PathBuf;

pub use architecture::{Architecture, Kind};
pub use network::Network;
pub use product::Precision;
pub use rows::{Examples, Row, Rows};
pub use training::{Epoch, Schedule, Score, Trained, Training};
pub use vector::Activation;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{name} must be from {least} to {most}, not {value}")]
    OutOfRange { name: &'static str, value: f64, least: f64, most: f64 },
    #[error("the network would have {0} weights, past the limit of {max}", max = architecture::MAX_WEIGHTS)]
    TooLarge(u64),
    #[error("there are no rows to train on")]
    NoRows,
    #[error("the loss stopped being a number in epoch {0}; lower the rate, or use tanh")]
    Diverged(usize),
    #[error("the network's weights are damaged")]
    Damaged,
    #[error("cannot resume from {}: {cause}", path.display())]
    Checkpoint { path: PathBuf, cause: String },
    #[error(transparent)]
    Write(#[from] io::Error),
}

fn check_range(name: &'static str, value: f64, least: f64, most: f64) -> Result<(), Error> {
    if (least..=most).contains(&value) { Ok(()) } else { Err(Error::OutOfRange { name, value, least, most }) }
}
