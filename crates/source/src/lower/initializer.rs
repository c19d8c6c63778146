//! Initialisers, with designators and braces left out.

use weakspot_ir::{Op, Operand};

use super::Lowerer;
use super::access::{Site, Term, Value};
use super::lookup::Sought;
use super::types::{Count, Shape, Ty};
use crate::naming::is_capitals;
use crate::syntax::{Designator, Expr, ExprKind};

/// A local table with more items than this is given unknown contents, which is cheaper to analyse.
const MAX_LOCAL_ITEMS: usize = 128;

/// The items of a list that are still to be placed.
struct Items<'a> {
    rest: &'a [Expr],
    /// How many of the first item's designators have been followed.
    followed: usize,
}

impl<'a> Items<'a> {
    fn designator(&self) -> Option<&'a Designator> {
        match &self.rest.first()?.kind {
            ExprKind::Designated(designators, _) => designators.get(self.followed),
            _ => None,
        }
    }

    fn peek(&self) -> Option<&'a Expr> {
        self.rest.first().map(|item| match &item.kind {
            ExprKind::Designated(_, value) => value,
            _ => item,
        })
    }

    fn next(&mut self) -> Option<&'a Expr> {
        let item = self.peek()?;
        (self.rest, self.followed) = (&self.rest[1..], 0);
        Some(item)
    }

    /// Whether the next item's designators start from the enclosing braces.
    fn starts_afresh(&self) -> bool {
        self.followed == 0 && self.designator().is_some()
    }
}

fn is_zero(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Integer(literal) => literal.value == 0,
        ExprKind::Cast(_, operand) => is_zero(operand),
        ExprKind::List(items) => items.iter().all(is_zero),
        _ => false,
    }
}

/// The literal in `"text"` or `{ "text" }`, if that is what fills an array of this element.
fn text_for<'a>(element: Ty, initializer: &'a Expr) -> Option<&'a Expr> {
    match &initializer.kind {
        ExprKind::String(..) if element.is_integer() => Some(initializer),
        ExprKind::List(items) if items.len() == 1 && matches!(items[0].kind, ExprKind::String(..)) => {
            text_for(element, &items[0])
        }
        _ => None,
    }
}

impl<'a> Lowerer<'a> {
    /// The type with what the initialiser tells of it: an array's count, or that an undeclared type is a struct.
    pub(super) fn completed(&mut self, ty: Ty<'a>, initializer: &'a Expr) -> Ty<'a> {
        let shape = match (*ty.shape, &initializer.kind) {
            (Shape::Opaque(name), ExprKind::List(items)) if !self.file.cpp || items.len() != 1 => {
                Shape::Incomplete(name)
            }
            (Shape::Array(element, Count::Missing), kind) => {
                let count = match text_for(element, initializer).map_or(kind, |text| &text.kind) {
                    ExprKind::String(elements, _) => elements.as_ref().map(|it| it.len() as u64 + 1),
                    ExprKind::List(items) => self.count_items(ty, element, items),
                    _ => None,
                };
                Shape::Array(element, count.map_or(Count::Missing, Count::Known))
            }
            _ => return ty,
        };
        self.ty(shape).qualified_like(ty)
    }

    fn count_items(&mut self, array: Ty<'a>, element: Ty<'a>, items: &'a [Expr]) -> Option<u64> {
        if self.may_hide_items(items, element) {
            return None;
        }
        let is_whole = |item: &Expr| match item.kind {
            ExprKind::Designated(..) => false,
            ExprKind::List(_) => true,
            _ => !element.is_aggregate(),
        };
        if items.iter().all(is_whole) {
            return Some(items.len() as u64);
        }
        let target = Term { site: Site::Memory(Operand::Const(0)), ty: array, span: Default::default() };
        self.muted(|this| this.fill_array(target, &mut Items { rest: items, followed: 0 }, true))
    }

    /// Whether an unknown macro among the items may stand for several.
    fn may_hide_items(&mut self, items: &'a [Expr], element: Ty<'a>) -> bool {
        let is_macro = |expr: &Expr| match &expr.kind {
            ExprKind::Name(path) => is_capitals(&path.name) && self.candidates(path, Sought::Any).is_empty(),
            _ => false,
        };
        let all_alike = items.len() > 1 && !element.is_aggregate();
        items.iter().any(|item| match &item.kind {
            ExprKind::Unknown => true,
            ExprKind::Call(callee, _) => is_macro(callee),
            _ => !all_alike && is_macro(item),
        })
    }

    /// The value that an initialiser gives a scalar.
    pub(super) fn scalar_initializer(&mut self, initializer: &'a Expr, ty: Ty<'a>) -> Value<'a> {
        let value = match &initializer.kind {
            ExprKind::List(items) | ExprKind::Arguments(items) if items.len() == 1 => self.value(&items[0]),
            ExprKind::List(items) | ExprKind::Arguments(items) if items.is_empty() && !ty.is_unknown() => {
                self.int_constant(0)
            }
            _ => self.value(initializer),
        };
        self.convert(value, ty, initializer.span)
    }

    pub(super) fn initialize(&mut self, target: Term<'a>, initializer: Option<&'a Expr>) {
        let Some(initializer) = initializer else { return self.construct(target, &[], target.span) };
        let span = initializer.span;
        match &initializer.kind {
            _ if !target.ty.is_aggregate() => {
                let value = self.scalar_initializer(initializer, target.ty);
                self.write(target, value, target.span);
            }
            ExprKind::List(items) if self.list_library(target, items, span).is_some() => {}
            ExprKind::List(items) if !self.has_constructor(target.ty) => {
                self.zero(target);
                self.fill_braced(target, initializer, items);
            }
            ExprKind::Arguments(arguments) if arguments.is_empty() && self.is_plain(target.ty) => {
                self.zero(target)
            }
            ExprKind::List(arguments) | ExprKind::Arguments(arguments) => {
                let arguments = self.terms(arguments);
                self.construct(target, &arguments, span);
            }
            ExprKind::String(..) if target.ty.is_array() => self.copy_text(target, initializer, true),
            _ => {
                let source = self.term(initializer);
                self.construct(target, &[source], span);
            }
        }
    }

    fn zero(&mut self, target: Term<'a>) {
        let (address, size) = (self.address(target), self.size_value(target.ty, target.span).operand);
        self.code.emit(Op::FillBytes { target: address, value: Operand::Const(0), size }, target.span);
    }

    fn copy_text(&mut self, target: Term<'a>, text: &'a Expr, zeroes_rest: bool) {
        let (source, address) = (self.term(text), self.address(target));
        let (room, Some(length)) = (self.size(target.ty), self.size(source.ty)) else {
            return self.code.emit(Op::Clobber { address }, text.span);
        };
        if zeroes_rest && room.is_none_or(|room| room > length) {
            self.zero(target);
        }
        let (source, size) =
            (self.address(source), Operand::Const(length.min(room.unwrap_or(length)) as i64));
        self.code.emit(Op::CopyBytes { target: address, source, size }, text.span);
    }

    /// Stores the items in an aggregate that has been zeroed.
    fn fill_braced(&mut self, target: Term<'a>, list: &'a Expr, items: &'a [Expr]) {
        let mut rest = Items { rest: items, followed: 0 };
        let understood = match *target.ty.shape {
            _ if is_zero(list) => return,
            _ if items.len() > MAX_LOCAL_ITEMS && self.code.is_emitting() => false,
            Shape::Array(element, _) if let Some(text) = text_for(element, list) => {
                return self.copy_text(target, text, false);
            }
            Shape::Array(element, _) => {
                !self.may_hide_items(items, element) && self.fill_array(target, &mut rest, true).is_some()
            }
            _ => self.fill_record(target, &mut rest, true).is_some(),
        };
        if !understood {
            let most = if self.code.is_emitting() { MAX_LOCAL_ITEMS } else { usize::MAX };
            rest.rest.iter().take(most).for_each(|item| self.pass_on(item));
            let address = self.address(target);
            self.code.emit(Op::Clobber { address }, list.span);
        }
    }

    /// Gives a part of an aggregate the next item, or as many as it needs when its braces are left out.
    fn fill_part(&mut self, part: Term<'a>, items: &mut Items<'a>) -> Option<()> {
        let item = items.peek()?;
        let part = Term { span: item.span, ..part };
        let takes_several = match (*part.ty.shape, &item.kind) {
            _ if items.designator().is_some() => true,
            (_, ExprKind::List(_)) => false,
            (Shape::Array(element, _), _) => text_for(element, item).is_none(),
            _ => {
                part.ty.is_object() && !self.has_constructor(part.ty) && {
                    let ty = self.type_of(item);
                    !ty.is_object() && !ty.is_unknown()
                }
            }
        };
        if takes_several {
            return if part.ty.is_array() {
                self.fill_array(part, items, false).map(drop)
            } else {
                self.fill_record(part, items, false)
            };
        }
        items.next();
        match &item.kind {
            ExprKind::List(inner)
                if (part.ty.is_aggregate() || part.ty.is_unknown()) && !self.has_constructor(part.ty) =>
            {
                self.fill_braced(part, item, inner)
            }
            ExprKind::String(..) if part.ty.is_array() => self.copy_text(part, item, false),
            _ if is_zero(item) && !part.ty.is_object() => {}
            _ => self.initialize(part, Some(item)),
        }
        Some(())
    }

    /// Returns how many elements it reached. `braced` says that the items are all its own.
    fn fill_array(&mut self, array: Term<'a>, items: &mut Items<'a>, braced: bool) -> Option<u64> {
        let limit = match array.ty.shape {
            Shape::Array(_, Count::Known(count)) => *count,
            _ if braced => u64::MAX,
            _ => return None,
        };
        let (first, mut index, mut reached) = (self.read(array), 0, 0);
        while items.peek().is_some() && (braced || !items.starts_afresh()) {
            match items.designator() {
                Some(Designator::Index(at, last)) => {
                    index = u64::try_from(self.constant(last.as_ref().unwrap_or(at))?).ok()?;
                    items.followed += 1;
                    // Only the last element of a range is followed.
                    if last.is_some() {
                        self.code.emit(Op::Clobber { address: first.operand }, array.span);
                    }
                }
                Some(_) => return None,
                None if index >= limit && !braced && index > 0 => break,
                None => {}
            }
            (index < limit).then_some(())?;
            let pointer = self.offset(first, self.size_constant(index), array.span);
            let element = self.dereference(pointer, array.span);
            self.descend(|this| this.fill_part(element, items))??;
            index += 1;
            reached = reached.max(index);
        }
        Some(reached)
    }

    fn fill_record(&mut self, object: Term<'a>, items: &mut Items<'a>, braced: bool) -> Option<()> {
        let record = object.ty.record();
        let members = record.map_or(&[][..], |record| self.layout(record).members);
        let mut next = 0;
        while items.peek().is_some() && (braced || !items.starts_afresh()) {
            let part = match items.designator() {
                Some(&Designator::Member(name)) => {
                    items.followed += 1;
                    next = members.iter().position(|it| it.name == Some(name)).unwrap_or(members.len());
                    self.field(object, name, object.span)
                }
                Some(_) => return None,
                None if next >= members.len() => {
                    return (!braced && record.is_some() && next > 0).then_some(());
                }
                // A member that wasn't understood may be several.
                None if members[next].name.is_none() && members[next].ty.is_unknown() => return None,
                None => self.member_of(object, members[next], object.span),
            };
            self.descend(|this| this.fill_part(part, items))??;
            next = if record.is_some_and(|record| record.is_union) { members.len() } else { next + 1 };
        }
        Some(())
    }
}
