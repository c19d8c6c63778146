//! Finds the functions that nothing is seen to call, in the code that no other function covers.

use std::ops::Range;

use rayon::prelude::*;

use super::Search;
use super::explore::{Explored, Fault, GLIMPSE, explore, glimpse};
use crate::image::{Image, contains, merge};

/// A long gap is cut into stretches of about this size, which are searched in parallel.
const STRETCH: u64 = 16 << 10;
/// A stretch is given up after this many places in a row that start no function.
const MOST_FAILURES: usize = 256;
/// After this many instructions of fragments, long code in a stretch is explored only if it has a prologue.
const MOST_WASTED: usize = 4096;

/// The addresses of code that stand in data.
pub(crate) fn pointers_to_code(image: &Image) -> Vec<u64> {
    let pointers = image.segments.iter().flat_map(|it| image.pointers(it.start..it.end()));
    let in_data = |&(place, _): &(u64, u64)| match &image.text {
        Some(text) => !text.contains(&place),
        None => !image.code_is_exact || !image.is_code(place),
    };
    pointers.filter(in_data).map(|it| it.1).filter(|&it| image.is_code(it)).collect()
}

/// Returns the new functions, and the places that were tried in vain. `hints` are code addresses, in order.
pub(super) fn scan(search: &Search, hints: &[u64]) -> (Vec<Explored>, Vec<u64>) {
    let mut covered: Vec<_> =
        search.functions.values().flat_map(extent).chain(search.known.image.stubs.iter().cloned()).collect();
    merge(&mut covered);
    let stretches = stretches(search.known.image, &covered, hints);
    let results: Vec<_> =
        stretches.into_par_iter().map(|stretch| scan_stretch(search, stretch, hints)).collect();
    let (mut found, mut refuted): (Vec<Explored>, _) = (Vec::new(), Vec::new());
    for (functions, failures) in results {
        refuted.extend(failures);
        for function in functions {
            // A stretch may start inside the last function of the one before.
            let start = search.plain(function.body.start);
            if !found
                .last()
                .is_some_and(|last| contains(&last.code, start) && !last.can_split_at(function.body.start))
            {
                found.push(function);
            }
        }
    }
    (found, refuted)
}

fn extent(function: &Explored) -> impl Iterator<Item = Range<u64>> {
    function.code.iter().chain(&function.data).cloned()
}

/// Where code and data may be mixed, only what lies between functions or at a hint is searched.
fn stretches(image: &Image, covered: &[Range<u64>], hints: &[u64]) -> Vec<Range<u64>> {
    let mut gaps = Vec::new();
    let exact = image.code_is_exact || image.text.is_some();
    for code in image.text.as_ref().map_or(&image.code[..], std::slice::from_ref) {
        let mut start = code.start;
        for taken in covered.iter().filter(|it| it.end > code.start && it.start < code.end) {
            gaps.push((start..taken.start, exact || start > code.start));
            start = taken.end;
        }
        gaps.push((start..code.end, exact));
    }
    let mut stretches = Vec::new();
    for (gap, all_code) in gaps.into_iter().filter(|it| !it.0.is_empty()) {
        let inside =
            &hints[hints.partition_point(|&it| it < gap.start)..hints.partition_point(|&it| it < gap.end)];
        let mut start = gap.start;
        for hint in inside.iter().map(|&it| image.cpu.plain(it)) {
            if !all_code {
                stretches.push(hint..hint + 1);
            } else if hint.saturating_sub(start) >= STRETCH {
                stretches.push(start..hint);
                start = hint;
            }
        }
        stretches.extend(all_code.then_some(start..gap.end));
    }
    stretches
}

fn scan_stretch(search: &Search, stretch: Range<u64>, hints: &[u64]) -> (Vec<Explored>, Vec<u64>) {
    let (image, cpu) = (search.known.image, search.known.image.cpu);
    let step = cpu.alignment.into_iter().filter(|&it| it > 0).min().map_or(1, u64::from);
    let before = search.functions.range(..stretch.start).next_back();
    let mut mode = before.map_or(u64::from(cpu.alignment[0] == 0), |it| cpu.mode_of(it.1.body.start));
    let (mut found, mut refuted, mut covered) = (Vec::new(), Vec::new(), Vec::<Range<u64>>::new());
    let (mut at, mut failures, mut wasted) = (stretch.start.next_multiple_of(step), 0, 0);
    while at < stretch.end {
        let next_hint = hints.get(hints.partition_point(|&it| it < at)).copied();
        let hint = next_hint.filter(|&it| cpu.plain(it) == at);
        if let Some(taken) = covered.iter().find(|it| it.contains(&at)) {
            at = taken.end.next_multiple_of(step);
        } else if failures >= MOST_FAILURES && hint.is_none() {
            at = next_hint.map_or(stretch.end, |it| cpu.plain(it));
        } else if let Some(length) = padding(search, at, mode, step).filter(|_| hint.is_none()) {
            at += length;
        } else {
            let expected = hint.is_some() || failures == 0 && (image.code_is_exact || image.text.is_some());
            let other = cpu.mode.map(|_| at | mode ^ 1).filter(|_| expected && hint.is_none());
            let candidates = [hint.unwrap_or(at | mode)].into_iter().chain(other);
            let candidates = candidates.filter(|&it| cpu.is_aligned(it) && !search.refuted.contains(&at));
            let is_wary = wasted > MOST_WASTED && hint.is_none();
            let mut judged = candidates.map(|it| judge(search, it, expected, is_wary));
            let first = judged.next();
            let second = if first.as_ref().is_some_and(|it| it.0 == Some(Fault::NotCode)) {
                judged.next().filter(|it| it.1.has_prologue() && it.0.is_none())
            } else {
                None
            };
            match second.or(first) {
                Some((None, function)) => {
                    covered.retain(|it| it.end > at);
                    covered.extend(extent(&function));
                    (mode, failures) = (cpu.mode_of(function.body.start), 0);
                    found.push(function);
                }
                Some((Some(Fault::Fragment), fragment)) if expected => {
                    wasted += fragment.body.pieces.len();
                    covered.extend(extent(&fragment).filter(|it| it.contains(&at)));
                }
                _ => {
                    refuted.push(at);
                    (at, failures) = (at + step, failures + 1);
                }
            }
        }
    }
    (found, refuted)
}

fn padding(search: &Search, at: u64, mode: u64, step: u64) -> Option<u64> {
    if search.known.image.read(at, step as usize) == Some(0)
        && (step != 2
            || search.known.image.cpu.alignment[mode as usize] == 2
            || search.known.image.read(at, 4) == Some(0))
    {
        return Some(step);
    }
    search.decoder.decode(at | mode, &[]).filter(|it| it.padding).map(|it| it.length.into())
}

/// Every piece of a function that was refused or cut short leads to all the rest, so a glimpse comes first.
fn judge(search: &Search, start: u64, expected: bool, is_wary: bool) -> (Option<Fault>, Explored) {
    match (!expected || is_wary).then(|| glimpse(search.decoder, &search.known, start)) {
        Some(head) if !head.has_prologue() && !expected => (Some(Fault::NotCode), head),
        Some(head) if !head.has_prologue() && head.body.pieces.len() >= GLIMPSE => {
            (Some(Fault::Fragment), head)
        }
        _ => {
            let function = explore(search.decoder, &search.known, start, None);
            (fault(search, &function, expected), function)
        }
    }
}

/// `expected` says that a function is likely to start there. Elsewhere it must look like one in every way.
fn fault(search: &Search, function: &Explored, expected: bool) -> Option<Fault> {
    let start = function.body.start;
    if !contains(&function.code, search.plain(start)) || !expected && !function.has_prologue() {
        return Some(Fault::NotCode);
    }
    // The rest of a function that was cut short may look sound, but jumps back into it.
    let rejoins = |&(callee, _): &(u64, _)| {
        !search.known.is_start(search.plain(callee)) && !search.may_start_at(callee)
    };
    let rejoins = function.callees.iter().any(rejoins)
        || function.claimed.iter().any(|&it| it < start && search.owner(it).is_some());
    function
        .fault(&search.known, expected)
        .or((rejoins && !function.has_prologue()).then_some(Fault::Fragment))
}
