//! Finds the labelled programs in a folder, from the names of its files and from its manifests.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use weakspot_source::FileKind;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::manifest::{self, Flaw};

/// Names of folders and files that hold a flawed version and its fix.
const SIDES: [[&str; 2]; 4] =
    [["flawed", "fixed"], ["vulnerable", "patched"], ["bad", "good"], ["before", "after"]];
/// SARD's folder of code that every case may call.
const SUPPORT: &str = "testcasesupport";

pub struct Case {
    pub name: String,
    /// Shared by cases that are near copies.
    pub family: String,
    pub layout: Layout,
}

/// Paths are from the top of the folder.
#[derive(Debug)]
pub enum Layout {
    /// One program. `flaws` is `None` unless a manifest lists it.
    Sard { files: Vec<PathBuf>, flaws: Option<Vec<(PathBuf, Flaw)>> },
    /// The flawed and the fixed version of one file.
    Plain([Option<PathBuf>; 2]),
}

pub struct Folder {
    pub root: PathBuf,
    pub cases: Vec<Case>,
    /// One of each name among the support code's source files.
    pub support: Vec<PathBuf>,
    /// The source files that a manifest lists and the folder lacks.
    pub missing: Vec<PathBuf>,
    by_name: FxHashMap<OsString, Vec<PathBuf>>,
}

impl Folder {
    pub fn read(folder: &Path) -> Result<Folder> {
        let root = folder.canonicalize().with_context(|| format!("cannot read {}", folder.display()))?;
        let (mut files, mut by_name) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for entry in walkdir::WalkDir::new(&root).min_depth(1).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() || entry.path().is_file() {
                let path = entry.path().strip_prefix(&root)?;
                by_name.entry(entry.file_name().to_owned()).or_default().push(path.to_owned());
                files.push(path.to_owned());
            }
        }
        files.retain(|path| is_source(path));
        let (mut support, mut files): (Vec<_>, _) =
            files.into_iter().partition(|path| path.iter().any(|it| it == SUPPORT));
        support.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
        support.dedup_by(|a, b| a.file_name() == b.file_name());

        let mut folder = Folder { root, cases: Vec::new(), support, missing: Vec::new(), by_name };
        for manifest in folder.by_name.get(OsStr::new("manifest.xml")).cloned().unwrap_or_default() {
            folder.add_listed(&manifest)?;
        }
        let listed: FxHashSet<&PathBuf> = folder.cases.iter().flat_map(Case::files).collect();
        files.retain(|path| !listed.contains(path));
        folder.add_unlisted(files);
        Ok(folder)
    }

    /// The file whose path ends with `tail` and that is nearest to `near`.
    pub fn find(&self, tail: &Path, near: &Path) -> Option<&PathBuf> {
        let shared = |path: &&PathBuf| path.iter().zip(near).take_while(|(a, b)| a == b).count();
        let all = self.by_name.get(tail.file_name()?)?;
        // The paths are sorted, so the nearest stands beside the place where `near` would.
        let (before, after) = all.split_at(all.partition_point(|path| path.as_path() < near));
        let fits = |path: &&PathBuf| path.ends_with(tail);
        after.iter().find(fits).into_iter().chain(before.iter().rfind(fits)).max_by_key(shared)
    }

    /// Keeps at most `most` cases of each family, drawn by `seed`.
    pub fn sample(&mut self, most: usize, seed: u64) {
        self.cases
            .sort_by_cached_key(|case| (case.family.clone(), xxh3_64_with_seed(case.name.as_bytes(), seed)));
        let mut kept = FxHashMap::<String, usize>::default();
        self.cases.retain(|case| {
            let count = kept.entry(case.family.clone()).or_default();
            *count += 1;
            *count <= most
        });
    }

    fn add_listed(&mut self, manifest: &Path) -> Result<()> {
        for listed in manifest::read(&self.root.join(manifest))? {
            let (mut files, mut flaws) = (Vec::new(), Vec::new());
            for file in listed.into_iter().filter(|file| is_source(&file.path)) {
                match self.find(&file.path, &manifest.with_file_name(&file.path)).cloned() {
                    Some(path) if path.iter().any(|it| it == SUPPORT) => {}
                    Some(path) => {
                        flaws.extend(file.flaws.into_iter().map(|flaw| (path.clone(), flaw)));
                        files.push(path);
                    }
                    None => self.missing.push(file.path),
                }
            }
            if !files.is_empty() {
                self.cases.push(sard_case(files, Some(flaws)));
            }
        }
        Ok(())
    }

    fn add_unlisted(&mut self, files: Vec<PathBuf>) {
        let (mut plain, mut sard) = (BTreeMap::<_, [_; 2]>::new(), BTreeMap::<_, Vec<_>>::new());
        for path in files {
            match side(&path) {
                Some((name, side)) => plain.entry(name).or_default()[side] = Some(path),
                None => sard.entry(sard_names(&path).0).or_default().push(path),
            }
        }
        self.cases.extend(sard.into_values().map(|files| sard_case(files, None)));
        let case =
            |(name, sides): (String, _)| Case { family: name.clone(), name, layout: Layout::Plain(sides) };
        self.cases.extend(plain.into_iter().map(case));
    }
}

impl Case {
    pub fn files(&self) -> Vec<&PathBuf> {
        match &self.layout {
            Layout::Sard { files, .. } => files.iter().collect(),
            Layout::Plain(sides) => sides.iter().flatten().collect(),
        }
    }
}

fn is_source(path: &Path) -> bool {
    matches!(FileKind::of(&path.to_string_lossy()), Some(FileKind::C | FileKind::Cpp))
}

fn sard_case(files: Vec<PathBuf>, flaws: Option<Vec<(PathBuf, Flaw)>>) -> Case {
    let (name, family) = sard_names(&files[0]);
    Case { name, family, layout: Layout::Sard { files, flaws } }
}

/// The case and the family of a file. `X_51a.c`, `X_51b.c` and `X_51_bad.cpp` are case `X_51` of family `X`,
/// whichever folder that is in. A file that is not named so is a case and a family of its own.
fn sard_names(path: &Path) -> (String, String) {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let numbered = match stem.rsplit_once('_') {
        Some((numbered, role)) if role == "bad" || role.starts_with("good") => numbered,
        _ => stem.strip_suffix(|letter: char| letter.is_ascii_lowercase()).unwrap_or(&stem),
    };
    match numbered.rsplit_once('_') {
        Some((family, variant))
            if variant.len() == 2 && variant.bytes().all(|byte| byte.is_ascii_digit()) =>
        {
            (path.with_file_name(numbered).display().to_string(), family.to_owned())
        }
        _ => (path.display().to_string(), path.display().to_string()),
    }
}

/// Whether the file is a flawed version (0) or a fixed one (1), and its path with `*` for the part that says so.
fn side(path: &Path) -> Option<(String, usize)> {
    let mut parts: Vec<String> = path.iter().map(|part| part.to_string_lossy().into_owned()).collect();
    let side = parts.iter_mut().rev().find_map(|part| {
        let word = part.split('.').next()?;
        let side =
            SIDES.iter().find_map(|sides| sides.iter().position(|side| side.eq_ignore_ascii_case(word)))?;
        part.replace_range(..word.len(), "*");
        Some(side)
    })?;
    Some((parts.join("/"), side))
}
