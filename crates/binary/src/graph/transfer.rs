//! What each step does to the state.

use super::build::Builder;
use super::state::Held;
use super::{CallSite, Effect, Ending, FrameAccess, Id, Node};
use crate::decode::{Part, Step, Storage, Value};
use crate::operation::Operation;
use crate::recover::Exit;

/// The most words of the stack that a call is given.
const STACK_ARGUMENTS: i64 = 14;

impl Builder<'_> {
    /// Runs a block. Returns how it ends, and the depth of the stack there.
    pub(super) fn run(&mut self, index: usize) -> (Ending, Option<i64>) {
        let (body, cpu) = (self.body, self.image.cpu);
        let stack_pointer = self.machine.stack_pointer.storage;
        for piece in body.pieces_of(index) {
            self.graph.place = cpu.plain(piece.address);
            let accesses = self.graph.frame_accesses.len();
            piece.steps().iter().for_each(|&step| self.step(step));
            if self.graph.frame_accesses.len() > accesses {
                let pushed =
                    piece.steps().iter().any(|it| it.target().is_some_and(|to| to.storage == stack_pointer));
                self.graph.frame_accesses[accesses..].iter_mut().for_each(|access| access.pushed = pushed);
            }
        }
        let top = self.read(self.machine.stack_pointer.into());
        let height = self.graph.frame_offset(top);
        let depth = height.map(|it| it.wrapping_add(cpu.pushed()));
        let ending = match body.blocks[index].exit {
            Exit::Goto(_) | Exit::Stop | Exit::Invalid | Exit::Trap => Ending::Plain,
            Exit::Branch { condition, .. } => self.branch(condition, top),
            Exit::Table { target, .. } => Ending::Jump(self.read(target)),
            Exit::Return => return (self.finish(None), height),
            Exit::Leave(target) => self.leave(target, depth),
            Exit::FallInto(value) => self.leave(Value::Const { value, bits: cpu.bits }, depth),
        };
        (ending, depth)
    }

    fn branch(&mut self, condition: Value, top: Id) -> Ending {
        let condition = self.read(condition);
        // A loop that probes the stack a page at a time ends with the stack pointer at its limit.
        if let Node::Binary(Operation::Equal | Operation::NotEqual, left, right) = self.graph.node(condition)
            && let (Some(a), Some(b)) = (self.graph.frame_offset(left), self.graph.frame_offset(right))
            && top == if a > b { left } else { right }
            && a.abs_diff(b).is_multiple_of(4096)
        {
            self.write(self.machine.stack_pointer, if a > b { right } else { left });
            return Ending::Branch(self.graph.unknown(8));
        }
        Ending::Branch(condition)
    }

    fn finish(&mut self, tail: Option<u32>) -> Ending {
        Ending::Return { value: self.read(self.machine.results[0].into()), tail }
    }

    fn leave(&mut self, target: Value, depth: Option<i64>) -> Ending {
        let target = self.read(target);
        let unmasked = self.graph.constant_operand(target, Operation::And).map_or(target, |it| it.0);
        match self.graph.node(unmasked) {
            Node::Entry(cell) if self.machine.link.is_some_and(|it| it.storage == Storage::Cell(cell)) => {
                self.finish(None)
            }
            _ if depth == Some(0) => {
                self.call(target);
                self.finish(Some(self.graph.calls.len() as u32 - 1))
            }
            _ => Ending::Jump(target),
        }
    }

    fn read(&mut self, value: Value) -> Id {
        match value {
            Value::Const { value, bits } => self.graph.number(value, bits),
            Value::Part(part) => {
                let whole = self.whole(part);
                if part.is_whole() { whole } else { self.graph.extract(whole, part.shift, part.bits) }
            }
        }
    }

    fn whole(&mut self, part: Part) -> Id {
        if matches!(part.storage, Storage::Temporary(index) if usize::from(index) >= self.body.temporaries) {
            return self.graph.unknown(part.whole);
        }
        let index = self.locate(part);
        let value = self.get(index).value();
        // A temporary that its instruction hasn't set holds another's leavings.
        if self.graph.bits(value) == part.whole { value } else { self.graph.unknown(part.whole) }
    }

    fn write(&mut self, to: Part, value: Id) {
        let mut value = self.graph.resize(value, to.bits);
        if !to.is_whole() {
            let whole = self.whole(to);
            value = self.graph.insert(whole, value, to.shift);
        }
        if to.storage == self.machine.stack_pointer.storage {
            value = self.moved_stack(value);
        } else if let Some(result) = self.machine.results.iter().position(|it| it.storage == to.storage) {
            self.graph.results_written |= 1 << result;
        }
        let index = self.locate(to);
        self.set(index, value);
    }

    fn moved_stack(&mut self, value: Id) -> Id {
        let base = self.graph.constant_operand(value, Operation::Add).map_or(value, |it| it.0);
        match self.graph.node(base) {
            Node::Frame(offset) => self.graph.deepest = self.graph.deepest.min(offset),
            Node::Dynamic(_) | Node::Phi(_) => {}
            _ => return self.graph.push(Node::Dynamic(self.graph.len() as u32), self.graph.bits(value)),
        }
        value
    }

    fn step(&mut self, step: Step) {
        match step {
            Step::Convert { to, from, sign } => {
                let from = self.read(from);
                let mut value = self.graph.convert(sign, from, to.bits);
                if to.bits == 32 && self.graph.bits(from) > 32 {
                    value = self.graph.as_division(value);
                }
                self.write(to, value);
            }
            Step::Compute { to, operation, left, right } => {
                let (left, right) = (self.read(left), self.read(right));
                let value = self.graph.binary(operation, left, right);
                self.write(to, value);
            }
            Step::Unknown { to } => {
                let value = self.graph.unknown(to.bits);
                self.write(to, value);
            }
            Step::Load { to, address } => {
                let address = self.read(address);
                let value = self.load(address, to.bits);
                self.write(to, value);
            }
            Step::Store { address, value } => {
                let (address, value) = (self.read(address), self.read(value));
                self.store(address, value);
            }
            Step::Copy { target, source, size } => {
                let [target, source, size] = [target, source, size].map(|it| self.read(it.into()));
                self.change_memory(Effect::Copy { target, source, size });
            }
            Step::Fill { target, value, size } => {
                let [target, value, size] = [target, value, size].map(|it| self.read(it.into()));
                self.change_memory(Effect::Fill { target, value, size });
            }
            Step::Length { to, text } => {
                let node = Node::Length { text: self.read(text.into()), memory: self.graph.unknown(8) };
                let length = self.fetch(node, to.bits);
                self.write(to, length);
            }
            Step::Call { target } => {
                let target = self.read(target);
                self.call(target);
            }
            // These end a block, and are its exit.
            Step::Skip { .. } | Step::Jump { .. } | Step::Return { .. } | Step::Trap => {}
        }
    }

    fn fetch(&mut self, node: Node, bits: u8) -> Id {
        let value = self.graph.intern(node, bits);
        self.graph.effects.push((self.graph.place, Effect::Read(value)));
        value
    }

    fn change_memory(&mut self, effect: Effect) {
        self.graph.effects.push((self.graph.place, effect));
        let memory = self.graph.unknown(8);
        self.set(self.body.temporaries, memory);
    }

    /// The location of the stack cell at `address`, noting the access.
    fn cell(&mut self, address: Id, bits: u8, stored: Option<Id>) -> Option<usize> {
        let (offset, size) = (self.graph.frame_offset(address)?, bits / 8);
        self.graph.frame_accesses.push(FrameAccess { offset, size, stored, pushed: false });
        self.locate_cell(offset, size)
    }

    fn load(&mut self, address: Id, bits: u8) -> Id {
        let mut memory = self.get(self.body.temporaries).value();
        if let Some(constant) = self.graph.constant(address) {
            if let Some(value) = self.image.constant(constant, usize::from(bits / 8)) {
                self.graph.folded.push(constant..constant + u64::from(bits / 8));
                return self.graph.number(value, bits);
            } else if self.image.segment(constant).is_none() {
                // A device's register may change at any time.
                memory = self.graph.unknown(8);
            }
        }
        let Some(cell) = self.cell(address, bits, None) else {
            return self.fetch(Node::Load { address, memory }, bits);
        };
        if self.graph.node(self.get(cell).value()) == Node::Undefined {
            let value = self.graph.unknown(bits);
            self.set(cell, value);
        }
        self.get(cell).value()
    }

    fn store(&mut self, address: Id, value: Id) {
        if let Some((low, high)) = self.graph.halves(value) {
            let second = self.graph.with_constant(Operation::Add, address, 4);
            let (first_half, second_half) = if self.image.cpu.big_endian { (high, low) } else { (low, high) };
            self.store(address, first_half);
            return self.store(second, second_half);
        }
        match self.cell(address, self.graph.bits(value), Some(value)) {
            Some(cell) => self.set(cell, value),
            None => self.change_memory(Effect::Store { address, value }),
        }
    }

    /// What each position of an argument holds, and how many of the convention's were set for this call.
    fn arguments(&mut self, top: Id) -> (Vec<Id>, u8) {
        let cpu = self.image.cpu;
        let (private, word) = (cpu.convention.private_arguments.len(), cpu.word() as u8);
        let locate = |builder: &mut Self, &part| {
            let index = builder.locate(part);
            builder.get(index)
        };
        let mut held: Vec<_> = self.machine.arguments.iter().map(|part| locate(self, part)).collect();
        let mut prepared = held[private..].iter().rposition(|it| it.is_fresh()).map_or(0, |last| last + 1);
        let base = self
            .graph
            .frame_offset(top)
            .map(|it| it.wrapping_add(cpu.pushed() + cpu.convention.reserved_stack));
        for offset in base
            .iter()
            .flat_map(|base| (0..STACK_ARGUMENTS).map(|it| base.wrapping_add(it * i64::from(word))))
        {
            // An argument narrower than a word may be stored as such.
            let cells =
                [word, 4, 2, 1].map(|size| self.locations.stack.get(&(offset, size)).map(|&it| self.get(it)));
            let mut cells = cells.into_iter().flatten();
            let found = cells.clone().find(|it| it.is_fresh()).or_else(|| cells.next());
            let found = found.unwrap_or_else(|| Held::new(self.incoming(offset, word), false));
            let is_argument = found.is_fresh() && !matches!(self.graph.node(found.value()), Node::Entry(_));
            prepared += usize::from(is_argument && private + prepared == held.len());
            held.push(found);
        }
        let mut values: Vec<_> = held.into_iter().map(Held::value).collect();
        values.truncate(
            values.iter().rposition(|&it| self.graph.node(it) != Node::Undefined).map_or(0, |last| last + 1),
        );
        (values, prepared as u8)
    }

    /// A callee is taken to keep every register but its results: no caller reads one that it doesn't keep.
    fn call(&mut self, target: Id) {
        let (machine, cpu) = (self.machine, self.image.cpu);
        let top = self.read(machine.stack_pointer.into());
        let (values, prepared) = self.arguments(top);
        if self.surroundings.in_object(0).is_none() {
            self.forget_pointees(
                &values[..values.len().min(cpu.convention.private_arguments.len() + usize::from(prepared))],
            );
        }
        let (call, callee) = (self.graph.calls.len() as u32, self.graph.constant(target));
        self.change_memory(Effect::Call(call));
        self.state.age();
        let written = self.graph.results_written;
        let mut results = [target; 2];
        for (index, &part) in machine.results.iter().enumerate() {
            let before = self.read(part.into());
            let result = self.graph.push(Node::Result { call, index: index as u8, before }, part.bits);
            if let Some(kept) = results.get_mut(index) {
                *kept = result;
            }
            if !callee.is_some_and(|it| self.surroundings.keeps(it, index)) {
                self.write(part, result);
                let location = self.locate(part);
                self.state.set(location, Held::new(self.get(location).value(), index == 0), &self.locations);
            }
        }
        self.graph.results_written = written;
        self.graph.calls.push(CallSite { place: self.graph.place, target, values, prepared, results });
        let popped = cpu.pushed() + callee.map_or(0, |it| self.surroundings.pops(it));
        let top = self.graph.with_constant(Operation::Add, top, popped as u64);
        self.write(machine.stack_pointer, top);
    }

    /// Until the frame is laid out every cell is followed, but not past a call that is given its address.
    fn forget_pointees(&mut self, arguments: &[Id]) {
        let offsets: Vec<_> = arguments.iter().filter_map(|&it| self.graph.frame_offset(it)).collect();
        for (offset, size) in offsets.into_iter().flat_map(|offset| [1, 2, 4, 8].map(|size| (offset, size))) {
            if let Some(&cell) = self.locations.stack.get(&(offset, size)) {
                let value = self.graph.unknown(size * 8);
                self.set(cell, value);
            }
        }
    }
}
