use weakspot_ir::{Confidence, Rule, Severity};
use weakspot_values::Linear;

use super::{Event, confidence_in, zero_test};
use crate::machine::{Machine, State};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "division-by-zero",
    summary: "An integer is divided by a value that can be zero",
    description: "The divisor of a division or a remainder is zero on some path, or untrusted data can make it zero.",
    limits: "A divisor from code that wasn't scanned is taken not to be zero. Floating point isn't followed.",
    advice: "reject a zero divisor before dividing",
    cwes: &[369],
    severity: Severity::Medium,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let Event::Divide { divisor } = event else { return };
    if let Some(confidence) = confidence(machine, state, &divisor.sum) {
        machine.report(state, Claim::new(&RULE, confidence), |_| {
            Report::new(369, "the divisor can be zero".to_owned(), "nothing on this path rules out zero")
                .about(divisor.sum)
        });
    }
}

fn confidence(machine: &mut Machine, state: &State, divisor: &Linear) -> Option<Confidence> {
    match state.facts.is_zero(&machine.space, divisor) {
        Some(false) => None,
        Some(true) if !machine.has_free(state, divisor) => {
            let tested = divisor.as_symbol().and_then(|symbol| zero_test(machine, state, symbol));
            let guesses =
                tested.map_or(state.guesses, |test| machine.guesses_since(state, test).saturating_sub(1));
            (guesses == 0).then_some(if tested.is_some() { Confidence::Medium } else { Confidence::High })
        }
        _ => {
            let mut state = state.clone();
            machine.refresh(&mut state, divisor).ok()?;
            let reaches =
                machine.can_exceed(&state, divisor, -1) && machine.can_exceed(&state, &divisor.negated(), -1);
            let possible = reaches
                && machine.all_free(&state, divisor)
                && state.facts.assume_zero(&mut machine.space, divisor).is_ok();
            possible.then(|| confidence_in(machine, machine.input_origin(divisor)))
        }
    }
}
