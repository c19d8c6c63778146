//! From data sets and a recipe to a model.

mod corpus;
mod heads;
mod recipe;
mod selection;

use anyhow::{Context, Result, bail};
use corpus::Corpus;
use heads::Fitter;
pub(crate) use heads::TooFewRows;
pub use recipe::{Checked, Imbalance, Recipe, Sampling};
use selection::{Pool, Selection};
use weakspot_learn::Shape;
use weakspot_models::{Header, Model, Origin};

use crate::{Progress, dataset::Data, examples::Encoder};

/// The forest of adaptive sampling's first round: cheap, and with scores that spread over the whole range.
const PILOT: [(&str, &str); 4] = [("trees", "24"), ("candidates", "16"), ("leaf", "8"), ("balance", "1")];

/// Trains a model. Without `valid`, a tenth of the rows is held out to choose the threshold.
pub fn train(data: &Data, valid: Option<&Data>, recipe: &Recipe, progress: Progress) -> Result<Model> {
    let checked = recipe.check()?;
    if let Some(valid) = valid
        && recipe.ratio == 1.0
        && recipe.imbalance != Imbalance::Undersample
    {
        return fit(data, &Selection::All, Some((valid, &Selection::All)), recipe, &checked, progress);
    }
    let (mut pool, held_out) = Pool::survey(data, valid.is_none(), recipe)?;
    if recipe.sampling == Sampling::Adaptive
        && recipe.ratio < 1.0
        && recipe.imbalance != Imbalance::Undersample
    {
        pool = pool.shortlist(recipe);
        prefer_mistakes(&mut pool, data, recipe)?;
    }
    let (selection, available) = (pool.draw(recipe, checked.balance), pool.size);
    drop(pool);
    let valid = (valid.unwrap_or(data), &held_out.unwrap_or(Selection::All));
    let mut model = fit(data, &selection, Some(valid), recipe, &checked, progress)?;
    model.header.data.available = available;
    Ok(model)
}

/// Trains a small forest on a first sample, and gives each row a priority by how wrong that is about it.
fn prefer_mistakes(pool: &mut Pool, data: &Data, recipe: &Recipe) -> Result<()> {
    let pilot = Recipe {
        inputs: recipe.inputs.clone(),
        parameters: PILOT.map(|(name, value)| (name.into(), value.into())).into(),
        ratio: recipe.ratio,
        seed: !recipe.seed,
        ..Recipe::new("forest")
    };
    let checked = pilot.check()?;
    let model = fit(data, &pool.draw(&pilot, checked.balance), None, &pilot, &checked, &|_| ())?;
    let encoder =
        Encoder { reading: &model.header.reading, vocabulary: &model.vocabulary, shape: Shape::Counts };
    let all = pool.all();
    let mut candidates = pool.candidates.iter_mut();
    all.read(data, |rows| {
        let mut examples = encoder.no_examples();
        encoder.append(rows, &mut examples)?;
        for (score, row) in model.heads[0].classifier.score(&examples.inputs).into_iter().zip(&mut candidates)
        {
            let error = (f32::from(row.flawed) - score).abs();
            // A flawed row that looks clean is often mislabelled, so it is preferred only mildly.
            row.priority *= if row.flawed { 2.0 + error } else { 0.02 + error * error };
        }
        Ok(())
    })
}

fn fit(
    data: &Data,
    selection: &Selection,
    valid: Option<(&Data, &Selection)>,
    recipe: &Recipe,
    checked: &Checked,
    progress: Progress,
) -> Result<Model> {
    let shape = checked.kind.shape;
    let mut corpus = None;
    selection.read(data, |rows| match (&mut corpus, rows.first()) {
        (_, None) => Ok(()),
        (None, Some(first)) => {
            corpus.insert(Corpus::new(recipe.reading(first.subject, checked.most_steps)?, shape)).append(rows)
        }
        (Some(corpus), _) => corpus.append(rows),
    })?;
    let corpus = corpus.with_context(|| format!("{} has too few rows to train on", data.name()))?;
    let (reading, digest) = (corpus.reading.clone(), corpus.digest());
    let (vocabulary, train) = corpus.finish(checked.words)?;
    if vocabulary.words().is_empty() {
        let inputs: Vec<_> = reading.inputs.iter().map(ToString::to_string).collect();
        bail!(TooFewRows(format!("no two training rows share a word of `--input {}`", inputs.join(","))));
    }
    let (rows, flawed) = (train.inputs.rows(), train.labels.flawed.iter().filter(|&&flawed| flawed).count());
    progress(&format!(
        "training {} on {rows} rows ({flawed} flawed) and {} words",
        recipe.kind,
        vocabulary.words().len()
    ));

    let encoder = Encoder { reading: &reading, vocabulary: &vocabulary, shape };
    let valid = valid.map(|(data, selection)| {
        let mut examples = encoder.no_examples();
        selection.read(data, |rows| encoder.append(rows, &mut examples)).map(|()| examples)
    });
    let (valid, weights) = (valid.transpose()?, &selection.weights(rows));
    let (heads, history) =
        Fitter { recipe, checked, train: &train, weights, valid: valid.as_ref(), progress }.fit()?;
    let sampling = match recipe.imbalance {
        Imbalance::Undersample => "undersampled".into(),
        _ if recipe.ratio == 1.0 => "all".into(),
        _ => recipe.sampling.to_string(),
    };
    let header = Header {
        reading,
        parameters: checked.settings.all().map(|(name, value)| (name.into(), value.into())).collect(),
        seed: recipe.seed,
        threshold_rule: recipe.threshold,
        data: Origin { digest, rows, flawed, available: rows, sampling },
        history,
    };
    Ok(Model { header, vocabulary, heads })
}
