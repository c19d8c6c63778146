//! Function definitions: modern, old-style, and those that an unknown macro starts.

use std::mem;
use std::sync::Arc;

use weakspot_ir::Name;

use super::Parser;
use super::item::Sink;
use super::name::NameUse;
use super::specifiers::Specifiers;
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::naming::is_capitals;
use crate::preprocess::Purpose;
use crate::syntax::{Declaration, Definition, Expr, LocalId, Path, Signature, TypeExpr};

/// How many tokens an old-style definition's parameter declarations may have.
const MAX_OLD_STYLE_TOKENS: usize = 400;

impl Parser<'_> {
    /// Whether `NAME(...)`, with no type before it, is an unknown macro's use and not a function.
    pub(super) fn is_macro_use(&self, sink: &Sink) -> bool {
        let Some(word) = self.identifier(self.at).filter(|_| self.kind(self.at + 1) == Kind::OpenParen)
        else {
            return false;
        };
        let after = self.after_group(self.at + 1);
        let is_class = |class: Name| class.rsplit("::").next() == Some(&word);
        let is_constructor = (matches!(sink, Sink::Members(_)) && self.within.is_some_and(is_class))
            || (self.cpp && self.kind(after) == Kind::Colon);
        let has_body = self.kind(after) == Kind::OpenBrace || self.old_style_body(after).is_some();
        let is_qualified = self.kind(after) == Kind::Word && !self.starts_line(after);
        !is_constructor && (is_capitals(&word) || !(has_body || is_qualified))
    }

    /// With a body it defines a function, as `ISR(TIMER0_vect) { ... }` does.
    pub(super) fn macro_use(&mut self, start: usize, specifiers: &Specifiers, sink: &mut Sink) -> Option<()> {
        let (word, open) = (self.take_identifier()?, self.at);
        let end = self.after_group(open);
        if self.kind(end) != Kind::OpenBrace {
            self.at = end;
            sink.add_unknown(self.span_from(start));
            if self.peek() == Kind::Assign {
                self.recover(end, self.tokens.len() - 1);
            }
            return Some(());
        }
        let (mut parameters, variadic) = self.parameter_list();
        let subjects: Vec<_> = parameters.iter().map_while(lone_word).take(2).map(|it| it.as_str()).collect();
        let name = if subjects.is_empty() { word } else { format!("{word}({})", subjects.join(", ")).into() };
        parameters.retain(|parameter| parameter.name.is_some());
        let signature = Signature { returns: Arc::new(TypeExpr::Auto), parameters, variadic };
        let declaration =
            Declaration::new(Some(name), Arc::new(TypeExpr::Function(signature)), self.span_from(start));
        self.definition(
            start,
            Declaration { scope: self.within, storage: specifiers.storage, ..declaration },
            sink,
        )
    }

    pub(super) fn opens_body(&self) -> bool {
        self.peek() == Kind::OpenBrace
            || (self.cpp && (self.peek() == Kind::Colon || self.keyword() == Keyword::Try))
    }

    /// Where the body opens, if declarations of parameters stand from `start` up to it.
    fn old_style_body(&self, start: usize) -> Option<usize> {
        (self.kind(start) == Kind::Word).then_some(())?;
        let is_end =
            |&index: &usize| matches!(self.kind(index), Kind::OpenBrace | Kind::Assign | Kind::BranchEnd);
        let open = (start..start + MAX_OLD_STYLE_TOKENS).find(is_end)?;
        (self.kind(open) == Kind::OpenBrace && self.kind_before(open) == Kind::Semicolon).then_some(open)
    }

    /// Gives the names in `f(a, b) int a; char *b; {` their types.
    pub(super) fn old_style_parameters(&mut self, declaration: &mut Declaration) -> Option<()> {
        let signature = declaration.signature()?;
        let names = signature
            .parameters
            .iter()
            .map(lone_word)
            .collect::<Option<Vec<_>>>()
            .filter(|it| !it.is_empty())?;
        let open =
            if self.peek() == Kind::OpenBrace && !self.cpp { self.at } else { self.old_style_body(self.at)? };
        let mut declared = Vec::new();
        self.declarations(open, &mut Sink::Members(&mut declared));
        self.at = open;
        let parameter = |name| match declared.iter().find(|it| it.name == Some(name)) {
            Some(declared) => Declaration::clone(declared),
            None => Declaration::new(Some(name), Arc::new(TypeExpr::Auto), declaration.span),
        };
        let parameters = names.into_iter().map(parameter).collect();
        let returns = signature.returns.clone();
        declaration.ty = Arc::new(TypeExpr::Function(Signature { returns, parameters, variadic: false }));
        Some(())
    }

    pub(super) fn definition(
        &mut self,
        start: usize,
        declaration: Declaration,
        sink: &mut Sink,
    ) -> Option<()> {
        let declaration = Arc::new(declaration);
        if let Sink::Members(members) = sink {
            members.push(declaration.clone());
        } else {
            self.index_declaration(declaration.clone(), start..self.at);
        }
        let was_in_function = mem::replace(&mut self.in_function, true);
        let scope = declaration.scope;
        let result =
            self.scoped(|this| this.in_scope(scope, false, |this| this.function_body(start, declaration)));
        self.in_function = was_in_function;
        result
    }

    fn function_body(&mut self, start: usize, declaration: Arc<Declaration>) -> Option<()> {
        let first_parameter = LocalId(self.result.locals.len() as u32);
        for parameter in &declaration.signature()?.parameters {
            self.declare_local(parameter.name);
        }
        let is_try = self.keyword() == Keyword::Try && self.kind(self.at + 1) == Kind::OpenBrace;
        self.at += usize::from(!is_try && self.keyword() == Keyword::Try);
        let first = self.at as u32;
        let initializers = self.member_initializers()?;
        if self.purpose != Purpose::Scan {
            self.at = self.step_over(self.at);
            return Some(());
        }
        self.pass_over_asides();
        let body = if is_try { vec![self.nested(Self::statement)?] } else { self.block()? };
        let (span, closing_brace) = (self.span_from(start), self.token(self.at - 1).span);
        let definition = Definition {
            declaration,
            first_parameter,
            initializers,
            body,
            span,
            closing_brace,
            label_addresses: mem::take(&mut self.label_addresses),
            contradicts_file: self.contradicts_file,
            tokens: first..self.at as u32,
            branch: self.region.branch(),
        };
        self.result.definitions.push(definition);
        Some(())
    }

    fn member_initializers(&mut self) -> Option<Vec<(Path, Expr)>> {
        let mut initializers = Vec::new();
        while self.eat(Kind::Colon) || self.eat(Kind::Comma) {
            let (path, start) = (self.name(NameUse::Type)?, self.at);
            let value = self.declared_initializer().flatten();
            self.at = self.step_over(start);
            initializers.push((path, value.unwrap_or_else(|| self.unknown(start))));
        }
        Some(initializers)
    }
}

/// The word that is all of a parameter.
fn lone_word(parameter: &Declaration) -> Option<Name> {
    match &*parameter.ty {
        TypeExpr::Named(path) if parameter.name.is_none() => Some(path.name),
        _ => None,
    }
}
