//! Graphs to `ir`.

mod calls;
mod control;
mod symbols;
mod values;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use weakspot_ir::{
    Block, Function, Instruction, Name, Op, Operand, Origin, Parameter, Place, Pointee, Slot, SlotId,
    SymbolId, Terminator, Type, Unit, Var, Variable,
};

use crate::catalog::Catalog;
use crate::graph::{self, Graph, Id, Node, Surroundings};
use crate::image::Image;
use crate::infer::{Demand, Frame, Objects, Signatures};
use crate::recover::Body;
use symbols::Symbols;

pub(crate) fn lower(catalog: &Catalog, path: Name) -> Unit {
    let signatures = Signatures::infer(catalog);
    let objects = signatures.objects();
    let symbols = Symbols::new(catalog, &objects.globals);
    let program = Program { signatures: &signatures, objects: &objects, symbols: &symbols };
    let functions = (0..catalog.entries.len()).into_par_iter().map(|index| program.function(index)).collect();
    let cpu = catalog.image.cpu;
    Unit {
        path,
        origin: Origin::Binary,
        pointer_bits: cpu.bits,
        width_is_assumed: false,
        big_endian: cpu.big_endian,
        symbols: symbols.all(),
        functions,
    }
}

#[derive(Clone, Copy)]
struct Program<'a> {
    signatures: &'a Signatures<'a>,
    objects: &'a Objects,
    symbols: &'a Symbols<'a>,
}

/// Lowers one function.
struct Lowering<'a> {
    program: Program<'a>,
    image: &'a Image,
    body: &'a Body,
    graph: &'a Graph,
    frame: &'a Frame,
    demand: Demand,
    /// The immediate dominator of each block.
    dominators: Vec<usize>,
    /// The variable of each value that has one, and the block where it was last computed.
    computed: Vec<Option<(Var, usize)>>,
    /// Where a pointer that starts from an address is first used, by that address and the value that uses it.
    anchors: FxHashMap<(Id, Id), i64>,
    function: Function,
    /// The block being lowered, its instructions so far, and the machine instruction that they come from.
    block: usize,
    instructions: Vec<Instruction>,
    place: u64,
}

struct Known<'a>(Program<'a>, &'a Frame);

impl Surroundings for Known<'_> {
    fn pops(&self, callee: u64) -> i64 {
        let catalog = self.0.signatures.catalog;
        catalog.function(callee).map_or(0, |it| catalog.entries[it].pops)
    }

    fn keeps(&self, callee: u64, result: usize) -> bool {
        self.0.signatures.keeps(callee, result)
    }

    fn in_object(&self, offset: i64) -> Option<bool> {
        Some(self.1.layout.containing(offset).is_some())
    }
}

impl Program<'_> {
    fn function(self, index: usize) -> Function {
        let (catalog, signature) = (self.signatures.catalog, &self.signatures.all[index]);
        let (entry, image, frame) = (&catalog.entries[index], &catalog.image, &self.objects.frames[index]);
        let (body, extent) = (&entry.explored.body, entry.explored.extent(image));
        let unclear = body.instructions().iter().filter(|it| !it.decoded.understood).count() as u32;
        let mut function = Function {
            name: entry.name,
            symbol: SymbolId(index as u32),
            start: Place::Address(extent.start),
            end: Place::Address(extent.end),
            parameters: Vec::new(),
            variadic: signature.variadic,
            returns: Type::word(signature.result),
            variables: Vec::new(),
            slots: slots(frame),
            blocks: Vec::new(),
            skipped: body.invalid + unclear,
        };
        if entry.opaque {
            let nothing = Block {
                instructions: Vec::new(),
                terminator: Terminator::Return(None),
                place: function.start,
            };
            return Function { slots: Vec::new(), blocks: vec![nothing], skipped: 0, ..function };
        }
        let graph = &graph::build(image, body, &Known(self, frame));
        function.variables.reserve(graph.len() / 4);
        let mut lowering = Lowering {
            program: self,
            image,
            body,
            graph,
            frame,
            demand: self.signatures.demand(index, graph, &mut std::iter::empty()),
            dominators: control::dominators(body),
            computed: vec![None; graph.len()],
            anchors: values::anchors(graph, image),
            function,
            block: 0,
            instructions: Vec::new(),
            place: image.cpu.plain(body.start),
        };
        lowering.declare(index);
        lowering.blocks();
        lowering.function.variables.shrink_to_fit();
        lowering.function
    }
}

fn slots(frame: &Frame) -> Vec<Slot> {
    let slot = |extent: &std::ops::Range<i64>| Slot {
        name: format!(
            "{}_{:x}",
            if extent.start < 0 { "stack" } else { "arguments" },
            extent.start.unsigned_abs()
        )
        .into(),
        size: (extent.start < frame.unbounded_from).then(|| extent.end.abs_diff(extent.start)),
    };
    frame.layout.extents.iter().map(slot).collect()
}

impl Lowering<'_> {
    fn declare(&mut self, function: usize) {
        let (graph, signatures) = (self.graph, self.program.signatures);
        let values: Vec<_> = graph.ids().filter(|&it| matches!(graph.node(it), Node::Parameter(_))).collect();
        for position in signatures.positions(function, 0) {
            let bits = signatures.all[function].parameters.get(position).copied().filter(|&it| it > 0);
            let var = self.variable(bits.unwrap_or(self.image.cpu.bits));
            self.function.parameters.push(Parameter { var, pointee: Pointee::Other, read_only: false });
            if let Some(id) = values.iter().find(|&&it| graph.node(it) == Node::Parameter(position as u8)) {
                self.computed[id.index()] = Some((var, 0));
            }
        }
        for (slot, extent) in (0..).zip(&self.frame.layout.extents) {
            if extent.start < self.frame.unbounded_from {
                self.emit(Op::DeclareSlot { slot: SlotId(slot), size: None });
            }
        }
    }

    fn variable(&mut self, bits: u8) -> Var {
        self.function.variables.push(Variable { name: None, ty: Type::word(bits) });
        Var(self.function.variables.len() as u32 - 1)
    }

    /// The address as the file has it.
    fn place_of(&self, address: u64) -> Place {
        Place::Address(self.image.cpu.plain(address).wrapping_sub(self.image.bias))
    }

    fn emit(&mut self, op: Op) {
        self.instructions.push(Instruction { op, place: self.place_of(self.place) });
    }

    /// Emits an operation with a new variable for its result.
    fn temporary(&mut self, bits: u8, op: impl FnOnce(Var) -> Op) -> Operand {
        let to = self.variable(bits);
        self.emit(op(to));
        Operand::Var(to)
    }

    fn unknown(&mut self, bits: u8) -> Operand {
        self.temporary(bits, |to| Op::Unknown { to, ty: Type::word(bits) })
    }
}
