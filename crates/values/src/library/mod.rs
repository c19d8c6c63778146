//! What functions do whose bodies aren't in the scanned code: a table that users can extend.

mod behaviour;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

pub use behaviour::*;
use rustc_hash::FxHashMap;

const TABLES: [&str; 3] = [
    include_str!("../../tables/c.toml"),
    include_str!("../../tables/posix.toml"),
    include_str!("../../tables/devices.toml"),
];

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
    entries: FxHashMap<String, Arc<Behaviour>>,
    /// The user's entries hold even for functions whose bodies are scanned.
    overriding: Vec<String>,
}

impl Library {
    pub fn builtin() -> &'static Library {
        static BUILTIN: LazyLock<Library> = LazyLock::new(|| {
            let mut library = Library::default();
            for table in TABLES {
                library.extend(toml::from_str(table).expect("a built-in table")).expect("a built-in table");
            }
            library.overriding.clear();
            library
        });
        &BUILTIN
    }

    /// Adds entries, replacing those of the same names.
    pub fn extend(&mut self, table: Table) -> Result<(), UnknownArgument> {
        for (function, mut behaviour) in table {
            let used = behaviour.arguments().map(|argument| argument.index() + 1).max().unwrap_or(0);
            if behaviour.arity == 0 {
                behaviour.arity = used;
            } else if used > behaviour.arity {
                return Err(UnknownArgument { function, arity: behaviour.arity, argument: used });
            }
            let names = std::mem::take(&mut behaviour.also);
            let behaviour = Arc::new(behaviour);
            for name in names.into_iter().chain([function]) {
                self.overriding.push(name.clone());
                self.entries.insert(name, behaviour.clone());
            }
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Behaviour> {
        self.entries.get(name).map(Arc::as_ref)
    }

    /// Whether the user wrote the entry.
    pub fn overrides(&self, name: &str) -> bool {
        self.overriding.iter().any(|known| known == name)
    }
}
