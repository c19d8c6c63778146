//! Which functions' results the callers test for null.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use weakspot_ir::{Block, Comparison, Function, Name, Op, Operand, Terminator, Unit};

use crate::naming::Words;

/// A check counts as a habit with this many uses behind it, and this many for each that lacks it.
const FEWEST_CHECKS: u32 = 4;
const CHECKS_PER_OMISSION: u32 = 4;

#[derive(Clone, Copy)]
enum Use {
    TestedForNull,
    Dereferenced,
}

#[derive(Default)]
pub(crate) struct Results {
    /// The functions whose result is a pointer that nearly every caller tests for null before using it.
    usually_checked: FxHashSet<Name>,
    /// Each of those with the callers that test it somewhere: they know when it can't be null.
    aware: FxHashSet<(Name, Name)>,
}

impl Results {
    pub fn of(units: &[Unit]) -> Results {
        let uses: Vec<_> = units.par_iter().flat_map_iter(first_uses).collect();
        let mut counts: FxHashMap<Name, [u32; 2]> = FxHashMap::default();
        for &(callee, _, first_use) in &uses {
            counts.entry(callee).or_default()[first_use as usize] += 1;
        }
        let habitual = |name: &Name, &[tested, bare]: &[u32; 2]| {
            // A search is expected to fail, so there it takes less to show that the authors know.
            let least = if Words::of(name).has(&["find", "lookup", "search"]) {
                bare
            } else {
                FEWEST_CHECKS.max(CHECKS_PER_OMISSION * bare)
            };
            tested >= least
        };
        let usually_checked: FxHashSet<_> = counts
            .into_iter()
            .filter(|it| it.1[Use::Dereferenced as usize] > 0 && habitual(&it.0, &it.1))
            .map(|it| it.0)
            .collect();
        let tests = uses
            .into_iter()
            .filter(|it| matches!(it.2, Use::TestedForNull) && usually_checked.contains(&it.0));
        Results { aware: tests.map(|(callee, caller, _)| (callee, caller)).collect(), usually_checked }
    }

    /// Whether the caller is the odd one out in never testing the callee's result.
    pub fn should_check(&self, caller: Name, callee: Name) -> bool {
        self.usually_checked.contains(&callee) && !self.aware.contains(&(callee, caller))
    }
}

/// The callee, the caller and the use of each result.
fn first_uses(unit: &Unit) -> impl Iterator<Item = (Name, Name, Use)> {
    let blocks =
        unit.functions.iter().flat_map(|function| function.blocks.iter().map(move |block| (function, block)));
    blocks.flat_map(move |(function, block)| {
        block.instructions.iter().enumerate().filter_map(move |(index, instruction)| {
            let Op::Call(call) = &instruction.op else { return None };
            let Operand::Symbol(callee) = call.callee else { return None };
            Some((
                unit.symbols[callee.0 as usize].name,
                function.name,
                first_use(function, block, index + 1, Operand::Var(call.to?))?,
            ))
        })
    })
}

/// What the rest of the block, and the one that it runs into, do with a result first.
fn first_use(function: &Function, block: &Block, start: usize, result: Operand) -> Option<Use> {
    let mut copies = smallvec::SmallVec::<[Operand; 4]>::from_slice(&[result]);
    let next = match block.terminator {
        Terminator::Jump(next) => Some(&function.blocks[next.0 as usize]),
        _ => None,
    };
    for instruction in
        block.instructions[start..].iter().chain(next.iter().flat_map(|next| &next.instructions))
    {
        match instruction.op {
            Op::Copy { to, from } | Op::Convert { to, from, .. } if copies.contains(&from) => {
                copies.push(Operand::Var(to))
            }
            Op::Field { base: pointer, .. }
            | Op::Load { address: pointer, .. }
            | Op::Store { address: pointer, .. }
                if copies.contains(&pointer) =>
            {
                return Some(Use::Dereferenced);
            }
            ref op => copies.retain(|copy| op.target().map(Operand::Var) != Some(*copy)),
        }
    }
    let Terminator::Branch { test, .. } = &next.unwrap_or(block).terminator else { return None };
    let is_null_test = matches!(test.comparison, Comparison::Equal | Comparison::NotEqual)
        && test.right == Operand::Const(0);
    (is_null_test && copies.contains(&test.left)).then_some(Use::TestedForNull)
}
