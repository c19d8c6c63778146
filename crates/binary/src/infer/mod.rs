//! What machine code doesn't say: each function's parameters and result, and where objects start and end.

mod calls;
mod demand;
mod frame;
mod globals;
mod objects;
mod pointers;
mod uses;

use rayon::prelude::*;

pub(crate) use calls::Argument;
pub(crate) use demand::Demand;
pub(crate) use frame::Frame;
pub(crate) use globals::Globals;
pub(crate) use objects::Layout;
pub(crate) use pointers::{Root, Source, sources};
pub(crate) use uses::Footprints;

use crate::catalog::{Catalog, Entry};
use crate::graph::{CallSite, FrameAccess, Graph, Node};

#[derive(Clone, Default)]
pub(crate) struct Signature {
    /// For each position of an argument, the bits that are read.
    pub parameters: Vec<u8>,
    /// The bits of the result that some caller reads.
    pub result: u8,
    /// A bit for each result register that may change.
    changes: u8,
    pub variadic: bool,
}

pub(crate) struct Signatures<'a> {
    pub catalog: &'a Catalog,
    pub all: Vec<Signature>,
}

/// Numbers of bits, each with the parameter or the function that it is for.
type Widths = Vec<(usize, u8)>;

/// The objects of a whole program.
pub(crate) struct Objects {
    pub frames: Vec<Frame>,
    pub globals: Globals,
    pub footprints: Footprints,
}

impl<'a> Signatures<'a> {
    pub fn infer(catalog: &'a Catalog) -> Self {
        let first = |entry: &Entry| Signature {
            parameters: Vec::new(),
            result: if entry.shared { catalog.image.cpu.bits } else { 0 },
            changes: entry.explored.graph.results_written,
            variadic: spills_arguments(catalog, &entry.explored.graph),
        };
        let mut signatures = Signatures { catalog, all: catalog.entries.iter().map(first).collect() };
        let mut callers = vec![Vec::new(); signatures.all.len()];
        for (caller, entry) in catalog.entries.iter().enumerate() {
            let graph = &entry.explored.graph;
            for call in &graph.calls {
                match graph.constant(call.target).and_then(|it| catalog.function(it)) {
                    Some(callee) if callers[callee].last() == Some(&caller) => {}
                    Some(callee) => callers[callee].push(caller),
                    None => signatures.all[caller].changes = u8::MAX,
                }
            }
        }
        signatures.spread_changes(&callers);
        signatures.spread_demand(&callers);
        signatures
    }

    fn spread_changes(&mut self, callers: &[Vec<usize>]) {
        let mut work: Vec<_> = (0..self.all.len()).collect();
        while let Some(callee) = work.pop() {
            for &caller in &callers[callee] {
                let changes = self.all[caller].changes | self.all[callee].changes;
                work.extend(
                    (std::mem::replace(&mut self.all[caller].changes, changes) != changes).then_some(caller),
                );
            }
        }
    }

    /// Parameters are needed from callers, and results from callees, until nothing more is.
    fn spread_demand(&mut self, callers: &[Vec<usize>]) {
        let mut work: Vec<_> = (0..self.all.len()).collect();
        while !work.is_empty() {
            let needs: Vec<_> = work.par_iter().map(|&function| self.needs(function)).collect();
            for (function, (parameters, results)) in std::mem::take(&mut work).into_iter().zip(needs) {
                let known = &mut self.all[function].parameters;
                for (position, bits) in parameters {
                    known.resize(known.len().max(position + 1), 0);
                    if known[position] < bits {
                        known[position] = bits;
                        work.extend(&callers[function]);
                    }
                }
                for (callee, bits) in results {
                    if self.all[callee].result < bits {
                        self.all[callee].result = bits;
                        work.push(callee);
                    }
                }
            }
            work.sort_unstable();
            work.dedup();
        }
    }

    /// The bits that a function needs of its parameters by position, and of its callees' results.
    fn needs(&self, function: usize) -> (Widths, Widths) {
        let (graph, demand) = self.first_demand(function);
        let parameter = |id| {
            if let Node::Parameter(position) = graph.node(id) {
                Some((position.into(), demand.of(id)))
            } else {
                None
            }
        };
        let result = |call: &CallSite| {
            Some((self.catalog.function(graph.constant(call.target)?)?, demand.of(call.results[0])))
        };
        (
            graph.ids().filter(|&it| demand.of(it) > 0).filter_map(parameter).collect(),
            graph.calls.iter().filter_map(result).collect(),
        )
    }

    /// The demand on the graph in which every stack cell is still followed.
    fn first_demand(&self, function: usize) -> (&'a Graph, Demand) {
        let graph = &self.catalog.entries[function].explored.graph;
        let is_spill = |it: &FrameAccess| {
            self.all[function].variadic
                && it.stored.is_some_and(|id| matches!(graph.node(id), Node::Parameter(_)))
        };
        (
            graph,
            self.demand(
                function,
                graph,
                &mut graph.frame_accesses.iter().filter(|it| !it.pushed && !is_spill(it)),
            ),
        )
    }

    pub fn keeps(&self, callee: u64, result: usize) -> bool {
        self.catalog.function(callee).is_some_and(|it| self.all[it].changes >> result & 1 == 0)
    }

    /// The positions of a function's parameters, with at least `least` of the convention's.
    pub fn positions(&self, function: usize, least: usize) -> impl Iterator<Item = usize> + use<> {
        let (parameters, first) =
            (&self.all[function].parameters, self.catalog.image.cpu.convention.private_arguments.len());
        let private = 0..parameters.iter().take(first).rposition(|&it| it > 0).map_or(0, |last| last + 1);
        let standard = first..parameters.len().max(first + least);
        // A call through a pointer passes only the convention's.
        if self.catalog.entries[function].shared { standard.chain(private) } else { private.chain(standard) }
    }

    pub fn objects(&self) -> Objects {
        let (footprints, uses) = uses::collect(self);
        let frame = |(index, uses): (usize, &uses::Uses)| Frame::new(self, index, uses.frame.clone());
        let frames = uses.par_iter().enumerate().map(frame).collect();
        let globals = Globals::new(self.catalog, uses.into_iter().flat_map(|it| it.globals).collect());
        Objects { frames, globals, footprints }
    }
}

/// A variadic function stores the last register for arguments without ever reading it back by itself.
fn spills_arguments(catalog: &Catalog, graph: &Graph) -> bool {
    let cpu = catalog.image.cpu;
    let registers = cpu.convention.private_arguments.len() + cpu.convention.arguments.len();
    let last = Node::Parameter(registers.saturating_sub(1) as u8);
    let is_read = |offset| graph.frame_accesses.iter().any(|it| it.offset == offset && it.stored.is_none());
    let mut spills =
        graph.frame_accesses.iter().filter(|it| it.stored.is_some_and(|id| graph.node(id) == last));
    // A push that only keeps the stack aligned comes after the saved registers, not before.
    let is_padding = |it: &FrameAccess| it.pushed && it.offset < -(cpu.word() as i64);
    !cpu.convention.arguments.is_empty() && spills.any(|it| !is_padding(it) && !is_read(it.offset))
}
