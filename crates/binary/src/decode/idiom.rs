//! Instructions that a CPU's file recognises for itself, and their steps.

use super::{Machine, Part, Step, Value};
use crate::cpu::Cpu;
use crate::operation::{Operation, Sign};

type Register = &'static str;

pub(crate) enum Idiom {
    /// Copies `count` elements of `unit` bytes, and moves the pointers past them.
    Copy {
        target: Register,
        source: Register,
        count: Register,
        unit: u64,
    },
    Fill {
        target: Register,
        value: Register,
        count: Register,
        unit: u64,
    },
    /// Moves past a string and its terminator, and counts down as many.
    Length {
        text: Register,
        count: Register,
    },
    Set {
        register: Register,
        value: u64,
    },
    JumpThrough {
        slot: u64,
    },
    /// The callee sees `arguments` as the convention's, and the caller keeps its own.
    WindowedCall {
        callee: Callee,
        arguments: &'static [Register],
    },
    /// Jumps past `table` by twice its entry at `index`, which is `size` bytes wide.
    Switch {
        table: u64,
        index: Register,
        size: u8,
        sign: Sign,
    },
    Trap,
}

pub(crate) enum Callee {
    At(u64),
    In(Register),
}

impl Idiom {
    pub(super) fn steps(&self, machine: &Machine, cpu: &Cpu) -> Vec<Step> {
        let register = |name| machine.register(name);
        let constant = |value| Value::Const { value, bits: cpu.bits };
        let size = Part::temporary(0, cpu.bits);
        let compute =
            |to, operation, left: Part, right| Step::Compute { to, operation, left: left.into(), right };
        let advance = |pointer| compute(register(pointer), Operation::Add, register(pointer), size.into());
        let measure = |count, unit| compute(size, Operation::Mul, register(count), constant(unit));
        match *self {
            Idiom::Copy { target, source, count, unit } => vec![
                measure(count, unit),
                Step::Copy { target: register(target), source: register(source), size },
                advance(target),
                advance(source),
                Step::copy(register(count), constant(0)),
            ],
            Idiom::Fill { target, value, count, unit } => vec![
                measure(count, unit),
                Step::Fill {
                    target: register(target),
                    value: Part { bits: unit as u8 * 8, ..register(value) },
                    size,
                },
                advance(target),
                Step::copy(register(count), constant(0)),
            ],
            Idiom::Length { text, count } => vec![
                Step::Length { to: size, text: register(text) },
                compute(size, Operation::Add, size, constant(1)),
                advance(text),
                compute(register(count), Operation::Sub, register(count), size.into()),
            ],
            Idiom::Set { register: name, value } => vec![Step::copy(register(name), constant(value))],
            Idiom::JumpThrough { slot } => {
                vec![Step::Load { to: size, address: constant(slot) }, Step::Jump { target: size.into() }]
            }
            Idiom::WindowedCall { ref callee, arguments } => {
                let callee = match *callee {
                    Callee::At(address) => constant(address),
                    Callee::In(name) => register(name).into(),
                };
                windowed_call(machine, callee, arguments.iter().map(|name| register(name)).collect())
            }
            Idiom::Switch { table, index, size: width, sign } => {
                let entry = Part::temporary(1, width * 8);
                vec![
                    measure(index, width.into()),
                    compute(size, Operation::Add, size, constant(cpu.plain(table))),
                    Step::Load { to: entry, address: size.into() },
                    Step::Convert { to: size, from: entry.into(), sign },
                    compute(size, Operation::Mul, size, constant(2)),
                    compute(size, Operation::Add, size, constant(table)),
                    Step::Jump { target: size.into() },
                ]
            }
            Idiom::Trap => vec![Step::Trap],
        }
    }
}

fn windowed_call(machine: &Machine, callee: Value, outgoing: Vec<Part>) -> Vec<Step> {
    let own: Vec<_> = machine.arguments.iter().copied().chain([machine.stack_pointer]).collect();
    let temporary = |index: usize| Part::temporary(index as u16, machine.cpu.bits);
    let mut steps: Vec<_> = own.iter().enumerate().map(|(at, &it)| Step::copy(temporary(at), it)).collect();
    let target = if callee.constant().is_some() { callee } else { temporary(own.len()).into() };
    steps.push(Step::copy(temporary(own.len()), callee));
    steps.extend(machine.arguments.iter().zip(&outgoing).map(|(&to, &from)| Step::copy(to, from)));
    steps.push(Step::Call { target });
    steps.extend(outgoing.iter().zip(&machine.results).map(|(&to, &from)| Step::copy(to, from)));
    let restored = own.iter().enumerate().filter(|(_, it)| !outgoing.contains(it));
    steps.extend(restored.map(|(at, &it)| Step::copy(it, temporary(at))));
    steps
}
