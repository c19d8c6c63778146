use weakspot_ir::{Confidence, Op, Operand, Rule, Severity};

use weakspot_values::Marks;

use super::Event;
use super::unchecked_index::is_accessed;
use crate::machine::{Machine, Mark, Role, State, What};
use crate::naming::{Words, is_capitals, names_a_count};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "off-by-one",
    summary: "An index is allowed to equal the number of elements",
    description: "An index into an array whose size isn't in sight is tested against a count, but the test lets \
        the count itself through, as `if (i > count) return; use(items[i]);` does.",
    limits: "The limit must be a power of two, or be named as a count. Arrays of bytes, which often have room for a \
        terminator, and the counters of loops are left alone.",
    advice: "reject an index that is equal to the count too, with `>=`",
    cwes: &[193],
    severity: Severity::High,
};

/// How many events back the test may be.
const NEAR: usize = 8;

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    if let &Event::Index { base, symbol } = event
        && state.facts.marks(symbol).has(Marks::COMPARED)
        && let Some(&Op::Offset { to, index: operand, stride: 0 | 2.., .. }) = machine.op_at(machine.site)
        && base.sum.as_symbol().is_some_and(|symbol| matches!(machine.role(symbol), Role::Pointer))
        && machine.depth() == 0
        && !machine.has_counter(&symbol.into())
        && is_accessed(machine, Operand::Var(to))
        && let Some((test, limit)) = loose_test(machine, state, &machine.quote(operand, ""))
    {
        machine.report(state, Claim::new(&RULE, Confidence::Medium).rooted_in(test), |machine| {
            let message = format!(
                "{} can equal `{limit}`, which is one past the last element",
                machine.quote(operand, "")
            );
            Report::new(193, message, "used as an index here").caused_by(test)
        });
    }
}

/// The latest test of the index from above, if it is `index <= count`.
fn loose_test(machine: &Machine, state: &State, index: &str) -> Option<(Mark, String)> {
    let index = index.trim_matches('`');
    let (mark, inclusive, limit) = machine.history(state.trail).take(NEAR).find_map(|(mark, event)| {
        let What::Decision { to, .. } = event.what else { return None };
        match machine.spell_decision(event.site, to).filter(|_| event.site.routine == machine.site.routine)? {
            (left, sign @ ("<" | "<=" | "!="), limit) if left == index => Some((mark, sign == "<=", limit)),
            (limit, sign @ (">" | ">=" | "!="), right) if right == index => Some((mark, sign == ">=", limit)),
            _ => None,
        }
    })?;
    let site = machine.event(mark).site;
    let heads_loop = machine.routine().loop_ends[site.block as usize] > 0;
    let is_plural_constant = is_capitals(&limit) && limit.ends_with('S');
    let is_round =
        limit.parse().is_ok_and(|limit: u32| (16..=4096).contains(&limit) && limit.is_power_of_two());
    let is_last = limit.contains(" - ") || Words::of(&limit).has(&["max", "last"]);
    (inclusive && !heads_loop && !is_last && (names_a_count(&limit) || is_plural_constant || is_round))
        .then_some((mark, limit))
}
