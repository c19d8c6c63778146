//! Where the trace of a value ends: a parameter, a member, a call.

use weakspot_ir::{Kind, Pointee};
use weakspot_values::library::Returns;

use super::Risk;
use super::expression::{Id, Node};
use super::names::{calculates, caps, parses, shouts};
use super::order::At;
use super::trace::{Slicer, Strand};
use crate::conventions::Convention;

const TEXT_LENGTH: &str = "a string's length";

impl Slicer<'_> {
    pub fn is_parameter(&self, id: Id) -> bool {
        self.pointee(id).is_some()
    }

    /// What a parameter points to.
    pub fn pointee(&self, id: Id) -> Option<Pointee> {
        let Node::Var(var, _) = self.outline.expressions.node(id) else { return None };
        self.outline.routine.function.parameters.iter().find(|it| it.var == var).map(|it| it.pointee)
    }

    /// What kind of place holds a value that the function didn't set.
    pub fn storage(&mut self, id: Id, strand: Strand) -> &'static str {
        let expressions = &self.outline.expressions;
        let Node::Load(address) = expressions.node(id) else {
            return match self.pointee(id) {
                Some(Pointee::Bytes) => "a parameter of bytes",
                Some(Pointee::Text) => "a parameter of text",
                Some(Pointee::String | Pointee::Other) => "a parameter",
                None => "nowhere",
            };
        };
        let owner = expressions.without_fields(address);
        let whole = if let Node::Element(array, _) = expressions.node(owner) { array } else { owner };
        let filler = expressions
            .contents(whole)
            .and_then(|it| self.last_set(it, strand.at))
            .filter(|it| it.by_address);
        let set = filler.or_else(|| self.last_set(whole, strand.at));
        if let Some(set) = set {
            self.depend_on(set);
        }
        match (set.map(|it| expressions.node(it.value)), expressions.node(owner)) {
            _ if filler.is_some() => "what a call filled",
            (_, Node::Global(..)) => "a global",
            _ if owner == address && expressions.ty(id).bits == 8 => "a byte",
            _ if owner == address => "an element",
            (_, Node::Element(..)) => "a member of an element",
            (Some(Node::Call(..)), _) => "a member of a call's result",
            (Some(Node::Element(..) | Node::Binary(..)), _) => "a member inside a buffer",
            (Some(Node::Var(..)), _) => "a member of a cast pointer",
            _ if self.is_parameter(owner) => "a member of a parameter",
            _ => "a member",
        }
    }

    pub fn call(&mut self, id: Id, mut strand: Strand) {
        let (outline, expressions) = (self.outline, &self.outline.expressions);
        let Node::Call(callee, last) = expressions.node(id) else { return };
        let name = expressions.name(callee);
        let behaviour = outline.behaviour(callee);
        let origin = match (behaviour.map(|it| it.returns), outline.convention(callee)) {
            (_, Some(Convention::Decodes { bits: ..=16, .. })) => "a short decoded number",
            (_, Some(Convention::Decodes { .. })) | (Some(Returns::Permuted), _) => "a decoded number",
            (Some(Returns::Number), _) => "a parsed number",
            (Some(Returns::Length | Returns::SpanOf | Returns::SpanUntil), _) => TEXT_LENGTH,
            (Some(Returns::FullLength), _) => "a formatted length",
            (Some(Returns::Position | Returns::Token), _) => "a search",
            (Some(Returns::Count | Returns::Items), _) | (_, Some(Convention::Receives)) => "a read",
            (_, Some(Convention::Allocates)) => "an allocation",
            _ if behaviour.is_some_and(|it| it.allocates.is_some()) => "an allocation",
            (Some(_), _) => "a library call",
            _ if caps(name) => "a minimum",
            _ if parses(name) => "a parser",
            _ if shouts(name) => "a macro",
            _ => "a call",
        };
        // Text that is already in memory has a length that fits there.
        strand.cover.tested |=
            origin == TEXT_LENGTH && matches!(self.sink.risk, Risk::AllocationSize | Risk::PassedLength);
        // A call that is written out again, as `strlen(text)` is, is taken to give the same value.
        let at = if strand.depth == 0 { At::default() } else { strand.at };
        self.origin(origin, id, Strand { at, ..strand });
        if origin == "a macro" {
            let numbers = expressions.arguments(last).filter(|&it| expressions.ty(it).kind != Kind::Pointer);
            numbers.take(2).for_each(|it| self.trace(it, Strand { depth: strand.depth + 1, ..strand }));
        }
    }

    /// A call has written to `holder`.
    pub fn output(&mut self, callee: Id, holder: Id, mut strand: Strand) {
        let name = self.outline.expressions.name(callee);
        // Such as where `strtol` stopped.
        let is_position = self.sink.risk.is_cursor() && self.outline.behaviour(callee).is_some();
        strand.cover.tested |= calculates(name);
        self.trusts_cursor |= is_position;
        self.origin(if parses(name) { "a parser's output" } else { "a call's output" }, holder, strand);
    }

    pub fn origin(&mut self, what: &'static str, id: Id, strand: Strand) {
        let Strand { aspects, cover, .. } = strand;
        self.facts.add(aspects.from, what);
        self.facts.add_if(!cover.tested, aspects.untested, what);
        self.facts.add_if(!cover.capped, aspects.uncapped, what);
        self.facts.add_if(!cover.floored && strand.is_value(), aspects.unfloored, what);
        let lacks = if strand.is_value() { "a source lacks" } else { "a limit lacks" };
        for (holds, lack) in
            [(cover.tested, "a test"), (cover.capped, "a ceiling"), (cover.floored, "a floor")]
        {
            self.facts.add_if(!holds, lacks, lack);
        }
        self.lacks_test |= !cover.tested;
        self.facts.add_if(!cover.tested && strand.depth == 0, aspects.untested, "where it is used");
        let neglect = 1 + u8::from(!cover.tested) + u8::from(!cover.capped);
        if neglect > self.cause.0 {
            self.cause = (neglect, id, strand.at);
        }
    }
}
