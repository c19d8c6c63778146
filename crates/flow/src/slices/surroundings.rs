//! The facts of an operation besides its value's: its buffers, the tests of their room, and the paths' verdict.

use weakspot_ir::{Comparison, Pointee};

use super::expression::{Id, Node};
use super::facts::measures;
use super::guards::Standing;
use super::outline::Check;
use super::trace::Slicer;
use super::{Link, Risk};
use crate::conventions::Convention;

/// How many tests, of any value, are looked at going back from the operation.
const MOST_TESTS: usize = 32;

impl Slicer<'_> {
    pub fn surroundings(&mut self) {
        let (outline, sink) = (self.outline, self.sink);
        self.facts.add("risk", sink.risk.name());
        self.facts.add_name("done by", sink.callee);
        self.facts.add_name("function", outline.routine.function.name);
        outline.order.loops(sink.at.block).take(3).for_each(|_| self.facts.add("inside", "a loop"));
        self.buffer(sink.buffer, "buffer", "buffer named");
        self.buffer(sink.source, "source", "source named");
        self.room();
        self.verdict();
    }

    fn buffer(&mut self, pointer: Id, aspect: &'static str, named: &'static str) {
        let (outline, expressions) = (self.outline, &self.outline.expressions);
        let base = match expressions.node(pointer) {
            Node::Unknown => return,
            Node::Element(base, _) | Node::Binary(_, base, _) => base,
            _ => pointer,
        };
        self.facts.add_if(base != pointer, aspect, "at an offset");
        self.facts.add_name(named, expressions.name(base));
        let set = self.last_set(base, self.sink.at);
        if let Some(set) = set {
            self.depend_on(set);
        }
        let kind = match (expressions.node(base), set.map(|it| expressions.node(it.value))) {
            (Node::Slot(..), _) => "a local array",
            (Node::Global(..), _) => "a global array",
            (Node::Field(..), _) => "a member array",
            (_, Some(Node::Call(callee, last))) => {
                let sizes = expressions.arguments(last).flat_map(|it| expressions.leaves(it));
                let shares = sizes.into_iter().any(|leaf| self.holders.contains(&leaf.id));
                self.facts.add_if(shares, aspect, "sized by the same value");
                let allocates = outline.convention(callee) == Some(Convention::Allocates)
                    || outline.behaviour(callee).is_some_and(|it| it.allocates.is_some());
                if allocates { "allocated here" } else { "a call's result" }
            }
            (_, Some(Node::Element(..) | Node::Binary(..))) => "inside another",
            (Node::Load(address), None) => match expressions.node(address) {
                Node::Global(..) => "a global",
                Node::Field(owner, _) => {
                    let is_sibling = |&it: &Id| matches!(expressions.node(it), Node::Load(at) if expressions.without_fields(at) == owner);
                    let has_sibling = self.holders.iter().any(is_sibling);
                    self.facts.add_if(has_sibling, aspect, "in the value's struct");
                    "a member"
                }
                _ => "an element",
            },
            _ => match self.pointee(base) {
                Some(Pointee::Bytes | Pointee::Text) => "a parameter of bytes",
                Some(Pointee::Other) => "a parameter",
                None => "a variable",
            },
        };
        self.facts.add(aspect, kind);
    }

    /// Whatever limits an access is often a test of another value, the buffer's length.
    fn room(&mut self) {
        let (outline, sink) = (self.outline, self.sink);
        let is_cursor = matches!(sink.risk, Risk::CursorRead | Risk::CursorWrite);
        let (before, after) = outline.checks.split_at(outline.checks.partition_point(|it| it.at < sink.at));
        let (mut governed, mut nearest) = (false, None);
        for check in before.iter().rev().take(MOST_TESTS) {
            let standing = self.standing(check);
            let is_measure = check.measures && standing != Standing::Elsewhere && nearest.is_none();
            nearest = if is_measure { Some((check, standing)) } else { nearest };
            if is_measure && is_cursor {
                self.depend(check.at, Link::Tests, self.measured(check), outline.digest_of(check));
            } else if !governed && matches!(standing, Standing::Decides(_)) {
                governed = true;
                self.depend(check.at, Link::Governs, Id::UNKNOWN, outline.digest_of(check));
            }
        }
        if sink.risk == Risk::Dereference {
            return;
        }
        let function = outline.routine.function;
        let mut names =
            function.parameters.iter().filter_map(|it| function.variables[it.var.0 as usize].name);
        self.facts.add_if(names.any(measures), "room", "a parameter is a length");
        self.facts.add_if(after.iter().take(3).any(|it| it.measures), "room", "tested soon after");
        let reach = ["behind", "1", "2", "3 or 4", "5 to 8", "more"];
        let step = if sink.reach <= 0 { 0 } else { 1 + (2 * sink.reach.min(16) - 1).ilog2() as usize };
        self.facts.add_if(is_cursor, "reach", reach[step]);
        let Some((check, standing)) = nearest else { return self.facts.add("room", "never tested") };
        let is_order = matches!(check.comparison, Some(Comparison::Less | Comparison::LessOrEqual));
        self.facts
            .add("room", if matches!(standing, Standing::Decides(_)) { "tested" } else { "loosely tested" });
        self.facts.add_if(!is_order, "room", "tested for equality");
        let lap = outline.order.loops(sink.at.block).next();
        self.facts.add_if(
            lap.is_some_and(|lap| check.at.block < lap.start),
            "room",
            "tested outside the loop",
        );
        self.facts.add_if(check.at.block + 3 >= sink.at.block, "room", "tested just before");
        if is_cursor {
            let moved = self.last_set(sink.value, sink.at).is_some_and(|it| it.at > check.at);
            self.facts.add_if(moved, "room", "tested before the cursor moved");
            let proved = check.sides.iter().find_map(|&side| outline.expressions.number(side));
            let enough = proved.map(|bytes| if bytes < sink.reach { "too little" } else { "enough" });
            enough.into_iter().for_each(|enough| self.facts.add("room", enough));
        }
    }

    fn measured(&self, check: &Check) -> Id {
        let expressions = &self.outline.expressions;
        let mut leaves =
            check.sides.into_iter().flat_map(|side| expressions.leaves(side)).map(|leaf| leaf.id);
        leaves.find(|&leaf| measures(expressions.name(leaf))).unwrap_or_default()
    }

    fn verdict(&mut self) {
        let sighting = self.sink.sighting;
        if self.sink.risk == Risk::Dereference {
            return;
        }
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
