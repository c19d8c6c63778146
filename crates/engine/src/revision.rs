//! The scanned paths as they were at a git revision, read from the repository and never checked out.

use std::io;
use std::path::{Path, PathBuf};

use weakspot_report::Report;

use crate::load::{Input, absolute, is_source, load_inputs};
use crate::project::{folder_of, repository_of, spell};
use crate::{Baseline, Settings, analysis, git};

#[derive(Debug, thiserror::Error)]
pub enum RevisionError {
    #[error("{} is not in a git repository", .0.display())]
    NoRepository(PathBuf),
    #[error("the repository has no such commit; a shallow clone needs `git fetch` to bring it")]
    Unknown,
    #[error(transparent)]
    Git(#[from] io::Error),
}

pub struct Revision {
    /// Each absolute path, its repository and the commit there.
    paths: Vec<(PathBuf, PathBuf, String)>,
}

impl Revision {
    /// A branch that has moved on stands for the commit where the current one left it.
    pub fn find(revision: &str, paths: &[PathBuf]) -> Result<Revision, RevisionError> {
        let mut found: Vec<(PathBuf, PathBuf, String)> = Vec::new();
        // The scan itself reports a path that doesn't exist.
        for (path, absolute) in paths.iter().filter_map(|path| Some((path, absolute(path).ok()?))) {
            let repository =
                repository_of(folder_of(&absolute)).ok_or(RevisionError::NoRepository(path.clone()))?;
            let commit = match found.iter().find(|(_, known, _)| known == repository) {
                Some((.., commit)) => commit.clone(),
                None => match fork_point(repository, revision) {
                    // Before the first commit, everything is new.
                    Err(RevisionError::Unknown) if revision == "HEAD" => continue,
                    commit => commit?,
                },
            };
            found.push((absolute.clone(), repository.to_owned(), commit));
        }
        Ok(Revision { paths: found })
    }

    /// The findings that the revision had, as far as they bear on those of `now`.
    pub fn baseline(&self, now: &Report, settings: &Settings) -> Result<Baseline, RevisionError> {
        let mut inputs = Vec::new();
        if now.findings.iter().any(|finding| finding.suppression.is_none()) {
            // Source is analysed as a whole. A binary or an image matters only if it has findings now.
            let flawed: Vec<_> = now.findings.iter().map(|it| spell(&it.site.file.in_project)).collect();
            let is_wanted = |path: &Path| {
                let name = spell(settings.project.relative(path));
                let holds = |flawed: &str| {
                    flawed.strip_prefix(&*name).is_some_and(|it| it.is_empty() || it.starts_with('!'))
                };
                let is_excluded = settings.excluded.as_ref().is_some_and(|it| it.cover(path, false));
                (is_source(&name) && !is_excluded) || flawed.iter().any(|flawed| holds(flawed))
            };
            for (path, repository, commit) in &self.paths {
                files_at(repository, commit, path, &is_wanted, &mut |path, bytes| {
                    inputs.push(Input::in_memory(settings.project.name(path, path), bytes));
                })?;
            }
        }
        inputs.sort_by(|a, b| a.file.in_project.cmp(&b.file.in_project));
        inputs.dedup_by(|a, b| a.file.in_project == b.file.in_project);
        let rules: Vec<_> = now.findings.iter().map(|finding| finding.rule).collect();
        // What can't be read there has no findings, so all of its findings here are new.
        let earlier = load_inputs(inputs, settings, &|code| analysis::analyse(code, settings, &rules, None));
        Ok(Baseline::of(&analysis::merge(earlier, settings)))
    }
}

fn fork_point(repository: &Path, revision: &str) -> Result<String, RevisionError> {
    let line = |arguments: &[&str]| {
        git::output(repository, arguments).map(|output| String::from_utf8_lossy(&output).trim().to_owned())
    };
    let commit =
        line(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")]);
    // With --quiet, git says nothing only about a name that it doesn't know.
    let commit =
        commit.map_err(|it| if it.to_string().is_empty() { RevisionError::Unknown } else { it.into() })?;
    Ok(line(&["merge-base", &commit, "HEAD"]).unwrap_or(commit))
}

/// Visits the wanted files under `within`, those of checked-out submodules too.
fn files_at(
    repository: &Path,
    commit: &str,
    within: &Path,
    is_wanted: &dyn Fn(&Path) -> bool,
    visit: &mut dyn FnMut(&Path, &[u8]),
) -> io::Result<()> {
    let listing = git::output(repository, &["ls-tree", "-r", "-z", commit])?;
    let (mut paths, mut ids) = (Vec::new(), Vec::new());
    for record in git::records(&listing) {
        let Some(tab) = memchr::memchr(b'\t', record) else { continue };
        let (fields, path) =
            (String::from_utf8_lossy(&record[..tab]), repository.join(git::path(&record[tab + 1..])));
        match fields.split(' ').collect::<Vec<_>>()[..] {
            _ if !path.starts_with(within) => {}
            ["100644" | "100755", _, id] if is_wanted(&path) => {
                paths.push(path);
                ids.push(id.to_owned());
            }
            ["160000", _, id] if path.join(".git").exists() => files_at(&path, id, &path, is_wanted, visit)?,
            _ => {}
        }
    }
    paths.iter().zip(git::blobs(repository, &ids)?).for_each(|(path, blob)| visit(path, &blob));
    Ok(())
}
