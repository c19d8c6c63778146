//! Telling types from values, and declarations from expressions, when names may be undeclared.

use weakspot_ir::Name;

use super::Parser;
use super::scope::Meaning;
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::naming::{is_annotation, is_capitals, looks_like_type};

/// How many annotations or `*`s are looked past.
pub const MAX_RUN: usize = 16;

impl Keyword {
    pub(super) fn is_type_word(self) -> bool {
        use Keyword::*;
        matches!(self, Void | Bool | Char | Short | Int | Long | Float | Double | Signed | Unsigned | Complex)
            || matches!(self, IntOfWidth(_) | IntOfPointer | Struct | Union | Class | Enum | Typeof | Auto)
    }

    pub(super) fn is_qualifier(self) -> bool {
        matches!(
            self,
            Keyword::Const | Keyword::Volatile | Keyword::Ignored | Keyword::Packed | Keyword::Unshared
        )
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
                        | Keyword::Unshared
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
    fn is_member_name(&self, word: Name) -> bool {
        self.cpp && self.meaning(word).is_none() && !looks_like_type(&word)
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
                let is_pointer_cast =
                    matches!(self.kind(end + 1), Kind::Star | Kind::Amp) && !self.token(open).from_macro;
                looks_like_type(&word)
                    || ((is_pointer_cast || !is_capitals(&word)) && !self.token(end + 2).after_space)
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

    pub(super) fn is_local(&self, index: usize) -> bool {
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
}
