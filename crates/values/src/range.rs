//! Intervals of integers.

/// An inclusive interval. The ends saturate far beyond any machine value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

/// Small enough that sums of ends can't overflow.
const LIMIT: i128 = 1 << 120;

impl Range {
    pub const ALL: Range = Range { low: -LIMIT, high: LIMIT };

    pub const fn new(low: i128, high: i128) -> Range {
        Range { low, high }
    }

    pub const fn point(value: i128) -> Range {
        Range { low: value, high: value }
    }

    pub const fn signed(bits: u8) -> Range {
        Range { low: -(1 << (bits - 1)), high: (1 << (bits - 1)) - 1 }
    }

    pub const fn unsigned(bits: u8) -> Range {
        Range { low: 0, high: (1 << bits) - 1 }
    }

    #[inline]
    pub fn single(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    #[inline]
    pub fn contains(self, value: i128) -> bool {
        self.low <= value && value <= self.high
    }

    #[inline]
    pub fn within(self, outer: Range) -> bool {
        outer.low <= self.low && self.high <= outer.high
    }

    #[inline]
    pub fn meet(self, other: Range) -> Range {
        Range { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    #[inline]
    pub fn hull(self, other: Range) -> Range {
        Range { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    #[inline]
    pub fn plus(self, other: Range) -> Range {
        Range { low: saturate(self.low + other.low), high: saturate(self.high + other.high) }
    }

    #[inline]
    pub fn scaled(self, factor: i128) -> Range {
        match factor {
            1 => self,
            -1 => Range { low: -self.high, high: -self.low },
            _ => {
                let (one, other) = (product(self.low, factor), product(self.high, factor));
                Range { low: one.min(other), high: one.max(other) }
            }
        }
    }

    pub fn times(self, other: Range) -> Range {
        self.scaled(other.low).hull(self.scaled(other.high))
    }
}

/// A product of two machine words is one instruction, and a checked one of two `i128`s is a long call.
#[inline]
fn product(left: i128, right: i128) -> i128 {
    saturate(match (i64::try_from(left), i64::try_from(right)) {
        (Ok(left), Ok(right)) => i128::from(left) * i128::from(right),
        _ => left.saturating_mul(right),
    })
}

#[inline]
fn saturate(value: i128) -> i128 {
    value.clamp(-LIMIT, LIMIT)
}
