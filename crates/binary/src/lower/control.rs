//! Blocks, branches, and the copies that stand for phis.

use rustc_hash::FxHashMap;
use weakspot_ir::{Block, BlockId, Comparison, Op, Operand, Terminator, Test, Type};

use super::Lowering;
use crate::catalog::Target;
use crate::graph::{Effect, Ending, Id, Node, Phi};
use crate::infer::{Root, sources};
use crate::library::Routine;
use crate::operation::Operation;
use crate::recover::{Body, Exit};

/// A condition is split into this many branches at most, one inside another.
const DEEPEST_CONDITION: u8 = 4;

pub(super) fn dominators(body: &Body) -> Vec<usize> {
    let mut dominators = vec![usize::MAX; body.blocks.len()];
    dominators[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, block) in body.blocks.iter().enumerate().skip(1) {
            let reached =
                block.predecessors.iter().map(|&it| it as usize).filter(|&it| dominators[it] != usize::MAX);
            let common = reached.reduce(|mut a, mut b| {
                while a != b {
                    (a, b) = (dominators[a.max(b)], a.min(b));
                }
                a
            });
            let common = common.unwrap_or(0);
            changed |= std::mem::replace(&mut dominators[index], common) != common;
        }
    }
    dominators
}

impl<'a> Lowering<'a> {
    pub(super) fn blocks(&mut self) {
        let (body, graph) = (self.body, self.graph);
        let mut phis = vec![Vec::new(); body.blocks.len()];
        graph
            .phis
            .iter()
            .filter(|it| self.demand.of(it.value) > 0)
            .for_each(|it| phis[it.block as usize].push(it));
        let unset =
            Block { instructions: Vec::new(), terminator: Terminator::Stop, place: self.function.start };
        self.function.blocks = vec![unset; body.blocks.len()];
        for index in 0..body.blocks.len() {
            self.block = index;
            for &(place, effect) in graph.effects_of(index) {
                self.place = place;
                self.effect(effect);
            }
            self.place = body.blocks[index].place;
            let terminator = self.terminator(&phis);
            self.function.blocks[index] = self.close(terminator);
        }
        compact(&mut self.function.blocks);
    }

    fn close(&mut self, terminator: Terminator) -> Block {
        let mut instructions = std::mem::take(&mut self.instructions);
        instructions.shrink_to_fit();
        Block { instructions, terminator, place: self.place_of(self.place) }
    }

    /// Adds a block that only this one leads to. What it computes is at hand nowhere else.
    fn aside(&mut self, fill: impl FnOnce(&mut Self) -> Terminator) -> BlockId {
        let (block, instructions) = (self.block, std::mem::take(&mut self.instructions));
        self.block = self.dominators.len();
        self.dominators.push(block);
        let terminator = fill(self);
        let aside = self.close(terminator);
        self.function.blocks.push(aside);
        (self.block, self.instructions) = (block, instructions);
        BlockId(self.function.blocks.len() as u32 - 1)
    }

    fn terminator(&mut self, phis: &[Vec<&'a Phi>]) -> Terminator {
        let (from, graph) = (self.block, self.graph);
        match (&self.body.blocks[from].exit, graph.blocks[from].ending) {
            (&Exit::Goto(to), _) => self.enter(from, to, phis),
            (&Exit::Branch { taken, next, .. }, Ending::Branch(condition)) => {
                let forced = graph.constant(condition).map(|it| it != 0);
                match forced.or(self.is_guard(next).then_some(true)).or(self.is_guard(taken).then_some(false))
                {
                    Some(holds) => self.enter(from, if holds { taken } else { next }, phis),
                    None => {
                        // The test's operands come first, so that the edges can use what they compute.
                        let is_simple = self.parts(condition).is_none() && self.range(condition).is_none();
                        let simple = is_simple.then(|| self.test(condition));
                        let (then, otherwise) = (self.edge(taken, phis), self.edge(next, phis));
                        let branch = |test| Terminator::Branch { test, then, otherwise, from_macro: false };
                        simple.map_or_else(
                            || self.decide(condition, then, otherwise, DEEPEST_CONDITION),
                            branch,
                        )
                    }
                }
            }
            (Exit::Table { cases, .. }, _) => self.switch(cases, phis),
            (_, Ending::Return { value, .. }) => Terminator::Return(self.result(value)),
            (Exit::Leave(_), _) => {
                self.function.skipped += 1;
                Terminator::Stop
            }
            _ => Terminator::Stop,
        }
    }

    /// A function that returns nothing leaves anything in the register, even the address of a local.
    fn result(&mut self, value: Id) -> Option<Operand> {
        let is_local =
            sources(self.graph, self.image, value).iter().any(|it| it.root == Root::Frame && !it.downward);
        (self.function.returns.bits > 0 && !is_local).then(|| self.operand(value))
    }

    /// Whether a block is the compiler's own check for a smashed stack.
    fn is_guard(&self, mut block: u32) -> bool {
        if let (Exit::Goto(to), []) =
            (&self.body.blocks[block as usize].exit, self.graph.effects_of(block as usize))
        {
            block = *to;
        }
        match (&self.body.blocks[block as usize].exit, self.graph.effects_of(block as usize)) {
            (Exit::Stop, &[(_, Effect::Call(call))]) => {
                let target = self.program.signatures.target(self.graph, &self.graph.calls[call as usize]);
                let Some(Target::Routine(Routine::Named { name, .. })) = target else { return false };
                name.starts_with("__stack_chk_fail")
            }
            _ => false,
        }
    }

    /// The two truth values that a condition joins, and whether both must hold.
    fn parts(&self, condition: Id) -> Option<(bool, Id, Id)> {
        match self.graph.node(condition) {
            Node::Binary(operation @ (Operation::And | Operation::Or), left, right)
                if self.graph.possible(left) | self.graph.possible(right) == 1 =>
            {
                Some((operation == Operation::And, left, right))
            }
            _ => None,
        }
    }

    /// `low <= x && x <= high` is compiled to one unsigned test of `x - low`. The flag says that it is inside.
    fn range(&self, condition: Id) -> Option<(bool, Id, u8, [i64; 2])> {
        let (inside, (shifted, count)) =
            [true, false].into_iter().find_map(|it| Some((it, self.graph.bound(condition, it)?)))?;
        let bits = self.graph.bits(shifted);
        let Node::Binary(Operation::Add, value, term) = self.graph.node(self.essence(shifted)) else {
            return None;
        };
        let low = self.graph.signed_constant(term)?.checked_neg().filter(|&it| it > 0)?;
        let high =
            low.checked_add(i64::try_from(count).ok()? - 1).filter(|&it| it < 1 << (bits - 1).min(62))?;
        Some((inside, value, bits, [low, high]))
    }

    fn decide(&mut self, condition: Id, then: BlockId, otherwise: BlockId, depth: u8) -> Terminator {
        if let Some((inside, value, bits, [low, high])) = self.range(condition) {
            let (then, otherwise) = if inside { (then, otherwise) } else { (otherwise, then) };
            let (ty, value) = (Type::unsigned(bits), self.operand(value));
            let at_most = |left, right, then| {
                let test = Test { comparison: Comparison::LessOrEqual, ty, left, right };
                Terminator::Branch { test, then, otherwise, from_macro: false }
            };
            let second = self.aside(|_| at_most(value, Operand::Const(high), then));
            return at_most(Operand::Const(low), value, second);
        }
        let Some((both, left, right)) = self.parts(condition).filter(|_| depth > 0) else {
            return Terminator::Branch { test: self.test(condition), then, otherwise, from_macro: false };
        };
        let second = self.aside(|it| it.decide(right, then, otherwise, depth - 1));
        if both {
            self.decide(left, second, otherwise, depth - 1)
        } else {
            self.decide(left, then, second, depth - 1)
        }
    }

    fn switch(&mut self, cases: &[u32], phis: &[Vec<&'a Phi>]) -> Terminator {
        if let [only] = *cases {
            return self.enter(self.block, only, phis);
        }
        let index = self.graph.tables.iter().find(|it| it.block == self.block).map(|it| it.index);
        let ty = Type::unsigned(index.map_or(32, |it| self.graph.bits(it)));
        let value = index.map(|it| self.operand(it)).unwrap_or_else(|| self.unknown(32));
        let (mut edges, mut ranges, mut next) = (FxHashMap::default(), Vec::new(), 0);
        for run in cases.chunk_by(PartialEq::eq) {
            let to = *edges.entry(run[0]).or_insert_with(|| self.edge(run[0], phis));
            ranges.push((next, next + run.len() as i64 - 1, to));
            next += run.len() as i64;
        }
        Terminator::Switch { value, ty, cases: ranges, default: self.aside(|_| Terminator::Stop) }
    }

    fn edge(&mut self, to: u32, phis: &[Vec<&'a Phi>]) -> BlockId {
        let from = self.block;
        if phis[to as usize].is_empty() { BlockId(to) } else { self.aside(|it| it.enter(from, to, phis)) }
    }

    /// Sets the phis of `to`, all at once, and jumps there.
    fn enter(&mut self, from: usize, to: u32, phis: &[Vec<&'a Phi>]) -> Terminator {
        let position = self.body.blocks[to as usize].predecessors.binary_search(&(from as u32)).unwrap_or(0);
        let mut copies = Vec::new();
        for phi in &phis[to as usize] {
            let (to, from) = (self.home(phi.value), self.operand_of(phi.inputs[position], phi.value));
            copies.extend((from != Operand::Var(to)).then_some((to, from)));
        }
        for index in 0..copies.len() {
            if let (_, from @ Operand::Var(var)) = copies[index]
                && copies[..index].iter().any(|it| it.0 == var)
            {
                copies[index].1 = self
                    .temporary(self.function.variables[var.0 as usize].ty.bits, |to| Op::Copy { to, from });
            }
        }
        copies.into_iter().for_each(|(to, from)| self.emit(Op::Copy { to, from }));
        Terminator::Jump(BlockId(to))
    }
}

/// Jumps past empty blocks, and drops the blocks that nothing reaches.
fn compact(blocks: &mut Vec<Block>) {
    let skip = |blocks: &[Block], to: BlockId| match blocks[to.0 as usize] {
        Block { ref instructions, terminator: Terminator::Jump(next), .. } if instructions.is_empty() => {
            Some(next)
        }
        _ => None,
    };
    // An endless loop may be empty too.
    let last = |index| std::iter::successors(Some(BlockId(index)), |&it| skip(blocks, it)).take(16).last();
    let forward: Vec<_> = (0..blocks.len() as u32).filter_map(last).collect();
    let (mut reached, mut work) = (vec![false; blocks.len()], vec![0]);
    while let Some(index) = work.pop() {
        if !std::mem::replace(&mut reached[index], true) {
            let terminator = &mut blocks[index].terminator;
            terminator.successors_mut(|to| *to = forward[to.0 as usize]);
            if let Terminator::Branch { then, otherwise, .. } = *terminator
                && then == otherwise
            {
                *terminator = Terminator::Jump(then);
            }
            work.extend(terminator.successors().map(|it| it.0 as usize));
        }
    }
    let numbers: Vec<_> =
        reached.iter().scan(0, |next, &it| Some(std::mem::replace(next, *next + u32::from(it)))).collect();
    let mut reached = reached.into_iter();
    blocks.retain(|_| reached.next() == Some(true));
    blocks.iter_mut().for_each(|it| it.terminator.successors_mut(|to| to.0 = numbers[to.0 as usize]));
    blocks.shrink_to_fit();
}
