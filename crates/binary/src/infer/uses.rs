//! What is done through each pointer, in a function and in those that it is passed to.

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use weakspot_values::library::{Arg, Behaviour, Extent, Written};

use super::objects::Use;
use super::pointers::{Root, Source, sources};
use super::{Argument, Signatures};
use crate::catalog::Target;
use crate::graph::{CallSite, Effect, Ending, Graph, Id, Node};
use crate::library::Routine;

/// How many calls deep a pointer is followed.
const ROUNDS: usize = 8;
const LARGEST_OBJECT: u64 = 1 << 24;

/// What is known to be done through a pointer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Footprint {
    /// This many bytes from it on belong to one object.
    pub reach: u64,
    /// The reach is a size that the program states.
    pub sized: bool,
    /// It is used at offsets that aren't constant.
    pub open: bool,
    pub reads: bool,
    pub writes: bool,
    /// It is written in a way that could end a string.
    pub fills: bool,
    /// It is read as a string.
    pub text: bool,
    /// It goes to code that isn't seen, or is stored where any code may find it.
    pub vague: bool,
    /// Something is done with it beyond storing it.
    pub used: bool,
}

impl Footprint {
    const NOTHING: Footprint = Footprint {
        reach: 0,
        sized: false,
        open: false,
        reads: false,
        writes: false,
        fills: false,
        text: false,
        vague: false,
        used: false,
    };
    pub const STORED: Footprint =
        Footprint { open: true, reads: true, writes: true, fills: true, vague: true, ..Footprint::NOTHING };
    const VAGUE: Footprint = Footprint { used: true, ..Footprint::STORED };

    fn access(size: Option<u64>, writes: bool) -> Footprint {
        let (reach, open) = (size.filter(|&it| it < LARGEST_OBJECT).unwrap_or(1), size.is_none());
        Footprint {
            reach,
            open,
            reads: !writes,
            writes,
            fills: writes && open,
            used: true,
            ..Footprint::NOTHING
        }
    }

    /// The footprint of a pointer `offset` bytes below this one.
    pub fn seen_from_below(self, offset: u64) -> Footprint {
        Footprint { reach: self.reach.saturating_add(offset).min(LARGEST_OBJECT), ..self }
    }

    pub fn with(self, other: Footprint) -> Footprint {
        Footprint {
            reach: self.reach.max(other.reach),
            sized: if self.reach == other.reach {
                self.sized || other.sized
            } else if self.reach > other.reach {
                self.sized
            } else {
                other.sized
            },
            open: self.open || other.open,
            reads: self.reads || other.reads,
            writes: self.writes || other.writes,
            fills: self.fills || other.fills,
            text: self.text || other.text,
            vague: self.vague || other.vague,
            used: self.used || other.used,
        }
    }

    pub fn is_nothing(self) -> bool {
        self == Footprint::NOTHING
    }
}

/// For each function, by the position of a parameter.
pub(crate) struct Footprints(Vec<Vec<Footprint>>);

#[derive(Default)]
pub(super) struct Uses {
    pub frame: Vec<Use>,
    pub globals: Vec<Use>,
}

#[derive(Clone, Copy)]
enum Action {
    Known(Footprint),
    /// A load or a store.
    Access(Footprint),
    /// `next` is the constant that is passed after it, which may be its size.
    Passed {
        callee: usize,
        position: usize,
        next: Option<u64>,
    },
}

impl Footprints {
    pub fn of(&self, function: usize, position: usize) -> Footprint {
        self.0[function].get(position).copied().unwrap_or_default()
    }

    fn resolve(&self, source: &Source, action: Action) -> Footprint {
        let footprint = match action {
            Action::Known(footprint) | Action::Access(footprint) => footprint,
            Action::Passed { callee, position, next } => {
                let footprint = self.of(callee, position);
                let size = next.filter(|it| footprint.open && (8..LARGEST_OBJECT).contains(it));
                size.map_or(footprint, |reach| footprint.with(Footprint { reach, sized: true, ..footprint }))
            }
        };
        if footprint.is_nothing() {
            return footprint;
        }
        let (indexed, footprint) = (source.stride > 0, footprint.seen_from_below(source.beyond));
        Footprint {
            open: footprint.open || indexed,
            fills: footprint.fills || indexed && footprint.writes,
            ..footprint
        }
    }
}

pub(super) fn collect(signatures: &Signatures) -> (Footprints, Vec<Uses>) {
    let actions: Vec<_> =
        (0..signatures.all.len()).into_par_iter().map(|it| actions(signatures, it)).collect();
    let mut footprints = Footprints(vec![Vec::new(); actions.len()]);
    for _ in 0..ROUNDS {
        footprints = Footprints(actions.par_iter().map(|it| of_parameters(it, &footprints)).collect());
    }
    let uses = actions.par_iter().map(|actions| {
        let mut uses = Uses::default();
        for &(source, action) in actions {
            let (footprint, Source { at, stride, downward, .. }) =
                (footprints.resolve(&source, action), source);
            let direct = matches!(action, Action::Access(_)) && source.user.is_none();
            let list = match source.root {
                Root::Frame if !footprint.is_nothing() => &mut uses.frame,
                Root::Global => &mut uses.globals,
                _ => continue,
            };
            list.push(Use {
                at,
                footprint,
                stride,
                plain: stride == 0,
                walked: source.walked,
                downward,
                direct,
            });
        }
        uses
    });
    let uses = uses.collect();
    (footprints, uses)
}

fn of_parameters(actions: &[(Source, Action)], known: &Footprints) -> Vec<Footprint> {
    let mut footprints = Vec::<Footprint>::new();
    for &(source, action) in actions {
        let Root::Parameter(position) = source.root else { continue };
        let (position, footprint) = (usize::from(position), known.resolve(&source, action));
        if !footprint.is_nothing() {
            footprints.resize(footprints.len().max(position + 1), Footprint::NOTHING);
            footprints[position] =
                footprints[position].with(footprint.seen_from_below(source.at.max(0) as u64));
        }
    }
    footprints
}

fn actions(signatures: &Signatures, function: usize) -> Vec<(Source, Action)> {
    let ((graph, demand), image) = (signatures.first_demand(function), &signatures.catalog.image);
    let mut actions = Vec::new();
    let mut note = |pointer: Id, action| {
        if graph.bits(pointer) >= 32 {
            actions.extend(sources(graph, image, pointer).into_iter().map(|it| (it, action)));
        }
    };
    let size = |id| Some(u64::from(graph.bits(id) / 8));
    let block = |size, writes| {
        Action::Known(Footprint { sized: true, ..Footprint::access(graph.constant(size), writes) })
    };
    for &(_, effect) in &graph.effects {
        match effect {
            Effect::Read(id) => match graph.node(id) {
                Node::Load { address, .. } if demand.of(id) > 0 => {
                    note(address, Action::Access(Footprint::access(size(id), false)))
                }
                Node::Length { text, .. } => {
                    note(text, Action::Known(Footprint { text: true, ..Footprint::access(None, false) }))
                }
                _ => {}
            },
            Effect::Nothing => {}
            Effect::Store { address, value } => {
                note(address, Action::Access(Footprint::access(size(value), true)));
                note(value, Action::Known(Footprint::STORED));
            }
            Effect::Copy { target, source, size } => {
                note(target, block(size, true));
                note(source, block(size, false));
            }
            Effect::Fill { target, size, .. } => note(target, block(size, true)),
            Effect::Call(call) => passed(signatures, graph, &graph.calls[call as usize], &mut note),
        }
    }
    // A pointer that is put in the frame, and neither read back nor passed, is there for a callee to find.
    let loaded: FxHashSet<_> =
        graph.frame_accesses.iter().filter(|it| it.stored.is_none()).map(|it| it.offset).collect();
    let on_stack: FxHashSet<_> = graph
        .calls
        .iter()
        .flat_map(|call| signatures.arguments(graph, call))
        .filter_map(|it| it.value)
        .collect();
    for access in graph.frame_accesses.iter().filter(|it| !it.pushed && !loaded.contains(&it.offset)) {
        let is_outgoing = |value: &Id| on_stack.contains(value) && access.offset < graph.deepest + 64;
        access
            .stored
            .filter(|it| !is_outgoing(it))
            .into_iter()
            .for_each(|it| note(it, Action::Known(Footprint::STORED)));
    }
    for block in &graph.blocks {
        if let Ending::Return { value, .. } = block.ending
            && demand.of(value) >= 32
        {
            let returned = sources(graph, image, value).into_iter().filter(|it| it.root == Root::Global);
            actions.extend(returned.map(|it| (it, Action::Known(Footprint::STORED))));
        }
    }
    actions
}

fn passed(signatures: &Signatures, graph: &Graph, call: &CallSite, note: &mut impl FnMut(Id, Action)) {
    let (arguments, target) = (signatures.arguments(graph, call), signatures.target(graph, call));
    let constant = |index: usize| graph.constant(arguments.get(index)?.value?);
    for (index, &Argument { value, bits }) in arguments.iter().enumerate() {
        let action = match target {
            Some(Target::Function(callee)) => {
                let (position, signature) =
                    (signatures.positions(callee, 0).nth(index), &signatures.all[callee]);
                match position.filter(|&it| signature.parameters.get(it).is_some_and(|&bits| bits > 0)) {
                    Some(position) => Action::Passed { callee, position, next: constant(index + 1) },
                    None => Action::Known(Footprint::VAGUE),
                }
            }
            Some(Target::Routine(Routine::Named { behaviour: Some(behaviour), .. })) => {
                Action::Known(in_library(behaviour, index, &constant))
            }
            Some(Target::Routine(Routine::Arithmetic(_))) => continue,
            _ => Action::Known(Footprint::VAGUE),
        };
        value.filter(|_| bits >= 32).into_iter().for_each(|it| note(it, action));
    }
}

/// What a library function does through an argument.
fn in_library(behaviour: &Behaviour, index: usize, constant: &impl Fn(usize) -> Option<u64>) -> Footprint {
    let is = |argument: Arg| argument.index() == index;
    let sized = |extent: Option<Extent>, writes| {
        let factor = |argument: Option<Arg>| argument.map_or(Some(1), |it| constant(it.index()));
        let size = extent
            .and_then(|it| factor(it.size)?.checked_mul(factor(it.count)?)?.checked_mul(it.unit.into()));
        Footprint { sized: size.is_some(), ..Footprint::access(size, writes) }
    };
    let text = Footprint { text: true, ..Footprint::access(None, false) };
    let filled = |footprint| Footprint { fills: true, ..footprint };
    let mut all = Vec::new();
    all.extend(
        behaviour.copies.iter().filter(|it| is(it.to) || is(it.from)).map(|it| sized(it.extent(), is(it.to))),
    );
    all.extend(behaviour.reads.iter().filter(|it| is(it.from)).map(|it| sized(it.extent(), false)));
    if let Some(writes) = behaviour.writes.filter(|it| is(it.to)) {
        let footprint = sized(writes.extent(), true);
        all.push(if writes.value.is_some() || writes.data == Written::Zeros {
            footprint
        } else {
            filled(footprint)
        });
    }
    if let Some(writes) = behaviour.writes_text {
        let limit = writes.size.or(writes.count.filter(|_| !writes.append));
        all.extend(
            is(writes.to).then(|| {
                filled(sized(limit.map(|it| Extent { size: Some(it), count: None, unit: 1 }), true))
            }),
        );
        all.extend(writes.from.is_some_and(is).then_some(text));
    }
    let read_as_text = [
        behaviour.format,
        behaviour.command,
        behaviour.scans.and_then(|it| it.from),
        behaviour.allocates.and_then(|it| it.text_of),
    ];
    all.extend(behaviour.texts.iter().chain(read_as_text.iter().flatten()).any(|&it| is(it)).then_some(text));
    all.extend(behaviour.changes.iter().any(|&it| is(it)).then_some(Footprint::VAGUE));
    if index >= behaviour.arity {
        all.push(if behaviour.scans.is_some() { Footprint::access(None, true) } else { text });
    }
    // What the entry doesn't speak of may still be read, as a time or a `va_list` is.
    all.into_iter()
        .reduce(Footprint::with)
        .unwrap_or(Footprint { vague: true, ..Footprint::access(Some(1), true) })
}
