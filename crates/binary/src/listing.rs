//! Instructions as people and models read them.

use weakspot_ir::Name;

use crate::catalog::{Catalog, Target};
use crate::decode::Pending;
use crate::library::Routine;
use crate::operation::sign_extend;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub address: u64,
    /// In lower case, as the registers are.
    pub mnemonic: String,
    pub operands: Vec<Operand>,
    /// The library function that a call reaches.
    pub callee: Option<Name>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    Register,
    Constant,
    /// A constant that is the address of code or data.
    Address,
    Memory,
}

/// `register + constant + index * scale`, or as much of that as there is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operand {
    pub kind: OperandKind,
    pub register: Option<String>,
    pub constant: Option<i64>,
    pub index: Option<String>,
    pub scale: Option<i64>,
}

/// A function's instructions in address order: those whose address in the file is `wanted`.
pub(crate) fn instructions(
    catalog: &Catalog,
    function: usize,
    wanted: impl Fn(u64) -> bool,
) -> Vec<Instruction> {
    let (explored, image) = (&catalog.entries[function].explored, &catalog.image);
    let (graph, cpu, mut pending) = (&explored.graph, image.cpu, Pending::default());
    let mut calls: Vec<_> = graph
        .calls
        .iter()
        .filter_map(|it| Some((it.place, catalog.target(graph.constant(it.target)?)?)))
        .collect();
    calls.sort_by_key(|it| it.0);
    let mut all = Vec::new();
    for piece in explored.body.instructions() {
        pending.add(&piece.decoded.settings);
        let (mut address, end) = (piece.address, piece.address + u64::from(piece.decoded.length));
        let shown = |address| cpu.plain(address).wrapping_sub(image.bias);
        // A branch is followed by its delay slot.
        while (address..end).any(|it| wanted(shown(it)))
            && let Some((text, length)) =
                cpu.machine().disassemble(address, image.bytes(cpu.plain(address)), pending.at(address))
        {
            let target =
                calls.binary_search_by_key(&cpu.plain(address), |it| it.0).ok().map(|it| calls[it].1);
            all.extend(wanted(shown(address)).then(|| parse(catalog, shown(address), &text, target)));
            address += length;
        }
    }
    all.dedup_by_key(|it| it.address);
    all
}

fn parse(catalog: &Catalog, address: u64, text: &str, target: Option<Target>) -> Instruction {
    let (mnemonic, rest) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
    let mut depth = 0;
    let ends_operand = |letter| {
        depth += i32::from(matches!(letter, '[' | '(')) - i32::from(matches!(letter, ']' | ')'));
        letter == ',' && depth == 0
    };
    let parts = rest.split(ends_operand).map(str::trim).filter(|it| !it.is_empty());
    let (operands, shown): (Vec<_>, Vec<_>) = parts.map(|it| operand(catalog, it)).unzip();
    let mnemonic = mnemonic.to_lowercase();
    let (callee, name) = match target {
        Some(Target::Routine(Routine::Named { name, .. })) => (Some(name), Some(name)),
        Some(Target::Function(index)) => (None, Some(catalog.entries[index].name)),
        _ => (None, None),
    };
    let name = name.map(|it| format!(" <{it}>")).unwrap_or_default();
    let text = format!("{mnemonic} {}{name}", shown.join(", ")).trim_end().to_owned();
    Instruction { address, mnemonic, operands, callee, text }
}

/// An operand, and its text with large numbers in hexadecimal and addresses as the file has them.
fn operand(catalog: &Catalog, text: &str) -> (Operand, String) {
    let (image, machine) = (&catalog.image, catalog.image.cpu.machine());
    let mut operand =
        Operand { kind: OperandKind::Constant, register: None, constant: None, index: None, scale: None };
    let (mut shown, mut scales) = (String::new(), false);
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
    for piece in text.split_inclusive(|it| !is_word(it)) {
        let (word, separator) = piece.split_at(piece.trim_end_matches(|it| !is_word(it)).len());
        match word.parse::<i128>() {
            Ok(number) => {
                let is_address = image.is_address(number as u64) && number >= 0;
                let number = if is_address {
                    (number as u64).wrapping_sub(image.bias) as i64
                } else {
                    sign_extend(number as u64, image.cpu.bits)
                };
                operand.kind = if is_address { OperandKind::Address } else { operand.kind };
                *(if std::mem::take(&mut scales) { &mut operand.scale } else { &mut operand.constant }) =
                    Some(number);
                let sign = if number < 0 { "-" } else { "" };
                shown += &if number.unsigned_abs() < 10 {
                    number.to_string()
                } else {
                    format!("{sign}{:#x}", number.unsigned_abs())
                };
            }
            Err(_) => {
                if machine.is_register(word) {
                    let scaled = separator == "*" || operand.register.is_some();
                    *(if scaled { &mut operand.index } else { &mut operand.register }) =
                        Some(word.to_lowercase());
                    operand.kind = OperandKind::Register;
                }
                scales |= separator == "*" || matches!(word.to_lowercase().as_str(), "lsl" | "sxtw" | "uxtw");
                shown += &word.to_lowercase();
            }
        }
        shown += separator;
    }
    if text.contains(['[', '(']) {
        operand.kind = OperandKind::Memory;
    }
    (operand, shown.replace("+ -", "- "))
}
