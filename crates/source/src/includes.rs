//! Which header an `#include` means.

use rustc_hash::FxHashMap;

use crate::builtin::is_standard_header;
use crate::preprocess::Include;

/// An index into the tree's headers.
pub type HeaderId = u32;

/// The headers that a file includes directly.
#[derive(Clone, Default)]
pub struct Included {
    /// Each with the offset of its directive, in order.
    pub headers: Vec<(u32, HeaderId)>,
    /// It also includes something that is neither in the tree nor built in.
    pub has_missing: bool,
}

impl Included {
    pub fn ids(&self) -> impl Iterator<Item = HeaderId> {
        self.headers.iter().map(|&(_, id)| id)
    }

    pub fn at(&self, offset: u32) -> Option<HeaderId> {
        self.headers.binary_search_by_key(&offset, |&(at, _)| at).ok().map(|index| self.headers[index].1)
    }
}

#[derive(Default)]
pub struct HeaderPaths {
    ids: FxHashMap<String, HeaderId>,
    by_file_name: FxHashMap<String, Vec<(String, HeaderId)>>,
    include_folders: Vec<String>,
}

/// Removes `.` and `..` steps, and reads `\` as `/`.
fn normalize(path: &str) -> String {
    let mut steps = Vec::new();
    for step in path.split(['/', '\\']).filter(|step| !matches!(*step, "" | ".")) {
        if step != ".." || steps.pop_if(|last| *last != "..").is_none() {
            steps.push(step);
        }
    }
    steps.join("/")
}

/// In lower case, because code written on Windows spells it either way.
fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase()
}

impl HeaderPaths {
    pub fn new<'a>(paths: impl Iterator<Item = &'a str>, include_folders: &[String]) -> HeaderPaths {
        let mut this = HeaderPaths { include_folders: include_folders.to_vec(), ..HeaderPaths::default() };
        for (path, id) in paths.map(normalize).zip(0..) {
            this.by_file_name.entry(file_name(&path)).or_default().push((format!("/{path}"), id));
            this.ids.insert(path, id);
        }
        this
    }

    pub fn id(&self, path: &str) -> Option<HeaderId> {
        self.ids.get(&normalize(path)).copied()
    }

    pub fn resolve<'a>(&self, from: &str, includes: impl Iterator<Item = Include<'a>>) -> Included {
        let from = normalize(from);
        let mut included = Included::default();
        for include in includes {
            let is_standard = is_standard_header(include.path);
            let exact = || self.in_folders(&from, include);
            let guessed = || if is_standard { None } else { self.nearest(&from, include.path) };
            match if self.ids.is_empty() { None } else { exact().or_else(guessed) } {
                Some(id) => included.headers.push((include.offset, id)),
                None => included.has_missing |= !is_standard,
            }
        }
        included
    }

    fn in_folders(&self, from: &str, include: Include) -> Option<HeaderId> {
        let beside = (!include.angled).then(|| from.rsplit_once('/').map_or("", |(folder, _)| folder));
        let mut folders = beside.into_iter().chain(self.include_folders.iter().map(String::as_str));
        folders.find_map(|folder| self.id(&format!("{folder}/{}", include.path)))
    }

    /// Of the headers whose path ends as written, the one that is clearly nearest to the including file.
    fn nearest(&self, from: &str, written: &str) -> Option<HeaderId> {
        let ending = format!("/{}", normalize(written).trim_start_matches("../"));
        let ends_so = |path: &str| {
            let tail = path.len().checked_sub(ending.len()).and_then(|start| path.get(start..));
            tail.is_some_and(|tail| tail.eq_ignore_ascii_case(&ending)) && path[1..] != *from
        };
        let nearness = |path: &str| {
            let shared = path[1..].split('/').zip(from.split('/')).take_while(|(a, b)| a == b).count();
            let in_include_folder = path[..path.len() - ending.len()].ends_with("/include");
            // A top-level `include` folder is on every compiler's path; one deep in a port isn't.
            (shared, if in_include_folder { usize::MAX - path.matches('/').count() } else { 0 })
        };
        let candidates = self.by_file_name.get(&file_name(&ending))?.iter().filter(|(path, _)| ends_so(path));
        let mut ranked: Vec<_> = candidates.map(|(path, id)| (nearness(path), *id)).collect();
        ranked.sort_unstable();
        let (best, id) = ranked.pop()?;
        ranked.last().is_none_or(|&(second, _)| second < best).then_some(id)
    }
}
