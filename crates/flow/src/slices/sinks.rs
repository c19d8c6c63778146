//! Which instructions are risky, and which of their values the risk turns on.

use weakspot_ir::{BinaryOp, Kind, Type};
use weakspot_values::library::{Arg, Behaviour, Extent};

use super::Risk;
use super::expression::{Id, Node};

use super::names::picks;
use super::order::At;
use super::outline::Outline;
use super::sightings::Sighting;
use crate::conventions::Convention;

#[derive(Clone, Copy)]
pub(super) struct Sink {
    pub risk: Risk,
    pub at: At,
    pub value: Id,
    pub buffer: Id,
    /// What a copy reads.
    pub source: Id,
    pub callee: &'static str,
    /// For a cursor, how far from it this access and those like it that follow go.
    pub reach: i64,
    pub sighting: Sighting,
}

impl Outline<'_> {
    fn sink(&self, risk: Risk, value: Id) -> Sink {
        let (at, none) = (self.at, Id::UNKNOWN);
        let sighting = self.sightings.at(at);
        Sink { risk, at, value, buffer: none, source: none, callee: "", reach: 0, sighting }
    }

    /// Lists an operation, unless the paths settled it or one like it comes first with nothing changed between.
    fn list(&mut self, sink: Sink) {
        let is_judged = sink.sighting.seen
            && !matches!(sink.risk, Risk::Advance | Risk::PassedLength | Risk::Subtraction);
        if is_judged && !sink.sighting.open || !self.expressions.varies(sink.value) {
            return;
        }
        let key = (sink.risk, sink.value, sink.buffer);
        if let Some(&earlier) = self.last_sinks.get(&key) {
            let at = self.sinks[earlier].at;
            let changed = match sink.risk.is_cursor() {
                true => self.last_measured > at,
                false => (self.expressions.leaves(sink.value).iter())
                    .any(|leaf| self.latest(leaf.id).is_some_and(|it| it.at >= at)),
            };
            if !changed && (at == sink.at || self.order.always_precedes(at, sink.at)) {
                self.sinks[earlier].reach = self.sinks[earlier].reach.max(sink.reach);
                return;
            }
        }
        self.last_sinks.insert(key, self.sinks.len());
        self.sinks.push(sink);
    }

    pub fn access(&mut self, address: Id, ty: Type, write: bool) {
        let pointer = self.expressions.without_fields(address);
        let cursor = if write { Risk::CursorWrite } else { Risk::CursorRead };
        match self.expressions.node(pointer) {
            Node::Element(buffer, index) if self.expressions.varies(index) => {
                let risk = if write { Risk::IndexedWrite } else { Risk::IndexedRead };
                self.list(Sink { buffer, ..self.sink(risk, index) });
            }
            Node::Element(..) if pointer == address => self.cursor(cursor, pointer, 1, ""),
            _ if pointer == address && ty.bits == 8 || self.is_overlay(pointer) => {
                self.cursor(cursor, pointer, 1, "")
            }
            _ => {}
        }
    }

    /// Whether a pointer was last set to a place inside a buffer.
    fn is_overlay(&self, pointer: Id) -> bool {
        let is_inside = |id| match self.expressions.node(id) {
            Node::Element(base, _) => {
                matches!(self.expressions.node(base), Node::Var(..))
            }
            node => matches!(node, Node::Binary(BinaryOp::Add, ..)),
        };
        matches!(self.expressions.node(pointer), Node::Var(..))
            && self
                .latest(pointer)
                .is_some_and(|it| self.order.always_precedes(it.at, self.at) && is_inside(it.value))
    }

    fn cursor(&mut self, risk: Risk, pointer: Id, bytes: i64, callee: &'static str) {
        let (value, offset) = match self.expressions.node(pointer) {
            Node::Element(buffer, index) | Node::Binary(BinaryOp::Add, buffer, index) => {
                if self.expressions.varies(index) {
                    return self.list(Sink { buffer, callee, ..self.sink(Risk::IndexedRead, index) });
                }
                (buffer, self.expressions.number(index).unwrap_or(0))
            }
            _ => (pointer, 0),
        };
        if matches!(self.expressions.node(value), Node::Var(..) | Node::Load(_)) {
            self.list(Sink { callee, reach: offset.saturating_add(bytes), ..self.sink(risk, value) });
        }
    }

    pub fn division(&mut self, ty: Type, divisor: Id) {
        if ty.kind != Kind::Float {
            self.list(self.sink(Risk::Divisor, divisor));
        }
    }

    /// A value is assigned to something.
    pub fn stored(&mut self, value: Id) {
        match self.expressions.node(self.expressions.unconverted(value)) {
            Node::Element(buffer, index) => self.list(Sink { buffer, ..self.sink(Risk::Advance, index) }),
            Node::Binary(BinaryOp::Sub, left, right)
                if self.expressions.number(right) != Some(1) && self.expressions.measures(left) =>
            {
                self.list(self.sink(Risk::Subtraction, value))
            }
            _ => {}
        }
    }

    pub fn arguments(&mut self, callee: Id, behaviour: Option<&Behaviour>, values: &[Id]) {
        let name = self.expressions.name(callee);
        match (behaviour, self.convention(callee), values) {
            (_, Some(Convention::Decodes { bits, .. }), &[pointer]) => {
                let is_sum = matches!(self.expressions.node(pointer), Node::Binary(BinaryOp::Add, ..));
                if is_sum || self.expressions.ty(pointer).kind == Kind::Pointer {
                    self.cursor(Risk::CursorRead, pointer, (bits / 8).into(), name);
                }
            }
            (Some(behaviour), ..) => self.described(behaviour, name, values),
            (None, Some(Convention::Allocates), _) => {
                for &value in values {
                    if self.is_length(value) || matches!(self.expressions.node(value), Node::Binary(..)) {
                        self.list(Sink { callee: name, ..self.sink(Risk::AllocationSize, value) });
                    }
                }
            }
            _ if picks(name) => {}
            _ => self.undescribed(name, values),
        }
    }

    fn undescribed(&mut self, callee: &'static str, values: &[Id]) {
        for &[buffer, value] in values.array_windows() {
            match (self.expressions.node(buffer), self.expressions.ty(buffer).kind) {
                // What follows a literal is only logged.
                (Node::Global(_, name), _) if name.is_empty() => return,
                (Node::Number(_) | Node::Named(_), _) => {}
                (_, Kind::Pointer | Kind::Unknown) if self.is_length(value) && !self.is_length(buffer) => {
                    self.list(Sink { buffer, callee, ..self.sink(Risk::PassedLength, value) })
                }
                _ => {}
            }
        }
    }

    fn is_length(&self, value: Id) -> bool {
        self.expressions.ty(value).kind != Kind::Pointer
            && self.expressions.leaves(value).iter().any(|leaf| self.expressions.measures(leaf.id))
    }

    fn described(&mut self, behaviour: &Behaviour, callee: &'static str, values: &[Id]) {
        let given = |argument: Option<Arg>| {
            argument.and_then(|it| values.get(it.index())).map_or(Id::UNKNOWN, |it| *it)
        };
        let sizes = |extent: Option<Extent>| extent.map_or([None; 2], |it| [it.size, it.count]);
        let (risk, sizes, buffer, source) = match behaviour {
            Behaviour { copies: Some(it), .. } => {
                (Risk::BlockSize, sizes(it.extent()), Some(it.to), Some(it.from))
            }
            Behaviour { writes: Some(it), .. } => (Risk::BlockSize, sizes(it.extent()), Some(it.to), None),
            Behaviour { writes_text: Some(it), .. } => match it.size.or(it.count) {
                Some(size) => (Risk::BlockSize, [Some(size), None], Some(it.to), it.from),
                None => {
                    let last = values.last().copied().unwrap_or_default();
                    let sink = Sink { buffer: given(Some(it.to)), callee, ..self.sink(Risk::TextCopy, last) };
                    if !matches!(self.expressions.ty(last).kind, Kind::Signed | Kind::Unsigned) {
                        self.list(sink);
                    }
                    (Risk::TextCopy, [None; 2], Some(it.to), it.from)
                }
            },
            Behaviour { allocates: Some(it), .. } if it.text_of.is_none() => {
                (Risk::AllocationSize, sizes(it.extent()), None, None)
            }
            Behaviour { reads, .. } => {
                let first = reads.first();
                (Risk::BlockSize, sizes(first.and_then(|it| it.extent())), None, first.map(|it| it.from))
            }
        };
        let (buffer, source) = (given(buffer), given(source));
        for size in sizes.map(given) {
            self.list(Sink { buffer, source, callee, ..self.sink(risk, size) });
        }
        if risk == Risk::BlockSize && !sizes.iter().any(|&size| self.expressions.varies(given(size))) {
            let bytes = self.expressions.number(given(sizes[0])).unwrap_or(1);
            self.cursor(Risk::CursorRead, source, bytes, callee);
        }
    }
}
