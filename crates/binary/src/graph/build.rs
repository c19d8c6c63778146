//! Goes over a function's blocks, joining their states, until what loops change is known.
//!
//! A loop is first assumed to change nothing, so that constants and the stack pointer pass through it. Each
//! location that it does change gets a phi in the next pass.

use rustc_hash::{FxHashMap, FxHashSet};

use super::state::{Held, Location, Locations, State};
use super::{Graph, GraphBlock, Id, Node, table};
use crate::cpu::Start;
use crate::decode::{Machine, Part, Storage};
use crate::image::Image;
use crate::recover::Body;

/// After so many passes, loops are taken to change everything.
const MOST_PASSES: usize = 12;
/// The most locations times blocks. Past it, further stack cells are treated as memory.
const MOST_STATE: usize = 1 << 24;

/// What is known of the world outside a function's own instructions.
pub(crate) trait Surroundings {
    /// The bytes of arguments that a callee takes off the stack.
    fn pops(&self, callee: u64) -> i64;

    /// Whether a callee leaves this result register alone.
    fn keeps(&self, _callee: u64, _result: usize) -> bool {
        false
    }

    /// Whether this place in the frame is in an object. `None` until the frame has been laid out.
    fn in_object(&self, _offset: i64) -> Option<bool> {
        None
    }
}

pub(super) struct Builder<'a> {
    pub image: &'a Image,
    pub machine: &'a Machine,
    pub surroundings: &'a dyn Surroundings,
    pub body: &'a Body,
    pub graph: Graph,
    pub locations: Locations,
    pub state: State,
    /// The blocks and locations that need a phi for a loop.
    changed: FxHashSet<(usize, usize)>,
}

pub(crate) fn build(image: &Image, body: &Body, surroundings: &dyn Surroundings) -> Graph {
    let machine = image.cpu.machine();
    let mut all = vec![Location::Temporary; body.temporaries];
    all.push(Location::Memory);
    let registers = vec![0; machine.cell_count()];
    let locations = Locations { all, initial: Vec::new(), registers, stack: FxHashMap::default() };
    let (graph, state, changed) = Default::default();
    let mut builder = Builder { image, machine, surroundings, body, graph, locations, state, changed };
    let mut passes = 1;
    while !builder.pass(passes >= MOST_PASSES) {
        passes += 1;
    }
    let mut graph = builder.graph;
    graph.join_tails();
    graph.join_moves();
    graph.interned = FxHashMap::default();
    graph.values.shrink_to_fit();
    let saves = graph
        .frame_accesses
        .iter()
        .filter(|it| it.stored.is_some_and(|id| matches!(graph.node(id), Node::Entry(_))));
    graph.saved = saves.map(|it| it.offset).chain([-image.cpu.pushed()]).collect();
    graph.find_counters();
    table::resolve_all(&mut graph, image, body);
    graph
}

impl Builder<'_> {
    /// Builds the graph afresh, and says whether it is right.
    fn pass(&mut self, last: bool) -> bool {
        let (image, body) = (self.image, self.body);
        let span =
            image.segments.first().map_or(0, |it| it.start)..image.segments.last().map_or(0, |it| it.end());
        let (mut values, mut interned) =
            (std::mem::take(&mut self.graph.values), std::mem::take(&mut self.graph.interned));
        values.clear();
        interned.clear();
        interned.reserve(body.pieces.len() * 2);
        let addresses = span.start.max(0x1000)..span.end;
        self.graph =
            Graph { values, interned, start: body.start, place: body.start, addresses, ..Graph::default() };
        self.locations.initial = self.locations.all.clone().into_iter().map(|it| self.initial(it)).collect();
        let mut exits: Vec<State> = Vec::with_capacity(body.blocks.len());
        let mut loops = Vec::new();
        for (index, block) in body.blocks.iter().enumerate() {
            let phis = self.enter(index, &exits, last);
            if block.predecessors.last().is_some_and(|&it| it as usize >= index) {
                loops.push((index, self.state.clone(), phis));
            }
            let first = self.graph.effects.len() as u32;
            let (ending, depth) = self.run(index);
            self.graph.blocks.push(GraphBlock {
                effects: first..self.graph.effects.len() as u32,
                ending,
                depth,
            });
            exits.push(std::mem::take(&mut self.state));
        }
        let known = self.changed.len();
        for (index, entry, phis) in loops {
            self.close_loop(index, &entry, &phis, &exits);
        }
        self.changed.len() == known || last
    }

    /// Sets the state at a block's start. Returns the locations that got a phi, each with the phi's index.
    fn enter(&mut self, block: usize, exits: &[State], everything: bool) -> Vec<(usize, usize)> {
        let predecessors = &self.body.blocks[block].predecessors;
        let earlier: Vec<_> = predecessors.iter().filter_map(|&it| exits.get(it as usize)).collect();
        self.state = earlier.first().map_or_else(State::default, |&it| it.clone());
        let (looped, mut phis) = (earlier.len() < predecessors.len(), Vec::new());
        if predecessors.len() < 2 {
            return phis;
        }
        let inside = self
            .body
            .pieces_of(block)
            .first()
            .is_some_and(|piece| piece.steps.start > 0 && !piece.steps.is_empty());
        let stack_pointer = self.locate(self.machine.stack_pointer);
        for index in if inside { 0 } else { self.body.temporaries }..self.locations.all.len() {
            let first = self.state.get(index, &self.locations);
            let mut all = earlier.iter().map(|state| state.get(index, &self.locations));
            let changes = looped && (everything || self.changed.contains(&(block, index)));
            let is_memory = index == self.body.temporaries;
            if !(changes || looped && is_memory) && all.clone().all(|it| it == first) {
                continue;
            }
            let fresh = all.clone().all(Held::is_fresh);
            let same = all.clone().all(|it| it.value() == first.value());
            let in_frame = |it: Held| self.graph.frame_offset(it.value()).is_some();
            let value = if is_memory && (looped || !same) {
                self.graph.unknown(8)
            } else if same && !changes || index == stack_pointer && !changes && all.all(in_frame) {
                // Stack heights differ only where a call that never returns was taken to return.
                first.value()
            } else {
                let inputs: Vec<_> =
                    earlier.iter().map(|state| state.get(index, &self.locations).value()).collect();
                let bits = inputs.iter().map(|&it| self.graph.bits(it)).max().unwrap_or(8);
                let inputs = inputs.into_iter().map(|it| self.graph.resize(it, bits)).collect();
                phis.push((index, self.graph.phis.len()));
                self.graph.phi(block as u32, inputs, !looped)
            };
            self.state.set(index, Held::new(value, fresh), &self.locations);
        }
        phis
    }

    /// Gives a loop's phis their last inputs, and notes the locations that lack one.
    fn close_loop(&mut self, block: usize, entry: &State, phis: &[(usize, usize)], exits: &[State]) {
        let stack_pointer = self.locate(self.machine.stack_pointer);
        for &latch in self.body.blocks[block].predecessors.iter().filter(|&&it| it as usize >= block) {
            let mut phis = phis.iter().peekable();
            for index in self.body.temporaries + 1..self.locations.all.len() {
                let value = exits[latch as usize].get(index, &self.locations).value();
                while phis.next_if(|it| it.0 < index).is_some() {}
                if let Some(&(_, phi)) = phis.next_if(|it| it.0 == index) {
                    self.graph.phis[phi].inputs.push(value);
                } else if value != entry.get(index, &self.locations).value()
                    && !(index == stack_pointer && self.graph.frame_offset(value).is_some())
                {
                    self.changed.insert((block, index));
                }
            }
        }
    }

    fn initial(&mut self, location: Location) -> Id {
        let (machine, cpu) = (self.machine, self.image.cpu);
        let (node, bits) = match location {
            Location::Temporary | Location::Memory => (Node::Undefined, 8),
            Location::Stack { offset, size } => return self.incoming(offset, size),
            Location::Register { cell, bits } => {
                let is = |part: &Part| part.storage == Storage::Cell(cell);
                let known = machine.entry.iter().find(|it| is(&it.0)).and_then(|it| match it.1 {
                    Start::Zero => Some(0),
                    Start::GlobalPointer => self.image.global_pointer,
                    Start::OwnAddress => Some(self.body.start),
                });
                let node = match (known, machine.arguments.iter().position(is)) {
                    _ if is(&machine.stack_pointer) => Node::Frame(-cpu.pushed()),
                    (Some(value), _) => return self.graph.number(value, bits),
                    (_, Some(position)) => Node::Parameter(position as u8),
                    _ => Node::Entry(cell),
                };
                (node, bits)
            }
        };
        self.graph.intern(node, bits)
    }

    /// What a stack cell holds on entry: part of an argument, or nothing.
    pub fn incoming(&mut self, offset: i64, size: u8) -> Id {
        const MOST_POSITIONS: i64 = 32;
        let cpu = self.image.cpu;
        let (word, above) = (cpu.word() as i64, offset.saturating_sub(cpu.convention.reserved_stack));
        let (position, before) = (self.machine.arguments.len() as i64 + above / word, above % word);
        let after = word - before - i64::from(size);
        if above < 0 || after < 0 || position >= MOST_POSITIONS {
            return self.graph.intern(Node::Undefined, size * 8);
        }
        let parameter = self.graph.intern(Node::Parameter(position as u8), cpu.bits);
        self.graph.extract(parameter, if cpu.big_endian { after } else { before } as u8 * 8, size * 8)
    }

    fn add_location(&mut self, location: Location) -> usize {
        let initial = self.initial(location);
        self.locations.all.push(location);
        self.locations.initial.push(initial);
        self.locations.all.len() - 1
    }

    pub fn locate(&mut self, part: Part) -> usize {
        let cell = match part.storage {
            Storage::Temporary(index) => return index.into(),
            Storage::Cell(cell) => cell,
        };
        if self.locations.registers[usize::from(cell)] == 0 {
            let index = self.add_location(Location::Register { cell, bits: part.whole });
            self.locations.registers[usize::from(cell)] = index as u16;
        }
        self.locations.registers[usize::from(cell)].into()
    }

    /// The location of a stack cell, unless it is part of an object.
    pub fn locate_cell(&mut self, offset: i64, size: u8) -> Option<usize> {
        if let Some(&index) = self.locations.stack.get(&(offset, size)) {
            return Some(index);
        }
        let room = (MOST_STATE / self.body.blocks.len()).min(4096);
        (self.surroundings.in_object(offset) != Some(true) && self.locations.all.len() < room).then(|| {
            let index = self.add_location(Location::Stack { offset, size });
            self.locations.stack.insert((offset, size), index);
            index
        })
    }

    pub fn get(&self, index: usize) -> Held {
        self.state.get(index, &self.locations)
    }

    pub fn set(&mut self, index: usize, value: Id) {
        self.state.set(index, Held::new(value, true), &self.locations);
    }
}
