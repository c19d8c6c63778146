//! A call's arguments, as the table and the format name them.

use std::borrow::Cow;

use smallvec::SmallVec;
use weakspot_ir::{Argument, Call, Name, Op, Operand};
use weakspot_values::library::{Arg, Behaviour};

use super::directive::{Amount, Directive, directives};
use super::wide::WIDE;
use crate::machine::{Machine, Site, State, Term};

pub(crate) struct LibraryCall<'a> {
    pub name: Name,
    pub behaviour: &'a Behaviour,
    pub call: &'a Call,
    pub site: Site,
    pub arguments: SmallVec<[Term; 4]>,
    /// The format, if it is a constant.
    pub format: Option<Cow<'a, [u8]>>,
    /// What its `va_list` holds.
    listed: Vec<Given>,
}

/// An argument, and the call that names it.
#[derive(Clone, Copy)]
pub(crate) struct Given {
    pub term: Term,
    pub argument: Argument,
    pub site: Site,
}

impl LibraryCall<'_> {
    pub fn operand(&self, argument: Arg) -> Operand {
        self.call.arguments[argument.index()].value
    }

    pub fn term(&self, argument: Arg) -> Term {
        self.arguments[argument.index()]
    }

    pub fn given(&self, position: usize) -> Given {
        Given { term: self.arguments[position], argument: self.call.arguments[position], site: self.site }
    }

    /// The bytes in each character of its strings.
    pub fn unit(&self) -> i128 {
        if self.behaviour.wide { WIDE } else { 1 }
    }

    /// The values for the format.
    pub fn values(&self) -> impl Iterator<Item = Given> {
        let first = if self.behaviour.va_list { self.arguments.len() } else { self.behaviour.arity };
        (first..self.arguments.len()).map(|position| self.given(position)).chain(self.listed.iter().copied())
    }

    /// Each directive of a constant format that takes a value, with that value if there is one.
    pub fn fields(&self) -> impl Iterator<Item = (Directive<'_>, Option<Given>)> {
        let mut values = self.values();
        self.format.as_deref().into_iter().flat_map(directives).filter_map(move |directive| {
            let stars =
                [directive.width, directive.precision].iter().filter(|&&it| it == Amount::Star).count();
            let is_skipped = stars > 0 && self.behaviour.scans.is_some();
            (!is_skipped && !matches!(directive.conversion, 0 | b'%' | b'm'))
                .then(|| (directive, values.nth(stars)))
        })
    }
}

impl<'p> Machine<'p> {
    pub(super) fn gather<'a>(
        &mut self,
        state: &mut State,
        name: Name,
        behaviour: &'a Behaviour,
        call: &'a Call,
    ) -> LibraryCall<'a>
    where
        'p: 'a,
    {
        let arguments: SmallVec<[Term; 4]> =
            call.arguments.iter().map(|argument| self.consume(state, argument.value)).collect();
        let target = behaviour.format.and_then(|format| self.target(&arguments[format.index()].sum));
        let format = target.and_then(|target| match behaviour.wide {
            true => self.wide_literal(state, &target).map(Cow::Owned),
            false => self.literal(state, &target).map(Cow::Borrowed),
        });
        let listed = if behaviour.va_list { self.listed(state).unwrap_or_default() } else { Vec::new() };
        LibraryCall { name, behaviour, call, site: self.site, arguments, format, listed }
    }

    /// A `va_list` holds the extra arguments of the nearest variadic function.
    fn listed(&self, state: &State) -> Option<Vec<Given>> {
        let frame =
            self.frames.iter().rfind(|frame| self.program.routine(frame.routine).function.variadic)?;
        let (site, values) = (frame.call, &state.vars[frame.extra_arguments.clone()]);
        let block = &self.program.routine(site.routine).function.blocks[site.block as usize];
        let Op::Call(call) = &block.instructions.get(site.index as usize)?.op else { return None };
        let extra = call.arguments.get(call.arguments.len().checked_sub(values.len())?..)?;
        let given = |(&value, &argument)| Given { term: *self.term(value), argument, site };
        Some(values.iter().zip(extra).map(given).collect())
    }
}
