//! Declarations and function definitions, wherever they stand.

use std::sync::Arc;

use super::Parser;
use super::declarator::Naming;
use super::name::NameUse;
use super::scope::Meaning;
use super::specifiers::Specifiers;
use crate::index::{Entity, Region, qualify};
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::naming::is_capitals;
use crate::preprocess::Purpose;
use crate::syntax::{Declaration, Definition, Expr, ExprKind, LocalId, Path, Signature, Storage, TypeExpr};

/// How many tokens an old-style definition's parameter declarations may have.
const MAX_OLD_STYLE_TOKENS: usize = 400;

/// Where declared things go.
pub enum Sink<'s> {
    File,
    Members(&'s mut Vec<Arc<Declaration>>),
    Locals(&'s mut Vec<(LocalId, Declaration)>),
}

impl Parser<'_> {
    pub(super) fn items(&mut self, end: usize) {
        self.declarations(end, &mut Sink::File);
    }

    pub(super) fn declarations(&mut self, end: usize, sink: &mut Sink) {
        while self.at < end {
            let start = self.at;
            if self.nested(|this| this.item(sink)).is_none() || self.at == start {
                self.skip_item(start, end, sink);
            }
        }
    }

    fn skip_item(&mut self, start: usize, end: usize, sink: &mut Sink) {
        // An unknown macro's use, with no semicolon, costs nothing but itself.
        let after_macro = self.after_parentheses(start + 1);
        if self.identifier(start).is_some()
            && self.kind(after_macro) == Kind::Word
            && self.starts_line(after_macro)
        {
            self.at = after_macro;
        } else if self.kind(start) != Kind::Word && self.step_over(start) == start + 1 {
            self.at = start + 1;
        } else {
            self.recover(start, end);
        }
        let is_code = |token: &crate::token::Token| {
            matches!(token.keyword, Keyword::Return | Keyword::If | Keyword::For | Keyword::While)
        };
        let has_body =
            |index| self.kind(index) == Kind::CloseParen && self.kind(index + 1) == Kind::OpenBrace;
        if (start..self.at).any(|index| is_code(self.token(index)) || has_body(index)) {
            self.result.unread.push(self.span_from(start));
        }
        if let Sink::Members(members) = sink {
            members.push(Arc::new(Declaration::new(None, Arc::new(TypeExpr::Auto), self.span_from(start))));
        }
    }

    fn item(&mut self, sink: &mut Sink) -> Option<()> {
        match (self.peek(), self.keyword()) {
            (Kind::Semicolon | Kind::CloseBrace | Kind::BranchEnd, _) => self.at += 1,
            (Kind::BranchStart, _) => {
                self.in_region(Region::Unchosen(self.range(self.at)), Self::enclosed_items)
            }
            (_, Keyword::Extern) if self.kind(self.at + 2) == Kind::OpenBrace => {
                self.at += 2;
                self.enclosed_items();
            }
            (_, Keyword::Inline) if self.token(self.at + 1).keyword == Keyword::Namespace => self.at += 1,
            (_, Keyword::Namespace) => self.namespace()?,
            (_, Keyword::Template) => self.template(sink)?,
            (_, Keyword::Access) => {
                // Qt's `public slots:` has a second word.
                self.at += 1 + usize::from(self.kind(self.at + 1) == Kind::Word);
                self.expect(Kind::Colon)?;
            }
            (_, Keyword::Asm) if self.kind(self.at + 1) == Kind::OpenParen => {
                self.at = self.after_group(self.at + 1)
            }
            _ => self.declaration(sink)?,
        }
        Some(())
    }

    fn enclosed_items(&mut self) {
        let open = self.at;
        self.at += 1;
        self.items(self.closer(open));
        self.at = self.after_group(open);
    }

    fn namespace(&mut self) -> Option<()> {
        self.at += 1;
        let mut within = self.within;
        if self.starts_name(self.at) {
            let path = self.name(NameUse::Type)?;
            within = Some(qualify(path.qualifier.map(|it| qualify(within, it)).or(within), path.name));
        }
        self.trailing_attributes(&mut Default::default());
        (self.peek() == Kind::OpenBrace).then(|| self.in_scope(within, false, Self::enclosed_items))
    }

    fn template(&mut self, sink: &mut Sink) -> Option<()> {
        let open = self.at + 1;
        let end = self.after_template(open)?;
        let declared = self.scoped(|this| {
            let (mut index, mut is_type) = (open + 1, false);
            while index < end {
                let token = *this.token(index);
                is_type |= matches!(token.keyword, Keyword::Class | Keyword::IgnoredInCpp);
                let is_last_word =
                    matches!(this.kind(index + 1), Kind::Comma | Kind::Assign) || index + 2 == end;
                if let Some(name) = this.identifier(index).filter(|_| {
                    is_last_word
                        && this.kind_before(index) != Kind::Assign
                        && this.kind_before(index) != Kind::Scope
                }) {
                    this.declare(name, if is_type { Meaning::TemplateType } else { Meaning::TemplateValue });
                }
                is_type &= token.kind != Kind::Comma;
                index = this.after_template(index).unwrap_or(this.step_over(index));
            }
            this.at = end;
            this.nested(|this| this.item(sink))
        });
        // The class outlives its parameters.
        if let (Keyword::Class | Keyword::Struct, Some(name)) =
            (self.token(end).keyword, self.identifier(end + 1))
        {
            self.note_type(name);
        }
        declared
    }

    /// `using name = type;`. Other uses of `using` change nothing, since lookup reaches into any namespace.
    fn using(&mut self) -> Option<()> {
        let start = self.at;
        let Some(name) = self.identifier(start + 1).filter(|_| self.kind(start + 2) == Kind::Assign) else {
            self.recover(start, self.tokens.len() - 1);
            return Some(());
        };
        self.at += 3;
        let ty = self.type_name()?;
        let alias = Declaration {
            scope: self.within,
            storage: Storage::Typedef,
            ..Declaration::new(Some(name), ty, self.span_from(start))
        };
        self.index_declaration(Arc::new(alias), start..self.at);
        self.expect(Kind::Semicolon)
    }

    /// Reads through the semicolon, or through a function's body.
    pub(super) fn declaration(&mut self, sink: &mut Sink) -> Option<()> {
        let start = self.at;
        match self.keyword() {
            Keyword::Using => return self.using(),
            Keyword::StaticAssert => {
                self.at = self.after_parentheses(start + 1);
                return Some(());
            }
            _ => {}
        }
        let specifiers = self.specifiers(true)?;
        if self.eat(Kind::Semicolon) {
            let is_unnamed = match &*specifiers.ty {
                TypeExpr::Record(record) => record.full_name.is_none(),
                other => matches!(other, TypeExpr::Named(_) | TypeExpr::Opaque(_)),
            };
            if let (Sink::Members(members), true) = (sink, is_unnamed && !specifiers.friend) {
                members.push(Arc::new(Declaration::new(None, specifiers.ty, self.span_from(start))));
            }
            return Some(());
        }
        if !specifiers.has_type && self.is_macro_use(sink) {
            return self.macro_use(start, &specifiers, sink);
        }
        // In `typedef struct { ... } a, b;`, both stand on the struct.
        let shared = self.fingerprint(start..self.at);
        loop {
            let (own_start, is_bit_field) = (self.at, self.peek() == Kind::Colon);
            let mut declaration =
                self.declarator(&specifiers, if is_bit_field { Naming::Optional } else { Naming::Named })?;
            if declaration.signature().is_some() && declaration.storage != Storage::Typedef {
                if self.old_style_parameters(&mut declaration).is_some() || self.opens_body() {
                    return self.definition(start, declaration, sink);
                }
                // `= 0`, `= default` and `= delete`.
                self.at += if self.peek() == Kind::Assign { 2 } else { 0 };
            }
            self.finish_declarator(declaration, (shared, own_start), specifiers.friend, sink)?;
            if !self.eat(Kind::Comma) {
                let is_macro_call =
                    self.kind_before(self.at) == Kind::CloseParen && self.starts_line(self.at);
                return (self.eat(Kind::Semicolon) || (is_macro_call && !self.in_function)).then_some(());
            }
        }
    }

    fn finish_declarator(
        &mut self,
        mut declaration: Declaration,
        (shared, start): (u64, usize),
        friend: bool,
        sink: &mut Sink,
    ) -> Option<()> {
        let is_object = declaration.signature().is_none() && declaration.storage != Storage::Typedef;
        if let Sink::Locals(locals) = sink
            && is_object
            && declaration.storage != Storage::Extern
        {
            let id = self.declare_local(declaration.name);
            // It is declared even if its initialiser isn't understood, which a caller then reports.
            let initializer = self.declared_initializer();
            let understood = initializer.is_some();
            declaration.initializer =
                initializer.unwrap_or_else(|| Some(self.node(ExprKind::Unknown, start, start))).map(Arc::new);
            locals.push((id, declaration));
            return understood.then_some(());
        }
        if matches!(sink, Sink::Members(_)) && self.eat(Kind::Colon) {
            declaration.bit_width = Some(Arc::new(self.nested(Self::conditional)?));
            self.trailing_attributes(&mut declaration.attributes);
        }
        let initializer_start = self.at;
        let initializer = self.in_scope(declaration.scope, self.in_class, Self::declared_initializer);
        declaration.initializer = initializer
            .unwrap_or_else(|| {
                self.recover(initializer_start, self.tokens.len() - 1);
                self.at -= 1;
                Some(self.node(ExprKind::Unknown, initializer_start, initializer_start))
            })
            .map(Arc::new);
        let declaration = Arc::new(declaration);
        match sink {
            _ if friend => return Some(()),
            Sink::Members(members) if declaration.storage != Storage::Typedef => {
                members.push(declaration.clone());
                if declaration.storage != Storage::Static || !is_object {
                    declaration
                        .name
                        .filter(|_| self.cpp && is_object)
                        .inspect(|&name| self.declare(name, Meaning::Value));
                    return Some(());
                }
            }
            Sink::File
                if is_object
                    && (declaration.storage != Storage::Extern || declaration.initializer.is_some()) =>
            {
                self.result.globals.push((declaration.clone(), self.region.branch()));
            }
            _ => {}
        }
        let fingerprint = shared ^ self.fingerprint(start..self.at).rotate_left(1);
        self.record_entry(
            declaration.name?,
            declaration.scope,
            Entity::Declaration(declaration),
            fingerprint,
        );
        Some(())
    }

    fn index_declaration(&mut self, declaration: Arc<Declaration>, tokens: std::ops::Range<usize>) {
        if let Some(name) = declaration.name {
            let fingerprint = self.fingerprint(tokens);
            self.record_entry(name, declaration.scope, Entity::Declaration(declaration), fingerprint);
        }
    }

    pub(super) fn declared_initializer(&mut self) -> Option<Option<Expr>> {
        let start = self.at;
        Some(match self.peek() {
            Kind::Assign => {
                self.at += 1;
                Some(self.initializer()?)
            }
            Kind::OpenBrace => Some(self.initializer()?),
            Kind::OpenParen => {
                let arguments = self.arguments()?;
                Some(self.node(ExprKind::Arguments(arguments), start, start))
            }
            _ => None,
        })
    }

    /// Whether `NAME(...)`, with no type before it, is an unknown macro's use and not a function.
    fn is_macro_use(&self, sink: &Sink) -> bool {
        let Some(word) = self.identifier(self.at).filter(|_| self.kind(self.at + 1) == Kind::OpenParen)
        else {
            return false;
        };
        let is_constructor = self.within.is_some_and(|class| class.rsplit("::").next() == Some(&word));
        if self.cpp && self.kind(self.after_group(self.at + 1)) == Kind::Colon {
            return false;
        }
        let after = self.after_group(self.at + 1);
        let has_body = self.kind(after) == Kind::OpenBrace || self.old_style_body(after).is_some();
        !(is_constructor && matches!(sink, Sink::Members(_)))
            && (is_capitals(&word)
                || !has_body && self.kind(after) != Kind::Word
                || !has_body && self.starts_line(after))
    }

    /// With a body it defines a function, as `ISR(TIMER0_vect) { ... }` does.
    fn macro_use(&mut self, start: usize, specifiers: &Specifiers, sink: &mut Sink) -> Option<()> {
        let (word, open) = (self.take_identifier()?, self.at);
        let end = self.after_group(open);
        if self.kind(end) != Kind::OpenBrace {
            self.at = end;
            if let Sink::Members(members) = sink {
                members.push(Arc::new(Declaration::new(
                    None,
                    Arc::new(TypeExpr::Auto),
                    self.span_from(start),
                )));
            }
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

    fn opens_body(&self) -> bool {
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
    fn old_style_parameters(&mut self, declaration: &mut Declaration) -> Option<()> {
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

    fn definition(&mut self, start: usize, declaration: Declaration, sink: &mut Sink) -> Option<()> {
        let declaration = Arc::new(declaration);
        if let Sink::Members(members) = sink {
            members.push(declaration.clone());
        } else {
            self.index_declaration(declaration.clone(), start..self.at);
        }
        let was_in_function = std::mem::replace(&mut self.in_function, true);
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
        let body = if is_try { vec![self.nested(Self::statement)?] } else { self.block()? };
        let (span, closing_brace) = (self.span_from(start), self.token(self.at - 1).span);
        let definition = Definition {
            declaration,
            first_parameter,
            initializers,
            body,
            span,
            closing_brace,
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
            initializers.push((path, value.unwrap_or_else(|| self.node(ExprKind::Unknown, start, start))));
        }
        Some(initializers)
    }
}

/// The word that is all of a parameter.
fn lone_word(parameter: &Declaration) -> Option<weakspot_ir::Name> {
    match &*parameter.ty {
        TypeExpr::Named(path) if parameter.name.is_none() => Some(path.name),
        _ => None,
    }
}
