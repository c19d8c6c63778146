//! Where an opaque number came from.

use weakspot_ir::{Name, Op, Operand, SymbolId};
use weakspot_values::Sym;

use super::{Machine, Role, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Provenance {
    Parameter(usize),
    Member(Name),
    /// It was read through a pointer, or from an array.
    Element,
    /// A local variable whose address went to other code.
    Output,
    /// A global, or a constant whose definition isn't in sight.
    Global,
    /// The function's name is empty for a call through a pointer.
    Result(Name),
    Other,
}

impl Machine<'_> {
    pub fn provenance(&self, symbol: Sym) -> Provenance {
        if let Some(position) = self.parameter_position(symbol) {
            return Provenance::Parameter(position);
        } else if matches!(self.role(symbol), Role::Counter | Role::Object(_) | Role::Member { .. }) {
            return Provenance::Other;
        }
        let site = self.meaning(symbol).made_at;
        let name = |id: SymbolId| self.program.routine(site.routine).unit.symbols[id.0 as usize].name;
        match self.op_at(site) {
            Some(&Op::Load { address: Operand::Symbol(_), .. }) => Provenance::Global,
            Some(Op::Load { address: Operand::Slot(_), .. }) => Provenance::Output,
            Some(Op::Load { .. }) => self.loaded_member(site).map_or(Provenance::Element, Provenance::Member),
            Some(Op::Call(call)) => Provenance::Result(if let Operand::Symbol(id) = call.callee {
                name(id)
            } else {
                Name::default()
            }),
            _ => Provenance::Other,
        }
    }

    /// The member that the instruction at `site` loads, if it is such a load.
    pub(super) fn loaded_member(&self, site: Site) -> Option<Name> {
        let &Op::Load { address, .. } = self.op_at(site)? else { return None };
        match self.definition(site, address)? {
            (_, Op::Field { name, .. }) => Some(*name),
            _ => None,
        }
    }
}
