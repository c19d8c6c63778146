//! Shortens an instruction's steps, since each is gone over many times.

use super::{Part, Step, Storage, Value};
use crate::operation::{Operation, mask};

pub(super) fn tidy(steps: &mut Vec<Step>) {
    let backward =
        |(at, step): (usize, &Step)| matches!(step, Step::Skip { to, .. } if usize::from(*to) <= at);
    if steps.iter().enumerate().any(backward) {
        // A loop inside an instruction counts bits or the like, and its result isn't followed.
        *steps = steps.iter().filter_map(|step| step.target()).map(|to| Step::Unknown { to }).collect();
    }
    drop_guards(steps);
    propagate(steps);
    drop_dead(steps);
}

/// Takes out the tests that special-case a division by zero, or trap on one, so that the division is seen.
fn drop_guards(steps: &mut [Step]) {
    let divides =
        |it: &Step| matches!(it, Step::Compute { operation: Operation::Div(_) | Operation::Rem(_), .. });
    let division = steps.iter().rposition(divides);
    let mut tests = 0;
    for at in 0..steps.len() {
        let Step::Skip { condition: Value::Part(_), to } = steps[at] else { continue };
        let skipped = &steps[at + 1..usize::from(to)];
        // The first test of a predicated instruction is its predicate, which skips the lot.
        let predicate = tests == 0 && usize::from(to) == steps.len();
        tests += 1;
        let taken = match division {
            Some(division) if at < division && !predicate => usize::from(to) <= division,
            _ if skipped.contains(&Step::Trap) => true,
            _ => continue,
        };
        steps[at] = Step::Skip { condition: Value::Const { value: taken.into(), bits: 8 }, to };
    }
}

/// Replaces temporaries with the constants and the registers that they copy, and folds what it can.
fn propagate(steps: &mut [Step]) {
    let mut known: Vec<(Part, Value)> = Vec::new();
    let mut joins = Vec::new();
    for (at, step) in steps.iter_mut().enumerate() {
        if joins.contains(&at) {
            known.clear();
        }
        for input in step.inputs_mut() {
            if let Some(&(_, value)) = known.iter().find(|it| Value::Part(it.0) == *input) {
                *input = value;
            }
        }
        *step = fold(*step);
        match *step {
            Step::Skip { to, .. } => joins.push(to.into()),
            Step::Call { .. } => known.clear(),
            _ => {}
        }
        let Some(to) = step.target() else { continue };
        let changed = |value: Value| matches!(value, Value::Part(part) if part.storage == to.storage);
        known.retain(|&(part, value)| !changed(part.into()) && !changed(value));
        if let Step::Convert { from, .. } = *step
            && matches!(to.storage, Storage::Temporary(_))
            && from.bits() == to.bits
            && !changed(from)
        {
            known.push((to, from));
        }
    }
}

fn fold(step: Step) -> Step {
    let constant = |to: Part, value| Step::copy(to, Value::Const { value, bits: to.bits });
    match step {
        Step::Convert { to, from: Value::Const { value, bits }, sign } => {
            constant(to, sign.convert(value, bits, to.bits))
        }
        Step::Compute { to, operation, left, right } => {
            use Operation::*;
            match (operation, left.constant(), right.constant()) {
                (_, Some(a), Some(b)) => {
                    operation.apply(a, b, left.bits()).map_or(step, |it| constant(to, it))
                }
                (Add | Sub | Or | Xor | Shl | Shr(_), _, Some(0)) | (Mul, _, Some(1)) => Step::copy(to, left),
                (Add | Or, Some(0), _) => Step::copy(to, right),
                (And, Some(0), _) | (And, _, Some(0)) => constant(to, 0),
                (And, _, Some(all)) if all == mask(to.bits) => Step::copy(to, left),
                (Shl, _, Some(count)) if count >= to.bits.into() => constant(to, 0),
                _ => step,
            }
        }
        _ => step,
    }
}

/// Drops the steps that can't run or whose result nothing reads, and numbers the temporaries afresh.
fn drop_dead(steps: &mut Vec<Step>) {
    let mut kept = reachable(steps);
    let mut read: Vec<Storage> = Vec::new();
    for at in (0..steps.len()).rev() {
        kept[at] &= match steps[at] {
            Step::Skip { condition, to } => {
                condition.constant() != Some(0) && kept[at + 1..usize::from(to)].contains(&true)
            }
            Step::Convert { to, from, .. } if from == to.into() => false,
            step => step
                .target()
                .is_none_or(|to| matches!(to.storage, Storage::Cell(_)) || read.contains(&to.storage)),
        };
        for input in steps[at].inputs_mut().filter(|_| kept[at]) {
            if let Value::Part(Part { storage: storage @ Storage::Temporary(_), .. }) = *input
                && !read.contains(&storage)
            {
                read.push(storage);
            }
        }
    }
    let renumber = |part: &mut Part| {
        part.storage = read
            .iter()
            .position(|&it| it == part.storage)
            .map_or(part.storage, |it| Storage::Temporary(it as u16));
    };
    let mut at = 0;
    steps.retain_mut(|step| {
        step.target_mut().map(renumber);
        for input in step.inputs_mut() {
            if let Value::Part(part) = input {
                renumber(part);
            }
        }
        if let Step::Skip { to, .. } = step {
            *to = kept[..usize::from(*to)].iter().filter(|&&it| it).count() as u16;
        }
        at += 1;
        kept[at - 1]
    });
}

/// Which steps can run, and in one more entry whether the next instruction can. Skips only go forward.
fn reachable(steps: &[Step]) -> Vec<bool> {
    let mut reached = vec![false; steps.len() + 1];
    reached[0] = true;
    for (at, step) in steps.iter().enumerate() {
        if reached[at] {
            reached[at + 1] |= match *step {
                Step::Skip { condition, to } => {
                    reached[usize::from(to)] |= condition.constant() != Some(0);
                    condition.constant().is_none_or(|it| it == 0)
                }
                Step::Jump { .. } | Step::Return { .. } | Step::Trap => false,
                _ => true,
            };
        }
    }
    reached
}
