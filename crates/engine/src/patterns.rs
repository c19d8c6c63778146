//! Sets of paths, written as in `.gitignore`.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

#[derive(Clone)]
pub struct Patterns {
    folder: PathBuf,
    globs: Gitignore,
}

impl Patterns {
    /// The patterns are relative to `folder`, which is absolute.
    pub fn new(folder: &Path, patterns: &[String]) -> Result<Patterns, ignore::Error> {
        let mut builder = GitignoreBuilder::new("");
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            let anchored = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/'));
            builder.add_line(None, anchored.unwrap_or(pattern))?;
        }
        Ok(Patterns { folder: folder.to_owned(), globs: builder.build()? })
    }

    /// Whether they name `absolute`, or a folder that it is in.
    pub(crate) fn cover(&self, absolute: &Path, is_folder: bool) -> bool {
        let matches = |path| self.globs.matched_path_or_any_parents(path, is_folder).is_ignore();
        absolute.strip_prefix(&self.folder).is_ok_and(matches)
    }

    /// Whether they name `absolute` itself.
    pub(crate) fn name(&self, absolute: &Path, is_folder: bool) -> bool {
        absolute.strip_prefix(&self.folder).is_ok_and(|path| self.globs.matched(path, is_folder).is_ignore())
    }
}
