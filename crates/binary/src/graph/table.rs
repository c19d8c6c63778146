//! Jump tables: finds the index and its bound, and computes the target for each value.

use std::ops::Range;

use super::{Ending, Graph, Id, Node};
use crate::image::Image;
use crate::operation::{Operation, Sign};
use crate::recover::{Body, Exit};

const MOST_CASES: u64 = 4096;
/// How many blocks before the jump its bound may be tested.
const FARTHEST_TEST: usize = 8;

pub(crate) struct Table {
    pub block: usize,
    pub index: Id,
    /// For each value of the index from 0 up, with the jump's mode.
    pub targets: Vec<u64>,
    /// Where each target was read from.
    pub entries: Vec<Range<u64>>,
    /// The code says how many targets there are. Otherwise the list may run on past the table.
    pub bounded: bool,
}

pub(super) fn resolve_all(graph: &mut Graph, image: &Image, body: &Body) {
    let tables = (0..body.blocks.len()).filter_map(|block| {
        let target = graph.jump_target(block).filter(|&it| graph.constant(it).is_none())?;
        Jump { graph, image, body, block, target }.resolve()
    });
    graph.tables = tables.collect();
}

impl Graph {
    /// The value that is below a constant when a condition holds, or when it doesn't, and that constant.
    pub fn bound(&self, condition: Id, holds: bool) -> Option<(Id, u64)> {
        let Node::Binary(operation, left, right) = self.node(condition) else { return None };
        let inclusive = match operation {
            Operation::Less(Sign::Unsigned) => !holds,
            Operation::LessOrEqual(Sign::Unsigned) => holds,
            _ => return None,
        };
        let (index, limit) = if holds { (left, right) } else { (right, left) };
        Some((index, self.constant(limit)?.checked_add(inclusive.into())?))
    }

    /// Where a block jumps to, if it leaves the function or its target is computed.
    pub fn jump_target(&self, block: usize) -> Option<Id> {
        match self.blocks[block].ending {
            Ending::Jump(target) => Some(target),
            Ending::Return { tail: Some(call), .. } => Some(self.calls[call as usize].target),
            _ => None,
        }
    }
}

struct Jump<'a> {
    graph: &'a Graph,
    image: &'a Image,
    body: &'a Body,
    block: usize,
    target: Id,
}

impl Jump<'_> {
    fn resolve(&self) -> Option<Table> {
        let mut bounds = Vec::new();
        self.bounds(self.block, FARTHEST_TEST, &mut bounds);
        let tested = bounds.iter().find_map(|&(index, count)| self.enumerate(index, count, true));
        tested.or_else(|| {
            let index = self.scaled_index()?;
            let possible = self.graph.possible(index).saturating_add(1);
            // Each way into the jump may test its own copy of the index.
            let count = bounds
                .iter()
                .map(|it| it.1)
                .max()
                .filter(|_| self.body.blocks[self.block].predecessors.len() > 1);
            let count = count.or((possible < 256).then_some(possible));
            let bounded = count.and_then(|count| self.enumerate(index, count, true));
            bounded.or_else(|| self.enumerate(index, possible.min(256), false))
        })
    }

    /// The values that are known to be below a constant on the nearest ways into `block`.
    fn bounds(&self, block: usize, distance: usize, found: &mut Vec<(Id, u64)>) {
        let predecessors = &self.body.blocks[block].predecessors;
        for &from in predecessors.iter().take(4).filter(|_| distance > 0) {
            let from = from as usize;
            if let (Exit::Branch { taken, .. }, Ending::Branch(condition)) =
                (&self.body.blocks[from].exit, self.graph.blocks[from].ending)
            {
                found.extend(self.graph.bound(condition, *taken as usize == block));
            }
            self.bounds(from, if predecessors.len() == 1 { distance - 1 } else { distance / 4 }, found);
        }
    }

    /// The value that the address of the table's entry is computed from.
    fn scaled_index(&self) -> Option<Id> {
        let (mut id, mut loaded) = (self.target, false);
        for _ in 0..16 {
            id = match self.graph.node(id) {
                Node::Load { address, .. } if !loaded => {
                    loaded = true;
                    address
                }
                Node::Binary(Operation::Shl | Operation::Mul, index, _) if loaded => return Some(index),
                Node::Binary(Operation::Add, left, right) if self.graph.constant(right).is_some() => left,
                Node::Binary(_, left, right) if !loaded && self.graph.constant(right).is_some() => left,
                Node::Convert(_, from) if !loaded => from,
                _ => break,
            };
        }
        loaded.then_some(id)
    }

    fn enumerate(&self, index: Id, count: u64, bounded: bool) -> Option<Table> {
        let (graph, cpu) = (self.graph, self.image.cpu);
        // The target may be computed from what the index was computed from.
        let mut sources = vec![(index, 0u64)];
        while let Some(&(id, offset)) = sources.last().filter(|_| sources.len() < 6) {
            sources.push(match (graph.node(id), graph.constant_operand(id, Operation::Add)) {
                (_, Some((from, _))) => {
                    let Node::Binary(_, _, term) = graph.node(id) else { break };
                    (from, offset.wrapping_sub(graph.signed_constant(term)? as u64))
                }
                (Node::Convert(_, from), _) => (from, offset),
                _ => break,
            });
        }
        let place = self.body.blocks[self.block].place;
        let mut table = Table { block: self.block, index, targets: Vec::new(), entries: Vec::new(), bounded };
        for case in (0..count).take_while(|_| count <= MOST_CASES) {
            let given = |id| sources.iter().find(|it| it.0 == id).map(|it| case.wrapping_add(it.1));
            let mut entry = 0..0;
            let mut read = |address: u64, size: u8| {
                entry = address..address.saturating_add(size.into());
                self.image.constant(address, size.into())
            };
            let target = graph
                .evaluate(self.target, &given, &mut read, &mut 64)
                .map(|it| cpu.plain(it) | cpu.mode_of(place));
            match target.filter(|&it| self.image.is_code(it) && cpu.is_aligned(it)) {
                Some(target) => table.targets.push(target),
                None if bounded => return None,
                None => break,
            }
            table.entries.push(entry);
        }
        (table.targets.len() > 1).then_some(table)
    }
}
