//! The functions of a program with their names, and what a call to any address reaches.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use weakspot_ir::Name;

use crate::decode::Decoder;
use crate::image::{Image, Symbol};
use crate::library::{self, Routine};
use crate::recognise;
use crate::recover::{Explored, Recovered, pointers_to_code, recover};

/// The longest chain of stubs that is followed.
const MOST_ALIASES: usize = 4;

pub(crate) struct Entry {
    pub explored: Explored,
    pub pops: i64,
    pub name: Name,
    pub exported: bool,
    /// It may be called from code that isn't seen, so by the ordinary convention.
    pub shared: bool,
    /// Its instructions are no function's worth reading: a library routine's, or a part of another's.
    pub opaque: bool,
    /// The library routine that calls to it stand for.
    pub routine: Option<Routine>,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    Function(usize),
    Routine(Routine),
}

pub(crate) struct Catalog {
    pub image: Image,
    /// In address order.
    pub entries: Vec<Entry>,
    /// By address, without the mode.
    targets: FxHashMap<u64, Target>,
    imports: Vec<Routine>,
}

impl Catalog {
    pub fn new(mut image: Image) -> Catalog {
        if image.global_pointer.is_none() {
            image.global_pointer = recognise::global_pointer(&Decoder::new(&image));
        }
        let decoder = Decoder::new(&image);
        let is_stub = |it: &Recovered| {
            let start = it.explored.body.start;
            image.is_stub(start)
                || it.explored.alias.is_some() && !image.code_is_exact && symbol(&image, start).is_none()
        };
        let (stubs, functions): (Vec<_>, Vec<_>) = recover(&decoder).into_iter().partition(is_stub);
        let unnamed = functions
            .iter()
            .map(|it| it.explored.body.start)
            .filter(|&it| image.imports.is_empty() && symbol(&image, it).is_none());
        let heap = recognise::heap_routines(&decoder, &unnamed.collect::<Vec<_>>());
        let entries = functions.into_par_iter().map(|it| entry(&decoder, it, &heap)).collect();
        drop(decoder);
        let imports = image.imports.iter().copied().map(library::routine).collect();
        let mut catalog = Catalog { image, entries, targets: FxHashMap::default(), imports };
        catalog.index(&stubs);
        catalog.name_main();
        catalog.mark_shared();
        catalog
    }

    fn index(&mut self, stubs: &[Recovered]) {
        let cpu = self.image.cpu;
        for (index, entry) in self.entries.iter().enumerate() {
            self.targets.insert(
                cpu.plain(entry.explored.body.start),
                entry.routine.map_or(Target::Function(index), Target::Routine),
            );
        }
        for _ in 0..MOST_ALIASES {
            for stub in stubs.iter().map(|it| &it.explored) {
                let target = stub.callees.first().and_then(|it| self.target(it.0));
                self.targets.extend(target.map(|it| (cpu.plain(stub.body.start), it)));
            }
        }
    }

    pub fn target(&self, address: u64) -> Option<Target> {
        let address = self.image.cpu.plain(address);
        let imported = || {
            self.image.import(address).filter(|it| it.1 == 0).map(|it| Target::Routine(self.imports[it.0]))
        };
        self.targets.get(&address).copied().or_else(imported)
    }

    pub fn function(&self, address: u64) -> Option<usize> {
        if let Target::Function(index) = self.target(address)? { Some(index) } else { None }
    }

    /// `main` is the function that start-up code hands to the C library.
    fn name_main(&mut self) {
        let first = self.image.cpu.convention.private_arguments.len();
        let main = self.entries.iter().find_map(|entry| {
            let (graph, is_entry) =
                (&entry.explored.graph, Some(entry.explored.body.start) == self.image.entry);
            graph.calls.iter().find_map(|call| {
                let starts = match self.target(graph.constant(call.target)?)? {
                    Target::Routine(Routine::Named { name, .. }) => {
                        library::STARTS_MAIN.contains(&name.as_str())
                    }
                    _ => is_entry,
                };
                self.function(graph.constant(*call.values.get(first).filter(|_| starts)?)?)
            })
        });
        if let Some(main) =
            main.filter(|&it| symbol(&self.image, self.entries[it].explored.body.start).is_none())
        {
            self.entries[main].name = "main".into();
        }
    }

    fn mark_shared(&mut self) {
        let explored = || self.entries.iter().map(|it| &it.explored);
        let functions = |addresses: &mut dyn Iterator<Item = u64>| {
            addresses.filter_map(|it| self.function(it)).collect::<FxHashSet<_>>()
        };
        let called = functions(&mut explored().flat_map(|it| &it.callees).map(|it| it.0));
        let pointed_to = functions(
            &mut explored().flat_map(Explored::escaping_constants).chain(pointers_to_code(&self.image)),
        );
        for (index, entry) in self.entries.iter_mut().enumerate() {
            entry.shared = entry.exported || pointed_to.contains(&index) || !called.contains(&index);
        }
    }
}

/// Of a function's names, the one that the library's table knows, or else the plainest.
fn symbol(image: &Image, start: u64) -> Option<Symbol> {
    let first = image.symbols.partition_point(|it| it.address < image.cpu.plain(start));
    let named = image.symbols[first..].iter().take_while(|it| it.address <= start).filter(|it| it.function);
    let best = named
        .clone()
        .min_by_key(|it| (!library::routine(it.name).is_known(), it.name.starts_with('_'), it.name.len()))?;
    Some(Symbol { exported: named.into_iter().any(|it| it.exported), ..*best })
}

/// A C++ function's name as its source has it, without the parameters.
fn demangled(name: Name) -> Name {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name.as_bytes()).ok());
    symbol.flatten().and_then(|it| it.demangle_with_options(&options).ok()).map_or(name, Into::into)
}

fn entry(
    decoder: &Decoder,
    Recovered { explored, manner, fragment }: Recovered,
    heap: &[(u64, Name)],
) -> Entry {
    let (image, start) = (decoder.image, explored.body.start);
    let symbol = symbol(image, start);
    let named = symbol.map(|it| library::routine(it.name)).filter(|it| it.is_known());
    let could_be_routine = symbol.is_none() && manner.returns && !fragment;
    let arithmetic = || recognise::arithmetic_routine(decoder, start);
    let string = || recognise::string_routine(decoder, start);
    let recognised = (could_be_routine && image.cpu.bits == 32).then(arithmetic).flatten();
    let recognised = recognised.or_else(|| (could_be_routine && image.imports.is_empty()).then(string)?);
    let recognised = recognised.or_else(|| Some(heap.iter().find(|it| it.0 == start)?.1));
    let unnamed = || format!("sub_{:x}", image.cpu.plain(start).wrapping_sub(image.bias)).into();
    Entry {
        explored,
        pops: manner.pops,
        name: symbol.map(|it| demangled(it.name)).or(recognised).unwrap_or_else(unnamed),
        exported: symbol.is_some_and(|it| it.exported),
        shared: false,
        opaque: fragment || recognised.is_some() || named.is_some() && image.imports.is_empty(),
        routine: named.or(recognised.map(library::routine)),
    }
}
