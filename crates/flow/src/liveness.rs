//! Which variables still matter at each block. Paths are copied and compared often, so they hold few.

use weakspot_ir::{Function, Op, Operand, Type, Var, Variable};

/// Past this many bits, every variable counts as live.
const LARGEST_TABLE: usize = 1 << 26;

pub(crate) struct Liveness {
    /// How many variables outlast a block. They come first.
    lasting: usize,
    words: usize,
    live_in: Vec<u64>,
}

impl Liveness {
    /// Also renumbers the variables, so that temporaries which never leave a block share places.
    pub fn of(function: &mut Function) -> Liveness {
        let lasting = share_temporaries(function);
        let words = lasting.div_ceil(64);
        if words * 64 * function.blocks.len() > LARGEST_TABLE {
            return Liveness { lasting, words: 0, live_in: Vec::new() };
        }
        let mut live_in = vec![0u64; words * function.blocks.len()];
        let mut written = live_in.clone();
        for (index, block) in function.blocks.iter().enumerate() {
            let place = |var: Var| {
                ((var.0 as usize) < lasting).then(|| (index * words + var.0 as usize / 64, 1 << (var.0 % 64)))
            };
            let mut read = |operand: &Operand, written: &[u64]| {
                if let Operand::Var(var) = *operand
                    && let Some((word, bit)) = place(var)
                {
                    live_in[word] |= bit & !written[word];
                }
            };
            for instruction in &block.instructions {
                instruction.op.operands(|operand| read(operand, &written));
                if let Some((word, bit)) = instruction.op.target().and_then(place) {
                    written[word] |= bit;
                }
            }
            block.terminator.operands().for_each(|operand| read(&operand, &written));
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, block) in function.blocks.iter().enumerate().rev() {
                for next in block.terminator.successors() {
                    for (mine, theirs) in (index * words..).zip(next.0 as usize * words..).take(words) {
                        let gained = live_in[theirs] & !written[mine] & !live_in[mine];
                        live_in[mine] |= gained;
                        changed |= gained != 0;
                    }
                }
            }
        }
        Liveness { lasting, words, live_in }
    }

    pub fn lasts(&self, var: Var) -> bool {
        (var.0 as usize) < self.lasting
    }

    /// Sets the variables that are dead at the block's start to `nothing`.
    pub fn clear_dead<T: Copy>(&self, block: u32, values: &mut [T], nothing: T) {
        let (lasting, temporaries) = values.split_at_mut(self.lasting);
        temporaries.fill(nothing);
        let words = &self.live_in[block as usize * self.words..][..self.words];
        for (values, &live) in lasting.chunks_mut(64).zip(words) {
            for (bit, value) in values.iter_mut().enumerate() {
                *value = if live >> bit & 1 == 1 { *value } else { nothing };
            }
        }
    }

    pub fn is_live(&self, block: u32, var: usize) -> bool {
        var < self.lasting
            && (self.words == 0
                || self.live_in[block as usize * self.words + var / 64] >> (var % 64) & 1 == 1)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Unused,
    /// Written first, and only used, in this block.
    Inside(usize),
    Lasting,
}

fn uses(function: &Function) -> Vec<Use> {
    let mut uses = vec![Use::Unused; function.variables.len()];
    function.parameters.iter().for_each(|parameter| uses[parameter.var.0 as usize] = Use::Lasting);
    for (index, block) in function.blocks.iter().enumerate() {
        let read = |uses: &mut [Use], operand: &Operand| {
            if let Operand::Var(var) = *operand
                && uses[var.0 as usize] != Use::Inside(index)
            {
                uses[var.0 as usize] = Use::Lasting;
            }
        };
        for instruction in &block.instructions {
            instruction.op.operands(|operand| read(&mut uses, operand));
            if let Some(var) = instruction.op.target().map(|var| var.0 as usize) {
                let temporary = uses[var] == Use::Unused && function.variables[var].name.is_none();
                uses[var] = if temporary { Use::Inside(index) } else { Use::Lasting };
            }
        }
        block.terminator.operands().for_each(|operand| read(&mut uses, &operand));
    }
    uses
}

/// So that a call has a result just when the program uses it.
fn drop_unread_results(function: &mut Function) {
    let mut read = vec![false; function.variables.len()];
    let mut note = |operand: &Operand| {
        if let Operand::Var(var) = operand {
            read[var.0 as usize] = true;
        }
    };
    for block in &function.blocks {
        block.instructions.iter().for_each(|instruction| instruction.op.operands(&mut note));
        block.terminator.operands().for_each(|operand| note(&operand));
    }
    for instruction in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        if let Op::Call(call) = &mut instruction.op {
            call.to.take_if(|to| !read[to.0 as usize]);
        }
    }
}

/// Returns how many variables outlast a block. They come first.
fn share_temporaries(function: &mut Function) -> usize {
    drop_unread_results(function);
    let uses = uses(function);
    let mut numbers = vec![None; uses.len()];
    let mut variables = Vec::new();
    for var in (0..uses.len()).filter(|&var| uses[var] == Use::Lasting) {
        numbers[var] = Some(Var(variables.len() as u32));
        variables.push(function.variables[var]);
    }
    let lasting = variables.len();
    let mut spare: Vec<Var> = Vec::new();
    // Backwards, a temporary takes a place at its last use and gives it up where it is written.
    let mut renumber = |var: &mut Var, writes: bool| {
        let number = *numbers[var.0 as usize].get_or_insert_with(|| {
            spare.pop().unwrap_or_else(|| {
                variables.push(Variable { name: None, ty: Type::UNKNOWN });
                Var(variables.len() as u32 - 1)
            })
        });
        if writes && number.0 as usize >= lasting {
            spare.push(number);
        }
        *var = number;
    };
    function.parameters.iter_mut().for_each(|parameter| renumber(&mut parameter.var, false));
    for block in &mut function.blocks {
        block.terminator.operands_mut(|operand| {
            if let Operand::Var(var) = operand {
                renumber(var, false)
            }
        });
        for instruction in block.instructions.iter_mut().rev() {
            if let Some(var) = instruction.op.target_mut() {
                renumber(var, true);
            }
            instruction.op.operands_mut(|operand| {
                if let Operand::Var(var) = operand {
                    renumber(var, false)
                }
            });
        }
    }
    function.variables = variables;
    lasting
}
