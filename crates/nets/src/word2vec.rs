//! word2vec (Mikolov et al., 2013): a continuous bag of words, with negative sampling.

use fastrand::Rng;

use crate::Rows;
use crate::matrix::Matrix;
use crate::vector::{add_scaled, dot, sigmoid, vectorised};

/// The most words on each side that predict the one between them.
const WINDOW: usize = 5;
const NEGATIVES: usize = 5;
const RATE: f32 = 0.05;
/// Words more frequent than this are sometimes skipped, as they teach little.
const COMMON: f32 = 1e-3;
/// Training ends after this many passes or this many words, whichever comes first.
const PASSES: usize = 10;
const MAX_WORDS: usize = 20_000_000;
const NOISE_TABLE: usize = 1 << 16;

/// Replaces the vectors of the words in `rows` with ones that are close when the words keep like company.
/// They keep the overall size that `table` had. Empty slots are not words.
pub fn train(table: &mut Matrix, rows: &dyn Rows, random: &mut Rng) {
    let mut counts = vec![0_usize; table.rows()];
    (0..rows.count())
        .for_each(|index| rows.row(index).ids.iter().for_each(|&id| counts[usize::from(id)] += 1));
    counts[0] = 0;
    let total: usize = counts.iter().sum();
    let kept: Vec<f32> = counts.iter().map(|&count| (COMMON * total as f32 / count as f32).sqrt()).collect();

    let mut model = Model {
        inputs: table.clone(),
        outputs: Matrix::zeros(table.rows(), table.cols),
        noise: noise(&counts),
    };
    model.inputs.data.iter_mut().for_each(|value| *value /= table.cols as f32);
    let (budget, mut seen) = (total.saturating_mul(PASSES).min(MAX_WORDS), 0);
    while seen < budget {
        let rate = RATE * (1.0 - seen as f32 / budget as f32);
        let ids = rows.row(random.usize(..rows.count())).ids.iter().map(|&id| usize::from(id));
        let mut words: Vec<usize> = ids.filter(|&id| id != 0).collect();
        seen += words.len();
        words.retain(|&word| random.f32() < kept[word]);
        vectorised!(model.learn(&words, rate, random));
    }

    let length = (dot(&table.data, &table.data) / table.rows() as f32).sqrt();
    let words: Vec<usize> = (0..counts.len()).filter(|&word| counts[word] > 0).collect();
    // The vectors share a large part that tells no word from another.
    let mut mean = vec![0.0; table.cols];
    words.iter().for_each(|&word| add_scaled(&mut mean, 1.0 / words.len() as f32, model.inputs.row(word)));
    for &word in &words {
        let vector = model.inputs.row_mut(word);
        add_scaled(vector, -1.0, &mean);
        let scale = length / dot(vector, vector).sqrt().max(f32::EPSILON);
        table.row_mut(word).iter_mut().zip(vector).for_each(|(out, value)| *out = *value * scale);
    }
}

/// Words to draw wrong answers from, each in proportion to its count to the power ¾.
fn noise(counts: &[usize]) -> Vec<u16> {
    let shares: Vec<f32> = counts.iter().map(|&count| (count as f32).powf(0.75)).collect();
    let scale = NOISE_TABLE as f32 / shares.iter().sum::<f32>().max(1.0);
    (0..=u16::MAX)
        .zip(shares)
        .flat_map(|(word, share)| std::iter::repeat_n(word, (share * scale).ceil() as usize))
        .collect()
}

struct Model {
    inputs: Matrix,
    outputs: Matrix,
    noise: Vec<u16>,
}

impl Model {
    #[inline(always)]
    fn learn(&mut self, words: &[usize], rate: f32, random: &mut Rng) {
        let (mut mean, mut correction) = (vec![0.0; self.inputs.cols], vec![0.0; self.inputs.cols]);
        for (at, &word) in words.iter().enumerate() {
            let reach = random.usize(1..=WINDOW);
            let (before, after) =
                (&words[at.saturating_sub(reach)..at], &words[at + 1..words.len().min(at + 1 + reach)]);
            mean.fill(0.0);
            correction.fill(0.0);
            for &neighbour in before.iter().chain(after) {
                add_scaled(&mut mean, 1.0 / (before.len() + after.len()) as f32, self.inputs.row(neighbour));
            }
            for sample in 0..=NEGATIVES {
                let answer =
                    if sample == 0 { word } else { self.noise[random.usize(..self.noise.len())].into() };
                if sample > 0 && answer == word {
                    continue;
                }
                let output = self.outputs.row_mut(answer);
                let error = rate * (f32::from(sample == 0) - sigmoid(dot(&mean, output)));
                add_scaled(&mut correction, error, output);
                add_scaled(output, error, &mean);
            }
            for &neighbour in before.iter().chain(after) {
                add_scaled(self.inputs.row_mut(neighbour), 1.0, &correction);
            }
        }
    }
}
