//! Fitting a model's classifiers, and their calibration and thresholds.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    sync::atomic::{AtomicUsize, Ordering},
};

use anyhow::{Result, ensure};
use weakspot_learn::{Calibration, Epoch, Inputs, Kind, Settings, Training, metrics::Curve, sampling};
use weakspot_models::{Head, Role};

use super::{Checked, Imbalance, Recipe};
use crate::{
    Progress,
    examples::{Answers, Examples, Labels, OTHER},
};

/// A CWE gets a classifier unasked when it has this many rows, and is among this many commonest.
const LEAST_ROWS: usize = 5;
const MOST_FOUND: usize = 7;
const MOST_NAMED: usize = 12;

/// The training rows lack something that a larger sample may have.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TooFewRows(pub String);

pub struct Fitter<'a> {
    pub recipe: &'a Recipe,
    pub checked: &'a Checked,
    pub train: &'a Examples,
    /// How many rows of the whole set each training row stands for.
    pub weights: &'a [f32],
    pub valid: Option<&'a Examples>,
    pub progress: Progress<'a>,
}

fn roles(recipe: &Recipe, labels: &Labels) -> Result<Vec<Role>> {
    let common = || labels.common_cwes(LEAST_ROWS).into_iter().filter(|&cwe| cwe != OTHER).map(String::from);
    let mut roles = vec![Role::Any];
    match recipe.per_cwe.as_deref() {
        None => {}
        Some([]) => {
            roles.extend(common().take(MOST_FOUND).map(Role::Finds));
            let other = Role::Finds(OTHER.into());
            if labels.answers(&other, &roles).labels.iter().filter(|&&label| label).count() >= LEAST_ROWS {
                roles.push(other);
            }
            ensure!(
                roles.len() > 1,
                TooFewRows(format!(
                    "no CWE has {LEAST_ROWS} flawed training rows; is the CWE column recognised?"
                ))
            );
        }
        Some(cwes) => roles.extend(cwes.iter().cloned().map(Role::Finds)),
    }
    if recipe.name_cwes {
        ensure!(
            common().count() > 1,
            TooFewRows(format!("naming CWEs needs two that have {LEAST_ROWS} flawed training rows each"))
        );
        roles.extend(common().take(MOST_NAMED).map(Role::Names));
    }
    Ok(roles)
}

fn inputs_of<'a>(examples: &'a Examples, answers: &Answers) -> Cow<'a, Inputs> {
    if answers.rows.len() == examples.inputs.rows() {
        Cow::Borrowed(&examples.inputs)
    } else {
        Cow::Owned(examples.inputs.select(&answers.rows))
    }
}

impl Fitter<'_> {
    /// The classifiers, and the history of the first.
    pub fn fit(&self) -> Result<(Vec<Head>, Vec<Epoch>)> {
        let roles = roles(self.recipe, &self.train.labels)?;
        let fitted: Result<(Vec<_>, Vec<_>)> = roles.iter().map(|role| self.fit_one(role, &roles)).collect();
        fitted.map(|(heads, mut histories)| (heads, histories.swap_remove(0)))
    }

    fn fit_one(&self, role: &Role, roles: &[Role]) -> Result<(Head, Vec<Epoch>)> {
        let Self { recipe, checked, progress, .. } = *self;
        let name = match role {
            Role::Any => "any flaw",
            Role::Finds(cwe) | Role::Names(cwe) => cwe,
        };
        let answers = self.train.labels.answers(role, roles);
        ensure!(
            answers.labels.contains(&true),
            TooFewRows(format!("cannot learn to find {name}: no training row has it"))
        );
        ensure!(
            answers.labels.contains(&false),
            TooFewRows(format!("cannot learn to find {name}: every training row has it"))
        );
        let inputs = inputs_of(self.train, &answers);
        let valid = self.valid.map(|valid| (valid, valid.labels.answers(role, roles)));
        let valid = valid.filter(|(_, answers)| answers.has_both_classes());
        let valid = valid.map(|(valid, answers)| (inputs_of(valid, &answers), answers.labels));
        let valid = valid.as_ref().map(|(inputs, labels)| (&**inputs, labels.as_slice()));

        // Naming has few rows and must cost little, whatever the model's own kind.
        let is_namer = matches!(role, Role::Names(_));
        let (kind, settings) = if is_namer {
            let kind = Kind::named("logistic")?;
            (kind, Settings::new(kind.parameters.to_vec(), BTreeMap::from([("l2".into(), "30".into())]))?)
        } else {
            (checked.kind, checked.settings.clone())
        };
        let mut weights = answers.pick(self.weights);
        let by_weight = recipe.imbalance == Imbalance::Weights && !is_namer;
        sampling::balance(&answers.labels, &mut weights, if by_weight { checked.balance } else { 0.0 });
        let checkpoint = recipe.checkpoint.as_ref().map(|path| match role {
            Role::Any => path.clone(),
            _ => path.with_added_extension(name),
        });
        let epochs = AtomicUsize::new(0);
        let training = Training {
            inputs: &inputs,
            labels: &answers.labels,
            weights: &weights,
            valid,
            seed: recipe.seed,
            checkpoint: checkpoint.as_deref(),
            on_epoch: &|epoch| progress(&describe(name, epochs.fetch_add(1, Ordering::Relaxed) + 1, epoch)),
        };
        let fitted = (kind.fit)(&training, &settings)?;

        let mut head = Head {
            role: role.clone(),
            kind,
            classifier: fitted.classifier,
            calibration: Calibration::NONE,
            threshold: 0.5,
        };
        if !is_namer {
            if valid.is_none() && self.valid.is_some() {
                progress(&format!(
                    "the validation rows lack a class for {name}; its threshold comes from the training rows"
                ));
            }
            let (inputs, labels) = valid.unwrap_or((&inputs, &answers.labels));
            let scores = head.classifier.score(inputs);
            head.calibration = Calibration::fit(&scores, labels);
            let risks: Vec<_> = scores.into_iter().map(|score| head.calibration.apply(score)).collect();
            head.threshold = recipe.threshold.choose(&Curve::new(&risks, labels));
        }
        Ok((head, fitted.history))
    }
}

fn describe(name: &str, number: usize, epoch: &Epoch) -> String {
    let valid = epoch.valid_loss.zip(epoch.valid_accuracy);
    let valid = valid.map(|(loss, accuracy)| format!("; validation loss {loss:.4}, accuracy {accuracy:.3}"));
    format!(
        "{name}, epoch {number}: loss {:.4}, accuracy {:.3}{}",
        epoch.loss,
        epoch.accuracy,
        valid.unwrap_or_default()
    )
}
