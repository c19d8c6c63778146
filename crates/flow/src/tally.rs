//! Counts a function's risky operations by how flow judged them, for the models that rank functions.

use rustc_hash::FxHashMap;
use weakspot_values::Linear;

use crate::machine::{Bounds, Machine, Purpose, Site, State};
use crate::rules::Event;

const KINDS: [&str; 6] = ["read", "write", "block read", "block write", "allocation", "division"];
const VERDICTS: [&str; 4] = ["safe", "undecided", "undecided on untrusted data", "flawed"];

/// How many operations of each kind got each verdict. "Safe" holds on the paths that were followed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    counts: [[u16; VERDICTS.len()]; KINDS.len()],
    /// Some paths weren't followed, so "safe" is no proof.
    pub dropped_paths: bool,
}

impl Tally {
    /// The kind, the verdict and the count, for the counts that aren't zero.
    pub fn counts(&self) -> impl Iterator<Item = (&'static str, &'static str, u32)> {
        let rows = KINDS.into_iter().zip(self.counts);
        let all = rows.flat_map(|(kind, row)| {
            VERDICTS.into_iter().zip(row).map(move |(verdict, count)| (kind, verdict, count.into()))
        });
        all.filter(|entry| entry.2 > 0)
    }
}

/// The worst verdict so far for each of the root function's operations, by its kind.
#[derive(Default)]
pub(crate) struct Verdicts {
    worst: FxHashMap<(Site, usize), usize>,
    dropped_paths: bool,
}

impl Verdicts {
    pub fn note_dropped_paths(&mut self) {
        self.dropped_paths = true;
    }

    pub fn tally(&self) -> Tally {
        let mut tally = Tally { dropped_paths: self.dropped_paths, ..Tally::default() };
        for (&(_, kind), &verdict) in &self.worst {
            tally.counts[kind][verdict] = tally.counts[kind][verdict].saturating_add(1);
        }
        tally
    }
}

#[inline]
pub(crate) fn observe(machine: &mut Machine, state: &State, event: &Event) {
    let undecided =
        |sums: &[&Linear]| 1 + usize::from(sums.iter().any(|sum| machine.input_origin(sum).is_some()));
    let (kind, verdict) = match *event {
        _ if machine.depth() > 0 => return,
        // A member at a fixed offset is no risk of this sort.
        Event::Access { access, bounds, .. }
            if access.pointer.sum.symbols().len() > 1
                || !access.size.sum.symbols().is_empty()
                || matches!(bounds, Bounds::Broken(_)) =>
        {
            let is_member = access.via.is_none()
                && machine.target(&access.pointer.sum).is_some_and(|it| it.offset.symbols().is_empty());
            let verdict = match bounds {
                Bounds::Broken(_) => 3,
                _ if is_member => return,
                Bounds::Kept => 0,
                Bounds::Undecided => undecided(&[&access.pointer.sum, &access.size.sum]),
            };
            (2 * usize::from(access.via.is_some()) + usize::from(access.write), verdict)
        }
        Event::Size { size, purpose: Purpose::Allocation, .. } if !size.sum.symbols().is_empty() => (
            4,
            if machine.range(state, &size.sum).high <= i32::MAX.into() { 0 } else { undecided(&[&size.sum]) },
        ),
        Event::Divide { divisor } => (
            5,
            if state.facts.is_zero(&machine.space, &divisor.sum) == Some(false) {
                0
            } else {
                undecided(&[&divisor.sum])
            },
        ),
        _ => return,
    };
    let worst = machine.verdicts.worst.entry((machine.site, kind)).or_default();
    *worst = verdict.max(*worst);
}
