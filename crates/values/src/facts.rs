//! What one path knows about the symbols.

use std::cell::Cell;
use std::hash::{Hash, Hasher};

use crate::elimination::System;
use crate::{Linear, Range, Sym};

/// A path keeps this many relations. The oldest gives way, and its symbols are marked [`Marks::GUARDED`].
const RELATIONS: usize = 24;
const INEQUALITIES: usize = 16;
/// How many tightened bounds one assumption may spread.
const SPREAD: usize = 12;

/// The path contradicts itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Infeasible;

/// Storage that all paths share, so that a path is a few indices and cheap to copy.
#[derive(Default)]
pub struct Space {
    initial: Vec<u32>,
    ranges: Vec<Range>,
    sums: Vec<Linear>,
    /// The rows that elimination has combined.
    pub(crate) work: Cell<usize>,
}

impl Space {
    pub fn symbol(&mut self, range: Range) -> Sym {
        let range = self.keep_range(range);
        self.initial.push(range);
        Sym(self.initial.len() as u32 - 1)
    }

    /// How much solving has been done since the last call, for a budget that doesn't depend on the clock.
    pub fn take_work(&self) -> usize {
        self.work.take()
    }

    /// The symbol that will be made next.
    #[inline]
    pub fn next_symbol(&self) -> Sym {
        Sym(self.initial.len() as u32)
    }

    /// The range that the symbol was made with.
    #[inline]
    pub fn initial_range(&self, symbol: Sym) -> Range {
        self.ranges[self.initial[symbol.0 as usize] as usize]
    }

    fn keep_range(&mut self, range: Range) -> u32 {
        self.ranges.push(range);
        self.ranges.len() as u32 - 1
    }

    fn keep_sum(&mut self, sum: Linear) -> u32 {
        self.sums.push(sum);
        self.sums.len() as u32 - 1
    }
}

/// How a path has treated a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Marks(u8);

impl Marks {
    /// Something limits it that the bounds and relations don't show.
    pub const GUARDED: Marks = Marks(1);
    /// The program itself put it in order against a limit.
    pub const COMPARED: Marks = Marks(2);
    /// Its bound is only that an earlier access is taken to have been sound.
    pub const CONFINED: Marks = Marks(4);
    /// It counts the laps of a loop that stops at some character.
    pub const SCANNING: Marks = Marks(8);

    #[inline]
    pub fn has(self, mark: Marks) -> bool {
        self.0 & mark.0 != 0
    }
}

#[derive(Clone, Copy)]
struct Bound {
    symbol: Sym,
    range: u32,
    marks: Marks,
}

#[derive(Default)]
pub struct Facts {
    /// Sorted by symbol.
    bounds: Vec<Bound>,
    /// Sums that are at most zero.
    relations: Vec<u32>,
    /// Sums that aren't zero.
    inequalities: Vec<u32>,
    /// A filter over the symbols in `relations`: most queries can skip them.
    related: u128,
}

impl Clone for Facts {
    /// A path is copied in order to assume something, so the copy has room for that.
    fn clone(&self) -> Facts {
        let mut bounds = Vec::with_capacity(self.bounds.len() + 6);
        bounds.extend_from_slice(&self.bounds);
        Facts {
            bounds,
            relations: self.relations.clone(),
            inequalities: self.inequalities.clone(),
            related: self.related,
        }
    }
}

fn bit(symbol: Sym) -> u128 {
    1 << (symbol.0 % 128)
}

impl Facts {
    #[inline]
    fn find(&self, symbol: Sym) -> Result<usize, usize> {
        // Most questions are about the newest symbols.
        match self.bounds.last() {
            Some(last) if last.symbol >= symbol => {
                self.bounds.binary_search_by_key(&symbol, |bound| bound.symbol)
            }
            _ => Err(self.bounds.len()),
        }
    }

    fn bound_mut(&mut self, space: &Space, symbol: Sym) -> &mut Bound {
        let place = self.find(symbol).unwrap_or_else(|place| {
            let range = space.initial[symbol.0 as usize];
            self.bounds.insert(place, Bound { symbol, range, marks: Marks::default() });
            place
        });
        &mut self.bounds[place]
    }

    #[inline]
    pub fn range_of(&self, space: &Space, symbol: Sym) -> Range {
        match self.find(symbol) {
            Ok(place) => space.ranges[self.bounds[place].range as usize],
            Err(_) => space.initial_range(symbol),
        }
    }

    #[inline]
    pub fn marks(&self, symbol: Sym) -> Marks {
        self.find(symbol).map_or(Marks::default(), |place| self.bounds[place].marks)
    }

    pub fn marked(&self, mark: Marks) -> impl Iterator<Item = Sym> {
        self.bounds.iter().filter(move |bound| bound.marks.has(mark)).map(|bound| bound.symbol)
    }

    pub fn mark(&mut self, space: &Space, symbol: Sym, mark: Marks) {
        self.bound_mut(space, symbol).marks.0 |= mark.0;
    }

    /// A quick range, from the symbols' bounds alone.
    #[inline]
    pub fn range(&self, space: &Space, sum: &Linear) -> Range {
        // Nearly all sums are a constant or one symbol.
        match *sum.symbols() {
            [] => Range::point(sum.constant),
            [only] if sum.as_symbol().is_some() => self.range_of(space, only),
            _ => self.range_of_terms(space, sum),
        }
    }

    fn range_of_terms(&self, space: &Space, sum: &Linear) -> Range {
        // Each term saturates, so a few of them can't overflow.
        let mut total = Range::point(sum.constant);
        for (symbol, factor) in sum.terms() {
            let term = self.range_of(space, symbol).scaled(factor.into());
            total = Range::new(total.low + term.low, total.high + term.high);
        }
        total.plus(Range::point(0))
    }

    /// The range once the relations are taken into account.
    pub fn tight_range(&self, space: &Space, sum: &Linear) -> Result<Range, Infeasible> {
        let loose = self.range(space, sum);
        if !self.is_related(sum) {
            return Ok(loose);
        }
        let tight = System::around(self, space, sum).range()?.meet(loose);
        if tight.is_empty() { Err(Infeasible) } else { Ok(tight) }
    }

    /// How high whoever chooses the `free` symbols can drive `sum`, whatever values the other symbols have.
    pub fn reach(&self, space: &Space, sum: &Linear, free: impl Fn(Sym) -> bool) -> Option<i128> {
        System::around(self, space, sum).reach(free, |rest| match rest {
            Some(rest) => self.tight_range(space, rest).ok(),
            None => Some(Range::ALL),
        })
    }

    #[inline]
    pub fn is_related(&self, sum: &Linear) -> bool {
        sum.symbols().iter().any(|&symbol| self.related & bit(symbol) != 0)
    }

    pub fn relations<'a>(&'a self, space: &'a Space) -> impl Iterator<Item = &'a Linear> {
        self.relations.iter().map(|&index| &space.sums[index as usize])
    }

    /// The range, with the relations only where the bounds leave `question` open.
    fn decide(&self, space: &Space, sum: &Linear, question: impl Fn(Range) -> Option<bool>) -> Option<bool> {
        question(self.range(space, sum)).or_else(|| {
            // Assumptions spread into the bounds, so a lone symbol's bounds are nearly tight.
            let tied = sum.symbols().iter().filter(|&&symbol| self.related & bit(symbol) != 0).count();
            if tied < 2 { None } else { question(self.tight_range(space, sum).ok()?) }
        })
    }

    pub fn is_at_most_zero(&self, space: &Space, sum: &Linear) -> Option<bool> {
        self.decide(space, sum, |range| (range.high <= 0 || range.low > 0).then_some(range.high <= 0))
    }

    pub fn is_zero(&self, space: &Space, sum: &Linear) -> Option<bool> {
        let divisor = i128::from(sum.common_factor());
        if (divisor > 1 && sum.constant % divisor != 0) || self.differs(space, sum) {
            return Some(false);
        }
        self.decide(
            space,
            sum,
            |range| {
                if range.contains(0) { range.single().map(|_| true) } else { Some(false) }
            },
        )
    }

    fn differs(&self, space: &Space, sum: &Linear) -> bool {
        let mut known = self.inequalities.iter().map(|&index| &space.sums[index as usize]);
        known.any(|known| known.symbols().first() == sum.symbols().first() && *known == upright(sum))
    }

    pub fn assume_at_most_zero(&mut self, space: &mut Space, sum: &Linear) -> Result<(), Infeasible> {
        let range = self.range(space, sum);
        if range.high <= 0 {
            return Ok(());
        } else if range.low > 0 {
            return Err(Infeasible);
        }
        let mut sum = match sum.common_factor() {
            1 => *sum,
            divisor => sum.offset(i128::from(divisor) - 1).divided(divisor),
        };
        if self.differs(space, &sum) {
            sum = sum.offset(1);
        }
        if sum.symbols().len() > 1 {
            self.relate(space, sum);
        }
        self.spread(space, sum)
    }

    pub fn assume_zero(&mut self, space: &mut Space, sum: &Linear) -> Result<(), Infeasible> {
        self.assume_at_most_zero(space, sum)?;
        self.assume_at_most_zero(space, &sum.negated())
    }

    pub fn assume_nonzero(&mut self, space: &mut Space, sum: &Linear) -> Result<(), Infeasible> {
        let range =
            if sum.symbols().len() > 1 { self.tight_range(space, sum)? } else { self.range(space, sum) };
        if range.low >= 0 {
            self.assume_at_most_zero(space, &sum.negated().offset(1))
        } else if range.high <= 0 {
            self.assume_at_most_zero(space, &sum.offset(1))
        } else {
            if self.inequalities.len() == INEQUALITIES {
                self.inequalities.remove(0);
            }
            self.inequalities.push(space.keep_sum(upright(sum)));
            Ok(())
        }
    }

    pub fn assume_within(&mut self, space: &mut Space, sum: &Linear, range: Range) -> Result<(), Infeasible> {
        self.assume_at_most_zero(space, &sum.offset(-range.high))?;
        self.assume_at_most_zero(space, &sum.negated().offset(range.low))
    }

    fn relate(&mut self, space: &mut Space, sum: Linear) {
        let twin = self.relations(space).position(|known| known.parallel_to(&sum));
        if let Some(place) = twin {
            if space.sums[self.relations[place] as usize].constant >= sum.constant {
                return;
            }
            self.relations.remove(place);
        } else if self.relations.len() == RELATIONS {
            let oldest = space.sums[self.relations.remove(0) as usize];
            oldest.symbols().iter().for_each(|&symbol| self.mark(space, symbol, Marks::GUARDED));
        }
        sum.symbols().iter().for_each(|&symbol| self.related |= bit(symbol));
        self.relations.push(space.keep_sum(sum));
    }

    /// Tightens bounds by `first <= 0`, then by the relations that those bounds are in.
    fn spread(&mut self, space: &mut Space, first: Linear) -> Result<(), Infeasible> {
        let mut changed = self.tighten(space, &first)?;
        let mut allowance = SPREAD;
        while changed & self.related != 0 {
            let touched = std::mem::take(&mut changed);
            for place in 0..self.relations.len() {
                let relation = space.sums[self.relations[place] as usize];
                if relation.symbols().iter().any(|&symbol| touched & bit(symbol) != 0) {
                    let tightened = self.tighten(space, &relation)?;
                    changed |= tightened;
                    allowance -= usize::from(tightened != 0);
                    if allowance == 0 {
                        return Ok(());
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns a filter of the symbols whose bounds moved.
    fn tighten(&mut self, space: &mut Space, sum: &Linear) -> Result<u128, Infeasible> {
        let slack = -self.range(space, sum).low;
        if slack < 0 {
            return Err(Infeasible);
        } else if slack >= Range::ALL.high / 2 {
            // The sum may have saturated.
            return Ok(0);
        }
        let mut changed = 0;
        for (symbol, factor) in sum.terms() {
            let mut range = self.range_of(space, symbol);
            let room = if factor.abs() == 1 { slack } else { slack / i128::from(factor.abs()) };
            if range.high - range.low <= room {
                continue;
            }
            let (end, inward) = if factor > 0 { (range.low + room, -1) } else { (range.high - room, 1) };
            let excluded = |end: &i128| self.differs(space, &Linear::from(symbol).offset(-end));
            let end = (0..).map(|step| end + inward * step).find(|end| !excluded(end)).unwrap_or(end);
            *(if factor > 0 { &mut range.high } else { &mut range.low }) = end;
            if range.is_empty() {
                return Err(Infeasible);
            }
            let range = space.keep_range(range);
            self.bound_mut(space, symbol).range = range;
            changed |= bit(symbol);
        }
        Ok(changed)
    }

    /// Drops the bounds of the symbols that are neither `wanted` nor in a relation.
    pub fn retain(&mut self, wanted: impl Fn(Sym) -> bool) {
        self.bounds.retain(|bound| self.related & bit(bound.symbol) != 0 || wanted(bound.symbol));
    }

    /// Forgets what `other` doesn't also know of the `shared` symbols.
    pub fn weaken(&mut self, space: &mut Space, other: &Facts, shared: impl Fn(Sym) -> bool) {
        self.bounds.retain_mut(|bound| {
            if !shared(bound.symbol) {
                return true;
            }
            let Ok(place) = other.find(bound.symbol) else { return false };
            let theirs = other.bounds[place];
            if theirs.range != bound.range {
                let hull = space.ranges[bound.range as usize].hull(space.ranges[theirs.range as usize]);
                bound.range = space.keep_range(hull);
                bound.marks.0 &= !Marks::COMPARED.0;
            }
            true
        });
        for (mine, theirs) in
            [(&mut self.relations, &other.relations), (&mut self.inequalities, &other.inequalities)]
        {
            mine.retain(|index| {
                theirs.contains(index) || !space.sums[*index as usize].symbols().iter().all(|&it| shared(it))
            });
        }
    }

    /// Hashes what is known of the `chosen` symbols, but not which symbols they are.
    pub fn hash_about(&self, space: &Space, chosen: impl Fn(Sym) -> bool, hasher: &mut impl Hasher) {
        for bound in self.bounds.iter().filter(|bound| chosen(bound.symbol)) {
            (space.ranges[bound.range as usize], bound.marks).hash(hasher);
        }
        for relation in self.relations(space).filter(|sum| sum.symbols().iter().any(|&it| chosen(it))) {
            relation.constant.hash(hasher);
            relation.terms().for_each(|(_, factor)| factor.hash(hasher));
        }
    }
}

/// The one of `sum` and `-sum` whose first factor is positive.
fn upright(sum: &Linear) -> Linear {
    if sum.terms().next().is_some_and(|(_, factor)| factor < 0) { sum.negated() } else { *sum }
}
