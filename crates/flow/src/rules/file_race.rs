use weakspot_ir::{Confidence, Rule, Severity};
use weakspot_values::Linear;
use weakspot_values::library::FileUse;

use super::Event;
use crate::machine::{LibraryCall, Machine, Mark, State, Topic, What};
use crate::report::{Claim, Report};

pub static RULE: Rule = Rule {
    name: "file-race",
    summary: "A file can be swapped between its check and its use",
    description: "A file is opened or changed by name after `access` or `lstat` approved that name, is written after \
        `stat` examined an untrusted name or one in `/tmp`, or is created under a name from `mktemp` or `tmpnam`. In between, another process can \
        put a link to any file in its place.",
    limits: "Who may write to the folder isn't known, so constant paths count only under `/tmp` and `/var/tmp`. An \
        `open` whose flags aren't constants is left alone.",
    advice: "open the file first, with `O_NOFOLLOW` or `O_EXCL`, and check the descriptor; use `mkstemp` for new files",
    cwes: &[367, 377],
    severity: Severity::Low,
};

/// Flags of `open`, as Linux numbers them on most CPUs.
const WRITING: i128 = 0o3;
const EXCLUSIVE: i128 = 0o200;
const NO_FOLLOW: i128 = 0o400_000;

#[inline]
pub fn check(machine: &mut Machine, state: &State, event: &Event) {
    let &Event::Done { call, result, .. } = event else { return };
    let (Some(usage), Some(path)) = (call.behaviour.file, call.arguments.first().map(|it| it.sum)) else {
        return;
    };
    let asks_rights = call.arguments.get(1).is_some_and(|mode| mode.sum.as_constant() != Some(0));
    match usage {
        FileUse::Invent => {
            [path, result.sum].into_iter().for_each(|name| machine.remember(state, Topic::Invented, name))
        }
        FileUse::Permit if asks_rights => machine.remember(state, Topic::Permitted, path),
        FileUse::Permit | FileUse::Probe => machine.remember(state, Topic::Probed, path),
        FileUse::Change => check_use(machine, state, call, &path, true),
        FileUse::Open => {
            if let Some(writes) = follows_links_to_write(machine, state, call) {
                check_use(machine, state, call, &path, writes);
            }
        }
    }
}

/// Whether it opens for writing. `None` when the mode is unknown, or refuses a link.
fn follows_links_to_write(machine: &Machine, state: &State, call: &LibraryCall) -> Option<bool> {
    let mode = &call.arguments.get(1)?.sum;
    match (mode.as_constant(), machine.literal_at(state, mode)) {
        (Some(flags), _) => (flags & (EXCLUSIVE | NO_FOLLOW) == 0).then_some(flags & WRITING != 0),
        (_, mode) => {
            mode.filter(|it| !it.contains(&b'x')).map(|it| it.iter().any(|letter| b"wa+".contains(letter)))
        }
    }
}

fn check_use(machine: &mut Machine, state: &State, call: &LibraryCall, path: &Linear, writes: bool) {
    let is_shared = |text: &[u8]| text.starts_with(b"/tmp/") || text.starts_with(b"/var/tmp/");
    if path.symbols().is_empty() || machine.literal_at(state, path).is_some_and(|text| !is_shared(text)) {
        return;
    }
    let earlier = |topic| machine.recall(state, topic, |subject| subject == path);
    // Looking for a file before writing it is everyday code, unless others have a say in the name or the folder.
    let is_open_to_others = machine.literal_at(state, path).is_some() || machine.holds_input(state, path);
    let checked =
        earlier(Topic::Permitted).or(earlier(Topic::Probed).filter(|_| writes && is_open_to_others));
    let (cwe, cause, fact) = match (earlier(Topic::Invented), checked) {
        (Some(invented), _) => (377, invented, "that was only made up"),
        (_, Some(checked)) if leads_straight_here(machine, state, checked) => {
            (367, checked, "that was checked earlier")
        }
        _ => return,
    };
    machine.report(state, Claim::new(&RULE, Confidence::Medium).rooted_in(cause), |_| {
        let message = format!("`{}` relies on a file name {fact}", call.name);
        Report::new(cwe, message, "it may be another file by now").caused_by(cause)
    });
}

/// Whether the check is there for this use: in the same function, and only a test or two before it.
fn leads_straight_here(machine: &Machine, state: &State, check: Mark) -> bool {
    let since = machine.history(state.trail).take_while(|it| it.0 > check);
    let tests = since.filter(|it| matches!(it.1.what, What::Decision { guess: true, .. })).count();
    machine.event(check).site.routine == machine.site.routine && (1..=2).contains(&tests)
}
