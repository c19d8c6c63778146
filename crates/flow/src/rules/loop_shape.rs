//! What a loop's text says of its exits, whatever path is taken.

use std::ops::Range;

use weakspot_ir::{Block, Op, Operand, Terminator, Test, Var};

use crate::machine::{Machine, Site};
use crate::program::{Binding, Routine};

pub struct Loop<'p> {
    routine: &'p Routine<'p>,
    head: Site,
    blocks: Range<u32>,
}

impl<'p> Loop<'p> {
    /// The innermost loop around the running instruction.
    pub fn around(machine: &Machine<'p>) -> Option<Loop<'p>> {
        let (routine, site) = (machine.routine(), machine.site);
        let head = (0..=site.block).rfind(|&head| routine.loop_ends[head as usize] > site.block)?;
        Some(Loop {
            routine,
            head: Site { block: head, index: 0, ..site },
            blocks: head..routine.loop_ends[head as usize],
        })
    }

    pub fn blocks(&self) -> &'p [Block] {
        &self.routine.function.blocks[self.blocks.start as usize..self.blocks.end as usize]
    }

    pub fn ops(&self) -> impl Iterator<Item = &'p Op> + use<'p> {
        self.blocks().iter().flat_map(|block| &block.instructions).map(|instruction| &instruction.op)
    }

    /// The terminators that can leave it.
    pub fn exits(&self) -> impl Iterator<Item = Site> {
        let leaves =
            |block: &Block| block.terminator.continuations().any(|next| !self.blocks.contains(&next.0));
        let exits = self.blocks.clone().zip(self.blocks()).filter(move |it| leaves(it.1));
        exits.map(|(number, block)| Site {
            block: number,
            index: block.instructions.len() as u32,
            ..self.head
        })
    }

    /// Its one way out: where that is, its test, and whether the loop goes on when the test holds.
    pub fn only_exit(&self) -> Option<(Site, &'p Test, bool)> {
        let mut exits = self.exits();
        let (Some(exit), None) = (exits.next(), exits.next()) else { return None };
        match &self.routine.function.blocks[exit.block as usize].terminator {
            Terminator::Branch { test, then, .. } => Some((exit, test, self.blocks.contains(&then.0))),
            _ => None,
        }
    }

    pub fn assigns(&self, var: Var) -> bool {
        self.ops().any(|op| op.target() == Some(var))
    }

    /// Whether a call in it may end the program, or be a macro that leaves the loop.
    pub fn may_be_left_by_call(&self, machine: &Machine) -> bool {
        self.ops().any(|op| match op {
            Op::Call(call) => match machine.program.callee(self.routine, call.callee) {
                Some(Binding::Library(behaviour)) => behaviour.never_returns,
                Some(Binding::Routine(callee)) => machine.summary_of(callee).may_exit,
                _ => true,
            },
            _ => false,
        })
    }

    /// The variables that its branches depend on, and the instructions that compute those.
    pub fn slice(&self) -> (Vec<Var>, Vec<&'p Op>) {
        let (mut lasting, mut ops) = (Vec::new(), Vec::new());
        loop {
            let known = lasting.len();
            ops.clear();
            for block in self.blocks().iter().rev() {
                // Temporaries share places, so each stands for one value only up to where it is set.
                let mut temporaries = Vec::new();
                let want =
                    |operand: &Operand, lasting: &mut Vec<Var>, temporaries: &mut Vec<Var>| match *operand {
                        Operand::Var(var) if !self.routine.liveness.lasts(var) => temporaries.push(var),
                        Operand::Var(var) if !lasting.contains(&var) => lasting.push(var),
                        _ => {}
                    };
                block
                    .terminator
                    .operands()
                    .for_each(|operand| want(&operand, &mut lasting, &mut temporaries));
                for op in block.instructions.iter().rev().map(|instruction| &instruction.op) {
                    if let Some(var) =
                        op.target().filter(|var| lasting.contains(var) || temporaries.contains(var))
                    {
                        temporaries.retain(|&other| other != var);
                        op.operands(|operand| want(operand, &mut lasting, &mut temporaries));
                        ops.push(op);
                    }
                }
            }
            if lasting.len() == known {
                return (lasting, ops);
            }
        }
    }
}
