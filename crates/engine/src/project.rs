//! Where the scanned paths lie, and what their files are called in reports.

use std::fmt::Write;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use weakspot_ir::Name;
use weakspot_report::FileName;

#[derive(Clone)]
pub struct Project {
    /// The git repository that holds the first path; else the working folder if it does; else that path.
    pub root: PathBuf,
    working_folder: PathBuf,
}

impl Project {
    pub fn around(first_path: &Path) -> io::Result<Project> {
        let working_folder = std::env::current_dir()?.canonicalize()?;
        let folder = folder_of(first_path).canonicalize().unwrap_or_else(|_| working_folder.clone());
        let fallback = if folder.starts_with(&working_folder) { &working_folder } else { &folder };
        Ok(Project { root: repository_of(&folder).unwrap_or(fallback).to_owned(), working_folder })
    }

    /// `typed` is the path as the user would write it.
    pub(crate) fn name(&self, typed: &Path, absolute: &Path) -> Arc<FileName> {
        let typed = typed.strip_prefix(&self.working_folder).unwrap_or(typed);
        let typed: PathBuf = typed.components().filter(|part| *part != Component::CurDir).collect();
        let shown = if typed.as_os_str().is_empty() { ".".into() } else { spell(&typed) };
        Arc::new(FileName { shown, in_project: self.relative(absolute).to_owned() })
    }

    /// Paths outside the project stay absolute.
    pub(crate) fn relative<'a>(&self, absolute: &'a Path) -> &'a Path {
        absolute.strip_prefix(&self.root).unwrap_or(absolute)
    }
}

/// The path itself if it is a folder, else the folder that it is in.
pub fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    if path.is_dir() { path } else { parent.unwrap_or(Path::new(".")) }
}

pub(crate) fn repository_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// The name of a file inside an image or an archive.
pub(crate) fn inside(container: &Arc<FileName>, path: &str) -> Arc<FileName> {
    if path.is_empty() {
        return container.clone();
    }
    // The image chooses `path`, which must not climb out of it even as a name.
    let parts: String = path
        .split('/')
        .filter(|part| !matches!(*part, "" | "." | ".."))
        .flat_map(|part| ["/", part])
        .collect();
    let mut in_project = container.in_project.clone().into_os_string();
    in_project.push(format!("!{parts}"));
    Arc::new(FileName { shown: format!("{}!{parts}", container.shown).into(), in_project: in_project.into() })
}

/// A path as text with `/`. Bytes that aren't UTF-8 become `\xNN`, so that different files keep different names.
pub(crate) fn spell(path: &Path) -> Name {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text.push_str(&chunk.valid().replace(std::path::MAIN_SEPARATOR, "/"));
        let _ = write!(text, "{}", chunk.invalid().escape_ascii());
    }
    text.into()
}
