//! Values: linear sums of symbols, and what each symbol stands for.

use weakspot_ir::{BinaryOp, Kind, Name, Type};
use weakspot_values::library::Family;
use weakspot_values::{Linear, Marks, Range, Sym};

use super::trail::{Mark, Site};
use super::{Machine, State};
use crate::program::GlobalId;

/// An index into the machine's terms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Value(u32);

impl Value {
    /// What a variable holds before it is first read or written.
    pub const UNSET: Value = Value(0);
}

/// A sum that is congruent to the machine's value. It is brought into a type's range only when it is read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Term {
    pub sum: Linear,
    /// The array member that a pointer came from, as an index into the machine's windows, or 0.
    pub window: u32,
    /// Where it became null, or may have wrapped.
    pub note: Mark,
}

impl<T: Into<Linear>> From<T> for Term {
    fn from(sum: T) -> Term {
        Term { sum: sum.into(), ..Term::default() }
    }
}

/// An array inside a struct.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub start: Value,
    pub size: u32,
    pub name: Name,
}

/// Who decides a symbol's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Control {
    /// Code that isn't in sight. It may only ever pick harmless values, so nothing is reported of it.
    Opaque,
    /// Chance or the environment: any value in its range does occur.
    Outcome,
    /// Whoever supplies the untrusted data.
    Input,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Stack,
    /// On the stack of a function that has returned.
    Expired,
    Global {
        id: GlobalId,
        fixed: bool,
    },
    Code(GlobalId),
    Resource(Family),
    /// A buffer of the caller or the environment.
    Borrowed,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Object {
    pub storage: Storage,
    /// For a resource, the function that made it.
    pub name: Name,
    pub size: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Derivation {
    Binary(BinaryOp),
    /// The left operand, wrapped into the range that starts at the right one.
    Wrap(u8),
    /// What a function or a table made of the operands. A test of it may be a test of them.
    Judgement,
    /// Nonzero when the left operand is a letter or a digit.
    Class,
    Minimum,
    /// The same bits in another order.
    Permutation,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Role {
    Number,
    Pointer,
    /// A number that the program can ask for again, such as the size of a type.
    Named,
    Undefined,
    /// Its address, or a descriptor's number.
    Object(Object),
    /// The offset of a member whose layout is unknown. Different members never overlap.
    Member {
        parent: Sym,
    },
    /// How many more times a loop has gone round, or how far that has moved a value.
    Counter,
    Derived {
        how: Derivation,
        left: Value,
        right: Value,
    },
    /// A byte from memory. In a string, `remaining` is its distance from the terminator.
    Byte {
        remaining: Option<Value>,
        scanned: bool,
    },
    /// Zero when the text at `left` equals that at `right`, or starts with it if `prefix`.
    Order {
        left: Value,
        right: Value,
        prefix: bool,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Meaning {
    pub role: Role,
    pub control: Control,
    pub origin: Mark,
    pub made_at: Site,
}

/// Wide enough for any value, and still clear of a 64-bit wrap after arithmetic.
pub(crate) const ANY: Range = Range::new(-(1 << 62), 1 << 62);
/// Addresses below this are a null pointer plus an offset.
pub(crate) const NULL_PAGE: i128 = 4096;
pub(crate) const ADDRESSES: Range = Range::new(NULL_PAGE, 1 << 62);

/// The values of a type whose width and sign are known.
pub(crate) fn domain(ty: Type) -> Option<Range> {
    match ty.kind {
        Kind::Signed if ty.bits > 0 => Some(Range::signed(ty.bits)),
        Kind::Unsigned if ty.bits > 0 => Some(Range::unsigned(ty.bits)),
        _ => None,
    }
}

/// A range with one value for each bit pattern of the type.
pub(crate) fn patterns(ty: Type) -> Range {
    match (ty.kind, ty.bits) {
        (Kind::Unknown, 1..32) => Range::unsigned(ty.bits),
        (Kind::Unknown, 32..) => Range::signed(ty.bits),
        (Kind::Pointer, _) => Range::new(-NULL_PAGE, ANY.high),
        (Kind::Unsigned, 0) => Range::new(0, ANY.high),
        _ => domain(ty).unwrap_or(ANY),
    }
}

impl Machine<'_> {
    pub fn term(&self, value: Value) -> &Term {
        &self.terms[value.0 as usize]
    }

    pub fn sum(&self, value: Value) -> Linear {
        self.term(value).sum
    }

    pub fn keep(&mut self, term: impl Into<Term>) -> Value {
        self.terms.push(term.into());
        Value(self.terms.len() as u32 - 1)
    }

    pub fn meaning(&self, symbol: Sym) -> &Meaning {
        &self.meanings[symbol.0 as usize]
    }

    pub fn role(&self, symbol: Sym) -> &Role {
        &self.meaning(symbol).role
    }

    pub fn object(&self, symbol: Sym) -> Option<&Object> {
        match self.role(symbol) {
            Role::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn storage(&self, symbol: Sym) -> Option<Storage> {
        self.object(symbol).map(|object| object.storage)
    }

    pub fn symbol(&mut self, range: Range, role: Role, control: Control, origin: Mark) -> Sym {
        self.meanings.push(Meaning { role, control, origin, made_at: self.site });
        self.space.symbol(range)
    }

    pub fn opaque(&mut self, range: Range) -> Sym {
        self.symbol(range, Role::Number, Control::Opaque, Mark::NONE)
    }

    pub fn unknown(&mut self, ty: Type) -> Sym {
        let role = if ty.kind == Kind::Pointer { Role::Pointer } else { Role::Number };
        self.symbol(patterns(ty), role, Control::Opaque, Mark::NONE)
    }

    /// A number that is untrusted if it has an `origin`.
    pub fn number(&mut self, range: Range, origin: Option<Mark>) -> Sym {
        match origin {
            Some(origin) => self.symbol(range, Role::Number, Control::Input, origin),
            None => self.opaque(range),
        }
    }

    /// A sum too long to keep is simply unknown.
    pub fn or_opaque(&mut self, sum: Option<Linear>) -> Linear {
        sum.unwrap_or_else(|| self.opaque(ANY).into())
    }

    /// The same for a sum of two parts, which a test of it may be about. It is the same each time it is computed.
    fn too_long(&mut self, left: &Linear, right: &Linear, scale: i64) -> Linear {
        let key = right.scaled(scale.into()).map(|right| (Derivation::Judgement, *left, right));
        if let Some(&known) = key.and_then(|key| self.derived.get(&key)) {
            return known.into();
        }
        let role = match self.input_origin(left).or(self.input_origin(right)) {
            Some(_) => {
                Role::Derived { how: Derivation::Judgement, left: self.keep(*left), right: self.keep(*right) }
            }
            None => Role::Number,
        };
        let symbol = self.symbol(ANY, role, Control::Opaque, Mark::NONE);
        self.derived.extend(key.map(|key| (key, symbol)));
        symbol.into()
    }

    pub fn add(&mut self, left: &Linear, right: &Linear) -> Linear {
        self.add_scaled(left, right, 1)
    }

    pub fn add_scaled(&mut self, left: &Linear, right: &Linear, scale: i64) -> Linear {
        left.plus_scaled(right, scale).unwrap_or_else(|| self.too_long(left, right, scale))
    }

    pub fn subtract(&mut self, left: &Linear, right: &Linear) -> Linear {
        self.add_scaled(left, right, -1)
    }

    #[inline]
    pub fn range(&self, state: &State, sum: &Linear) -> Range {
        state.facts.range(&self.space, sum)
    }

    pub fn tight_range(&self, state: &State, sum: &Linear) -> Range {
        // Relations spread into the bounds, so a lone symbol's are tight enough.
        let tight =
            if sum.symbols().len() > 1 { state.facts.tight_range(&self.space, sum).ok() } else { None };
        tight.unwrap_or_else(|| self.range(state, sum))
    }

    /// Whether `left <= right`, where the path settles it.
    pub fn at_most(&self, state: &State, left: &Linear, right: &Linear) -> Option<bool> {
        state.facts.is_at_most_zero(&self.space, &left.minus(right)?)
    }

    /// Whether every value that the path leaves open for the symbol can really occur.
    pub fn is_free(&self, state: &State, symbol: Sym) -> bool {
        self.meaning(symbol).control != Control::Opaque && !state.facts.marks(symbol).has(Marks::GUARDED)
    }

    pub fn has_free(&self, state: &State, sum: &Linear) -> bool {
        sum.symbols().iter().any(|&symbol| self.is_free(state, symbol))
    }

    pub fn all_free(&self, state: &State, sum: &Linear) -> bool {
        sum.symbols().iter().all(|&symbol| self.is_free(state, symbol))
    }

    /// The highest value that `sum` can be made to take, whatever the opaque symbols are.
    pub fn reach(&self, state: &State, sum: &Linear) -> Option<i128> {
        state.facts.reach(&self.space, sum, |symbol| self.is_free(state, symbol))
    }

    pub fn can_exceed(&self, state: &State, sum: &Linear, limit: i128) -> bool {
        self.range(state, sum).high > limit && self.reach(state, sum).is_some_and(|high| high > limit)
    }

    pub fn can_leave(&self, state: &State, sum: &Linear, range: Range) -> bool {
        self.can_exceed(state, sum, range.high) || self.can_exceed(state, &sum.negated(), -range.low)
    }

    /// Where the untrusted data in `sum` came in.
    pub fn input_origin(&self, sum: &Linear) -> Option<Mark> {
        let mut meanings = sum.symbols().iter().map(|&symbol| self.meaning(symbol));
        meanings.find(|meaning| meaning.control == Control::Input).map(|meaning| meaning.origin)
    }

    pub fn has_role(&self, sum: &Linear, wanted: impl Fn(&Role) -> bool) -> bool {
        sum.symbols().iter().any(|&symbol| wanted(self.role(symbol)))
    }

    pub fn has_counter(&self, sum: &Linear) -> bool {
        self.has_role(sum, |role| matches!(role, Role::Counter))
    }

    /// Whether the sum goes up or down by one with each lap of a loop.
    pub fn moves_by_one(&self, sum: &Linear) -> bool {
        let counts_laps =
            |meaning: &Meaning| matches!(meaning.role, Role::Counter) && meaning.control != Control::Input;
        sum.terms().any(|(symbol, factor)| factor.abs() == 1 && counts_laps(self.meaning(symbol)))
    }

    pub fn has_address(&self, sum: &Linear) -> bool {
        self.has_role(sum, |role| match role {
            Role::Object(object) => object.storage != Storage::Resource(Family::Descriptor),
            _ => matches!(role, Role::Pointer),
        })
    }

    /// Replaces the plain numbers whose value the path has fixed.
    pub fn settled(&self, state: &State, sum: &Linear) -> Linear {
        let mut rest = *sum;
        for (symbol, factor) in sum.terms() {
            if let Some(value) = state.facts.range_of(&self.space, symbol).single()
                && !matches!(self.role(symbol), Role::Object(_) | Role::Pointer)
            {
                rest = rest.without(symbol).offset(value * i128::from(factor));
            }
        }
        rest
    }
}
