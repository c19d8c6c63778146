//! Fixes from patch files, applied in memory to a source tree that may or may not have them already.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use weakspot_report::{count, printable};
use weakspot_source::{FileKind, decode};

use super::build::{Fixes, Label, project_name};
use crate::output;

/// The `-p` of `patch`, the commonest first.
const STRIPPED_STEPS: [usize; 3] = [1, 0, 2];

struct PatchFile {
    path: PathBuf,
    text: String,
    /// The user named it, rather than a folder around it.
    is_named: bool,
}

/// What one patch does to one source file.
struct Change<'a> {
    patch: &'a PatchFile,
    tree: &'a Path,
    target: PathBuf,
    diff: diffy::Patch<'a, str>,
}

pub fn is_patch(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["patch", "diff"].iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// Applies the patches under `folders`, and the `named` ones, to the files that they name in any of `folders`.
pub fn add(folders: &[&Path], named: &[&Path], fixes: &mut Fixes) -> Result<()> {
    ensure!(
        named.is_empty() || !folders.is_empty(),
        "a patch needs the source tree that it changes as another SOURCE"
    );
    let patches = read_patches(folders, named)?;
    let changes: Vec<Change> = patches.iter().flat_map(|patch| changes(patch, folders)).collect();
    let homeless = patches
        .iter()
        .filter(|patch| patch.is_fix() && !changes.iter().any(|change| std::ptr::eq(change.patch, *patch)));
    if let homeless @ 1.. = homeless.count() {
        output::note(format_args!(
            "left out {}: no C or C++ file in the trees is changed",
            count(homeless, "patch file")
        ));
    }

    // Undoing what has been applied first gives every patch the text that it was written for.
    let mut texts: HashMap<&Path, String> = HashMap::new();
    for change in changes.iter().rev() {
        if !texts.contains_key(&*change.target) {
            texts.insert(&change.target, read_text(&change.target)?);
        }
        if let Ok(undone) = diffy::apply(&texts[&*change.target], &change.diff.reverse()) {
            texts.insert(&change.target, undone);
        }
    }
    for Change { patch, tree, target, diff } in &changes {
        let (before, shown) = (&texts[&**target], target.to_string_lossy());
        match diffy::apply(before, diff) {
            Ok(after) => {
                if patch.is_fix() {
                    fixes.add_file(&patch.label(&project_name(tree)), &shown, before, &after);
                }
                texts.insert(target, after);
            }
            Err(error) => patch.warn(format_args!("it doesn't apply to {}: {error}", printable(&shown))),
        }
    }
    Ok(())
}

impl PatchFile {
    fn label(&self, project: &str) -> Label {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        // The name and a `CVE:` field say what is fixed; a description may mention other flaws too.
        let header = self.text.split("\n@@ ").next().unwrap_or_default();
        let fields = header.lines().filter(|line| line.starts_with("CVE:"));
        let stated =
            Label::new(&fields.fold(name.to_string(), |all, field| all + " " + field), &name, project);
        if stated.has_cve() { stated } else { Label::new(header, &name, project) }
    }

    fn is_fix(&self) -> bool {
        self.is_named || self.label("").has_cve()
    }

    fn warn(&self, problem: impl std::fmt::Display) {
        if self.is_fix() {
            output::warning(format_args!("{}: {problem}", printable(&self.path.to_string_lossy())));
        }
    }
}

/// Without the line endings and trailing spaces that mailers and editors change.
fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = decode(&bytes);
    Ok(text
        .lines()
        .filter(|line| !line.starts_with("\\ No newline"))
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect())
}

/// In the order in which they are applied: that of a `series` file, or else by name.
fn read_patches(folders: &[&Path], named: &[&Path]) -> Result<Vec<PatchFile>> {
    let mut paths = Vec::new();
    for folder in folders {
        let is_hidden = |entry: &walkdir::DirEntry| {
            entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let mut walk = walkdir::WalkDir::new(folder)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| !is_hidden(entry));
        while let Some(entry) = walk.next().transpose()? {
            let series = entry.path().join("series");
            if series.is_file() {
                let listed = read_text(&series)?;
                let names = listed
                    .lines()
                    .filter_map(|line| line.split_whitespace().next())
                    .filter(|name| leads_down(name));
                paths.extend(names.map(|name| entry.path().join(name)).filter(|path| path.is_file()));
                walk.skip_current_dir();
            } else if entry.file_type().is_file() && is_patch(entry.path()) {
                paths.push(entry.into_path());
            }
        }
    }
    paths.extend(named.iter().map(|path| path.to_path_buf()));
    let named: Vec<PathBuf> = named.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let (mut seen, mut patches) = (HashSet::new(), Vec::new());
    for path in paths {
        let real = path.canonicalize()?;
        let is_named = named.contains(&real);
        if seen.insert(real) {
            patches.push(PatchFile { text: read_text(&path)?, path, is_named });
        }
    }
    Ok(patches)
}

fn changes<'a>(patch: &'a PatchFile, trees: &[&'a Path]) -> Vec<Change<'a>> {
    let mut changes = Vec::new();
    for file in PatchSet::parse(&patch.text, ParseOptions::unidiff()) {
        let Ok(file) = file.inspect_err(|error| patch.warn(error)) else { break };
        let (FileOperation::Modify { modified, .. }, Some(diff)) = (file.operation(), file.patch().as_text())
        else {
            continue;
        };
        if let Some((tree, target)) =
            FileKind::of(modified).and_then(|_| find_target(modified, &patch.path, trees))
        {
            changes.push(Change { patch, tree, target, diff: diff.clone() });
        }
    }
    changes
}

/// The tree that holds the patch is tried first.
fn find_target<'a>(name: &str, patch: &Path, trees: &[&'a Path]) -> Option<(&'a Path, PathBuf)> {
    let (own, others): (Vec<&Path>, Vec<&Path>) = trees.iter().partition(|tree| patch.starts_with(tree));
    let names =
        STRIPPED_STEPS.map(|steps| name.splitn(steps + 1, '/').nth(steps).filter(|name| leads_down(name)));
    let mut places = own
        .into_iter()
        .chain(others)
        .flat_map(|tree| names.into_iter().flatten().map(move |name| (tree, tree.join(name))));
    places.find(|(_, path)| path.is_file())
}

fn leads_down(path: &str) -> bool {
    Path::new(path).components().all(|step| matches!(step, Component::Normal(_) | Component::CurDir))
}
