//! Arithmetic on constants. A constant is kept wrapped to its type, and extended to 64 bits by that type's sign.

use weakspot_ir::{BinaryOp, Kind, Type};

use crate::syntax::Relation;

fn is_unsigned(ty: Type) -> bool {
    matches!(ty.kind, Kind::Unsigned | Kind::Pointer)
}

pub fn wrap(value: i64, ty: Type) -> i64 {
    let spare = (64 - u32::from(ty.bits)) % 64;
    if is_unsigned(ty) { ((value as u64) << spare >> spare) as i64 } else { value << spare >> spare }
}

fn widen(value: i64, ty: Type) -> i128 {
    if is_unsigned(ty) { (value as u64).into() } else { value.into() }
}

/// `None` where C gives no result: a division by zero, or a shift past the width.
pub fn fold(op: BinaryOp, ty: Type, left: i64, right: i64) -> Option<i64> {
    let (left, right) = (widen(left, ty), widen(right, ty));
    let width = if ty.bits == 0 { 64 } else { ty.bits.into() };
    let shift = (0..width).contains(&right).then_some(right);
    let result = match op {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mul => left.wrapping_mul(right),
        BinaryOp::Div => left.checked_div(right)?,
        BinaryOp::Rem => left.checked_rem(right)?,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::Shl => left << shift?,
        BinaryOp::Shr => left >> shift?,
    };
    Some(wrap(result as i64, ty))
}

pub fn compare(relation: Relation, ty: Type, left: i64, right: i64) -> bool {
    let (left, right) = (widen(left, ty), widen(right, ty));
    match relation {
        Relation::Equal => left == right,
        Relation::NotEqual => left != right,
        Relation::Less => left < right,
        Relation::LessOrEqual => left <= right,
        Relation::Greater => left > right,
        Relation::GreaterOrEqual => left >= right,
    }
}
