//! Fourier–Motzkin elimination over the few relations that bear on one sum.

use smallvec::SmallVec;

use crate::linear::gcd;
use crate::{Facts, Infeasible, Linear, Range, Space, Sym};

const COLUMNS: usize = 14;
/// The column of the sum in question. The others are symbols.
const GOAL: usize = COLUMNS - 1;
const MOST_ROWS: usize = 96;

/// `Σ factor · column + constant <= 0`.
#[derive(Clone, Copy)]
struct Row {
    factors: [i64; COLUMNS],
    constant: i128,
}

impl Row {
    fn negated(mut self) -> Row {
        self.factors.iter_mut().for_each(|factor| *factor = -*factor);
        Row { constant: -self.constant, ..self }
    }

    /// Without a branch for each column, or a call.
    fn is_parallel_to(&self, other: &Row) -> bool {
        self.factors.iter().zip(&other.factors).fold(0, |differences, (one, other)| differences | one ^ other)
            == 0
    }

    /// The sum of two rows, scaled so that `column` cancels.
    fn cancel(upper: &Row, lower: &Row, column: usize) -> Option<Row> {
        let (up, down) = (-lower.factors[column], upper.factors[column]);
        let mut row = *upper;
        if (up, down) == (1, 1) {
            row.factors.iter_mut().zip(&lower.factors).for_each(|(factor, other)| *factor += other);
            row.constant += lower.constant;
        } else {
            for (factor, other) in row.factors.iter_mut().zip(&lower.factors) {
                *factor = factor.checked_mul(up)?.checked_add(other.checked_mul(down)?)?;
            }
            let constants =
                [upper.constant.checked_mul(up.into())?, lower.constant.checked_mul(down.into())?];
            row.constant = constants[0].checked_add(constants[1])?;
        }
        let sizes = || row.factors.iter().map(|factor| factor.unsigned_abs());
        if sizes().fold(0, |all, size| all | size) >= 1 << 61 || row.constant.unsigned_abs() >= 1 << 120 {
            return None;
        } else if !sizes().any(|size| size == 1) {
            let divisor = row.factors.iter().fold(0, |divisor, &factor| gcd(divisor, factor)).max(1);
            if divisor > 1 {
                row.factors.iter_mut().for_each(|factor| *factor /= divisor);
                row.constant = -(-row.constant).div_euclid(divisor.into());
            }
        }
        Some(row)
    }
}

pub(crate) struct System<'s> {
    space: &'s Space,
    symbols: SmallVec<[Sym; COLUMNS]>,
    ranges: SmallVec<[Range; COLUMNS]>,
    rows: Vec<Row>,
    /// Symbols with a relation that didn't fit.
    cut_off: Vec<Sym>,
    /// A row was lost, so the system allows more than the path does.
    loose: bool,
}

impl<'s> System<'s> {
    /// The relations that are linked to `goal` by shared symbols, nearest first.
    pub(crate) fn around(facts: &Facts, space: &'s Space, goal: &Linear) -> System<'s> {
        let mut system = System {
            space,
            symbols: SmallVec::new(),
            ranges: SmallVec::new(),
            rows: Vec::with_capacity(16),
            cut_off: Vec::new(),
            loose: false,
        };
        let mut definition = system.row(goal);
        definition.factors[GOAL] = -1;
        system.rows.extend([definition, definition.negated()]);
        let (mut taken, mut next) = (0u64, 0);
        while let Some(&symbol) = system.symbols.get(next) {
            next += 1;
            for (index, relation) in facts.relations(space).enumerate() {
                if taken >> index & 1 == 1 || !relation.symbols().contains(&symbol) {
                    continue;
                }
                taken |= 1 << index;
                if facts.range(space, relation).high <= 0 {
                    continue;
                }
                let new = relation.symbols().iter().filter(|it| !system.symbols.contains(it)).count();
                if system.symbols.len() + new > GOAL {
                    system.cut_off.extend(relation.symbols());
                } else {
                    let row = system.row(relation);
                    system.rows.push(row);
                }
            }
        }
        system.ranges = system.symbols.iter().map(|&symbol| facts.range_of(space, symbol)).collect();
        system
    }

    fn row(&mut self, sum: &Linear) -> Row {
        let mut row = Row { factors: [0; COLUMNS], constant: sum.constant };
        for (symbol, factor) in sum.terms() {
            let column = self.symbols.iter().position(|&known| known == symbol).unwrap_or_else(|| {
                self.symbols.push(symbol);
                self.symbols.len() - 1
            });
            row.factors[column] = factor;
        }
        row
    }

    pub(crate) fn range(mut self) -> Result<Range, Infeasible> {
        self.eliminate_all((0..self.symbols.len()).collect())?;
        Ok(self.rows.iter().fold(Range::ALL, |range, row| match i128::from(row.factors[GOAL]) {
            0 => range,
            factor @ 1.. => Range::new(range.low, range.high.min((-row.constant).div_euclid(factor))),
            factor => Range::new(range.low.max(-(-row.constant).div_euclid(-factor)), range.high),
        }))
    }

    /// With the free symbols gone, each row caps the goal by a sum of the others: the lowest cap decides.
    pub(crate) fn reach(
        mut self,
        free: impl Fn(Sym) -> bool,
        range_of: impl Fn(Option<&Linear>) -> Option<Range>,
    ) -> Option<i128> {
        let is_free =
            |&column: &usize| free(self.symbols[column]) && !self.cut_off.contains(&self.symbols[column]);
        self.eliminate_all((0..self.symbols.len()).filter(is_free).collect()).ok()?;
        if self.loose {
            return None;
        }
        let mut lowest = Range::ALL.high;
        for row in self.rows.iter().filter(|row| row.factors[GOAL] > 0) {
            let mut terms = self.symbols.iter().zip(row.factors).filter(|term| term.1 != 0);
            let rest = terms.try_fold(Linear::from(row.constant), |sum, (&symbol, factor)| {
                sum.plus_scaled(&symbol.into(), factor)
            });
            lowest = lowest.min((-range_of(rest.as_ref())?.high).div_euclid(row.factors[GOAL].into()));
        }
        Some(lowest)
    }

    fn eliminate_all(&mut self, mut columns: SmallVec<[usize; COLUMNS]>) -> Result<(), Infeasible> {
        // Those in fewest rows go first, and among them the farthest from the goal.
        let mut counts = [0u8; COLUMNS];
        for row in &self.rows {
            counts.iter_mut().zip(&row.factors).for_each(|(count, &factor)| *count += u8::from(factor != 0));
        }
        columns.sort_unstable_by_key(|&column| (counts[column], std::cmp::Reverse(column)));
        columns.into_iter().try_for_each(|column| self.eliminate(column))
    }

    fn eliminate(&mut self, column: usize) -> Result<(), Infeasible> {
        let mut involved: SmallVec<[Row; 12]> =
            self.rows.extract_if(.., |row| row.factors[column] != 0).collect();
        self.space.work.set(self.space.work.get() + involved.len());
        let mut unit = Row { factors: [0; COLUMNS], constant: -self.ranges[column].high };
        unit.factors[column] = 1;
        involved.extend([unit, Row { constant: self.ranges[column].low, ..unit.negated() }]);
        for upper in involved.iter().filter(|row| row.factors[column] > 0) {
            for lower in involved.iter().filter(|row| row.factors[column] < 0) {
                match Row::cancel(upper, lower, column) {
                    Some(row) => self.add(row)?,
                    None => self.loose = true,
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, row: Row) -> Result<(), Infeasible> {
        if row.factors[GOAL] == 0 {
            let mut span = Range::point(row.constant);
            for (range, &by) in self.ranges.iter().zip(&row.factors).filter(|term| *term.1 != 0) {
                span = span.plus(range.scaled(by.into()));
            }
            if span.low > 0 {
                return Err(Infeasible);
            } else if span.high <= 0 {
                return Ok(());
            }
        }
        if let Some(twin) = self.rows.iter_mut().find(|known| known.is_parallel_to(&row)) {
            twin.constant = twin.constant.max(row.constant);
        } else if self.rows.len() < MOST_ROWS {
            self.rows.push(row);
        } else {
            self.loose = true;
        }
        Ok(())
    }
}
