//! `dataset compile`: from a folder of labelled C and C++ programs to data sets of functions.

mod cases;
mod compiler;
mod deadline;
mod disguise;
mod journal;
mod labels;
mod lower;
mod manifest;
mod rows;
#[cfg(test)]
mod tests;

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use self::cases::{Case, Folder, Layout};
use self::compiler::Compiler;
use self::journal::Journal;
pub use self::lower::{Lowered, lower};
use self::rows::{Build, Entry};
use crate::dataset::{Row, Writer};

pub struct Options<'a> {
    pub folder: &'a Path,
    /// Command lines. Each compiles every case at each of `levels`.
    pub compilers: &'a [String],
    pub levels: &'a [String],
    /// How long one build may take.
    pub timeout: Duration,
    /// The most cases to take from each family, drawn by `seed`.
    pub per_family: Option<usize>,
    pub seed: u64,
    pub output: &'a Path,
    /// Where to write the same functions as source.
    pub source: Option<&'a Path>,
}

/// Why something gave no row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
pub enum Reason {
    #[strum(to_string = "files in a manifest but not in the folder")]
    Missing,
    #[strum(to_string = "cases with no labelled function")]
    NoLabels,
    #[strum(to_string = "cases or builds that can't be read")]
    Unreadable,
    #[strum(to_string = "cases for Windows only")]
    Windows,
    #[strum(to_string = "builds that failed")]
    DoesNotCompile,
    #[strum(to_string = "functions that the compiler removed")]
    Removed,
    #[strum(to_string = "flawed functions with the same code as a clean one")]
    SameAsClean,
    #[strum(to_string = "repeats of an earlier function")]
    Repeat,
    #[strum(to_string = "builds that ran past --timeout")]
    TooSlow,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Skip {
    reason: Reason,
    example: String,
}

impl Skip {
    fn new(reason: Reason, example: impl Into<String>) -> Skip {
        Skip { reason, example: example.into() }
    }
}

/// What one case gave, with one compiler or as source.
#[derive(Default, Serialize, Deserialize)]
struct Outcome {
    rows: Vec<Entry>,
    skips: Vec<Skip>,
}

impl From<Skip> for Outcome {
    fn from(skip: Skip) -> Outcome {
        Outcome { rows: Vec::new(), skips: vec![skip] }
    }
}

/// One data set that was written.
pub struct Summary {
    pub path: PathBuf,
    pub flawed: usize,
    pub clean: usize,
    /// How many were skipped for each reason, and the first of them.
    pub skipped: BTreeMap<Reason, (usize, String)>,
}

/// Writes the data sets. `progress` hears how many cases are done, and of how many.
pub fn compile(options: &Options, progress: &(dyn Fn(usize, usize) + Sync)) -> Result<Vec<Summary>> {
    let mut folder = Folder::read(options.folder)?;
    ensure!(!folder.cases.is_empty(), "{} has no C or C++ programs", options.folder.display());
    if let Some(most) = options.per_family {
        folder.sample(most, options.seed);
    }
    let pairs =
        options.compilers.iter().flat_map(|command| options.levels.iter().map(move |level| (command, level)));
    let compilers = pairs
        .map(|(command, level)| Compiler::new(command, level, options.timeout))
        .collect::<Result<Vec<_>>>()?;
    // Opened now, so that a path that can't be written fails before the long part.
    let binary = Writer::create(options.output)?;
    let source = options.source.map(Writer::create).transpose()?;

    let targets = compilers.iter().map(Some).chain(source.is_some().then_some(None)).collect();
    let journal = Mutex::new(Journal::open(options.output)?);
    let run = Run { support: support_functions(&folder), folder: &folder, targets, journal };
    let done = Mutex::new(0);
    let build = |case| {
        let keys = run.build(case);
        let mut done = done.lock().expect("no holder panics");
        *done += 1;
        progress(*done, folder.cases.len());
        keys
    };
    let keys: Vec<Vec<u128>> = folder.cases.par_iter().map(build).collect::<Result<_>>()?;

    let mut journal = run.journal.into_inner().expect("no holder panics");
    let sets = [
        (Some(binary).zip(Some(options.output)), 0..compilers.len()),
        (source.zip(options.source), compilers.len()..run.targets.len()),
    ];
    let mut summaries = Vec::new();
    for (set, targets) in sets {
        let Some((mut writer, path)) = set else { continue };
        let mut summary = Summary { path: path.to_owned(), flawed: 0, clean: 0, skipped: BTreeMap::new() };
        folder
            .missing
            .iter()
            .for_each(|path| summary.skip(Skip::new(Reason::Missing, path.to_string_lossy())));
        summary.write(&mut journal, keys.iter().map(|keys| &keys[targets.clone()]), &mut writer)?;
        if summary.flawed + summary.clean == 0 {
            journal.remove()?;
            anyhow::bail!("nothing in {} gave a function{}", options.folder.display(), summary.skips());
        }
        writer.finish()?;
        summaries.push(summary);
    }
    journal.remove()?;
    Ok(summaries)
}

struct Run<'a> {
    folder: &'a Folder,
    support: FxHashSet<String>,
    /// `None` is source.
    targets: Vec<Option<&'a Compiler>>,
    journal: Mutex<Journal>,
}

impl Run<'_> {
    /// Puts the case's outcome for each target in the journal, unless it is there, and gives their keys.
    fn build(&self, case: &Case) -> Result<Vec<u128>> {
        let Run { folder, support, .. } = self;
        let texts: Vec<String> =
            case.files().into_iter().map(|path| read(folder, path)).collect::<Result<_>>()?;
        let headers = rows::headers(folder, case, &texts);
        let mut digest = Xxh3::new();
        digest.update(format!("{} {:?} {:?}", env!("CARGO_PKG_VERSION"), case.name, case.layout).as_bytes());
        texts.iter().for_each(|text| digest.update(text.as_bytes()));
        for header in &headers {
            digest.update(read(folder, &header.path)?.as_bytes());
        }
        let programs = LazyCell::new(|| match case.layout {
            // SARD marks these by name, and some would compile elsewhere to something that isn't their flaw.
            Layout::Sard { .. } if case.family.contains("_w32") => {
                Err(Skip::new(Reason::Windows, &case.name))
            }
            _ => labels::programs(case, &texts),
        });
        let journal = || self.journal.lock().expect("no holder panics");
        let build = |target: &Option<&Compiler>| {
            let key = digest.digest128()
                ^ xxh3_128(format!("{:?}", target.map(|it| (&it.command, &it.level, it.timeout))).as_bytes());
            if !journal().has(key) {
                let outcome = match (
                    programs.as_ref().map(|programs| Build {
                        folder,
                        case,
                        programs,
                        headers: &headers,
                        support,
                    }),
                    target,
                ) {
                    (Ok(build), Some(compiler)) => build.binary_rows(compiler)?,
                    (Ok(build), None) => build.source_rows(),
                    (Err(skip), _) => skip.clone().into(),
                };
                journal().add(key, &outcome)?;
            }
            Ok(key)
        };
        self.targets.iter().map(build).collect()
    }
}

fn read(folder: &Folder, path: &Path) -> Result<String> {
    let path = folder.root.join(path);
    let bytes = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(weakspot_source::decode(&bytes).into_owned())
}

fn support_functions(folder: &Folder) -> FxHashSet<String> {
    let functions =
        |path: &PathBuf| labels::functions(&path.to_string_lossy(), &read(folder, path).ok()?).ok();
    folder.support.iter().filter_map(functions).flatten().map(|function| function.name).collect()
}

impl Summary {
    /// Writes each distinct function once. `cases` has the keys of each case's outcomes.
    fn write<'a>(
        &mut self,
        journal: &mut Journal,
        cases: impl Iterator<Item = &'a [u128]> + Clone,
        writer: &mut Writer,
    ) -> Result<()> {
        // Rows with the same words are the same to a network, whatever their facts.
        let digest = |row: &Row| xxh3_128(row.code.as_bytes());
        let (mut clean, mut written) = (FxHashSet::default(), FxHashSet::default());
        for &key in cases.clone().flatten() {
            let rows = journal.get(key)?.rows.into_iter().map(Row::from);
            clean.extend(rows.filter(|row| !row.label).map(|row| digest(&row)));
        }
        for keys in cases {
            for &key in keys {
                let Outcome { rows, skips } = journal.get(key)?;
                let of_case = |skip: &Skip| matches!(skip.reason, Reason::NoLabels | Reason::Windows);
                skips
                    .into_iter()
                    .filter(|skip| key == keys[0] || !of_case(skip))
                    .for_each(|skip| self.skip(skip));
                for row in rows.into_iter().map(Row::from) {
                    // The flaw was optimised away, or it was in a string or a constant that rows don't show.
                    if row.label && clean.contains(&digest(&row)) {
                        self.skip(Skip::new(Reason::SameAsClean, row.id));
                    } else if written.insert(digest(&row)) {
                        *if row.label { &mut self.flawed } else { &mut self.clean } += 1;
                        writer.write(&row)?;
                    } else {
                        self.skip(Skip::new(Reason::Repeat, row.id));
                    }
                }
            }
        }
        Ok(())
    }

    fn skip(&mut self, skip: Skip) {
        self.skipped.entry(skip.reason).or_insert((0, skip.example)).0 += 1;
    }

    fn skips(&self) -> String {
        let line = |(reason, (count, example)): (_, &(_, String))| {
            format!("\n  skipped {reason}: {count}\n    such as {}", example.replace(char::is_control, "?"))
        };
        self.skipped.iter().map(line).collect()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}: {} flawed and {} clean functions{}",
            self.path.display(),
            self.flawed,
            self.clean,
            self.skips()
        )
    }
}
