//! One instruction on one path.

use weakspot_ir::{BinaryOp, Kind, Name, Op, Operand, Origin, SlotId, Terminator, Type, Var};
use weakspot_values::{Linear, Range, Sym};

use super::state::Contents;
use super::value::{ADDRESSES, Object, Window};
use super::{
    Access, Buffer, Control, Derivation, Fill, Machine, Mark, Role, State, Step, Storage, Term, Value, What,
};
use crate::program::{Binding, GlobalId};
use crate::rules::Event;

impl Machine<'_> {
    pub(super) fn execute(&mut self, state: &mut State, op: &Op) -> Step {
        let result: Term = match *op {
            Op::Copy { to, from } => {
                let ty = self.routine().function.variables[to.0 as usize].ty;
                state.vars[self.base + to.0 as usize] = self.moved(state, from, ty);
                return Ok(());
            }
            // Setting a bit field reads the word around it, defined or not.
            Op::Binary { op: op @ (BinaryOp::And | BinaryOp::Or), ty, left, right, .. } => {
                let (left, right) = (self.evaluate(state, left), self.evaluate(state, right));
                self.binary(state, op, ty, left, right)?
            }
            Op::Binary { op, ty, left, right, .. } => {
                let (left, right) = (self.consume(state, left), self.consume(state, right));
                self.binary(state, op, ty, left, right)?
            }
            Op::Compare { ref test, .. } => self.compare(state, test)?,
            Op::Convert { from, source, target, explicit, .. } => {
                let from = self.evaluate(state, from);
                self.convert(state, from, source, target, explicit)?
            }
            Op::Offset { to, base, index, index_type, stride } => {
                let (base, index) = (self.base_pointer(state, base), self.consume(state, index));
                let index = self.read_index(state, index, index_type)?;
                if let &[symbol] = index.sum.symbols()
                    && (index.sum.as_symbol().is_some()
                        || self.has_counter(&index.sum) && index.sum.factor_of(symbol) > 0)
                {
                    self.observe(state, &Event::Index { base: &base, symbol });
                }
                match stride {
                    0 => self.check_element(state, Operand::Var(to), &base, &index)?,
                    1 => self.presume_end(state, to, &base, &index)?,
                    _ => {}
                }
                self.element(base, index, stride)
            }
            Op::Distance { left, right, stride, .. } => {
                let (left, right) = (self.consume(state, left), self.consume(state, right));
                self.observe(state, &Event::Distance { left: &left, right: &right });
                let bytes = self.subtract(&left.sum, &right.sum);
                match stride {
                    0 => self.unknown(Type::UNKNOWN).into(),
                    _ => self.floor_divide(state, &bytes, stride.into())?.into(),
                }
            }
            Op::Field { base, name, offset, extent, .. } => {
                let base = self.base_pointer(state, base);
                self.field(base, name, offset, extent)
            }
            Op::CheckIndex { index, index_type, count, array, write } => {
                let index = self.consume(state, index);
                let (start, capacity) =
                    (self.read_index(state, index, index_type)?.sum, i128::from(count).into());
                let buffer = Buffer {
                    name: array,
                    storage: None,
                    is_member: false,
                    capacity,
                    start,
                    in_elements: true,
                };
                return self.check_index(state, buffer, write);
            }
            Op::SizeOf { name, .. } => self
                .member_symbol((Sym(0), Linear::from(-1), name), Range::new(1, 1 << 16), Role::Named)
                .into(),
            Op::Load { to, address, ty, volatile } => {
                let pointer = self.address(state, address);
                let target = self.access(state, Access::read(pointer, address, width(ty)))?;
                state.vars[self.base + to.0 as usize] = match target {
                    Some(target) if !volatile => self.load(state, &target, ty)?,
                    _ => self.load_unseen(state, &pointer, ty, volatile),
                };
                return Ok(());
            }
            Op::Store { address, value, ty } => {
                let (pointer, value) = (self.address(state, address), self.moved(state, value, ty));
                match self.access(state, Access::write(pointer, address, width(ty)))? {
                    Some(target) => self.store(state, &target, value, ty.bits / 8)?,
                    None => self.escape(state, value),
                }
                return Ok(());
            }
            Op::CopyBytes { target, source, size } => {
                let size = self.size_operand(state, size)?;
                return self.copy_operands(state, target, source, size, None);
            }
            Op::FillBytes { target, value, size } => {
                let (size, fill) = (self.size_operand(state, size)?, self.fill_of(state, value));
                return self.fill_operand(state, target, size, fill, None).map(drop);
            }
            Op::Declare { var } => {
                let variable = self.routine().function.variables[var.0 as usize];
                let origin = self.note(state, What::Declared(variable.name.unwrap_or_default()));
                self.undefined(variable.ty, origin).into()
            }
            Op::DeclareSlot { slot, size } => return self.declare_slot(state, slot, size),
            Op::Unknown { to, .. } if self.was_just_decoded(state.vars[self.base + to.0 as usize]) => {
                return Ok(());
            }
            Op::Unknown { to, ty } => {
                self.escape(state, state.vars[self.base + to.0 as usize]);
                self.unknown(ty).into()
            }
            Op::Clobber { address } => {
                let pointer = self.value_of(state, address);
                self.clobber(state, pointer);
                self.escape(state, pointer);
                return Ok(());
            }
            Op::Call(ref call) => return self.call_unfollowed(state, call),
        };
        self.assign(state, op.target(), result);
        Ok(())
    }

    pub(super) fn assign(&mut self, state: &mut State, to: Option<Var>, term: Term) {
        if let Some(to) = to {
            state.vars[self.base + to.0 as usize] = self.keep(term);
        }
    }

    pub fn evaluate(&mut self, state: &mut State, operand: Operand) -> Term {
        match operand {
            Operand::Var(_) => {
                let value = self.value_of(state, operand);
                *self.term(value)
            }
            Operand::Const(value) => i128::from(value).into(),
            Operand::Slot(slot) => self.slot(slot).into(),
            Operand::Symbol(symbol) => {
                self.global(GlobalId { unit: self.routine().unit_index, symbol }).into()
            }
        }
    }

    /// A value of unknown type is a pointer once it is used as one.
    fn base_pointer(&mut self, state: &mut State, operand: Operand) -> Term {
        let pointer = self.evaluate(state, operand);
        if let Some(symbol) = pointer.sum.as_symbol()
            && self.meaning(symbol).control == Control::Opaque
            && matches!(self.role(symbol), Role::Number | Role::Derived { how: Derivation::Judgement, .. })
        {
            self.meanings[symbol.0 as usize].role = Role::Pointer;
        }
        pointer
    }

    /// A compiler that proves a pointer null on some path leaves just the access, at a constant, and a trap.
    fn address(&mut self, state: &mut State, operand: Operand) -> Term {
        let mut pointer = self.consume(state, operand);
        let traps = self.routine().function.blocks[self.site.block as usize].terminator == Terminator::Stop;
        if traps && matches!(operand, Operand::Const(0..4096)) && self.routine().unit.origin == Origin::Binary
        {
            pointer.note = self.note(state, What::Null(None));
        }
        pointer
    }

    pub(super) fn value_of(&mut self, state: &mut State, operand: Operand) -> Value {
        let Operand::Var(var) = operand else {
            let term = self.evaluate(state, operand);
            return self.keep(term);
        };
        let place = self.base + var.0 as usize;
        if state.vars[place] == Value::UNSET {
            let unknown = self.unknown(self.routine().function.variables[var.0 as usize].ty);
            state.vars[place] = self.keep(unknown);
        }
        state.vars[place]
    }

    /// A value on its way to a variable, memory or a parameter. A null pointer remembers where it was written.
    pub(super) fn moved(&mut self, state: &mut State, operand: Operand, ty: Type) -> Value {
        if operand == Operand::Const(0) && matches!(ty.kind, Kind::Pointer | Kind::Unknown) {
            let note = self.note(state, What::Null(None));
            return self.keep(Term { note, ..Term::default() });
        }
        self.value_of(state, operand)
    }

    pub(super) fn undefined(&mut self, ty: Type, origin: Mark) -> Sym {
        self.symbol(super::value::patterns(ty), Role::Undefined, Control::Opaque, origin)
    }

    pub(super) fn new_object(
        &mut self,
        storage: Storage,
        name: Name,
        size: Option<Linear>,
        origin: Mark,
    ) -> Sym {
        let size = size.map(|size| self.keep(size));
        self.symbol(ADDRESSES, Role::Object(Object { storage, name, size }), Control::Opaque, origin)
    }

    fn slot(&mut self, slot: SlotId) -> Sym {
        let (frame, index) = (self.frames.len() - 1, slot.0 as usize);
        self.frames[frame].slots[index].unwrap_or_else(|| {
            let declared = self.routine().function.slots[index];
            let size = declared.size.map(|size| i128::from(size).into());
            let object = self.new_object(Storage::Stack, declared.name, size, Mark::NONE);
            *self.frames[frame].slots[index].insert(object)
        })
    }

    fn declare_slot(&mut self, state: &mut State, slot: SlotId, size: Option<Operand>) -> Step {
        let size = size.map(|size| self.size_operand(state, size)).transpose()?;
        size.iter().for_each(|size| self.observe(state, &crate::rules::Event::Array { size }));
        let object = self.slot(slot);
        let origin = self.note(state, What::Declared(self.routine().function.slots[slot.0 as usize].name));
        self.meanings[object.0 as usize].origin = origin;
        let size = size.map(|size| self.keep(size.sum));
        state.replace(object, Contents { fill: Fill::Undefined(origin), size, ..Contents::default() });
        Ok(())
    }

    pub(super) fn global(&mut self, named: GlobalId) -> Sym {
        let (id, storage) = match self.program.binding(named) {
            Binding::Data { id, fixed } => (id, Storage::Global { id, fixed }),
            _ => (named, Storage::Code(named)),
        };
        self.globals.get(&id).copied().unwrap_or_else(|| {
            let size = self.program.data(id).and_then(|data| data.size).map(|size| i128::from(size).into());
            let object = self.new_object(storage, self.program.symbol(id).name, size, Mark::NONE);
            self.globals.insert(id, object);
            object
        })
    }

    fn element(&mut self, base: Term, index: Term, stride: u32) -> Term {
        let sum = match (stride, index.sum.as_constant()) {
            (0, Some(0)) => base.sum,
            (0, _) => self.member(&base.sum, &index.sum, Name::default()),
            _ => self.add_scaled(&base.sum, &index.sum, stride.into()),
        };
        let window = if stride == 0 { 0 } else { base.window };
        Term { sum, window, note: if base.note == Mark::NONE { index.note } else { base.note } }
    }

    fn field(&mut self, base: Term, name: Name, offset: Option<u32>, extent: Option<u32>) -> Term {
        let sum = match offset {
            Some(offset) => base.sum.offset(offset.into()),
            None => self.member(&base.sum, &Linear::default(), name),
        };
        let window = extent.map_or(0, |size| {
            let start = self.keep(sum);
            self.windows.push(Window { start, size, name });
            self.windows.len() as u32
        });
        Term { sum, window, note: base.note }
    }

    /// The address of a member, or of an element, whose offset is unknown.
    fn member(&mut self, address: &Linear, index: &Linear, name: Name) -> Linear {
        let Some(target) = self.target(address) else { return *address };
        // The factor keeps an index apart from the offset that it is added to.
        let position = self.or_opaque(target.offset.plus_scaled(index, 1 << 20));
        let role = Role::Member { parent: target.lane };
        let lane = self.member_symbol((target.lane, position, name), Range::new(0, 1 << 32), role);
        self.add(&target.object.into(), &lane.into())
    }

    pub(super) fn member_symbol(&mut self, key: (Sym, Linear, Name), range: Range, role: Role) -> Sym {
        self.members.get(&key).copied().unwrap_or_else(|| {
            let symbol = self.symbol(range, role, Control::Opaque, Mark::NONE);
            self.members.insert(key, symbol);
            symbol
        })
    }
}

/// A value of unknown width takes at least a byte.
fn width(ty: Type) -> Term {
    i128::from((ty.bits / 8).max(1)).into()
}
