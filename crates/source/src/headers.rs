//! The macros and declarations of a tree's headers, and the part of them that one file sees.

use std::cell::Cell;
use std::mem;
use std::sync::Arc;

use rayon::prelude::*;
use ustr::{UstrMap, UstrSet};
use weakspot_ir::Name;

use crate::builtin::{self, BUILTIN};
use crate::includes::{HeaderId, HeaderPaths, Included};
use crate::index::{Entry, MAX_NAMESAKES, best};
use crate::language::looks_like_cpp;
use crate::lexer::Kind;
use crate::naming::is_capitals;
use crate::parse::{Parsed, parse};
use crate::preprocess::{Macro, Preprocessed, Preprocessor, Purpose, includes};
use crate::syntax::Path;
use crate::token::{Token, scan_file};
use crate::{MAX_FILE_BYTES, Options, Target};

/// Each round decides the headers' `#if`s with the macros that the round before found in their includes.
const MACRO_ROUNDS: usize = 2;

/// The macros and declarations of a tree's headers. The default is an empty tree.
#[derive(Default)]
pub struct Headers {
    paths: HeaderPaths,
    /// What each header includes in any branch.
    included: Vec<Included>,
    /// What it includes in its chosen branches.
    chosen: Vec<Vec<HeaderId>>,
    macros: UstrMap<Vec<(HeaderId, Arc<Macro>)>>,
    taken_as_undefined: UstrSet,
    entries: UstrMap<Vec<(HeaderId, Entry)>>,
}

struct Header<'a> {
    text: &'a str,
    directives: Vec<Token>,
    has_code: bool,
    cpp: bool,
}

impl Headers {
    /// Indexes `(path, text)` pairs on rayon's threads. Paths use `/`, and are written as for
    /// [`lower`](crate::lower). A header that is past a limit is left out; lowering it says why.
    pub fn new(files: &[(&str, &str)], options: &Options) -> Headers {
        let paths = HeaderPaths::new(files.iter().map(|file| file.0), &options.include_folders);
        let (headers, included): (Vec<_>, Vec<_>) = files
            .par_iter()
            .map(|&(path, text)| {
                let text = if text.len() > MAX_FILE_BYTES { "" } else { text };
                let tokens = scan_file(text);
                let directives: Vec<_> =
                    tokens.iter().filter(|token| token.kind == Kind::Directive).copied().collect();
                let has_code = directives.len() < tokens.len();
                let header = Header { text, directives, has_code, cpp: looks_like_cpp(&tokens) };
                (header, paths.resolve(path, includes(text, &tokens)))
            })
            .unzip();
        let chosen = included.iter().map(|it: &Included| it.ids().collect()).collect();
        let mut this = Headers { paths, included, chosen, ..Headers::default() };
        let mut found: Vec<Preprocessed> = headers.iter().map(|_| Preprocessed::default()).collect();
        for round in 0..MACRO_ROUNDS {
            found.par_iter_mut().zip(&headers).enumerate().for_each(|(id, (found, header))| {
                if round == 0 || !this.included[id].headers.is_empty() {
                    let view = this.view_of_header(id);
                    let Header { text, directives, cpp, .. } = header;
                    let preprocessor =
                        Preprocessor::new(text, directives, &view, options, Purpose::Macros, *cpp);
                    *found = preprocessor.run().unwrap_or_default();
                }
            });
            this.set_macros(&found);
        }
        this.chosen = found.iter_mut().map(|it| mem::take(&mut it.included)).collect();
        this.taken_as_undefined = found.into_iter().flat_map(|it| it.taken_as_undefined).collect();
        let parsed: Vec<_> = headers
            .par_iter()
            .enumerate()
            .map(|(id, header)| this.declarations(id, header, options))
            .collect();
        for (parsed, id) in parsed.into_iter().zip(0..) {
            for (name, entries) in parsed.index {
                let all = this.entries.entry(name).or_insert_with(|| Vec::with_capacity(entries.len()));
                all.extend(entries.into_iter().map(|entry| (id, entry)));
            }
        }
        this
    }

    fn set_macros(&mut self, found: &[Preprocessed]) {
        self.macros.values_mut().for_each(Vec::clear);
        for (found, id) in found.iter().zip(0..) {
            for (name, definition) in found.macros.iter().filter_map(|(name, it)| Some((*name, it.clone()?)))
            {
                self.macros.entry(name).or_insert_with(|| Vec::with_capacity(1)).push((id, definition));
            }
        }
    }

    fn declarations(&self, id: usize, header: &Header, options: &Options) -> Parsed {
        if !header.has_code {
            return Parsed::default();
        }
        let (view, tokens) = (self.view_of_header(id), scan_file(header.text));
        let purpose = Purpose::Declarations;
        let preprocessed = Preprocessor::new(header.text, &tokens, &view, options, purpose, header.cpp).run();
        parse(header.text, preprocessed.unwrap_or_default(), Some(&view), purpose, header.cpp)
    }

    fn view_of_header(&self, id: usize) -> View<'_> {
        self.view(Some(id as HeaderId), self.included[id].clone())
    }

    pub(crate) fn view_of_file(&self, path: &str, text: &str, tokens: &[Token]) -> View<'_> {
        self.view(self.paths.id(path), self.paths.resolve(path, includes(text, tokens)))
    }

    fn view(&self, own: Option<HeaderId>, included: Included) -> View<'_> {
        let sight = vec![Cell::new(Sight::None); self.included.len()];
        let mut has_missing = included.has_missing;
        let mut queue: Vec<_> = included.ids().collect();
        while let Some(id) = queue.pop() {
            if Some(id) != own && sight[id as usize].replace(Sight::InSomeBranch) == Sight::None {
                queue.extend(self.included[id as usize].ids());
                has_missing |= self.included[id as usize].has_missing;
            }
        }
        View { headers: self, own, included, sight, has_missing }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sight {
    None,
    InSomeBranch,
    Included,
}

/// A name is sought in the headers that the file includes, then among the built-in ones. If an include is
/// missing, it is then sought in the whole tree.
pub struct View<'a> {
    headers: &'a Headers,
    own: Option<HeaderId>,
    included: Included,
    /// For each header of the tree.
    sight: Vec<Cell<Sight>>,
    has_missing: bool,
}

impl<'a> View<'a> {
    fn included<'t, T>(&self, all: &'t [(HeaderId, T)]) -> impl Iterator<Item = &'t T> + Clone {
        all.iter().filter(|(id, _)| self.sight[*id as usize].get() == Sight::Included).map(|(_, item)| item)
    }

    fn elsewhere<'t, T>(&self, all: &'t [(HeaderId, T)]) -> impl Iterator<Item = &'t T> + Clone {
        // A header may lean on what was included before it.
        let is_open = self.has_missing || self.own.is_some();
        let is_candidate =
            move |id| Some(id) != self.own && (is_open || self.sight[id as usize].get() != Sight::None);
        all.iter().filter(move |(id, _)| is_candidate(*id)).map(|(_, item)| item)
    }

    /// Brings into view what the `#include` at this offset does.
    pub fn include(&self, offset: u32) -> Option<HeaderId> {
        let header = self.included.at(offset)?;
        let mut queue = vec![header];
        while let Some(id) = queue.pop() {
            if Some(id) != self.own && self.sight[id as usize].replace(Sight::Included) != Sight::Included {
                queue.extend(&self.headers.chosen[id as usize]);
            }
        }
        Some(header)
    }

    fn macros(&self, name: Name) -> &'a [(HeaderId, Arc<Macro>)] {
        self.headers.macros.get(&name).map_or(&[], Vec::as_slice)
    }

    pub fn find_macro(&self, name: Name, target: &Target) -> Option<Arc<Macro>> {
        let (all, builtin) = (self.macros(name), BUILTIN.macros.get(&name));
        match builtin {
            Some(builtin::Macro::Plainer(definition)) => Some(definition.clone()),
            _ if self.included(all).next().is_some() => agreed(self.included(all)),
            Some(builtin::Macro::Standard(definition) | builtin::Macro::Idiom(definition)) => {
                Some(definition.clone())
            }
            Some(builtin::Macro::OfTarget(text)) => Some(Arc::new(Macro::new(&text(target), false))),
            None => None,
        }
    }

    /// A macro from a header that isn't included, if the tree agrees on it.
    pub fn find_macro_elsewhere(&self, name: Name) -> Option<Arc<Macro>> {
        let all = self.macros(name);
        // One in lower case would capture this file's variables and functions.
        (!all.is_empty() && is_capitals(&name)).then(|| agreed(self.elsewhere(all)))?
    }

    pub fn lacks_include(&self) -> bool {
        self.has_missing
    }

    pub fn has_macro(&self, name: Name) -> bool {
        !self.macros(name).is_empty()
    }

    pub fn defines(&self, name: Name) -> bool {
        self.included(self.macros(name)).next().is_some()
            || BUILTIN
                .macros
                .get(&name)
                .is_some_and(|it| matches!(it, builtin::Macro::Standard(_) | builtin::Macro::OfTarget(_)))
    }

    pub fn takes_as_undefined(&self, name: Name) -> bool {
        self.headers.taken_as_undefined.contains(&name)
    }

    fn entries(&self, name: Name) -> &'a [(HeaderId, Entry)] {
        let all = self.headers.entries.get(&name).filter(|all| all.len() <= MAX_NAMESAKES);
        all.map_or(&[], Vec::as_slice)
    }

    /// The best of the `wanted` declarations in the included headers.
    pub fn find_included(&self, path: &Path, wanted: impl Fn(&Entry) -> bool) -> Vec<&'a Entry> {
        best(self.included(self.entries(path.name)).filter(|it| wanted(it)), path)
    }

    /// The same in the rest of the tree, provided that they agree.
    pub fn find_elsewhere(&self, path: &Path, wanted: impl Fn(&Entry) -> bool) -> Vec<&'a Entry> {
        let mut found = best(self.elsewhere(self.entries(path.name)).filter(|it| wanted(it)), path);
        let agree = found.iter().all(|it| it.fingerprint == found[0].fingerprint);
        found.truncate(agree.into());
        found
    }

    /// Whether the name is a type, if it is declared.
    pub fn is_type(&self, name: Name, cpp: bool) -> Option<bool> {
        let builtin = BUILTIN.index.get(&name).into_iter().flatten();
        let mut entries = self.included(self.entries(name)).chain(builtin);
        entries.find(|it| !it.enclosed && (cpp || !it.is_tag())).map(Entry::is_type)
    }
}

/// The one meaning of these definitions. Those that are only defaults give way to others.
fn agreed<'a>(definitions: impl Iterator<Item = &'a Arc<Macro>> + Clone) -> Option<Arc<Macro>> {
    let only_defaults = definitions.clone().all(|it| it.is_default);
    let mut definitions = definitions.filter(|it| it.is_default == only_defaults);
    let first = definitions.next()?;
    definitions.all(|other| first.means_the_same(other)).then(|| first.clone())
}
