use weakspot_ir::{Confidence, Op, Operand, Origin, Rule, Severity};
use weakspot_values::{Marks, Range, Sym};

use super::Event;
use super::untested::{HUGE, decoded_at};
use crate::machine::{Machine, Provenance, Role, Site, State, Term};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "unchecked-index",
    summary: "An index that can be negative or huge picks an element",
    description: "A table whose size isn't in sight is indexed by a number that no size could allow: a signed \
        character, untrusted data that can be negative, or untrusted data of 16 bits or more that nothing has tested.",
    limits: "Only in source, and only for a table that is a global or a member, as other pointers may point \
        into the middle of something. Any test of the number from above counts as enough.",
    advice: "reject an index that is negative or past the last element; read characters as `unsigned char`",
    cwes: &[129],
    severity: Severity::High,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    if let &Event::Index { base, symbol } = event
        && let Some(fault) = fault(machine, state, symbol)
        && let Some(&Op::Offset { to, base: table, index, .. }) = machine.op_at(machine.site)
        && machine.routine().unit.origin == Origin::Source
        && is_accessed(machine, Operand::Var(to))
        && is_table(machine, state, base)
    {
        let claim = Claim::new(&RULE, Confidence::Medium);
        let claim = machine.input_origin(&symbol.into()).map_or(claim, |origin| claim.rooted_in(origin));
        machine.report(state, claim, |machine| {
            let (index, table) = (machine.quote(index, "an index"), machine.quote(table, "a table"));
            Report::new(
                129,
                format!("{index} {fault}, and picks an element of {table}"),
                "nothing on this path rejects it",
            )
            .about(symbol)
        });
    }
}

fn fault(machine: &Machine, state: &State, index: Sym) -> Option<&'static str> {
    let (range, marks) = (state.facts.range_of(&machine.space, index), state.facts.marks(index));
    if marks.has(Marks::GUARDED) || range.low >= 0 && range.high < HUGE {
        return None;
    } else if range == Range::signed(8) && machine.provenance(index) == Provenance::Element {
        return Some("is a character that can be negative");
    }
    // A count of laps indexes something that was sized to match.
    decoded_at(machine, index).filter(|_| !matches!(machine.role(index), Role::Counter))?;
    let is_untested = !marks.has(Marks::COMPARED) && !state.facts.is_related(&index.into());
    if machine.can_leave(state, &index.into(), Range::new(-HUGE, Range::ALL.high)) {
        Some("can be negative")
    } else {
        (is_untested && range.high >= HUGE).then_some("is never tested")
    }
}

/// Whether the pointer is the start of an array whose size is out of sight.
fn is_table(machine: &Machine, state: &State, base: &Term) -> bool {
    base.sum.as_symbol().is_some_and(|pointer| {
        base.window == 0
            && machine.size_of(state, pointer).is_none()
            && matches!(machine.provenance(pointer), Provenance::Member(_) | Provenance::Global)
    })
}

/// Whether the next instruction goes to memory through the element's address.
pub(super) fn is_accessed(machine: &Machine, element: Operand) -> bool {
    let next = machine.op_at(Site { index: machine.site.index + 1, ..machine.site });
    matches!(next, Some(&(Op::Load { address, .. } | Op::Store { address, .. } | Op::Field { base: address, .. })) if address == element)
}
