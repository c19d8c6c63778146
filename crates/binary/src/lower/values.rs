//! Values to operands. A value is computed where it is first needed, and no wider than is needed.

use rustc_hash::FxHashMap;
use weakspot_ir::{BinaryOp, Comparison, Op, Operand, Slot, SlotId, Test, Type, Var};

use super::Lowering;
use crate::graph::{Effect, Graph, Id, Node};
use crate::image::Image;
use crate::infer::{Layout, Root, Source, sources};
use crate::operation::{Operation, Sign, mask, sign_extend};

/// How far outside an object a pointer that is compared with one into it may lie, and still be its end.
const END_SLACK: i64 = 16;

pub(super) fn typed(sign: Sign, bits: u8) -> Type {
    if sign == Sign::Signed { Type::signed(bits) } else { Type::unsigned(bits) }
}

/// A loop may start its pointer just outside the object that it walks.
pub(super) fn anchors(graph: &Graph, image: &Image) -> FxHashMap<(Id, Id), i64> {
    let mut anchors = FxHashMap::<_, i64>::default();
    for &(_, effect) in &graph.effects {
        let address = match effect {
            Effect::Store { address, .. } => address,
            Effect::Read(id) if let Node::Load { address, .. } = graph.node(id) => address,
            _ => continue,
        };
        for source in sources(graph, image, address) {
            if let Some(user) = source.user {
                anchors
                    .entry((source.id, user))
                    .and_modify(|it| *it = source.at.min(*it))
                    .or_insert(source.at);
            }
        }
    }
    anchors
}

impl Lowering<'_> {
    /// What a value is as far as its needed bits go, past the conversions that leave those alone.
    pub(super) fn essence(&self, mut id: Id) -> Id {
        loop {
            id = match self.graph.node(id) {
                Node::Convert(_, from) | Node::Insert { part: from, shift: 0, .. }
                    if self.demand.of(id) <= self.graph.bits(from) =>
                {
                    from
                }
                Node::Insert { whole, shift, .. } if self.demand.of(id) <= shift => whole,
                _ => return id,
            };
        }
    }

    /// The width at which a value is computed.
    pub(super) fn width(&self, id: Id) -> u8 {
        match self.graph.node(id) {
            Node::Binary(Operation::Shr(_) | Operation::Div(_) | Operation::Rem(_), ..)
            | Node::Load { .. } => self.graph.bits(id),
            Node::Binary(..) => self.demand.of(id).max(8),
            _ => self.demand.of(id).max(32).min(self.graph.bits(id)),
        }
    }

    /// The variable that holds a value, wherever that is computed.
    pub(super) fn home(&mut self, id: Id) -> Var {
        let unset =
            (self.computed[id.index()].is_none()).then(|| (self.variable(self.width(id)), usize::MAX));
        self.computed[id.index()].get_or_insert_with(|| unset.expect("it has no variable yet")).0
    }

    /// The variable for a value that is about to be computed in this block.
    pub(super) fn define(&mut self, id: Id) -> Var {
        let var = self.home(id);
        self.computed[id.index()] = Some((var, self.block));
        var
    }

    fn is_ready(&self, id: Id) -> bool {
        match self.graph.node(id) {
            Node::Const(_)
            | Node::Frame(_)
            | Node::Phi(_)
            | Node::Load { .. }
            | Node::Length { .. }
            | Node::Result { .. } => true,
            _ => self.computed[id.index()].is_some_and(|(_, block)| self.dominates(block)),
        }
    }

    fn dominates(&self, earlier: usize) -> bool {
        let mut block = self.block;
        while block > earlier {
            block = self.dominators[block];
        }
        block == earlier
    }

    /// Computes what `id` depends on and isn't at hand, operands first.
    fn prepare(&mut self, id: Id) {
        let (mut work, place) = (vec![(id, false)], self.place);
        while let Some((id, operands_ready)) = work.pop() {
            if self.is_ready(id) {
                continue;
            } else if operands_ready {
                self.place = if matches!(self.graph.node(id), Node::Binary(..) | Node::Convert(..)) {
                    self.graph.place(id)
                } else {
                    place
                };
                self.compute(id);
                continue;
            }
            work.push((id, true));
            let operands = match self.graph.node(id) {
                Node::Binary(_, left, right) | Node::Insert { whole: left, part: right, .. } => {
                    [Some(right), Some(left)]
                }
                Node::Convert(_, from) => [Some(from), None],
                _ => [None; 2],
            };
            work.extend(operands.into_iter().flatten().map(|it| (self.essence(it), false)));
        }
        self.place = place;
    }

    pub(super) fn operand(&mut self, id: Id) -> Operand {
        self.operand_near(id, None, false)
    }

    /// As an operand of `user`, which tells which object an address stands for.
    pub(super) fn operand_of(&mut self, id: Id, user: Id) -> Operand {
        self.operand_near(id, self.anchors.get(&(id, user)).copied(), true)
    }

    /// An address is taken to be in the object at `near`.
    pub(super) fn operand_near(&mut self, id: Id, near: Option<i64>, indexed: bool) -> Operand {
        let id = self.essence(id);
        if let Some((base, offset)) = self.address(id, near, indexed) {
            return self.displaced(base, offset);
        }
        match self.graph.signed_constant(id) {
            Some(value) => Operand::Const(value),
            None if self.graph.frame_offset(id).is_some() => self.unknown(self.image.cpu.bits),
            None => {
                self.prepare(id);
                Operand::Var(self.home(id))
            }
        }
    }

    fn displaced(&mut self, base: Operand, offset: i64) -> Operand {
        if offset == 0 {
            base
        } else {
            self.arithmetic(BinaryOp::Add, Type::word(self.image.cpu.bits), base, Operand::Const(offset))
        }
    }

    pub(super) fn arithmetic(&mut self, op: BinaryOp, ty: Type, left: Operand, right: Operand) -> Operand {
        self.temporary(ty.bits, |to| Op::Binary { to, op, ty, left, right })
    }

    pub(super) fn layout(&self, root: Root) -> &Layout {
        if root == Root::Frame { &self.frame.layout } else { &self.program.symbols.globals.layout }
    }

    /// The object that a constant address is in, and the offset into it.
    fn address(&self, id: Id, near: Option<i64>, indexed: bool) -> Option<(Operand, i64)> {
        let (root, at) = Root::of(self.graph, self.image, id)?;
        let (layout, symbols) = (self.layout(root), self.program.symbols);
        if let Some((symbol, offset)) = symbols.code(at as u64).filter(|_| root == Root::Global) {
            return Some((Operand::Symbol(symbol), offset));
        }
        let index = near.and_then(|it| layout.object(it, indexed)).or_else(|| layout.object(at, indexed))?;
        let base = if root == Root::Frame {
            Operand::Slot(SlotId(index as u32))
        } else {
            Operand::Symbol(symbols.data(index))
        };
        Some((base, at.wrapping_sub(layout.extents[index].start)))
    }

    /// An operand that is compared with `other`, or subtracted: an address may be the end of its object.
    fn operand_against(&mut self, id: Id, other: Id) -> Operand {
        let Some((root, at)) = Root::of(self.graph, self.image, id) else { return self.operand(id) };
        let layout = self.layout(root);
        let is_close = |near: &i64| {
            let extent = layout.object(*near, true).map(|it| &layout.extents[it]);
            extent.is_some_and(|it| {
                (it.start.saturating_sub(END_SLACK)..=it.end.saturating_add(END_SLACK)).contains(&at)
            })
        };
        let sources = sources(self.graph, self.image, other);
        let anchor =
            |it: &Source| it.user.and_then(|user| self.anchors.get(&(it.id, user))).copied().unwrap_or(it.at);
        let near = sources.iter().filter(|it| it.root == root).map(anchor).find(is_close);
        match self.graph.signed_constant(id) {
            // Where the image lies low, a limit that a number is compared with may look like an address.
            Some(number)
                if near.is_none() && self.image.bias == 0 && self.layout(root).containing(at).is_none() =>
            {
                Operand::Const(number)
            }
            _ => self.operand_near(id, near, near.is_some()),
        }
    }

    /// The test that a truth value stands for.
    pub(super) fn test(&mut self, id: Id) -> Test {
        let id = self.essence(id);
        let (comparison, sign, left, right) = match self.graph.node(id) {
            Node::Binary(Operation::Equal, left, right) => (Comparison::Equal, None, left, right),
            Node::Binary(Operation::NotEqual, left, right) => (Comparison::NotEqual, None, left, right),
            Node::Binary(Operation::Less(sign), left, right) => (Comparison::Less, Some(sign), left, right),
            Node::Binary(Operation::LessOrEqual(sign), left, right) => {
                (Comparison::LessOrEqual, Some(sign), left, right)
            }
            _ => {
                let ty = Type::word(self.graph.bits(id).min(8));
                return Test {
                    comparison: Comparison::NotEqual,
                    ty,
                    left: self.operand(id),
                    right: Operand::Const(0),
                };
            }
        };
        let bits = self.graph.bits(left);
        let ty = sign.map_or(Type::word(bits), |sign| typed(sign, bits));
        Test {
            comparison,
            ty,
            left: self.operand_against(left, right),
            right: self.operand_against(right, left),
        }
    }

    /// An operand that is a number, whatever address it happens to equal.
    fn number(&mut self, id: Id) -> Operand {
        self.graph.signed_constant(self.essence(id)).map_or_else(|| self.operand(id), Operand::Const)
    }

    fn compute(&mut self, id: Id) {
        let (bits, to) = (self.width(id), self.home(id));
        let op = match self.graph.node(id) {
            Node::Binary(operation, ..) if operation.is_comparison() => {
                Op::Compare { to, test: self.test(id) }
            }
            Node::Binary(operation, left, right) => self.binary(id, operation, left, right),
            Node::Convert(sign, from) => {
                let (source, target) = (typed(sign, self.graph.bits(from)), typed(sign, bits));
                Op::Convert { to, from: self.operand(from), source, target, explicit: false }
            }
            Node::Insert { whole, part, shift } => {
                let (ty, field) = (Type::word(bits), mask(self.graph.bits(part)));
                let (whole, part) = (self.operand(whole), self.operand(part));
                let rest =
                    self.arithmetic(BinaryOp::And, ty, whole, Operand::Const(!(field << shift) as i64));
                let part = self.arithmetic(BinaryOp::And, ty, part, Operand::Const(field as i64));
                let part = self.arithmetic(BinaryOp::Shl, ty, part, Operand::Const(shift.into()));
                Op::Binary { to, op: BinaryOp::Or, ty, left: rest, right: part }
            }
            // The memory lies above the stack pointer, and its size isn't followed.
            Node::Dynamic(_) => {
                self.function.slots.push(Slot { name: "dynamic".into(), size: None });
                Op::Copy { to, from: Operand::Slot(SlotId(self.function.slots.len() as u32 - 1)) }
            }
            _ => Op::Unknown { to, ty: Type::word(bits) },
        };
        self.define(id);
        self.emit(op);
    }

    fn binary(&mut self, id: Id, operation: Operation, left: Id, right: Id) -> Op {
        let (to, word) = (self.home(id), Type::word(self.width(id)));
        let Some((op, ty)) = binary_op(operation, word.bits) else {
            return self.overflow(to, operation, left, right);
        };
        let (left, right) = match op {
            BinaryOp::Add => match self.address(right, self.anchors.get(&(right, id)).copied(), true) {
                Some((base, offset)) => {
                    let index = self.operand(left);
                    if offset == 0 {
                        (base, index)
                    } else {
                        (self.arithmetic(op, ty, base, index), Operand::Const(offset))
                    }
                }
                None => (self.operand(left), self.operand(right)),
            },
            BinaryOp::Sub if self.anchors.contains_key(&(left, id)) => {
                let near = self.anchors[&(left, id)].wrapping_sub(1);
                (self.operand_near(left, Some(near), false), self.operand(right))
            }
            BinaryOp::Sub => (self.operand_against(left, right), self.operand_against(right, left)),
            _ => (self.number(left), self.number(right)),
        };
        let right = if let Operand::Const(value) = right {
            Operand::Const(sign_extend(value as u64, ty.bits))
        } else {
            right
        };
        Op::Binary { to, op, ty, left, right }
    }

    /// A signed overflow that is tested for its own sake. Other such operations aren't followed.
    fn overflow(&mut self, to: Var, operation: Operation, left: Id, right: Id) -> Op {
        let ty = Type::word(self.graph.bits(left));
        let op = match operation {
            Operation::Borrow => BinaryOp::Sub,
            Operation::Carry(Sign::Signed) => BinaryOp::Add,
            _ => return Op::Unknown { to, ty },
        };
        let (left, right) = (self.number(left), self.number(right));
        let result = self.arithmetic(op, ty, left, right);
        let flipped = self.arithmetic(BinaryOp::Xor, ty, left, result);
        let cause =
            self.arithmetic(BinaryOp::Xor, ty, if op == BinaryOp::Sub { left } else { result }, right);
        let left = self.arithmetic(BinaryOp::And, ty, flipped, cause);
        Op::Compare {
            to,
            test: Test {
                comparison: Comparison::Less,
                ty: Type::signed(ty.bits),
                left,
                right: Operand::Const(0),
            },
        }
    }
}

pub(super) fn binary_op(operation: Operation, bits: u8) -> Option<(BinaryOp, Type)> {
    let word = Type::word(bits);
    Some(match operation {
        Operation::Add => (BinaryOp::Add, word),
        Operation::Sub => (BinaryOp::Sub, word),
        Operation::Mul => (BinaryOp::Mul, word),
        Operation::And => (BinaryOp::And, word),
        Operation::Or => (BinaryOp::Or, word),
        Operation::Xor => (BinaryOp::Xor, word),
        Operation::Shl => (BinaryOp::Shl, word),
        Operation::Shr(sign) => (BinaryOp::Shr, typed(sign, bits)),
        Operation::Div(sign) => (BinaryOp::Div, typed(sign, bits)),
        Operation::Rem(sign) => (BinaryOp::Rem, typed(sign, bits)),
        _ => return None,
    })
}
