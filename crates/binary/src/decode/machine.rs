//! A loaded SLEIGH specification.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rustc_hash::FxHashMap;
use sleigh::{CompiledSpec, ContextBytes, ContextScope, FieldId, Instruction, SpaceId, Varnode};

use super::translate::Translator;
use super::{Cell, Decoded, Part, Step, Storage, tidy};
use crate::cpu::Cpu;

/// A context field and its value.
pub(crate) type Setting = (FieldId, u64);

/// More than the longest instruction with its delay slot.
const WINDOW: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: u64,
    pub size: u8,
    pub scratch: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum UserOperation {
    Trap,
    SystemCall,
    Other,
}

pub(crate) struct Machine {
    pub cpu: &'static Cpu,
    pub(super) spec: CompiledSpec,
    contexts: [ContextBytes; 2],
    mode: Option<FieldId>,
    pub(super) register_space: SpaceId,
    pub(super) cells: Vec<Span>,
    /// The cell of each byte of the register space.
    pub(super) cell_at: FxHashMap<u64, Cell>,
    pub(super) user_operations: Vec<UserOperation>,
    pub stack_pointer: Part,
    pub link: Option<Part>,
    /// The private ones, then the convention's.
    pub arguments: Vec<Part>,
    pub results: Vec<Part>,
    pub entry: Vec<(Part, crate::cpu::Start)>,
}

impl Machine {
    pub fn load(cpu: &'static Cpu) -> Machine {
        let bytes = zstd::decode_all(cpu.specification).expect("the build compressed it");
        let (spec, _): (CompiledSpec, _) =
            bincode::serde::decode_from_slice(&bytes, bincode::config::standard())
                .expect("the build encoded it");
        let field = |name| spec.field(name).expect("a field of the specification").id;
        let contexts = [0, 1].map(|mode| {
            let mut context = spec.new_context();
            for (name, value) in cpu.context.iter().copied().chain(cpu.mode.map(|name| (name, mode))) {
                spec.set_context_field(&mut context, field(name), value).expect("a context field");
            }
            context
        });
        let user_operation = |name| match name {
            _ if cpu.traps.contains(&name) => UserOperation::Trap,
            _ if name == cpu.system_call => UserOperation::SystemCall,
            _ => UserOperation::Other,
        };
        let convention = &cpu.convention;
        let mut machine = Machine {
            cpu,
            contexts,
            mode: cpu.mode.map(field),
            register_space: spec.register(convention.stack_pointer).expect("a register").space(),
            cells: Vec::new(),
            cell_at: FxHashMap::default(),
            user_operations: spec.pcode_ops().map(user_operation).collect(),
            stack_pointer: Part::temporary(0, 0),
            link: None,
            arguments: Vec::new(),
            results: Vec::new(),
            entry: Vec::new(),
            spec,
        };
        machine.divide_registers();
        let all = |names: &[&str]| names.iter().map(|name| machine.register(name)).collect::<Vec<_>>();
        Machine {
            stack_pointer: machine.register(convention.stack_pointer),
            link: convention.link.map(|name| machine.register(name)),
            arguments: [all(convention.private_arguments), all(convention.arguments)].concat(),
            results: all(convention.results),
            entry: convention.entry.iter().map(|&(name, start)| (machine.register(name), start)).collect(),
            ..machine
        }
    }

    /// Cuts the register space into cells: the widest registers first, in pieces of eight bytes.
    fn divide_registers(&mut self) {
        let mut registers: Vec<_> =
            self.spec.registers().filter(|it| it.space() == self.register_space).collect();
        // A pair of general registers that has a name of its own must not become one cell.
        let general = self.spec.register(self.cpu.convention.stack_pointer).map_or(0, |it| it.offset());
        let is_pair = |offset: usize, size| offset.abs_diff(general) < 128 && size > self.cpu.word();
        registers.retain(|it| !is_pair(it.offset(), it.size()));
        registers.sort_by_key(|it| std::cmp::Reverse(it.size()));
        for register in registers {
            let end = (register.offset() + register.size()) as u64;
            for start in (register.offset() as u64..end).step_by(8) {
                let bytes = start..end.min(start + 8);
                if !bytes.clone().any(|byte| self.cell_at.contains_key(&byte)) {
                    let (size, scratch) =
                        ((bytes.end - start) as u8, self.cpu.scratch.contains(&register.name()));
                    self.cell_at.extend(bytes.map(|byte| (byte, self.cells.len() as Cell)));
                    self.cells.push(Span { start, size, scratch });
                }
            }
        }
    }

    /// The bits of `span` that `size` bytes from `offset` are.
    pub(super) fn part(&self, storage: Storage, span: Span, offset: u64, size: usize) -> Option<Part> {
        let before = offset - span.start;
        let after = u64::from(span.size).checked_sub(before + size as u64)?;
        let shift = if self.cpu.big_endian { after } else { before };
        Some(Part { storage, shift: shift as u8 * 8, bits: size as u8 * 8, whole: span.size * 8 })
    }

    pub fn register(&self, name: &str) -> Part {
        let register = self.spec.register(name).expect("a register of the specification");
        let cell = self.cell_at[&(register.offset() as u64)];
        let span = self.cells[usize::from(cell)];
        self.part(Storage::Cell(cell), span, register.offset() as u64, register.size())
            .expect("it fits a cell")
    }

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    pub fn is_register(&self, name: &str) -> bool {
        self.spec.register(name).is_some()
    }

    /// Hands the instruction at a code address to `read`. The lifter is young, so its panics are contained.
    fn with_instruction<T>(
        &self,
        address: u64,
        bytes: &[u8],
        settings: &[Setting],
        read: impl FnOnce(Instruction) -> Option<T>,
    ) -> Option<T> {
        let base = &self.contexts[self.cpu.mode_of(address) as usize];
        let mut context = std::borrow::Cow::Borrowed(base);
        for &(field, value) in settings {
            self.spec.set_context_field(context.to_mut(), field, value).ok()?;
        }
        let (decoder, bytes) = (sleigh::Decoder::new(&self.spec), &bytes[..bytes.len().min(WINDOW)]);
        let attempt = || {
            let instruction = decoder.decode_one(self.cpu.plain(address), bytes, &context).ok()?;
            if instruction.is_empty() { None } else { read(instruction) }
        };
        catch_unwind(AssertUnwindSafe(attempt)).ok()?
    }

    /// The settings that an instruction makes for others in its own mode, unless they hold already.
    fn settings(&self, instruction: &Instruction, mode: u64) -> Box<[(u64, Setting)]> {
        let changes = |field, value| {
            let mut context = self.contexts[mode as usize].clone();
            self.spec.set_context_field(&mut context, field, value).is_ok()
                && context != self.contexts[mode as usize]
        };
        let effects = instruction.context_effects().iter();
        let effects = effects.filter(|it| Some(it.field) != self.mode && changes(it.field, it.value));
        effects
            .map(|it @ &sleigh::ContextEffect { scope: ContextScope::At(at), .. }| {
                (at | mode, (it.field, it.value))
            })
            .collect()
    }

    pub(super) fn decode(&self, address: u64, bytes: &[u8], settings: &[Setting]) -> Option<Decoded> {
        self.with_instruction(address, bytes, settings, |instruction| {
            let mode = self.cpu.mode_of(address);
            let length = instruction.len() + instruction.delay_slot_len();
            let switch = instruction.context_effects().iter().find(|it| Some(it.field) == self.mode);
            let next = self.cpu.plain(address).wrapping_add(length as u64);
            let delayed = instruction.delay_slot_len() > 0;
            let translator = Translator::new(self, next, switch.map_or(mode, |it| it.value), delayed);
            let translated = instruction.pcode_ops_streamed(|_| translator).ok().map(Translator::finish);
            let understood = translated.is_some();
            let mut steps = translated.unwrap_or_else(|| self.guess(&instruction));
            let idle = steps.is_empty();
            tidy::tidy(&mut steps);
            // A landing pad does nothing either, but belongs to its function.
            let is_nop = || instruction.display().is_ok_and(|text| text.to_lowercase().contains("nop"));
            let padding = steps.is_empty() && (!idle || is_nop());
            let settings = self.settings(&instruction, mode);
            Some(Decoded { length: length as u8, understood, padding, steps: steps.into(), settings })
        })
    }

    /// What an instruction whose meaning isn't known is taken to do: set the first register that it names.
    fn guess(&self, instruction: &Instruction) -> Vec<Step> {
        let text = instruction.display().unwrap_or_default();
        let register = text.split([' ', ',']).nth(1).and_then(|name| self.spec.register(name));
        let mut translator = Translator::new(self, 0, 0, false);
        register
            .into_iter()
            .for_each(|it| translator.forget(Varnode::new(it.space(), it.offset() as u64, it.size())));
        translator.finish()
    }

    /// An instruction's text, and its length without a delay slot.
    pub fn disassemble(&self, address: u64, bytes: &[u8], settings: &[Setting]) -> Option<(String, u64)> {
        self.with_instruction(address, bytes, settings, |it| Some((it.display().ok()?, it.len() as u64)))
    }
}
