use weakspot_ir::{Confidence, Rule, Severity};

use super::Event;
use crate::machine::{Machine, Site, State};
use crate::ownership::Dangling;
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "dangling-pointer",
    summary: "A struct keeps a pointer that was freed",
    description: "A function sets a member of its caller's struct, frees it when something fails, and returns with the \
        pointer still there. Another function in the file frees that member too, and would free it again.",
    limits: "Only in source, and only on a way out that looks like a failure. Whether the caller does go on to use or \
        destroy the struct isn't examined.",
    advice: "set the member to NULL right after freeing it",
    cwes: &[825],
    severity: Severity::Medium,
};

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let Event::Block = event else { return };
    for index in 0..machine.ownership.dangling.len() {
        let Dangling { at: (block, index), member } = machine.ownership.dangling[index];
        if block == machine.site.block {
            machine.report(state, Claim::new(&RULE, Confidence::Medium).at(Site { index, ..machine.site }), |_| {
                let message = format!("member `{member}` still points to the freed block when the function fails");
                Report::new(825, message, "freed here, and not cleared")
            });
        }
    }
}
