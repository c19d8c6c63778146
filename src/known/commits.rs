//! Fixes from the commits of a git repository.

use std::path::Path;

use anyhow::Result;
use weakspot_engine::git;
use weakspot_source::{FileKind, decode};

use super::build::{Fixes, Label, project_name};

/// What `git revert` writes before the commit's hash.
const REVERTS: &str = "This reverts commit ";
const SHORT_HASH: usize = 12;

struct Commit {
    hash: String,
    message: String,
}

/// The top of a work tree, or a bare repository. A folder inside one is taken as a plain source tree.
pub fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists() || folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}

/// Adds the commits that are `named`, or else those whose message names a CVE.
pub fn add(repository: &Path, named: &[String], fixes: &mut Fixes) -> Result<()> {
    let commits =
        if named.is_empty() { naming_a_cve(repository)? } else { log(repository, &["--no-walk"], named)? };
    let project = project_name(repository);
    for Commit { hash, message } in commits {
        let label = Label::new(&message, &format!("commit {hash:.SHORT_HASH$}"), &project);
        if label.has_cve() || !named.is_empty() {
            add_commit(repository, &hash, &label, fixes)?;
        }
    }
    Ok(())
}

/// A revert repeats the CVE that it brings back, so neither it nor what it undid is a fix.
fn naming_a_cve(repository: &Path) -> Result<Vec<Commit>> {
    let options =
        ["--no-merges", "--regexp-ignore-case", "--grep=CVE[-_][0-9]", "--basic-regexp", "--grep", REVERTS];
    let (reverts, mut commits): (Vec<_>, Vec<_>) =
        log(repository, &options, &[])?.into_iter().partition(|commit| commit.message.contains(REVERTS));
    commits.retain(|commit| !reverts.iter().any(|revert| revert.message.contains(&commit.hash)));
    Ok(commits)
}

fn log(repository: &Path, options: &[&str], revisions: &[String]) -> Result<Vec<Commit>> {
    let mut arguments = [&["log", "-z", "--format=%H %B"], options, &["--end-of-options"]].concat();
    arguments.extend(revisions.iter().map(String::as_str).chain(["--"]));
    let commit = |record: &[u8]| {
        let record = String::from_utf8_lossy(record);
        record.split_once(' ').map(|(hash, message)| Commit { hash: hash.into(), message: message.into() })
    };
    Ok(git::records(&git::output(repository, &arguments)?).filter_map(commit).collect())
}

fn add_commit(repository: &Path, hash: &str, label: &Label, fixes: &mut Fixes) -> Result<()> {
    let options =
        ["-r", "-z", "--no-commit-id", "--no-renames", "--diff-filter=M", "--diff-merges=first-parent"];
    let changes = git::output(repository, &[&["diff-tree"], &options[..], &[hash]].concat())?;
    let records: Vec<_> = git::records(&changes).map(String::from_utf8_lossy).collect();
    // Each change is `:mode mode old new M`, and then its path.
    for [change, path] in records.as_chunks().0.iter().filter(|[_, path]| FileKind::of(path).is_some()) {
        let ids: Vec<String> = change.split(' ').skip(2).take(2).map(String::from).collect();
        if let [before, after] = &git::blobs(repository, &ids)?[..] {
            fixes.add_file(label, path, &decode(before), &decode(after));
        }
    }
    Ok(())
}
