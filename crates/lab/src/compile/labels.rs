//! Decides which functions of a case are flawed and which are clean.

use std::path::PathBuf;

use weakspot_source::lexer::{self, TokenKind};
use weakspot_source::{Headers, Options};

use super::cases::{Case, Layout};
use super::manifest::cwe_in;
use super::{Reason, Skip};

#[derive(Clone)]
pub struct Function {
    /// With its namespaces and class.
    pub name: String,
    pub text: String,
    lines: std::ops::RangeInclusive<u32>,
}

/// One row to be.
pub struct Sample {
    /// The function, then the others of its case that it reaches, since a flaw is often in a callee.
    pub functions: Vec<Function>,
    pub flawed: bool,
    pub cwe: Vec<String>,
}

/// Files that are compiled together.
pub struct Program {
    pub files: Vec<PathBuf>,
    pub samples: Vec<Sample>,
}

/// `texts` has the text of each of the case's files.
pub fn programs(case: &Case, texts: &[String]) -> Result<Vec<Program>, Skip> {
    let files = case.files();
    let parsed = files.iter().zip(texts).map(|(path, text)| functions(&path.to_string_lossy(), text));
    let mut functions = parsed.collect::<Result<Vec<_>, _>>()?;
    let programs = match &case.layout {
        Layout::Sard { files, flaws } => {
            let listed = flaws.iter().flatten().filter_map(|(_, flaw)| flaw.cwe.clone());
            let mut samples = by_names(&functions.concat(), distinct(listed.chain(cwe_in(&case.family))));
            if let (true, Some(flaws)) = (samples.is_empty(), flaws) {
                for (path, functions) in files.iter().zip(functions) {
                    samples.extend(functions.into_iter().map(|function| {
                        let inside = flaws
                            .iter()
                            .filter(|(file, flaw)| file == path && function.lines.contains(&flaw.line));
                        let cwe = distinct(inside.clone().filter_map(|(_, flaw)| flaw.cwe.clone()));
                        Sample { flawed: inside.count() > 0, cwe, functions: vec![function] }
                    }));
                }
                // A flaw that no function holds could be in any of them.
                if !flaws.is_empty() && samples.iter().all(|sample| !sample.flawed) {
                    samples.clear();
                }
            }
            vec![Program { files: files.clone(), samples }]
        }
        Layout::Plain([flawed, fixed]) => {
            let after = fixed.as_ref().and_then(|_| functions.pop());
            let before = functions.pop().map(|before| by_difference(before, after.as_deref()));
            let clean = |function| Sample { functions: vec![function], flawed: false, cwe: Vec::new() };
            let sides =
                [(flawed, before), (fixed, after.map(|after| after.into_iter().map(clean).collect()))];
            let program = |(path, samples): (&Option<PathBuf>, _)| {
                Some(Program { files: vec![path.clone()?], samples: samples? })
            };
            sides.into_iter().filter_map(program).collect()
        }
    };
    let labelled: Vec<_> = programs.into_iter().filter(|program| !program.samples.is_empty()).collect();
    if labelled.is_empty() { Err(Skip::new(Reason::NoLabels, &case.name)) } else { Ok(labelled) }
}

pub fn functions(path: &str, text: &str) -> Result<Vec<Function>, Skip> {
    let lowered = weakspot_source::lower(path, text, &Headers::default(), &Options::default())
        .map_err(|error| Skip::new(Reason::Unreadable, format!("{path}: {error}")))?;
    let function = |it: weakspot_source::FunctionText| Function {
        name: it.name.to_string(),
        text: text[it.range].to_owned(),
        lines: it.start_line..=it.end_line,
    };
    Ok(lowered.functions.into_iter().map(function).collect())
}

impl Function {
    /// The name by which other code uses it: a free function's own, or a method's class.
    fn handle<'a>(&'a self, classes: &[&str]) -> &'a str {
        let mut parts = self.name.rsplit("::");
        let last = parts.next().unwrap_or_default();
        parts.next().filter(|owner| classes.contains(owner)).unwrap_or(last)
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        lexer::tokens(&self.text).map(|token| token.text)
    }

    fn identifiers(&self) -> impl Iterator<Item = &str> {
        lexer::tokens(&self.text).filter(|token| token.kind == TokenKind::Identifier).map(|token| token.text)
    }

    /// The class, when it is defined as `Class::method`.
    fn class(&self) -> Option<&str> {
        let head: Vec<&str> =
            self.words().take_while(|&word| word != "(").filter(|&word| word != "~").collect();
        if let [.., class, "::", _] = head[..] { Some(class) } else { None }
    }
}

/// What SARD's names say: `bad` or `X_bad` is flawed; `good1`, `goodG2B` or `X_good` is clean. Names such as
/// `badSink` and `helperGood` are parts of those.
fn verdict(name: &str) -> Option<bool> {
    let word = |word: &str| match word.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "bad" => Some(true),
        "good" | "goodG2B" | "goodB2G" => Some(false),
        _ => None,
    };
    name.rsplit('_').next().and_then(word).or_else(|| name.split('_').next().and_then(word))
}

fn by_names(functions: &[Function], cwe: Vec<String>) -> Vec<Sample> {
    let classes: Vec<&str> = functions.iter().filter_map(Function::class).collect();
    let handles: Vec<&str> = functions.iter().map(|function| function.handle(&classes)).collect();
    let verdict_of = |index: usize| verdict(handles[index]).filter(|_| !classes.contains(&handles[index]));
    let mut samples = Vec::new();
    for (entry, flawed) in (0..functions.len()).filter_map(|index| Some((index, verdict_of(index)?))) {
        let (mut reached, mut next) = (vec![entry], 0);
        while let Some(&caller) = reached.get(next) {
            for word in functions[caller].identifiers() {
                let new =
                    (0..functions.len()).filter(|index| handles[*index] == word && !reached.contains(index));
                reached.extend(new.collect::<Vec<_>>());
            }
            next += 1;
        }
        // SARD's `good` only calls the real good functions, and would be told by its shape.
        if flawed || reached[1..].iter().all(|&callee| verdict_of(callee).is_none()) {
            let functions = reached.iter().map(|&index| functions[index].clone()).collect();
            samples.push(Sample { functions, flawed, cwe: cwe.clone() });
        }
    }
    samples
}

/// The flawed functions of a flawed file: those with a `FLAW` comment, or else those that the fix changed.
fn by_difference(before: Vec<Function>, after: Option<&[Function]>) -> Vec<Sample> {
    let marks = |function: &Function| -> Vec<_> {
        lexer::comments(&function.text)
            .filter(|it| it.text.contains("FLAW"))
            .map(|it| cwe_in(it.text))
            .collect()
    };
    let changed = |function: &Function| {
        after.is_some_and(|after| {
            !after.iter().any(|it| it.name == function.name && it.words().eq(function.words()))
        })
    };
    let (any_marked, any_changed) =
        (before.iter().any(|it| !marks(it).is_empty()), before.iter().any(changed));
    let candidates = before.iter().filter(|function| function.name != "main").count();
    let is_flawed = |function: &Function| match () {
        () if any_marked => !marks(function).is_empty(),
        () if any_changed => changed(function),
        // The fix is in a macro or a type. The functions that it leaves alone compile alike, and drop out later.
        () if after.is_some() => true,
        () => before.len() == 1 || (candidates == 1 && function.name != "main"),
    };
    let sample = |function: &Function| Sample {
        functions: vec![function.clone()],
        flawed: true,
        cwe: distinct(marks(function).into_iter().flatten()),
    };
    before.iter().filter(|function| is_flawed(function)).map(sample).collect()
}

fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    Vec::from_iter(names.collect::<std::collections::BTreeSet<_>>())
}
