//! Operands and tests, spelled as the program's author would know them.

use weakspot_ir::{BinaryOp, Comparison, Definition, Op, Operand, Terminator};

use crate::machine::{Machine, Site};

const DEEPEST: usize = 6;

/// An expression, and whether the operand is its address.
struct Spelling {
    text: String,
    is_address: bool,
}

impl Spelling {
    fn value(text: String) -> Spelling {
        Spelling { text, is_address: false }
    }
}

impl Machine<'_> {
    /// The operand in backquotes, or `otherwise` where it has no name, as in machine code.
    pub fn quote(&self, operand: Operand, otherwise: &str) -> String {
        self.quote_at(self.site, operand).unwrap_or_else(|| otherwise.to_owned())
    }

    pub fn quote_at(&self, site: Site, operand: Operand) -> Option<String> {
        self.spell(site, operand, DEEPEST).map(|it| format!("`{}`", it.text))
    }

    /// The pointer that an address is computed from.
    pub fn quote_base(&self, address: Operand, otherwise: &str) -> String {
        let (mut site, mut base) = (self.site, address);
        while let Some((at, Op::Field { base: inner, .. } | Op::Offset { base: inner, .. })) =
            self.definition(site, base)
        {
            (site, base) = (at, *inner);
        }
        self.quote_at(site, base).unwrap_or_else(|| otherwise.to_owned())
    }

    /// What holds when the branch at `site` goes to block `to`: the left side, the sign and the right side.
    pub fn spell_decision(&self, site: Site, to: u32) -> Option<(String, &'static str, String)> {
        let block = &self.program.routine(site.routine).function.blocks[site.block as usize];
        let (Terminator::Branch { test, then, .. }, true) = (&block.terminator, to != u32::MAX) else {
            return None;
        };
        let swapped = matches!(test.left, Operand::Const(_));
        let sign = match (test.comparison, then.0 == to, swapped) {
            (Comparison::Equal, true, _) | (Comparison::NotEqual, false, _) => "==",
            (Comparison::Equal | Comparison::NotEqual, ..) => "!=",
            (Comparison::Less, true, false) | (Comparison::LessOrEqual, false, true) => "<",
            (Comparison::Less, true, true) | (Comparison::LessOrEqual, false, false) => ">",
            (Comparison::Less, false, false) | (Comparison::LessOrEqual, true, true) => ">=",
            (Comparison::Less, false, true) | (Comparison::LessOrEqual, true, false) => "<=",
        };
        let (left, right) = if swapped { (test.right, test.left) } else { (test.left, test.right) };
        let (left, right) = (self.spell(site, left, DEEPEST)?, self.spell(site, right, DEEPEST)?);
        Some((left.text, sign, right.text))
    }

    /// The instruction of the same block that set a temporary.
    pub fn definition(&self, site: Site, operand: Operand) -> Option<(Site, &Op)> {
        let function = self.program.routine(site.routine).function;
        let Operand::Var(var) = operand else { return None };
        let earlier = &function.blocks[site.block as usize].instructions[..site.index as usize];
        let index = earlier.iter().rposition(|instruction| instruction.op.target() == Some(var))?;
        function.variables[var.0 as usize]
            .name
            .is_none()
            .then(|| (Site { index: index as u32, ..site }, &earlier[index].op))
    }

    fn spell(&self, site: Site, operand: Operand, depth: usize) -> Option<Spelling> {
        let routine = self.program.routine(site.routine);
        let named = |name: weakspot_ir::Name, is_address| {
            (!name.is_empty()).then(|| Spelling { text: name.to_string(), is_address })
        };
        match operand {
            Operand::Const(value) => return Some(Spelling::value(value.to_string())),
            Operand::Slot(slot) => return named(routine.function.slots[slot.0 as usize].name, true),
            Operand::Symbol(symbol) => {
                let symbol = &routine.unit.symbols[symbol.0 as usize];
                return named(symbol.name, matches!(symbol.definition, Definition::Data(_)));
            }
            Operand::Var(var) => {
                if let Some(name) = routine.function.variables[var.0 as usize].name {
                    return named(name, false);
                }
            }
        }
        let (site, op) = self.definition(site, operand)?;
        let inner = |operand: &Operand| self.spell(site, *operand, depth.checked_sub(1)?);
        Some(match op {
            Op::Copy { from, .. } | Op::Convert { from, .. } => inner(from)?,
            Op::Field { base, name, .. } => {
                let base = inner(base)?;
                Spelling {
                    text: format!("{}{}{name}", base.text, if base.is_address { "." } else { "->" }),
                    is_address: true,
                }
            }
            Op::Offset { base, index, .. } => {
                Spelling { text: format!("{}[{}]", inner(base)?.text, inner(index)?.text), is_address: true }
            }
            Op::Load { address, .. } => {
                let address = inner(address)?;
                Spelling::value(if address.is_address { address.text } else { format!("*{}", address.text) })
            }
            Op::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub), left, right, .. } => {
                Spelling::value(format!(
                    "{} {} {}",
                    inner(left)?.text,
                    if *op == BinaryOp::Add { '+' } else { '-' },
                    inner(right)?.text
                ))
            }
            Op::Call(call) => Spelling::value(format!("{}(...)", inner(&call.callee)?.text)),
            _ => return None,
        })
    }
}
