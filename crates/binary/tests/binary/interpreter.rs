//! Runs the `ir` of machine code. Objects lie far apart, so a slot that is too small shows as a fault.

use std::collections::HashMap;

use weakspot_ir::{
    BinaryOp, Comparison, Definition, Function, Kind, Op, Operand, SymbolId, Terminator, Test, Type, Unit,
};

const SPACING: u64 = 1 << 16;
/// Stands in unknown values, and in the bits of a result that its type doesn't cover.
const JUNK: u64 = 0xa5c3_96e1_5a3c_691e;

pub struct Interpreter<'a> {
    unit: &'a Unit,
    /// The symbols, then the slots of the calls so far. Object `n` is at `(n + 1) * SPACING`.
    objects: Vec<Vec<u8>>,
}

struct Frame {
    variables: HashMap<u32, u64>,
    first_slot: usize,
}

type Result<T> = std::result::Result<T, String>;

fn address(object: usize) -> u64 {
    (object as u64 + 1) * SPACING
}

fn read(value: u64, ty: Type) -> i128 {
    let unused = 64 - ty.bits;
    if ty.kind == Kind::Signed {
        ((value << unused) as i64 >> unused).into()
    } else {
        (value << unused >> unused).into()
    }
}

fn padded(value: i128, ty: Type) -> u64 {
    read(value as u64, Type::word(ty.bits)) as u64 | JUNK.checked_shl(ty.bits.into()).unwrap_or(0)
}

impl<'a> Interpreter<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        let mut interpreter = Interpreter { unit, objects: vec![Vec::new(); unit.symbols.len()] };
        for (index, symbol) in unit.symbols.iter().enumerate() {
            let Definition::Data(data) = &symbol.definition else { continue };
            let initial = data.initial.clone().unwrap_or_default();
            interpreter.objects[index] = initial.bytes;
            interpreter.objects[index].resize(data.size.unwrap() as usize, 0);
            for (at, SymbolId(to), offset) in initial.pointers {
                let pointer = address(to as usize).wrapping_add_signed(offset);
                interpreter.store(address(index) + at, pointer, unit.pointer_bits).unwrap();
            }
        }
        interpreter
    }

    fn word(&self, value: u64) -> u64 {
        read(value, Type::word(self.unit.pointer_bits)) as u64
    }

    fn bytes(&mut self, pointer: u64, size: u64) -> Result<&mut [u8]> {
        let (pointer, size) = (self.word(pointer), self.word(size) as usize);
        let object = self.objects.get_mut(((pointer / SPACING) as usize).wrapping_sub(1));
        let bytes = object.and_then(|it| it.get_mut((pointer % SPACING) as usize..)?.get_mut(..size));
        bytes.ok_or(format!("{size} bytes at {pointer:#x} are in no object"))
    }

    fn store(&mut self, pointer: u64, value: u64, bits: u8) -> Result<()> {
        let (size, big_endian) = (usize::from(bits / 8), self.unit.big_endian);
        let bytes = self.bytes(pointer, size as u64)?;
        bytes.copy_from_slice(&value.to_le_bytes()[..size]);
        if big_endian {
            bytes.reverse();
        }
        Ok(())
    }

    fn load(&mut self, pointer: u64, bits: u8) -> Result<i128> {
        let mut bytes = self.bytes(pointer, (bits / 8).into())?.to_vec();
        if !self.unit.big_endian {
            bytes.reverse();
        }
        Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i128::from(byte)))
    }

    fn copy(&mut self, [target, source, size]: [u64; 3]) -> Result<u64> {
        let bytes = self.bytes(source, size)?.to_vec();
        self.bytes(target, size)?.copy_from_slice(&bytes);
        Ok(target)
    }

    fn fill(&mut self, [target, value, size]: [u64; 3]) -> Result<u64> {
        self.bytes(target, size)?.fill(value as u8);
        Ok(target)
    }

    pub fn call(&mut self, symbol: usize, arguments: &[u64]) -> Result<u64> {
        let symbol = self.unit.symbols.get(symbol).ok_or("a call to nowhere")?;
        match (&symbol.definition, symbol.name.as_str(), arguments) {
            (&Definition::Function(index), ..) => self.run(&self.unit.functions[index as usize], arguments),
            (_, "memcpy", &[target, source, size]) => self.copy([target, source, size]),
            (_, "memset", &[target, value, size]) => self.fill([target, value, size]),
            (_, name, _) => Err(format!("a call to {name}")),
        }
    }

    fn run(&mut self, function: &Function, arguments: &[u64]) -> Result<u64> {
        let variables =
            function.parameters.iter().map(|it| it.var.0).zip(arguments.iter().copied()).collect();
        let mut frame = Frame { variables, first_slot: self.objects.len() };
        self.objects.extend(function.slots.iter().map(|it| vec![0xee; it.size.unwrap_or(256) as usize]));
        let mut block = &function.blocks[0];
        for _ in 0..100_000 {
            for instruction in &block.instructions {
                let value = self
                    .execute(&instruction.op, &frame)
                    .map_err(|it| format!("{it}, at {:x?}", instruction.place))?;
                frame.variables.extend(instruction.op.target().map(|it| (it.0, value)));
            }
            let next = match block.terminator {
                Terminator::Jump(to) => to,
                Terminator::Branch { test, then, otherwise, .. } => {
                    if frame.holds(test) {
                        then
                    } else {
                        otherwise
                    }
                }
                Terminator::Switch { value, ty, ref cases, default } => {
                    let value = read(frame.value(value), ty) as i64;
                    cases.iter().find(|it| (it.0..=it.1).contains(&value)).map_or(default, |it| it.2)
                }
                Terminator::Return(value) => {
                    self.objects.truncate(frame.first_slot);
                    return Ok(value.map_or(JUNK, |it| frame.value(it)));
                }
                Terminator::Fork { .. } | Terminator::Stop => break,
            };
            block = &function.blocks[next.0 as usize];
        }
        Err(format!("{} doesn't return", function.name))
    }

    fn execute(&mut self, op: &Op, frame: &Frame) -> Result<u64> {
        let value = |operand| frame.value(operand);
        Ok(match *op {
            Op::Copy { from, .. } => value(from),
            Op::Binary { op, ty, left, right, .. } => {
                padded(binary(op, read(value(left), ty), read(value(right), ty))?, ty)
            }
            Op::Compare { test, .. } => frame.holds(test).into(),
            Op::Convert { from, source, target, .. } => padded(read(value(from), source), target),
            Op::Load { address, ty, .. } => padded(self.load(value(address), ty.bits)?, ty),
            Op::Store { address, value: stored, ty } => {
                self.store(value(address), value(stored), ty.bits).map(|()| 0)?
            }
            Op::CopyBytes { target, source, size } => self.copy([target, source, size].map(value))?,
            Op::FillBytes { target, value: byte, size } => self.fill([target, byte, size].map(value))?,
            Op::Call(ref call) => {
                let arguments: Vec<_> = call.arguments.iter().map(|it| value(it.value)).collect();
                self.call(((self.word(value(call.callee)) / SPACING) as usize).wrapping_sub(1), &arguments)?
            }
            _ => JUNK,
        })
    }
}

fn binary(op: BinaryOp, left: i128, right: i128) -> Result<i128> {
    Ok(match op {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mul => left.wrapping_mul(right),
        BinaryOp::Div => left.checked_div(right).ok_or("a division by zero")?,
        BinaryOp::Rem => left.checked_rem(right).ok_or("a division by zero")?,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::Shl => left << (right as u64).min(64),
        BinaryOp::Shr => left >> (right as u64).min(64),
    })
}

impl Frame {
    fn value(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Var(var) => self.variables.get(&var.0).copied().unwrap_or(JUNK),
            Operand::Const(value) => value as u64,
            Operand::Slot(slot) => address(self.first_slot + slot.0 as usize),
            Operand::Symbol(symbol) => address(symbol.0 as usize),
        }
    }

    fn holds(&self, test: Test) -> bool {
        let (left, right) = (read(self.value(test.left), test.ty), read(self.value(test.right), test.ty));
        match test.comparison {
            Comparison::Equal => left == right,
            Comparison::NotEqual => left != right,
            Comparison::Less => left < right,
            Comparison::LessOrEqual => left <= right,
        }
    }
}
