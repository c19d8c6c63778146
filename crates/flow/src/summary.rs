//! What callers know of a function without following it.

use weakspot_ir::{Op, Operand, Terminator};
use weakspot_values::library::Behaviour;

use crate::program::{Binding, Program, Routine};

/// A set of parameters by position. Those past the last bit share it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Parameters(u16);

impl Parameters {
    const ALL: Parameters = Parameters(u16::MAX);
    /// Stands for what is reached through some parameter.
    pub const INDIRECT: Parameters = Parameters(1 << 15);

    pub fn only(position: usize) -> Parameters {
        Parameters(1 << position.min(15))
    }

    pub fn with(self, other: Parameters) -> Parameters {
        Parameters(self.0 | other.0)
    }

    pub fn overlaps(self, other: Parameters) -> bool {
        self.0 & other.0 != 0
    }

    pub fn contains(self, position: usize) -> bool {
        self.0 & Parameters::only(position).0 != 0
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Summary {
    pub never_returns: bool,
    /// Some path ends the program, so a call may be a check.
    pub may_exit: bool,
    /// It may write through these, or through pointers that they lead to.
    pub written: Parameters,
    /// It may store, return or free these.
    pub kept: Parameters,
    pub writes_globals: bool,
    /// The steps that its own analysis took, or `None` before that.
    pub cost: Option<usize>,
    /// It hands untrusted data back to its caller.
    pub yields_input: bool,
    /// It returns a number made from bytes that it is given.
    pub decodes: bool,
    /// It may return a new resource or a null pointer, or release a resource.
    pub manages_resources: bool,
}

impl Default for Summary {
    fn default() -> Summary {
        Summary::UNKNOWN
    }
}

impl Summary {
    pub const UNKNOWN: Summary = Summary {
        never_returns: false,
        may_exit: false,
        written: Parameters::ALL,
        kept: Parameters::ALL,
        writes_globals: true,
        cost: None,
        yields_input: false,
        decodes: false,
        manages_resources: false,
    };

    const PURE: Summary =
        Summary { written: Parameters(0), kept: Parameters(0), writes_globals: false, ..Summary::UNKNOWN };

    /// Whether it changes nothing that its caller can see.
    pub fn is_pure(&self) -> bool {
        self.written == Parameters::default() && !self.writes_globals
    }

    pub fn keeps_nothing(&self) -> bool {
        self.kept == Parameters::default()
    }

    /// The effects that the function's text allows, whatever path is taken, and the blocks that can be reached.
    pub fn outline(program: &Program, routine: &Routine, summaries: &[Summary]) -> (Summary, Vec<bool>) {
        let mut outline = Outline { sources: vec![0; routine.function.variables.len()], written: 0, kept: 0 };
        for (position, parameter) in routine.function.parameters.iter().enumerate() {
            outline.sources[parameter.var.0 as usize] = u32::from(Parameters::only(position).0);
        }
        if routine.function.variadic {
            let extra = u32::from(!(Parameters::only(routine.function.parameters.len()).0 - 1));
            (outline.written, outline.kept) = (extra, extra);
        }
        let mut reached = vec![false; routine.function.blocks.len()];
        reached.iter_mut().take(1).for_each(|entry| *entry = true);
        let mut never_returns = routine.function.skipped == 0 && !reached.is_empty();
        let mut may_exit = false;
        // A second pass carries pointers round loops.
        for _ in 0..1 + usize::from(routine.loop_ends.iter().any(|&end| end > 0)) {
            'blocks: for (index, block) in routine.function.blocks.iter().enumerate() {
                for instruction in block.instructions.iter().filter(|_| reached[index]) {
                    if !outline.step(program, routine, summaries, &instruction.op) {
                        may_exit = true;
                        continue 'blocks;
                    }
                }
                if reached[index] {
                    block.terminator.continuations().for_each(|next| reached[next.0 as usize] = true);
                    // `Stop` may be a jump that wasn't resolved.
                    never_returns &= !matches!(block.terminator, Terminator::Return(_) | Terminator::Stop);
                    if let Terminator::Return(Some(value)) = block.terminator {
                        outline.kept |= outline.source(value);
                    }
                }
            }
        }
        let summary = Summary {
            never_returns,
            may_exit,
            written: Parameters((outline.written | outline.written >> LOADED) as u16),
            kept: Parameters(outline.kept as u16),
            writes_globals: outline.written & GLOBAL != 0,
            ..Summary::UNKNOWN
        };
        (summary, reached)
    }
}

/// In a set of sources, the low half is parameters, and the high half what was loaded through them.
const LOADED: u32 = 16;
const GLOBAL: u32 = 1 << 31;

struct Outline {
    /// What each variable may point into.
    sources: Vec<u32>,
    written: u32,
    kept: u32,
}

impl Outline {
    fn source(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Var(var) => self.sources[var.0 as usize],
            Operand::Symbol(_) => GLOBAL,
            Operand::Const(_) | Operand::Slot(_) => 0,
        }
    }

    /// Returns whether control goes on.
    fn step(&mut self, program: &Program, routine: &Routine, summaries: &[Summary], op: &Op) -> bool {
        let mut flows = 0;
        match *op {
            Op::Copy { from, .. }
            | Op::Convert { from, .. }
            | Op::Offset { base: from, .. }
            | Op::Field { base: from, .. } => flows = self.source(from),
            Op::Binary { left, right, .. } => flows = self.source(left) | self.source(right),
            Op::Load { address, .. } => {
                flows = self.source(address) << LOADED | self.source(address) >> LOADED << LOADED
            }
            Op::Store { address, value, .. } => {
                self.written |= self.source(address);
                self.lose(value);
            }
            Op::CopyBytes { target, .. } | Op::FillBytes { target, .. } => {
                self.written |= self.source(target)
            }
            Op::Clobber { address } => self.lose(address),
            Op::Call(ref call) => {
                let (summary, behaviour) = match program.understood_callee(routine, call) {
                    Some(Binding::Routine(callee)) => (summaries[callee.0 as usize], None),
                    Some(Binding::Library(behaviour)) => {
                        let never_returns = behaviour.never_returns;
                        (
                            Summary { never_returns, writes_globals: behaviour.yields, ..Summary::UNKNOWN },
                            Some(behaviour),
                        )
                    }
                    Some(Binding::Unknown { .. }) if program.is_plain_decoder(routine, call) => {
                        (Summary::PURE, None)
                    }
                    Some(Binding::Unknown { never_returns }) => {
                        (Summary { never_returns, ..Summary::UNKNOWN }, None)
                    }
                    _ => (Summary::UNKNOWN, None),
                };
                if summary.never_returns {
                    return false;
                }
                self.written |= if summary.writes_globals { GLOBAL } else { 0 };
                for (position, argument) in call.arguments.iter().enumerate() {
                    let source = self.source(argument.value);
                    let (written, kept) = match behaviour {
                        Some(behaviour) => library_effect(behaviour, position),
                        None => (
                            summary.written.contains(position) && !argument.read_only,
                            summary.kept.contains(position),
                        ),
                    };
                    self.written |= if written { source } else { 0 };
                    self.kept |= if kept { source } else { 0 };
                    flows |= if kept || behaviour.is_some_and(|_| position == 0) { source } else { 0 };
                }
            }
            _ => {}
        }
        if let Some(to) = op.target() {
            // Temporaries share places, so one that is set anew starts afresh.
            let shared = !routine.liveness.lasts(to);
            let sources = &mut self.sources[to.0 as usize];
            *sources = flows | if shared { 0 } else { *sources };
        }
        true
    }

    /// The pointer is somewhere that isn't followed, so anything may become of it.
    fn lose(&mut self, pointer: Operand) {
        self.kept |= self.source(pointer);
        self.written |= self.source(pointer) & !GLOBAL & u32::from(u16::MAX);
    }
}

/// Whether a library function may write through an argument, and whether it may keep or free it.
fn library_effect(behaviour: &Behaviour, position: usize) -> (bool, bool) {
    let kept = [behaviour.releases.map(|it| it.argument), behaviour.allocates.and_then(|it| it.replaces)];
    let kept = kept.iter().flatten().chain(&behaviour.changes).any(|it| it.index() == position);
    let targets = [
        behaviour.copies.map(|it| it.to),
        behaviour.writes.map(|it| it.to),
        behaviour.writes_text.map(|it| it.to),
    ];
    let scanned = behaviour.scans.is_some() && position >= behaviour.arity;
    let parsed = behaviour.allocates.and_then(|it| it.into).is_some_and(|it| it.index() == position)
        || behaviour.returns == weakspot_values::library::Returns::Number && position == 1;
    (kept || scanned || parsed || targets.iter().flatten().any(|it| it.index() == position), kept)
}
