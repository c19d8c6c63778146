//! Experiments: many models trained and measured, each in a process of its own.

pub mod backoff;
pub mod compare;
mod journal;
mod trial;
pub mod tune;
mod usage;

pub use journal::Journal;
use serde::Serialize;
use strum::{Display, EnumString, VariantNames};
pub use trial::{Outcome, Runner, Trial};
pub use usage::Time;
use weakspot_learn::metrics::Metrics;

/// The figure that an experiment goes by. Higher is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Metric {
    #[default]
    PrAuc,
    RocAuc,
    F1,
    Mcc,
    Accuracy,
    Precision,
    Recall,
}

impl Metric {
    pub fn of(self, metrics: &Metrics) -> f64 {
        match self {
            Self::PrAuc => metrics.pr_auc,
            Self::RocAuc => metrics.roc_auc,
            Self::F1 => metrics.f1,
            Self::Mcc => metrics.mcc,
            Self::Accuracy => metrics.accuracy,
            Self::Precision => metrics.precision,
            Self::Recall => metrics.recall,
        }
    }
}

/// `0.0005` as `0.05%`.
pub fn percent(ratio: f64) -> String {
    format!("{}%", (ratio * 1e5).round() / 1e3)
}

fn mean<T>(items: &[T], figure: impl Fn(&T) -> f64) -> f64 {
    items.iter().map(figure).sum::<f64>() / items.len() as f64
}

/// The sample standard deviation; 0 for one item.
fn deviation<T>(items: &[T], figure: impl Fn(&T) -> f64) -> f64 {
    let middle = mean(items, &figure);
    let squares: f64 = items.iter().map(|item| (figure(item) - middle).powi(2)).sum();
    (squares / (items.len().max(2) - 1) as f64).sqrt()
}
