//! Ways out of a function that skip the release which its other ways out make.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use weakspot_ir::{Comparison, Name, Operand, Terminator, Var};

use super::sketch::{Act, Callee, Id, Sketch};
use crate::naming::{is_capitals, names_a_keeper, names_a_maker, names_a_throw};

/// The most blocks between a branch and the function's end.
const LONGEST_EXIT: usize = 12;
/// With more lapses than this, the resource is more likely released in a way that isn't understood.
const MOST_LAPSES: usize = 3;
/// The blocks visited for all of a function's resources, which keeps a huge function's cost linear.
const MOST_VISITS: usize = 1 << 18;

/// A branch past which a resource is never released, though it is on the branch's other side.
#[derive(Clone, Copy)]
pub(crate) struct Lapse {
    pub from: u32,
    pub to: u32,
    pub holder: Var,
    /// The block and the index of the call that made it, and the two functions.
    pub made: (u32, u32),
    pub maker: Name,
    pub releaser: Name,
}

/// What a block does first with a resource, of the things that end the function's duty.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Kept,
    Released,
    /// It is stored or returned, its variable is set again, or the program ends.
    Gone,
    /// A macro that throws leaves the function.
    Thrown,
}

struct Resource<'s> {
    sketch: &'s Sketch<'s>,
    holder: Id,
    result: Id,
    /// The variables that may point into it.
    aliases: SmallVec<[Id; 4]>,
}

pub(super) fn lapses(sketch: &Sketch) -> Vec<Lapse> {
    let mut releases = Vec::new();
    for (_, _, act) in sketch.acts() {
        if let Act::Call { name, callee: Callee::Releases, arguments } = act {
            releases.extend(arguments.iter().map(|&argument| (argument, *name)));
        }
    }
    let made = sketch.acts().filter_map(|(block, index, act)| {
        let &Act::Assign { to, from } = act else { return None };
        let (maker, arguments) = sketch.call(from)?;
        let releaser = releases.iter().find(|release| release.0 == to)?.1;
        let is_new =
            sketch.variable(to).is_some() && !arguments.contains(&to) && names_a_maker(&maker, &releaser);
        is_new.then_some((Resource::new(sketch, to, from), (block, index), maker, releaser))
    });
    let mut found = Vec::new();
    for (resource, made, maker, releaser) in made.take(MOST_VISITS / sketch.blocks.len()) {
        let edges = resource.lapses(made);
        let holder = sketch.variable(resource.holder).filter(|_| edges.len() <= MOST_LAPSES);
        found.extend(
            edges
                .into_iter()
                .filter_map(|(from, to)| Some(Lapse { from, to, holder: holder?, made, maker, releaser })),
        );
    }
    found
}

impl<'s> Resource<'s> {
    fn new(sketch: &'s Sketch<'s>, holder: Id, result: Id) -> Resource<'s> {
        let mut resource =
            Resource { sketch, holder, result, aliases: SmallVec::from_slice(&[holder, result]) };
        for (_, _, act) in sketch.acts() {
            if let Act::Assign { to, from } = *act
                && sketch.variable(to).is_some()
                && resource.is(from)
                && !resource.aliases.contains(&to)
            {
                resource.aliases.push(to);
            }
        }
        resource
    }

    /// Whether the expression points into the resource.
    fn is(&self, id: Id) -> bool {
        self.aliases.contains(&self.sketch.base(id))
    }

    /// Also says whether a function that may keep the resource was given it.
    fn fate(&self, block: u32, first: u32) -> (Fate, bool) {
        let mut shared = false;
        for (_, act) in self.sketch.acts_from(block, first) {
            let fate = match *act {
                Act::Assign { to, .. } if to == self.holder => Fate::Gone,
                Act::Assign { to, from } if self.is(from) && self.sketch.variable(to).is_none() => Fate::Gone,
                Act::Call { name, callee: Callee::Halts, .. } => {
                    if names_a_throw(&name) {
                        Fate::Thrown
                    } else {
                        Fate::Gone
                    }
                }
                Act::Call { name, callee, ref arguments } if arguments.iter().any(|&it| self.is(it)) => {
                    match callee {
                        Callee::Releases if arguments.contains(&self.holder) => Fate::Released,
                        Callee::Releases => Fate::Gone,
                        Callee::Other if arguments[0] != self.holder && names_a_keeper(&name) => Fate::Gone,
                        _ => {
                            shared |= callee == Callee::Other;
                            continue;
                        }
                    }
                }
                _ => continue,
            };
            return (fate, shared);
        }
        let returned = matches!(self.sketch.terminator(block), Terminator::Return(_))
            && self.sketch.blocks[block as usize].ending.iter().any(|&it| self.is(it));
        (if returned { Fate::Gone } else { Fate::Kept }, shared)
    }

    /// The blocks from whose start some way leads to a release.
    fn releasing(&self, fates: &[(Fate, bool)]) -> Vec<bool> {
        let mut releasing: Vec<_> = fates.iter().map(|fate| fate.0 == Fate::Released).collect();
        let mut work: Vec<_> = (0..fates.len()).filter(|&block| releasing[block]).collect();
        while let Some(block) = work.pop() {
            for &earlier in &self.sketch.predecessors[block] {
                let earlier = earlier as usize;
                if fates[earlier].0 == Fate::Kept && !std::mem::replace(&mut releasing[earlier], true) {
                    work.push(earlier);
                }
            }
        }
        releasing
    }

    /// The edges that lapse, among those that follow the call at this block and index.
    fn lapses(&self, (start, index): (u32, u32)) -> Vec<(u32, u32)> {
        if self.fate(start, index + 1).0 != Fate::Kept {
            return Vec::new();
        }
        let fates: Vec<_> = (0..self.sketch.blocks.len() as u32).map(|block| self.fate(block, 0)).collect();
        let releasing = self.releasing(&fates);
        let (mut work, mut seen, mut found) = (vec![start], FxHashSet::default(), Vec::<(u32, u32)>::new());
        while let Some(block) = work.pop() {
            let (null_side, asks) = self.tested(block);
            for next in self.sketch.successors(block).filter(|&next| Some(next) != null_side) {
                if releasing[next as usize] {
                    work.extend((fates[next as usize].0 == Fate::Kept && seen.insert(next)).then_some(next));
                } else if !asks
                    // The first test may be of a status that came with it.
                    && block != start
                    && let Some(other) = self.sketch.successors(block).find(|&other| releasing[other as usize])
                    && found.iter().all(|edge| edge.1 != next)
                    && self.is_lapse(&fates, block, next, other)
                {
                    found.push((block, next));
                }
            }
        }
        found
    }

    /// The side of the block's branch on which the resource is null, and whether the branch may be asking if it
    /// was made at all.
    fn tested(&self, block: u32) -> (Option<u32>, bool) {
        let Terminator::Branch { test, then, otherwise, .. } = self.sketch.terminator(block) else {
            return (None, true);
        };
        let sides = &self.sketch.blocks[block as usize].ending;
        let is_null_test = self.is(sides[0]) && test.right == Operand::Const(0);
        let null_side = match test.comparison {
            Comparison::Equal | Comparison::Less if is_null_test => Some(then.0),
            Comparison::NotEqual if is_null_test => Some(otherwise.0),
            _ => None,
        };
        let is_predicate = |(name, arguments): (Name, &[Id])| {
            matches!(*arguments, [only] if self.is(only)) && is_capitals(&name)
        };
        let asks =
            sides.iter().any(|&side| self.is(side) || self.sketch.call(side).is_some_and(is_predicate));
        (null_side, asks)
    }

    /// Whether the way from `fork` to `side` is a failure that forgets what the way to `other` releases.
    fn is_lapse(&self, fates: &[(Fate, bool)], fork: u32, side: u32, other: u32) -> bool {
        let Some(route) = self.way_out(fates, side) else { return false };
        let parent = self.sketch.call(self.result).and_then(|(_, arguments)| arguments.first());
        let releases_parent = route.iter().flat_map(|&block| self.sketch.acts_from(block, 0)).any(|(_, act)| {
            matches!(act, Act::Call { callee: Callee::Releases, arguments, .. } if parent.is_some_and(|it| arguments.contains(it)))
        });
        // What is given away is released only where that failed.
        let is_given_away = fates[fork as usize].1
            && fates[other as usize].0 == Fate::Released
            && self.way_out(fates, other).is_some_and(|route| self.sketch.fails(fork, &route));
        let ends = route.iter().filter(|&&block| self.sketch.successors(block).next().is_none());
        let fails = route.iter().any(|&block| fates[block as usize].0 == Fate::Thrown)
            || ends.count() == 1 && !is_given_away && self.sketch.fails(fork, &route);
        // `if (owned) free(p);` rejoins the way that skipped it.
        fails && !releases_parent && !self.leads_to(other, side)
    }

    /// Whether control goes from `start` to `goal` within a few blocks.
    fn leads_to(&self, start: u32, goal: u32) -> bool {
        let mut near = vec![start];
        for next in 0..4 {
            let Some(&block) = near.get(next) else { break };
            near.extend(self.sketch.successors(block));
        }
        near.contains(&goal) && self.sketch.predecessors[goal as usize].len() > 1
    }

    /// The blocks from `first` to the function's end, if nothing on any of the ways there has the resource.
    fn way_out(&self, fates: &[(Fate, bool)], first: u32) -> Option<Vec<u32>> {
        let mut route = vec![first];
        for place in 0..=LONGEST_EXIT {
            let Some(&block) = route.get(place) else {
                route[1..].sort_unstable();
                return Some(route);
            };
            let goes_on = match fates[block as usize] {
                (Fate::Thrown, false) => continue,
                (Fate::Kept, false) => true,
                (Fate::Released, _) => place == 0,
                _ => false,
            };
            if !goes_on || self.sketch.terminator(block) == &Terminator::Stop {
                return None;
            }
            let new: SmallVec<[u32; 2]> =
                self.sketch.successors(block).filter(|it| !route.contains(it)).collect();
            route.extend(new);
        }
        None
    }
}
