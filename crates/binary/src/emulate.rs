//! Runs machine code on made-up inputs, step by step, to see what it does. Nothing runs on the real CPU.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::cpu::Start;
use crate::decode::{Decoded, Decoder, Part, Pending, Step, Storage, Value};
use crate::operation::{Operation, mask};

/// Memory that no image uses, for the stack and for the inputs.
pub(crate) const SCRATCH: Range<u64> = 0x7e00_0000..0x7e02_0000;
const STACK_TOP: u64 = SCRATCH.end - 0x100;
const CALLER: u64 = SCRATCH.end;
const DEEPEST_CALL: usize = 16;

#[derive(Clone)]
pub(crate) struct Emulator<'a> {
    decoder: &'a Decoder<'a>,
    decoded: FxHashMap<u64, Arc<Decoded>>,
    pending: Pending,
    cells: Vec<u64>,
    /// Every byte that was written.
    pub memory: FxHashMap<u64, u8>,
    /// Memory outside the image and the scratch space that may be used too.
    pub heap: Range<u64>,
    /// The instructions that it may still run.
    pub budget: u32,
    /// Whether the CPU's own division was used.
    pub divided: bool,
}

impl<'a> Emulator<'a> {
    pub fn new(decoder: &'a Decoder<'a>) -> Self {
        let (decoded, pending, memory) = Default::default();
        let cells = vec![0; decoder.machine.cell_count()];
        Emulator { decoder, decoded, pending, cells, memory, heap: 0..0, budget: 0, divided: false }
    }

    /// Calls a function, and returns its first two results. `None` if it goes wrong, or goes on too long.
    pub fn call(&mut self, function: u64, arguments: &[u64]) -> Option<[u64; 2]> {
        let (machine, cpu) = (self.decoder.machine, self.decoder.image.cpu);
        let registers = &machine.arguments[cpu.convention.private_arguments.len()..];
        let first_on_stack = STACK_TOP + cpu.convention.reserved_stack as u64;
        for (position, &argument) in arguments.iter().enumerate() {
            match registers.get(position) {
                Some(&register) => self.write(register, argument, &mut Vec::new()),
                None => self.store(
                    first_on_stack + ((position - registers.len()) * cpu.word()) as u64,
                    cpu.word(),
                    argument,
                )?,
            }
        }
        for &(register, start) in &machine.entry {
            let value = match start {
                Start::Zero => 0,
                Start::GlobalPointer => self.decoder.image.global_pointer.unwrap_or(0),
                Start::OwnAddress => function,
            };
            self.write(register, value, &mut Vec::new());
        }
        let top = STACK_TOP - cpu.pushed() as u64;
        self.write(machine.stack_pointer, top, &mut Vec::new());
        match machine.link {
            Some(link) => self.write(link, CALLER, &mut Vec::new()),
            None => self.store(top, cpu.word(), CALLER)?,
        }
        self.run(function, CALLER, 0)?;
        Some([0, 1].map(|index| self.register(machine.results[index])))
    }

    pub fn register(&self, part: Part) -> u64 {
        self.read(part.into(), &[])
    }

    fn read(&self, value: Value, temporaries: &[u64]) -> u64 {
        let part = match value {
            Value::Const { value, .. } => return value,
            Value::Part(part) => part,
        };
        let whole = match part.storage {
            Storage::Cell(cell) => self.cells[usize::from(cell)],
            Storage::Temporary(index) => temporaries.get(usize::from(index)).copied().unwrap_or(0),
        };
        whole >> part.shift & mask(part.bits)
    }

    fn write(&mut self, to: Part, value: u64, temporaries: &mut Vec<u64>) {
        let whole = match to.storage {
            Storage::Cell(cell) => &mut self.cells[usize::from(cell)],
            Storage::Temporary(index) => {
                temporaries.resize(temporaries.len().max(usize::from(index) + 1), 0);
                &mut temporaries[usize::from(index)]
            }
        };
        *whole = *whole & !(mask(to.bits) << to.shift) | (value & mask(to.bits)) << to.shift;
    }

    fn is_spare(&self, address: u64) -> bool {
        SCRATCH.contains(&address) || self.heap.contains(&address)
    }

    fn byte(&self, address: u64) -> Option<u8> {
        let image = self.decoder.image;
        let initial = || image.bytes(address).first().copied();
        let zero = || (self.is_spare(address) || image.segment(address).is_some()).then_some(0);
        self.memory.get(&address).copied().or_else(initial).or_else(zero)
    }

    fn load(&self, address: u64, size: usize) -> Option<u64> {
        let mut bytes = [0; 8];
        for (byte, offset) in bytes[..size].iter_mut().zip(0..) {
            *byte = self.byte(address.wrapping_add(offset))?;
        }
        Some(self.decoder.image.cpu.number(&bytes[..size]))
    }

    fn store(&mut self, address: u64, size: usize, value: u64) -> Option<()> {
        let image = self.decoder.image;
        (self.is_spare(address) || image.segment(address)?.writable).then_some(())?;
        for index in 0..size {
            let place = if image.cpu.big_endian { size - 1 - index } else { index };
            self.memory.insert(address.wrapping_add(place as u64), (value >> (8 * index)) as u8);
        }
        Some(())
    }

    fn spend(&mut self, cost: u64) -> Option<()> {
        self.budget = self.budget.checked_sub(cost.try_into().ok()?)?;
        Some(())
    }

    fn fetch(&mut self, address: u64) -> Option<Arc<Decoded>> {
        if let Some(decoded) = self.decoded.get(&address) {
            return Some(decoded.clone());
        }
        let decoded = self.decoder.decode(address, self.pending.at(address))?;
        self.pending.add(&decoded.settings);
        self.decoded.insert(address, decoded.clone());
        Some(decoded)
    }

    /// Runs from `address` until a return, or a jump to `back`.
    fn run(&mut self, mut address: u64, back: u64, depth: usize) -> Option<()> {
        let (cpu, mut temporaries) = (self.decoder.image.cpu, Vec::new());
        while cpu.plain(address) != cpu.plain(back) {
            self.spend(1)?;
            let decoded = self.fetch(address).filter(|it| it.understood && depth < DEEPEST_CALL)?;
            let (mut at, mut next) = (0, address.wrapping_add(decoded.length.into()));
            while let Some(&step) = decoded.steps.get(at) {
                at += 1;
                match step {
                    Step::Skip { condition, to } if self.read(condition, &temporaries) != 0 => at = to.into(),
                    Step::Jump { target } => {
                        // ARM's computed jumps stay in their mode.
                        let stays = target.constant().is_none() && cpu.mode_of(address) == 1;
                        let target = self.read(target, &temporaries);
                        let is_near = target.abs_diff(address) < 4096 && target.abs_diff(address) > 4;
                        (next, at) = (target | u64::from(stays && is_near), decoded.steps.len());
                    }
                    Step::Call { target } => self.run(self.read(target, &temporaries), next, depth + 1)?,
                    Step::Return { .. } => return Some(()),
                    _ => self.step(step, &mut temporaries)?,
                }
            }
            address = next;
        }
        Some(())
    }

    fn step(&mut self, step: Step, temporaries: &mut Vec<u64>) -> Option<()> {
        let read = |value: Value| self.read(value, temporaries);
        let result = match step {
            Step::Convert { to, from, sign } => sign.convert(read(from), from.bits(), to.bits),
            Step::Compute { operation, left, right, .. } => {
                let result = operation.apply(read(left), read(right), left.bits())?;
                self.divided |= matches!(operation, Operation::Div(_) | Operation::Rem(_));
                result
            }
            Step::Load { to, address } => self.load(read(address), usize::from(to.bits / 8))?,
            Step::Store { address, value } => {
                return self.store(read(address), usize::from(value.bits() / 8), read(value));
            }
            Step::Copy { target, source, size } => {
                let [target, source, size] = [target, source, size].map(|it| read(it.into()));
                self.spend(size)?;
                return (0..size).try_for_each(|it| {
                    self.store(target.wrapping_add(it), 1, self.load(source.wrapping_add(it), 1)?)
                });
            }
            Step::Fill { target, value, size } => {
                let ([target, pattern, size], unit) =
                    ([target, value, size].map(|it| read(it.into())), usize::from(value.bits / 8));
                self.spend(size)?;
                return (0..size)
                    .step_by(unit)
                    .try_for_each(|it| self.store(target.wrapping_add(it), unit, pattern));
            }
            Step::Length { text, .. } => {
                let text = read(text.into());
                (0..self.budget.into())
                    .find(|&it| self.byte(text.wrapping_add(it)).is_none_or(|byte| byte == 0))?
            }
            Step::Trap => return None,
            _ => 0,
        };
        step.target().into_iter().for_each(|to| self.write(to, result, temporaries));
        Some(())
    }
}
