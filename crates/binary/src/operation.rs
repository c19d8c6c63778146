//! Machine arithmetic on up to 64 bits.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Add,
    Sub,
    Mul,
    /// The upper half of the double-width product.
    MulHigh(Sign),
    Div(Sign),
    Rem(Sign),
    And,
    Or,
    Xor,
    Shl,
    Shr(Sign),
    Equal,
    NotEqual,
    Less(Sign),
    LessOrEqual(Sign),
    /// The sum doesn't fit.
    Carry(Sign),
    /// The signed difference doesn't fit.
    Borrow,
    /// Of the left operand alone.
    LeadingZeros,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sign {
    Unsigned,
    Signed,
}

/// The width of a truth value.
pub(crate) const FLAG: u8 = 8;

pub(crate) fn mask(bits: u8) -> u64 {
    u64::MAX.checked_shr(64u32.saturating_sub(bits.into())).unwrap_or(0)
}

pub(crate) fn sign_extend(value: u64, bits: u8) -> i64 {
    let unused = 64 - bits.clamp(1, 64);
    (value << unused) as i64 >> unused
}

impl Sign {
    /// The number that `bits` bits stand for.
    pub fn read(self, value: u64, bits: u8) -> i128 {
        match self {
            Sign::Unsigned => (value & mask(bits)).into(),
            Sign::Signed => sign_extend(value, bits).into(),
        }
    }

    pub fn convert(self, value: u64, from: u8, to: u8) -> u64 {
        self.read(value, from) as u64 & mask(to)
    }
}

impl Operation {
    pub fn is_comparison(self) -> bool {
        matches!(
            self,
            Operation::Equal | Operation::NotEqual | Operation::Less(_) | Operation::LessOrEqual(_)
        )
    }

    pub fn result_bits(self, bits: u8) -> u8 {
        if self.is_comparison() || matches!(self, Operation::Carry(_) | Operation::Borrow) {
            FLAG
        } else {
            bits
        }
    }

    /// `None` for a division by zero. The operands have no bits set past `bits`, but for a shift's count.
    pub fn apply(self, left: u64, right: u64, bits: u8) -> Option<u64> {
        let both = |sign: Sign| (sign.read(left, bits), sign.read(right, bits));
        let with = |sign, compute: fn(i128, i128) -> Option<i128>| compute(both(sign).0, both(sign).1);
        let overflows = |sign: Sign, exact: i128| i128::from(sign.read(exact as u64, bits) != exact);
        let result = match self {
            Operation::Add => left.wrapping_add(right).into(),
            Operation::Sub => left.wrapping_sub(right).into(),
            Operation::Mul => left.wrapping_mul(right).into(),
            Operation::MulHigh(sign) => with(sign, |a, b| Some(a.wrapping_mul(b)))? >> bits,
            Operation::Div(sign) => with(sign, i128::checked_div)?,
            Operation::Rem(sign) => with(sign, i128::checked_rem)?,
            Operation::And => (left & right).into(),
            Operation::Or => (left | right).into(),
            Operation::Xor => (left ^ right).into(),
            Operation::Shl => i128::from(left) << right.min(64),
            Operation::Shr(sign) => sign.read(left, bits) >> right.min(64),
            Operation::Equal => (left == right).into(),
            Operation::NotEqual => (left != right).into(),
            Operation::Less(sign) => with(sign, |a, b| Some((a < b).into()))?,
            Operation::LessOrEqual(sign) => with(sign, |a, b| Some((a <= b).into()))?,
            Operation::Carry(sign) => overflows(sign, with(sign, i128::checked_add)?),
            Operation::Borrow => overflows(Sign::Signed, with(Sign::Signed, i128::checked_sub)?),
            Operation::LeadingZeros => left.leading_zeros().saturating_sub(64 - u32::from(bits)).into(),
        };
        Some(result as u64 & mask(bits))
    }
}
