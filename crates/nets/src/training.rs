//! The one training loop: binary cross-entropy, Adam, early stopping and checkpoints.

use std::path::Path;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::adam::Adam;
use crate::checkpoint::Checkpoint;
use crate::matrix::Matrix;
use crate::network::Gradients;
use crate::vector::sigmoid;
use crate::{Architecture, Error, Examples, Kind, Network, check_range, word2vec};

/// What the rate is multiplied by after [`Schedule::slow_after`] epochs.
const SLOWDOWN: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Schedule {
    pub batch: usize,
    /// The most to run.
    pub epochs: usize,
    /// Stop when this many epochs have not lowered the validation loss. 0 never stops early.
    pub patience: usize,
    pub rate: f32,
    /// The last epoch at the full rate, or 0 to keep it throughout.
    pub slow_after: usize,
    /// The share of the last hidden layer that each batch leaves out.
    pub dropout: f32,
    /// Start the embeddings from word2vec on the training rows, not from random values.
    pub word2vec: bool,
}

/// The weighted mean loss, and the plain share of rows that are right at a threshold of one half.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub loss: f32,
    pub accuracy: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// Over the batches as they were trained on, with dropout.
    pub train: Score,
    pub valid: Option<Score>,
}

pub struct Training<'a> {
    pub architecture: Architecture,
    pub schedule: Schedule,
    pub train: Examples<'a>,
    pub valid: Option<Examples<'a>>,
    pub seed: u64,
    /// Written after each epoch. A run resumes from it, to the same weights as if it had never stopped.
    pub checkpoint: Option<&'a Path>,
}

pub struct Trained {
    /// As it was at the least validation loss, or at the end when there are no validation rows.
    pub network: Network,
    pub history: Vec<Epoch>,
}

/// All that a run carries from one epoch to the next, but for the weights.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub adam: Adam,
    pub history: Vec<Epoch>,
    /// The weights to keep so far.
    pub best: Vec<Matrix>,
}

impl Progress {
    /// The epochs since the one with the least validation loss.
    fn stale_epochs(&self) -> usize {
        let losses = self.history.iter().rev().filter_map(|epoch| Some(epoch.valid?.loss));
        losses.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(age, _)| age)
    }
}

impl Training<'_> {
    /// `on_epoch` hears of every epoch in order, those from a checkpoint too.
    pub fn fit(&self, on_epoch: &dyn Fn(&Epoch)) -> Result<Trained, Error> {
        let Schedule { epochs, patience, .. } = self.schedule;
        self.check()?;
        let mut network = Network::random(self.architecture, &mut self.random(0))?;
        let checkpoint = self.checkpoint.map(|path| Checkpoint::new(path, self));
        let resumed = checkpoint.as_ref().map(|it| it.load(&mut network)).transpose()?.flatten();
        let mut progress = resumed.unwrap_or_else(|| self.start(&mut network));
        progress.history.iter().for_each(on_epoch);
        let mut gradients = Gradients::zeros(&network.weights);

        while progress.history.len() < epochs && (patience == 0 || progress.stale_epochs() < patience) {
            let train =
                self.epoch(progress.history.len() + 1, &mut network, &mut progress.adam, &mut gradients);
            if !train.loss.is_finite() || !network.fits(&network.weights) {
                return Err(Error::Diverged(progress.history.len() + 1));
            }
            let epoch = Epoch { train, valid: self.valid.map(|valid| validate(&network, valid)) };
            progress.history.push(epoch);
            if progress.stale_epochs() == 0 {
                progress.best.clone_from(&network.weights);
            }
            if let Some(checkpoint) = &checkpoint {
                checkpoint.save(&network, &progress)?;
            }
            on_epoch(&epoch);
        }
        network.weights = progress.best;
        Ok(Trained { network, history: progress.history })
    }

    fn check(&self) -> Result<(), Error> {
        check_range("batch", self.schedule.batch as f64, 1.0, 65536.0)?;
        check_range("epochs", self.schedule.epochs as f64, 1.0, 1e6)?;
        check_range("rate", self.schedule.rate.into(), 1e-9, 1.0)?;
        check_range("dropout", self.schedule.dropout.into(), 0.0, 0.9)?;
        if self.train.rows.count() == 0 { Err(Error::NoRows) } else { Ok(()) }
    }

    /// Each epoch has its own stream, so a resumed run draws what an unbroken one would.
    fn random(&self, epoch: usize) -> Rng {
        Rng::with_seed(
            Rng::with_seed(self.seed).u64(..) ^ Rng::with_seed(epoch as u64).u64(..).rotate_left(32),
        )
    }

    fn start(&self, network: &mut Network) -> Progress {
        if self.schedule.word2vec && self.architecture.kind != Kind::Mlp {
            word2vec::train(&mut network.weights[0], self.train.rows, &mut self.random(usize::MAX));
        }
        // Starting at the base rate saves the many steps that it takes Adam to get there.
        let Examples { labels, weights, .. } = self.train;
        let mass =
            |class| labels.iter().zip(weights).filter(move |it| *it.0 == class).map(|it| f64::from(*it.1));
        let odds = (1.0 + mass(true).sum::<f64>()) / (1.0 + mass(false).sum::<f64>());
        network.weights.last_mut().expect("a network ends with a bias").data[0] = odds.ln() as f32;
        Progress { adam: Adam::new(&network.weights), history: Vec::new(), best: Vec::new() }
    }

    fn epoch(
        &self,
        number: usize,
        network: &mut Network,
        adam: &mut Adam,
        gradients: &mut Gradients,
    ) -> Score {
        let Schedule { batch, rate, slow_after, dropout, .. } = self.schedule;
        let Examples { rows, labels, weights } = self.train;
        let rate = if slow_after > 0 && number > slow_after { rate * SLOWDOWN } else { rate };
        let mut random = self.random(number);
        let mut order: Vec<usize> = (0..rows.count()).collect();
        random.shuffle(&mut order);
        let mut tally = Tally::default();
        for indexes in order.chunks(batch) {
            let rows: Vec<_> = indexes.iter().map(|&index| rows.row(index)).collect();
            let slope = |row: usize, log_odds| {
                let (label, weight) = (labels[indexes[row]], weights[indexes[row]]);
                tally.add(log_odds, label, weight);
                weight * (sigmoid(log_odds) - f32::from(label)) / batch as f32
            };
            network.add_gradients(&rows, dropout, random.fork(), slope, gradients);
            adam.step(&mut network.weights, gradients, rate);
        }
        tally.score()
    }
}

fn validate(network: &Network, valid: Examples) -> Score {
    let mut tally = Tally::default();
    for (index, log_odds) in network.log_odds(valid.rows).into_iter().enumerate() {
        tally.add(log_odds, valid.labels[index], valid.weights[index]);
    }
    let score = tally.score();
    Score { loss: score.loss.min(f32::MAX), ..score }
}

#[derive(Default)]
struct Tally {
    loss: f64,
    weight: f64,
    right: usize,
    rows: usize,
}

impl Tally {
    fn add(&mut self, log_odds: f32, label: bool, weight: f32) {
        let margin = f64::from(if label { log_odds } else { -log_odds });
        self.loss += f64::from(weight) * ((-margin.abs()).exp().ln_1p() + (-margin).max(0.0));
        self.weight += f64::from(weight);
        self.right += usize::from((log_odds > 0.0) == label);
        self.rows += 1;
    }

    fn score(&self) -> Score {
        Score { loss: (self.loss / self.weight) as f32, accuracy: self.right as f32 / self.rows as f32 }
    }
}
