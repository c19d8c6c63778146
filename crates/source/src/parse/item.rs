//! Sequences of declarations: files, namespaces and the bodies of records.

use std::sync::Arc;

use super::Parser;
use super::name::NameUse;
use super::scope::Meaning;
use crate::index::{Region, qualify};
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::syntax::{Declaration, LocalId, TypeExpr};
use crate::token::{Span, Token};

/// How many words and groups are searched for the head of a function.
const LONGEST_HEAD: usize = 48;

/// Where declared things go.
pub enum Sink<'s> {
    File,
    Members(&'s mut Vec<Arc<Declaration>>),
    Locals(&'s mut Vec<(LocalId, Declaration)>),
}

impl Sink<'_> {
    /// Notes something that wasn't understood, which in a record may be members.
    pub fn add_unknown(&mut self, span: Span) {
        if let Sink::Members(members) = self {
            members.push(Arc::new(Declaration::new(None, Arc::new(TypeExpr::Auto), span)));
        }
    }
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
        } else if self.kind(start) == Kind::OpenBracket
            || self.kind(start) != Kind::Word && self.step_over(start) == start + 1
        {
            self.at = start + 1;
        } else if let Some(definition) = self.definition_on_next_line(start, end) {
            self.at = definition;
        } else {
            self.recover(start, end);
        }
        let is_code = |token: &Token| {
            matches!(token.keyword, Keyword::Return | Keyword::If | Keyword::For | Keyword::While)
        };
        let has_body =
            |index| self.kind(index) == Kind::CloseParen && self.kind(index + 1) == Kind::OpenBrace;
        let is_record = (start..self.at)
            .any(|it| matches!(self.token(it).keyword, Keyword::Struct | Keyword::Union | Keyword::Class));
        let ends_block = |index| {
            !is_record
                && self.kind(index) == Kind::Semicolon
                && self.kind(index + 1) == Kind::CloseBrace
                && index + 1 < self.at
        };
        if (start..self.at).any(|index| is_code(self.token(index)) || has_body(index) || ends_block(index)) {
            self.result.unread.push(self.span_from(start));
        }
        sink.add_unknown(self.span_from(start));
    }

    /// Stray text on a line of its own must not cost the function after it.
    fn definition_on_next_line(&self, start: usize, end: usize) -> Option<usize> {
        let parts = std::iter::successors(Some(start), |&index| Some(self.step_over(index)));
        let mut parts =
            parts.take(LONGEST_HEAD).take_while(|&index| index < end && self.kind(index) != Kind::Semicolon);
        let next_line = parts.by_ref().skip(1).find(|&index| self.starts_line(index))?;
        let body = parts.find(|&index| self.kind(index) == Kind::OpenBrace)?;
        (self.kind(next_line) == Kind::Word && self.kind_before(body) == Kind::CloseParen)
            .then_some(next_line)
    }

    fn item(&mut self, sink: &mut Sink) -> Option<()> {
        match (self.peek(), self.keyword()) {
            (Kind::Semicolon | Kind::CloseBrace | Kind::BranchEnd, _) => self.at += 1,
            (Kind::BranchStart, _) => {
                let outer = self.contradicts_file;
                self.contradicts_file |= self.token(self.at).text.is_some();
                self.in_region(Region::Unchosen(self.range(self.at)), Self::enclosed_items);
                self.contradicts_file = outer;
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
            // A whole function may be written in assembly.
            (_, Keyword::Asm) => self.recover(self.at, self.tokens.len() - 1),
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
            this.declare_template_parameters(open, end);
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

    fn declare_template_parameters(&mut self, open: usize, end: usize) {
        let (mut index, mut is_type) = (open + 1, false);
        while index < end {
            is_type |= matches!(self.token(index).keyword, Keyword::Class | Keyword::IgnoredInCpp);
            let is_last_word = matches!(self.kind(index + 1), Kind::Comma | Kind::Assign) || index + 2 == end;
            let is_default = matches!(self.kind_before(index), Kind::Assign | Kind::Scope);
            if let Some(name) = self.identifier(index).filter(|_| is_last_word && !is_default) {
                self.declare(name, if is_type { Meaning::TemplateType } else { Meaning::TemplateValue });
            }
            is_type &= self.kind(index) != Kind::Comma;
            index = self.after_template(index).unwrap_or(self.step_over(index));
        }
    }
}
