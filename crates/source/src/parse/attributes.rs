//! Attributes, and unknown macros that stand for them.

use std::sync::Arc;

use super::Parser;
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::naming::{is_annotation, mentions};
use crate::syntax::Attributes;

impl Parser<'_> {
    pub(super) fn at_standard_attribute(&self) -> bool {
        self.peek() == Kind::OpenBracket && self.kind(self.at + 1) == Kind::OpenBracket
    }

    /// Reads one attribute, if there is one.
    pub(super) fn attribute(&mut self, attributes: &mut Attributes) -> bool {
        let start = self.at;
        let end = match self.keyword() {
            // SDCC's `__at 0x80`.
            Keyword::Attribute if self.kind(start + 1) == Kind::Number => start + 2,
            Keyword::Attribute | Keyword::Alignas => self.after_parentheses(start + 1),
            Keyword::Packed | Keyword::Noreturn | Keyword::Ignored => start + 1,
            _ if self.at_standard_attribute() => self.after_group(start),
            _ => return false,
        };
        let mut index = start;
        while index < end {
            let word = self.token(index).word();
            index += 1;
            match word.map_or("", |it| it.as_str()).trim_matches('_') {
                "noreturn" | "Noreturn" | "dead" | "dead2" => attributes.never_returns = true,
                "packed" | "PACKED" => attributes.packed = true,
                "mode" | "vector_size" => attributes.uncertain = true,
                "cleanup" => {
                    attributes.cleanup = self.identifier(index + 1).map(|it| Box::new(self.path(it)))
                }
                "aligned" | "align" | "alignas" | "Alignas" => {
                    (self.at, index) = (index, self.after_parentheses(index));
                    attributes.aligned =
                        self.eat(Kind::OpenParen).then(|| self.argument()).flatten().map(Arc::new);
                    attributes.uncertain |= attributes.aligned.is_none();
                }
                _ => {}
            }
        }
        self.at = end;
        true
    }

    /// Passes over an unknown macro and its arguments, taking from its name what it may mean.
    pub(super) fn annotation(&mut self, attributes: &mut Attributes) {
        let word = self.token(self.at).spelling(self.source);
        self.at += 1;
        if !self.is_pointer_declarator(self.at) {
            self.at = self.after_parentheses(self.at);
        }
        note_annotation(word, attributes);
    }

    /// Reads what may follow a declarator.
    pub(super) fn trailing_attributes(&mut self, attributes: &mut Attributes) {
        loop {
            let is_placement = self.peek() == Kind::At || self.is_word(self.at, &["_at_", "__interrupt"]);
            if is_placement || self.is_trailing_word(self.at) {
                attributes.is_virtual |= self.is_word(self.at, &["override"]);
                let takes_operand = is_placement || self.is_word(self.at, &["interrupt", "using"]);
                self.at += 1;
                if self.peek() == Kind::OpenParen
                    || (takes_operand && matches!(self.peek(), Kind::Number | Kind::String | Kind::Word))
                {
                    self.at = self.step_over(self.at);
                }
            } else if matches!(self.keyword(), Keyword::Asm | Keyword::Throw) {
                self.at = self.after_parentheses(self.at + 1);
            } else if self.identifier(self.at).is_some_and(|word| is_annotation(&word))
                && !self.starts_next_item()
            {
                self.annotation(attributes);
                // SDCC's `__interrupt 4 __using 1`.
                self.eat(Kind::Number);
            } else if !self.attribute(attributes) {
                return;
            }
        }
    }

    /// After a macro's use with no semicolon, whether the word here belongs to the next declaration.
    fn starts_next_item(&self) -> bool {
        let after = self.after_parentheses(self.at + 1);
        let is_plain_word = self.token(after).word().is_some_and(|word| !is_annotation(&word));
        self.starts_line(self.at) && (is_plain_word || self.kind(after) == Kind::Star)
    }
}

pub fn note_annotation(word: &str, attributes: &mut Attributes) {
    attributes.never_returns |= mentions(word, &["noreturn", "no_return"]);
    attributes.released |=
        mentions(word, &["autofree", "autoptr", "auto_free", "cleanup"]) || word == "__free";
    if mentions(word, &["packed"]) {
        attributes.packed = true;
    } else {
        attributes.uncertain = true;
    }
}
