//! Where an opaque number came from.

use weakspot_ir::{Name, Op, Operand, SymbolId};
use weakspot_values::library::Returns;
use weakspot_values::{Linear, Sym};

use super::{Control, Machine, Role, Site};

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

    /// Whether the sum is a constant, even one whose definition isn't in sight.
    pub fn is_constant(&self, sum: &Linear) -> bool {
        sum.symbols().iter().all(|&symbol| self.provenance(symbol) == Provenance::Global)
    }

    /// Whether the number was taken out of untrusted data, as opposed to measuring it.
    pub fn is_field(&self, symbol: Sym) -> bool {
        self.meaning(symbol).control == Control::Input
            && matches!(self.role(symbol), Role::Byte { .. } | Role::Named)
    }

    /// Whether the number is the place that a search found.
    pub fn is_position(&self, symbol: Sym) -> bool {
        matches!(self.provenance(symbol), Provenance::Result(by)
            if self.program.library.get(&by).is_some_and(|it| it.returns == Returns::Position))
    }

    /// The parameter or the member that the symbol is the value of.
    pub fn name_of(&self, symbol: Sym) -> Option<Name> {
        let function = self.program.routine(self.root).function;
        match self.provenance(symbol) {
            Provenance::Parameter(position) => function.variable_of(&function.parameters[position]).name,
            Provenance::Member(name) => Some(name),
            _ => None,
        }
    }

    /// Whether the two are members of what the code spells as one struct.
    pub fn are_siblings(&self, one: Sym, other: Sym) -> bool {
        let owner = |member| {
            let site = self.meaning(member).made_at;
            let &Op::Load { address, .. } = self.op_at(site)? else { return None };
            let (site, &Op::Field { base, .. }) = self.definition(site, address)? else { return None };
            self.quote_at(site, base)
        };
        owner(one).is_some_and(|it| Some(it) == owner(other))
    }

    /// The member that the instruction at `site` loads, if it is such a load.
    pub(super) fn loaded_member(&self, site: Site) -> Option<Name> {
        let &Op::Load { address, .. } = self.op_at(site)? else { return None };
        self.member_at(site, address)
    }

    /// The member whose address the operand is, for the instruction at `site`.
    pub fn member_at(&self, site: Site, address: Operand) -> Option<Name> {
        match self.definition(site, address)? {
            (_, Op::Field { name, .. }) => Some(*name),
            _ => None,
        }
    }
}
