//! Which blocks come before which. Edges that go back to a loop's head are left out.

use crate::program::Routine;

/// The tables grow as the square of this. Larger functions aren't sliced.
const MOST_BLOCKS: usize = 8192;

/// An instruction, or a terminator. A lesser one never runs after a greater one, but in a later lap of a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct At {
    pub block: u32,
    pub index: u32,
}

pub(super) struct Order<'p> {
    words: usize,
    /// For each block, a bit for each block on some way to it, and on every way to it.
    some: Vec<u64>,
    every: Vec<u64>,
    /// The head of the innermost loop around each block, not counting one that the block itself heads.
    enclosing: Vec<Option<u32>>,
    loop_ends: &'p [u32],
}

impl<'p> Order<'p> {
    pub fn of(routine: &'p Routine) -> Option<Order<'p>> {
        let (blocks, loop_ends) = (&routine.function.blocks, &routine.loop_ends[..]);
        if blocks.len() > MOST_BLOCKS {
            return None;
        }
        let words = blocks.len().div_ceil(64);
        let (mut some, mut every) = (vec![0u64; words * blocks.len()], vec![u64::MAX; words * blocks.len()]);
        let (mut enclosing, mut open) = (Vec::with_capacity(blocks.len()), Vec::new());
        for (number, block) in blocks.iter().enumerate() {
            let row = number * words;
            some[row + number / 64] |= 1 << (number % 64);
            every[row + number / 64] |= 1 << (number % 64);
            (row..row + words).for_each(|word| every[word] &= some[word]);
            for next in block.terminator.successors().map(|it| it.0 as usize).filter(|&it| it > number) {
                for word in 0..=next / 64 {
                    some[next * words + word] |= some[row + word];
                    every[next * words + word] &= every[row + word];
                }
            }
            while open.pop_if(|head: &mut u32| loop_ends[*head as usize] as usize <= number).is_some() {}
            enclosing.push(open.last().copied());
            open.extend((loop_ends[number] > 0).then_some(number as u32));
        }
        Some(Order { words, some, every, enclosing, loop_ends })
    }

    fn holds(&self, table: &[u64], from: u32, to: u32) -> bool {
        table[to as usize * self.words + from as usize / 64] >> (from % 64) & 1 == 1
    }

    pub fn leads(&self, from: u32, to: u32) -> bool {
        self.holds(&self.some, from, to)
    }

    pub fn may_precede(&self, first: At, second: At) -> bool {
        first < second && self.leads(first.block, second.block)
    }

    pub fn always_precedes(&self, first: At, second: At) -> bool {
        first < second && self.holds(&self.every, first.block, second.block)
    }

    /// The blocks of each loop around a block, the innermost first.
    pub fn loops(&self, block: u32) -> impl Iterator<Item = std::ops::Range<u32>> {
        let outer = |head: &u32| self.enclosing[*head as usize];
        let first = if self.loop_ends[block as usize] > 0 { Some(block) } else { outer(&block) };
        std::iter::successors(first, outer).map(|head| head..self.loop_ends[head as usize])
    }
}
