//! Finds the files under the named paths. Whatever it passes over is recorded, with the reason.

use std::collections::BTreeSet;
use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;
use weakspot_report::{FileName, SkipReason};

use super::{Content, Input, Omissions};
use crate::project::{folder_of, repository_of};
use crate::{Settings, git};

/// In `.pc`, quilt keeps files as they were before its patches.
const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".svn", ".pc"];

#[derive(Default)]
pub struct Found {
    pub inputs: Vec<Input>,
    pub omissions: Omissions,
}

impl Found {
    fn join(mut self, other: Found) -> Found {
        self.inputs.extend(other.inputs);
        self.omissions.extend(other.omissions);
        self
    }
}

/// The files in order of their paths, each once however often it is named.
pub fn walk(paths: &[PathBuf], settings: &Settings) -> Found {
    let mut found = paths.iter().map(|path| named(path, settings)).fold(Found::default(), Found::join);
    found.inputs.sort_by(|a, b| (&a.file.in_project, !a.named).cmp(&(&b.file.in_project, !b.named)));
    found.inputs.dedup_by(|a, b| a.file.in_project == b.file.in_project);
    let is_input = |path: &PathBuf| found.inputs.binary_search_by(|it| it.file.in_project.cmp(path)).is_ok();
    found.omissions.skipped.retain(|it| !is_input(&it.file.in_project));
    found
}

/// A named link is followed, but keeps its own name.
pub fn absolute(typed: &Path) -> io::Result<PathBuf> {
    let folder = folder_of(typed).canonicalize()?;
    Ok(typed.file_name().filter(|_| !typed.is_dir()).map_or(folder.clone(), |name| folder.join(name)))
}

fn named(typed: &Path, settings: &Settings) -> Found {
    let mut found = Found::default();
    let (metadata, absolute) = match fs::metadata(typed).and_then(|it| Ok((it, absolute(typed)?))) {
        Ok(located) => located,
        Err(error) => {
            found.omissions.unreadable(&settings.project.name(typed, typed), error);
            return found;
        }
    };
    let file = settings.project.name(typed, &absolute);
    if metadata.is_dir() {
        let walker = Walker { settings, typed, root: &absolute, tracked: OnceLock::new() };
        return walker.folder(&absolute, &walker.inherited_rules().iter().collect::<Vec<_>>(), false);
    } else if metadata.is_file() {
        found.inputs.push(Input {
            file,
            size: metadata.len(),
            content: Content::Disk(absolute),
            named: true,
        });
    } else {
        found.omissions.fail(&file, "not a regular file or a folder");
    }
    found
}

struct Walker<'a> {
    settings: &'a Settings,
    typed: &'a Path,
    root: &'a Path,
    tracked: OnceLock<BTreeSet<PathBuf>>,
}

impl Walker<'_> {
    /// The rules from above the named folder, unless they would hide it: it was asked for by name.
    fn inherited_rules(&self) -> Vec<Gitignore> {
        let Some(repository) = repository_of(self.root) else { return Vec::new() };
        let above: Vec<_> =
            self.root.ancestors().skip(1).take_while(|it| it.starts_with(repository)).collect();
        let private = self.rules(repository, ".git/info/exclude");
        let rules: Vec<_> = private
            .into_iter()
            .chain(above.iter().rev().filter_map(|it| self.rules(it, ".gitignore")))
            .collect();
        if rules.iter().any(|rules| self.hides_root(rules)) { Vec::new() } else { rules }
    }

    fn hides_root(&self, rules: &Gitignore) -> bool {
        rules.matched_path_or_any_parents(self.root.join("any"), false).is_ignore()
    }

    fn rules(&self, folder: &Path, name: &str) -> Option<Gitignore> {
        let path = folder.join(name);
        if !self.settings.respect_gitignore || !fs::symlink_metadata(&path).is_ok_and(|it| it.is_file()) {
            return None;
        }
        let mut builder = GitignoreBuilder::new(folder);
        // Like git, pass over a line that isn't a pattern.
        builder.add(path);
        builder.build().ok()
    }

    /// `within_ignored` is set in an ignored folder that is entered for the sake of its tracked files.
    fn folder(&self, folder: &Path, rules: &[&Gitignore], within_ignored: bool) -> Found {
        let entries = fs::read_dir(folder).and_then(|entries| entries.collect::<io::Result<Vec<_>>>());
        // Debian's source trees ignore `/*`, and come without the repository that tracks their files.
        let is_void =
            |own: &Gitignore| folder == self.root && self.hides_root(own) && !folder.join(".git").exists();
        let own = self.rules(folder, ".gitignore").filter(|own| !is_void(own));
        let rules: Vec<_> = rules.iter().copied().chain(&own).collect();
        let visit = |entry: &fs::DirEntry| {
            let path = entry.path();
            let visited = entry.file_type().and_then(|kind| self.entry(&path, kind, &rules, within_ignored));
            visited.unwrap_or_else(|error| self.unreadable(&path, error))
        };
        match entries {
            Ok(entries) => entries.par_iter().map(visit).reduce(Found::default, Found::join),
            Err(error) => self.unreadable(folder, error),
        }
    }

    fn entry(
        &self,
        path: &Path,
        kind: FileType,
        rules: &[&Gitignore],
        within_ignored: bool,
    ) -> io::Result<Found> {
        let mut found = Found::default();
        if VERSION_CONTROL.iter().any(|name| path.ends_with(name)) {
            return Ok(found);
        }
        let mut verdicts = rules.iter().rev().map(|rules| rules.matched(path, kind.is_dir()));
        let ignored = within_ignored || verdicts.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore());
        let reason = if self.settings.excluded.as_ref().is_some_and(|it| it.name(path, kind.is_dir())) {
            SkipReason::Excluded
        } else if ignored && !self.is_tracked(path) {
            SkipReason::Ignored
        } else if kind.is_dir() {
            return Ok(self.folder(path, rules, ignored));
        } else if kind.is_file() {
            let (size, content) = (fs::metadata(path)?.len(), Content::Disk(path.to_owned()));
            found.inputs.push(Input { file: self.name(path), size, content, named: false });
            return Ok(found);
        } else if kind.is_symlink() {
            SkipReason::Link
        } else {
            SkipReason::Special
        };
        found.omissions.skip(&self.name(path), reason, "");
        Ok(found)
    }

    /// git ignores nothing that it tracks, whatever the patterns say.
    fn is_tracked(&self, path: &Path) -> bool {
        let tracked = self.tracked.get_or_init(|| {
            let listing =
                repository_of(self.root).and_then(|_| git::output(self.root, &["ls-files", "-z"]).ok());
            git::records(&listing.unwrap_or_default()).map(|name| self.root.join(git::path(name))).collect()
        });
        tracked.range(path.to_owned()..).next().is_some_and(|first| first.starts_with(path))
    }

    fn name(&self, path: &Path) -> Arc<FileName> {
        self.settings.project.name(&self.typed.join(path.strip_prefix(self.root).unwrap_or(path)), path)
    }

    fn unreadable(&self, path: &Path, error: io::Error) -> Found {
        let mut found = Found::default();
        found.omissions.unreadable(&self.name(path), error);
        found
    }
}
