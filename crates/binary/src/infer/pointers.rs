//! Traces a pointer back to the addresses that it may have been computed from.

use crate::graph::{Graph, Id, Node};
use crate::image::Image;
use crate::operation::Operation::{Add, And, Mul, Shl, Sub};

const MOST_VISITED: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    Frame,
    Global,
    Parameter(u8),
}

#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub root: Root,
    /// The value that is the root, and the one that it is an operand of.
    pub id: Id,
    pub user: Option<Id>,
    /// Where the pointer is first used: an offset in the frame, an address, or an offset from the parameter.
    pub at: i64,
    /// What a variable part of the pointer steps by, or 0.
    pub stride: u64,
    /// How far past `at` the pointer is known to go.
    pub beyond: u64,
    pub walked: bool,
    pub downward: bool,
}

#[derive(Clone, Copy)]
struct Trail {
    id: Id,
    user: Option<Id>,
    offset: i64,
    stride: u64,
    downward: bool,
    /// It went through a loop's phi.
    walked: bool,
    /// The part of `offset` that is added after the last phi.
    member: i64,
    /// What a counted loop adds to it.
    span: u64,
}

impl Root {
    /// The root that a value is, and its offset or address.
    pub fn of(graph: &Graph, image: &Image, id: Id) -> Option<(Root, i64)> {
        match graph.node(id) {
            Node::Frame(offset) => Some((Root::Frame, offset)),
            Node::Const(address) if graph.bits(id) >= 32 && image.is_address(address) => {
                Some((Root::Global, address as i64))
            }
            _ => None,
        }
    }
}

fn stride(graph: &Graph, index: Id) -> u64 {
    let shifted = || graph.constant_operand(index, Shl).map(|(_, count)| 1 << count.min(12));
    match (graph.constant_operand(index, Mul), graph.extension(index)) {
        (Some((_, factor)), _) => factor.clamp(1, 4096),
        (_, Some((_, narrow))) => stride(graph, narrow),
        _ => shifted().unwrap_or(1),
    }
}

/// How much a value grows by in a loop that counts to a constant.
fn span(graph: &Graph, mut id: Id) -> u64 {
    let mut scale = 1u64;
    for _ in 0..4 {
        (id, scale) = match (graph.node(id), graph.constant_operand(id, Add)) {
            (Node::Binary(Shl | Mul, index, _), _) => (index, scale.saturating_mul(stride(graph, id))),
            (Node::Convert(_, from), _) | (_, Some((from, _))) => (from, scale),
            _ => break,
        };
    }
    graph.counters.iter().find(|it| it.0 == id).map_or(0, |it| it.1.saturating_mul(scale))
}

pub(crate) fn sources(graph: &Graph, image: &Image, pointer: Id) -> Vec<Source> {
    let (mut found, mut visited) = (Vec::new(), Vec::new());
    let mut work = vec![Trail {
        id: pointer,
        user: None,
        offset: 0,
        stride: 0,
        downward: false,
        walked: false,
        member: 0,
        span: 0,
    }];
    while let Some(trail) = work.pop().filter(|_| visited.len() < MOST_VISITED) {
        let Trail { id, user, offset, downward, .. } = trail;
        let parameter = if let Node::Parameter(position) = graph.node(id) {
            Some((Root::Parameter(position), 0))
        } else {
            None
        };
        if let Some((root, base)) = Root::of(graph, image, id).or(parameter) {
            // `table[i - 1]` is in `table`.
            let is_frame_pointer = || graph.saved.iter().any(|&it| (it - 15..=it).contains(&base));
            let names_object =
                root == Root::Global || root == Root::Frame && offset >= -16 && !is_frame_pointer();
            let offset = if names_object && !trail.walked { offset.max(0) } else { offset };
            // `p->member` is no object of its own, but `*++p` starts a step on.
            let step =
                if trail.walked && trail.member >= trail.stride as i64 { trail.stride as i64 } else { 0 };
            let member = (trail.member - step).clamp(0, offset.max(0));
            let (at, beyond) = (base.wrapping_add(offset - member), trail.span.saturating_add(member as u64));
            found.push(Source {
                root,
                id,
                user,
                at,
                stride: trail.stride,
                beyond,
                walked: trail.walked,
                downward,
            });
            continue;
        } else if visited.contains(&id) {
            continue;
        }
        visited.push(id);
        let next = |to| Trail { id: to, user: Some(id), ..trail };
        let indexed = |to, index| Trail {
            stride: trail.stride.max(stride(graph, index)),
            span: trail.span.max(span(graph, index)),
            ..next(to)
        };
        match graph.node(id) {
            Node::Binary(Add, index, base) if Root::of(graph, image, base).is_some() => {
                work.push(indexed(base, index))
            }
            Node::Binary(Add, left, right) => match graph.signed_constant(right) {
                Some(term) => work.push(Trail { offset: offset.wrapping_add(term), ..next(left) }),
                None => work.extend([indexed(left, right), indexed(right, left)]),
            },
            Node::Binary(Sub, base, index) => work.push(Trail { downward: true, ..indexed(base, index) }),
            Node::Binary(And, from, kept) if graph.signed_constant(kept).is_some_and(|it| it < 0) => {
                work.push(next(from))
            }
            Node::Convert(_, from) if graph.bits(from) >= 32 && graph.bits(id) >= 32 => work.push(next(from)),
            Node::Phi(phi) => work.extend(inputs(graph, phi, trail)),
            _ => {}
        }
    }
    found
}

fn inputs(graph: &Graph, phi: u32, trail: Trail) -> impl Iterator<Item = Trail> {
    let inputs = &graph.phis[phi as usize].inputs;
    let step = inputs.iter().find_map(|&it| match graph.node(it) {
        Node::Binary(Add, from, step) if from == trail.id => graph.signed_constant(step),
        _ => None,
    });
    // An input that is newer than the phi comes round a loop.
    let walked = inputs.iter().any(|&it| it > trail.id);
    let stride = trail.stride.max(step.map_or(walked.into(), |it| it.unsigned_abs().min(4096)));
    let (downward, walked) = (trail.downward || step.is_some_and(|it| it < 0), trail.walked || walked);
    let (member, span) = (trail.offset, trail.span.max(span(graph, trail.id)));
    inputs.iter().rev().map(move |&id| Trail {
        id,
        user: Some(trail.id),
        stride,
        downward,
        walked,
        member,
        span,
        ..trail
    })
}
