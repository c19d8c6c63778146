//! Finds the declarations that a name refers to.

use std::iter;

use super::Lowerer;
use crate::builtin::BUILTIN;
use crate::index::{Entity, Entry, Index, MAX_NAMESAKES, Region, best};
use crate::naming::integer_type;
use crate::syntax::{Path, Storage};

/// C keeps the tags of structs and enums apart from other names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sought {
    Tag,
    Type,
    /// Anything that a name in an expression can be, a type included.
    Any,
}

fn find_in<'i>(index: &'i Index, path: &Path, wanted: impl Fn(&Entry) -> bool) -> Vec<&'i Entry> {
    let entries = index.get(&path.name).filter(|entries| entries.len() <= MAX_NAMESAKES);
    entries.map_or_else(Vec::new, |entries| best(entries.iter().filter(|it| wanted(it)), path))
}

fn is_function(entry: &Entry) -> bool {
    !entry.is_type() && entry.declaration().is_some_and(|it| it.signature().is_some())
}

impl<'a> Lowerer<'a> {
    /// Every declaration that answers equally well, from the nearest place that has one.
    pub(super) fn candidates(&self, path: &Path, sought: Sought) -> Vec<&'a Entry> {
        let cpp = self.file.cpp;
        let wanted = |entry: &Entry| match sought {
            Sought::Tag => entry.is_tag(),
            Sought::Type => entry.is_type() && (cpp || !entry.is_tag()),
            Sought::Any => cpp || !entry.is_tag(),
        };
        let is_last_resort =
            |entry: &&Entry| matches!(&entry.region, Region::Unchosen(it) if !it.contains(&path.position));
        let mut own = find_in(&self.file.parsed.index, path, wanted);
        if own.first().is_some_and(|it| !is_last_resort(it)) {
            if cpp && is_function(own[0]) {
                let scope = own[0].scope;
                own.extend(self.file.view.find_included(path, |it| is_function(it) && it.scope == scope));
            }
            return own;
        }
        let included = self.file.view.find_included(path, wanted);
        if included.first().is_some_and(|it| !is_last_resort(it)) {
            return included;
        }
        let builtin = find_in(&BUILTIN.index, path, wanted);
        // What another configuration makes of a type says nothing of its size in this one.
        let rest = [own, included]
            .into_iter()
            .filter(|_| sought != Sought::Type || integer_type(&path.name).is_none());
        let found = iter::once(builtin).chain(rest).find(|found| !found.is_empty());
        found.unwrap_or_else(|| self.file.view.find_elsewhere(path, wanted))
    }

    /// The one declaration, unless those that answer contradict each other.
    pub(super) fn lookup(&self, path: &Path, sought: Sought) -> Option<&'a Entry> {
        choose(&self.candidates(path, sought))
    }
}

pub fn choose<'a>(candidates: &[&'a Entry]) -> Option<&'a Entry> {
    // A variable or a function hides a class of its name, and `typedef struct a a` says no more than the struct.
    let rank = |entry: &Entry| match &entry.entity {
        Entity::Declaration(it) if it.storage == Storage::Typedef => 0,
        Entity::Record(_) | Entity::Enum(_) => 1,
        Entity::Declaration(it) if it.storage == Storage::Extern && it.signature().is_none() => 2,
        Entity::Declaration(it) if it.signature().is_some_and(|it| it.parameters.is_empty()) => 2,
        Entity::Declaration(it) if it.initializer.is_none() => 3,
        _ => 4,
    };
    let top = candidates.iter().map(|it| rank(it)).max()?;
    let mut best = candidates.iter().filter(|it| rank(it) == top);
    let first = *best.next()?;
    // Prototypes differ in their parameters' names, and a typedef may be repeated beside its struct's body.
    let must_agree = !is_function(first) && top != 2 && !aliases_record(first);
    (!must_agree || best.all(|it| it.fingerprint == first.fingerprint)).then_some(first)
}

fn aliases_record(entry: &Entry) -> bool {
    use crate::syntax::TypeExpr::{Record, RecordTag};
    entry.is_type()
        && entry.declaration().is_some_and(|it| match &*it.ty {
            Record(record) => record.full_name.is_some(),
            other => matches!(other, RecordTag(_)),
        })
}
