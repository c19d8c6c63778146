//! Where a record's members lie, by the rules that GCC and Clang follow on ELF targets.

use std::ptr;

use weakspot_ir::Name;

use super::Lowerer;
use super::types::{Count, Shape, Ty};
use crate::syntax::{Attributes, Declaration, Record, Storage};

#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// `None` for an anonymous struct or union, and for a base class.
    pub name: Option<Name>,
    pub ty: Ty<'a>,
    /// `None` for a bit-field too.
    pub offset: Option<u64>,
    /// The width of a bit-field, or 0 if that is unknown.
    pub bits: Option<u8>,
    /// It is an array that ends the record, with a size that only holds its place.
    pub is_flexible: bool,
}

#[derive(Default)]
pub struct Layout<'a> {
    pub members: &'a [Member<'a>],
    pub extent: Option<Extent>,
}

/// In bytes.
#[derive(Clone, Copy)]
pub struct Extent {
    pub size: u64,
    pub alignment: u64,
}

/// How far a record has been laid out.
struct Cursor {
    is_union: bool,
    /// In bits. `None` once something of unknown size has been passed.
    end: Option<u64>,
    alignment: u64,
}

impl Cursor {
    /// Adds `bits` at the next multiple of `boundary` bits, and returns that in bytes.
    fn add(&mut self, placement: Option<(u64, u64)>) -> Option<u64> {
        let next = |end: u64| end.checked_next_multiple_of(placement?.1.max(1));
        let start = if self.is_union { Some(0) } else { self.end.and_then(next) };
        self.end = (|| Some(self.end?.max(start?.checked_add(placement?.0)?)))();
        start.map(|bits| bits / 8)
    }

    fn add_whole(&mut self, extent: Option<Extent>) -> Option<u64> {
        let is_first = self.end == Some(0);
        self.alignment = self.alignment.max(extent.map_or(1, |it| it.alignment));
        let placement = extent.and_then(|it| Some((it.size.checked_mul(8)?, it.alignment.checked_mul(8)?)));
        self.add(placement).or(is_first.then_some(0))
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn extent(&mut self, ty: Ty<'a>) -> Option<Extent> {
        let target = self.file.target;
        let size = match *ty.shape {
            Shape::Void | Shape::Bool => 1,
            Shape::Integer(machine, _) => machine.bits / 8,
            Shape::Float(bytes) => bytes?,
            Shape::Pointer(_) | Shape::Reference(_) => target.pointer_bits / 8,
            Shape::Array(element, Count::Known(count)) => {
                let element = self.extent(element)?;
                let size = element.size.checked_mul(count).filter(|&size| size <= i64::MAX as u64)?;
                return Some(Extent { size, ..element });
            }
            Shape::Record(record) => return self.layout(record).extent,
            Shape::Library(class) => return self.library_extent(class),
            _ => return None,
        };
        Some(Extent { size: size.into(), alignment: size.min(target.max_alignment).into() })
    }

    pub(super) fn size(&mut self, ty: Ty<'a>) -> Option<u64> {
        self.extent(ty).map(|extent| extent.size)
    }

    pub(super) fn layout(&mut self, record: &'a Record) -> &'a Layout<'a> {
        const UNKNOWN: &Layout = &Layout { members: &[], extent: None };
        if let Some(layout) = self.layouts.get(&ptr::from_ref(record)) {
            return layout;
        }
        self.layouts.insert(record, UNKNOWN);
        let layout = self.descend(|this| &*this.arena.alloc(this.lay_out(record))).unwrap_or(UNKNOWN);
        self.layouts.insert(record, layout);
        layout
    }

    fn lay_out(&mut self, record: &'a Record) -> Layout<'a> {
        let end = (!record.attributes.uncertain).then_some(0);
        let mut cursor = Cursor { is_union: record.is_union, end, alignment: 1 };
        let mut members = Vec::with_capacity(record.members.len());
        if record.has_virtual_methods() && record.bases.is_empty() {
            cursor.add_whole(self.extent(self.pointer_to(Ty::VOID)));
        }
        for (index, base) in record.bases.iter().enumerate() {
            let ty = self.named_type(base);
            // Methods take the object's own address, which is right for the first base only.
            let extent = self.extent(ty).filter(|_| index == 0);
            let offset = cursor.add_whole(extent).filter(|_| index == 0);
            members.push(Member { name: None, ty, offset, bits: None, is_flexible: false });
        }
        let is_field = |it: &&Declaration| it.storage != Storage::Static;
        for declaration in record.members.iter().map(|it| &**it).filter(is_field) {
            members.extend(self.place_member(declaration, record, &mut cursor));
        }
        let is_placeholder =
            |it: &Member| matches!(it.ty.shape, Shape::Array(_, Count::Known(0 | 1) | Count::Missing));
        let trailing = if record.is_union { 0 } else { members.len().saturating_sub(1) };
        members[trailing..].iter_mut().for_each(|member| member.is_flexible = is_placeholder(member));
        let alignment = self.requested_alignment(&record.attributes).map(|it| it.max(cursor.alignment));
        let extent = cursor.end.zip(alignment).and_then(|(bits, alignment)| {
            let size = bits.div_ceil(8).max(self.file.cpp.into()).checked_next_multiple_of(alignment)?;
            Some(Extent { size, alignment })
        });
        Layout { members: self.arena.alloc_slice_copy(&members), extent }
    }

    fn requested_alignment(&mut self, attributes: &'a Attributes) -> Option<u64> {
        let Some(aligned) = &attributes.aligned else { return Some(1) };
        self.constant(aligned).and_then(|it| u64::try_from(it).ok()).filter(|it| it.is_power_of_two())
    }

    fn place_member(
        &mut self,
        declaration: &'a Declaration,
        record: &Record,
        cursor: &mut Cursor,
    ) -> Option<Member<'a>> {
        let (ty, attributes) = (self.resolve(&declaration.ty), &declaration.attributes);
        let packed = record.attributes.packed || attributes.packed;
        let natural = match *ty.shape {
            Shape::Array(element, Count::Missing) => self.extent(element).map(|it| Extent { size: 0, ..it }),
            _ => self.extent(ty),
        };
        let requested = self.requested_alignment(attributes).filter(|_| !attributes.uncertain);
        let extent = natural.zip(requested).map(|(natural, requested)| {
            let alignment = if packed { 1 } else { natural.alignment }.max(requested);
            Extent { alignment: alignment.min(record.pack.unwrap_or(u64::MAX)), ..natural }
        });
        let mut member = Member { name: declaration.name, ty, offset: None, bits: None, is_flexible: false };
        let Some(width) = &declaration.bit_width else {
            member.offset = cursor.add_whole(extent).filter(|_| !attributes.uncertain);
            return Some(member);
        };
        let width = self.constant(width).and_then(|it| u8::try_from(it).ok());
        let placement = (|| {
            let (width, Extent { size, alignment }, end) = (u64::from(width?), extent?, cursor.end?);
            let boundary = natural?.alignment.checked_mul(8)?;
            let straddles = end % boundary + width > size.checked_mul(8)? && !packed && record.pack.is_none();
            // For a bit-field, the pragma overrides the attribute.
            let alignment = record.pack.map_or(alignment, |pack| pack.min(boundary / 8));
            cursor.alignment = cursor.alignment.max(if member.name.is_some() { alignment } else { 1 });
            Some((width, if width == 0 || straddles { boundary } else { 1 }))
        })();
        cursor.add(placement);
        member.name.map(|_| Member { bits: Some(width.unwrap_or(0)), ..member })
    }

    /// A member by its name, which may be in an anonymous member or a base.
    pub(super) fn member(&mut self, record: &'a Record, name: Name) -> Option<Member<'a>> {
        let members = self.layout(record).members;
        if let Some(member) = members.iter().find(|member| member.name == Some(name)) {
            return Some(*member);
        }
        members.iter().filter(|outer| outer.name.is_none()).find_map(|outer| {
            let inner = self.descend(|this| this.member(outer.ty.record()?, name))??;
            Some(Member { offset: outer.offset.zip(inner.offset).map(|(a, b)| a + b), ..inner })
        })
    }
}
