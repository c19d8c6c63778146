//! A function reduced to what it does with pointers: assignments, calls and tests of named expressions.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use weakspot_ir::{BinaryOp, Block, Call, Name, Op, Operand, Terminator, Var};

use crate::conventions::Convention;
use crate::program::{Binding, Program, Routine};
use crate::summary::Summary;

/// An index into a sketch's expressions. Equal expressions have one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Id(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Expr {
    Unknown,
    /// A constant, a variable that outlasts its block, or the address of a slot or a global.
    Operand(Operand),
    /// The address of a member, or of an element.
    Member(Id, Name),
    Element(Id, Id),
    Load(Id),
    Negated,
    /// What the call at this block and index gave.
    Result(u32, u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Callee {
    Releases,
    /// It keeps no pointer that it is given.
    Borrows,
    Halts,
    Other,
}

pub(super) enum Act {
    Assign { to: Id, from: Id },
    Call { name: Name, callee: Callee, arguments: SmallVec<[Id; 4]> },
}

pub(super) struct Lines {
    /// With each one's index among the block's instructions.
    pub acts: Vec<(u32, Act)>,
    /// What the terminator tests or returns.
    pub ending: SmallVec<[Id; 2]>,
}

pub(super) struct Sketch<'p> {
    pub routine: &'p Routine<'p>,
    pub blocks: Vec<Lines>,
    pub predecessors: Vec<SmallVec<[u32; 2]>>,
    expressions: Vec<Expr>,
    ids: FxHashMap<Expr, Id>,
}

pub(super) fn callee(
    program: &Program,
    summaries: &[Summary],
    routine: &Routine,
    call: &Call,
) -> (Name, Callee) {
    let Operand::Symbol(symbol) = call.callee else { return (Name::default(), Callee::Other) };
    let name = routine.unit.symbols[symbol.0 as usize].name;
    let kind = match (program.callee(routine, call.callee), program.convention(name)) {
        (Some(Binding::Library(it)), _) if it.never_returns => Callee::Halts,
        (Some(Binding::Library(it)), _) if it.releases.is_some() => Callee::Releases,
        (Some(Binding::Library(it)), _)
            if it.changes.is_empty() && it.allocates.is_none_or(|it| it.replaces.is_none()) =>
        {
            Callee::Borrows
        }
        (Some(Binding::Routine(it)), _) if summaries[it.0 as usize].never_returns => Callee::Halts,
        (Some(Binding::Unknown { never_returns: true }), _) => Callee::Halts,
        (_, Some(Convention::Wraps("free"))) => Callee::Releases,
        (_, Some(Convention::Releases { most_arguments })) if call.arguments.len() <= most_arguments => {
            Callee::Releases
        }
        (_, Some(Convention::Wraps(_) | Convention::Decodes { .. })) => Callee::Borrows,
        (Some(Binding::Routine(it)), _) if summaries[it.0 as usize].keeps_nothing() => Callee::Borrows,
        _ => Callee::Other,
    };
    (name, kind)
}

impl<'p> Sketch<'p> {
    pub fn of(program: &Program, summaries: &[Summary], routine: &'p Routine<'p>) -> Sketch<'p> {
        let blocks = &routine.function.blocks;
        let mut sketch = Sketch {
            routine,
            blocks: Vec::with_capacity(blocks.len()),
            predecessors: vec![SmallVec::new(); blocks.len()],
            expressions: vec![Expr::Unknown],
            ids: FxHashMap::from_iter([(Expr::Unknown, Id(0))]),
        };
        let mut temporaries = vec![Id(0); routine.function.variables.len()];
        for (number, block) in (0..).zip(blocks) {
            let lines = sketch
                .draw(number, block, &mut temporaries, |call| callee(program, summaries, routine, call));
            sketch.blocks.push(lines);
            block.terminator.successors().for_each(|next| sketch.predecessors[next.0 as usize].push(number));
        }
        sketch
    }

    fn draw(
        &mut self,
        number: u32,
        block: &Block,
        temporaries: &mut [Id],
        callee: impl Fn(&Call) -> (Name, Callee),
    ) -> Lines {
        let mut acts = Vec::new();
        for (index, instruction) in (0..).zip(&block.instructions) {
            let mut read = |operand| self.read(operand, temporaries);
            let result = match instruction.op {
                Op::Copy { from, .. } | Op::Convert { from, .. } => {
                    let from = read(from);
                    self.get(from)
                }
                Op::Field { base, name, .. } => Expr::Member(read(base), name),
                Op::Binary { op: BinaryOp::Sub, left: Operand::Const(0), .. } => Expr::Negated,
                Op::Offset { base, index, .. }
                | Op::Binary { op: BinaryOp::Add, left: base, right: index, .. } => {
                    Expr::Element(read(base), read(index))
                }
                Op::Load { address, .. } => Expr::Load(read(address)),
                Op::Store { address, value, .. } => {
                    let (address, from) = (read(address), read(value));
                    acts.push((index, Act::Assign { to: self.id(Expr::Load(address)), from }));
                    continue;
                }
                Op::Clobber { address }
                | Op::FillBytes { target: address, .. }
                | Op::CopyBytes { target: address, .. } => {
                    let arguments = SmallVec::from_slice(&[read(address)]);
                    acts.push((index, Act::Call { name: Name::default(), callee: Callee::Other, arguments }));
                    continue;
                }
                Op::Call(ref call) => {
                    let (name, callee) = callee(call);
                    let arguments = call.arguments.iter().map(|argument| read(argument.value)).collect();
                    acts.push((index, Act::Call { name, callee, arguments }));
                    Expr::Result(number, index)
                }
                _ => Expr::Unknown,
            };
            let Some(to) = instruction.op.target() else { continue };
            let from = self.id(result);
            if self.routine.liveness.lasts(to) {
                acts.push((index, Act::Assign { to: self.id(Expr::Operand(Operand::Var(to))), from }));
            } else {
                temporaries[to.0 as usize] = from;
            }
        }
        if let (Terminator::Stop, Some((_, Act::Call { callee, .. }))) = (&block.terminator, acts.last_mut())
        {
            *callee = Callee::Halts;
        }
        Lines {
            acts,
            ending: block.terminator.operands().map(|operand| self.read(operand, temporaries)).collect(),
        }
    }

    fn read(&mut self, operand: Operand, temporaries: &[Id]) -> Id {
        match operand {
            Operand::Var(var) if !self.routine.liveness.lasts(var) => temporaries[var.0 as usize],
            _ => self.id(Expr::Operand(operand)),
        }
    }

    fn id(&mut self, expression: Expr) -> Id {
        *self.ids.entry(expression).or_insert_with(|| {
            self.expressions.push(expression);
            Id(self.expressions.len() as u32 - 1)
        })
    }

    pub fn get(&self, id: Id) -> Expr {
        self.expressions[id.0 as usize]
    }

    pub fn variable(&self, id: Id) -> Option<Var> {
        match self.get(id) {
            Expr::Operand(Operand::Var(var)) => Some(var),
            _ => None,
        }
    }

    /// The pointer that an address is computed from.
    pub fn base(&self, id: Id) -> Id {
        match self.get(id) {
            Expr::Member(inner, _) | Expr::Element(inner, _) => self.base(inner),
            _ => id,
        }
    }

    /// Each act with its block and index.
    pub fn acts(&self) -> impl Iterator<Item = (u32, u32, &Act)> {
        (0..)
            .zip(&self.blocks)
            .flat_map(|(block, lines)| lines.acts.iter().map(move |it| (block, it.0, &it.1)))
    }

    pub fn acts_from(&self, block: u32, first: u32) -> impl Iterator<Item = (u32, &Act)> {
        self.blocks[block as usize].acts.iter().filter(move |it| it.0 >= first).map(|it| (it.0, &it.1))
    }

    /// The call that gave a result: its name and its arguments.
    pub fn call(&self, result: Id) -> Option<(Name, &[Id])> {
        let Expr::Result(block, index) = self.get(result) else { return None };
        match self.acts_from(block, index).next()?.1 {
            Act::Call { name, arguments, .. } => Some((*name, arguments)),
            Act::Assign { .. } => None,
        }
    }

    pub fn terminator(&self, block: u32) -> &'p Terminator {
        &self.routine.function.blocks[block as usize].terminator
    }

    pub fn successors(&self, block: u32) -> impl Iterator<Item = u32> + 'p {
        self.terminator(block).successors().map(|next| next.0)
    }
}
