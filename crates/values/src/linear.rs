//! Linear sums of symbols.

use std::cmp::Ordering;

/// An unknown integer. A later symbol has a higher number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sym(pub u32);

const CAPACITY: usize = 5;
const LARGEST_FACTOR: u64 = 1 << 48;
const LARGEST_CONSTANT: u128 = 1 << 100;

/// `constant + Σ factor · symbol`. Operations give `None` when the sum outgrows its fixed size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub constant: i128,
    factors: [i64; CAPACITY],
    /// Ascending. Unused places are zero, so that equal sums compare equal.
    symbols: [Sym; CAPACITY],
    len: u8,
}

impl From<i128> for Linear {
    #[inline]
    fn from(constant: i128) -> Linear {
        Linear { constant, ..Linear::default() }
    }
}

impl From<Sym> for Linear {
    #[inline]
    fn from(symbol: Sym) -> Linear {
        let mut sum = Linear { len: 1, ..Linear::default() };
        (sum.symbols[0], sum.factors[0]) = (symbol, 1);
        sum
    }
}

impl Linear {
    #[inline]
    pub fn symbols(&self) -> &[Sym] {
        &self.symbols[..self.len as usize]
    }

    #[inline]
    pub fn terms(&self) -> impl Iterator<Item = (Sym, i64)> + '_ {
        self.symbols().iter().copied().zip(self.factors)
    }

    #[inline]
    pub fn as_constant(&self) -> Option<i128> {
        (self.len == 0).then_some(self.constant)
    }

    /// The symbol, when the sum is nothing else.
    #[inline]
    pub fn as_symbol(&self) -> Option<Sym> {
        (self.len == 1 && self.factors[0] == 1 && self.constant == 0).then_some(self.symbols[0])
    }

    #[inline]
    pub fn factor_of(&self, symbol: Sym) -> i64 {
        self.terms().find(|term| term.0 == symbol).map_or(0, |term| term.1)
    }

    /// Whether the two differ by a constant only.
    pub fn parallel_to(&self, other: &Linear) -> bool {
        self.symbols == other.symbols && self.factors == other.factors
    }

    /// The greatest common divisor of the factors, or 0 for a constant.
    pub fn common_factor(&self) -> i64 {
        self.terms().fold(0, |divisor, (_, factor)| gcd(divisor, factor))
    }

    #[inline]
    pub fn offset(mut self, by: i128) -> Linear {
        self.constant += by;
        self
    }

    #[inline]
    pub fn negated(mut self) -> Linear {
        self.constant = -self.constant;
        self.factors.iter_mut().for_each(|factor| *factor = -*factor);
        self
    }

    pub fn without(&self, symbol: Sym) -> Linear {
        let mut rest = Linear::from(self.constant);
        for (kept, factor) in self.terms().filter(|term| term.0 != symbol) {
            (rest.symbols[rest.len as usize], rest.factors[rest.len as usize]) = (kept, factor);
            rest.len += 1;
        }
        rest
    }

    /// The sum without its terms that are multiples of `modulus`.
    pub fn modulo_terms(&self, modulus: i128) -> Linear {
        let multiples =
            self.terms().filter(|term| i64::try_from(modulus).is_ok_and(|modulus| term.1 % modulus == 0));
        multiples.fold(*self, |rest, (symbol, _)| rest.without(symbol))
    }

    /// Every factor must be a multiple of `divisor`. The constant is rounded down.
    pub fn divided(mut self, divisor: i64) -> Linear {
        self.constant = self.constant.div_euclid(divisor.into());
        self.factors = self.factors.map(|factor| factor / divisor);
        self
    }

    #[inline]
    pub fn plus(&self, other: &Linear) -> Option<Linear> {
        self.plus_scaled(other, 1)
    }

    #[inline]
    pub fn minus(&self, other: &Linear) -> Option<Linear> {
        self.plus_scaled(other, -1)
    }

    #[inline]
    pub fn scaled(&self, factor: i128) -> Option<Linear> {
        Linear::default().plus_scaled(self, factor.try_into().ok()?)
    }

    pub fn plus_scaled(&self, other: &Linear, scale: i64) -> Option<Linear> {
        let constant = self.constant.checked_add(match scale {
            1 => other.constant,
            -1 => -other.constant,
            _ => other.constant.checked_mul(scale.into())?,
        })?;
        if constant.unsigned_abs() > LARGEST_CONSTANT {
            return None;
        }
        if other.len == 0 {
            return Some(Linear { constant, ..*self });
        }
        let mut sum = Linear::from(constant);
        let (mut mine, mut theirs) = (0, 0);
        loop {
            let order = match (self.symbols().get(mine), other.symbols().get(theirs)) {
                (None, None) => return Some(sum),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(left), Some(right)) => left.cmp(right),
            };
            let (mut symbol, mut factor) = (Sym(0), 0i64);
            if order.is_le() {
                (symbol, factor) = (self.symbols[mine], self.factors[mine]);
                mine += 1;
            }
            if order.is_ge() {
                symbol = other.symbols[theirs];
                factor = factor.checked_add(other.factors[theirs].checked_mul(scale)?)?;
                theirs += 1;
            }
            if factor != 0 {
                let place = sum.len as usize;
                if place == CAPACITY || factor.unsigned_abs() > LARGEST_FACTOR {
                    return None;
                }
                (sum.symbols[place], sum.factors[place]) = (symbol, factor);
                sum.len += 1;
            }
        }
    }
}

pub(crate) fn gcd(a: i64, b: i64) -> i64 {
    let (mut a, mut b) = (a.abs(), b.abs());
    while b != 0 && a != 1 {
        (a, b) = (b, a % b);
    }
    a
}
