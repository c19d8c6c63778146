//! Structs, unions, classes and enums.

use std::sync::Arc;

use ustr::UstrMap;
use weakspot_ir::Name;

use super::Parser;
use super::item::Sink;
use super::name::NameUse;
use crate::index::{Entity, qualify};
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::naming::{is_annotation, mentions};
use crate::syntax::{Attributes, Enum, Expr, Path, Record, TypeExpr};

impl Parser<'_> {
    /// Reads the attributes and the name after `struct` or `enum`.
    fn tag(&mut self, attributes: &mut Attributes) -> Option<Option<Path>> {
        loop {
            if self.attribute(attributes) {
                continue;
            }
            let after = self.after_parentheses(self.at + 1);
            let opens_body = |index| {
                matches!(self.kind(index), Kind::OpenBrace) || (self.cpp && self.kind(index) == Kind::Colon)
            };
            let is_macro = self.identifier(self.at).is_some_and(|word| {
                let before_name = self.identifier(after).is_some()
                    && !self.is_word(after, &["final"])
                    && opens_body(after + 1);
                is_annotation(&word)
                    && (before_name
                        || (opens_body(after) && (after > self.at + 1 || mentions(&word, &["packed"]))))
            });
            if !is_macro {
                break;
            }
            self.annotation(attributes);
        }
        let path = if self.starts_name(self.at) { Some(self.name(NameUse::Type)?) } else { None };
        self.at += usize::from(
            self.cpp && self.is_word(self.at, &["final"]) && self.kind(self.at + 1) != Kind::Semicolon,
        );
        Some(path)
    }

    /// Reads the attributes after a body.
    fn after_body(&mut self, attributes: &mut Attributes) {
        loop {
            if self
                .identifier(self.at)
                .is_some_and(|word| is_annotation(&word) && mentions(&word, &["packed"]))
            {
                self.annotation(attributes);
            } else if !self.attribute(attributes) {
                break;
            }
        }
        // In `} ALIGNED name;` or `} name ALIGNED;`, an unknown macro may change the layout.
        attributes.uncertain |= self.peek() == Kind::Word
            && self.keyword() == Keyword::None
            && matches!(self.kind(self.at + 1), Kind::Word | Kind::OpenParen)
            && (self.at..self.at + 2).any(|it| self.identifier(it).is_some_and(|word| is_annotation(&word)));
    }

    pub(super) fn record(&mut self, packed: bool) -> Option<TypeExpr> {
        let (start, is_union) = (self.at, self.keyword() == Keyword::Union);
        self.at += 1;
        let mut attributes = Attributes { packed, ..Attributes::default() };
        let path = self.tag(&mut attributes)?;
        let bases = if self.cpp && self.peek() == Kind::Colon { self.bases()? } else { Vec::new() };
        if self.cpp
            && let Some(path) = &path
        {
            self.note_type(path.name);
        }
        if self.peek() != Kind::OpenBrace {
            return Some(TypeExpr::RecordTag(path?));
        }
        let scope = path
            .as_ref()
            .and_then(|it| it.qualifier)
            .map_or(self.within, |it| Some(qualify(self.within, it)));
        let full_name = path.as_ref().map(|path| qualify(scope, path.name));
        let (open, mut members) = (self.at, Vec::new());
        self.at += 1;
        let mut body =
            |this: &mut Self| this.declarations(this.closer(open), &mut Sink::Members(&mut members));
        if self.cpp {
            self.scoped(|this| this.in_scope(full_name.or(this.within), true, body));
        } else {
            body(self);
        }
        self.at = self.after_group(open);
        self.after_body(&mut attributes);
        let packs = &self.packs[..self.packs.partition_point(|&(at, _)| at <= open + 1)];
        let pack = packs.last().and_then(|&(_, pack)| pack);
        let mut methods = UstrMap::<Vec<_>>::default();
        for method in members.extract_if(.., |member| member.signature().is_some()) {
            methods.entry(method.name.unwrap_or_default()).or_default().push(method);
        }
        let record = Arc::new(Record { full_name, is_union, bases, members, methods, pack, attributes });
        if let Some(path) = path {
            let fingerprint = self.fingerprint(start..self.at);
            self.record_entry(path.name, scope, Entity::Record(record.clone()), fingerprint);
        }
        Some(TypeExpr::Record(record))
    }

    fn bases(&mut self) -> Option<Vec<Path>> {
        let mut bases = Vec::new();
        while self.eat(Kind::Colon) || self.eat(Kind::Comma) {
            while matches!(self.keyword(), Keyword::Access | Keyword::Virtual) {
                self.at += 1;
            }
            bases.push(self.name(NameUse::Type)?);
            self.eat(Kind::Ellipsis);
        }
        Some(bases)
    }

    pub(super) fn enumeration(&mut self) -> Option<TypeExpr> {
        let start = self.at;
        self.at += 1;
        let is_scoped = self.eat_keyword(Keyword::Class) || self.eat_keyword(Keyword::Struct);
        let mut attributes = Attributes::default();
        let path = self.tag(&mut attributes)?;
        let has_base = self.peek() == Kind::Colon && self.kind(self.at + 1) != Kind::Number;
        let underlying =
            if has_base && self.eat(Kind::Colon) { Some(self.specifiers(false)?.ty) } else { None };
        if self.peek() != Kind::OpenBrace {
            return Some(TypeExpr::EnumTag(path?));
        }
        let own_scope = path.as_ref().filter(|_| self.cpp).map(|path| qualify(self.within, path.name));
        let enumerators = self.in_scope(own_scope.or(self.within), self.in_class, Self::enumerators);
        self.after_body(&mut attributes);
        let definition = Arc::new(Enum { underlying, enumerators, packed: attributes.packed });
        let fingerprint = self.fingerprint(start..self.at);
        for (index, &(name, _)) in definition.enumerators.iter().enumerate() {
            let entity = Entity::Enumerator(definition.clone(), index);
            if own_scope.is_some() {
                self.record_entry(name, own_scope, entity.clone(), fingerprint);
            }
            if !is_scoped {
                self.record_entry(name, self.within, entity, fingerprint);
            }
        }
        if let Some(path) = path {
            self.record_entry(path.name, self.within, Entity::Enum(definition.clone()), fingerprint);
        }
        Some(TypeExpr::Enum(definition))
    }

    fn enumerators(&mut self) -> Vec<(Name, Option<Expr>)> {
        let (closer, end) = (self.closer(self.at), self.after_group(self.at));
        let (mut enumerators, mut after_unknown) = (Vec::new(), false);
        self.at += 1;
        while self.at < closer {
            let start = self.at;
            let name = self.take_identifier().filter(|_| self.peek() != Kind::OpenParen);
            while name.is_some() && self.attribute(&mut Attributes::default()) {}
            let value = if name.is_some() && self.eat(Kind::Assign) {
                self.assignment().map(Some)
            } else {
                Some(None)
            };
            match (name, value) {
                (Some(name), Some(value)) if self.at == closer || self.eat(Kind::Comma) => {
                    let unknown = after_unknown.then(|| self.unknown(start));
                    enumerators.push((name, value.or(unknown)));
                    after_unknown = false;
                }
                _ => (self.at, after_unknown) = (self.after_parentheses(self.step_over(start)), true),
            }
        }
        self.at = end;
        enumerators
    }
}
