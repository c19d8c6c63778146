//! What an undeclared word is, from the words around it: a declared name, or a macro of some kind.

use super::Parser;
use super::lookahead::MAX_RUN;
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::naming::{is_annotation, is_capitals, mentions};

impl Parser<'_> {
    /// Whether the word at the index is an unknown macro that adds an argument with its own comma.
    pub(super) fn is_trailing_argument(&self, index: usize) -> bool {
        matches!(self.kind(index + 1), Kind::Comma | Kind::CloseParen)
            && self.identifier(index).is_some_and(|word| is_capitals(&word) && self.is_type(word).is_none())
    }

    /// Whether the word at the index is an unknown macro that casts the operand after it, as `BAD_CAST` does.
    pub(super) fn is_cast_macro(&self, index: usize) -> bool {
        let Some(word) = self.identifier(index).filter(|word| is_capitals(word)) else { return false };
        let is_operand = || match self.kind(index + 2) {
            Kind::String => false,
            Kind::OpenParen => self.identifier(index + 1).is_some_and(|next| !is_annotation(&next)),
            _ => self.is_local(index + 1),
        };
        match self.kind(index + 1) {
            Kind::Word => {
                word.ends_with("CAST")
                    || (self.is_type(word).is_none() && is_operand() && !self.starts_line(index + 1))
            }
            kind => word.ends_with("_CAST") && matches!(kind, Kind::String | Kind::Amp | Kind::Star),
        }
    }

    /// Whether the word at the index is a macro that a string literal follows.
    pub(super) fn is_string_piece(&self, mut index: usize) -> bool {
        for _ in 0..MAX_RUN {
            if self.identifier(index).is_none() {
                break;
            }
            let is_macro = self.identifier(index).is_some_and(|word| is_annotation(&word));
            index = if is_macro { self.after_parentheses(index + 1) } else { index + 1 };
        }
        self.kind(index) == Kind::String
    }

    /// Whether the word at the index is a macro that makes a whole statement, with no semicolon.
    pub(super) fn is_lone_macro(&self, index: usize) -> bool {
        let Some(word) = self.identifier(index) else { return false };
        let next = self.token(index + 1);
        if next.keyword != Keyword::None {
            return !next.keyword.is_specifier()
                && !matches!(next.keyword, Keyword::Attribute | Keyword::Operator);
        }
        let is_use = match self.kind(index + 2) {
            Kind::Arrow | Kind::Dot | Kind::Increment => true,
            kind => (kind == Kind::OpenParen || self.is_local(index + 1)) && self.starts_line(index + 1),
        };
        is_use && self.is_type(word).is_none()
    }

    /// Whether the name at the index is the one being declared, and not a type or an annotation before it.
    pub(super) fn is_declared_name(&self, index: usize, has_type: bool) -> bool {
        let (word, end) = self.scan_name(index);
        let Some(word) = word else { return true };
        let next = self.token(end);
        match next.kind {
            Kind::Star | Kind::Amp | Kind::AndAnd => false,
            Kind::OpenParen if self.is_pointer_declarator(end) => false,
            Kind::OpenParen
                if is_annotation(&word) && self.declarator_follows(self.after_group(end), true) =>
            {
                false
            }
            // `size_t (name)(...)`
            Kind::OpenParen => has_type || self.kind(self.after_group(end)) != Kind::OpenParen,
            Kind::Word if !has_type => false,
            Kind::Word if is_annotation(&word) => {
                !self.declarator_follows(end, false)
                    && next.word().is_none_or(|it| !self.is_better_name(end, &it))
            }
            Kind::Word => {
                let is_memory_space = self
                    .is_word(index, &["xdata", "idata", "pdata", "bdata", "far", "near"])
                    && self.identifier(end).is_some_and(|it| !it.contains("UNUSED"));
                !(is_memory_space
                    || self.declarator_follows(end, false)
                    || self.kind(end + 1) == Kind::OpenBracket)
            }
            // Old C lets `int` go unsaid.
            Kind::Assign | Kind::Semicolon | Kind::Comma
                if !self.cpp && self.is_word(index.wrapping_sub(1), &["static", "register", "extern"]) =>
            {
                true
            }
            _ => has_type,
        }
    }

    /// Of two words that both look like macros, the second is the name unless it is a familiar attribute.
    fn is_better_name(&self, index: usize, word: &str) -> bool {
        self.token(index).keyword == Keyword::None
            && !mentions(word, &["unused", "attr", "align", "packed", "section", "_at_"])
    }

    /// Whether, past any annotations at the index, there is more of a type or a likely name.
    fn declarator_follows(&self, mut index: usize, after_macro_call: bool) -> bool {
        for skipped in 0..MAX_RUN {
            let token = self.token(index);
            match token.word() {
                None => {
                    return matches!(token.kind, Kind::Star | Kind::Amp) && (skipped > 0 || after_macro_call);
                }
                Some(word) => match token.keyword {
                    Keyword::None if self.is_trailing_word(index) => return false,
                    Keyword::None if !is_annotation(&word) => return true,
                    Keyword::Attribute | Keyword::Asm | Keyword::None => {
                        index = self.after_parentheses(index + 1)
                    }
                    Keyword::Const | Keyword::Ignored | Keyword::Packed | Keyword::Noreturn => index += 1,
                    keyword => return keyword.is_specifier() || keyword == Keyword::Operator,
                },
            }
        }
        false
    }

    /// A word that C++ or Keil puts after a function's parameters.
    pub(super) fn is_trailing_word(&self, index: usize) -> bool {
        let takes_number = self.is_word(index, &["interrupt", "using"])
            && (self.kind_before(index) != Kind::Word || self.kind(index + 1) == Kind::Number);
        let stands_alone = self.is_word(index, &["reentrant", "small", "large", "compact", "critical"])
            && self.kind_before(index) == Kind::CloseParen;
        (takes_number && !self.cpp)
            || stands_alone
            || (self.cpp && self.is_word(index, &["override", "final", "noexcept"]))
    }
}
