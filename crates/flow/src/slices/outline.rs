//! One pass over a function: where each variable or member is set, where it is tested, and where it is at risk.

use rustc_hash::FxHashMap;
use weakspot_ir::{BinaryOp, Call, Definition, Kind, Op, Operand, Place, Terminator, Type, Var};
use weakspot_values::library::Behaviour;

use super::checks::{Check, Mention};
use super::expression::{Expressions, Id, Node, digest};
use super::names::{caps, may_assert, shouts};
use super::order::{At, Order};
use super::sinks::Sink;
use super::{Risk, Sightings};
use crate::conventions::Convention;
use crate::program::{Binding, GlobalId, Program, Routine};

#[derive(Clone, Copy)]
pub(super) struct Assignment {
    pub holder: Id,
    pub at: At,
    pub value: Id,
    /// The value is a call that was given the holder's address.
    pub by_address: bool,
}

pub(super) struct Outline<'a> {
    pub program: &'a Program<'a>,
    pub routine: &'a Routine<'a>,
    pub order: &'a Order<'a>,
    pub sightings: &'a Sightings,
    pub expressions: Expressions,
    pub checks: Vec<Check>,
    pub sinks: Vec<Sink>,
    /// These two end up sorted by holder, then by place.
    assignments: Vec<Assignment>,
    pub mentions: Vec<Mention>,

    /// The rest serves the pass itself.
    pub at: At,
    variables: Vec<Id>,
    /// For each expression, the index of its last assignment.
    latest: Vec<Option<u32>>,
    pub last_sinks: FxHashMap<(Risk, Id, Id), usize>,
    pub last_measured: At,
}

impl<'a> Outline<'a> {
    pub fn of(
        program: &'a Program,
        routine: &'a Routine,
        order: &'a Order,
        sightings: &'a Sightings,
    ) -> Self {
        let mut outline = Outline {
            program,
            routine,
            order,
            sightings,
            expressions: Expressions::with_capacity(routine.size),
            checks: Vec::with_capacity(routine.function.blocks.len() / 2),
            sinks: Vec::new(),
            assignments: Vec::with_capacity(routine.size / 4),
            mentions: Vec::with_capacity(routine.size / 4),
            at: At::default(),
            variables: vec![Id::UNKNOWN; routine.function.variables.len()],
            latest: Vec::with_capacity(routine.size),
            last_sinks: FxHashMap::default(),
            last_measured: At::default(),
        };
        for (number, block) in (0..).zip(&routine.function.blocks) {
            outline.at = At { block: number, index: 0 };
            for instruction in &block.instructions {
                outline.read(&instruction.op);
                outline.at.index += 1;
            }
            match &block.terminator {
                Terminator::Branch { test, then, otherwise, .. } => {
                    outline.test(test, Some([*then, *otherwise]))
                }
                Terminator::Switch { value, .. } => {
                    let value = outline.operand(*value);
                    outline.check(None, [value, Id::UNKNOWN], None);
                }
                _ => {}
            }
        }
        outline.assignments.sort_unstable_by_key(|it| (it.holder, it.at));
        outline.mentions.sort_by_key(|it| it.holder);
        outline
    }

    pub fn assignments_to(&self, holder: Id) -> &[Assignment] {
        of_holder(&self.assignments, holder, |it| it.holder)
    }

    pub fn mentions_of(&self, holder: Id) -> &[Mention] {
        of_holder(&self.mentions, holder, |it| it.holder)
    }

    /// During the pass, the last assignment so far.
    pub fn latest(&self, holder: Id) -> Option<&Assignment> {
        self.latest.get(holder.0 as usize)?.map(|index| &self.assignments[index as usize])
    }

    pub fn place(&self, at: At) -> Place {
        let block = &self.routine.function.blocks[at.block as usize];
        block.instructions.get(at.index as usize).map_or(block.place, |it| it.place)
    }

    pub fn digest_of(&self, check: &Check) -> u64 {
        digest((check.comparison, check.sides.map(|side| self.expressions.digest(side))))
    }

    pub fn convention(&self, callee: Id) -> Option<Convention> {
        let Node::Global(_, name) = self.expressions.node(callee) else { return None };
        self.program.convention(name)
    }

    /// What the library table says of a callee, or of the function that its name says it wraps.
    pub fn behaviour(&self, callee: Id) -> Option<&'a Behaviour> {
        let Node::Global(symbol, _) = self.expressions.node(callee) else { return None };
        match self.program.binding(GlobalId { unit: self.routine.unit_index, symbol }) {
            Binding::Library(behaviour) => Some(behaviour),
            _ => match self.convention(callee)? {
                Convention::Wraps(standard) => self.program.library.get(standard),
                _ => None,
            },
        }
    }

    fn variable(&mut self, var: Var) -> Id {
        let variable = self.routine.function.variables[var.0 as usize];
        self.expressions.add(Node::Var(var, variable.name), variable.ty)
    }

    pub fn operand(&mut self, operand: Operand) -> Id {
        let node = match operand {
            Operand::Var(var) => {
                if self.variables[var.0 as usize] == Id::UNKNOWN && self.routine.liveness.lasts(var) {
                    self.variables[var.0 as usize] = self.variable(var);
                }
                return self.variables[var.0 as usize];
            }
            Operand::Const(number) => Node::Number(number),
            Operand::Slot(slot) => Node::Slot(slot.0, self.routine.function.slots[slot.0 as usize].name),
            Operand::Symbol(symbol) => {
                Node::Global(symbol, self.routine.unit.symbols[symbol.0 as usize].name)
            }
        };
        self.expressions.add(node, Type::UNKNOWN)
    }

    fn read(&mut self, op: &Op) {
        let pointer = Type::pointer(self.routine.unit.pointer_bits);
        let (node, ty) = match *op {
            Op::Copy { to, from } => {
                let value = self.operand(from);
                return self.set(to, value);
            }
            Op::Convert { to, from, source, target, .. } => {
                let value = self.operand(from);
                let narrows = (1..source.bits).contains(&target.bits);
                if !narrows && (source.kind, target.kind) != (Kind::Signed, Kind::Unsigned) {
                    return self.set(to, value);
                }
                (Node::Convert(value, target), target)
            }
            Op::Binary { op, ty, left, right, .. } => {
                let (left, right) = (self.operand(left), self.operand(right));
                if matches!(op, BinaryOp::Div | BinaryOp::Rem) {
                    self.division(ty, right);
                }
                (Node::Binary(op, left, right), ty)
            }
            Op::Distance { left, right, .. } => (
                Node::Binary(BinaryOp::Sub, self.operand(left), self.operand(right)),
                Type::signed(pointer.bits),
            ),
            Op::Offset { base, index, .. } => {
                (Node::Element(self.operand(base), self.operand(index)), pointer)
            }
            Op::Field { base, name, .. } => (Node::Field(self.operand(base), name), pointer),
            Op::SizeOf { name, .. } => (Node::Named(name), Type::UNKNOWN),
            Op::Load { address, ty, .. } => (self.load(address, ty), ty),
            Op::Store { address, value, ty } => {
                let (address, value) = (self.operand(address), self.operand(value));
                self.access(address, ty, true);
                let holder = self.expressions.add(Node::Load(address), ty);
                return self.assign(holder, value, false);
            }
            Op::Call(ref call) => (self.call(call), call.returns),
            Op::Compare { ref test, .. } => {
                self.test(test, None);
                (Node::Number(1), Type::UNKNOWN)
            }
            Op::Unknown { ty, .. } => (Node::Unknown, ty),
            _ => return,
        };
        if let Some(to) = op.target() {
            let value = self.expressions.add(node, ty);
            self.set(to, value);
        }
    }

    fn load(&mut self, address: Operand, ty: Type) -> Node {
        if let Operand::Symbol(symbol) = address
            && let symbol = &self.routine.unit.symbols[symbol.0 as usize]
            && !matches!(&symbol.definition, Definition::Data(data) if data.initial.is_some())
            && shouts(&symbol.name)
        {
            return Node::Named(symbol.name);
        }
        let address = self.operand(address);
        self.access(address, ty, false);
        Node::Load(address)
    }

    fn call(&mut self, call: &Call) -> Node {
        let callee = self.operand(call.callee);
        let values: smallvec::SmallVec<[Id; 6]> =
            call.arguments.iter().map(|it| self.operand(it.value)).collect();
        let link = |rest, &value| self.expressions.add(Node::Argument(value, rest), Type::UNKNOWN);
        let node = Node::Call(callee, values.iter().fold(Id::UNKNOWN, link));
        let id = self.expressions.add(node, call.returns);
        let behaviour = self.behaviour(callee);
        self.arguments(callee, behaviour, &values);
        let filled = behaviour.and_then(|it| it.writes.map(|it| it.to).or(it.copies.map(|it| it.to)));
        for (position, (&value, argument)) in values.iter().zip(&call.arguments).enumerate() {
            let is_own = matches!(self.expressions.node(value), Node::Slot(..) | Node::Field(..));
            if is_own && !argument.read_only || filled.is_some_and(|it| it.index() == position) {
                let holder = self.expressions.add(Node::Load(value), Type::UNKNOWN);
                self.assign(holder, id, true);
            }
        }
        let name = self.expressions.name(callee);
        if call.to.is_none() && may_assert(name) || call.to.is_some() && caps(name) {
            self.check(None, [id, Id::UNKNOWN], None);
        }
        node
    }

    /// A temporary stands for its expression, until it is set a second time.
    fn set(&mut self, var: Var, value: Id) {
        let place = var.0 as usize;
        if !self.routine.liveness.lasts(var) {
            self.variables[place] = value;
            return;
        }
        let holder = self.variable(var);
        let is_temporary = self.routine.function.variables[place].name.is_none();
        self.variables[place] =
            if is_temporary && self.variables[place] == Id::UNKNOWN { value } else { holder };
        self.assign(holder, value, false);
    }

    fn assign(&mut self, holder: Id, value: Id, by_address: bool) {
        self.stored(value);
        self.latest.resize(self.latest.len().max(holder.0 as usize + 1), None);
        self.latest[holder.0 as usize] = Some(self.assignments.len() as u32);
        self.assignments.push(Assignment { holder, at: self.at, value, by_address });
    }
}

fn of_holder<T>(sorted: &[T], holder: Id, key: impl Fn(&T) -> Id) -> &[T] {
    let rest = &sorted[sorted.partition_point(|it| key(it) < holder)..];
    &rest[..rest.partition_point(|it| key(it) == holder)]
}
