//! Which operations of a function its fix changed.

use rustc_hash::{FxHashMap, FxHashSet};
use weakspot_flow::{Link, Operation};

/// A fix that changes more operations of one function is a rewrite, and doesn't show which was at fault.
const MOST_CHANGED: usize = 6;

type Labelled<'a> = Vec<(&'a Operation, bool)>;

/// The operations from before the fix, each with whether the fix mended it, and those that are new after it.
/// One that the fix changed and left without a test shows neither a flaw nor the lack of one, and is left out.
pub(super) fn label<'a>(
    before: &'a [Operation],
    after: &'a [Operation],
) -> Option<(Labelled<'a>, Vec<&'a Operation>)> {
    let later: Vec<_> =
        lacking_twins(after, before).into_iter().filter_map(|(it, is_new)| is_new.then_some(it)).collect();
    let still_open: FxHashSet<_> = later.iter().map(|it| it.digest).collect();
    let mut earlier = lacking_twins(before, after);
    earlier.retain(|(it, changed)| !(*changed && still_open.contains(&it.digest)));
    (earlier.iter().filter(|it| it.1).count() <= MOST_CHANGED).then_some((earlier, later))
}

/// Marks the operations that `others` has no twin for. Each twin serves once.
fn lacking_twins<'a>(operations: &'a [Operation], others: &[Operation]) -> Labelled<'a> {
    let mut twins = FxHashMap::<_, usize>::default();
    others.iter().for_each(|it| *twins.entry(signature(it)).or_default() += 1);
    let mut take_twin = |it| twins.get_mut(&signature(it)).filter(|left| **left > 0).map(|left| *left -= 1);
    operations.iter().map(|it| (it, take_twin(it).is_none())).collect()
}

/// An unrelated test that the fix put just before an operation doesn't change it.
fn signature(operation: &Operation) -> Vec<u64> {
    let related = operation.slice.iter().filter(|it| it.link != Link::Governs);
    related.map(|it| it.digest).chain([operation.digest]).collect()
}
