//! The words before a declarator: storage, qualifiers, attributes and the base type.

use std::sync::Arc;

use super::Parser;
use super::attributes::note_annotation;
use super::name::NameUse;
use super::scope::Meaning;
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::naming::{is_annotation, looks_like_type, mentions};
use crate::syntax::{Attributes, FloatSize, IntegerSize, Storage, TypeExpr, TypeRef};

pub struct Specifiers {
    pub ty: TypeRef,
    /// A type is written. Otherwise it is `int`, or a constructor follows.
    pub has_type: bool,
    pub storage: Storage,
    pub attributes: Attributes,
    pub constexpr: bool,
    pub friend: bool,
}

/// The keywords of a basic type, which come in any order.
#[derive(Default)]
struct BasicWords {
    main: Option<Keyword>,
    signed: Option<bool>,
    short: bool,
    longs: u8,
    complex: bool,
}

impl BasicWords {
    fn add(&mut self, keyword: Keyword) {
        match keyword {
            Keyword::Signed | Keyword::Unsigned => self.signed = Some(keyword == Keyword::Signed),
            Keyword::Short => self.short = true,
            Keyword::Long => self.longs = self.longs.saturating_add(1),
            Keyword::Complex => self.complex = true,
            _ => self.main = Some(keyword),
        }
    }

    fn is_empty(&self) -> bool {
        self.main.is_none() && self.signed.is_none() && !self.short && self.longs == 0
    }

    fn ty(&self) -> TypeExpr {
        let size = match self.main {
            _ if self.complex => return TypeExpr::Opaque("_Complex".into()),
            Some(Keyword::Void) => return TypeExpr::Void,
            Some(Keyword::Bool) => return TypeExpr::Bool,
            Some(Keyword::Float) => return TypeExpr::Float(FloatSize::Float),
            Some(Keyword::Double) if self.longs > 0 => return TypeExpr::Float(FloatSize::LongDouble),
            Some(Keyword::Double) => return TypeExpr::Float(FloatSize::Double),
            Some(Keyword::Char) => IntegerSize::Char,
            Some(Keyword::IntOfWidth(bits)) => IntegerSize::Bits(bits),
            Some(Keyword::IntOfPointer) => IntegerSize::Pointer,
            _ if self.short => IntegerSize::Short,
            _ => [IntegerSize::Int, IntegerSize::Long, IntegerSize::LongLong][usize::from(self.longs.min(2))],
        };
        TypeExpr::Integer { size, signed: self.signed }
    }
}

/// How surely a word is the type, when several could be and the others are unknown macros.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    Auto,
    Annotation,
    Undeclared,
    Declared,
}

pub fn qualified(inner: TypeRef, constant: bool, volatile: bool) -> TypeRef {
    if constant || volatile { Arc::new(TypeExpr::Qualified { constant, volatile, inner }) } else { inner }
}

impl Parser<'_> {
    /// `named` says that a declared name may follow, which it doesn't in a cast.
    pub(super) fn specifiers(&mut self, named: bool) -> Option<Specifiers> {
        let (mut basic, mut other) = (BasicWords::default(), None::<(Certainty, TypeExpr)>);
        let mut unshared = false;
        let (mut storage, mut attributes) = (Storage::None, Attributes::default());
        let (mut constant, mut volatile, mut constexpr, mut friend) = (false, false, false, false);
        loop {
            let keyword = self.keyword();
            let has_type = other.is_some() || !basic.is_empty();
            let candidate = match keyword {
                Keyword::Struct | Keyword::Union | Keyword::Class => {
                    (Certainty::Declared, self.nested(|this| this.record(attributes.packed))?)
                }
                Keyword::Enum => (Certainty::Declared, self.nested(Self::enumeration)?),
                Keyword::Typeof => (Certainty::Declared, self.type_of()?),
                Keyword::Unshared if self.kind(self.at + 1) == Kind::OpenParen => {
                    self.at = self.after_group(self.at + 1);
                    (Certainty::Declared, TypeExpr::Opaque("_Atomic".into()))
                }
                Keyword::Auto => {
                    self.at += 1;
                    (Certainty::Auto, TypeExpr::Auto)
                }
                _ if self.attribute(&mut attributes) => continue,
                // Cosmic's `@interrupt`.
                _ if self.peek() == Kind::At && self.kind(self.at + 1) == Kind::Word && !has_type => {
                    self.at += 2;
                    continue;
                }
                Keyword::None
                    if self.starts_name(self.at) && !(named && self.is_declared_name(self.at, has_type)) =>
                {
                    self.type_word(has_type)?
                }
                _ if keyword.is_specifier() => {
                    match keyword {
                        Keyword::Const => constant = true,
                        Keyword::Unshared => unshared = true,
                        Keyword::Volatile => volatile = true,
                        Keyword::Constexpr => constexpr = true,
                        Keyword::Friend => friend = true,
                        Keyword::Virtual => attributes.is_virtual = true,
                        Keyword::Static => storage = Storage::Static,
                        Keyword::Extern => storage = Storage::Extern,
                        Keyword::Typedef => storage = Storage::Typedef,
                        _ if keyword.is_type_word() => basic.add(keyword),
                        _ => {}
                    }
                    self.at += 1;
                    // `extern "C"`
                    self.eat(Kind::String);
                    continue;
                }
                _ => break,
            };
            // A type's own annotations come before it more often than after; a memory space comes after.
            let replaces = |best: &Certainty| {
                candidate.0 > *best || candidate.0 == Certainty::Annotation && *best == candidate.0
            };
            let loser = if other.as_ref().is_none_or(|(best, _)| replaces(best)) {
                other.replace(candidate)
            } else {
                Some(candidate)
            };
            discard(loser, &mut attributes);
        }
        let has_type = other.is_some() || !basic.is_empty();
        let ty = match other {
            Some((certainty, ty)) if basic.is_empty() => self.chosen_type(certainty, ty),
            // In `unsigned LONG_LONG x`, the macro is a part of the type.
            Some((Certainty::Annotation, TypeExpr::Named(path)))
                if basic.main.is_none() && mentions(&path.name, &["int", "long", "char"]) =>
            {
                TypeExpr::Opaque(path.name)
            }
            None if !has_type && self.cpp => TypeExpr::Auto,
            loser => {
                discard(loser, &mut attributes);
                basic.ty()
            }
        };
        // No rule reasons about a counter of unknown type. Arrays and pointers keep their element's size.
        let is_counter =
            unshared && self.identifier(self.at).is_some() && self.kind(self.at + 1) != Kind::OpenBracket;
        let ty = if is_counter && !matches!(ty, TypeExpr::Record(_) | TypeExpr::RecordTag(_)) {
            TypeExpr::Opaque("_Atomic".into())
        } else {
            ty
        };
        let ty = qualified(Arc::new(ty), constant, volatile);
        Some(Specifiers { ty, has_type, storage, attributes, constexpr, friend })
    }

    fn chosen_type(&mut self, certainty: Certainty, ty: TypeExpr) -> TypeExpr {
        if let TypeExpr::Named(path) | TypeExpr::RecordTag(path) | TypeExpr::EnumTag(path) = &ty {
            self.result.type_names.push(path.name);
        }
        let TypeExpr::Named(path) = &ty else { return ty };
        if self.meaning(path.name) == Some(Meaning::TemplateType)
            || path.qualifier.is_some_and(|it| self.meaning(it) == Some(Meaning::TemplateType))
        {
            return TypeExpr::Opaque(path.name);
        }
        // A name in a template's arguments is as likely a constant.
        if certainty != Certainty::Declared
            && !matches!(self.peek(), Kind::Comma | Kind::Greater | Kind::CloseParen)
        {
            self.note_type(path.name);
        }
        ty
    }

    /// Reads a name that is a type or an annotation.
    fn type_word(&mut self, has_type: bool) -> Option<(Certainty, TypeExpr)> {
        let path = self.name(NameUse::Type)?;
        let is_macro = is_annotation(&path.name);
        let has_arguments = self.peek() == Kind::OpenParen
            && is_macro
            && !self.is_pointer_declarator(self.at)
            && self.kind(self.after_group(self.at)) != Kind::OpenParen
            && self.is_type(path.name) != Some(true);
        if has_arguments {
            let (open, end) = (self.at, self.after_group(self.at));
            // `EXPORT(int *) f(void)`
            let wraps_type = !has_type
                && mentions(
                    &path.name,
                    &["public", "export", "api", "extern", "local", "global", "methoddef"],
                );
            self.at = open + 1;
            let inner = if wraps_type && self.starts_type(self.at) { self.type_name() } else { None };
            self.at = end;
            let ty = inner.map_or(TypeExpr::Opaque(path.name), |inner| TypeExpr::Qualified {
                constant: false,
                volatile: false,
                inner,
            });
            return Some((Certainty::Annotation, ty));
        }
        let certainty = match self.is_type(path.name) {
            Some(true)
                if !is_macro
                    || self.meaning(path.name).is_none()
                    || self.result.index.contains_key(&path.name) =>
            {
                Certainty::Declared
            }
            _ if looks_like_type(&path.name) || path.qualifier.is_some() => Certainty::Declared,
            _ if is_macro || mentions(&path.name, &["autofree", "export"]) => Certainty::Annotation,
            _ => Certainty::Undeclared,
        };
        Some((certainty, TypeExpr::Named(path)))
    }

    fn type_of(&mut self) -> Option<TypeExpr> {
        self.at += 1;
        self.expect(Kind::OpenParen)?;
        let operand = if self.starts_type(self.at) { self.type_operand() } else { self.expression() }?;
        self.expect(Kind::CloseParen)?;
        Some(TypeExpr::Typeof(operand))
    }
}

/// A word that lost to a likelier type was an annotation.
fn discard(loser: Option<(Certainty, TypeExpr)>, attributes: &mut Attributes) {
    match loser {
        Some((_, TypeExpr::Named(path))) => note_annotation(&path.name, attributes),
        Some((_, TypeExpr::Opaque(name))) => note_annotation(&name, attributes),
        _ => {}
    }
}
