//! What each function uses.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::FxHashMap;
use weakspot_ir::{Definition, Function, Linkage, Name, Op, Operand, Origin, Place, Symbol, Unit};
use weakspot_source::outline;

/// The weight of what a function's callees use, beside what it uses itself. It stands in for the names that
/// stripping removes, and for the calls that one compiler inlines and another doesn't.
const CALLEE_SHARE: f32 = 0.5;
/// A callee that uses more than this is no mere helper, and says little about its caller.
const MOST_CALLEE_TERMS: usize = 24;
/// Smaller numbers are everywhere, and larger ones are mostly addresses.
const TELLING_NUMBERS: std::ops::Range<i64> = 9..0x1_0000;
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
            Term::Member(_) | Term::Number(_) => 0.5,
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
    /// Each with its weight, in order.
    own: Vec<(Term, f32)>,
    /// What only its callees use.
    inherited: Vec<(Term, f32)>,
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
        for (index, function) in unit.functions.iter().enumerate() {
            defined.insert((Some(unit_index), function.name), profiles.len());
            if unit.symbols[function.symbol.0 as usize].linkage == Linkage::Public {
                defined.insert((None, function.name), profiles.len());
            }
            let (profile, called) = describe(unit, function, text(unit_index, index));
            profiles.push(profile);
            callees.push((unit_index, called));
        }
    }
    for (caller, (unit, called)) in callees.into_iter().enumerate() {
        let find = |name: Name| defined.get(&(Some(unit), name)).or(defined.get(&(None, name)));
        let mut inherited = BTreeMap::new();
        for callee in called.into_iter().filter_map(find).map(|&callee| &profiles[callee]) {
            let share = CALLEE_SHARE / (callee.own.len() as f32).sqrt().sqrt();
            for term in callee
                .own()
                .filter(|term| callee.own.len() <= MOST_CALLEE_TERMS && !profiles[caller].uses(term))
            {
                let weight: &mut f32 = inherited.entry(term).or_default();
                *weight = weight.max(share * term.weight());
            }
        }
        profiles[caller].inherited = inherited.into_iter().collect();
    }
    profiles
}

/// A function's own terms, and the names of its callees.
fn describe(unit: &Unit, function: &Function, text: Option<&str>) -> (Profile, Vec<Name>) {
    let types = text.into_iter().flat_map(|text| outline(text).type_names);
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
    let weighted = |same: &[Term]| (same[0], same[0].weight() * (1.0 + (same.len() as f32).ln() / 2.0));
    let own = terms.chunk_by(Term::eq).map(weighted).collect();
    let (&Unit { path, origin, .. }, &Function { name, start, end, .. }) = (unit, function);
    (Profile { path, name, start, end, calls, origin, own, inherited: Vec::new() }, callees)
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
        _ if symbol.name.starts_with("sub_") && unit.origin == Origin::Binary => {
            Some(Term::Unnamed { path: unit.path, name: symbol.name })
        }
        _ => source_name(&symbol.name).map(|name| Term::Call(name.into())),
    }
}

/// The name that the programmer wrote, without what the compiler and the C library add. `None` for the
/// compiler's own helpers.
fn source_name(name: &str) -> Option<&str> {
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
    Some(["_chk", "_time64", "64"].iter().fold(name, |name, suffix| name.trim_end_matches(suffix)))
}
