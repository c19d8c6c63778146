//! Data sets, training, experiments and plots. Nothing here knows about the command line.

pub mod compile;
pub mod dataset;
pub mod evaluation;
mod examples;
pub mod experiment;
pub mod plot;
pub mod slicing;
pub mod training;

/// Receives a line of progress.
pub type Progress<'a> = &'a (dyn Fn(&str) + Sync);
