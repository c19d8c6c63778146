use weakspot_learn::{BUCKETS, Classifier, Counts, Inputs, Kind, Settings, Training, level, metrics::Curve};

const COLUMNS: u16 = 60;
const KINDS: [&str; 5] = ["forest", "boost", "blend", "knn", "logistic"];

/// Sparse noise; a row is flawed when column 7 is high and column 9 is absent.
fn rows(count: usize, seed: u64) -> (Inputs, Vec<bool>) {
    let (mut random, mut counts, mut labels) =
        (fastrand::Rng::with_seed(seed), Counts::new(COLUMNS.into()), Vec::new());
    for _ in 0..count {
        let mut row: Vec<u32> = (0..COLUMNS).map(|_| random.u32(..40).saturating_sub(36)).collect();
        (row[7], row[9]) = (random.u32(..12), 4 * random.u32(..2));
        labels.push(row[7] > 5 && row[9] == 0);
        counts.push((0..).zip(row.into_iter().map(level)));
    }
    (wide(counts), labels)
}

/// Inputs that every kind can read, with no rare word.
fn wide(known: Counts) -> Inputs {
    let mut rare = Counts::new(BUCKETS);
    (0..known.rows()).for_each(|_| rare.push([]));
    Inputs::Wide { known, rare }
}

fn fit(kind: &str, given: &[(&str, &str)], (inputs, labels): &(Inputs, Vec<bool>)) -> Box<dyn Classifier> {
    let kind = Kind::named(kind).unwrap();
    let given = given.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let weights = &vec![1.0; labels.len()];
    let training =
        Training { inputs, labels, weights, valid: None, seed: 5, checkpoint: None, on_epoch: &|_| () };
    (kind.fit)(&training, &Settings::new(kind.parameters.to_vec(), given).unwrap()).unwrap().classifier
}

fn small(kind: &str, count: usize) -> Box<dyn Classifier> {
    let given: &[_] = match kind {
        "forest" | "boost" => &[("trees", "20")],
        "blend" => &[("trees", "20"), ("iterations", "20")],
        "logistic" => &[("l2", "1")],
        _ => &[],
    };
    fit(kind, given, &rows(count, 1))
}

#[test]
fn each_kind_learns_a_rule_and_scores_the_same_after_storage() {
    let (inputs, labels) = rows(300, 2);
    for kind in KINDS {
        let classifier = small(kind, 1000);
        let scores = classifier.score(&inputs);
        assert!(Curve::new(&scores, &labels).pr_auc() > 0.9, "{kind}");
        let stored = (Kind::named(kind).unwrap().load)(&classifier.to_bytes(), COLUMNS.into()).unwrap();
        assert_eq!(stored.score(&inputs), scores, "{kind}");
    }
}

#[test]
fn the_thread_count_changes_no_byte() {
    for kind in KINDS {
        let bytes = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| small(kind, if kind == "boost" { 11_000 } else { 500 }).to_bytes())
        };
        assert!(bytes(1) == bytes(3), "{kind}");
    }
}

#[test]
fn the_column_that_decides_contributes_most() {
    let mut flawed = Counts::new(COLUMNS.into());
    flawed.push([(3, 2), (7, level(11)), (20, 1)]);
    for kind in ["forest", "boost", "blend", "logistic"] {
        let mut totals = [0.0; COLUMNS as usize];
        for (column, change) in small(kind, 1000).contributions(&wide(flawed.clone())) {
            totals[column] += change;
        }
        // Column 9 decides too, by its absence.
        assert!(
            (0..totals.len()).all(|column| column == 9 || totals[column] <= totals[7]),
            "{kind}: {totals:?}"
        );
    }
}

#[test]
fn logistic_regression_reaches_scikit_learns_optimum() {
    let mut counts = Counts::new(2);
    for [a, b] in [[1, 0], [2, 1], [3, 0], [0, 2], [1, 3], [0, 1]] {
        counts.push([(0, a), (1, b)]);
    }
    let data = (Inputs::Counts(counts), vec![true, true, false, false, true, false]);
    let theirs = [0.458_695, 0.579_997, 0.575_890, 0.425_493, 0.564_506, 0.395_419];
    for (ours, theirs) in fit("logistic", &[("l2", "0.5")], &data).score(&data.0).into_iter().zip(theirs) {
        assert!((ours - theirs).abs() < 2e-3, "{ours} for {theirs}");
    }
}

#[test]
fn damaged_bytes_are_refused_or_score_without_a_panic() {
    let (mut random, (inputs, _)) = (fastrand::Rng::with_seed(9), rows(3, 2));
    for kind in KINDS {
        let (bytes, load) = (small(kind, 60).to_bytes(), Kind::named(kind).unwrap().load);
        assert!(load(&bytes, 5).is_err(), "{kind} fits no smaller vocabulary");
        for _ in 0..std::env::var("WEAKSPOT_FUZZ_ROUNDS").map_or(500, |rounds| rounds.parse().unwrap()) {
            let mut damaged = bytes.clone();
            (0..random.usize(1..4)).for_each(|_| damaged[random.usize(..bytes.len())] = random.u8(..));
            if let Ok(classifier) = load(&damaged, COLUMNS.into()) {
                assert_eq!(classifier.score(&inputs).len(), 3);
                classifier.contributions(&inputs);
            }
        }
    }
}
