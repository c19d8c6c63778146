//! What the parser knows of each name, and the declarations that it records for lowering.

use std::hash::{Hash, Hasher};
use std::mem;
use std::ops::Range;

use rustc_hash::FxHasher;
use ustr::UstrMap;
use weakspot_ir::Name;

use super::Parser;
use crate::index::{Entity, Entry, MAX_NAMESAKES, Region};
use crate::lexer::Kind;
use crate::preprocess::Purpose;
use crate::syntax::{Local, LocalId, Path};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Local(LocalId),
    Value,
    Type,
    TemplateType,
    TemplateValue,
}

#[derive(Default)]
pub struct Names {
    meanings: UstrMap<Meaning>,
    /// What each declaration hid.
    hidden: Vec<(Name, Option<Meaning>)>,
}

impl Parser<'_> {
    pub(super) fn declare(&mut self, name: Name, meaning: Meaning) {
        let before = self.names.meanings.insert(name, meaning);
        self.names.hidden.push((name, before));
    }

    pub(super) fn declare_local(&mut self, name: Option<Name>) -> LocalId {
        let id = LocalId(self.result.locals.len() as u32);
        self.result.locals.push(Local { name, ..Local::default() });
        if let Some(name) = name {
            self.declare(name, Meaning::Local(id));
        }
        id
    }

    /// Remembers that an undeclared name has been used as a type.
    pub(super) fn note_type(&mut self, name: Name) {
        self.names.meanings.entry(name).or_insert(Meaning::Type);
    }

    pub(super) fn meaning(&self, name: Name) -> Option<Meaning> {
        self.names.meanings.get(&name).copied()
    }

    /// `None` when nothing declares it.
    pub(super) fn is_type(&self, name: Name) -> Option<bool> {
        match self.meaning(name) {
            Some(meaning) => Some(matches!(meaning, Meaning::Type | Meaning::TemplateType)),
            None if self.purpose == Purpose::Macros => Some(false),
            None => self.view?.is_type(name, self.cpp),
        }
    }

    /// Forgets afterwards what the rule declares.
    pub(super) fn scoped<T>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.names.hidden.len();
        let result = rule(self);
        for (name, before) in self.names.hidden.drain(mark..).rev() {
            match before {
                Some(meaning) => self.names.meanings.insert(name, meaning),
                None => self.names.meanings.remove(&name),
            };
        }
        result
    }

    pub(super) fn in_region<T>(&mut self, region: Region, rule: impl FnOnce(&mut Self) -> T) -> T {
        let outer = mem::replace(&mut self.region, region);
        let result = rule(self);
        self.region = outer;
        result
    }

    pub(super) fn in_scope<T>(
        &mut self,
        within: Option<Name>,
        in_class: bool,
        rule: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = (self.within, self.in_class);
        (self.within, self.in_class) = (within, in_class);
        let result = rule(self);
        (self.within, self.in_class) = outer;
        result
    }

    /// The local variables that the tokens name.
    pub(super) fn locals_in(&self, tokens: Range<usize>) -> Vec<LocalId> {
        let is_member = |index: usize| matches!(self.kind_before(index), Kind::Dot | Kind::Arrow);
        let local = |index| match self.meaning(self.identifier(index)?)? {
            Meaning::Local(id) if !is_member(index) => Some(id),
            _ => None,
        };
        let mut locals: Vec<_> = tokens.filter_map(local).collect();
        locals.sort_unstable();
        locals.dedup();
        locals
    }

    pub(super) fn path(&self, name: Name) -> Path {
        let position =
            if self.purpose == Purpose::Scan { self.pinned.unwrap_or(self.at as u32) } else { u32::MAX };
        Path { qualifier: None, name, template_arguments: None, within: self.within, position }
    }

    pub(super) fn fingerprint(&self, tokens: Range<usize>) -> u64 {
        let mut hasher = FxHasher::default();
        for token in &self.tokens[tokens] {
            match token.kind {
                Kind::Word => token.text.hash(&mut hasher),
                Kind::Number | Kind::String | Kind::Character => {
                    token.spelling(self.source).hash(&mut hasher)
                }
                kind => (kind as u8).hash(&mut hasher),
            }
        }
        hasher.finish()
    }

    pub(super) fn record_entry(&mut self, name: Name, scope: Option<Name>, entity: Entity, fingerprint: u64) {
        let region = match &self.region {
            // Its positions would mean nothing outside the aside, or in another file.
            _ if self.pinned.is_some() => Region::Block(0..0),
            Region::Unchosen(_) if self.purpose != Purpose::Scan => Region::Unchosen(0..0),
            region => region.clone(),
        };
        let enclosed = self.in_class || (scope != self.within && self.cpp);
        let entry = Entry { entity, scope, enclosed, region, fingerprint };
        if (self.cpp || !entry.is_tag()) && scope == self.within {
            self.declare(name, if entry.is_type() { Meaning::Type } else { Meaning::Value });
        }
        let entries = self.result.index.entry(name).or_insert_with(|| Vec::with_capacity(1));
        if entries.len() <= MAX_NAMESAKES {
            entries.push(entry);
        }
    }
}
