//! Orders a function's blocks so that one pass meets each after its predecessors, and each loop is a run.

use weakspot_ir::{Block, BlockId, Function};

const NONE: usize = usize::MAX;

/// Reorders the blocks and drops the unreachable. Returns, for each loop's head, the block past its last.
pub(crate) fn lay_out(function: &mut Function) -> Vec<u32> {
    if function.blocks.len() <= 1 {
        let repeats = function.blocks.iter().any(|block| block.terminator.successors().next().is_some());
        return vec![u32::from(repeats); function.blocks.len()];
    }
    let walk = Walk::of(&function.blocks);
    let (heads, is_head) = walk.loop_heads();
    let mut members = vec![Vec::new(); heads.len() + 1];
    for &block in &walk.postorder {
        members[heads[block].min(heads.len())].push(block);
    }

    let mut order = Vec::with_capacity(walk.postorder.len());
    let mut loop_ends = vec![0; walk.postorder.len()];
    let mut open = vec![(heads.len(), NONE)];
    while let Some(&(head, position)) = open.last() {
        match members[head].pop() {
            Some(block) => {
                if is_head[block] {
                    open.push((block, order.len()));
                }
                order.push(block);
            }
            None => {
                open.pop();
                if position != NONE {
                    loop_ends[position] = order.len() as u32;
                }
            }
        }
    }
    renumber(function, &order);
    loop_ends
}

pub(crate) fn joins(function: &Function) -> Vec<bool> {
    let mut edges = vec![0u8; function.blocks.len()];
    for next in function.blocks.iter().flat_map(|block| block.terminator.successors()) {
        edges[next.0 as usize] = edges[next.0 as usize].saturating_add(1);
    }
    edges.into_iter().map(|count| count > 1).collect()
}

fn renumber(function: &mut Function, order: &[usize]) {
    let mut positions = vec![BlockId(0); function.blocks.len()];
    for (position, &block) in order.iter().enumerate() {
        positions[block] = BlockId(position as u32);
    }
    let mut old: Vec<_> = std::mem::take(&mut function.blocks).into_iter().map(Some).collect();
    function.blocks = order.iter().filter_map(|&block| old[block].take()).collect();
    let moved = |block: &mut BlockId| *block = positions[block.0 as usize];
    for block in &mut function.blocks {
        block.terminator.successors_mut(moved);
    }
}

/// A depth-first walk from the entry.
struct Walk {
    preorder: Vec<usize>,
    postorder: Vec<usize>,
    /// The span of `preorder` that a block and its descendants take.
    spans: Vec<(usize, usize)>,
    predecessors: Vec<Vec<usize>>,
}

impl Walk {
    fn of(blocks: &[Block]) -> Walk {
        let mut walk = Walk {
            preorder: vec![0],
            postorder: Vec::new(),
            spans: vec![(NONE, NONE); blocks.len()],
            predecessors: vec![Vec::new(); blocks.len()],
        };
        walk.spans[0].0 = 0;
        let mut stack = vec![(0, blocks[0].terminator.successors())];
        while let Some((block, successors)) = stack.last_mut() {
            let block = *block;
            let Some(next) = successors.next().map(|next| next.0 as usize) else {
                walk.spans[block].1 = walk.preorder.len();
                walk.postorder.push(block);
                stack.pop();
                continue;
            };
            walk.predecessors[next].push(block);
            if walk.spans[next].0 == NONE {
                walk.spans[next].0 = walk.preorder.len();
                walk.preorder.push(next);
                stack.push((next, blocks[next].terminator.successors()));
            }
        }
        walk
    }

    /// The head of the innermost loop around each block, and which blocks are heads.
    fn loop_heads(&self) -> (Vec<usize>, Vec<bool>) {
        let mut heads = vec![NONE; self.spans.len()];
        let mut is_head = vec![false; self.spans.len()];
        for &head in self.preorder.iter().rev() {
            let below =
                |block: &&usize| (self.spans[head].0..self.spans[head].1).contains(&self.spans[**block].0);
            let mut work: Vec<usize> = self.predecessors[head].iter().filter(below).copied().collect();
            is_head[head] = !work.is_empty();
            while let Some(mut block) = work.pop() {
                while block != head && heads[block] != NONE {
                    block = heads[block];
                }
                if block != head {
                    heads[block] = head;
                    work.extend(self.predecessors[block].iter().filter(below));
                }
            }
        }
        (heads, is_head)
    }
}
