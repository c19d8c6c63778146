//! Makes a pattern from a flawed function and its fix, or says why the change can't be the fix.

use rustc_hash::{FxHashMap, FxHashSet};
use weakspot_source::lexer::tokens;

use crate::align::align;
use crate::body::{Body, Kind, Statement};
use crate::renaming::identifies_variables;
use crate::signature::{ANY_WORD, MOST_LINES, Pattern, Role};
use crate::word::{Class, Word};

/// How many of the statements that the fix kept are stored with their words: those nearest to it.
const NEAR_STATEMENTS: usize = 20;
/// A fix's first additions are enough to recognise it.
const MOST_ADDED: usize = 24;

/// Why a pair is not in the database.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum LeftOut {
    #[error("not one function in two versions")]
    NotAFunction,
    #[error("only comments, layout or directives change")]
    SameStatements,
    #[error("only names change")]
    OnlyNames,
    #[error("only logging or unused declarations change")]
    OnlyLogging,
    #[error("too short or generic to recognise")]
    TooGeneric,
    #[error("longer than {MOST_LINES} statements")]
    TooLong,
    #[error("the two versions can't be told apart once renamed")]
    Indistinct,
    #[error("another pair gives the flawed version as fixed")]
    Contradicted,
    #[error("a newer release would be reported too")]
    Superseded,
}

#[derive(Clone, Copy)]
struct Change<'a> {
    role: Role,
    statement: &'a Statement,
    words: &'a [Word],
}

/// A function with the text that it was read from.
pub(crate) struct Version<'a> {
    pub text: &'a str,
    pub body: Body<'a>,
}

impl<'a> Version<'a> {
    pub fn read(text: &'a str) -> Result<Self, LeftOut> {
        let body = Body::read(text).filter(|_| is_whole(text)).ok_or(LeftOut::NotAFunction)?;
        if body.statements.len() > MOST_LINES - MOST_ADDED {
            Err(LeftOut::TooLong)
        } else {
            Ok(Version { text, body })
        }
    }
}

/// Data sets hold functions that were cut short, and the statements that they lost would look removed.
fn is_whole(text: &str) -> bool {
    let count = |brace| tokens(text).filter(|token| token.text == brace).count();
    // The branches of an `#if` may each open the same block.
    count("{") == count("}") || text.contains("#el")
}

pub(crate) fn pattern(flawed: &Version, fixed: &Version) -> Result<Pattern<Vec<u8>>, LeftOut> {
    let is_change = |change: &Change| !change.role.is_kept();
    let unrenamed = with_old_names(&flawed.body, &fixed.body);
    let mut changes = diff(&flawed.body, &unrenamed);
    if !changes.iter().any(is_change) {
        return Err(if unrenamed.words == fixed.body.words {
            LeftOut::SameStatements
        } else {
            LeftOut::OnlyNames
        });
    }
    let (old_words, new_words) = (counts(&flawed.body), counts(&unrenamed));
    changes.retain_mut(|change| {
        if change.role == Role::Removed && is_incidental(change, flawed.text, &new_words) {
            change.role = Role::Kept;
        }
        !change.role.is_added() || !is_incidental(change, fixed.text, &old_words)
    });
    if !changes.iter().any(is_change) {
        return Err(LeftOut::OnlyLogging);
    }
    keep_telling_additions(&mut changes, &old_words);
    mark_distant(&mut changes);
    Ok(encode(&changes))
}

fn counts(body: &Body) -> FxHashMap<Word, usize> {
    let mut counts = FxHashMap::default();
    body.words.iter().for_each(|&word| *counts.entry(word).or_default() += 1);
    counts
}

/// The fixed function with the names that the fix replaced throughout put back.
fn with_old_names<'a>(flawed: &Body, fixed: &Body<'a>) -> Body<'a> {
    let (old_words, new_words) = (counts(flawed), counts(fixed));
    let is_rename = |old: Word, new: Word| {
        // One use of another name, or another function called, may well be the fix.
        let is_local = matches!(old.class(), Class::Variable | Class::Member) && old_words[&old] > 1;
        is_local && !new_words.contains_key(&old) && !old_words.contains_key(&new)
    };
    let words_at = |old: usize, new: usize| {
        flawed.words_of(&flawed.statements[old]).iter().zip(fixed.words_of(&fixed.statements[new]))
    };
    let alignment = align(flawed.statements.len(), fixed.statements.len(), |old, new| {
        let same_shape = flawed.statements[old].shape == fixed.statements[new].shape;
        if same_shape { 1 + words_at(old, new).filter(|(old, new)| old == new).count() as u32 } else { 0 }
    });
    let mut old_names = FxHashMap::default();
    for (&old, &new) in alignment.pairs.into_iter().flat_map(|(old, new)| words_at(old, new)) {
        if is_rename(old, new) {
            old_names.entry(new).or_insert(old);
        }
    }
    let words = fixed.words.iter().map(|word| *old_names.get(word).unwrap_or(word)).collect();
    Body { words, ..fixed.clone() }
}

fn diff<'a>(flawed: &'a Body, fixed: &'a Body) -> Vec<Change<'a>> {
    let all = |body: &'a Body, role: fn(Kind) -> Role| -> Vec<_> {
        let change = |statement: &'a Statement| Change {
            role: role(statement.kind),
            statement,
            words: body.words_of(statement),
        };
        body.statements.iter().map(change).collect()
    };
    let old = all(flawed, |_| Role::Removed);
    let new = all(fixed, |kind| if kind == Kind::Check { Role::AddedCheck } else { Role::Added });
    let alignment = align(old.len(), new.len(), |left, right| {
        let (old, new) = (old[left], new[right]);
        if old.statement.shape == new.statement.shape && old.words == new.words {
            old.statement.weight()
        } else {
            0
        }
    });
    let (mut changes, mut next) = (Vec::new(), (0, 0));
    for (left, right) in alignment.pairs.into_iter().chain([(old.len(), new.len())]) {
        changes.extend(old[next.0..left].iter().chain(&new[next.1..right]));
        changes.extend(old.get(left).map(|&kept| Change { role: Role::Kept, ..kept }));
        next = (left + 1, right + 1);
    }
    changes
}

/// A message, or the declaration of a variable that the other version doesn't have.
fn is_incidental(change: &Change, text: &str, other_version: &FxHashMap<Word, usize>) -> bool {
    match change.statement.kind {
        Kind::Declaration => !change
            .words
            .iter()
            .any(|word| word.class() == Class::Variable && other_version.contains_key(word)),
        // A call with no string in it may be the flaw: `syslog(level, input)`.
        Kind::Call if change.words.iter().any(|word| word.class() == Class::Text) => {
            tokens(&text[change.statement.range.clone()]).next().is_some_and(|callee| is_logger(callee.text))
        }
        _ => false,
    }
}

fn is_logger(name: &str) -> bool {
    const PARTS: [&str; 20] = [
        "dbg", "debug", "dlog", "dprintf", "dprintk", "dvlog", "err", "fprintf", "info", "log", "msg",
        "notice", "perror", "pr", "printf", "printk", "syslog", "trace", "vlog", "warn",
    ];
    let name = name.to_ascii_lowercase();
    name.starts_with("alog") || name.split('_').any(|part| PARTS.contains(&part))
}

/// Drops additions such as `return -1` that any edit might bring, unless the fix has no others.
fn keep_telling_additions(changes: &mut Vec<Change>, old_words: &FxHashMap<Word, usize>) {
    let is_telling = |change: &Change| {
        let named = change
            .words
            .iter()
            .filter(|word| word.class() != Class::Variable || old_words.contains_key(word));
        named.count() >= if change.role == Role::AddedCheck { 1 } else { 2 }
    };
    let has_telling = changes.iter().any(|change| change.role.is_added() && is_telling(change));
    let mut added = 0;
    changes.retain(|change| {
        !change.role.is_added()
            || (!has_telling || is_telling(change)) && {
                added += 1;
                added <= MOST_ADDED
            }
    });
}

/// Keeps the words of the statements nearest to the fix, and of one that identifies each variable in the fix.
fn mark_distant(changes: &mut [Change]) {
    let (changed, mut kept): (Vec<usize>, Vec<usize>) =
        (0..changes.len()).partition(|&at| !changes[at].role.is_kept());
    kept.sort_by_cached_key(|&at| changed.iter().map(|other| other.abs_diff(at)).min());
    let mut unidentified: FxHashSet<Word> =
        changed.iter().flat_map(|&at| changes[at].words).copied().collect();
    unidentified.retain(|word| word.class() == Class::Variable);
    for (rank, at) in kept.into_iter().enumerate() {
        let Change { statement, words, .. } = changes[at];
        let before = unidentified.len();
        if identifies_variables(statement) {
            unidentified.retain(|word| !words.contains(word));
        }
        if rank >= NEAR_STATEMENTS && unidentified.len() == before {
            changes[at].role = Role::Distant;
        }
    }
}

fn encode(changes: &[Change]) -> Pattern<Vec<u8>> {
    let (mut pattern, mut numbers) = (Pattern::default(), FxHashMap::default());
    // The words of the fix are numbered first, in case the numbers run out.
    for is_change in [true, false] {
        let stored = changes
            .iter()
            .filter(|change| change.role != Role::Distant && change.role.is_kept() != is_change);
        for word in stored.flat_map(|change| change.words) {
            if numbers.len() < ANY_WORD.into() && !numbers.contains_key(word) {
                numbers.insert(*word, numbers.len() as u8);
                pattern.push_tag(word.tag());
            }
        }
    }
    for change in changes {
        pattern.push_line(change.role, change.statement.shape, change.words.len());
        for word in change.words.iter().filter(|_| change.role != Role::Distant) {
            pattern.push_word(*numbers.get(word).unwrap_or(&ANY_WORD));
        }
    }
    pattern
}
