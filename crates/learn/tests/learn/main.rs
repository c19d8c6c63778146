//! The classifiers, metrics and sampling, through the crate's interface.

mod classifiers;
mod metrics;
mod sampling;
