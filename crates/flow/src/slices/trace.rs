//! Follows an operation's value back to where it comes from.

use smallvec::SmallVec;
use weakspot_ir::{BinaryOp, Kind};

use super::expression::{Id, Node, digest, sign};
use super::guards::Cover;

use super::order::At;
use super::outline::{Assignment, Outline};
use super::sinks::Sink;
use super::{Dependence, Facts, Link, Operation, Risk};

/// The assignments that a value is followed back through, and the expressions looked at for one operation.
const DEEPEST: u32 = 4;
const MOST_STEPS: u32 = 64;
/// How many assignments to one variable are looked at, going back from its use.
const MOST_ASSIGNMENTS: usize = 8;

/// The names of the facts about one of an operation's values.
pub(super) struct Aspects {
    pub tested: &'static str,
    pub sometimes: &'static str,
    typed: &'static str,
    computed: &'static str,
    pub from: &'static str,
    pub untested: &'static str,
    pub uncapped: &'static str,
    pub unfloored: &'static str,
}

macro_rules! aspects {
    ($subject:literal) => {
        Aspects {
            tested: concat!($subject, " tested"),
            sometimes: concat!($subject, " sometimes tested"),
            typed: concat!($subject, " type"),
            computed: concat!($subject, " computed"),
            from: concat!($subject, " from"),
            untested: concat!($subject, " untested from"),
            uncapped: concat!($subject, " with no ceiling from"),
            unfloored: concat!($subject, " with no floor from"),
        }
    };
}

static VALUE: Aspects = aspects!("value");
/// What the value is tested to be below, such as a loop's bound.
static LIMIT: Aspects = aspects!("limit");

/// What is known on the way from the operation to one of its sources.
#[derive(Clone, Copy)]
pub(super) struct Strand {
    pub aspects: &'static Aspects,
    pub at: At,
    pub depth: u32,
    pub cover: Cover,
}

impl Strand {
    pub fn is_value(&self) -> bool {
        std::ptr::eq(self.aspects, &VALUE)
    }
}

pub(super) struct Slicer<'a> {
    pub outline: &'a Outline<'a>,
    pub sink: &'a Sink,
    pub facts: Facts,
    slice: Vec<Dependence>,
    linked: SmallVec<[(At, Id); 16]>,
    /// The variables and members that the value is made of.
    pub holders: SmallVec<[Id; 8]>,
    pub limit: Option<(Id, At)>,
    /// The least tested of the value's sources, and how little it is tested.
    pub cause: (u8, Id, At),
    /// Some source of the value, or of its limit, has had no test.
    pub lacks_test: bool,
    multiplies: bool,
    /// The library set the cursor.
    pub trusts_cursor: bool,
    steps: u32,
}

impl<'a> Slicer<'a> {
    pub fn new(outline: &'a Outline, sink: &'a Sink) -> Self {
        Slicer {
            outline,
            sink,
            facts: Facts::new(),
            slice: Vec::new(),
            linked: SmallVec::new(),
            holders: SmallVec::new(),
            limit: None,
            cause: Default::default(),
            lacks_test: false,
            multiplies: false,
            trusts_cursor: false,
            steps: 0,
        }
    }

    pub fn operation(mut self) -> Option<Operation> {
        let (sink, expressions) = (self.sink, &self.outline.expressions);
        self.trace(sink.value, Strand { aspects: &VALUE, at: sink.at, depth: 0, cover: Cover::default() });
        if let Some((limit, at)) = self.limit {
            self.trace(limit, Strand { aspects: &LIMIT, at, depth: 0, cover: Cover::default() });
        }
        if !self.is_exposed() {
            return None;
        }
        self.surroundings();
        self.slice.sort_by_key(|it| it.place);
        Some(Operation {
            risk: sink.risk,
            place: self.outline.place(sink.at),
            value: expressions.spell(sink.value),
            callee: sink.callee,
            digest: digest((sink.risk, expressions.digest(sink.value), expressions.digest(sink.buffer))),
            cause: digest(if self.cause.0 > 0 {
                (self.cause.1, self.cause.2)
            } else {
                (sink.value, sink.at)
            }),
            facts: self.facts,
            slice: self.slice,
        })
    }

    /// Whether a test is missing, and no idiom explains why.
    fn is_exposed(&self) -> bool {
        let sink = self.sink;
        match sink.risk {
            Risk::CursorRead | Risk::CursorWrite => {
                self.slice.iter().all(|it| it.link != Link::Tests) && !self.trusts_cursor && !self.has_room()
            }
            _ if !self.lacks_test => false,
            // A pointer is often worked out first, and then compared with the end.
            Risk::Advance => !self.is_tested_next(),
            Risk::BlockSize => {
                !self.is_sized_for_value(sink.buffer) && !self.are_siblings(sink.buffer, sink.value)
            }
            // It checks its own product.
            Risk::AllocationSize if sink.callee.ends_with("calloc") => self.multiplies,
            _ => true,
        }
    }

    /// Puts a place in the slice. Returns whether it is new there, for this holder.
    pub fn depend(&mut self, at: At, link: Link, holder: Id, digest: u64) -> bool {
        if self.linked.contains(&(at, holder)) {
            return false;
        } else if self.linked.iter().all(|it| it.0 != at) {
            let name = self.outline.expressions.name(holder);
            self.slice.push(Dependence { place: self.outline.place(at), link, name, digest });
        }
        self.linked.push((at, holder));
        true
    }

    pub fn depend_on(&mut self, set: &Assignment) -> bool {
        let expressions = &self.outline.expressions;
        let digest = digest((
            expressions.digest(set.holder),
            expressions.digest(set.value),
            expressions.ty(set.holder),
        ));
        self.depend(set.at, Link::Sets, set.holder, digest)
    }

    fn is_increment(&self, set: &Assignment) -> bool {
        let expressions = &self.outline.expressions;
        matches!(expressions.node(set.value), Node::Binary(BinaryOp::Add, left, right) if left == set.holder && expressions.number(right) == Some(1))
    }

    /// The last assignment that always comes before `at`.
    pub fn last_set(&self, holder: Id, at: At) -> Option<&'a Assignment> {
        let all = self.outline.assignments_to(holder);
        let before = all[..all.partition_point(|it| it.at < at)].iter().rev();
        before.take(4 * MOST_ASSIGNMENTS).find(|it| self.outline.order.always_precedes(it.at, at))
    }

    pub fn trace(&mut self, id: Id, mut strand: Strand) {
        let (expressions, aspects) = (&self.outline.expressions, strand.aspects);
        self.steps += 1;
        if self.steps > MOST_STEPS || !expressions.varies(id) {
            return;
        }
        match expressions.node(id) {
            Node::Var(..) | Node::Load(_) => self.holder(id, strand),
            Node::Call(..) => {
                self.guards(id, At::default(), &mut strand);
                self.call(id, strand);
            }
            Node::Convert(from, ty) => {
                let narrows = ty.bits < expressions.ty(from).bits;
                self.facts
                    .add(aspects.computed, if narrows { "by narrowing" } else { "by dropping the sign" });
                self.trace(from, strand);
            }
            Node::Element(left, right) => {
                self.facts.add(
                    aspects.computed,
                    if expressions.varies(right) { "by an offset" } else { "by a step" },
                );
                [left, right].into_iter().for_each(|it| self.trace(it, strand));
            }
            Node::Binary(op, left, right) => {
                let both_vary = expressions.varies(left) && expressions.varies(right);
                let is_pointer = |id| expressions.ty(id).kind == Kind::Pointer;
                if op == BinaryOp::Sub && is_pointer(left) && is_pointer(right) {
                    self.facts.add(aspects.computed, "as a distance");
                } else if strand.is_value() {
                    self.facts.add(if both_vary { "arithmetic on values" } else { "arithmetic" }, sign(op));
                    self.facts.add_if(strand.depth == 0, "arithmetic in place", sign(op));
                    self.facts.add_if(!strand.cover.tested, "untested arithmetic", sign(op));
                    if matches!(op, BinaryOp::Mul | BinaryOp::Shl | BinaryOp::Sub) {
                        self.facts.add_type("arithmetic type", expressions.ty(id));
                    }
                }
                self.multiplies |= matches!(op, BinaryOp::Mul | BinaryOp::Shl);
                strand.cover.capped |= matches!(op, BinaryOp::And | BinaryOp::Rem);
                [left, right].into_iter().for_each(|it| self.trace(it, strand));
            }
            _ => self.origin("an address", id, strand),
        }
    }

    fn holder(&mut self, id: Id, mut strand: Strand) {
        let (outline, aspects) = (self.outline, strand.aspects);
        let last = self.last_set(id, strand.at);
        let since = last.map(|it| it.at).unwrap_or_default();
        if !self.holders.contains(&id) {
            self.holders.push(id);
            let is_length = strand.depth == 0 && outline.expressions.measures(id);
            self.facts.add_if(is_length, aspects.typed, "a length");
            self.facts.add_type(aspects.typed, outline.expressions.ty(id));
        }
        self.guards(id, since, &mut strand);
        // An array that grows by one runs out of memory long before its size wraps.
        strand.cover.tested |=
            self.sink.risk == Risk::AllocationSize && last.is_some_and(|it| self.is_increment(it));
        let all = outline.assignments_to(id);
        let (before, after) = all.split_at(all.partition_point(|it| it.at < strand.at));
        let recent = before.iter().rev().take(MOST_ASSIGNMENTS).take_while(|it| it.at > since);
        let branches = recent.filter(|it| outline.order.may_precede(it.at, strand.at)).take(3);
        // A loop that starts after the last assignment brings round those that it makes.
        let lap = outline
            .order
            .loops(strand.at.block)
            .take_while(|it| last.is_none() || it.start > since.block)
            .last();
        let carried = after.iter().take(2).filter(|it| lap.as_ref().is_some_and(|lap| it.at.block < lap.end));
        let mut is_set = last.is_some();
        for set in last.into_iter().chain(branches).chain(carried) {
            self.facts.add_if(set.at >= strand.at && strand.depth == 0, aspects.computed, "in a loop");
            is_set |= set.at < strand.at && !self.is_parameter(id);
            if strand.depth < DEEPEST && self.depend_on(set) {
                let earlier = Strand { at: set.at, depth: strand.depth + 1, ..strand };
                match outline.expressions.node(set.value) {
                    Node::Call(callee, _) if set.by_address => self.output(callee, id, earlier),
                    Node::Number(0) => self.facts.add(aspects.from, "zero"),
                    _ if !outline.expressions.varies(set.value) => self.facts.add(aspects.from, "a constant"),
                    _ => self.trace(set.value, earlier),
                }
            }
        }
        if !is_set {
            let origin = self.storage(id, strand);
            self.origin(origin, id, Strand { at: At::default(), ..strand });
        }
    }
}
