//! What a fix did to each operation of a function.

use rustc_hash::{FxHashMap, FxHashSet};
use strum::Display;
use weakspot_flow::{Link, Operation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Change {
    None,
    /// The fix added a test to its slice, or altered one.
    Guarded,
    /// The fix sets one of its values in another way.
    Recomputed,
    /// The fix rewrote it, removed it, or let flow settle it.
    Replaced,
    /// It is from the fixed code, and differs from the flawed.
    Fixed,
}

impl Change {
    pub fn is_flaw(self) -> bool {
        matches!(self, Change::Guarded | Change::Recomputed | Change::Replaced)
    }
}

fn digests(operation: &Operation, link: Link) -> Vec<u64> {
    operation.slice.iter().filter(|it| it.link == link).map(|it| it.digest).collect()
}

fn signature(operation: &Operation) -> (u64, Vec<u64>, Vec<u64>) {
    (operation.digest, digests(operation, Link::Sets), digests(operation, Link::Tests))
}

/// Those of `operations` that `others` has no twin for. Each twin serves once.
fn without_twins<'a>(operations: &'a [Operation], others: &[Operation]) -> Vec<(&'a Operation, bool)> {
    let mut twins = FxHashMap::<_, usize>::default();
    others.iter().for_each(|it| *twins.entry(signature(it)).or_default() += 1);
    let mut take_twin = |it| twins.get_mut(&signature(it)).filter(|left| **left > 0).map(|left| *left -= 1);
    operations.iter().map(|it| (it, take_twin(it).is_none())).collect()
}

/// The operations from before the fix, each with its change, and those after it that are new.
pub(super) fn compare<'a>(
    before: &'a [Operation],
    after: &'a [Operation],
) -> (Vec<(&'a Operation, Change)>, Vec<&'a Operation>) {
    let new: Vec<_> = without_twins(after, before).into_iter().filter(|it| it.1).map(|it| it.0).collect();
    let mut tests = FxHashMap::<u64, FxHashSet<u64>>::default();
    new.iter().for_each(|it| tests.entry(it.digest).or_default().extend(digests(it, Link::Tests)));
    let change = |operation: &Operation| {
        let had = digests(operation, Link::Tests);
        match tests.get(&operation.digest) {
            Some(tests) if tests.iter().any(|test| !had.contains(test)) => Change::Guarded,
            Some(_) => Change::Recomputed,
            None => Change::Replaced,
        }
    };
    let earlier = without_twins(before, after).into_iter();
    (earlier.map(|(it, differs)| (it, if differs { change(it) } else { Change::None })).collect(), new)
}
