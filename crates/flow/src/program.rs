//! Units joined into one program: its functions, and which call which.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use weakspot_ir::{Call, Data, Definition, Function, Name, Op, Operand, SymbolId, Unit};
use weakspot_values::Library;
use weakspot_values::library::Behaviour;

use crate::conventions::{Convention, conventions};
use crate::habits::{FileHabits, Results};
use crate::layout::{joins, lay_out};
use crate::linker::Linker;
use crate::liveness::Liveness;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RoutineId(pub u32);

/// A symbol of one unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GlobalId {
    pub unit: u32,
    pub symbol: SymbolId,
}

#[derive(Clone, Copy)]
pub(crate) enum Binding<'p> {
    Routine(RoutineId),
    Library(&'p Behaviour),
    /// `fixed` data never changes.
    Data {
        id: GlobalId,
        fixed: bool,
    },
    Unknown {
        never_returns: bool,
    },
}

/// A function, ready to be followed.
pub(crate) struct Routine<'p> {
    pub unit: &'p Unit,
    pub unit_index: u32,
    pub function: &'p Function,
    /// For a loop's head, the block past its last. Otherwise 0.
    pub loop_ends: Vec<u32>,
    /// Which blocks more than one edge leads to.
    pub joins: Vec<bool>,
    pub liveness: Liveness,
    /// Instructions and terminators.
    pub size: usize,
}

impl Routine<'_> {
    pub fn is_main(&self) -> bool {
        self.function.name == "main"
    }
}

pub(crate) struct Program<'p> {
    pub units: &'p [Unit],
    pub routines: Vec<Routine<'p>>,
    bindings: Vec<Vec<Binding<'p>>>,
    callees: Vec<Vec<RoutineId>>,
    pub results: Results,
    /// For each unit.
    pub habits: Vec<FileHabits>,
    conventions: FxHashMap<Name, Convention>,
    pub library: &'p Library,
}

impl<'p> Program<'p> {
    pub fn link(units: &'p mut [Unit], library: &'p Library) -> Program<'p> {
        let shapes: Vec<_> = units
            .par_iter_mut()
            .flat_map(|unit| &mut unit.functions)
            .map(|function| (lay_out(function), Liveness::of(function)))
            .collect();
        let units = &*units;
        let functions =
            (0..).zip(units).flat_map(|(index, unit)| unit.functions.iter().map(move |it| (index, unit, it)));
        let routines = functions.zip(shapes).map(|((unit_index, unit, function), (loop_ends, liveness))| {
            let size = function.blocks.iter().map(|block| block.instructions.len() + 1).sum();
            Routine { unit, unit_index, function, loop_ends, joins: joins(function), liveness, size }
        });
        let linker = Linker::new(units, library);
        let bindings = (0..units.len()).into_par_iter().map(|unit| linker.bind_unit(unit)).collect();
        let mut program = Program {
            units,
            routines: routines.collect(),
            bindings,
            callees: Vec::new(),
            results: Results::of(units),
            habits: Vec::new(),
            conventions: conventions(units),
            library,
        };
        program.callees =
            program.routines.par_iter().map(|routine| program.direct_callees(routine)).collect();
        let ranges = linker.first_routines.par_windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
        program.habits = ranges.map(|range| FileHabits::of(&program, &program.routines[range])).collect();
        program
    }

    pub fn convention(&self, function: Name) -> Option<Convention> {
        self.conventions.get(&function).copied()
    }

    pub fn routine(&self, id: RoutineId) -> &Routine<'p> {
        &self.routines[id.0 as usize]
    }

    pub fn binding(&self, id: GlobalId) -> Binding<'p> {
        self.bindings[id.unit as usize][id.symbol.0 as usize]
    }

    pub fn symbol(&self, id: GlobalId) -> &'p weakspot_ir::Symbol {
        &self.units[id.unit as usize].symbols[id.symbol.0 as usize]
    }

    pub fn data(&self, id: GlobalId) -> Option<&'p Data> {
        match &self.symbol(id).definition {
            Definition::Data(data) => Some(data),
            _ => None,
        }
    }

    /// What a call names, unless it goes through a pointer.
    pub fn callee(&self, caller: &Routine, callee: Operand) -> Option<Binding<'p>> {
        let Operand::Symbol(symbol) = callee else { return None };
        Some(self.binding(GlobalId { unit: caller.unit_index, symbol }))
    }

    pub fn convention_of(&self, caller: &Routine, call: &Call) -> Option<Convention> {
        let Operand::Symbol(symbol) = call.callee else { return None };
        self.convention(caller.unit.symbols[symbol.0 as usize].name)
    }

    /// What a call names, where a function that is out of sight and named after a standard one is taken for it.
    pub fn understood_callee(&self, caller: &Routine, call: &Call) -> Option<Binding<'p>> {
        let callee = self.callee(caller, call.callee)?;
        let wrapped = || match self.convention_of(caller, call)? {
            Convention::Wraps(standard) => {
                self.library.get(standard).filter(|it| it.arity == call.arguments.len())
            }
            _ => None,
        };
        Some(
            matches!(callee, Binding::Unknown { .. })
                .then(wrapped)
                .flatten()
                .map_or(callee, Binding::Library),
        )
    }

    /// Whether the callee frees what it is given, or is named as if it did.
    pub fn releases(&self, caller: &Routine, call: &Call) -> bool {
        match self.understood_callee(caller, call) {
            Some(Binding::Library(behaviour)) => behaviour.releases.is_some(),
            _ => {
                matches!(self.convention_of(caller, call), Some(Convention::Releases { most_arguments }) if call.arguments.len() <= most_arguments)
            }
        }
    }

    /// Whether the call only takes a number out of the bytes that it is given.
    pub fn is_plain_decoder(&self, caller: &Routine, call: &Call) -> bool {
        matches!(self.convention_of(caller, call), Some(Convention::Decodes { advances: false, .. }))
            && call.to.is_some()
    }

    pub fn calls(&self, caller: RoutineId, callee: RoutineId) -> bool {
        self.callees[caller.0 as usize].binary_search(&callee).is_ok()
    }

    fn direct_callees(&self, routine: &Routine) -> Vec<RoutineId> {
        let instructions = routine.function.blocks.iter().flat_map(|block| &block.instructions);
        let mut callees: Vec<_> = instructions
            .filter_map(|instruction| match &instruction.op {
                Op::Call(call) => match self.callee(routine, call.callee)? {
                    Binding::Routine(callee) => Some(callee),
                    _ => None,
                },
                _ => None,
            })
            .collect();
        callees.sort_unstable();
        callees.dedup();
        callees
    }

    /// Groups of routines, each calling only those of earlier groups, but for recursion.
    pub fn levels(&self) -> Vec<Vec<RoutineId>> {
        let mut depths: Vec<Option<usize>> = vec![None; self.routines.len()];
        let mut seen = vec![false; self.routines.len()];
        let mut levels: Vec<Vec<RoutineId>> = Vec::new();
        let mut stack: Vec<_> = (0..self.routines.len()).rev().map(|routine| (routine, false)).collect();
        while let Some((routine, callees_done)) = stack.pop() {
            let callees = self.callees[routine].iter().map(|callee| callee.0 as usize);
            if callees_done {
                let depth =
                    callees.filter_map(|callee| depths[callee]).max().map_or(0, |deepest| deepest + 1);
                depths[routine] = Some(depth);
                levels.resize(levels.len().max(depth + 1), Vec::new());
                levels[depth].push(RoutineId(routine as u32));
            } else if !std::mem::replace(&mut seen[routine], true) {
                stack.push((routine, true));
                stack.extend(callees.map(|callee| (callee, false)));
            }
        }
        levels
    }
}
