//! How many low bits of each value matter. A value of which none do is dead.

use super::Signatures;
use crate::graph::{Effect, Ending, FrameAccess, Graph, Id, Node};
use crate::operation::Operation::*;

pub(crate) struct Demand {
    bits: Vec<u8>,
    work: Vec<Id>,
}

impl Demand {
    pub fn of(&self, id: Id) -> u8 {
        self.bits[id.index()]
    }

    fn need(&mut self, graph: &Graph, id: Id, bits: u8) {
        let bits = if bits == 0 { 0 } else { bits.min(64).next_power_of_two().max(8).min(graph.bits(id)) };
        if bits > self.of(id) {
            self.bits[id.index()] = bits;
            self.work.push(id);
        }
    }
}

impl Signatures<'_> {
    /// `kept` are the stores to stack cells that may turn out to be stores to objects.
    pub fn demand(
        &self,
        function: usize,
        graph: &Graph,
        kept: &mut dyn Iterator<Item = &FrameAccess>,
    ) -> Demand {
        const ALL: u8 = 64;
        let mut demand = Demand { bits: vec![0; graph.len()], work: Vec::new() };
        let mut need = |id, bits| demand.need(graph, id, bits);
        kept.filter_map(|it| it.stored).for_each(|it| need(it, ALL));
        graph.tables.iter().for_each(|table| need(table.index, ALL));
        for &(_, effect) in &graph.effects {
            match effect {
                // A compiler that sees a null pointer being read leaves a load that nothing uses, and a trap.
                Effect::Read(load) => {
                    if let Node::Load { address, .. } = graph.node(load)
                        && graph.constant(address).is_some_and(|it| it < 256)
                    {
                        need(load, ALL);
                    }
                }
                Effect::Nothing => {}
                Effect::Store { address, value } => [address, value].into_iter().for_each(|it| need(it, ALL)),
                Effect::Copy { target, source: value, size } | Effect::Fill { target, value, size } => {
                    [target, value, size].into_iter().for_each(|it| need(it, ALL));
                }
                Effect::Call(call) => {
                    let call = &graph.calls[call as usize];
                    need(call.target, ALL);
                    self.arguments(graph, call)
                        .iter()
                        .for_each(|it| it.value.into_iter().for_each(|id| need(id, it.bits)));
                }
            }
        }
        for block in &graph.blocks {
            match block.ending {
                Ending::Branch(condition) => need(condition, ALL),
                Ending::Return { value, .. } => need(value, self.all[function].result),
                Ending::Plain | Ending::Jump(_) => {}
            }
        }
        while let Some(id) = demand.work.pop() {
            self.pass_on(graph, id, &mut demand);
        }
        demand
    }

    fn pass_on(&self, graph: &Graph, id: Id, demand: &mut Demand) {
        let bits = demand.of(id);
        let mut need = |id, bits| demand.need(graph, id, bits);
        match graph.node(id) {
            Node::Phi(phi) => graph.phis[phi as usize].inputs.iter().for_each(|&it| need(it, bits)),
            Node::Load { address: pointer, .. } | Node::Length { text: pointer, .. } => need(pointer, 64),
            Node::Result { call, index, before } => {
                let callee = graph.constant(graph.calls[call as usize].target);
                need(before, if callee.is_some_and(|it| self.keeps(it, index.into())) { bits } else { 0 });
            }
            Node::Convert(_, from) => need(from, bits),
            Node::Insert { whole, part, shift } => {
                need(whole, if shift == 0 && bits <= graph.bits(part) { 0 } else { bits });
                need(part, bits.saturating_sub(shift));
            }
            Node::Binary(operation, left, right) => {
                let [of_left, of_right] = match operation {
                    Add | Sub | Mul | And | Or | Xor => [bits; 2],
                    Shl => [bits, 64],
                    _ => [64; 2],
                };
                need(left, of_left);
                need(right, of_right);
            }
            _ => {}
        }
    }
}
