//! A function's instructions, as blocks.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::decode::{Decoded, Decoder, Pending, Step, Storage, Value};

/// A function is cut off here, and what is left of it counts as skipped.
const MOST_INSTRUCTIONS: usize = 200_000;

/// Steps of one instruction. Its address has the mode in the lowest bit.
pub(crate) struct Piece {
    pub address: u64,
    pub decoded: Arc<Decoded>,
    pub steps: Range<u16>,
}

pub(crate) enum Exit {
    Goto(u32),
    Branch {
        condition: Value,
        taken: u32,
        next: u32,
    },
    Table {
        target: Value,
        cases: Vec<u32>,
    },
    Return,
    /// A jump out of the function, or to somewhere unknown.
    Leave(Value),
    /// The code runs on into another function.
    FallInto(u64),
    /// A call that doesn't return.
    Stop,
    /// Bytes that aren't an instruction.
    Invalid,
    Trap,
}

pub(crate) struct Block {
    pub pieces: Range<u32>,
    pub exit: Exit,
    /// The address of its last instruction.
    pub place: u64,
    pub predecessors: Vec<u32>,
}

/// The blocks are in reverse postorder, and nothing leads to the first.
pub(crate) struct Body {
    pub start: u64,
    pub pieces: Vec<Piece>,
    pub blocks: Vec<Block>,
    pub temporaries: usize,
    /// The places that control reaches where there is no instruction.
    pub invalid: u32,
}

/// Decides what belongs to a function.
pub(super) trait Guide {
    /// Whether a call comes back.
    fn returns(&self, place: u64, target: Value) -> bool;
    /// Whether a jump to `target` stays in the function.
    fn follows(&self, target: u64) -> bool;
    /// Where a computed jump is known to go, inside the function.
    fn cases(&self, place: u64) -> Option<&[u64]>;
    fn is_other_function(&self, address: u64) -> bool;
    fn is_data(&self, address: u64) -> bool;
}

impl Exit {
    pub fn successors(&self) -> impl Iterator<Item = u32> {
        let (few, many): (_, &[u32]) = match self {
            Exit::Goto(to) => ([Some(*to), None], &[]),
            Exit::Branch { taken, next, .. } => ([Some(*taken), Some(*next)], &[]),
            Exit::Table { cases, .. } => ([None, None], cases),
            _ => ([None, None], &[]),
        };
        few.into_iter().flatten().chain(many.iter().copied())
    }

    fn renumber(&mut self, numbers: &[u32]) {
        let renumber = |block: &mut u32| *block = numbers[*block as usize];
        match self {
            Exit::Goto(to) => renumber(to),
            Exit::Branch { taken, next, .. } => [taken, next].into_iter().for_each(renumber),
            Exit::Table { cases, .. } => cases.iter_mut().for_each(renumber),
            _ => {}
        }
    }
}

impl Piece {
    pub fn steps(&self) -> &[Step] {
        &self.decoded.steps[self.steps.start.into()..self.steps.end.into()]
    }
}

impl Body {
    pub fn pieces_of(&self, block: usize) -> &[Piece] {
        let range = &self.blocks[block].pieces;
        &self.pieces[range.start as usize..range.end as usize]
    }

    /// Each instruction once, in address order.
    pub fn instructions(&self) -> Vec<&Piece> {
        let mut all: Vec<_> = self.pieces.iter().collect();
        all.sort_unstable_by_key(|piece| piece.address);
        all.dedup_by_key(|piece| piece.address);
        all
    }
}

/// An instruction's address, and one of its steps.
type Position = (u64, u16);

/// Keeps what it has decoded, since a function is walked again whenever more is known of it.
pub(super) struct Walker<'a> {
    decoder: &'a Decoder<'a>,
    decoded: FxHashMap<u64, Option<Arc<Decoded>>>,
    pending: Pending,
    pub most_instructions: usize,
}

/// Where control goes from a position.
enum Flow {
    On,
    To(Position),
    Branch(Value, Position, Position),
    Table(Value, Vec<u64>),
    End(Exit),
}

impl<'a> Walker<'a> {
    pub fn new(decoder: &'a Decoder<'a>, earlier: Option<&Body>) -> Self {
        let (decoded, pending) = Default::default();
        let mut walker = Walker { decoder, decoded, pending, most_instructions: MOST_INSTRUCTIONS };
        for piece in earlier.iter().flat_map(|body| &body.pieces) {
            walker.decoded.insert(piece.address, Some(piece.decoded.clone()));
            walker.pending.add(&piece.decoded.settings);
        }
        walker
    }

    fn decode(&mut self, address: u64) -> Option<Arc<Decoded>> {
        let room = self.decoded.len() < self.most_instructions;
        let decode = || {
            let allowed = room && self.decoder.image.is_code(address);
            let decoded = allowed.then(|| self.decoder.decode(address, self.pending.at(address)))??;
            self.pending.add(&decoded.settings);
            Some(decoded)
        };
        self.decoded.entry(address).or_insert_with(decode).clone()
    }

    /// The first position from `from` on that doesn't simply lead to the next, and what happens there.
    fn flow((address, from): Position, decoded: &Decoded, guide: &impl Guide) -> (u16, Flow) {
        let is_join =
            |at| decoded.steps.iter().any(|step| matches!(*step, Step::Skip { to, .. } if to == at));
        for (at, step) in (from..).zip(&decoded.steps[from.into()..]) {
            let flow = match *step {
                _ if at > from && is_join(at) => Flow::To((address, at)),
                Step::Skip { condition: Value::Const { .. }, to } => Flow::To((address, to)),
                Step::Skip { condition, to } => Flow::Branch(condition, (address, to), (address, at + 1)),
                Step::Call { target } if !guide.returns(address, target) => {
                    return (at + 1, Flow::End(Exit::Stop));
                }
                Step::Jump { target } => match (target.constant(), guide.cases(address)) {
                    (Some(to), _) if guide.follows(to) => Flow::To((to, 0)),
                    (None, Some(cases)) => Flow::Table(target, cases.to_vec()),
                    _ => Flow::End(Exit::Leave(target)),
                },
                Step::Return { .. } => Flow::End(Exit::Return),
                Step::Trap => Flow::End(Exit::Trap),
                _ => continue,
            };
            return (at, flow);
        }
        let next = address.wrapping_add(decoded.length.into());
        let calls = matches!(decoded.steps.last(), Some(Step::Call { .. }));
        let flow = match guide.is_other_function(next) {
            true if !calls => Flow::End(Exit::FallInto(next)),
            other if other || guide.is_data(next) => {
                Flow::End(if calls || decoded.padding { Exit::Stop } else { Exit::Invalid })
            }
            _ => Flow::On,
        };
        (decoded.steps.len() as u16, flow)
    }

    /// The positions that control reaches other than by running on from the one before alone.
    fn leaders(&mut self, start: u64, guide: &impl Guide) -> FxHashSet<Position> {
        let mut leaders = FxHashSet::from_iter([(start, 0)]);
        let (mut seen, mut work) = (FxHashSet::default(), vec![(start, 0)]);
        while let Some(position) = work.pop() {
            if !seen.insert(position) {
                leaders.insert(position);
                continue;
            }
            let Some(decoded) = self.decode(position.0) else { continue };
            let found = work.len();
            match Self::flow(position, &decoded, guide).1 {
                Flow::On => {
                    work.push((position.0.wrapping_add(decoded.length.into()), 0));
                    continue;
                }
                Flow::To(to) => work.push(to),
                Flow::Branch(_, taken, next) => work.extend([next, taken]),
                Flow::Table(_, cases) => work.extend(cases.into_iter().map(|case| (case, 0))),
                Flow::End(_) => {}
            }
            leaders.extend(&work[found..]);
        }
        leaders
    }

    pub fn walk(&mut self, start: u64, guide: &impl Guide) -> Body {
        let mut leaders: Vec<_> = self.leaders(start, guide).into_iter().collect();
        leaders.sort_unstable();
        let block_at = |position| leaders.binary_search(&position).ok().map(|index| index as u32 + 1);
        let block = |position| block_at(position).expect("a branch's target leads a block");
        let entry = Block {
            pieces: 0..0,
            exit: Exit::Goto(block((start, 0))),
            place: start,
            predecessors: Vec::new(),
        };
        let mut body = Body { start, pieces: Vec::new(), blocks: vec![entry], temporaries: 0, invalid: 0 };
        for &(mut position) in &leaders {
            let first = body.pieces.len() as u32;
            let exit = loop {
                let Some(decoded) = self.decode(position.0) else {
                    body.invalid += 1;
                    break Exit::Invalid;
                };
                let (end, flow) = Self::flow(position, &decoded, guide);
                let next = (position.0.wrapping_add(decoded.length.into()), 0);
                body.pieces.push(Piece { address: position.0, decoded, steps: position.1..end });
                break match flow {
                    Flow::On if block_at(next).is_none() => {
                        position = next;
                        continue;
                    }
                    Flow::On => Exit::Goto(block(next)),
                    Flow::To(to) => Exit::Goto(block(to)),
                    Flow::Branch(condition, taken, next) => {
                        Exit::Branch { condition, taken: block(taken), next: block(next) }
                    }
                    Flow::Table(target, cases) => {
                        Exit::Table { target, cases: cases.iter().map(|&it| block((it, 0))).collect() }
                    }
                    Flow::End(exit) => exit,
                };
            };
            let pieces = first..body.pieces.len() as u32;
            body.blocks.push(Block { pieces, exit, place: position.0, predecessors: Vec::new() });
        }
        let written = body.pieces.iter().flat_map(Piece::steps).filter_map(|step| step.target());
        let temporary =
            |storage| if let Storage::Temporary(index) = storage { usize::from(index) + 1 } else { 0 };
        body.temporaries = written.map(|part| temporary(part.storage)).max().unwrap_or(0);
        body.blocks = in_reverse_postorder(body.blocks);
        body
    }
}

fn in_reverse_postorder(blocks: Vec<Block>) -> Vec<Block> {
    let (mut order, mut seen) = (Vec::new(), vec![false; blocks.len()]);
    let mut path = vec![(0, blocks[0].exit.successors())];
    while let Some((block, successors)) = path.last_mut() {
        match successors.find(|&it| !std::mem::replace(&mut seen[it as usize], true)) {
            Some(next) => path.push((next as usize, blocks[next as usize].exit.successors())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    drop(path);
    let mut numbers = vec![0; blocks.len()];
    order.iter().rev().zip(0..).for_each(|(&block, number)| numbers[block] = number);
    let mut blocks: Vec<_> = blocks.into_iter().map(Some).collect();
    let mut sorted: Vec<_> = order.iter().rev().filter_map(|&block| blocks[block].take()).collect();
    let mut predecessors = vec![Vec::new(); sorted.len()];
    for (block, number) in sorted.iter_mut().zip(0..) {
        block.exit.renumber(&numbers);
        for successor in block.exit.successors() {
            let list: &mut Vec<u32> = &mut predecessors[successor as usize];
            list.extend((list.last() != Some(&number)).then_some(number));
        }
    }
    sorted.iter_mut().zip(predecessors).for_each(|(block, list)| block.predecessors = list);
    sorted
}
