//! Members that a failing function frees, and leaves for the struct's destructor to free again.

use weakspot_ir::{Name, Operand, Terminator};

use super::sketch::{Act, Callee, Expr, Id, Sketch};
use crate::habits::Members;
use crate::naming::{is_capitals, names_a_destructor};

/// The most blocks that are followed after a release.
const FURTHEST: usize = 48;

#[derive(Clone, Copy)]
pub(crate) struct Dangling {
    /// The block and the index of the release.
    pub at: (u32, u32),
    pub member: Name,
}

pub(super) fn dangling(sketch: &Sketch, members: &Members) -> Vec<Dangling> {
    let found = sketch.acts().filter_map(|(block, index, act)| {
        let Act::Call { callee: Callee::Releases, arguments, name } = act else { return None };
        let &[pointer] = &arguments[..] else { return None };
        let Expr::Load(address) = sketch.get(pointer) else { return None };
        let Expr::Member(owner, member) = sketch.get(address) else { return None };
        let is_set_here = || {
            let mut earlier = sketch.acts().take_while(|it| it.0 <= block);
            earlier.any(|(_, _, act)| matches!(*act, Act::Assign { to, .. } if to == pointer))
        };
        let is_left = members.has_two_releasers(member)
            && name.to_ascii_lowercase().contains("free")
            // A macro may clear the pointer itself.
            && !is_capitals(name)
            && outlives(sketch, owner)
            && !names_a_destructor(&sketch.routine.function.name)
            && way_out(sketch, (block, index), pointer).is_some_and(|route| sketch.fails(None, &route))
            && is_set_here();
        is_left.then_some(Dangling { at: (block, index), member })
    });
    found.collect()
}

/// Whether the struct is reached from a variable or a global, and so isn't the function's own.
fn outlives(sketch: &Sketch, owner: Id) -> bool {
    match sketch.get(sketch.base(owner)) {
        Expr::Load(address) => outlives(sketch, address),
        Expr::Operand(Operand::Var(_) | Operand::Symbol(_)) => true,
        _ => false,
    }
}

/// The blocks from the release to a return, on which nothing can have changed the member or freed its struct.
fn way_out(sketch: &Sketch, (start, index): (u32, u32), pointer: Id) -> Option<Vec<u32>> {
    let reaches =
        |id| sketch.mentions(pointer, id) && !matches!(sketch.get(id), Expr::Operand(Operand::Const(_)));
    let settles = |act: &Act| match act {
        Act::Assign { to, .. } => reaches(*to),
        Act::Call { callee, arguments, .. } => {
            *callee == Callee::Halts || arguments.iter().any(|&it| reaches(it))
        }
    };
    // Each block, with the place in this list of the one that led to it.
    let mut reached = vec![(start, 0)];
    for place in 0..FURTHEST {
        let block = reached.get(place)?.0;
        if sketch.acts_from(block, if place == 0 { index + 1 } else { 0 }).any(|(_, act)| settles(act)) {
            continue;
        } else if matches!(sketch.terminator(block), Terminator::Return(_)) {
            let places = std::iter::successors(Some(place), |&place| (place > 0).then(|| reached[place].1));
            let mut route: Vec<_> = places.map(|place| reached[place].0).collect();
            route.reverse();
            return Some(route);
        }
        for successor in sketch.successors(block) {
            if reached.iter().all(|known| known.0 != successor) {
                reached.push((successor, place));
            }
        }
    }
    None
}
