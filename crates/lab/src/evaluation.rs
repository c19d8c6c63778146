//! Measuring a model on labelled rows, at its own thresholds.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use weakspot_learn::metrics::{Confusion, Curve, Metrics};
use weakspot_models::{Model, Role};

use crate::{
    dataset::Data,
    examples::{Answers, Encoder, Labels},
};

/// Rows are scored, and their inputs dropped, this many at a time.
const ROWS_AT_ONCE: usize = 4096;
/// A model for any flaw is measured on each CWE that has this many rows, up to this many CWEs.
const LEAST_ROWS: usize = 5;
const MOST_CWES: usize = 12;

#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    pub rows: usize,
    pub flawed: usize,
    #[serde(flatten)]
    pub metrics: Metrics,
    pub threshold: f32,
    pub confusion: Confusion,
    pub classes: Classes,
    /// From the model's classifier for each CWE if it has them; else each CWE's rows against the clean ones.
    pub cwes: Vec<CweFigures>,
    pub cwe_average: Option<Metrics>,
    pub cwe_naming: Option<Naming>,
    pub pairs: Option<Pairs>,
    #[serde(skip)]
    pub curve: Curve,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct ClassFigures {
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    pub rows: usize,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Classes {
    pub flawed: ClassFigures,
    pub clean: ClassFigures,
    pub macro_average: ClassFigures,
    pub weighted_average: ClassFigures,
}

#[derive(Clone, Debug, Serialize)]
pub struct CweFigures {
    pub cwe: String,
    pub flawed: usize,
    pub threshold: f32,
    #[serde(flatten)]
    pub metrics: Metrics,
}

/// How often the likeliest CWE is one of a flawed row's own.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Naming {
    pub rows: usize,
    pub accuracy: f64,
    /// The accuracy of always naming these rows' commonest CWE.
    pub majority_accuracy: f64,
}

/// The verdicts on flawed functions and their fixes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Pairs {
    pub total: usize,
    pub only_flawed_flagged: usize,
    pub only_fix_flagged: usize,
    pub both_flagged: usize,
    pub neither_flagged: usize,
}

/// Each head's risk for each row.
struct Scored {
    risks: Vec<Vec<f32>>,
    labels: Labels,
    /// The clean row and the flawed row of each pair.
    pairs: BTreeMap<String, [Option<usize>; 2]>,
}

fn score(model: &Model, data: &Data) -> Result<Scored> {
    let shape = model.heads[0].kind.shape;
    let encoder = Encoder { reading: &model.header.reading, vocabulary: &model.vocabulary, shape };
    let mut examples = encoder.no_examples();
    let (mut risks, mut pairs) =
        (vec![Vec::new(); model.heads.len()], BTreeMap::<String, [Option<usize>; 2]>::new());
    let mut flush = |inputs| {
        model.heads.iter().zip(&mut risks).for_each(|(head, risks)| risks.extend(head.risks(&inputs)))
    };
    data.batches(|rows| {
        for (place, row) in (examples.labels.flawed.len()..).zip(&rows) {
            if let Some(pair) = &row.pair {
                pairs.entry(pair.clone()).or_default()[usize::from(row.label)].get_or_insert(place);
            }
        }
        encoder.append(&rows, &mut examples)?;
        if examples.inputs.rows() >= ROWS_AT_ONCE {
            flush(std::mem::replace(&mut examples.inputs, encoder.no_examples().inputs));
        }
        Ok(())
    })?;
    flush(examples.inputs);
    Ok(Scored { risks, labels: examples.labels, pairs })
}

pub fn evaluate(model: &Model, data: &Data) -> Result<Evaluation> {
    let scored = score(model, data)?;
    let (risks, labels, threshold) = (&scored.risks[0], &scored.labels.flawed, model.threshold());
    let (confusion, curve) = (Confusion::new(risks, labels, threshold), Curve::new(risks, labels));
    let cwes = scored.cwes(model);
    Ok(Evaluation {
        rows: confusion.rows(),
        flawed: confusion.positives(),
        metrics: Metrics::new(&confusion, &curve),
        threshold,
        confusion,
        classes: Classes::new(&confusion),
        cwe_average: (!cwes.is_empty())
            .then(|| Metrics::mean(&cwes.iter().map(|cwe| cwe.metrics).collect::<Vec<_>>())),
        cwes,
        cwe_naming: scored.naming(model),
        pairs: scored.pairs(threshold),
        curve,
    })
}

impl Scored {
    fn cwes(&self, model: &Model) -> Vec<CweFigures> {
        let figures = |cwe: &str, head: usize, answers: Answers| {
            let (risks, threshold) = (answers.pick(&self.risks[head]), model.heads[head].threshold);
            let confusion = Confusion::new(&risks, &answers.labels, threshold);
            let metrics = Metrics::new(&confusion, &Curve::new(&risks, &answers.labels));
            let figures = CweFigures { cwe: cwe.into(), flawed: confusion.positives(), threshold, metrics };
            answers.has_both_classes().then_some(figures)
        };
        let roles: Vec<_> = model.heads.iter().map(|head| head.role.clone()).collect();
        if roles.iter().any(|role| matches!(role, Role::Finds(_))) {
            let own = |(head, role): (usize, &Role)| match role {
                Role::Finds(cwe) => figures(cwe, head, self.labels.answers(role, &roles)),
                _ => None,
            };
            return roles.iter().enumerate().filter_map(own).collect();
        }
        let against_clean = |cwe: &str| {
            let clean = (0..self.labels.flawed.len()).filter(|&row| !self.labels.flawed[row]);
            let rows: Vec<_> = clean.chain(self.labels.cwes[cwe].iter().copied()).collect();
            figures(
                cwe,
                0,
                Answers { labels: rows.iter().map(|&row| self.labels.flawed[row]).collect(), rows },
            )
        };
        self.labels.common_cwes(LEAST_ROWS).into_iter().take(MOST_CWES).filter_map(against_clean).collect()
    }

    fn naming(&self, model: &Model) -> Option<Naming> {
        let namers = model.heads.iter().zip(&self.risks).filter_map(|(head, risks)| match &head.role {
            Role::Names(cwe) => Some((cwe, risks)),
            _ => None,
        });
        let namers: Vec<_> = namers.collect();
        let rows = self.labels.answers(&Role::Names(namers.first()?.0.clone()), &[]).rows;
        let is_right = |&&row: &&usize| {
            let likeliest = namers.iter().max_by(|a, b| a.1[row].total_cmp(&b.1[row]));
            likeliest
                .and_then(|(cwe, _)| self.labels.cwes.get(*cwe))
                .is_some_and(|rows| rows.binary_search(&row).is_ok())
        };
        Some(Naming {
            rows: rows.len(),
            accuracy: rows.iter().filter(is_right).count() as f64 / rows.len() as f64,
            majority_accuracy: self.labels.cwes.values().map(Vec::len).max()? as f64 / rows.len() as f64,
        })
    }

    fn pairs(&self, threshold: f32) -> Option<Pairs> {
        let mut pairs = Pairs::default();
        for rows in self.pairs.values() {
            let [Some(fix), Some(flawed)] = rows.map(|row| Some(self.risks[0][row?] >= threshold)) else {
                continue;
            };
            pairs.total += 1;
            *match (flawed, fix) {
                (true, false) => &mut pairs.only_flawed_flagged,
                (false, true) => &mut pairs.only_fix_flagged,
                (true, true) => &mut pairs.both_flagged,
                (false, false) => &mut pairs.neither_flagged,
            } += 1;
        }
        (pairs.total > 0).then_some(pairs)
    }
}

impl Classes {
    fn new(confusion: &Confusion) -> Self {
        let [flawed, clean] = [*confusion, confusion.inverted()].map(|sought| ClassFigures {
            precision: sought.precision(),
            recall: sought.recall(),
            f1: sought.f1(),
            rows: sought.positives(),
        });
        let average = |flawed_share: f64| {
            let mix =
                |of_flawed: f64, of_clean: f64| flawed_share * of_flawed + (1.0 - flawed_share) * of_clean;
            ClassFigures {
                precision: mix(flawed.precision, clean.precision),
                recall: mix(flawed.recall, clean.recall),
                f1: mix(flawed.f1, clean.f1),
                rows: confusion.rows(),
            }
        };
        let weighted_average = average(flawed.rows as f64 / confusion.rows() as f64);
        Self { flawed, clean, macro_average: average(0.5), weighted_average }
    }
}
