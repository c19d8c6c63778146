//! The headers that a batch of source includes from outside itself: from the rest of a large tree, or from
//! beside a file that is scanned alone. It gathers candidates; the front end chooses among them.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use path_clean::clean;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use weakspot_source::MAX_FILE_BYTES;

use super::source::Text;
use super::{Content, Input};
use crate::Settings;

/// Where headers are looked for in each folder from the including file's up to the project's root.
const USUAL_FOLDERS: [&str; 4] = ["", "include", "inc", "Inc"];

pub struct Includes<'a> {
    by_name: FxHashMap<&'a OsStr, Vec<&'a Input>>,
    settings: &'a Settings,
    /// The files are on disk, so others may lie around them.
    look_around: bool,
}

impl<'a> Includes<'a> {
    pub fn new(tree: &'a [Input], settings: &'a Settings, look_around: bool) -> Includes<'a> {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for input in tree {
            by_name.entry(input.file.in_project.file_name().unwrap_or_default()).or_default().push(input);
        }
        Includes { by_name, settings, look_around }
    }

    /// What `batch` includes, directly or not, and doesn't hold.
    pub fn outside(&self, batch: &[Text]) -> Vec<Text> {
        let mut seen: FxHashSet<PathBuf> = batch.iter().map(|text| text.file.in_project.clone()).collect();
        let mut found = self.included_by(batch, &mut seen);
        let mut searched = 0;
        while searched < found.len() {
            let more = self.included_by(&found[searched..], &mut seen);
            searched = found.len();
            found.extend(more);
        }
        found
    }

    fn included_by(&self, texts: &[Text], seen: &mut FxHashSet<PathBuf>) -> Vec<Text> {
        let mut wanted: Vec<_> = (texts.par_iter())
            .flat_map_iter(|text| {
                let folder = text.file.in_project.parent().unwrap_or(Path::new(""));
                included_names(&text.text).map(move |name| (name, folder))
            })
            .collect();
        wanted.sort_unstable_by_key(|&(name, folder)| (name, folder.as_os_str()));
        wanted.dedup();
        let mut inputs = Vec::new();
        for same_name in wanted.chunk_by(|a, b| a.0 == b.0) {
            let name = clean(same_name[0].0.replace('\\', "/"));
            let in_tree = self.in_tree(&name);
            if in_tree.is_empty() && self.look_around {
                let candidates = same_name.iter().flat_map(|(_, folder)| self.folders_around(folder));
                let candidates =
                    candidates.chain(self.settings.build.all_include_folders().map(Path::to_owned));
                let fresh = candidates.map(|it| clean(it.join(&name))).filter(|it| seen.insert(it.clone()));
                inputs.extend(fresh.filter_map(|path| self.on_disk(&path)));
            }
            inputs.extend(in_tree.into_iter().filter(|it| seen.insert(it.file.in_project.clone())).cloned());
        }
        // A header that can't be read is a missing header, which is normal.
        inputs.par_iter().filter_map(|input| Text::read(input).ok()).collect()
    }

    fn in_tree(&self, name: &Path) -> Vec<&'a Input> {
        let ending: PathBuf = name.iter().skip_while(|part| *part == "..").collect();
        let namesakes = name.file_name().and_then(|name| self.by_name.get(name)).into_iter().flatten();
        namesakes.copied().filter(|input| input.file.in_project.ends_with(&ending)).collect()
    }

    fn folders_around(&self, folder: &Path) -> Vec<PathBuf> {
        let depth = if folder.has_root() { 1 } else { usize::MAX };
        folder
            .ancestors()
            .take(depth)
            .flat_map(|folder| USUAL_FOLDERS.map(|usual| folder.join(usual)))
            .collect()
    }

    fn on_disk(&self, in_project: &Path) -> Option<Input> {
        let project = &self.settings.project;
        let absolute = clean(project.root.join(in_project));
        let is_header = absolute.extension().is_some_and(|it| it == "inc" || it == "def")
            || super::is_source(&absolute.to_string_lossy());
        let size = is_header.then(|| fs::metadata(&absolute).ok())?.filter(|it| it.is_file())?.len();
        let file = project.name(&absolute, &absolute);
        (size <= MAX_FILE_BYTES as u64).then_some(Input {
            file,
            size,
            content: Content::Disk(absolute),
            named: false,
        })
    }
}

/// Every `"name"` or `<name>` after `#include`, whatever comment or `#if` it stands in.
fn included_names(text: &str) -> impl Iterator<Item = &str> {
    const LONGEST_NAME: usize = 1024;
    memchr::memmem::find_iter(text.as_bytes(), "include").filter_map(|at| {
        text[..at].trim_end_matches([' ', '\t']).strip_suffix('#')?;
        let rest = text[at + "include".len()..].trim_start_matches([' ', '\t']).strip_prefix(['"', '<'])?;
        let rest = &rest[..rest.floor_char_boundary(LONGEST_NAME)];
        Some(&rest[..rest.find(['"', '>', '\n'])?])
    })
}
