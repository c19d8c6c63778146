//! What functions do whose bodies aren't in the scanned code: a table that users can extend.

mod behaviour;
mod builtin;
mod roles;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

pub use behaviour::*;
pub use roles::*;
use rustc_hash::FxHashMap;

/// Behaviours by function name, as a TOML table holds them.
pub type Table = BTreeMap<String, Behaviour>;

#[derive(Debug, thiserror::Error)]
#[error("`{function}` takes {arity} arguments, but its entry uses argument {argument}")]
pub struct UnknownArgument {
    function: String,
    arity: usize,
    argument: usize,
}

#[derive(Clone, Default)]
pub struct Library {
    /// The user's entries. They hold even for functions whose bodies are scanned.
    added: FxHashMap<String, Arc<Behaviour>>,
}

impl Library {
    pub fn builtin() -> &'static Library {
        static BUILTIN: LazyLock<Library> = LazyLock::new(Library::default);
        &BUILTIN
    }

    /// Adds entries, replacing those of the same names.
    pub fn extend(&mut self, table: Table) -> Result<(), UnknownArgument> {
        for (function, mut behaviour) in table {
            let names = std::mem::take(&mut behaviour.also);
            let behaviour = Arc::new(complete(&function, behaviour)?);
            self.added.extend(names.into_iter().chain([function]).map(|name| (name, behaviour.clone())));
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Behaviour> {
        self.added.get(name).map(Arc::as_ref).or_else(|| builtin::get(name))
    }

    /// Whether the user wrote the entry.
    pub fn overrides(&self, name: &str) -> bool {
        self.added.contains_key(name)
    }
}

/// Fills in what an entry implies.
fn complete(function: &str, mut behaviour: Behaviour) -> Result<Behaviour, UnknownArgument> {
    let used = behaviour.arguments().map(|argument| argument.index() + 1).max().unwrap_or(0);
    if behaviour.arity == 0 {
        behaviour.arity = used;
    } else if used > behaviour.arity {
        return Err(UnknownArgument {
            function: function.to_owned(),
            arity: behaviour.arity,
            argument: used,
        });
    }
    behaviour.texts.extend(behaviour.paths.iter().chain(&behaviour.query));
    Ok(behaviour)
}
