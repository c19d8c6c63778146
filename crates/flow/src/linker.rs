//! What each name in a unit stands for: a function or a global of the program, a library function, or nothing.

use rustc_hash::FxHashMap;
use weakspot_ir::{
    Data, Definition, Function, Linkage, Name, Op, Operand, Origin, SymbolId, Terminator, Unit,
};
use weakspot_values::Library;
use weakspot_values::library::Behaviour;

use crate::program::{Binding, GlobalId, RoutineId};

pub(crate) struct Linker<'p> {
    units: &'p [Unit],
    library: &'p Library,
    /// The number of each unit's first routine, and then of all routines.
    pub first_routines: Vec<u32>,
    /// `None` for a name with several definitions.
    exported: FxHashMap<Name, Option<GlobalId>>,
}

fn is_defined(definition: &Definition) -> bool {
    match definition {
        Definition::Function(_) => true,
        Definition::Data(data) => data.initial.is_some(),
        Definition::External { .. } => false,
    }
}

impl<'p> Linker<'p> {
    pub fn new(units: &'p [Unit], library: &'p Library) -> Linker<'p> {
        let mut linker = Linker { units, library, first_routines: vec![0], exported: FxHashMap::default() };
        for (index, unit) in units.iter().enumerate() {
            linker.first_routines.push(linker.first_routines[index] + unit.functions.len() as u32);
            for (number, symbol) in (0..).zip(&unit.symbols) {
                if unit.origin == Origin::Source
                    && symbol.linkage == Linkage::Public
                    && is_defined(&symbol.definition)
                {
                    let id = GlobalId { unit: index as u32, symbol: SymbolId(number) };
                    linker.exported.entry(symbol.name).and_modify(|only| *only = None).or_insert(Some(id));
                }
            }
        }
        linker
    }

    pub fn bind_unit(&self, index: usize) -> Vec<Binding<'p>> {
        let unit = &self.units[index];
        let changeable = changeable_symbols(unit);
        let bind = |(number, symbol): (u32, &weakspot_ir::Symbol)| {
            let elsewhere = unit.origin == Origin::Source && !is_defined(&symbol.definition);
            let exported =
                self.exported.get(&symbol.name).filter(|_| elsewhere && symbol.linkage == Linkage::Public);
            let here = GlobalId { unit: index as u32, symbol: SymbolId(number) };
            // Machine code can reach a global from its neighbour's address, so only source shows all its uses.
            let unchanged = unit.origin == Origin::Source && symbol.linkage == Linkage::Private;
            self.bind(exported.copied().flatten().unwrap_or(here), unchanged && !changeable[number as usize])
        };
        (0..).zip(&unit.symbols).map(bind).collect()
    }

    fn bind(&self, id: GlobalId, unchanged: bool) -> Binding<'p> {
        let unit = &self.units[id.unit as usize];
        let symbol = &unit.symbols[id.symbol.0 as usize];
        match &symbol.definition {
            Definition::Data(data) => Binding::Data { id, fixed: data.constant || unchanged },
            &Definition::External { never_returns } => {
                self.library.get(&symbol.name).map_or(Binding::Unknown { never_returns }, Binding::Library)
            }
            &Definition::Function(index) if is_stub(unit, &unit.functions[index as usize]) => self
                .library
                .get(&symbol.name)
                .map_or(Binding::Unknown { never_returns: false }, Binding::Library),
            &Definition::Function(index) => {
                // A tree's own `memcpy` is `memcpy`, but a private `send` may be anything.
                let standard = |behaviour: &&Behaviour| {
                    let fits = behaviour.arity == unit.functions[index as usize].parameters.len();
                    (fits && symbol.linkage == Linkage::Public)
                        || unit.origin == Origin::Binary
                        || self.library.overrides(&symbol.name)
                };
                let own = Binding::Routine(RoutineId(self.first_routines[id.unit as usize] + index));
                self.library.get(&symbol.name).filter(standard).map_or(own, Binding::Library)
            }
        }
    }
}

/// A header's stand-in for a feature that is configured out. Builds that have the feature call the real one.
fn is_stub(unit: &Unit, function: &Function) -> bool {
    let [only] = &function.blocks[..] else { return false };
    only.instructions.is_empty()
        && matches!(only.terminator, Terminator::Return(None | Some(Operand::Const(_))))
        && !function.parameters.is_empty()
        && unit.path.ends_with(".h")
}

/// The symbols that the unit does anything with but read.
fn changeable_symbols(unit: &Unit) -> Vec<bool> {
    let mut changeable = vec![false; unit.symbols.len()];
    let mut note = |operand: &Operand| {
        if let Operand::Symbol(symbol) = operand {
            changeable[symbol.0 as usize] = true;
        }
    };
    for block in unit.functions.iter().flat_map(|function| &function.blocks) {
        for instruction in
            block.instructions.iter().filter(|it| !matches!(it.op, Op::Load { volatile: false, .. }))
        {
            instruction.op.operands(&mut note);
        }
        block.terminator.operands().for_each(|operand| note(&operand));
    }
    for symbol in &unit.symbols {
        if let Definition::Data(Data { initial: Some(initial), .. }) = &symbol.definition {
            initial.pointers.iter().for_each(|pointer| note(&Operand::Symbol(pointer.1)));
        }
    }
    changeable
}
