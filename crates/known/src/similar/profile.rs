//! What each function uses.

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use weakspot_ir::{Definition, Function, Linkage, Name, Op, Operand, Origin, Place, Symbol, Unit};
use weakspot_source::type_names;

/// The weight of what a function's callees use, beside what it uses itself. It stands in for the names that
/// stripping removes, and for the calls that one compiler inlines and another doesn't.
const CALLEE_SHARE: f32 = 0.8;
/// The more a callee uses, the less each thing says about its caller: the weight falls with this power.
const CALLEE_DILUTION: f32 = 0.25;
const CALLEE_LEVELS: usize = 2;
const MOST_INHERITED: usize = 32;
/// Smaller numbers are everywhere, and larger ones are mostly addresses.
const TELLING_NUMBERS: std::ops::Range<i64> = 2..0x1_0000;
const LONGEST_TEXT: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    Call(Name),
    /// A call to a function that stripping left without a name.
    Unnamed {
        path: Name,
        name: Name,
    },
    Type(Name),
    Member(Name),
    Text(Name),
    Number(i64),
}

impl Term {
    pub(super) fn weight(self) -> f32 {
        match self {
            Term::Call(_) | Term::Unnamed { .. } | Term::Type(_) | Term::Text(_) => 1.0,
            Term::Member(_) | Term::Number(_) => 0.6,
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Term::Call(name) | Term::Unnamed { name, .. } => write!(f, "{name}()"),
            Term::Type(name) => write!(f, "{name}"),
            Term::Member(name) => write!(f, ".{name}"),
            Term::Text(text) => write!(f, "{:?}", text.as_str()),
            Term::Number(number) => write!(f, "{number}"),
        }
    }
}

/// One function, described by what it uses.
#[derive(Clone, Debug)]
pub struct Profile {
    pub path: Name,
    pub name: Name,
    pub start: Place,
    pub end: Place,
    /// How many calls it makes.
    pub calls: usize,
    pub(super) origin: Origin,
    /// Most functions of its program have lost their names.
    pub(super) is_stripped: bool,
    /// Each with its weight, in order.
    own: Vec<(Term, f32)>,
    /// What only its callees use.
    inherited: Vec<(Term, f32)>,
    /// The calls that stay inside its program.
    pub(super) internal: Arc<FxHashSet<Term>>,
}

impl Profile {
    pub(super) fn terms(&self) -> impl Iterator<Item = (Term, f32)> {
        self.own.iter().chain(&self.inherited).copied()
    }

    pub(super) fn own(&self) -> impl Iterator<Item = Term> {
        self.own.iter().map(|&(term, _)| term)
    }

    pub(super) fn uses(&self, term: &Term) -> bool {
        self.own.binary_search_by_key(term, |&(term, _)| term).is_ok()
    }
}

/// Describes every function of `units`, in order. `text` gives the source of a unit's function by their indices.
pub fn profiles<'a>(units: &[Unit], text: impl Fn(usize, usize) -> Option<&'a str>) -> Vec<Profile> {
    let (mut profiles, mut callees) = (Vec::new(), Vec::new());
    // Functions by the unit in which their name means them, or by none if it does everywhere.
    let mut defined: FxHashMap<(Option<usize>, Name), usize> = FxHashMap::default();
    for (unit_index, unit) in units.iter().enumerate() {
        let unnamed = unit.functions.iter().filter(|function| is_unnamed(function.name, unit.origin));
        let is_stripped = unnamed.count() * 4 > unit.functions.len() * 3;
        for (index, function) in unit.functions.iter().enumerate() {
            defined.insert((Some(unit_index), function.name), profiles.len());
            if unit.symbols[function.symbol.0 as usize].linkage == Linkage::Public {
                defined.insert((None, function.name), profiles.len());
            }
            let (profile, called) = describe(unit, function, text(unit_index, index));
            profiles.push(Profile { is_stripped, ..profile });
            callees.push((unit_index, called));
        }
    }
    let resolve = |(unit, names): (usize, Vec<Name>)| -> Vec<usize> {
        let find = |name: Name| defined.get(&(Some(unit), name)).or(defined.get(&(None, name)));
        names.into_iter().filter_map(find).copied().collect()
    };
    let callees: Vec<Vec<usize>> = callees.into_iter().map(resolve).collect();
    for _ in 0..CALLEE_LEVELS {
        let inherited: Vec<_> = (0..profiles.len())
            .into_par_iter()
            .map(|caller| inherit(&profiles, caller, &callees[caller]))
            .collect();
        profiles.iter_mut().zip(inherited).for_each(|(profile, inherited)| profile.inherited = inherited);
    }
    let internal = Arc::new(profiles.iter().filter_map(|profile| call(&profile.name)).collect());
    profiles.iter_mut().for_each(|profile| profile.internal = Arc::clone(&internal));
    profiles
}

/// The heaviest of the terms that `callees` use and `caller` doesn't.
fn inherit(profiles: &[Profile], caller: usize, callees: &[usize]) -> Vec<(Term, f32)> {
    let mut weights: FxHashMap<Term, f32> = FxHashMap::default();
    for callee in callees.iter().map(|&callee| &profiles[callee]) {
        let share = CALLEE_SHARE / (callee.own.len().max(1) as f32).powf(CALLEE_DILUTION);
        for (term, weight) in callee.terms().filter(|(term, _)| !profiles[caller].uses(term)) {
            let heaviest = weights.entry(term).or_default();
            *heaviest = heaviest.max(share * weight);
        }
    }
    let mut inherited = Vec::from_iter(weights);
    inherited.sort_unstable_by(|left, right| right.1.total_cmp(&left.1).then_with(|| left.0.cmp(&right.0)));
    inherited.truncate(MOST_INHERITED);
    inherited
}

/// A function's own terms, and the names of its callees.
fn describe(unit: &Unit, function: &Function, text: Option<&str>) -> (Profile, Vec<Name>) {
    let types = text.into_iter().flat_map(type_names);
    let mut terms: Vec<Term> = types.map(Term::Type).collect();
    let (mut callees, mut calls) = (Vec::new(), 0);
    let mut note = |operand: &Operand, terms: &mut Vec<Term>, is_value: bool| match *operand {
        Operand::Const(number) if is_value && TELLING_NUMBERS.contains(&number) => {
            terms.push(Term::Number(number))
        }
        Operand::Symbol(id) => {
            let symbol = &unit.symbols[id.0 as usize];
            terms.extend(symbol_term(unit, symbol));
            callees.extend((!matches!(symbol.definition, Definition::Data(_))).then_some(symbol.name));
        }
        _ => {}
    };
    for block in &function.blocks {
        block.terminator.operands().for_each(|operand| note(&operand, &mut terms, true));
        for op in block.instructions.iter().map(|instruction| &instruction.op) {
            // Arithmetic is mostly on offsets, which differ from one CPU to the next.
            let is_value = matches!(op, Op::Call(_) | Op::Compare { .. } | Op::Store { .. });
            op.operands(|operand| note(operand, &mut terms, is_value));
            match op {
                Op::Call(_) => calls += 1,
                Op::Field { name, .. } => terms.push(Term::Member(*name)),
                _ => {}
            }
        }
    }
    terms.sort_unstable();
    callees.sort_unstable();
    callees.dedup();
    let weighted = |same: &[Term]| (same[0], same[0].weight() * (1.0 + (same.len() as f32).ln() / 3.0));
    let own = terms.chunk_by(Term::eq).map(weighted).collect();
    let (&Unit { path, origin, .. }, &Function { name, start, end, .. }) = (unit, function);
    (
        Profile {
            path,
            name,
            start,
            end,
            calls,
            origin,
            is_stripped: false,
            own,
            inherited: Vec::new(),
            internal: Arc::default(),
        },
        callees,
    )
}

fn is_unnamed(function: Name, origin: Origin) -> bool {
    origin == Origin::Binary && function.starts_with("sub_")
}

fn symbol_term(unit: &Unit, symbol: &Symbol) -> Option<Term> {
    match &symbol.definition {
        Definition::Data(data) => {
            let bytes = &data.initial.as_ref().filter(|_| data.constant)?.bytes;
            let text = bytes.split(|&byte| byte == 0).next()?;
            let text = str::from_utf8(&text[..text.len().min(LONGEST_TEXT)]).ok()?;
            let is_text = !text.is_empty()
                && text.bytes().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
            is_text.then(|| Term::Text(text.into()))
        }
        _ if is_unnamed(symbol.name, unit.origin) => {
            Some(Term::Unnamed { path: unit.path, name: symbol.name })
        }
        _ => call(&symbol.name),
    }
}

/// A call by the name that the programmer wrote, without what the compiler and the C library add. `None` for the
/// compiler's own helpers.
fn call(name: &str) -> Option<Term> {
    const HELPERS: [&str; 12] = [
        "__aeabi_",
        "__ashl",
        "__ashr",
        "__div",
        "__gnu_",
        "__lshr",
        "__mod",
        "__riscv_",
        "__stack_chk_",
        "__udiv",
        "__umod",
        "__x86.",
    ];
    if name.is_empty() || HELPERS.iter().any(|helper| name.starts_with(helper)) {
        return None;
    }
    // `parse.isra.0`, `memcpy@GLIBC_2.14`.
    let name = name.split(['.', '@']).next()?.trim_start_matches('_');
    let name =
        ["isoc99_", "isoc23_", "builtin_"].iter().fold(name, |name, prefix| name.trim_start_matches(prefix));
    let name = ["_chk", "_time64", "64"].iter().fold(name, |name, suffix| name.trim_end_matches(suffix));
    Some(Term::Call(name.into()))
}
