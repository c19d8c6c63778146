//! A function as a graph of values in single-assignment form, simplified as it is built.

mod arithmetic;
mod bits;
mod build;
mod compare;
mod counters;
mod division;
mod moves;
mod state;
mod table;
mod tails;
mod transfer;

use rustc_hash::FxHashMap;

pub(crate) use build::{Surroundings, build};
pub(crate) use table::Table;

use crate::decode::Cell;
use crate::operation::{Operation, Sign, mask, sign_extend};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(u32);

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Const(u64),
    /// A stack address, counted from where the stack pointer was before the call to this function.
    Frame(i64),
    /// The stack pointer, after it has moved by an amount that isn't constant.
    Dynamic(u32),
    /// An argument, by its position: the private registers, the convention's, then words of the stack.
    Parameter(u8),
    /// What another register held on entry.
    Entry(Cell),
    /// What nothing has set.
    Undefined,
    Unknown(u32),
    /// An index into [`Graph::phis`].
    Phi(u32),
    /// `memory` tells apart loads that a write may lie between.
    Load {
        address: Id,
        memory: Id,
    },
    Length {
        text: Id,
        memory: Id,
    },
    /// Result register `index` after a call, which holds `before` if the callee leaves it alone.
    Result {
        call: u32,
        index: u8,
        before: Id,
    },
    Binary(Operation, Id, Id),
    /// Truncates or extends to the node's width.
    Convert(Sign, Id),
    /// `whole`, with `part` in the place of its bits from `shift` up.
    Insert {
        whole: Id,
        part: Id,
        shift: u8,
    },
}

struct Value {
    node: Node,
    bits: u8,
    /// How many steps away a multiplication by a reciprocal is.
    reciprocal: u8,
    /// The instruction that first computed it, from the function's start.
    place: i32,
    /// The bits that may be set.
    possible: u64,
}

pub(crate) struct Phi {
    pub block: u32,
    pub value: Id,
    /// One for each predecessor, in their order.
    pub inputs: Vec<Id>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Where a [`Node::Load`] or a [`Node::Length`] happens.
    Read(Id),
    Store {
        address: Id,
        value: Id,
    },
    Copy {
        target: Id,
        source: Id,
        size: Id,
    },
    Fill {
        target: Id,
        value: Id,
        size: Id,
    },
    /// An index into [`Graph::calls`].
    Call(u32),
    /// It has become part of another.
    Nothing,
}

pub(crate) struct CallSite {
    pub place: u64,
    pub target: Id,
    /// What each position of an argument holds.
    pub values: Vec<Id>,
    /// How many of the convention's positions were set since the last call.
    pub prepared: u8,
    /// The first two result registers.
    pub results: [Id; 2],
}

#[derive(Clone, Copy)]
pub(crate) enum Ending {
    /// As the block's exit says.
    Plain,
    Branch(Id),
    /// A jump to this address, which isn't a call.
    Jump(Id),
    /// `tail` is the call that the function ends with.
    Return {
        value: Id,
        tail: Option<u32>,
    },
}

pub(crate) struct GraphBlock {
    pub effects: std::ops::Range<u32>,
    pub ending: Ending,
    /// How far the stack pointer is from where a return leaves it, at the end.
    pub depth: Option<i64>,
}

/// A load or store at a known place in the frame.
#[derive(Clone, Copy)]
pub(crate) struct FrameAccess {
    pub offset: i64,
    pub size: u8,
    pub stored: Option<Id>,
    /// The instruction moves the stack pointer too.
    pub pushed: bool,
}

#[derive(Default)]
pub(crate) struct Graph {
    values: Vec<Value>,
    interned: FxHashMap<(Node, u8), Id>,
    start: u64,
    /// The instruction being built.
    place: u64,
    /// The range of numbers that are addresses.
    addresses: std::ops::Range<u64>,
    /// How many simplifications are under way, one inside another.
    nesting: u8,
    pub phis: Vec<Phi>,
    pub effects: Vec<(u64, Effect)>,
    pub calls: Vec<CallSite>,
    pub blocks: Vec<GraphBlock>,
    pub tables: Vec<Table>,
    pub frame_accesses: Vec<FrameAccess>,
    /// Reads of constant memory that were replaced by what they read.
    pub folded: Vec<std::ops::Range<u64>>,
    /// A bit for each result register that the function's own instructions write.
    pub results_written: u8,
    /// The phis that count up to a constant, each with how far it is sure to go.
    pub counters: Vec<(Id, u64)>,
    /// Where the caller's registers are saved in the frame.
    pub saved: Vec<i64>,
    /// The lowest that the stack pointer goes.
    pub deepest: i64,
}

impl Graph {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> + use<> {
        (0..self.values.len() as u32).map(Id)
    }

    pub fn node(&self, id: Id) -> Node {
        self.values[id.index()].node
    }

    pub fn bits(&self, id: Id) -> u8 {
        self.values[id.index()].bits
    }

    pub fn possible(&self, id: Id) -> u64 {
        self.values[id.index()].possible
    }

    pub fn place(&self, id: Id) -> u64 {
        self.start.wrapping_add_signed(self.values[id.index()].place.into())
    }

    pub fn constant(&self, id: Id) -> Option<u64> {
        if let Node::Const(value) = self.node(id) { Some(value) } else { None }
    }

    pub fn signed_constant(&self, id: Id) -> Option<i64> {
        Some(sign_extend(self.constant(id)?, self.bits(id)))
    }

    pub fn frame_offset(&self, id: Id) -> Option<i64> {
        if let Node::Frame(offset) = self.node(id) { Some(offset) } else { None }
    }

    fn phi_of(&self, id: Id) -> Option<&Phi> {
        if let Node::Phi(index) = self.node(id) { Some(&self.phis[index as usize]) } else { None }
    }

    pub fn effects_of(&self, block: usize) -> &[(u64, Effect)] {
        let range = &self.blocks[block].effects;
        &self.effects[range.start as usize..range.end as usize]
    }

    /// Computes a value from those that `given` supplies, and from memory that `read` knows.
    pub fn evaluate(
        &self,
        id: Id,
        given: &impl Fn(Id) -> Option<u64>,
        read: &mut impl FnMut(u64, u8) -> Option<u64>,
        budget: &mut u32,
    ) -> Option<u64> {
        *budget = budget.checked_sub(1)?;
        let bits = self.bits(id);
        if let Some(value) = given(id) {
            return Some(value & mask(bits));
        }
        let mut of = |id| self.evaluate(id, given, read, budget);
        match self.node(id) {
            Node::Const(value) => Some(value),
            Node::Binary(operation, left, right) => operation.apply(of(left)?, of(right)?, self.bits(left)),
            Node::Convert(sign, from) => Some(sign.convert(of(from)?, self.bits(from), bits)),
            Node::Load { address, .. } => of(address).and_then(|address| read(address, bits / 8)),
            _ => None,
        }
    }

    /// Runs a simplification, unless too many are under way.
    fn simplify(&mut self, cost: u8, rule: impl FnOnce(&mut Graph) -> Option<Id>) -> Option<Id> {
        const DEEPEST: u8 = 48;
        if self.nesting > DEEPEST {
            return None;
        }
        self.nesting += cost;
        let simpler = rule(self);
        self.nesting -= cost;
        simpler
    }

    fn number(&mut self, value: u64, bits: u8) -> Id {
        self.intern(Node::Const(value & mask(bits)), bits)
    }

    /// A value unlike any other.
    fn unknown(&mut self, bits: u8) -> Id {
        self.push(Node::Unknown(self.values.len() as u32), bits)
    }

    /// `inputs` are all there, or else those from the blocks before a loop.
    fn phi(&mut self, block: u32, inputs: Vec<Id>, complete: bool) -> Id {
        let value = self.push(Node::Phi(self.phis.len() as u32), self.bits(inputs[0]));
        if complete {
            self.values[value.index()].possible = inputs.iter().fold(0, |all, &it| all | self.possible(it));
        }
        self.phis.push(Phi { block, value, inputs });
        value
    }

    fn intern(&mut self, node: Node, bits: u8) -> Id {
        let next = Id(self.values.len() as u32);
        let id = *self.interned.entry((node, bits)).or_insert(next);
        if id == next { self.push(node, bits) } else { id }
    }

    fn push(&mut self, node: Node, bits: u8) -> Id {
        let (possible, reciprocal) = (self.possible_bits(node) & mask(bits), self.reciprocal_distance(node));
        let place = self.place.wrapping_sub(self.start) as i32;
        self.values.push(Value { node, bits, reciprocal, place, possible });
        Id(self.values.len() as u32 - 1)
    }
}
