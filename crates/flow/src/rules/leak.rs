use weakspot_ir::{Confidence, Kind, Op, Operand, Origin, Rule, Severity};
use weakspot_values::Sym;
use weakspot_values::library::Family;

use super::{Event, confidence_after};
use crate::machine::{COMMAND_LINE, Life, Machine, Site, State, Storage, What};
use crate::ownership::Lapse;
use crate::report::{Claim, Proviso, Report};

pub static RULE: Rule = Rule {
    name: "leak",
    summary: "A heap block, a stream or a descriptor is never released",
    description: "On some path, the last pointer to a heap block or a stream, or the last copy of a descriptor, is \
        overwritten or goes out of scope. On a device that runs for months, whoever can repeat that path uses up \
        the memory or the descriptors. Or a function fails without giving something to the \
        function, named as a release, that it gives it to on its other ways out.",
    limits: "A resource that is handed to code that wasn't scanned, or stored at an index that varies, counts as \
        kept, unless the same function goes on to release it. What `main` still holds when it returns isn't reported.",
    advice: "release it on every path that leaves, and before overwriting the pointer",
    cwes: &[401, 775],
    severity: Severity::Low,
};

const STANDARD_ERROR: i128 = 2;
const MOST_GUESSES: u32 = 2;

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let lost = match event {
        &Event::Edge { to } => return check_edge(machine, state, to),
        Event::Lap => machine.lost(state, &state.vars, true),
        // What a program's entry point holds to the end is given back with the process.
        Event::Exit if !machine.program.routine(machine.root).function.name.ends_with("main") => {
            machine.lost(state, &[state.returned], false)
        }
        Event::Release { target, .. } if machine.object(target.object).is_some() => {
            let (site, _) = machine.handed_over_at(state, machine.meaning(target.object).origin);
            return machine.corroborate(&RULE, site);
        }
        _ => return,
    };
    for resource in lost {
        // A variable that is merely no longer read still holds its block, until the same call makes another.
        if matches!(event, Event::Exit) || is_repeated(machine, state, resource) {
            report(machine, state, resource, matches!(event, Event::Exit));
        }
    }
}

/// A way out that skips the release which the function's other ways make.
fn check_edge(machine: &mut Machine, state: &State, to: u32) {
    for index in 0..machine.lapses.len() {
        let Lapse { from, to: side, holder, made, maker, releaser } = machine.lapses[index];
        if (from, side) != (machine.site.block, to) || machine.routine().is_main() {
            continue;
        }
        let held = machine.sum(machine.variables(state)[holder.0 as usize]);
        let exists = state.blind || held.as_symbol().is_some_and(|it| machine.exists(state, it));
        // One that is followed from its making is reported there.
        let followed = held.as_symbol().is_some_and(|it| {
            state.life(it) == Life::Owned
                && machine.guesses_since(state, machine.meaning(it).origin) <= MOST_GUESSES
        });
        if !exists || followed {
            continue;
        }
        let made = machine.note_at(
            state,
            Site { block: made.0, index: made.1, ..machine.site },
            What::Allocated(maker),
        );
        machine.report(state, Claim::new(&RULE, Confidence::Medium), |machine| {
            let message = format!(
                "{} from `{maker}` isn't given to `{releaser}` on this way out",
                machine.quote(Operand::Var(holder), "the result")
            );
            Report::new(401, message, "the other side of this test releases it").caused_by(made)
        });
    }
}

/// Whether the function returns a negative number.
fn fails(machine: &Machine, state: &State) -> bool {
    machine.range(state, &machine.sum(state.returned)).high < 0
}

fn is_repeated(machine: &Machine, state: &State, resource: Sym) -> bool {
    let made = machine.meaning(resource).origin;
    let mut later = machine.history(state.trail).take_while(|it| it.0 > made);
    later.any(|(_, event)| matches!(event.what, What::Allocated(_)) && event.site == machine.event(made).site)
}

fn report(machine: &mut Machine, state: &State, resource: Sym, at_exit: bool) {
    let made = machine.meaning(resource).origin;
    let Some(confidence) = confidence_after(machine.guesses_since(state, made), MOST_GUESSES) else { return };
    // A descriptor that is known by its number, such as a standard one, can still be closed by it.
    if machine.storage(resource) == Some(Storage::Resource(Family::Descriptor)) {
        let numbers = state.facts.range_of(&machine.space, resource);
        if numbers.high <= STANDARD_ERROR
            || numbers.single().is_some()
            || state.facts.is_related(&resource.into())
        {
            return;
        }
    }
    // Whoever repeats an option on the command line only wastes their own memory.
    let from_command_line =
        |origin| matches!(machine.event(origin).what, What::Input(source) if source == COMMAND_LINE);
    if state.contents(resource).and_then(|contents| contents.input()).is_some_and(from_command_line) {
        return;
    }
    let (site, maker) = machine.handed_over_at(state, made);
    // A stripped program's entry points have no names to know them by, and its wrappers none to report.
    if machine.routine().unit.origin == Origin::Binary
        && at_exit
        && (state.guesses > 0 || site != machine.event(made).site)
    {
        return;
    }
    // Once opaque values have a say, it counts only if some other path shows that releasing it was meant.
    let meant = if at_exit && state.guesses > 0 && !fails(machine, state) {
        Proviso::Corroborated
    } else {
        Proviso::None
    };
    let claim = Claim::new(&RULE, confidence).provided(meant);
    let end = machine.note(state, What::Lost { at_exit });
    machine.report(state, claim.at(site), |machine| {
        let (cwe, thing) = match machine.storage(resource) {
            Some(Storage::Resource(Family::Stream)) => (775, "stream"),
            Some(Storage::Resource(Family::Descriptor)) => (775, "descriptor"),
            _ => (401, "block"),
        };
        let message = format!("the {thing} from `{maker}` is never released on some path");
        Report::new(cwe, message, format!("the {thing} is made here")).caused_by(made).caused_by(end)
    });
}

impl Machine<'_> {
    /// The call that gave the resource to the code that lost it: a wrapper that returns it isn't at fault.
    fn handed_over_at(&self, state: &State, made: crate::machine::Mark) -> (Site, weakspot_ir::Name) {
        let event = self.event(made);
        let mut call = (event.site, if let What::Allocated(by) = event.what { by } else { "".into() });
        let is_descriptor =
            matches!(self.op_at(event.site), Some(Op::Call(call)) if call.returns.kind == Kind::Signed);
        let mut returns = 0;
        for (_, earlier) in self.history(made) {
            match earlier.what {
                What::Leave => returns += 1,
                What::Enter(_) if returns > 0 => returns -= 1,
                What::Enter(callee) => {
                    let function = self.program.routine(callee).function;
                    let finished = self.calls().all(|open| open.1 != callee) && state.trail > made;
                    if !finished
                        || !is_descriptor && !matches!(function.returns.kind, Kind::Pointer | Kind::Unknown)
                    {
                        break;
                    }
                    call = (earlier.site, function.name);
                }
                _ => {}
            }
        }
        call
    }
}
