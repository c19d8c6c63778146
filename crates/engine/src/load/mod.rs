//! Turns paths into code in the intermediate form, a part at a time, so that memory stays bounded.

mod image;
mod includes;
mod machine;
mod source;
mod walk;

use std::fs::File;
use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use weakspot_binary::Program;
use weakspot_ir::Unit;
use weakspot_report::{Failure, FileName, SkipReason, Skipped};
use weakspot_source::{FileKind, FunctionText};

use self::includes::Includes;
pub(crate) use self::walk::absolute;
use crate::Settings;

/// What is analysed together: one binary, or the source of one tree. Very large trees come in several parts.
pub struct Code {
    pub files: Vec<CodeFile>,
    /// One for each file.
    pub units: Vec<Unit>,
}

pub struct CodeFile {
    pub file: Arc<FileName>,
    pub body: Body,
}

/// Either way, the functions are in the same order as the unit's.
pub enum Body {
    Source { text: String, functions: Vec<FunctionText>, unread_lines: Vec<u32> },
    Machine(Box<Program>),
}

/// What was made of each part, and what wasn't loaded.
pub struct Loaded<T> {
    pub results: Vec<T>,
    pub omissions: Omissions,
}

#[derive(Default)]
pub struct Omissions {
    pub skipped: Vec<Skipped>,
    pub failures: Vec<Failure>,
}

impl Omissions {
    fn skip(&mut self, file: &Arc<FileName>, reason: SkipReason, detail: impl Into<String>) {
        self.skipped.push(Skipped { file: file.clone(), reason, detail: detail.into() });
    }

    fn fail(&mut self, file: &Arc<FileName>, message: impl Into<String>) {
        self.failures.push(Failure { file: file.clone(), message: message.into() });
    }

    fn unreadable(&mut self, file: &Arc<FileName>, error: io::Error) {
        self.fail(file, format!("cannot read it: {error}"));
    }

    fn extend(&mut self, other: Omissions) {
        self.skipped.extend(other.skipped);
        self.failures.extend(other.failures);
    }

    /// Paths that overlap on the command line are met twice.
    fn put_in_order(&mut self) {
        self.skipped.sort_by(|a, b| a.file.cmp(&b.file));
        self.skipped.dedup_by(|a, b| a.file == b.file && a.why() == b.why());
        self.failures.sort_by(|a, b| a.file.cmp(&b.file));
        self.failures.dedup_by(|a, b| a.file == b.file && a.message == b.message);
    }
}

/// A file that may hold code.
#[derive(Clone)]
pub(crate) struct Input {
    pub file: Arc<FileName>,
    pub size: u64,
    pub content: Content,
    /// The user named it, rather than a folder around it.
    pub named: bool,
}

#[derive(Clone)]
pub(crate) enum Content {
    Disk(PathBuf),
    Memory(Arc<[u8]>),
}

impl Input {
    pub fn in_memory(file: Arc<FileName>, bytes: &[u8]) -> Input {
        Input { file, size: bytes.len() as u64, content: Content::Memory(bytes.into()), named: false }
    }

    fn read(&self, limit: u64) -> io::Result<Vec<u8>> {
        if self.size > limit {
            let (size, limit) = (self.size.div_ceil(1 << 20), limit >> 20);
            return Err(io::Error::other(format!("at {size} MiB, it is past the limit of {limit} MiB")));
        }
        self.head(limit)
    }

    fn head(&self, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(self.size.min(length) as usize)?;
        match &self.content {
            Content::Disk(path) => File::open(path)?.take(length).read_to_end(&mut bytes),
            Content::Memory(all) => all.as_ref().take(length).read_to_end(&mut bytes),
        }?;
        Ok(bytes)
    }
}

/// macOS leaves a `._name.c` of metadata beside `name.c` in archives and on foreign disks.
pub(crate) fn is_source(path: &str) -> bool {
    FileKind::of(path).is_some() && !path.rsplit('/').next().is_some_and(|name| name.starts_with("._"))
}

/// Hands all the code under `paths` to `consume`, which may run on several threads at once.
pub fn load<T: Send>(
    paths: &[PathBuf],
    settings: &Settings,
    consume: impl Fn(Code) -> T + Sync,
) -> Loaded<T> {
    settings.progress.describe("finding files");
    let found = walk::walk(paths, settings);
    let mut loaded = load_inputs(found.inputs, settings, &consume);
    loaded.omissions.extend(found.omissions);
    if let (Some(first), true) =
        (paths.first(), loaded.results.is_empty() && loaded.omissions.failures.is_empty())
    {
        let ignored = loaded.omissions.skipped.iter().any(|it| it.reason == SkipReason::Ignored);
        let hint = if ignored { "; --no-ignore takes in what git ignores" } else { "" };
        let message = format!("nothing to scan: no C, C++ or supported machine code was found{hint}");
        loaded.omissions.fail(&settings.project.name(first, &absolute(first).unwrap_or_default()), message);
    }
    loaded.omissions.put_in_order();
    loaded
}

pub(crate) fn load_inputs<T: Send>(
    inputs: Vec<Input>,
    settings: &Settings,
    consume: &(dyn Fn(Code) -> T + Sync),
) -> Loaded<T> {
    let (sources, others): (Vec<_>, _) = inputs.into_iter().partition(|input| is_source(&input.file.shown));
    let (results, omissions, binaries) = Default::default();
    let mut loader = Loader { settings, consume, results, omissions, binaries };
    // On one of the pool's threads there is stack enough, and a parallel step needn't be handed over.
    rayon::scope(|_| {
        loader.source_tree(&sources, true);
        loader.other_files(&others, !sources.is_empty());
        loader.drain_binaries();
    });
    Loaded { results: loader.results, omissions: loader.omissions }
}

struct Loader<'a, T> {
    settings: &'a Settings,
    consume: &'a (dyn Fn(Code) -> T + Sync),
    results: Vec<T>,
    omissions: Omissions,
    binaries: machine::Queue,
}

impl<T: Send> Loader<'_, T> {
    /// Half of the progress is made in reading, and half in analysis.
    fn source_tree(&mut self, files: &[Input], on_disk: bool) {
        let progress = &self.settings.progress;
        let size = |files: &[Input]| files.iter().map(|file| file.size).sum::<u64>();
        progress.expect(2 * size(files));
        let includes = Includes::new(files, self.settings, on_disk);
        for batch in source::batches(files) {
            progress.describe("reading source");
            let code = source::lower(batch, &includes, self.settings, &mut self.omissions);
            progress.describe("analysing source");
            if !code.files.is_empty() {
                match guarded(|| (self.consume)(code)) {
                    Ok(result) => self.results.push(result),
                    Err(panic) => batch.iter().for_each(|input| self.omissions.fail(&input.file, &panic)),
                }
            }
            progress.advance(size(batch));
        }
    }
}

/// Turns a panic into a message.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        format!("internal error, please report it: {}", text.unwrap_or("a panic"))
    })
}
