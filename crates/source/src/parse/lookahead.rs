//! Telling types from values, and declarations from expressions, when names may be undeclared.

use super::Parser;
use super::scope::Meaning;
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::naming::{is_annotation, is_capitals, looks_like_type};

/// How many annotations or `*`s are looked past.
const MAX_RUN: usize = 16;

impl Keyword {
    pub(super) fn is_type_word(self) -> bool {
        use Keyword::*;
        matches!(self, Void | Bool | Char | Short | Int | Long | Float | Double | Signed | Unsigned | Complex)
            || matches!(self, IntOfWidth(_) | IntOfPointer | Struct | Union | Class | Enum | Typeof | Auto)
    }

    pub(super) fn is_qualifier(self) -> bool {
        matches!(self, Keyword::Const | Keyword::Volatile | Keyword::Ignored | Keyword::Packed)
    }

    pub(super) fn is_specifier(self) -> bool {
        use Keyword::*;
        self.is_type_word()
            || self.is_qualifier()
            || matches!(self, Static | Extern | Typedef | Inline | Noreturn | Constexpr | Virtual | Friend)
            || matches!(self, IgnoredInCpp | Alignas)
    }
}

impl Parser<'_> {
    /// The index after a run of `*`, `&` and qualifiers.
    fn after_pointers(&self, start: usize) -> usize {
        let is_part = |index: &usize| match self.kind(*index) {
            Kind::Star => true,
            Kind::Amp | Kind::AndAnd => self.cpp,
            _ => self.token(*index).keyword.is_qualifier(),
        };
        start + (start..start + MAX_RUN).take_while(is_part).count()
    }

    /// Whether `(*name)(`, `(*name)[` or the like opens at the index.
    pub(super) fn is_pointer_declarator(&self, open: usize) -> bool {
        if self.kind(open) != Kind::OpenParen {
            return false;
        }
        // A calling convention, or the class of a pointer to a member, may come first.
        let mut star = open + 1 + usize::from(self.kind(open + 1) == Kind::Word);
        star += usize::from(self.kind(star) == Kind::Scope);
        (self.kind(star) == Kind::Star || (self.cpp && self.kind(star) == Kind::Amp))
            && (star == open + 1
                || self
                    .token(open + 1)
                    .word()
                    .is_some_and(|it| is_annotation(&it) || self.token(open + 1).keyword == Keyword::Ignored)
                || star == open + 3)
            && matches!(self.kind(self.after_group(open)), Kind::OpenParen | Kind::OpenBracket)
    }

    /// Whether a type surely starts here, where an expression could.
    pub(super) fn starts_type(&self, index: usize) -> bool {
        let keyword = self.token(index).keyword;
        if keyword == Keyword::Ignored {
            let after = (index..index + MAX_RUN).find(|&it| self.token(it).keyword != Keyword::Ignored);
            return after.is_some_and(|after| self.starts_type(after) || self.identifier(after).is_some());
        }
        if keyword.is_specifier() || keyword == Keyword::Attribute {
            let is_conversion = matches!(self.kind(index + 1), Kind::OpenParen | Kind::OpenBrace)
                && !matches!(
                    keyword,
                    Keyword::Typeof
                        | Keyword::Attribute
                        | Keyword::Struct
                        | Keyword::Union
                        | Keyword::Enum
                        | Keyword::Alignas
                );
            return !(self.cpp && is_conversion) || self.is_pointer_declarator(index + 1);
        }
        if !self.starts_name(index) {
            return false;
        }
        let (Some(word), end) = self.scan_name(index) else { return false };
        let after = self.after_pointers(end);
        let ends = matches!(self.kind(after), Kind::CloseParen | Kind::Comma);
        let unnamed_pointer =
            self.is_pointer_declarator(after) && self.kind(self.closer(after) - 1) == Kind::Star;
        if self.kind(end) == Kind::Word {
            // Two words in a row are no expression, unless they are macros among the pieces of a string.
            return self.is_type(word) != Some(false)
                && !self.is_string_piece(index)
                && !self.is_cast_macro(index)
                && !self.is_trailing_argument(end);
        }
        if (after > end && ends) || unnamed_pointer {
            return true;
        }
        if self.kind(end) == Kind::OpenParen && is_capitals(&word) {
            let group_end = self.after_group(end);
            let after = self.after_pointers(group_end);
            return after > group_end && self.kind(after) == Kind::CloseParen;
        }
        let is_abstract = ends || (self.kind(after) == Kind::OpenBracket && !self.is_member_name(word));
        is_abstract && self.is_type(word) == Some(true)
    }

    /// A built-in type such as `byte` may also name a member that this file doesn't declare.
    fn is_member_name(&self, word: weakspot_ir::Name) -> bool {
        self.cpp && self.meaning(word).is_none() && !looks_like_type(&word)
    }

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

    /// Whether the parenthesis at the index opens a cast.
    pub(super) fn is_cast(&self, open: usize) -> bool {
        if self.starts_type(open + 1) {
            return true;
        }
        if !self.starts_name(open + 1) {
            return false;
        }
        let (Some(word), end) = self.scan_name(open + 1) else { return false };
        if self.kind(end) != Kind::CloseParen || self.is_type(word) == Some(false) {
            return false;
        }
        match self.kind(end + 1) {
            Kind::Word | Kind::Number | Kind::String | Kind::Character | Kind::Tilde | Kind::Bang => true,
            Kind::OpenBrace => true,
            // `(function)(a, b)` is how a macro calls its argument.
            Kind::OpenParen => {
                !self.token(open).from_macro || self.token(open + 1).from_macro || looks_like_type(&word)
            }
            Kind::Increment | Kind::Decrement => self.kind(end + 2) == Kind::Word,
            Kind::Star | Kind::Amp | Kind::Minus | Kind::Plus => {
                looks_like_type(&word) || (!is_capitals(&word) && !self.token(end + 2).after_space)
            }
            _ => false,
        }
    }

    /// Whether the statement at the index is a declaration.
    pub(super) fn starts_declaration(&self, index: usize) -> bool {
        let token = self.token(index);
        if token.keyword != Keyword::None {
            return self.starts_type(index);
        }
        if !self.starts_name(index) {
            return false;
        }
        let (Some(word), end) = self.scan_name(index) else { return false };
        let is_local = matches!(self.meaning(word), Some(Meaning::Local(_))) && end == index + 1;
        match self.kind(end) {
            Kind::Word => !self.is_lone_macro(index),
            Kind::Star | Kind::Amp | Kind::AndAnd => !is_local && self.is_variable(self.after_pointers(end)),
            Kind::OpenParen if self.is_pointer_declarator(end) => {
                self.is_type(word) != Some(false) && !self.is_local(end + 2)
            }
            Kind::OpenParen if is_annotation(&word) => {
                let after = self.after_group(end);
                let name = self.after_pointers(after);
                let declares = self.token(after).keyword.is_specifier()
                    || (self.is_variable(name)
                        && !self.is_local(name)
                        && self.kind(name + 1) != Kind::OpenParen);
                declares && !self.starts_line(after)
            }
            _ => false,
        }
    }

    fn is_local(&self, index: usize) -> bool {
        self.identifier(index).is_some_and(|word| matches!(self.meaning(word), Some(Meaning::Local(_))))
    }

    /// Whether what follows a type and its `*`s at the index reads as a declared variable.
    fn is_variable(&self, index: usize) -> bool {
        use Kind::*;
        let follower = self.kind(index + 1);
        self.is_pointer_declarator(index)
            || (self.identifier(index).is_some()
                && (matches!(
                    follower,
                    Semicolon | Assign | Comma | OpenBracket | OpenParen | Word | Colon | Star
                ) || (self.cpp && follower == OpenBrace)))
    }

    /// Whether a condition declares a variable, as in `if (T *p = find())`.
    pub(super) fn starts_condition_declaration(&self, index: usize) -> bool {
        let mut rest = (index..index + MAX_RUN).take_while(|&it| {
            !matches!(self.kind(it), Kind::OpenParen | Kind::CloseParen | Kind::AndAnd | Kind::Semicolon)
        });
        self.cpp && rest.any(|it| self.kind(it) == Kind::Assign) && self.starts_declaration(index)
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
            _ => has_type,
        }
    }

    /// Of two words that both look like macros, the second is the name unless it is a familiar attribute.
    fn is_better_name(&self, index: usize, word: &str) -> bool {
        self.token(index).keyword == Keyword::None
            && !crate::naming::mentions(word, &["unused", "attr", "align", "packed", "section", "_at_"])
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
        let takes_number =
            self.is_word(index, &["interrupt", "using"]) && self.kind_before(index) != Kind::Word;
        let stands_alone = self.is_word(index, &["reentrant", "small", "large", "compact", "critical"])
            && self.kind_before(index) == Kind::CloseParen;
        (takes_number && !self.cpp)
            || stands_alone
            || (self.cpp && self.is_word(index, &["override", "final", "noexcept"]))
    }
}
