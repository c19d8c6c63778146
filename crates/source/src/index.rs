//! What a file declares, by name.

use std::ops::Range;
use std::sync::Arc;

use ustr::UstrMap;
use weakspot_ir::Name;

use crate::syntax::{Declaration, Enum, Path, Record, Storage};

#[derive(Clone, Debug)]
pub enum Entity {
    /// A variable, a function or a typedef.
    Declaration(Arc<Declaration>),
    Record(Arc<Record>),
    Enum(Arc<Enum>),
    Enumerator(Arc<Enum>, usize),
}

/// Where a name can be used, as indices of the file's tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Region {
    File,
    Block(Range<u32>),
    /// An `#if` branch that wasn't chosen. Elsewhere, it is the last resort.
    Unchosen(Range<u32>),
}

impl Region {
    /// Tells apart the definitions of one name in different `#if` branches. It is 0 in the chosen ones.
    pub fn branch(&self) -> u32 {
        match self {
            Region::Unchosen(range) => range.end,
            Region::File | Region::Block(_) => 0,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub entity: Entity,
    /// Its namespace or class.
    pub scope: Option<Name>,
    /// No `using namespace` can bring it into view: it is in a class or a scoped enum.
    pub enclosed: bool,
    pub region: Region,
    /// A hash of its tokens, which tells a copy from a conflict.
    pub fingerprint: u64,
}

pub type Index = UstrMap<Vec<Entry>>;

/// The most declarations of one name that are told apart. Past it the name is unknown.
pub const MAX_NAMESAKES: usize = 512;

impl Entry {
    pub fn is_tag(&self) -> bool {
        matches!(self.entity, Entity::Record(_) | Entity::Enum(_))
    }

    pub fn is_type(&self) -> bool {
        self.is_tag() || self.declaration().is_some_and(|it| it.storage == Storage::Typedef)
    }

    pub fn declaration(&self) -> Option<&Declaration> {
        match &self.entity {
            Entity::Declaration(declaration) => Some(declaration),
            _ => None,
        }
    }

    /// How well it answers a use: the greatest wins, and `None` can't.
    pub fn fit(&self, path: &Path) -> Option<(usize, u32)> {
        let nearness = match &self.region {
            Region::Block(range) | Region::Unchosen(range) if range.contains(&path.position) => {
                range.start + 2
            }
            Region::Block(_) => return None,
            Region::Unchosen(_) => 0,
            Region::File => 1,
        };
        Some((self.scope_fit(path)?, nearness))
    }

    fn scope_fit(&self, path: &Path) -> Option<usize> {
        if self.scope.is_none() && path.qualifier.is_none() {
            return Some(1);
        }
        let scope = self.scope.map_or("", |it| it.as_str());
        let outer = match path.qualifier {
            Some(qualifier) if qualifier.is_empty() => return scope.is_empty().then_some(1),
            // The built-in declarations stand for those in `std` too.
            Some(qualifier) if qualifier == "std" && scope.is_empty() => return Some(0),
            Some(qualifier) => {
                let outer = scope.strip_suffix(qualifier.as_str())?;
                if outer.is_empty() { outer } else { outer.strip_suffix("::")? }
            }
            None => scope,
        };
        let rest = path.within.map_or("", |it| it.as_str()).strip_prefix(outer);
        if outer.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("::")) {
            return Some(1 + outer.len());
        }
        (path.qualifier.is_some() || !self.enclosed).then_some(0)
    }
}

/// The entries that answer a use best.
pub fn best<'a>(entries: impl Iterator<Item = &'a Entry>, path: &Path) -> Vec<&'a Entry> {
    let (mut found, mut best_fit) = (Vec::new(), None);
    for entry in entries {
        let fit = entry.fit(path);
        if fit > best_fit {
            found.clear();
            best_fit = fit;
        }
        if fit.is_some() && fit == best_fit {
            found.push(entry);
        }
    }
    found
}

/// Joins two parts of a qualified name.
pub fn qualify(scope: Option<Name>, name: Name) -> Name {
    scope.map_or(name, |scope| format!("{scope}::{name}").into())
}
