//! Finds the whole of one function, by walking it and reading its graph in turn until nothing is new.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Knowledge;
use super::body::{Body, Exit, Guide, Piece, Walker};
use crate::decode::{Decoder, Step, Value};
use crate::graph::{self, Effect, Ending, Graph, Node, Table};
use crate::image::{Image, contains, merge};

/// Each round finds the tables that only the cases of the last round's tables lead to.
const MOST_ROUNDS: usize = 10;
/// How many instructions are searched for a prologue.
pub(super) const GLIMPSE: usize = 64;

/// What a function's callers must know to be explored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Manner {
    pub returns: bool,
    pub pops: i64,
}

pub(crate) struct Explored {
    pub body: Body,
    pub graph: Graph,
    /// The start of the next function, as far as was known.
    pub limit: u64,
    /// The bytes of its instructions, in order.
    pub code: Vec<Range<u64>>,
    /// Its tables and literals among the code.
    pub data: Vec<Range<u64>>,
    /// Each function that it calls or ends by jumping to, and how that was taken to behave.
    pub callees: Vec<(u64, Manner)>,
    /// Where it went past its own bounds, or through a table.
    pub claimed: Vec<u64>,
    /// The function that it only passes control on to, through a pointer.
    pub alias: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    NotCode,
    /// It is the rest of another function.
    Fragment,
}

struct Explorer<'a> {
    known: &'a Knowledge<'a>,
    start: u64,
    limit: u64,
    /// Jumps out of bounds that can't be calls, since the frame is still on the stack.
    followed: FxHashSet<u64>,
    cases: FxHashMap<u64, Vec<u64>>,
    /// Calls through a register whose value is known.
    resolved: FxHashMap<u64, u64>,
    data: Vec<Range<u64>>,
}

impl Guide for Explorer<'_> {
    fn returns(&self, place: u64, target: Value) -> bool {
        let place = self.known.image.cpu.plain(place);
        target
            .constant()
            .or_else(|| self.resolved.get(&place).copied())
            .is_none_or(|it| self.known.manner(it).returns)
    }

    fn follows(&self, target: u64) -> bool {
        let cpu = self.known.image.cpu;
        (self.start..self.limit).contains(&target)
            && cpu.mode_of(target) == cpu.mode_of(self.start)
            && self.known.image.is_code(target)
            || self.followed.contains(&target)
    }

    fn cases(&self, place: u64) -> Option<&[u64]> {
        self.cases.get(&place).map(Vec::as_slice)
    }

    fn is_other_function(&self, address: u64) -> bool {
        let plain = self.known.image.cpu.plain(address);
        plain == self.limit || !(self.start..self.limit).contains(&address) && self.known.is_start(plain)
    }

    fn is_data(&self, address: u64) -> bool {
        contains(&self.data, self.known.image.cpu.plain(address)) || !self.known.image.is_code(address)
    }
}

/// `start` has the mode in its lowest bit. `earlier` spares decoding again what it holds.
pub(super) fn explore(
    decoder: &Decoder,
    known: &Knowledge,
    start: u64,
    earlier: Option<&Explored>,
) -> Explored {
    let resolved = earlier.map(|it| resolved_calls(&it.graph).collect()).unwrap_or_default();
    let mut explorer = Explorer { resolved, ..Explorer::new(known, start) };
    let mut walker = Walker::new(decoder, earlier.map(|it| &it.body));
    let mut rounds = 1;
    loop {
        let body = walker.walk(start, &explorer);
        let graph = graph::build(known.image, &body, known);
        if !explorer.learn(&body, &graph) || rounds == MOST_ROUNDS {
            return explorer.finish(body, graph);
        }
        rounds += 1;
    }
}

/// Explores only its first instructions, which costs little however long the code is.
pub(super) fn glimpse(decoder: &Decoder, known: &Knowledge, start: u64) -> Explored {
    let (explorer, mut walker) = (Explorer::new(known, start), Walker::new(decoder, None));
    walker.most_instructions = GLIMPSE;
    let body = walker.walk(start, &explorer);
    let graph = graph::build(known.image, &body, known);
    explorer.finish(body, graph)
}

fn resolved_calls(graph: &Graph) -> impl Iterator<Item = (u64, u64)> {
    graph.calls.iter().filter_map(|call| Some((call.place, graph.constant(call.target)?)))
}

fn merged(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    merge(&mut ranges);
    ranges.shrink_to_fit();
    ranges
}

impl<'a> Explorer<'a> {
    fn new(known: &'a Knowledge, start: u64) -> Self {
        let (followed, cases, resolved, data) = Default::default();
        Explorer { known, start, limit: known.next_start(start), followed, cases, resolved, data }
    }

    /// Says whether the graph shows anything that changes the body.
    fn learn(&mut self, body: &Body, graph: &Graph) -> bool {
        let (image, mut changed) = (self.known.image, false);
        let stops = |explorer: &Self, place| {
            explorer.resolved.get(&place).is_some_and(|&it| !explorer.known.manner(it).returns)
        };
        let is_computed = |piece: &&Piece| {
            piece.steps().iter().any(|it| matches!(it, Step::Call { target: Value::Part(_) }))
        };
        let computed: FxHashSet<_> =
            body.pieces.iter().filter(is_computed).map(|it| image.cpu.plain(it.address)).collect();
        for call in graph.calls.iter().filter(|call| computed.contains(&call.place)) {
            let stopped = stops(self, call.place);
            match graph.constant(call.target) {
                Some(target) => self.resolved.insert(call.place, target),
                None => self.resolved.remove(&call.place),
            };
            changed |= stopped != stops(self, call.place);
        }
        let mut data: Vec<_> = graph.folded.iter().filter(|it| image.is_code(it.start)).cloned().collect();
        for table in &graph.tables {
            let targets = self.plausible(table, graph);
            data.extend(table.entries[..targets.len()].iter().filter(|it| image.is_code(it.start)).cloned());
            let place = body.blocks[table.block].place;
            if targets.len() > self.cases.get(&place).map_or(1, Vec::len) {
                self.cases.insert(place, targets.to_vec());
                changed = true;
            }
        }
        for (index, block) in body.blocks.iter().enumerate() {
            if let (Exit::Leave(value), Ending::Jump(target)) = (&block.exit, graph.blocks[index].ending)
                && let Some(target) =
                    graph.constant(target).filter(|&it| image.is_code(it) && !image.is_stub(it))
            {
                changed |= match value {
                    Value::Const { .. } => self.followed.insert(target),
                    Value::Part(_) => self.cases.insert(block.place, vec![target]).is_none(),
                };
            }
        }
        let known = std::mem::take(&mut self.data);
        self.data = merged([&known[..], &data].concat());
        let overruns = |piece: &Piece| {
            [&self.data, &known].map(|it| contains(it, image.cpu.plain(piece.address))) == [true, false]
        };
        changed || self.data != known && body.pieces.iter().any(overruns)
    }

    /// The targets that are cases of a switch. A table of functions has none.
    fn plausible<'t>(&self, table: &'t Table, graph: &Graph) -> &'t [u64] {
        let image = self.known.image;
        let inside = |target: &u64| (self.start + 1..self.limit).contains(target);
        let is_absolute = || image.read(table.entries[0].start, image.cpu.word()) == Some(table.targets[0]);
        let may_be_call = graph.blocks[table.block].depth == Some(0);
        if may_be_call && (!table.targets.iter().any(inside) || image.bias != 0 && is_absolute()) {
            return &[];
        } else if table.bounded {
            return &table.targets;
        }
        // A table among the code ends where its first case starts.
        let mut first_case = u64::MAX;
        let mut fits = |(target, entry): &(&u64, &Range<u64>)| {
            first_case =
                first_case.min(if **target > entry.start { image.cpu.plain(**target) } else { u64::MAX });
            inside(target) && entry.end <= first_case && !(table.entries[0].start..entry.end).contains(target)
        };
        &table.targets[..table.targets.iter().zip(&table.entries).take_while(&mut fits).count()]
    }

    fn finish(self, body: Body, graph: Graph) -> Explored {
        let cpu = self.known.image.cpu;
        let bytes = |piece: &Piece| {
            cpu.plain(piece.address)..cpu.plain(piece.address) + u64::from(piece.decoded.length)
        };
        let mut callees: Vec<_> = resolved_calls(&graph).map(|(_, it)| (it, self.known.manner(it))).collect();
        callees.sort_unstable_by_key(|it| it.0);
        callees.dedup();
        let mut claimed: Vec<_> =
            self.cases.into_values().flatten().chain(self.followed).map(|it| cpu.plain(it)).collect();
        claimed.sort_unstable();
        claimed.dedup();
        let (code, alias) = (merged(body.pieces.iter().map(bytes).collect()), alias(&body, &graph));
        Explored { body, graph, limit: self.limit, code, data: self.data, callees, claimed, alias }
    }
}

fn alias(body: &Body, graph: &Graph) -> Option<u64> {
    let ([_, block], [call]) = (&body.blocks[..], &graph.calls[..]) else { return None };
    let unchanged = |(position, &value): (usize, _)| graph.node(value) == Node::Parameter(position as u8);
    let only_jumps = matches!(block.exit, Exit::Leave(Value::Part(_)))
        && graph.effects.iter().all(|it| matches!(it.1, Effect::Call(_)));
    graph.constant(call.target).filter(|_| only_jumps && call.values.iter().enumerate().all(unchanged))
}

impl Explored {
    /// From its start to its last instruction before the next function, as the file has the addresses.
    pub(crate) fn extent(&self, image: &Image) -> Range<u64> {
        let start = image.cpu.plain(self.body.start);
        let own = self.code.iter().filter(|it| it.start < self.limit).map(|it| it.end.min(self.limit));
        start.wrapping_sub(image.bias)..own.fold(start, u64::max).wrapping_sub(image.bias)
    }

    /// How the function behaves, given how its callees do.
    pub(super) fn manner(&self, known: &Knowledge) -> Manner {
        let (body, graph) = (&self.body, &self.graph);
        let callee = |call: u32| graph.constant(graph.calls[call as usize].target).map(|it| known.manner(it));
        let stops = |&(_, effect): &(u64, Effect)| match effect {
            Effect::Call(call) => callee(call).is_some_and(|it| !it.returns),
            _ => false,
        };
        let mut reached = vec![false; body.blocks.len()];
        let (mut work, mut manner) = (vec![0], Manner { returns: body.invalid > 0, pops: 0 });
        while let Some(block) = work.pop() {
            if std::mem::replace(&mut reached[block], true) || graph.effects_of(block).iter().any(stops) {
                continue;
            }
            work.extend(body.blocks[block].exit.successors().map(|it| it as usize));
            let pops = match (graph.blocks[block].ending, &body.blocks[block].exit) {
                (Ending::Return { tail: Some(call), .. }, _) => callee(call).map_or(0, |it| it.pops),
                (Ending::Return { .. }, _) => self.popped(block, known),
                (Ending::Jump(_), Exit::Leave(_)) => 0,
                _ => continue,
            };
            manner = Manner { returns: true, pops: manner.pops.max(pops) };
        }
        manner
    }

    /// What a return adds to the stack pointer, beyond taking the return address.
    fn popped(&self, block: usize, known: &Knowledge) -> i64 {
        let cpu = known.image.cpu;
        let steps = self.body.pieces_of(block).last().map_or(&[][..], |it| it.steps());
        let added = |step: &Step| match *step {
            Step::Compute { to, right, .. } if to == cpu.machine().stack_pointer => right.constant(),
            _ => None,
        };
        if cpu.pushed() == 0 { 0 } else { steps.iter().filter_map(added).sum::<u64>() as i64 - cpu.pushed() }
    }

    /// What is wrong with it as a function. With `lenient`, nothing past a call counts: that may never return.
    pub(super) fn fault(&self, known: &Knowledge, lenient: bool) -> Option<Fault> {
        let (image, graph) = (known.image, &self.graph);
        let exists =
            |it: u64| image.is_code(it) || image.import(it).is_some() || !image.code_is_exact || it == 0;
        let (mut reached, mut work, mut fault) = (vec![false; self.body.blocks.len()], vec![0], None);
        while let Some(index) = work.pop() {
            if std::mem::replace(&mut reached[index], true) {
                continue;
            }
            let (block, exit) = (&graph.blocks[index], &self.body.blocks[index].exit);
            let call = graph.effects_of(index).iter().find_map(|it| match it.1 {
                Effect::Call(call) => Some(call),
                _ => None,
            });
            let is_tail = matches!(block.ending, Ending::Return { tail, .. } if tail == call);
            if call
                .and_then(|it| graph.constant(graph.calls[it as usize].target))
                .is_some_and(|it| !exists(it))
            {
                return Some(Fault::NotCode);
            } else if lenient && call.is_some() && !is_tail {
                continue;
            }
            let balanced = match (block.ending, exit) {
                (_, Exit::Invalid) => return Some(Fault::NotCode),
                (_, Exit::FallInto(_)) if graph.calls.len() <= usize::from(is_tail) => {
                    return Some(Fault::NotCode);
                }
                (Ending::Return { tail: None, .. }, _) => {
                    block.depth.is_none_or(|it| it == self.popped(index, known))
                }
                _ => block.depth.is_none_or(|it| it <= 0),
            };
            fault = fault.or((!balanced).then_some(Fault::Fragment));
            work.extend(exit.successors().map(|it| it as usize));
        }
        fault
    }

    /// Whether it starts by saving a register.
    pub(super) fn has_prologue(&self) -> bool {
        // MIPS code may store its global pointer first.
        let mut stored =
            self.graph.frame_accesses.iter().take(2).filter_map(|it| it.stored.filter(|_| it.offset < 0));
        stored.any(|it| matches!(self.graph.node(it), Node::Entry(_))) && self.graph.deepest < 0
    }

    /// The places inside it where another function could start: only jumps with an empty stack lead there.
    pub(super) fn can_split_at(&self, address: u64) -> bool {
        let body = &self.body;
        let leads = |block: &usize| {
            body.pieces_of(*block).first().is_some_and(|it| it.address == address && it.steps.start == 0)
        };
        let jumps = |&from: &u32| {
            let last = body.pieces_of(from as usize).last();
            let jumped = last.is_some_and(|it| {
                matches!(
                    it.decoded.steps.get(usize::from(it.steps.end)),
                    Some(Step::Jump { target: Value::Const { .. } })
                )
            });
            jumped && self.graph.blocks[from as usize].depth == Some(0)
        };
        (0..body.blocks.len()).find(leads).is_some_and(|block| {
            body.blocks[block].predecessors.iter().filter(|&&it| (it as usize) < block).all(jumps)
        })
    }

    /// The numbers that it passes on or stores, which may be the addresses of functions.
    pub(crate) fn escaping_constants(&self) -> impl Iterator<Item = u64> {
        let graph = &self.graph;
        let passed = graph.calls.iter().flat_map(|call| call.values.iter().copied());
        let stored = graph
            .effects
            .iter()
            .filter_map(|it| if let Effect::Store { value, .. } = it.1 { Some(value) } else { None });
        passed.chain(stored).filter_map(|it| graph.constant(it))
    }
}
