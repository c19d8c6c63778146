//! What one file does with the members of its structs, by their names.
//!
//! A parser keeps what it decodes in a struct, and other functions use it. No path joins the two, but the file's
//! text shows which members hold raw numbers and whether anything ever tests them.

use rustc_hash::FxHashMap;
use weakspot_ir::{BinaryOp, Call, Comparison, Name, Op, Operand, Terminator, Type};
use weakspot_values::library::Returns;

use crate::conventions::Convention;
use crate::program::{Binding, Program, Routine};

#[derive(Clone, Copy, Default)]
struct Member {
    /// Some branch other than a loop's own depends on it.
    tested: bool,
    /// Such a branch puts it in order against a limit, or asks a function about it.
    limited: bool,
    /// The bits that are decoded into it, or 0 once anything but a constant is stored there too.
    decoded: Option<u8>,
}

#[derive(Default)]
pub(crate) struct Members {
    by_name: FxHashMap<Name, Member>,
    any_raw: bool,
}

impl Members {
    pub(super) fn of(program: &Program, routines: &[Routine]) -> Members {
        let mut reader = Reader { members: FxHashMap::default(), held: Vec::new(), kept: Vec::new() };
        routines.iter().for_each(|routine| reader.read(program, routine));
        let any_raw = reader.members.values().any(|member| member.raw_bits().is_some());
        Members { by_name: reader.members, any_raw }
    }

    pub fn is_limited(&self, member: Name) -> bool {
        self.by_name.get(&member).is_some_and(|it| it.limited)
    }

    pub fn any_raw(&self) -> bool {
        self.any_raw
    }

    /// The width of what is decoded into the member, if nothing else is stored there and nothing tests it.
    pub fn raw_bits(&self, member: Name) -> Option<u8> {
        self.by_name.get(&member)?.raw_bits()
    }
}

impl Member {
    fn raw_bits(&self) -> Option<u8> {
        self.decoded.filter(|&bits| bits > 0 && !self.tested)
    }
}

/// What a variable holds.
#[derive(Clone, Copy, PartialEq)]
enum Held {
    Other,
    Constant,
    AddressOf(Name),
    /// The member, or something computed from it.
    Member(Name),
    /// A number of this many bits, made from raw bytes and not yet tested.
    Decoded(u8),
}

/// Reads each function's blocks once, in order.
struct Reader {
    members: FxHashMap<Name, Member>,
    held: Vec<Held>,
    /// The variables whose decoded value has gone to a member: a later test of one is a test of the other.
    kept: Vec<(Operand, Name)>,
}

impl Reader {
    fn read(&mut self, program: &Program, routine: &Routine) {
        self.kept.clear();
        self.held.clear();
        self.held.resize(routine.function.variables.len(), Held::Other);
        for (block, &loop_end) in routine.function.blocks.iter().zip(&routine.loop_ends) {
            for instruction in &block.instructions {
                let result = match instruction.op {
                    Op::Call(ref call) => self.call(program, routine, call, &block.terminator),
                    Op::Store { address, value, ty } => self.store(routine, address, value, ty),
                    ref op => self.compute(op),
                };
                instruction.op.target().into_iter().for_each(|to| self.held[to.0 as usize] = result);
            }
            if loop_end == 0 && !matches!(block.terminator, Terminator::Return(_)) {
                self.test(&block.terminator);
            }
        }
    }

    fn of(&self, operand: Operand) -> Held {
        match operand {
            Operand::Var(var) => self.held[var.0 as usize],
            Operand::Const(_) => Held::Constant,
            Operand::Slot(_) | Operand::Symbol(_) => Held::Other,
        }
    }

    fn member(&mut self, name: Name) -> &mut Member {
        self.members.entry(name).or_default()
    }

    fn compute(&self, op: &Op) -> Held {
        match *op {
            Op::Copy { from, .. } => self.of(from),
            Op::Convert { from, target, .. } => narrowed(self.of(from), target),
            Op::Field { name, .. } => Held::AddressOf(name),
            Op::Load { address, ty, .. } => match self.of(address) {
                Held::AddressOf(name) => Held::Member(name),
                _ if ty == Type::unsigned(8) && matches!(address, Operand::Var(_)) => Held::Decoded(8),
                _ => Held::Other,
            },
            Op::Binary { op, left, right, .. } => match (op, self.of(left), self.of(right), right) {
                (BinaryOp::Shl, Held::Decoded(bits), _, Operand::Const(by @ (8 | 16 | 24))) => {
                    Held::Decoded((bits + by as u8).min(64))
                }
                (BinaryOp::Or | BinaryOp::Add, Held::Decoded(one), Held::Decoded(other), _)
                    if one != other =>
                {
                    Held::Decoded(one.max(other))
                }
                (_, Held::Member(name), ..) | (_, _, Held::Member(name), _) => Held::Member(name),
                _ => Held::Other,
            },
            _ => Held::Other,
        }
    }

    fn store(&mut self, routine: &Routine, address: Operand, value: Operand, ty: Type) -> Held {
        match (self.of(address), narrowed(self.of(value), ty)) {
            (Held::AddressOf(name), Held::Decoded(bits)) => {
                let decoded = &mut self.member(name).decoded;
                *decoded = Some(decoded.map_or(bits, |known| known.min(bits)));
                if matches!(value, Operand::Var(var) if routine.liveness.lasts(var))
                    && !self.kept.contains(&(value, name))
                {
                    self.kept.push((value, name));
                }
            }
            (Held::AddressOf(name), stored) if stored != Held::Constant => {
                self.member(name).decoded = Some(0)
            }
            _ => {}
        }
        Held::Other
    }

    fn call(&mut self, program: &Program, routine: &Routine, call: &Call, ending: &Terminator) -> Held {
        let convention = program.convention_of(routine, call);
        let judges = convention.is_none()
            && !matches!(program.callee(routine, call.callee), Some(Binding::Library(_)))
            && matches!(ending, Terminator::Branch { test, .. } if call.to.map(Operand::Var) == Some(test.left));
        for argument in &call.arguments {
            match self.of(argument.value) {
                Held::Member(name) if judges => {
                    let member = self.member(name);
                    (member.tested, member.limited) = (true, true);
                }
                Held::AddressOf(name) => self.member(name).decoded = Some(0),
                _ => {}
            }
        }
        match (convention, program.callee(routine, call.callee)) {
            (_, Some(Binding::Library(behaviour))) if behaviour.returns != Returns::Permuted => Held::Other,
            (Some(Convention::Decodes { bits, .. }), _) => Held::Decoded(bits),
            _ => Held::Other,
        }
    }

    fn test(&mut self, terminator: &Terminator) {
        let limits = matches!(terminator, Terminator::Branch { test, .. }
            if matches!(test.comparison, Comparison::Less | Comparison::LessOrEqual)
                && ![test.left, test.right].contains(&Operand::Const(0)));
        for operand in terminator.operands() {
            for &(_, name) in self.kept.iter().filter(|kept| kept.0 == operand) {
                self.members.entry(name).or_default().tested = true;
            }
            match self.of(operand) {
                Held::Member(name) => {
                    let member = self.member(name);
                    (member.tested, member.limited) = (true, member.limited || limits);
                }
                // A temporary doesn't say which variable it was converted from.
                decoded @ Held::Decoded(_) => {
                    self.held.iter_mut().filter(|held| **held == decoded).for_each(|held| *held = Held::Other)
                }
                _ => {}
            }
        }
    }
}

fn narrowed(held: Held, ty: Type) -> Held {
    match held {
        Held::Decoded(bits) if ty.bits > 0 => Held::Decoded(bits.min(ty.bits)),
        other => other,
    }
}
