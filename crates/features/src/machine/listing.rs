//! A function's listing: the text that stands for its machine code in a data set, and that models read.
//!
//! A line is an instruction's [`SLOTS`] words: the mnemonic, then for each of three operands a register, a
//! constant, a second register and a scale. `_` is an empty slot, and those that end a line are left out.
//!
//! ```text
//! mov rax _ _ _ [rbp] -24
//! call _ @memcpy
//! jne _ back
//! ```
//!
//! It holds no address, string or name of the program's own, so the same code reads the same anywhere.

use std::fmt::Write;

use weakspot_binary::{Function, Instruction, Operand, OperandKind, Program};
use weakspot_ir as ir;
use weakspot_values::library::Library;

use crate::Description;

const OPERANDS: usize = 3;
/// The words in one instruction.
pub const SLOTS: usize = 1 + 4 * OPERANDS;
const EMPTY: &str = "_";
/// Constants from here on are mostly parts of addresses, so only their number of bits is kept.
const LARGE: u64 = 1024;
/// These do nothing, and come and go with a function's alignment and linkage.
const PADDING: [&str; 4] = ["nop", "endbr32", "endbr64", "bti"];

/// `shown` says which of the library functions that it calls may be named.
pub fn listing(program: &Program, function: &Function, shown: &dyn Fn(&str) -> bool) -> String {
    let mut out = String::new();
    for instruction in program.instructions(function) {
        let mnemonic = instruction.mnemonic.to_ascii_lowercase();
        if PADDING.contains(&mnemonic.as_str()) {
            continue;
        }
        let mut operands: [[String; 4]; OPERANDS] = Default::default();
        for (slots, operand) in operands.iter_mut().zip(&instruction.operands) {
            *slots = operand_slots(operand, &instruction, function);
        }
        if let Some(callee) = instruction.callee.filter(|callee| shown(callee)) {
            operands[0][1] = format!("@{callee}");
        }
        let slots = operands.as_flattened();
        let used = slots.iter().rposition(|slot| !slot.is_empty()).map_or(0, |last| last + 1);
        out += &mnemonic.replace(char::is_whitespace, ".");
        for slot in &slots[..used] {
            let word = if slot.is_empty() { EMPTY } else { &slot.replace(char::is_whitespace, ".") };
            write!(out, " {word}").expect("a string takes any text");
        }
        out.push('\n');
    }
    out
}

/// All that can be said of a source function's listing without compiling it: its library calls.
pub fn calls_listing(unit: &ir::Unit, function: &ir::Function) -> String {
    let callee = |instruction: &ir::Instruction| match &instruction.op {
        ir::Op::Call(call) if let ir::Operand::Symbol(id) = call.callee => {
            Some(unit.symbols[id.0 as usize].name)
        }
        _ => None,
    };
    let callees = function.blocks.iter().flat_map(|block| &block.instructions).filter_map(callee);
    let known = callees.filter(|name| Library::builtin().get(name).is_some());
    known.map(|name| format!("call {EMPTY} @{name}\n")).chain(["ret\n".to_owned()]).collect()
}

/// An operand's kind shows in how its words are written: `r0`, `#4`, `[r0] +4`, `address`.
fn operand_slots(operand: &Operand, instruction: &Instruction, function: &Function) -> [String; 4] {
    let name = |register: &Option<String>| register.as_deref().unwrap_or_default().to_ascii_lowercase();
    let constant = operand.constant.map(|value| match operand.kind {
        OperandKind::Address => {
            match (value as u64).checked_sub(function.address).filter(|&offset| offset < function.size) {
                Some(_) if value as u64 <= instruction.address => "back".to_owned(),
                Some(_) => "ahead".to_owned(),
                None => "address".to_owned(),
            }
        }
        OperandKind::Memory if operand.register.is_none() => "address".to_owned(),
        OperandKind::Memory => number(value, "+"),
        _ => format!("#{}", number(value, "")),
    });
    let register = name(&operand.register);
    [
        if operand.kind == OperandKind::Memory { format!("[{register}]") } else { register },
        constant.unwrap_or_default(),
        name(&operand.index),
        operand.scale.map(|scale| format!("*{scale}")).unwrap_or_default(),
    ]
}

fn number(value: i64, plus: &str) -> String {
    // A 32-bit operand's -1 comes as 0xffffffff.
    let value = u32::try_from(value).map_or(value, |word| word.cast_signed().into());
    let (sign, size) = (if value < 0 { "-" } else { plus }, value.unsigned_abs());
    if size < LARGE { format!("{sign}{size}") } else { format!("{sign}2^{}", size.ilog2()) }
}

pub fn instructions(listing: &str, description: &mut Description) {
    for line in listing.lines().filter(|line| !line.trim().is_empty()) {
        let words = line.split_ascii_whitespace().map(|word| if word == EMPTY { "" } else { word });
        words.chain(std::iter::repeat("")).take(SLOTS).for_each(|word| description.push(word));
    }
}

pub fn calls(listing: &str, description: &mut Description) {
    let names = listing.split_ascii_whitespace().filter_map(|word| word.strip_prefix('@'));
    names.for_each(|name| description.push(name));
}
