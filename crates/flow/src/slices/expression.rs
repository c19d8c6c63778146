//! A function's expressions as they are written. Two that are written alike are one.

use std::cell::OnceCell;
use std::fmt::Write;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use weakspot_ir::{BinaryOp, Name, SymbolId, Type, Var};

use super::names;

/// Expressions are looked into only this deep, so that one that shares its parts can't take long.
const DEEPEST: u32 = 6;
const MOST_LEAVES: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Id(pub u32);

impl Id {
    pub const UNKNOWN: Id = Id(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Unknown,
    Number(i64),
    /// A constant whose value is out of sight, or the size of an undeclared type.
    Named(Name),
    Var(Var, Option<Name>),
    /// These four are addresses.
    Slot(u32, Name),
    Global(SymbolId, Name),
    Field(Id, Name),
    Element(Id, Id),
    Load(Id),
    Binary(BinaryOp, Id, Id),
    /// To fewer bits, or to the other sign.
    Convert(Id, Type),
    /// The callee, and the last of its arguments.
    Call(Id, Id),
    /// An argument, and the one before it.
    Argument(Id, Id),
}

struct Entry {
    node: Node,
    ty: Type,
    varies: bool,
    digest: u64,
    name: &'static str,
    measures: OnceCell<bool>,
}

/// A variable, a load or a call inside some arithmetic.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub id: Id,
    /// The whole falls as it rises.
    pub negated: bool,
}

pub(super) struct Expressions {
    entries: Vec<Entry>,
    ids: FxHashMap<Node, Id>,
}

pub(super) fn digest(value: impl std::hash::Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

impl Expressions {
    pub fn with_capacity(capacity: usize) -> Expressions {
        let ids = FxHashMap::with_capacity_and_hasher(capacity, FxBuildHasher);
        let mut expressions = Expressions { entries: Vec::with_capacity(capacity), ids };
        expressions.add(Node::Unknown, Type::UNKNOWN);
        expressions
    }

    pub fn add(&mut self, node: Node, ty: Type) -> Id {
        let entries = &mut self.entries;
        *self.ids.entry(node).or_insert_with(|| {
            let of = |id: Id| &entries[id.0 as usize];
            let (varies, digest) = match node {
                Node::Unknown => (false, 0),
                Node::Number(number) => (false, digest(number)),
                Node::Named(name) | Node::Slot(_, name) | Node::Global(_, name) => (false, digest(name)),
                Node::Var(_, name) => (true, digest((0, name))),
                Node::Field(base, name) => (of(base).varies, digest((of(base).digest, name))),
                Node::Load(address) => (true, digest((1, of(address).digest))),
                Node::Convert(from, ty) => (of(from).varies, digest((of(from).digest, ty))),
                Node::Call(left, right) => (true, digest((2, of(left).digest, of(right).digest))),
                Node::Element(left, right) | Node::Argument(left, right) => {
                    (of(left).varies || of(right).varies, digest((3, of(left).digest, of(right).digest)))
                }
                Node::Binary(op, left, right) => {
                    (of(left).varies || of(right).varies, digest((op, of(left).digest, of(right).digest)))
                }
            };
            let name = match node {
                Node::Named(name)
                | Node::Var(_, Some(name))
                | Node::Slot(_, name)
                | Node::Global(_, name)
                | Node::Field(_, name) => name.as_str(),
                Node::Load(inner)
                | Node::Element(inner, _)
                | Node::Convert(inner, _)
                | Node::Call(inner, _) => of(inner).name,
                _ => "",
            };
            entries.push(Entry { node, ty, varies, digest, name, measures: OnceCell::new() });
            Id(entries.len() as u32 - 1)
        })
    }

    pub fn node(&self, id: Id) -> Node {
        self.entries[id.0 as usize].node
    }

    pub fn ty(&self, id: Id) -> Type {
        self.entries[id.0 as usize].ty
    }

    pub fn varies(&self, id: Id) -> bool {
        self.entries[id.0 as usize].varies
    }

    pub fn digest(&self, id: Id) -> u64 {
        self.entries[id.0 as usize].digest
    }

    /// What the address holds, if the function ever reads or writes that.
    pub fn contents(&self, address: Id) -> Option<Id> {
        self.ids.get(&Node::Load(address)).copied()
    }

    pub fn number(&self, id: Id) -> Option<i64> {
        if let Node::Number(number) = self.node(id) { Some(number) } else { None }
    }

    pub fn unconverted(&self, id: Id) -> Id {
        self.peeled(id, |node| if let Node::Convert(from, _) = node { Some(from) } else { None })
    }

    /// The struct that an address is a member of.
    pub fn without_fields(&self, id: Id) -> Id {
        self.peeled(id, |node| if let Node::Field(base, _) = node { Some(base) } else { None })
    }

    fn peeled(&self, id: Id, inner: impl Fn(Node) -> Option<Id>) -> Id {
        (0..DEEPEST).fold(id, |id, _| inner(self.node(id)).unwrap_or(id))
    }

    /// The last first.
    pub fn arguments(&self, last: Id) -> impl Iterator<Item = Id> {
        let parts =
            |id| if let Node::Argument(value, rest) = self.node(id) { Some((value, rest)) } else { None };
        std::iter::successors(parts(last), move |&(_, rest)| parts(rest)).map(|(value, _)| value)
    }

    pub fn leaves(&self, id: Id) -> SmallVec<[Leaf; 4]> {
        let mut leaves = SmallVec::new();
        self.gather(id, false, DEEPEST, &mut leaves);
        leaves
    }

    fn gather(&self, id: Id, negated: bool, depth: u32, leaves: &mut SmallVec<[Leaf; 4]>) {
        let Some(depth) = depth.checked_sub(1).filter(|_| self.varies(id) && leaves.len() < MOST_LEAVES)
        else {
            return;
        };
        match self.node(id) {
            Node::Var(..) | Node::Load(_) | Node::Call(..) => leaves.push(Leaf { id, negated }),
            Node::Convert(from, _) => self.gather(from, negated, depth, leaves),
            Node::Element(left, right) => {
                [left, right].into_iter().for_each(|it| self.gather(it, negated, depth, leaves))
            }
            Node::Binary(op, left, right) => {
                self.gather(left, negated, depth, leaves);
                self.gather(right, negated != matches!(op, BinaryOp::Sub | BinaryOp::Div), depth, leaves);
            }
            _ => {}
        }
    }

    /// The variable, member or function that an expression ends in.
    pub fn name(&self, id: Id) -> &'static str {
        self.entries[id.0 as usize].name
    }

    /// Whether that name is of a length, or of where a buffer ends.
    pub fn measures(&self, id: Id) -> bool {
        let entry = &self.entries[id.0 as usize];
        *entry.measures.get_or_init(|| names::measures(entry.name))
    }

    pub fn spell(&self, id: Id) -> String {
        let mut text = String::with_capacity(24);
        self.write(id, DEEPEST, &mut text);
        text
    }

    fn is_address(&self, id: Id) -> bool {
        matches!(self.node(id), Node::Slot(..) | Node::Global(..) | Node::Field(..) | Node::Element(..))
    }

    /// An address is written as the object that is there.
    fn write(&self, id: Id, depth: u32, text: &mut String) {
        let Some(depth) = depth.checked_sub(1) else { return text.push_str("...") };
        let operand = |id, text: &mut String| {
            let is_compound = matches!(self.node(self.unconverted(id)), Node::Binary(..));
            text.extend(is_compound.then_some('('));
            self.write(id, depth, text);
            text.extend(is_compound.then_some(')'));
        };
        match self.node(id) {
            Node::Number(number) => drop(write!(text, "{number}")),
            Node::Named(_) | Node::Var(..) | Node::Slot(..) | Node::Global(..) => {
                text.push_str(if self.name(id).is_empty() { "..." } else { self.name(id) })
            }
            Node::Field(base, name) => {
                operand(base, text);
                text.extend([if self.is_address(base) { "." } else { "->" }, &name]);
            }
            Node::Element(base, index) => {
                operand(base, text);
                text.push('[');
                self.write(index, depth, text);
                text.push(']');
            }
            Node::Load(address) if self.is_address(address) => self.write(address, depth + 1, text),
            Node::Load(address) => {
                text.push('*');
                operand(address, text);
            }
            Node::Binary(op, left, right) => {
                operand(left, text);
                text.extend([" ", sign(op), " "]);
                operand(right, text);
            }
            Node::Convert(from, _) => self.write(from, depth, text),
            Node::Call(callee, _) => {
                operand(callee, text);
                text.push_str("(...)");
            }
            Node::Unknown | Node::Argument(..) => text.push_str("..."),
        }
    }
}

pub(super) fn sign(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "+",
        BinaryOp::Sub => "-",
        BinaryOp::Mul => "*",
        BinaryOp::Div => "/",
        BinaryOp::Rem => "%",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
        BinaryOp::Shl => "<<",
        BinaryOp::Shr => ">>",
    }
}
