use weakspot_ir::{Rule, Severity};
use weakspot_values::library::Family;

use super::{Event, confidence_after};
use crate::machine::{Life, Machine, Mark, State, What};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "double-free",
    summary: "A block is freed twice",
    description: "A path frees a heap block, or closes a stream or a descriptor, that it has already released.",
    limits: "Both releases must be by known functions, or by the program's own that are small enough to follow.",
    advice: "give the block one owner that frees it, or set the pointer to NULL after the first release",
    cwes: &[415, 1341],
    severity: Severity::High,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    if let &Event::Release { call, operand, target, family } = event
        && target.offset.as_constant() == Some(0)
        && let Life::Released(first) = state.life(target.object)
        && let Some(confidence) = confidence_after(doubts(machine, state, first), 2)
    {
        // A wrapper that made both releases only did as it was told.
        let wrapper = machine.calls().last().filter(|_| machine.event(first).site == machine.site);
        let claim =
            Claim::new(&RULE, confidence).rooted_in(first).at(wrapper.map_or(machine.site, |call| call.0));
        machine.report(state, claim, |machine| {
            let is_handle = matches!(family, Family::Stream | Family::Descriptor);
            let (cwe, thing, verb) =
                if is_handle { (1341, "a handle", "closed") } else { (415, "a block", "freed") };
            let thing = if wrapper.is_some() { thing.to_owned() } else { machine.quote(operand, thing) };
            let message = format!("{thing} is {verb} twice");
            let report =
                Report::new(cwe, message, format!("`{}` releases it again", call.name)).caused_by(first);
            if is_handle { report.severity(Severity::Medium) } else { report }
        });
    }
}

/// The guesses since a release. One that a callee made on a guess, as with a reference count, is no evidence.
pub(super) fn doubts(machine: &Machine, state: &State, release: Mark) -> u32 {
    let step =
        |what: What| i32::from(matches!(what, What::Leave)) - i32::from(matches!(what, What::Enter(_)));
    // How many of the calls that were open at the release have returned since.
    let since = machine.history(state.trail).take_while(|it| it.0 > release);
    let mut open = since.fold(0, |returned, (_, event)| (returned + step(event.what)).max(0));
    let mut inside = machine.history(release).take_while(|(_, event)| {
        open += if open > 0 { step(event.what) } else { 0 };
        open > 0
    });
    let conditional = inside.any(|(_, event)| {
        matches!(event.what, What::Decision { guess: true, subject, .. } if !machine.has_address(&subject.into()))
    });
    machine.guesses_since(state, release) + if conditional { 3 } else { 0 }
}
