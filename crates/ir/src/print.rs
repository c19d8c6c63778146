//! A unit as text, for snapshots and debugging.

use std::fmt::{Display, Formatter, Result};

use crate::{Comparison, Definition, Function, Kind, Op, Operand, Terminator, Test, Type, Unit, Var};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let letter = match self.kind {
            Kind::Signed => 'i',
            Kind::Unsigned => 'u',
            Kind::Pointer => 'p',
            Kind::Float => 'f',
            Kind::Unknown => 'w',
        };
        write!(f, "{letter}{}", self.bits)
    }
}

impl Display for Unit {
    fn fmt(&self, f: &mut Formatter) -> Result {
        self.functions.iter().try_for_each(|function| Printer { unit: self, function }.fmt(f))
    }
}

struct Printer<'a> {
    unit: &'a Unit,
    function: &'a Function,
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let parameters: Vec<_> = self.function.parameters.iter().map(|it| self.var(it.var)).collect();
        writeln!(f, "fn {}({})", self.function.name, parameters.join(", "))?;
        for slot in &self.function.slots {
            writeln!(f, "  slot {}: {:?}", slot.name, slot.size)?;
        }
        for (index, block) in self.function.blocks.iter().enumerate() {
            writeln!(f, " b{index}:")?;
            for instruction in &block.instructions {
                writeln!(f, "  {}", self.op(&instruction.op))?;
            }
            writeln!(f, "  {}", self.terminator(&block.terminator))?;
        }
        Ok(())
    }
}

impl Printer<'_> {
    fn var(&self, var: Var) -> String {
        match self.function.variables[var.0 as usize].name {
            Some(name) => name.to_string(),
            None => format!("t{}", var.0),
        }
    }

    fn operand(&self, operand: &Operand) -> String {
        match *operand {
            Operand::Var(var) => self.var(var),
            Operand::Const(value) => value.to_string(),
            Operand::Slot(slot) => format!("&{}", self.function.slots[slot.0 as usize].name),
            Operand::Symbol(id) => {
                let symbol = &self.unit.symbols[id.0 as usize];
                match &symbol.definition {
                    Definition::Data(data) if symbol.name.is_empty() => {
                        let bytes = data.initial.as_ref().map_or(&[][..], |initial| &initial.bytes);
                        format!("\"{}\"", bytes.escape_ascii())
                    }
                    _ => format!("@{}", symbol.name),
                }
            }
        }
    }

    fn test(&self, test: &Test) -> String {
        let sign = match test.comparison {
            Comparison::Equal => "==",
            Comparison::NotEqual => "!=",
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
        };
        format!("{} {sign}{} {}", self.operand(&test.left), test.ty, self.operand(&test.right))
    }

    fn op(&self, op: &Op) -> String {
        let show = |operand| self.operand(operand);
        let action = match op {
            Op::Copy { from, .. } => show(from),
            Op::Binary { op, ty, left, right, .. } => format!("{op:?}.{ty} {}, {}", show(left), show(right)),
            Op::Compare { test, .. } => self.test(test),
            Op::Convert { from, source, target, .. } => format!("{} {source} as {target}", show(from)),
            Op::Offset { base, index, stride, .. } => format!("{} + {} * {stride}", show(base), show(index)),
            Op::Distance { left, right, stride, .. } => {
                format!("({} - {}) / {stride}", show(left), show(right))
            }
            Op::Field { base, name, offset, extent, .. } => {
                format!("&{}->{name} at {offset:?} extent {extent:?}", show(base))
            }
            Op::CheckIndex { index, count, array, .. } => {
                format!("check {array}[{}] of {count}", show(index))
            }
            Op::SizeOf { name, .. } => format!("sizeof {name}"),
            Op::Load { address, ty, .. } => format!("load.{ty} {}", show(address)),
            Op::Store { address, value, ty } => format!("store.{ty} {}, {}", show(address), show(value)),
            Op::CopyBytes { target, source, size } => {
                format!("copy {}, {}, {}", show(target), show(source), show(size))
            }
            Op::FillBytes { target, value, size } => {
                format!("fill {}, {}, {}", show(target), show(value), show(size))
            }
            Op::Call(call) => {
                let arguments: Vec<_> = call.arguments.iter().map(|argument| show(&argument.value)).collect();
                format!("call {}({})", show(&call.callee), arguments.join(", "))
            }
            Op::Declare { .. } => "undefined".to_owned(),
            Op::DeclareSlot { slot, size } => {
                let size = size.as_ref().map(show).unwrap_or_default();
                format!("declare {}[{size}]", self.function.slots[slot.0 as usize].name)
            }
            Op::Unknown { ty, .. } => format!("unknown.{ty}"),
            Op::Clobber { address } => format!("clobber {}", show(address)),
        };
        match op.target() {
            Some(to) => format!("{} = {action}", self.var(to)),
            None => action,
        }
    }

    fn terminator(&self, terminator: &Terminator) -> String {
        match terminator {
            Terminator::Jump(to) => format!("jump b{}", to.0),
            Terminator::Branch { test, then, otherwise, .. } => {
                format!("if {} then b{} else b{}", self.test(test), then.0, otherwise.0)
            }
            Terminator::Switch { value, cases, default, .. } => {
                let cases: String =
                    cases.iter().map(|(low, high, to)| format!("{low}..{high} b{}, ", to.0)).collect();
                format!("switch {}: {cases}else b{}", self.operand(value), default.0)
            }
            Terminator::Fork { main, side } => format!("jump b{}, aside b{}", main.0, side.0),
            Terminator::Return(Some(value)) => format!("return {}", self.operand(value)),
            Terminator::Return(None) => "return".to_owned(),
            Terminator::Stop => "stop".to_owned(),
        }
    }
}
