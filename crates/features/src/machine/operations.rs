//! Counts of what a function does, read from its `ir`.
//!
//! They name no CPU, register or variable, and ignore what compilers add and remove freely, such as copies and
//! conversions. So a model trained on source functions can score machine code.

use std::collections::BTreeMap;

use weakspot_ir::{BinaryOp, Call, Comparison, Function, Op, Operand, Terminator, Test, Type, Unit};
use weakspot_values::library::{Arg, Behaviour, Library, Returns, Written};

/// A smaller stack object is likelier a scalar or a spill than a buffer.
const LEAST_BUFFER: u64 = 32;

/// Each name is a phrase that can be shown to users.
pub fn operations(unit: &Unit, function: &Function) -> Vec<(String, u32)> {
    let mut tally = Tally { counts: BTreeMap::new(), in_loop: false };
    function.parameters.iter().for_each(|_| tally.add("parameters"));
    let buffers = function.slots.iter().filter(|slot| slot.size >= Some(LEAST_BUFFER));
    buffers.for_each(|_| tally.add("stack buffers"));
    for (block, in_loop) in function.blocks.iter().zip(in_loops(function)) {
        tally.in_loop = in_loop;
        block.instructions.iter().for_each(|instruction| tally.op(unit, &instruction.op));
        match &block.terminator {
            Terminator::Branch { test, .. } => tally.test(test),
            Terminator::Switch { .. } => tally.add("switches"),
            Terminator::Jump(_) | Terminator::Fork { .. } | Terminator::Return(_) | Terminator::Stop => {}
        }
    }
    let counts = tally
        .counts
        .into_iter()
        .flat_map(|(name, [all, looped])| [(name, "", all), (name, " in loops", looped)]);
    counts.filter(|it| it.2 > 0).map(|(name, place, count)| ([name, place].concat(), count)).collect()
}

/// What flow analysis made of a function's risky operations, from each kind, verdict and count.
pub fn verdicts<'a>(
    counts: impl Iterator<Item = (&'a str, &'a str, u32)>,
) -> impl Iterator<Item = (String, u32)> {
    counts.map(|(kind, verdict, count)| (format!("{kind}s that flow finds {verdict}"), count))
}

struct Tally {
    /// In all, and in loops.
    counts: BTreeMap<&'static str, [u32; 2]>,
    in_loop: bool,
}

impl Tally {
    fn add(&mut self, name: &'static str) {
        let [all, looped] = self.counts.entry(name).or_default();
        *all += 1;
        *looped += u32::from(self.in_loop);
    }

    fn op(&mut self, unit: &Unit, op: &Op) {
        match *op {
            Op::Binary { op, left, right, .. } => self.arithmetic(op, left, right),
            Op::Offset { base, index, .. } => self.arithmetic(BinaryOp::Add, base, index),
            Op::Distance { left, right, .. } => self.arithmetic(BinaryOp::Sub, left, right),
            Op::Compare { ref test, .. } => self.test(test),
            Op::Load { ty, .. } => self.access(ty, "reads of memory", "reads of single bytes"),
            Op::Store { ty, .. } => self.access(ty, "writes to memory", "writes of single bytes"),
            Op::CopyBytes { size, .. } | Op::FillBytes { size, .. } => self.copy(is_variable(size)),
            Op::Call(ref call) => self.call(unit, call),
            _ => {}
        }
    }

    fn access(&mut self, ty: Type, any: &'static str, byte: &'static str) {
        self.add(any);
        if ty.bits == 8 {
            self.add(byte);
        }
    }

    fn arithmetic(&mut self, op: BinaryOp, left: Operand, right: Operand) {
        let both_vary = is_variable(left) && is_variable(right);
        match op {
            BinaryOp::Add if both_vary => self.add("computed offsets"),
            BinaryOp::Sub if both_vary => self.add("computed differences"),
            BinaryOp::Mul if both_vary => self.add("products of variables"),
            BinaryOp::Div | BinaryOp::Rem if is_variable(right) => self.add("divisions by a variable"),
            BinaryOp::Shl if matches!(right, Operand::Const(8 | 16 | 24)) => {
                self.add("bytes joined into numbers")
            }
            BinaryOp::Shl | BinaryOp::Shr if is_variable(right) => self.add("shifts by a variable"),
            BinaryOp::Xor if both_vary => self.add("mixing of bits"),
            _ => {}
        }
    }

    fn test(&mut self, test: &Test) {
        self.add("its branches");
        let ordered = matches!(test.comparison, Comparison::Less | Comparison::LessOrEqual);
        match (test.left, test.right) {
            (Operand::Const(0), _) | (_, Operand::Const(0)) if !ordered => self.add("tests for zero"),
            (left, right) if ordered && is_variable(left) && is_variable(right) => {
                self.add("variable bounds")
            }
            _ if ordered => self.add("constant bounds"),
            _ => self.add("tests for a value"),
        }
    }

    fn copy(&mut self, varies: bool) {
        self.add(if varies { "copies of variable size" } else { "copies of fixed size" });
    }

    fn call(&mut self, unit: &Unit, call: &Call) {
        self.add("its calls");
        let Operand::Symbol(callee) = call.callee else { return };
        let Some(behaviour) = Library::builtin().get(&unit.symbols[callee.0 as usize].name) else { return };
        let varies = |size: Option<Arg>| {
            size.and_then(|size| call.arguments.get(size.index())).is_some_and(|size| is_variable(size.value))
        };
        if let Some(copies) = behaviour.copies {
            self.copy(varies(copies.extent().and_then(|extent| extent.size)));
        }
        if let Some(extent) = behaviour.allocates.and_then(|allocates| allocates.extent()) {
            let varies = varies(extent.size) || varies(extent.count);
            self.add(if varies { "allocations of variable size" } else { "allocations of fixed size" });
        }
        if let Some(name) = purpose(behaviour) {
            self.add(name);
        }
    }
}

fn purpose(behaviour: &Behaviour) -> Option<&'static str> {
    let written = behaviour.writes.map(|writes| writes.data);
    Some(match behaviour.returns {
        _ if behaviour.releases.is_some() => "freeing of memory",
        _ if behaviour.command.is_some() => "shell commands",
        _ if behaviour.writes_text.is_some() => "writes of strings",
        _ if behaviour.scans.is_some() => "parsing of numbers",
        _ if matches!(written, Some(Written::Input | Written::InputText)) => "reads of input",
        Returns::Input | Returns::InputByte | Returns::InputText | Returns::InputTextOrNull => {
            "reads of input"
        }
        Returns::Number => "parsing of numbers",
        Returns::Length => "lengths of strings",
        Returns::Position | Returns::Token | Returns::SpanOf | Returns::SpanUntil => "searches in strings",
        Returns::Order => "comparisons of strings",
        _ => return None,
    })
}

fn is_variable(operand: Operand) -> bool {
    !matches!(operand, Operand::Const(_))
}

/// Whether each block is on a cycle, by Kosaraju's two searches.
fn in_loops(function: &Function) -> Vec<bool> {
    let count = function.blocks.len();
    let successors = |block: usize| function.blocks[block].terminator.successors().map(|to| to.0 as usize);
    let (mut seen, mut predecessors, mut finished) =
        (vec![false; count], vec![Vec::new(); count], Vec::new());
    let mut path = Vec::from_iter(seen.first_mut().map(|entry| {
        *entry = true;
        (0, successors(0))
    }));
    while let Some((block, next)) = path.last_mut() {
        let Some(to) = next.next() else {
            finished.push(*block);
            path.pop();
            continue;
        };
        predecessors[to].push(*block);
        if !std::mem::replace(&mut seen[to], true) {
            path.push((to, successors(to)));
        }
    }
    let (mut component, mut cyclic) = (vec![None; count], vec![false; count]);
    for &root in finished.iter().rev() {
        let mut pending = Vec::from_iter(component[root].is_none().then_some(root));
        component[root].get_or_insert(root);
        while let Some(block) = pending.pop() {
            for &from in &predecessors[block] {
                if component[from].is_none() {
                    pending.push(from);
                }
                cyclic[from] |= *component[from].get_or_insert(root) == root;
            }
        }
    }
    cyclic
}
