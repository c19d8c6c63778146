//! Declarators: the pointers, name, dimensions and parameters after the specifiers.

use std::mem;
use std::sync::Arc;

use weakspot_ir::Name;

use super::Parser;
use super::name::NameUse;
use super::specifiers::{Specifiers, qualified};
use crate::index::qualify;
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::naming::is_annotation;
use crate::syntax::{Attributes, Declaration, Expr, ExprKind, Path, Signature, TypeExpr, TypeRef};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    Named,
    /// A parameter, or a bit-field.
    Optional,
    Unnamed,
}

/// One step from the base type to the declared one.
enum Derivation {
    Pointer { constant: bool, volatile: bool },
    Reference,
    Array(Option<Expr>),
    Function { parameters: Vec<Declaration>, variadic: bool, returns: Option<TypeRef> },
}

impl Derivation {
    fn apply(self, ty: TypeRef) -> TypeRef {
        Arc::new(match self {
            Derivation::Pointer { constant, volatile } => {
                return qualified(Arc::new(TypeExpr::Pointer(ty)), constant, volatile);
            }
            Derivation::Reference => TypeExpr::Reference(ty),
            Derivation::Array(count) => TypeExpr::Array(ty, count),
            Derivation::Function { parameters, variadic, returns } => {
                TypeExpr::Function(Signature { returns: returns.unwrap_or(ty), parameters, variadic })
            }
        })
    }
}

impl Parser<'_> {
    pub(super) fn type_name(&mut self) -> Option<TypeRef> {
        self.nested(|this| {
            let specifiers = this.specifiers(false)?;
            Some(this.declarator(&specifiers, Naming::Unnamed)?.ty)
        })
    }

    pub(super) fn type_operand(&mut self) -> Option<Expr> {
        let start = self.at;
        let ty = self.type_name()?;
        Some(self.node(ExprKind::Type(ty), start, start))
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers, naming: Naming) -> Option<Declaration> {
        let (start, mut attributes, mut path) = (self.at, specifiers.attributes.clone(), None);
        let steps = self.nested(|this| this.derivations(naming, &mut path, &mut attributes))?;
        let is_function = matches!(steps.last(), Some(Derivation::Function { .. }));
        let ty = steps.into_iter().fold(specifiers.ty.clone(), |ty, step| step.apply(ty));
        let ty = qualified(ty, specifiers.constexpr && !is_function, false);
        let span = self.span_from(start);
        if naming != Naming::Unnamed {
            self.trailing_attributes(&mut attributes);
        }
        let qualifier = path.as_ref().and_then(|path| path.qualifier);
        let scope = qualifier.map_or(self.within, |qualifier| Some(self.scope_named(qualifier)));
        let (storage, is_qualified) = (specifiers.storage, qualifier.is_some());
        Some(Declaration {
            scope,
            is_qualified,
            storage,
            attributes,
            ..Declaration::new(path.map(|it| it.name), ty, span)
        })
    }

    /// The full name of the class or namespace that a definition's qualifier means.
    fn scope_named(&self, qualifier: Name) -> Name {
        let repeats = |within: &Name| qualifier.split("::").next() == within.split("::").next();
        qualify(self.within.filter(|within| !repeats(within)), qualifier)
    }

    /// The steps in the order in which they apply to the base type.
    fn derivations(
        &mut self,
        naming: Naming,
        path: &mut Option<Path>,
        attributes: &mut Attributes,
    ) -> Option<Vec<Derivation>> {
        let mut steps = self.pointers(naming, attributes)?;
        let mut inner = Vec::new();
        self.at += usize::from(self.wraps_name());
        if self.opens_inner_declarator(naming) {
            self.at += 1;
            inner = self.nested(|this| this.derivations(naming, path, attributes))?;
            self.trailing_attributes(attributes);
            self.expect(Kind::CloseParen)?;
        } else if naming != Naming::Unnamed && (self.starts_name(self.at) || self.peek() == Kind::Tilde) {
            *path = Some(self.name(NameUse::Value)?);
        } else if self.opens_structured_binding() {
            self.structured_binding();
        } else if naming == Naming::Named {
            return None;
        }
        let pointers = steps.len();
        let within =
            path.as_ref().and_then(|it| it.qualifier).map_or(self.within, |it| Some(self.scope_named(it)));
        loop {
            if self.at_standard_attribute() {
                self.attribute(attributes);
            } else if self.eat(Kind::OpenBracket) {
                steps.push(Derivation::Array(self.dimension()?));
            } else if self.peek() == Kind::OpenParen
                && !(naming == Naming::Named
                    && (inner.is_empty() || self.is_value(self.at + 1))
                    && self.opens_arguments())
            {
                steps.push(self.in_scope(within, self.in_class, Self::parameters)?);
            } else {
                break;
            }
            self.wrap()?;
        }
        steps[pointers..].reverse();
        steps.extend(inner);
        Some(steps)
    }

    fn pointers(&mut self, naming: Naming, attributes: &mut Attributes) -> Option<Vec<Derivation>> {
        let mut steps = Vec::new();
        loop {
            let keyword = self.keyword();
            match (self.peek(), steps.last_mut()) {
                (Kind::Star | Kind::Caret, _) => {
                    steps.push(Derivation::Pointer { constant: false, volatile: false })
                }
                (Kind::Amp | Kind::AndAnd, _) => steps.push(Derivation::Reference),
                (Kind::Ellipsis, _) if self.cpp && self.kind(self.at + 1) == Kind::Word => {}
                (_, Some(Derivation::Pointer { constant, .. })) if keyword == Keyword::Const => {
                    *constant = true
                }
                (_, Some(Derivation::Pointer { volatile, .. })) if keyword == Keyword::Volatile => {
                    *volatile = true
                }
                _ if self.attribute(attributes) => continue,
                // The class of a pointer to a member.
                (Kind::Word, _)
                    if self.kind(self.at + 1) == Kind::Scope && self.kind(self.at + 2) == Kind::Star =>
                {
                    self.at += 1
                }
                (Kind::Word, _) if self.is_inner_annotation(naming) => {
                    self.annotation(attributes);
                    continue;
                }
                _ => return Some(steps),
            }
            self.at += 1;
            self.wrap()?;
        }
    }

    /// Whether a macro here wraps a function's name, as in `IN_RAM(name)(int a)`.
    fn wraps_name(&self) -> bool {
        let kinds = [1, 2, 3, 4].map(|ahead| self.kind(self.at + ahead));
        kinds == [Kind::OpenParen, Kind::Word, Kind::CloseParen, Kind::OpenParen]
            && self.identifier(self.at).is_some_and(|word| is_annotation(&word))
    }

    fn opens_structured_binding(&self) -> bool {
        let is_auto = |back| self.token(self.at.wrapping_sub(back)).keyword == Keyword::Auto;
        self.cpp && self.peek() == Kind::OpenBracket && (is_auto(1) || is_auto(2))
    }

    /// The names in `auto [key, value]` become unknown values.
    fn structured_binding(&mut self) {
        let end = self.after_group(self.at);
        for index in mem::replace(&mut self.at, end)..end {
            if let Some(name) = self.identifier(index) {
                self.declare_local(Some(name));
            }
        }
    }

    fn is_inner_annotation(&self, naming: Naming) -> bool {
        self.identifier(self.at).is_some_and(|word| match naming {
            Naming::Unnamed => is_annotation(&word) || self.kind(self.at + 1) == Kind::Star,
            _ => !self.is_declared_name(self.at, true),
        })
    }

    fn opens_inner_declarator(&self, naming: Naming) -> bool {
        self.peek() == Kind::OpenParen
            && (naming == Naming::Named
                || matches!(self.kind(self.at + 1), Kind::Star | Kind::Amp | Kind::Caret)
                || self.is_pointer_declarator(self.at)
                || (naming == Naming::Optional && self.kind(self.after_group(self.at)) == Kind::OpenParen))
    }

    /// Whether the parentheses after a declared name hold a constructor's arguments, not parameters.
    fn opens_arguments(&self) -> bool {
        let (first, after) = (self.at + 1, self.kind(self.after_group(self.at)));
        if !self.cpp || self.in_class || !matches!(after, Kind::Semicolon | Kind::Comma) {
            return false;
        }
        if matches!(self.kind(first), Kind::CloseParen | Kind::Ellipsis) || self.starts_type(first) {
            return false;
        }
        if self.in_function || !self.starts_name(first) {
            return true;
        }
        let (word, end) = self.scan_name(first);
        let is_value =
            word.is_some_and(|word| self.is_type(word).map_or(is_annotation(&word), |is_type| !is_type));
        is_value
            || !matches!(
                self.kind(end),
                Kind::Star | Kind::Amp | Kind::AndAnd | Kind::Comma | Kind::CloseParen | Kind::OpenParen
            )
    }

    fn is_value(&self, index: usize) -> bool {
        self.identifier(index).is_some_and(|word| self.is_type(word) == Some(false))
    }

    /// Reads to the closing bracket.
    fn dimension(&mut self) -> Option<Option<Expr>> {
        let (start, end) = (self.at, self.after_group(self.at - 1));
        while self.keyword().is_qualifier() || self.keyword() == Keyword::Static {
            self.at += 1;
        }
        if self.eat(Kind::CloseBracket) {
            return Some(None);
        }
        let count = self.expression().filter(|_| self.at + 1 == end);
        self.at = end;
        Some(Some(count.unwrap_or_else(|| self.unknown(start))))
    }

    /// The parameters in the parentheses here. One that isn't understood has no name and an unknown type.
    pub(super) fn parameter_list(&mut self) -> (Vec<Declaration>, bool) {
        let (closer, end) = (self.closer(self.at), self.after_group(self.at));
        let (mut parameters, mut variadic) = (Vec::new(), false);
        self.at += 1;
        if self.keyword() == Keyword::Void && self.at + 1 == closer {
            self.at += 1;
        }
        while self.at < closer {
            let start = self.at;
            if self.eat(Kind::Ellipsis) {
                variadic = true;
                break;
            }
            let parameter =
                self.nested(Self::parameter).filter(|_| self.at == closer || self.peek() == Kind::Comma);
            parameters.push(parameter.unwrap_or_else(|| {
                self.at = start;
                while self.at < closer && self.peek() != Kind::Comma {
                    self.at = self.step_over(self.at);
                }
                let name = (start..self.at).rev().find_map(|index| self.identifier(index));
                Declaration::new(name, Arc::new(TypeExpr::Auto), self.span_from(start))
            }));
            self.eat(Kind::Comma);
        }
        self.at = end;
        (parameters, variadic)
    }

    fn parameter(&mut self) -> Option<Declaration> {
        // A lone word is an unnamed parameter's type, or the name in an old-style definition.
        let (word, end) = self.scan_name(self.at);
        let is_lone =
            word.is_some() && matches!(self.kind(end), Kind::Comma | Kind::CloseParen | Kind::OpenBracket);
        let specifiers = self.specifiers(!is_lone)?;
        let mut parameter = self.declarator(&specifiers, Naming::Optional)?;
        if self.eat(Kind::Assign) {
            parameter.initializer = Some(Arc::new(self.initializer()?));
        }
        Some(parameter)
    }

    fn parameters(&mut self) -> Option<Derivation> {
        let (parameters, variadic) = self.parameter_list();
        let mut returns = None;
        while self.cpp {
            if matches!(self.keyword(), Keyword::Const | Keyword::Volatile)
                || matches!(self.peek(), Kind::Amp | Kind::AndAnd)
            {
                self.at += 1;
            } else if self.is_word(self.at, &["noexcept"]) {
                self.at = self.after_parentheses(self.at + 1);
            } else if self.eat(Kind::Arrow) {
                returns = Some(self.type_name()?);
            } else {
                break;
            }
        }
        Some(Derivation::Function { parameters, variadic, returns })
    }
}
