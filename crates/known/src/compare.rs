//! Decides whether a function is a copy of a flawed one that lacks the fix.

use std::ops::Range;

use crate::align::{Alignment, align};
use crate::body::{Body, Kind};
use crate::likeness::{Kinship, Likeness};
use crate::renaming::Renaming;
use crate::signature::{Line, Role, Signature};
use crate::word::{Class, Word};

/// The share of what the fix removed that must be there.
const LEAST_REMOVED: f32 = 0.65;
/// The same, together with this many statements on either side of each change.
const LEAST_CONTEXT: f32 = 0.4;
const CONTEXT_LINES: usize = 3;

/// A flawed copy.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Match {
    /// The share of the flawed function that is there.
    pub share: f32,
    /// The statement at which the fix belongs.
    pub statement: usize,
    /// The fix changes that statement, and doesn't only add others beside it.
    pub replaces: bool,
    /// Functions, types or members have other names than in the original.
    pub is_renamed: bool,
}

/// A scanned function, ready to be compared with many signatures.
pub(crate) struct Subject<'a> {
    pub body: &'a Body<'a>,
    weight: u32,
    sorted_shapes: Vec<u16>,
}

impl<'a> Subject<'a> {
    pub fn new(body: &'a Body<'a>) -> Self {
        let mut sorted_shapes: Vec<u16> =
            body.statements.iter().map(|statement| statement.shape as u16).collect();
        sorted_shapes.sort_unstable();
        Subject {
            body,
            weight: body.statements.iter().map(|statement| statement.weight()).sum(),
            sorted_shapes,
        }
    }

    pub fn compare(&self, signature: &Signature) -> Option<Match> {
        let (mut whole, mut present) = (0, 0);
        for line in signature.pattern.lines().filter(|line| !line.role.is_added()) {
            whole += line.weight;
            present += line.weight * u32::from(self.sorted_shapes.binary_search(&line.shape).is_ok());
        }
        if ratio(present, whole) < 0.5 || ratio(present, self.weight) < 0.3 {
            return None;
        }
        let lines: Vec<Line> = signature.pattern.lines().collect();
        let renaming = Renaming::infer(&lines, signature, self.body);
        let comparison = Comparison::new(&lines, renaming, self.body);
        let likeness = Likeness {
            weight: comparison.flawed.score,
            share: ratio(comparison.flawed.score, whole),
            own_share: ratio(comparison.flawed.score, self.weight),
            names: comparison.renaming.names(comparison.flawed.pairs.iter().map(|&(line, _)| &lines[line])),
            kinship: Kinship::of(self.body.name, signature.origin.function),
        };
        if !likeness.is_copy()
            || !comparison.has_flaw()
            || comparison.has_fix()
            || comparison.has_reworded_fix()
        {
            return None;
        }
        if comparison.removed_share().is_none() && likeness.has_drifted() {
            return None;
        }
        let (statement, replaces) = comparison.place_of_fix()?;
        Some(Match { share: likeness.share, statement, replaces, is_renamed: likeness.names.changed > 1 })
    }
}

fn ratio(part: u32, whole: u32) -> f32 {
    part as f32 / whole.max(1) as f32
}

struct Comparison<'a> {
    lines: &'a [Line<'a>],
    body: &'a Body<'a>,
    renaming: Renaming,
    /// With the flawed function.
    flawed: Alignment,
    /// For each line, its statement in that alignment.
    found: Vec<Option<usize>>,
}

impl<'a> Comparison<'a> {
    fn new(lines: &'a [Line<'a>], renaming: Renaming, body: &'a Body<'a>) -> Self {
        let flawed = aligned(lines, &renaming, body, |role| !role.is_added());
        let mut found = vec![None; lines.len()];
        flawed.pairs.iter().for_each(|&(line, statement)| found[line] = Some(statement));
        Comparison { lines, body, renaming, flawed, found }
    }

    fn share(&self, lines: impl Iterator<Item = usize> + Clone) -> Option<f32> {
        let weight = |line: usize| self.lines[line].weight;
        let whole: u32 = lines.clone().map(weight).sum();
        (whole > 0).then(|| ratio(lines.filter(|&line| self.found[line].is_some()).map(weight).sum(), whole))
    }

    fn with_role(&self, wanted: fn(Role) -> bool) -> impl Iterator<Item = usize> + Clone {
        (0..self.lines.len()).filter(move |&line| wanted(self.lines[line].role))
    }

    fn removed_share(&self) -> Option<f32> {
        self.share(self.with_role(|role| role == Role::Removed))
    }

    /// Of the statements that the fix removed and of those around its changes.
    fn context_share(&self) -> f32 {
        let is_by_fix = |&line: &usize| {
            let around = line.saturating_sub(CONTEXT_LINES)..self.lines.len().min(line + CONTEXT_LINES + 1);
            self.lines[around].iter().any(|line| !line.role.is_kept())
        };
        self.share(self.with_role(|role| !role.is_added()).filter(is_by_fix)).unwrap_or(1.0)
    }

    /// What the fix removed is there, and so is what it added to.
    fn has_flaw(&self) -> bool {
        self.removed_share().is_none_or(|share| share >= LEAST_REMOVED)
            && self.context_share() >= LEAST_CONTEXT
    }

    /// The fixed function explains the copy better than the flawed one. Comparing whole alignments sees a
    /// statement that was moved, and isn't misled by one that stands twice.
    fn has_fix(&self) -> bool {
        let fixed = aligned(self.lines, &self.renaming, self.body, |role| role != Role::Removed).score;
        fixed > self.flawed.score || fixed == self.flawed.score && self.removed_share().is_some()
    }

    /// A statement that the flawed function didn't have is about the same things as one that the fix added, or
    /// as one that the fix removed and the copy lacks.
    fn has_reworded_fix(&self) -> bool {
        let mut is_new = vec![true; self.body.statements.len()];
        self.flawed.pairs.iter().for_each(|&(_, statement)| is_new[statement] = false);
        let new: Vec<usize> = (0..is_new.len()).filter(|&at| is_new[at]).collect();
        self.with_role(|role| !role.is_kept()).filter(|&line| self.found[line].is_none()).any(|line| {
            let beside = self.surroundings(line);
            new.iter().any(|at| self.resembles(&self.lines[line], *at, beside.contains(at)))
        })
    }

    /// The statements between the second match before a line and the second after it.
    fn surroundings(&self, line: usize) -> Range<usize> {
        let start = self.found[..line].iter().flatten().nth_back(1).map_or(0, |&statement| statement);
        start
            ..self.found[line..]
                .iter()
                .flatten()
                .nth(1)
                .map_or(self.body.statements.len(), |&statement| statement)
    }

    fn resembles(&self, line: &Line, at: usize, is_beside: bool) -> bool {
        let statement = &self.body.statements[at];
        let mut unpaired = self.body.words_of(statement).to_vec();
        let is_message =
            statement.kind == Kind::Call && unpaired.iter().any(|word| word.class() == Class::Text);
        let mut pair_off =
            |word: &Word| unpaired.iter().position(|other| other == word).map(|at| unpaired.remove(at));
        let words = line.words.iter().filter_map(|&number| self.renaming.word(number));
        let is_unknown = words.clone().next().is_none();
        let (shared, all) = (words.filter_map(|word| pair_off(&word)).count(), line.words.len());
        let both_check = line.role == Role::AddedCheck && statement.kind == Kind::Check;
        match (is_beside, both_check) {
            (true, true) if is_unknown => true,
            _ if shared == 0 => false,
            (true, _) if self.renaming.matches(line, statement, self.body) => line.role.is_added(),
            (true, true) => true,
            (false, true) => shared * 2 >= all,
            (true, false) if statement.kind != Kind::Call => shared * 2 >= all,
            (true, false) if !is_message => shared > 1 && shared * 2 >= all,
            _ => shared > 1 && shared * 4 >= all * 3,
        }
    }

    /// The statement that the fix changes, or else the one beside which it adds its first check.
    fn place_of_fix(&self) -> Option<(usize, bool)> {
        let is_action =
            |&at: &usize| !matches!(self.body.statements[at].kind, Kind::Parameter | Kind::Declaration);
        let is_moved = |&line: &usize| {
            let Line { shape, words, .. } = self.lines[line];
            self.lines
                .iter()
                .any(|other| other.role.is_added() && other.shape == shape && other.words == words)
        };
        let check = self.with_role(|role| role == Role::AddedCheck).next();
        let removed =
            self.with_role(|role| role == Role::Removed).filter(|line| check.is_none() || !is_moved(line));
        let mut removed = removed.filter_map(|line| self.found[line]);
        if let Some(at) =
            removed.clone().find(is_action).or_else(|| removed.next().filter(|_| check.is_none()))
        {
            return Some((at, true));
        }
        let (before, after) = self.found.split_at(check.or_else(|| self.with_role(Role::is_added).next())?);
        after.iter().chain(before.iter().rev()).flatten().next().map(|&at| (at, false))
    }
}

fn aligned(lines: &[Line], renaming: &Renaming, body: &Body, wanted: fn(Role) -> bool) -> Alignment {
    align(lines.len(), body.statements.len(), |line, at| {
        let line = &lines[line];
        if renaming.matches(line, &body.statements[at], body) && wanted(line.role) { line.weight } else { 0 }
    })
}
