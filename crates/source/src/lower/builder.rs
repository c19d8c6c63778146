//! Collects one function's instructions and blocks.

use std::mem;

use weakspot_ir::{
    Block, BlockId, Instruction, Name, Op, Operand, Place, Slot, SlotId, Terminator, Type, Var, Variable,
};

use super::image::Image;
use crate::lines::Lines;
use crate::token::Span;

pub enum Mode {
    Emitting,
    /// Instructions are dropped.
    Muted,
    /// Instructions are run, to find what a global holds at the start.
    Initializing(Box<Image>),
}

pub struct Builder<'a> {
    lines: &'a Lines,
    mode: Mode,
    pub variables: Vec<Variable>,
    pub slots: Vec<Slot>,
    blocks: Vec<Block>,
    /// `None` after a terminator, where code can't be reached.
    current: Option<BlockId>,
    /// The place of everything emitted, whatever its own span.
    pinned: Option<Span>,
}

impl<'a> Builder<'a> {
    pub fn new(lines: &'a Lines) -> Self {
        let (variables, slots, blocks, current, pinned) = Default::default();
        Builder { lines, mode: Mode::Emitting, variables, slots, blocks, current, pinned }
    }

    pub fn set_mode(&mut self, mode: Mode) -> Mode {
        mem::replace(&mut self.mode, mode)
    }

    /// Puts what follows at `span`, unless it is already put somewhere. Returns what to pass to `unpin`.
    pub fn pin(&mut self, span: Span) -> Option<Span> {
        let outer = self.pinned;
        self.pinned = outer.or(Some(span));
        outer
    }

    pub fn unpin(&mut self, outer: Option<Span>) {
        self.pinned = outer;
    }

    /// Whether spans are those of the function's own text.
    pub fn is_in_place(&self) -> bool {
        self.is_emitting() && self.pinned.is_none()
    }

    pub fn is_emitting(&self) -> bool {
        matches!(self.mode, Mode::Emitting)
    }

    pub fn is_reached(&self) -> bool {
        self.current.is_some()
    }

    pub fn variable(&mut self, name: Option<Name>, ty: Type) -> Var {
        match &mut self.mode {
            Mode::Emitting => {
                self.variables.push(Variable { name, ty });
                Var(self.variables.len() as u32 - 1)
            }
            Mode::Muted => Var(u32::MAX),
            Mode::Initializing(image) => image.variable(),
        }
    }

    pub fn slot(&mut self, name: Name, size: Option<u64>) -> SlotId {
        let id = SlotId(self.slots.len() as u32);
        if self.is_emitting() {
            self.slots.push(Slot { name, size });
        }
        id
    }

    pub fn emit(&mut self, op: Op, span: Span) {
        match (&mut self.mode, self.current) {
            (Mode::Emitting, Some(current)) => {
                let place = self.lines.place(self.pinned.unwrap_or(span));
                self.blocks[current.0 as usize].instructions.push(Instruction { op, place });
            }
            (Mode::Initializing(image), _) => image.run(&op),
            _ => {}
        }
    }

    /// Emits an instruction that writes a new temporary.
    pub fn compute(&mut self, ty: Type, span: Span, op: impl FnOnce(Var) -> Op) -> Operand {
        let to = self.variable(None, ty);
        self.emit(op(to), span);
        Operand::Var(to)
    }

    /// Sets a variable. A temporary that was just computed for it is replaced, so it must have no other use.
    pub fn assign(&mut self, to: Var, from: Operand, span: Span) {
        let newest = Var(self.variables.len().wrapping_sub(1) as u32);
        if let (Mode::Emitting, Some(current)) = (&self.mode, self.current)
            && from == Operand::Var(newest)
            && self.variables[newest.0 as usize].name.is_none()
            && let Some(last) = self.blocks[current.0 as usize].instructions.last_mut()
            && let Some(target) = last.op.target_mut().filter(|target| **target == newest)
        {
            *target = to;
            self.variables.pop();
        } else {
            self.emit(Op::Copy { to, from }, span);
        }
    }

    pub fn block(&mut self) -> BlockId {
        let id = BlockId(self.blocks.len() as u32);
        if self.is_emitting() {
            self.blocks.push(Block {
                instructions: Vec::new(),
                terminator: Terminator::Stop,
                place: Place::Address(0),
            });
        }
        id
    }

    /// Leaves the current block unfinished, to be resumed.
    pub fn suspend(&mut self) -> Option<BlockId> {
        if self.is_emitting() { self.current.take() } else { None }
    }

    pub fn resume(&mut self, block: Option<BlockId>) {
        if self.is_emitting() {
            self.current = block;
        }
    }

    pub fn terminate(&mut self, terminator: Terminator, span: Span) {
        if let Some(current) = self.suspend() {
            let block = &mut self.blocks[current.0 as usize];
            (block.terminator, block.place) = (terminator, self.lines.place(self.pinned.unwrap_or(span)));
        }
    }

    pub fn jump(&mut self, to: BlockId, span: Span) {
        self.terminate(Terminator::Jump(to), span);
    }

    /// Continues in the block, falling into it from the current one.
    pub fn enter(&mut self, block: BlockId, span: Span) {
        self.jump(block, span);
        self.resume(Some(block));
    }

    /// Ends a block that nothing will fill, such as that of a label in code that was left out.
    pub fn stop_at(&mut self, block: BlockId, span: Span) {
        self.resume(Some(block));
        self.terminate(Terminator::Stop, span);
    }

    /// The blocks that can be reached, with empty ones bypassed and straight runs joined.
    pub fn take_blocks(&mut self) -> Vec<Block> {
        self.bypass_empty_blocks();
        let entries = self.count_entries();
        let mut blocks = Vec::new();
        let mut numbers = vec![None; self.blocks.len()];
        let mut order = vec![BlockId(0)];
        numbers[0] = Some(BlockId(0));
        while let Some(&id) = order.get(blocks.len()) {
            let mut block = self.take(id);
            while let Terminator::Jump(next) = block.terminator
                && entries[next.0 as usize] == 1
            {
                let next = self.take(next);
                block.instructions.extend(next.instructions);
                (block.terminator, block.place) = (next.terminator, next.place);
            }
            block.terminator.successors_mut(|to| {
                *to = *numbers[to.0 as usize].get_or_insert_with(|| {
                    order.push(*to);
                    BlockId(order.len() as u32 - 1)
                });
            });
            block.instructions.shrink_to_fit();
            blocks.push(block);
        }
        self.blocks.clear();
        blocks
    }

    fn take(&mut self, id: BlockId) -> Block {
        let block = &mut self.blocks[id.0 as usize];
        let terminator = mem::replace(&mut block.terminator, Terminator::Stop);
        Block { instructions: mem::take(&mut block.instructions), terminator, place: block.place }
    }

    fn bypass_empty_blocks(&mut self) {
        /// An empty loop is a cycle of empty blocks.
        const MAX_HOPS: usize = 8;
        for index in 0..self.blocks.len() {
            let mut terminator = mem::replace(&mut self.blocks[index].terminator, Terminator::Stop);
            terminator.successors_mut(|to| {
                for _ in 0..MAX_HOPS {
                    match &self.blocks[to.0 as usize] {
                        Block { instructions, terminator: Terminator::Jump(next), .. }
                            if instructions.is_empty() =>
                        {
                            *to = *next
                        }
                        _ => break,
                    }
                }
            });
            self.blocks[index].terminator = terminator;
        }
    }

    /// How many edges lead to each block from those that can be reached.
    fn count_entries(&mut self) -> Vec<u32> {
        let mut entries = vec![0; self.blocks.len()];
        entries[0] = 1;
        let mut queue = vec![0];
        while let Some(index) = queue.pop() {
            self.blocks[index].terminator.successors_mut(|to| {
                entries[to.0 as usize] += 1;
                if entries[to.0 as usize] == 1 {
                    queue.push(to.0 as usize);
                }
            });
        }
        entries
    }
}
