//! Literals, names, initialisers, and the other expressions that start with a token of their own.

use std::sync::Arc;

use super::Parser;
use super::name::NameUse;
use super::scope::Meaning;
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::literal::{Encoding, Integer, unquote};
use crate::naming::is_annotation;
use crate::preprocess::Purpose;
use crate::syntax::{Designator, Expr, ExprKind, Lambda, New, TypeExpr};

impl Parser<'_> {
    pub(super) fn primary(&mut self) -> Option<Expr> {
        let (start, token) = (self.at, *self.token(self.at));
        let kind = match (token.kind, token.keyword) {
            (Kind::Number, _) => {
                self.at += 1;
                Integer::parse(token.spelling(self.source)).map_or(ExprKind::Float, ExprKind::Integer)
            }
            (Kind::Character, _) => {
                self.at += 1;
                let (text, mut elements) = (token.spelling(self.source), Vec::new());
                unquote(text, Encoding::of(text), &mut elements);
                ExprKind::Character(
                    elements.into_iter().fold(0, |code, next| code << 8 | next),
                    Encoding::of(text),
                )
            }
            (Kind::String, _) => self.string(),
            (Kind::Word, Keyword::None) if self.starts_joined_string() => self.string(),
            (Kind::OpenParen, _) => {
                self.at += 1;
                let inner = match self.peek() {
                    Kind::OpenBrace => Expr {
                        kind: ExprKind::Block(self.nested(Self::block)?),
                        span: token.span,
                        from_macro: token.from_macro,
                    },
                    _ => self.expression()?,
                };
                return self.expect(Kind::CloseParen).map(|()| inner);
            }
            (Kind::OpenBracket | Kind::Caret, _) if self.cpp || token.kind == Kind::Caret => {
                self.nested(|this| this.scoped(Self::lambda))?
            }
            (Kind::Directive, _) => {
                self.at += 1;
                ExprKind::Unknown
            }
            (_, Keyword::This) => {
                self.at += 1;
                ExprKind::This
            }
            (_, Keyword::Cast) => self.named_cast()?,
            (_, Keyword::Generic) => self.generic()?,
            (_, keyword) if self.cpp && (keyword.is_type_word() || keyword == Keyword::IgnoredInCpp) => {
                let ty = self.nested(|this| this.specifiers(false))?.ty;
                if self.peek() == Kind::OpenBrace {
                    ExprKind::Cast(ty, Box::new(self.initializer()?))
                } else {
                    ExprKind::Type(ty)
                }
            }
            _ if self.starts_name(start) => self.name_expression()?,
            _ => return None,
        };
        Some(self.node(kind, start, start))
    }

    fn name_expression(&mut self) -> Option<ExprKind> {
        let meaning = self
            .identifier(self.at)
            .filter(|_| self.kind(self.at + 1) != Kind::Scope)
            .and_then(|it| self.meaning(it));
        if let Some(Meaning::Local(id)) = meaning {
            self.at += 1;
            return Some(ExprKind::Local(id));
        }
        let path = self.name(NameUse::Value)?;
        Some(match meaning {
            Some(Meaning::TemplateValue) => ExprKind::TemplateValue(path.name),
            Some(Meaning::TemplateType) if self.peek() != Kind::OpenBrace => {
                ExprKind::Type(Arc::new(TypeExpr::Opaque(path.name)))
            }
            _ if self.cpp && self.peek() == Kind::OpenBrace && meaning != Some(Meaning::Value) => {
                ExprKind::Cast(Arc::new(TypeExpr::Named(path)), Box::new(self.initializer()?))
            }
            _ => ExprKind::Name(path),
        })
    }

    /// Whether an unknown macro here is the first piece of a string, as in `KERN_ERR "failed"`.
    fn starts_joined_string(&self) -> bool {
        let is_macro = |index| self.identifier(index).is_some_and(|word| is_annotation(&word));
        match self.kind(self.at + 1) {
            Kind::String => true,
            Kind::Word if is_macro(self.at) && is_macro(self.at + 1) => {
                self.kind_before(self.at) != Kind::Semicolon && !self.starts_line(self.at + 1)
                    || self.is_string_piece(self.at)
            }
            Kind::OpenParen if is_macro(self.at) => self.kind(self.after_group(self.at + 1)) == Kind::String,
            _ => false,
        }
    }

    fn string(&mut self) -> ExprKind {
        let (start, mut complete) = (self.at, true);
        loop {
            if self.identifier(self.at).is_some() {
                // C++'s `"text"s` and `"text"_id` have a suffix, not a macro.
                complete &= self.cpp && !self.token(self.at).after_space && self.at > start;
                self.at = self.after_parentheses(self.at + 1);
            } else if !self.eat(Kind::String) {
                break;
            }
        }
        let pieces = self.tokens[start..self.at].iter().filter(|token| token.kind == Kind::String);
        let pieces = pieces.map(|token| token.spelling(self.source));
        let encoding = pieces.clone().map(Encoding::of).max().unwrap_or(Encoding::Bytes);
        let mut elements = Vec::with_capacity(pieces.clone().map(str::len).sum());
        pieces.for_each(|piece| unquote(piece, encoding, &mut elements));
        ExprKind::String(complete.then(|| elements.into()), encoding)
    }

    /// An expression, or a list in braces.
    pub(super) fn initializer(&mut self) -> Option<Expr> {
        if self.peek() != Kind::OpenBrace {
            return self.assignment();
        }
        let (start, closer) = (self.at, self.closer(self.at));
        let mut items = Vec::new();
        self.at += 1;
        while self.at < closer {
            items.push(self.nested(Self::list_item)?);
            // An unknown macro may bring its own comma, and any number of items.
            if !self.eat(Kind::Comma) && self.at < closer {
                (self.kind_before(self.at) == Kind::Directive
                    || self.peek() == Kind::Directive
                    || self.starts_line(self.at))
                .then_some(())?;
                items.push(self.unknown(self.at));
            }
        }
        self.expect(Kind::CloseBrace)?;
        Some(self.node(ExprKind::List(items), start, start))
    }

    fn list_item(&mut self) -> Option<Expr> {
        let (start, mut designators) = (self.at, Vec::new());
        loop {
            if self.eat(Kind::Dot) {
                designators.push(Designator::Member(self.token(self.at).word()?));
                self.at += 1;
            } else if self.peek() == Kind::OpenBracket
                && !(self.cpp
                    && matches!(self.kind(self.after_group(self.at)), Kind::OpenParen | Kind::OpenBrace))
            {
                self.at += 1;
                let first = self.nested(Self::conditional)?;
                let last =
                    if self.eat(Kind::Ellipsis) { Some(self.nested(Self::conditional)?) } else { None };
                self.expect(Kind::CloseBracket)?;
                designators.push(Designator::Index(first, last));
            } else if designators.is_empty() && self.kind(start + 1) == Kind::Colon {
                // GNU's old `name: value`.
                designators.push(Designator::Member(self.take_identifier()?));
                self.at += 1;
            } else if designators.is_empty() {
                return self.initializer();
            } else {
                self.eat(Kind::Assign);
                let value = Box::new(self.initializer()?);
                return Some(self.node(ExprKind::Designated(designators, value), start, start));
            }
            self.wrap()?;
        }
    }

    fn named_cast(&mut self) -> Option<ExprKind> {
        self.at += 1;
        let end = self.after_template(self.at)?;
        self.at += 1;
        let ty = self.type_name()?;
        self.at = end;
        self.expect(Kind::OpenParen)?;
        let operand = Box::new(self.expression()?);
        self.expect(Kind::CloseParen).map(|()| ExprKind::Cast(ty, operand))
    }

    fn generic(&mut self) -> Option<ExprKind> {
        self.at += 1;
        self.expect(Kind::OpenParen)?;
        let (subject, mut choices) = (Box::new(self.assignment()?), Vec::new());
        while self.eat(Kind::Comma) {
            let ty = if self.eat_keyword(Keyword::Default) { None } else { Some(self.type_name()?) };
            self.expect(Kind::Colon)?;
            choices.push((ty, self.assignment()?));
        }
        self.expect(Kind::CloseParen).map(|()| ExprKind::Generic(subject, choices))
    }

    pub(super) fn new_expression(&mut self) -> Option<ExprKind> {
        self.at += 1;
        let placement = if self.peek() == Kind::OpenParen { self.arguments()? } else { Vec::new() };
        let start = self.at;
        // In `new POINT(1, 2)`, the parentheses are no macro's.
        let mut ty = if self.starts_name(start) && self.kind(self.scan_name(start).1) == Kind::OpenParen {
            Arc::new(TypeExpr::Named(self.name(NameUse::Type)?))
        } else {
            self.specifiers(false)?.ty
        };
        while self.eat(Kind::Star) {
            self.wrap()?;
            ty = Arc::new(TypeExpr::Pointer(ty));
        }
        let mut dimensions = Vec::new();
        while self.eat(Kind::OpenBracket) {
            dimensions.push(self.expression()?);
            self.expect(Kind::CloseBracket)?;
            self.wrap()?;
        }
        let mut dimensions = dimensions.into_iter();
        let count = dimensions.next();
        let ty = dimensions.rfold(ty, |ty, count| Arc::new(TypeExpr::Array(ty, Some(count))));
        let initializer = self.declared_initializer()?;
        Some(ExprKind::New(Box::new(New { placement, ty, count, initializer })))
    }

    /// Also Apple's `^(parameters) { ... }`.
    fn lambda(&mut self) -> Option<ExprKind> {
        let (start, after_captures) = (self.at, self.step_over(self.at));
        let by_reference = (start..after_captures).any(|index| self.kind(index) == Kind::Amp);
        let mut open = after_captures;
        while self.kind(open) != Kind::OpenBrace {
            (!matches!(self.kind(open), Kind::Semicolon | Kind::CloseParen | Kind::End)
                && open < after_captures + 200)
                .then_some(())?;
            open = self.step_over(open);
        }
        let captured =
            if after_captures != start + 2 { self.locals_in(start..self.closer(open)) } else { Vec::new() };
        self.at = after_captures;
        let parameters = if self.peek() == Kind::OpenParen { self.parameter_list().0 } else { Vec::new() };
        let parameters = parameters.into_iter().map(|it| (self.declare_local(it.name), it)).collect();
        self.at = open;
        let body = self.block()?;
        if self.purpose != Purpose::Scan {
            return Some(ExprKind::Unknown);
        }
        // Only functions are lowered, so nothing would read it.
        self.result.unread.extend((!self.in_function && !body.is_empty()).then(|| self.span_from(start)));
        Some(ExprKind::Lambda(Box::new(Lambda { captured, by_reference, parameters, body })))
    }
}
