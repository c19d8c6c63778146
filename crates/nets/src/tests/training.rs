use std::cell::Cell;
use std::fs;
use std::path::Path;

use fastrand::Rng;

use super::{KINDS, Sentences, VOCABULARY, small};
use crate::matrix::Matrix;
use crate::vector::dot;
use crate::{
    Activation, Architecture, Error, Examples, Kind, Network, Precision, Schedule, Training, word2vec,
};

const SCHEDULE: Schedule =
    Schedule { batch: 16, epochs: 4, patience: 0, rate: 0.02, slow_after: 3, dropout: 0.1, word2vec: true };

struct Task {
    rows: Sentences,
    labels: Vec<bool>,
    weights: Vec<f32>,
}

impl Task {
    /// Word 1 occurs in the flawed rows alone.
    fn new(seed: u64, count: usize) -> Task {
        let mut random = Rng::with_seed(seed);
        let labels: Vec<bool> = (0..count).map(|_| random.bool()).collect();
        let row = |&flawed: &bool| {
            let mut ids: Vec<u16> = (0..2 * random.usize(1..12)).map(|_| random.u16(2..VOCABULARY)).collect();
            let at = random.usize(..ids.len());
            ids[at] = flawed.into();
            ids
        };
        Task { rows: Sentences(labels.iter().map(row).collect()), labels, weights: vec![1.0; count] }
    }

    fn examples(&self) -> Examples<'_> {
        Examples { rows: &self.rows, labels: &self.labels, weights: &self.weights }
    }

    fn training(&self, kind: Kind) -> Training<'_> {
        let architecture =
            Architecture { hidden: 12, filters: 12, layers: 1, precision: Precision::Bf16, ..small(kind) };
        Training {
            architecture,
            schedule: SCHEDULE,
            train: self.examples(),
            valid: None,
            seed: 1,
            checkpoint: None,
        }
    }
}

fn fit(training: &Training) -> Network {
    training.fit(&|_| {}).unwrap().network
}

#[test]
fn every_kind_learns_and_scores_the_same_alone_or_reloaded() {
    let (train, test) = (Task::new(1, 400), Task::new(2, 100));
    for kind in KINDS {
        let network = fit(&train.training(kind));
        let scores = network.predict(&test.rows);
        let right =
            scores.iter().zip(&test.labels).filter(|(score, label)| (**score > 0.5) == **label).count();
        assert!(right >= 95, "{kind:?} got {right} of 100");
        assert_eq!(network.predict(&Sentences(vec![test.rows.0[7].clone()])), [scores[7]]);
        assert_eq!(Network::from_bytes(&network.to_bytes()).unwrap().predict(&test.rows), scores);
    }
}

#[test]
fn threads_do_not_change_the_weights() {
    let task = Task::new(1, 64);
    for kind in KINDS {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| fit(&task.training(kind)).to_bytes())
        });
        assert_eq!(one, three, "{kind:?}");
    }
}

#[test]
fn training_stops_early_and_keeps_the_best_epoch() {
    let (train, mut contrary) = (Task::new(1, 200), Task::new(2, 50));
    contrary.labels.iter_mut().for_each(|label| *label = !*label);
    let run = |epochs| {
        let schedule = Schedule { epochs, patience: 2, ..SCHEDULE };
        Training { schedule, valid: Some(contrary.examples()), ..train.training(Kind::Mlp) }
            .fit(&|_| {})
            .unwrap()
    };
    let long = run(50);
    assert_eq!(long.history.len(), 3);
    assert_eq!(long.network.to_bytes(), run(1).network.to_bytes());
}

#[test]
fn a_resumed_run_ends_as_an_unbroken_one_does() {
    let (task, valid, folder) = (Task::new(1, 64), Task::new(2, 32), tempfile::tempdir().unwrap());
    let path = folder.path().join("run.checkpoint");
    let unbroken = || Training { valid: Some(valid.examples()), ..task.training(Kind::Bgru) };
    fit(&Training { schedule: Schedule { epochs: 1, ..SCHEDULE }, checkpoint: Some(&path), ..unbroken() });
    // One epoch is already done, so a run that may do only one rewrites nothing.
    let saved = fs::metadata(&path).unwrap().modified().unwrap();
    fit(&Training { schedule: Schedule { epochs: 1, ..SCHEDULE }, checkpoint: Some(&path), ..unbroken() });
    assert_eq!(fs::metadata(&path).unwrap().modified().unwrap(), saved);
    let epochs = Cell::new(0);
    let resumed =
        Training { checkpoint: Some(&path), ..unbroken() }.fit(&|_| epochs.set(epochs.get() + 1)).unwrap();
    assert_eq!((epochs.get(), resumed.history.len()), (4, 4));
    assert_eq!(resumed.network.to_bytes(), fit(&unbroken()).to_bytes());
}

#[test]
fn a_foreign_or_damaged_checkpoint_is_refused_and_kept() {
    let (task, folder) = (Task::new(1, 32), tempfile::tempdir().unwrap());
    let path = folder.path().join("run.checkpoint");
    fit(&Training { checkpoint: Some(&path), ..task.training(Kind::Mlp) });
    let refusal = |task: &Task, path: &Path| {
        let before = fs::read(path).unwrap();
        let result = Training { checkpoint: Some(path), ..task.training(Kind::Mlp) }.fit(&|_| {});
        assert_eq!(fs::read(path).unwrap(), before);
        result.err().unwrap().to_string()
    };
    assert!(refusal(&Task::new(2, 32), &path).contains("other rows"));
    fs::write(&path, &fs::read(&path).unwrap()[..200]).unwrap();
    assert!(refusal(&task, &path).contains("damaged"));
    fs::write(&path, "my notes").unwrap();
    assert!(refusal(&task, &path).contains("not a weakspot checkpoint"));
}

#[test]
fn sizes_past_the_limits_are_refused_before_anything_is_allocated() {
    let task = Task::new(1, 4);
    let refusal =
        |architecture| Training { architecture, ..task.training(Kind::Blstm) }.fit(&|_| {}).err().unwrap();
    let none = refusal(Architecture { hidden: 0, ..small(Kind::Blstm) });
    assert_eq!(none.to_string(), "hidden must be from 1 to 4096, not 0");
    assert!(matches!(refusal(Architecture { hidden: 4096, ..small(Kind::Blstm) }), Error::TooLarge(_)));
}

#[test]
fn damaged_weights_never_panic() {
    let mut random = Rng::with_seed(1);
    for kind in KINDS {
        let bytes = Network::random(small(kind), &mut random).unwrap().to_bytes();
        assert!((0..bytes.len()).step_by(29).all(|end| Network::from_bytes(&bytes[..end]).is_err()));
        for _ in 0..std::env::var("WEAKSPOT_FUZZ_ROUNDS").map_or(200, |rounds| rounds.parse().unwrap()) {
            let mut bytes = bytes.clone();
            let reach = if random.bool() { 16 } else { bytes.len() };
            bytes[random.usize(..reach)] = random.u8(..);
            if let Ok(network) = Network::from_bytes(&bytes) {
                let score = network.predict(&Sentences(vec![vec![1, 2, 3, 4]]))[0];
                assert!((0.0..=1.0).contains(&score));
            }
        }
    }
}

#[test]
fn word2vec_brings_together_words_that_keep_the_same_company() {
    let mut random = Rng::with_seed(1);
    let topics = [1..6, 6..11];
    let rows =
        (0..1000).map(|index| (0..30).map(|_| random.u16(topics[index % 2].clone())).collect()).collect();
    let mut table = Matrix::zeros(VOCABULARY.into(), 8);
    table.data.fill_with(|| random.f32() - 0.5);
    let unused = table.row(11).to_vec();
    word2vec::train(&mut table, &Sentences(rows), &mut random);
    for (a, b) in (1..11).flat_map(|a| (1..a).map(move |b| (a, b))) {
        assert_eq!(dot(table.row(a), table.row(b)) > 0.0, (a < 6) == (b < 6), "{a} and {b}");
    }
    assert_eq!(table.row(11), unused);
}

#[test]
fn recurrent_relus_stay_finite_on_a_long_row() {
    for kind in [Kind::Lstm, Kind::Gru] {
        let architecture = Architecture { activation: Activation::Relu, ..small(kind) };
        let mut network = Network::random(architecture, &mut Rng::with_seed(1)).unwrap();
        network.weights.iter_mut().for_each(|matrix| matrix.data.fill(0.9));
        assert!(network.log_odds(&Sentences(vec![vec![1; 4000]]))[0] < 100.0, "{kind:?}");
    }
}
