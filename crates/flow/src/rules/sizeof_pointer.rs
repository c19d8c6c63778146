use weakspot_ir::{Confidence, Name, Op, Operand, Rule, Severity};

use super::{Event, secrets::name_of};
use crate::machine::{LibraryCall, Machine, Site, State};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "sizeof-pointer",
    summary: "A pointer's size is taken for that of what it points to",
    description: "`sizeof p` is the size given to a library function along with the pointer `p` itself, or the size \
        of the allocation that `p` then points to. It is 4 or 8, whatever the buffer or the struct holds.",
    limits: "Only in source, and only where `sizeof` stands in the call itself.",
    advice: "write `sizeof *p`, or pass the buffer's size along with the pointer",
    cwes: &[467],
    severity: Severity::Medium,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let &Event::Size { call, .. } = event else { return };
    let variables = &machine.routine().function.variables;
    // The source front end passes a pointer's size in a variable that is named as it was written.
    let measured = call.call.arguments.iter().find_map(|argument| match argument.value {
        Operand::Var(var) => variables[var.0 as usize].name?.as_str().strip_prefix("sizeof "),
        _ => None,
    });
    let Some(pointer) = measured else { return };
    let mut given = call.call.arguments.iter().filter_map(|it| pointer_named(machine, call.site, it.value));
    if given.any(|name| name == pointer) || receiver(machine, call).is_some_and(|name| name == pointer) {
        machine.report(state, Claim::new(&RULE, Confidence::High), |_| {
            let message = format!("`{}` is given the size of the pointer `{pointer}`", call.name);
            Report::new(467, message, "not the size of what it points to")
        });
    }
}

/// The variable or the member whose value this is, as opposed to its address.
fn pointer_named(machine: &Machine, site: Site, operand: Operand) -> Option<Name> {
    match machine.definition(site, operand) {
        Some((at, &(Op::Copy { from, .. } | Op::Convert { from, .. }))) => pointer_named(machine, at, from),
        Some((at, &Op::Load { address, .. })) => name_of(machine, at, address),
        None if matches!(operand, Operand::Var(_)) => name_of(machine, site, operand),
        _ => None,
    }
}

/// What a new block's address is put in.
fn receiver(machine: &Machine, call: &LibraryCall) -> Option<Name> {
    let function = machine.routine().function;
    let result = call.behaviour.allocates.and(call.call.to)?;
    if let Some(name) = function.variables[result.0 as usize].name {
        return Some(name);
    }
    let mut block = Operand::Var(result);
    for (index, instruction) in
        (0..).zip(&function.blocks[call.site.block as usize].instructions).skip(call.site.index as usize + 1)
    {
        match instruction.op {
            Op::Store { address, value, .. } if value == block => {
                return name_of(machine, Site { index, ..call.site }, address);
            }
            Op::Copy { to, from } | Op::Convert { to, from, .. } if from == block => {
                match function.variables[to.0 as usize].name {
                    None => block = Operand::Var(to),
                    name => return name,
                }
            }
            _ => {}
        }
    }
    None
}
