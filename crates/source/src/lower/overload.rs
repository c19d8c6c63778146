//! Telling a C++ function's overloads apart.

use std::ptr;

use weakspot_ir::{Name, Operand};

use super::Lowerer;
use super::access::{Site, Term};
use super::call::Callee;
use super::types::{Flavor, Shape, Ty};
use crate::index::qualify;
use crate::syntax::{Declaration, Signature};

/// How well an argument suits a parameter.
const EXACT: u32 = 3;
const SAME_KIND: u32 = 2;
const POSSIBLE: u32 = 1;

impl<'a> Lowerer<'a> {
    fn describe_type(&self, ty: Ty, text: &mut String) {
        match *ty.shape {
            Shape::Pointer(to) | Shape::Reference(to) | Shape::Array(to, _) if text.len() < 200 => {
                text.push(if ty.referent().is_some() { '&' } else { '*' });
                self.describe_type(to, text);
            }
            Shape::Integer(_, Flavor::Text) => text.push_str("char"),
            Shape::Bool => text.push_str("bool"),
            Shape::Library(class) => text.push_str(class.name()),
            Shape::Record(record) => text.push_str(record.full_name.map_or("", |it| it.as_str())),
            Shape::Incomplete(name) | Shape::Opaque(name) => text.push_str(&name),
            _ => text.push_str(&self.machine_type(ty).to_string()),
        }
    }

    fn parameter_key(&mut self, function: &'a Declaration) -> String {
        let mut key = String::new();
        for parameter in function.signature().map_or(&[][..], |it| &it.parameters) {
            key.push_str(if key.is_empty() { "" } else { ", " });
            let ty = self.parameter_type(parameter);
            self.describe_type(ty, &mut key);
        }
        key
    }

    /// The name that a function is bound by, without its scope. It has its parameters if it is overloaded.
    pub(super) fn overload_name(&mut self, function: &'a Declaration, overloads: &[&'a Declaration]) -> Name {
        let name = function.name.unwrap_or_default();
        if overloads.iter().all(|other| ptr::eq(*other, function)) {
            return name;
        }
        let key = self.parameter_key(function);
        if overloads.iter().all(|other| self.parameter_key(other) == key) {
            name
        } else {
            format!("{name}({key})").into()
        }
    }

    /// The overload that the arguments select. When that isn't clear, it is a function that nothing defines.
    pub(super) fn overload(
        &mut self,
        overloads: &[&'a Declaration],
        arguments: &[Term<'a>],
        branch: u32,
    ) -> Callee<'a> {
        let scored: Vec<_> = overloads
            .iter()
            .filter_map(|&it| Some((self.suitability(it.signature()?, arguments)?, it)))
            .collect();
        let any_unknown = arguments.iter().any(|argument| argument.ty.is_unknown());
        let top = scored.iter().map(|&(score, _)| score).max();
        let best: Vec<_> =
            scored.iter().filter(|(score, _)| any_unknown || Some(*score) == top).map(|it| it.1).collect();
        // Of a prototype and its definition, only the first has the default arguments.
        if let Some(&chosen) =
            best.first().filter(|&&first| Some(self.overload_name(first, &best)) == first.name)
        {
            let name = self.overload_name(chosen, overloads);
            return self.declared_callee(
                chosen,
                name,
                branch,
                best.iter().any(|it| it.attributes.never_returns),
            );
        }
        self.unbound_callee(overloads[0], None)
    }

    pub(super) fn unbound_callee(
        &mut self,
        function: &Declaration,
        signature: Option<&'a Signature>,
    ) -> Callee<'a> {
        let name = format!("{}(?)", qualify(function.scope, function.name.unwrap_or_default()));
        Callee {
            operand: Operand::Symbol(self.function_symbol(name.into(), 0, false)),
            signature,
            this: None,
            never_returns: false,
        }
    }

    /// `None` when the arguments can't be passed.
    pub(super) fn suitability(&mut self, signature: &'a Signature, arguments: &[Term<'a>]) -> Option<u32> {
        let parameters = &signature.parameters;
        let fits = (arguments.len() <= parameters.len() || signature.variadic)
            && parameters.get(arguments.len()).is_none_or(|next| next.initializer.is_some());
        let score = |(parameter, argument): (&'a Declaration, &Term<'a>)| {
            let ty = self.parameter_type(parameter);
            conversion_score(argument, ty.referent().unwrap_or(ty))
        };
        fits.then(|| parameters.iter().zip(arguments).map(score).sum())?
    }
}

fn conversion_score(argument: &Term, parameter: Ty) -> Option<u32> {
    let is_number = |ty: Ty| ty.is_integer() || matches!(ty.shape, Shape::Float(_));
    Some(match (*argument.ty.shape, *parameter.shape) {
        _ if argument.ty.is_same(parameter) => EXACT,
        (Shape::Pointer(from) | Shape::Array(from, _), Shape::Pointer(to)) => {
            if from.is_same(to) {
                EXACT
            } else {
                POSSIBLE + u32::from(matches!(to.shape, Shape::Void))
            }
        }
        _ if argument.ty.is_integer() && parameter.is_integer() => SAME_KIND,
        (Shape::Pointer(_) | Shape::Array(..), Shape::Integer(..) | Shape::Float(_)) => return None,
        (_, Shape::Pointer(_)) if is_number(argument.ty) => {
            matches!(argument.site, Site::Value(Operand::Const(0))).then_some(POSSIBLE)?
        }
        _ => POSSIBLE,
    })
}
