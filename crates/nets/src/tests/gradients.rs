use fastrand::Rng;

use super::{KINDS, Sentences, small};
use crate::network::Gradients;
use crate::{Activation, Architecture, Kind, Network};

/// A weighted sum of the rows' log-odds, and its gradients.
fn objective(network: &Network, rows: &Sentences, dropout: f32) -> (Vec<f32>, f32, Gradients) {
    let (mut log_odds, mut sum, mut gradients) = (Vec::new(), 0.0, Gradients::zeros(&network.weights));
    let slope = |row: usize, value: f32| {
        let weight = 1.0 - 0.4 * row as f32;
        log_odds.push(value);
        sum += weight * value;
        weight
    };
    network.add_gradients(&rows.all(), dropout, Rng::with_seed(3), slope, &mut gradients);
    (log_odds, sum, gradients)
}

#[test]
fn gradients_match_finite_differences() {
    const STEP: f32 = 2e-3;
    for (kind, activation) in
        KINDS.into_iter().flat_map(|it| [(it, Activation::Tanh), (it, Activation::Relu)])
    {
        let mut random = Rng::with_seed(7);
        let rows = Sentences::random(&[3, 9, 0, 1, 5], &mut random);
        let mut network = Network::random(Architecture { activation, ..small(kind) }, &mut random).unwrap();
        network.weights.iter_mut().for_each(|matrix| matrix.data.fill_with(|| 1.4 * random.f32() - 0.7));
        // Positive biases keep the ReLUs alive.
        network.weights.iter_mut().filter(|matrix| matrix.rows() == 1).for_each(|bias| bias.data.fill(0.4));
        let (_, here, gradients) = objective(&network, &rows, 0.25);
        for (index, matrix) in gradients.matrices.iter().enumerate() {
            assert!(
                matrix.data.iter().any(|it| it.abs() > 3e-3),
                "{kind:?} {activation:?}: {index} learns nothing"
            );
            for (at, &gradient) in matrix.data.iter().enumerate() {
                let weight = network.weights[index].data[at];
                let [up, down] = [STEP, -STEP].map(|step| {
                    network.weights[index].data[at] = weight + step;
                    (objective(&network, &rows, 0.25).1 - here) / step
                });
                network.weights[index].data[at] = weight;
                // Where a step crosses the corner of a maximum, only the other side has the derivative.
                let tolerance = 1e-3 * here.abs().max(1.0) + 0.01 * gradient.abs();
                assert!(
                    [up, down, up.midpoint(down)].iter().any(|slope| (slope - gradient).abs() < tolerance),
                    "{kind:?} {activation:?}, matrix {index} at {at}: {gradient} against {up} and {down}"
                );
            }
        }
    }
}

/// `tests/pytorch.py` writes these.
#[derive(serde::Deserialize)]
struct Reference {
    kind: Kind,
    rows: Vec<Vec<u16>>,
    log_odds: Vec<f32>,
    weights: Vec<Vec<f32>>,
    gradients: Vec<Vec<f32>>,
}

#[test]
fn recurrent_outputs_and_gradients_match_pytorch() {
    for line in include_str!("../../tests/pytorch.jsonl").lines() {
        let Reference { kind, rows, log_odds, weights, gradients } = serde_json::from_str(line).unwrap();
        let architecture = Architecture { vocabulary: 5, embedding: 2, hidden: 2, ..small(kind) };
        let mut network = Network::random(architecture, &mut Rng::with_seed(0)).unwrap();
        network.weights.iter_mut().zip(&weights).for_each(|(ours, theirs)| ours.data.copy_from_slice(theirs));
        let (our_log_odds, _, our_gradients) = objective(&network, &Sentences(rows), 0.0);
        let ours =
            our_log_odds.iter().chain(our_gradients.matrices.iter().flat_map(|matrix| matrix.data.iter()));
        let theirs = [log_odds, gradients.concat()].concat();
        assert_eq!(ours.clone().count(), theirs.len());
        for (at, (ours, theirs)) in ours.zip(theirs).enumerate() {
            assert!((ours - theirs).abs() < 1e-6, "{kind:?} at {at}: {ours} against {theirs}");
        }
    }
}
