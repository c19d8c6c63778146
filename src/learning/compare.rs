//! `weakspot compare`.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum, value_parser};
use weakspot_lab::{
    dataset::Data,
    experiment::{
        compare::{Comparison, Line, charts},
        percent,
    },
    training::Sampling,
};

use super::{
    arguments::{ColumnOptions, RecipeOptions, cwe, kinds, one_of, ratio},
    progress,
    trials::JournalOption,
};
use crate::format;
use crate::output;

#[derive(Args)]
pub struct Compare {
    /// Data sets, each trained on by itself
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Rows for choosing thresholds [default: a tenth of each DATA, held out]
    #[arg(long, value_name = "DATA")]
    valid: Option<PathBuf>,
    /// A data set to test every model on [default: a tenth of each DATA, held out]
    #[arg(long, value_name = "DATA")]
    test: Vec<PathBuf>,
    /// The kinds of model
    #[arg(long, alias = "model", value_name = "KIND,...", value_delimiter = ',', value_parser = kinds())]
    #[arg(default_value = "knn,forest,logistic,mlp,cnn,boost")]
    models: Vec<String>,
    /// The shares of the rows to train on
    #[arg(long, value_name = "RATIO,...", value_delimiter = ',', value_parser = ratio)]
    #[arg(default_value = "0.05%,0.1%,0.5%,1%,5%,10%,50%,100%")]
    ratios: Vec<f64>,
    /// The ways to draw samples
    #[arg(long, value_delimiter = ',', default_values_t = [Sampling::default()], value_parser = one_of::<Sampling>())]
    sampling: Vec<Sampling>,
    /// Models trained for each line
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u64).range(1..=1000))]
    seeds: u64,
    /// Train with and without a CWE's rows, and test on that CWE
    #[arg(long, value_name = "CWE,...", value_delimiter = ',', value_parser = cwe)]
    leave_out: Vec<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write quality.svg, memory.svg and time.svg here
    #[arg(long, value_name = "FOLDER")]
    plots: Option<PathBuf>,
    #[command(flatten)]
    journal: JournalOption,
    #[command(flatten)]
    recipe: RecipeOptions,
    #[command(flatten)]
    columns: ColumnOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Csv,
    Json,
}

impl Compare {
    pub fn run(self) -> Result<()> {
        if let Some(folder) = &self.plots {
            fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        let columns = self.columns.into();
        let data = |path| Data::new([path], &columns);
        let comparison = Comparison {
            train: self.data.into_iter().map(data).collect(),
            valid: self.valid.map(data),
            tests: self.test.into_iter().map(data).collect(),
            recipes: self.models.iter().map(|kind| self.recipe.recipe(kind)).collect(),
            ratios: self.ratios,
            samplings: self.sampling,
            seeds: self.seeds,
            leave_out: self.leave_out,
        };
        self.journal.run("compare", &comparison.data(), |journal| {
            let lines = comparison.run(journal, &progress)?;
            match self.format {
                Format::Text => format::Format::Text.print(&lines, |out| tabulate(&lines, out))?,
                Format::Json => format::Format::Json.print(&lines, |_| Ok(()))?,
                Format::Csv => {
                    let mut csv = csv::Writer::from_writer(Vec::new());
                    lines.iter().try_for_each(|line| csv.serialize(line))?;
                    let text = csv.into_inner()?;
                    output::print(|out| out.write_all(&text))?;
                }
            }
            if let Some(folder) = &self.plots {
                charts(&lines)?
                    .iter()
                    .try_for_each(|(name, svg)| weakspot_files::write(&folder.join(name), svg))?;
            }
            Ok(())
        })
    }
}

/// One table for each pair of training and test rows.
fn tabulate(lines: &[Line], out: &mut dyn Write) -> io::Result<()> {
    let title = |line: &Line| match &line.cwe {
        None => format!("Trained on {}, tested on {}", line.train, line.test),
        Some(cwe) => {
            let with = if line.left_out { "without" } else { "with" };
            format!("Trained on {} {with} {cwe}, tested on {cwe} in {}", line.train, line.test)
        }
    };
    let mut titles = Vec::new();
    for title in lines.iter().map(title) {
        if !titles.contains(&title) {
            titles.push(title);
        }
    }
    for heading in titles {
        writeln!(out, "{heading}")?;
        write!(out, "model\tsampling\tratio\trows\taccuracy\talways clean\tF1\tMCC\tPR-AUC\t")?;
        writeln!(out, "peak MB\ttraining, s (CPU)\tinference, s (CPU)\tmodel kB")?;
        for line in lines.iter().filter(|line| title(line) == heading) {
            write!(out, "{}\t{}\t{}\t{}\t", line.model, line.sampling, percent(line.ratio), line.rows)?;
            write!(
                out,
                "{:.3}\t{:.3}\t{:.3}\t{:.3}\t",
                line.accuracy, line.always_clean_accuracy, line.f1, line.mcc
            )?;
            write!(
                out,
                "{:.3} ± {:.3}\t{:.0}\t",
                line.pr_auc,
                line.pr_auc_deviation,
                line.peak_memory_bytes as f64 / 1e6
            )?;
            write!(out, "{:.2} ({:.2})\t", line.training_seconds, line.training_cpu_seconds)?;
            write!(out, "{:.2} ({:.2})\t", line.inference_seconds, line.inference_cpu_seconds)?;
            writeln!(out, "{}", line.model_bytes.div_ceil(1000))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
