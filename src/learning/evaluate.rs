//! `weakspot evaluate`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;
use weakspot_lab::{
    dataset::Data,
    evaluation::{self, Evaluation},
    plot,
};
use weakspot_learn::metrics::Metrics;
use weakspot_models::{Header, Model, Subject};

use super::arguments::ColumnOptions;
use crate::format::Format;

#[derive(Args)]
pub struct Evaluate {
    /// A model file; or `default` or `default-binary` for a built-in model
    model: PathBuf,
    /// Labelled functions that it was not trained on
    #[arg(required = true)]
    data: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Plot the ROC and precision-recall curves, as SVG
    #[arg(long, value_name = "FILE")]
    curves: Option<PathBuf>,
    #[command(flatten)]
    columns: ColumnOptions,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    evaluation: &'a Evaluation,
    kind: &'a str,
    model: &'a Header,
}

impl Evaluate {
    pub fn run(self) -> Result<()> {
        super::check_outputs(&self.curves, self.data.iter().chain([&self.model]))?;
        let built_in =
            |subject| Model::built_in(subject).with_context(|| format!("no {subject} model is built in"));
        let model = match self.model.to_str() {
            Some("default") => built_in(Subject::Source)?,
            Some("default-binary") => built_in(Subject::Binary)?,
            _ => &Model::open(&self.model)?,
        };
        let evaluation = &evaluation::evaluate(model, &Data::new(self.data, &self.columns.into()))?;
        if let Some(path) = self.curves {
            weakspot_files::write(&path, plot::curves(evaluation)?)?;
        }
        if evaluation.flawed == 0 || evaluation.flawed == evaluation.rows {
            crate::output::warning(
                "the rows are all of one class, so only recall or specificity means anything",
            );
        }
        let report = Report { evaluation, kind: model.heads[0].kind.name, model: &model.header };
        self.format.print(&report, |out| {
            overall(evaluation, out)?;
            by_class(evaluation, out)?;
            by_cwe(evaluation, out)
        })
    }
}

fn overall(evaluation: &Evaluation, out: &mut dyn Write) -> io::Result<()> {
    let Evaluation { rows, flawed, metrics, threshold, .. } = evaluation;
    writeln!(out, "{rows} rows, {flawed} flawed; threshold {threshold:.3}\n")?;
    writeln!(out, "PR-AUC\t{:.3}\tchance: {:.3}", metrics.pr_auc, 1.0 - metrics.always_clean_accuracy)?;
    writeln!(out, "ROC-AUC\t{:.3}\tchance: 0.500", metrics.roc_auc)?;
    writeln!(
        out,
        "accuracy\t{:.3}\talways the commoner class: {:.3}",
        metrics.accuracy, metrics.majority_accuracy
    )?;
    writeln!(out, "F1\t{:.3}\nMCC\t{:.3}\nspecificity\t{:.3}", metrics.f1, metrics.mcc, metrics.specificity)?;
    if let Some(pairs) = evaluation.pairs {
        writeln!(
            out,
            "\nOf {} flawed functions and their fixes: only the flawed one flagged in {}, only the fix in {}, both in {}",
            pairs.total, pairs.only_flawed_flagged, pairs.only_fix_flagged, pairs.both_flagged
        )?;
    }
    Ok(())
}

fn by_class(evaluation: &Evaluation, out: &mut dyn Write) -> io::Result<()> {
    let Evaluation { confusion, classes, .. } = evaluation;
    writeln!(out, "\n\tflagged\tnot flagged")?;
    writeln!(out, "flawed\t{}\t{}", confusion.true_positives, confusion.false_negatives)?;
    writeln!(out, "clean\t{}\t{}", confusion.false_positives, confusion.true_negatives)?;
    writeln!(out, "\n\tprecision\trecall\tF1\trows")?;
    for (name, class) in [
        ("flawed", classes.flawed),
        ("clean", classes.clean),
        ("macro average", classes.macro_average),
        ("weighted average", classes.weighted_average),
    ] {
        writeln!(
            out,
            "{name}\t{:.3}\t{:.3}\t{:.3}\t{}",
            class.precision, class.recall, class.f1, class.rows
        )?;
    }
    Ok(())
}

fn by_cwe(evaluation: &Evaluation, out: &mut dyn Write) -> io::Result<()> {
    let cells = |of: &Metrics| {
        let figures = [of.accuracy, of.always_clean_accuracy, of.precision, of.recall, of.f1, of.pr_auc];
        figures.map(|figure| format!("{figure:.3}")).join("\t")
    };
    if let Some(average) = &evaluation.cwe_average {
        writeln!(out, "\n\tflawed\taccuracy\talways clean\tprecision\trecall\tF1\tPR-AUC")?;
        for figures in &evaluation.cwes {
            writeln!(out, "{}\t{}\t{}", figures.cwe, figures.flawed, cells(&figures.metrics))?;
        }
        writeln!(out, "average\t\t{}", cells(average))?;
    }
    if let Some(naming) = evaluation.cwe_naming {
        writeln!(
            out,
            "\nThe likely CWE is right for {:.3} of {} flawed rows; always the commonest: {:.3}",
            naming.accuracy, naming.rows, naming.majority_accuracy
        )?;
    }
    Ok(())
}
