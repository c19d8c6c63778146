//! The facts of an operation besides its value's: its buffers, the tests of their room, and the paths' verdict.

use weakspot_ir::{Comparison, Pointee};

use super::Link;
use super::checks::Check;
use super::expression::{Id, Node};
use super::guards::Standing;
use super::names::{measures, parses};
use super::trace::Slicer;
use crate::conventions::Convention;

/// How many tests, of any value, are looked at going back from the operation.
const MOST_TESTS: usize = 32;

/// The last test of a length before an operation, and the ways in which it falls short.
struct Room<'a> {
    check: &'a Check,
    standing: Standing,
    outside_loop: bool,
    before_move: bool,
    too_little: bool,
}

impl<'a> Slicer<'a> {
    pub fn surroundings(&mut self) {
        let (outline, sink) = (self.outline, self.sink);
        self.facts.add("risk", sink.risk.name());
        self.facts.add_if(parses(&outline.routine.function.name), "function", "a parser");
        self.facts.add_if(!sink.callee.is_empty(), "done by", "a call");
        self.facts.add_if(parses(sink.callee), "done by", "a parser");
        outline.order.loops(sink.at.block).take(3).for_each(|_| self.facts.add("inside", "a loop"));
        self.buffer(sink.buffer, "buffer");
        self.buffer(sink.source, "source");

        self.describe_room();
        self.verdict();
        let governing = self.earlier_checks().find(|it| matches!(it.1, Standing::Decides(_)));
        if let Some((check, _)) = governing {
            self.depend(check.at, Link::Governs, Id::UNKNOWN, outline.digest_of(check));
        }
    }

    fn base(&self, pointer: Id) -> Id {
        match self.outline.expressions.node(pointer) {
            Node::Element(base, _) | Node::Binary(_, base, _) => base,
            _ => pointer,
        }
    }

    /// Whether a buffer comes from a call that was given the operation's value, or a part of it.
    pub fn is_sized_for_value(&self, pointer: Id) -> bool {
        let expressions = &self.outline.expressions;
        let source = self.last_set(self.base(pointer), self.sink.at).map(|set| expressions.node(set.value));
        let Some(Node::Call(_, last)) = source else { return false };
        expressions
            .arguments(last)
            .flat_map(|it| expressions.leaves(it))
            .any(|leaf| self.holders.contains(&leaf.id))
    }

    /// Whether two values are members of one struct, as a buffer and its length are.
    pub fn are_siblings(&self, one: Id, other: Id) -> bool {
        let expressions = &self.outline.expressions;
        let owner = |id| match expressions.node(expressions.unconverted(id)) {
            Node::Load(address) => {
                Some(expressions.without_fields(address)).filter(|&owner| owner != address)
            }
            _ => None,
        };
        owner(one).is_some_and(|it| Some(it) == owner(other))
    }

    /// Whether the next test, with no branch before it, is of the operation's value.
    pub fn is_tested_next(&self) -> bool {
        let (outline, at) = (self.outline, self.sink.at);
        let next = outline.checks.partition_point(|it| it.at < at);
        let is_about =
            |holder| outline.mentions_of(holder).binary_search_by_key(&next, |it| it.check as usize).is_ok();
        outline.checks.get(next).is_some_and(|it| it.at.block == at.block)
            && outline.expressions.leaves(self.sink.value).iter().any(|leaf| is_about(leaf.id))
    }

    fn buffer(&mut self, pointer: Id, aspect: &'static str) {
        let (outline, expressions) = (self.outline, &self.outline.expressions);
        if pointer == Id::UNKNOWN {
            return;
        }
        let base = self.base(pointer);
        self.facts.add_if(base != pointer, aspect, "at an offset");
        let set = self.last_set(base, self.sink.at);
        if let Some(set) = set {
            self.depend_on(set);
        }
        let kind = match (expressions.node(base), set.map(|it| expressions.node(it.value))) {
            (Node::Slot(..), _) => "a local array",
            (Node::Global(..), _) => "a global array",
            (Node::Field(..), _) => "a member array",
            (_, Some(Node::Call(callee, _))) => {
                self.facts.add_if(self.is_sized_for_value(pointer), aspect, "sized by the same value");
                let allocates = outline.convention(callee) == Some(Convention::Allocates)
                    || outline.behaviour(callee).is_some_and(|it| it.allocates.is_some());
                if allocates { "allocated here" } else { "a call's result" }
            }
            (_, Some(Node::Element(..) | Node::Binary(..))) => "inside another",
            (Node::Load(address), None) => match expressions.node(address) {
                Node::Global(..) => "a global",
                Node::Field(..) => {
                    let has_sibling = self.holders.iter().any(|&it| self.are_siblings(base, it));
                    self.facts.add_if(has_sibling, aspect, "in the value's struct");
                    "a member"
                }
                _ => "an element",
            },
            _ => match self.pointee(base) {
                Some(Pointee::Bytes | Pointee::Text) => "a parameter of bytes",
                Some(Pointee::String | Pointee::Other) => "a parameter",
                None => "a variable",
            },
        };
        self.facts.add(aspect, kind);
    }

    /// The nearest first.
    fn earlier_checks(&self) -> impl Iterator<Item = (&'a Check, Standing)> {
        let checks = &self.outline.checks;
        let before = &checks[..checks.partition_point(|it| it.at < self.sink.at)];
        before.iter().rev().take(MOST_TESTS).map(|check| (check, self.standing(check)))
    }

    /// Whatever limits an access is often a test of another value, the buffer's length.
    fn room(&self) -> Option<Room<'a>> {
        let (outline, sink) = (self.outline, self.sink);
        let (check, standing) =
            self.earlier_checks().find(|it| it.0.measures && it.1 != Standing::Elsewhere)?;
        let lap = outline.order.loops(sink.at.block).next();
        let proved = check.sides.iter().find_map(|&side| outline.expressions.number(side));
        let is_cursor = sink.risk.is_cursor();
        Some(Room {
            check,
            standing,
            outside_loop: lap.is_some_and(|lap| check.at.block < lap.start),
            before_move: is_cursor && self.last_set(sink.value, sink.at).is_some_and(|it| it.at > check.at),
            too_little: is_cursor && proved.is_some_and(|bytes| bytes.saturating_add(1) < sink.reach),
        })
    }

    pub fn has_room(&self) -> bool {
        self.room().is_some_and(|room| !room.outside_loop && !room.before_move && !room.too_little)
    }

    fn describe_room(&mut self) {
        let (outline, sink) = (self.outline, self.sink);
        let mut names = outline.routine.function.parameter_names();
        self.facts.add_if(names.any(|name| measures(&name)), "room", "a parameter is a length");
        let after = &outline.checks[outline.checks.partition_point(|it| it.at < sink.at)..];
        self.facts.add_if(after.iter().take(3).any(|it| it.measures), "room", "tested soon after");
        if sink.risk.is_cursor() {
            let reaches = ["behind", "1", "2", "3 or 4", "5 to 8", "more"];
            let step = if sink.reach <= 0 { 0 } else { 1 + (2 * sink.reach.min(16) - 1).ilog2() as usize };
            self.facts.add("reach", reaches[step]);
        }
        let Some(room @ Room { check, .. }) = self.room() else {
            return self.facts.add("room", "never tested");
        };
        if sink.risk.is_cursor() {
            self.depend(check.at, Link::Tests, self.measured(check), outline.digest_of(check));
        }
        for (holds, what) in [
            (true, if matches!(room.standing, Standing::Decides(_)) { "tested" } else { "loosely tested" }),
            (
                matches!(check.comparison, Some(Comparison::Equal | Comparison::NotEqual)),
                "tested for equality",
            ),
            (check.at.block + 3 >= sink.at.block, "tested just before"),
            (room.outside_loop, "tested outside the loop"),
            (room.before_move, "tested before the cursor moved"),
            (room.too_little, "too little"),
        ] {
            self.facts.add_if(holds, "room", what);
        }
    }

    fn measured(&self, check: &Check) -> Id {
        let expressions = &self.outline.expressions;
        let mut leaves =
            check.sides.into_iter().flat_map(|side| expressions.leaves(side)).map(|leaf| leaf.id);
        leaves.find(|&leaf| expressions.measures(leaf)).unwrap_or_default()
    }

    fn verdict(&mut self) {
        let sighting = self.sink.sighting;
        for (holds, what) in [
            (sighting.overrun, "an overrun"),
            (sighting.untrusted, "untrusted data"),
            (sighting.presumed, "data presumed untrusted"),
            (sighting.extent_known, "the buffer's extent"),
            (sighting.related, "a relation"),
            (sighting.may_wrap, "a wrap"),
            (sighting.may_be_negative, "a negative value"),
            (sighting.bits > 0, "a value"),
            (sighting.bits > 8, "over 8 bits"),
            (sighting.bits > 20, "over 20 bits"),
            (sighting.bits > 40, "over 40 bits"),
        ] {
            self.facts.add_if(holds, "paths saw", what);
        }
    }
}
