//! A unit's symbols: its functions, then its data, then what it takes from libraries.

use rustc_hash::FxHashMap;
use weakspot_ir::{Data, Definition, Initial, Linkage, Name, Symbol, SymbolId};

use crate::catalog::{Catalog, Target};
use crate::infer::Globals;
use crate::library::{self, Routine};

pub(super) struct Symbols<'a> {
    catalog: &'a Catalog,
    pub globals: &'a Globals,
    externals: Vec<Name>,
    by_name: FxHashMap<Name, SymbolId>,
}

fn linkage(exported: bool) -> Linkage {
    if exported { Linkage::Public } else { Linkage::Private }
}

impl<'a> Symbols<'a> {
    pub fn new(catalog: &'a Catalog, globals: &'a Globals) -> Self {
        let imported = catalog.image.imports.iter().copied().chain(["strlen".into()]).map(library::routine);
        let mut symbols = Symbols { catalog, globals, externals: Vec::new(), by_name: FxHashMap::default() };
        for routine in imported.chain(catalog.entries.iter().filter_map(|it| it.routine)) {
            let id = symbols.data(globals.names.len() + symbols.externals.len());
            if let Routine::Named { name, .. } = routine
                && *symbols.by_name.entry(name).or_insert(id) == id
            {
                symbols.externals.push(name);
            }
        }
        symbols
    }

    pub fn data(&self, index: usize) -> SymbolId {
        SymbolId((self.catalog.entries.len() + index) as u32)
    }

    pub fn external(&self, name: Name) -> SymbolId {
        self.by_name[&name]
    }

    /// The function or the import at an address, and the offset into it.
    pub fn code(&self, address: u64) -> Option<(SymbolId, i64)> {
        let address = self.catalog.image.cpu.plain(address);
        let offset = self.catalog.image.import(address).map_or(0, |it| it.1);
        match self.catalog.target(address - offset)? {
            Target::Function(index) => Some((SymbolId(index as u32), 0)),
            Target::Routine(Routine::Named { name, .. }) => Some((self.external(name), offset as i64)),
            Target::Routine(Routine::Arithmetic(_)) => None,
        }
    }

    fn pointee(&self, address: u64) -> Option<(SymbolId, i64)> {
        let layout = &self.globals.layout;
        let data =
            |index: usize| (self.data(index), (address as i64).wrapping_sub(layout.extents[index].start));
        self.code(address).or_else(|| layout.object(address as i64, false).map(data))
    }

    pub fn all(&self) -> Vec<Symbol> {
        let functions = (0..).zip(&self.catalog.entries).map(|(index, entry)| Symbol {
            name: entry.name,
            linkage: linkage(entry.exported),
            definition: Definition::Function(index),
        });
        let externals = self.externals.iter().map(|&name| Symbol {
            name,
            linkage: Linkage::Public,
            definition: Definition::External { never_returns: library::never_returns(name) },
        });
        functions.chain((0..self.globals.names.len()).map(|it| self.global(it))).chain(externals).collect()
    }

    fn global(&self, index: usize) -> Symbol {
        let (image, extent, named) =
            (&self.catalog.image, &self.globals.layout.extents[index], self.globals.names[index]);
        let (start, size) = (extent.start as u64, extent.end.abs_diff(extent.start));
        let (constant, bytes) = (image.is_constant(start), image.bytes(start));
        let pointer = |(place, to)| self.pointee(to).map(|(symbol, offset)| (place - start, symbol, offset));
        let initial = || Initial {
            bytes: bytes[..(bytes.len() as u64).min(size) as usize].to_vec(),
            pointers: image.pointers(start..start.saturating_add(size)).filter_map(pointer).collect(),
        };
        // Another module, or start-up code that copies from flash, may set what the file shows as zeros.
        let is_known = constant || !image.is_dump && !named.is_some_and(|it| it.1 && bytes.is_empty());
        let is_text = constant
            && bytes.first().is_some_and(|it| it.is_ascii_graphic() || it.is_ascii_whitespace())
            && bytes.get(1) != Some(&0);
        let unnamed = || {
            if is_text {
                Name::default()
            } else {
                format!("data_{:x}", start.wrapping_sub(image.bias)).into()
            }
        };
        Symbol {
            name: named.map_or_else(unnamed, |it| it.0),
            linkage: linkage(named.is_some_and(|it| it.1)),
            definition: Definition::Data(Data {
                size: Some(size),
                initial: is_known.then(initial),
                constant,
            }),
        }
    }
}
