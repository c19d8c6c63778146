//! Turns one case into rows: of machine code for one compiler, or of source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use cpp_demangle::{DemangleOptions, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use weakspot_features::{Subject, machine};
use weakspot_ir::Unit;
use weakspot_source::lexer;
use weakspot_values::Library;

use super::cases::{Case, Folder, Layout};
use super::compiler::Compiler;
use super::labels::{Program, Sample};
use super::{Outcome, Reason, Skip, disguise};
use crate::dataset::Row;

/// A row as the journal holds it.
#[derive(Default, Serialize, Deserialize)]
pub struct Entry {
    id: String,
    code: String,
    label: bool,
    cwe: Vec<String>,
    pair: String,
    family: String,
    subject: Subject,
    facts: BTreeMap<String, u32>,
    other: BTreeMap<String, serde_json::Value>,
}

impl From<Entry> for Row {
    fn from(Entry { id, code, label, cwe, pair, family, subject, facts, other }: Entry) -> Row {
        let (pair, family, facts) = (Some(pair), Some(family), facts.into_iter().collect());
        Row { id, code, label, cwe, pair, family, subject, facts, other, ..Row::default() }
    }
}

/// A case with what building it needs.
pub struct Build<'a> {
    pub folder: &'a Folder,
    pub case: &'a Case,
    pub programs: &'a [Program],
    /// The headers that it includes, from the top of the folder.
    pub headers: &'a [Header],
    /// Functions that the support code defines. They are not the library's, so their names are hidden.
    pub support: &'a FxHashSet<String>,
}

pub struct Header {
    pub path: PathBuf,
    /// The folder in which its `#include` finds it.
    base: PathBuf,
}

/// The headers of the folder that the case's files name in `#include "..."`.
pub fn headers(folder: &Folder, case: &Case, texts: &[String]) -> Vec<Header> {
    let mut headers = Vec::new();
    for (file, text) in case.files().into_iter().zip(texts) {
        let words: Vec<&str> = lexer::tokens(text).map(|token| token.text).collect();
        for window in words.windows(3).filter(|window| window[..2] == ["#", "include"]) {
            let name = Path::new(window[2].trim_matches('"'));
            if let Some(path) = folder.find(name, &file.with_file_name(name)) {
                let base = path.ancestors().nth(name.iter().count()).unwrap_or(Path::new("")).to_owned();
                headers.push(Header { path: path.clone(), base });
            }
        }
    }
    headers
}

impl Build<'_> {
    pub fn source_rows(&self) -> Outcome {
        let samples = self.programs.iter().flat_map(|program| &program.samples);
        let row = |sample: &Sample| Entry {
            code: disguise::source(&sample.functions),
            ..self.row(sample, "source")
        };
        Outcome { rows: samples.map(row).collect(), skips: Vec::new() }
    }

    pub fn binary_rows(&self, compiler: &Compiler) -> Result<Outcome> {
        let includes: BTreeSet<_> =
            self.headers.iter().map(|header| self.folder.root.join(&header.base)).collect();
        let (includes, mut outcome) = (Vec::from_iter(includes), Outcome::default());
        for program in self.programs {
            let files: Vec<_> = program.files.iter().map(|file| self.folder.root.join(file)).collect();
            match compiler.build(&files, &includes)? {
                Ok(binary) => self.add_rows(program, &binary, compiler, &mut outcome),
                // Half of a pair would teach the model the program, not the flaw.
                Err(skip) => return Ok(skip.into()),
            }
        }
        Ok(outcome)
    }

    fn add_rows(
        &self,
        program: &Program,
        binary: &weakspot_binary::Program,
        compiler: &Compiler,
        outcome: &mut Outcome,
    ) {
        let facts = facts(binary.lift(self.case.name.as_str().into()));
        let shown = |name: &str| !self.support.contains(name) && !disguise::is_telling(name);
        let mut by_name = FxHashMap::<String, Vec<usize>>::default();
        for (index, function) in binary.functions().iter().enumerate() {
            by_name.entry(source_name(&function.name)).or_default().push(index);
        }
        let copies = |name: &str| by_name.get(name).cloned().unwrap_or_default();
        for sample in &program.samples {
            let name = &sample.functions[0].name;
            if copies(name).is_empty() {
                outcome.skips.push(Skip::new(Reason::Removed, format!("{name} in {}", self.case.name)));
                continue;
            }
            let mut row = Entry {
                subject: Subject::Binary,
                ..self.row(sample, &format!("{} {}", compiler.command, compiler.level))
            };
            let mut seen = FxHashSet::default();
            for index in
                sample.functions.iter().flat_map(|it| copies(&it.name)).filter(|&index| seen.insert(index))
            {
                row.code += &machine::listing(binary, &binary.functions()[index], &shown);
                for (fact, count) in &facts[index] {
                    *row.facts.entry(fact.clone()).or_default() += count;
                }
            }
            let details = [
                ("compiler", &*compiler.command),
                ("optimisation", &compiler.level),
                ("cpu", binary.cpu().name),
            ];
            row.other.extend(details.map(|(key, value)| (key.to_owned(), value.into())));
            outcome.rows.push(row);
        }
    }

    /// All but the code.
    fn row(&self, sample: &Sample, build: &str) -> Entry {
        let (Case { name: case, family, layout }, name) = (self.case, &sample.functions[0].name);
        let side =
            if let Layout::Plain(_) = layout { ["fixed", "flawed"][usize::from(sample.flawed)] } else { "*" };
        // In a plain pair each function has its own fix; in SARD the good functions all mend the bad one.
        let pair = if let Layout::Plain(_) = layout { format!("{case}:{name}") } else { case.clone() };
        Entry {
            id: format!("{}:{name} ({build})", case.replace('*', side)),
            label: sample.flawed,
            cwe: sample.cwe.clone(),
            pair: format!("{pair} ({build})"),
            family: family.clone(),
            other: BTreeMap::from([("name".to_owned(), name.as_str().into())]),
            ..Entry::default()
        }
    }
}

/// Each function's facts, as a scan gives them to a model.
pub fn facts(unit: Unit) -> Vec<Vec<(String, u32)>> {
    let mut facts: Vec<_> =
        unit.functions.iter().map(|function| machine::operations(&unit, function)).collect();
    let tallies = weakspot_flow::analyse(vec![unit], Library::builtin()).tallies.concat();
    facts.iter_mut().zip(tallies).for_each(|(facts, tally)| facts.extend(machine::verdicts(tally.counts())));
    facts
}

/// The function that `symbol` is, or is a piece or a clone of, such as `name.cold`.
fn source_name(symbol: &str) -> String {
    let symbol = symbol.split('.').next().unwrap_or(symbol);
    let bare = DemangleOptions::new().no_params().no_return_type();
    // A C name such as `f` would be read as a mangled type.
    let mangled = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok()).flatten();
    mangled.and_then(|it| it.demangle_with_options(&bare).ok()).unwrap_or_else(|| symbol.to_owned())
}
