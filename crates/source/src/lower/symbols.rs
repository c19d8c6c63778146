//! The unit's symbols: functions, globals and literals.

use std::ptr;

use rustc_hash::FxHashMap;
use weakspot_ir::{Data, Definition, Initial, Linkage, Name, Operand, Symbol, SymbolId};

use super::Lowerer;
use super::access::{Site, Term};
use super::builder::Mode;
use super::image::Image;
use super::types::{Count, Shape, Ty, integer};
use crate::index::qualify;
use crate::literal::Encoding;
use crate::syntax::{Declaration, Expr, Storage};
use crate::token::Span;

#[derive(Default)]
pub struct Symbols<'a> {
    all: Vec<Symbol>,
    /// By name and `#if` branch.
    named: FxHashMap<(Name, u32), SymbolId>,
    literals: FxHashMap<Vec<u8>, SymbolId>,
    /// Globals whose initialisers are still to be run.
    pending: Vec<(SymbolId, Ty<'a>, &'a Expr)>,
    fresh_names: u32,
}

#[derive(Clone, Copy)]
pub struct Global<'a> {
    pub ty: Ty<'a>,
    /// What a constant's name stands for.
    pub value: Option<Operand>,
}

impl Symbols<'_> {
    pub fn add(&mut self, name: Name, linkage: Linkage, definition: Definition) -> SymbolId {
        self.all.push(Symbol { name, linkage, definition });
        SymbolId(self.all.len() as u32 - 1)
    }

    pub fn get(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.all[id.0 as usize]
    }

    /// The symbol of this name, which starts as `definition` if it is new.
    pub fn named(&mut self, name: Name, branch: u32, definition: impl FnOnce() -> Definition) -> SymbolId {
        if let Some(&id) = self.named.get(&(name, branch)) {
            return id;
        }
        let id = self.add(name, Linkage::Public, definition());
        self.named.insert((name, branch), id);
        id
    }

    /// Puts what a global of unknown contents may point to in a table beside it, so that those variables are
    /// still seen to be changeable, and those functions to be callbacks.
    fn keep_addresses(&mut self, global: SymbolId, mut targets: Vec<SymbolId>) {
        targets.retain(|&target| !self.get(target).name.is_empty());
        if !targets.is_empty() {
            let pointers =
                targets.into_iter().zip(0..).map(|(target, index)| (index * 8, target, 0)).collect();
            let data =
                Data { size: None, initial: Some(Initial { bytes: Vec::new(), pointers }), constant: true };
            let name = format!("addresses in {}", self.get(global).name);
            self.add(name.into(), Linkage::Private, Definition::Data(data));
        }
    }

    fn literal_bytes(&self, id: SymbolId) -> Option<&[u8]> {
        match &self.all[id.0 as usize] {
            Symbol { name, definition: Definition::Data(data), .. } if name.is_empty() => {
                Some(&data.initial.as_ref()?.bytes)
            }
            _ => None,
        }
    }
}

impl<'a> Lowerer<'a> {
    /// A name that nothing else in the tree has.
    pub(super) fn fresh_name(&mut self) -> Name {
        self.symbols.fresh_names += 1;
        format!("{}#{}", self.file.path, self.symbols.fresh_names).into()
    }

    pub(super) fn function_symbol(&mut self, name: Name, branch: u32, never_returns: bool) -> SymbolId {
        let id = self.symbols.named(name, branch, || Definition::External { never_returns });
        match &mut self.symbols.get(id).definition {
            Definition::External { never_returns: known } => *known |= never_returns,
            // It was named, undeclared, before it was called.
            unknown @ Definition::Data(Data { size: None, initial: None, .. }) => {
                *unknown = Definition::External { never_returns }
            }
            _ => {}
        }
        id
    }

    pub(super) fn element_type(&self, encoding: Encoding) -> Ty<'a> {
        match encoding {
            Encoding::Bytes => self.char(),
            Encoding::Utf16 => integer(16, false),
            Encoding::Utf32 => integer(32, true),
        }
    }

    pub(super) fn string(&mut self, elements: Option<&[u32]>, encoding: Encoding, span: Span) -> Term<'a> {
        let data = |size, initial| Definition::Data(Data { size, initial, constant: true });
        let id = match elements.map(|elements| self.encode(elements, encoding)) {
            None => self.symbols.add(Name::default(), Linkage::Private, data(None, None)),
            Some(bytes) => self.symbols.literals.get(&bytes).copied().unwrap_or_else(|| {
                let (size, initial) =
                    (bytes.len() as u64, Initial { bytes: bytes.clone(), ..Initial::default() });
                let id = self.symbols.add(Name::default(), Linkage::Private, data(Some(size), Some(initial)));
                self.symbols.literals.insert(bytes, id);
                id
            }),
        };
        let count = elements.map_or(Count::Missing, |elements| Count::Known(elements.len() as u64 + 1));
        let ty = self.ty(Shape::Array(Ty { constant: true, ..self.element_type(encoding) }, count));
        Term { site: Site::Memory(Operand::Symbol(id)), ty, span }
    }

    /// With the terminator.
    fn encode(&self, elements: &[u32], encoding: Encoding) -> Vec<u8> {
        let (elements, width) = (elements.iter().chain(&[0]), encoding.element_bytes());
        match (encoding, self.file.target.big_endian) {
            (Encoding::Bytes, _) => elements.map(|&element| element as u8).collect(),
            (_, true) => elements.flat_map(|it| it.to_be_bytes().into_iter().skip(4 - width)).collect(),
            (_, false) => elements.flat_map(|it| it.to_le_bytes().into_iter().take(width)).collect(),
        }
    }

    /// The type of a variable outside functions, and its value if it is a constant.
    pub(super) fn global(&mut self, declaration: &'a Declaration) -> Global<'a> {
        if let Some(&global) = self.globals.get(&ptr::from_ref(declaration)) {
            return global;
        }
        self.globals.insert(declaration, Global { ty: Ty::UNKNOWN, value: None });
        let ty = self.declared_type(declaration);
        let global = Global { ty, value: self.constant_variable(declaration, ty) };
        self.globals.insert(declaration, global);
        global
    }

    pub(super) fn constant_variable(&mut self, declaration: &'a Declaration, ty: Ty<'a>) -> Option<Operand> {
        let initializer =
            declaration.initializer.as_deref().filter(|_| ty.is_read_only() && !ty.is_aggregate())?;
        let value = self.muted(|this| this.scalar_initializer(initializer, ty));
        matches!(value.operand, Operand::Const(_) | Operand::Symbol(_)).then_some(value.operand)
    }

    pub(super) fn global_symbol(
        &mut self,
        declaration: &'a Declaration,
        ty: Ty<'a>,
        branch: u32,
    ) -> SymbolId {
        let name = qualify(declaration.scope, declaration.name.unwrap_or_default());
        if let Some(&id) = self.symbols.named.get(&(name, branch)) {
            return id;
        }
        let data = self.data(ty);
        let id = self.symbols.named(name, branch, || data);
        // A header's static variable or table is defined in each file that uses it.
        let is_private = declaration.storage == Storage::Static || (self.file.cpp && ty.is_read_only());
        if let Some(initializer) = declaration.initializer.as_deref().filter(|_| is_private) {
            self.symbols.get(id).linkage = Linkage::Private;
            self.symbols.pending.push((id, ty, initializer));
        }
        id
    }

    fn data(&mut self, ty: Ty<'a>) -> Definition {
        // A trailing array can make a struct's initialiser larger than its type.
        let is_open =
            ty.record().is_some_and(|it| self.layout(it).members.last().is_some_and(|it| it.is_flexible));
        Definition::Data(Data {
            size: self.size(ty).filter(|_| !is_open),
            initial: None,
            constant: ty.is_read_only(),
        })
    }

    pub(super) fn define_global(&mut self, declaration: &'a Declaration, branch: u32) {
        let ty = self.global(declaration).ty;
        if matches!(ty.shape, Shape::Function(_)) {
            return;
        }
        let id = self.global_symbol(declaration, ty, branch);
        if declaration.storage == Storage::Static || branch != 0 {
            self.symbols.get(id).linkage = Linkage::Private;
        }
        let is_set = |data: &Data| data.initial.is_some() && declaration.initializer.is_none();
        if matches!(&self.symbols.get(id).definition, Definition::Data(data) if !is_set(data)) {
            self.define_data(id, ty, declaration.initializer.as_deref());
        }
    }

    pub(super) fn static_local(&mut self, declaration: &'a Declaration, ty: Ty<'a>) -> SymbolId {
        let data = self.data(ty);
        let id = self.symbols.add(declaration.name.unwrap_or_default(), Linkage::Private, data);
        self.define_data(id, ty, declaration.initializer.as_deref());
        id
    }

    fn define_data(&mut self, id: SymbolId, ty: Ty<'a>, initializer: Option<&'a Expr>) {
        let mut definition = self.data(ty);
        let image = Image::new(id, self.file.target.big_endian);
        let outer = self.code.set_mode(Mode::Initializing(Box::new(image)));
        let target = Term { site: Site::Memory(Operand::Symbol(id)), ty, span: Span::default() };
        self.initialize(target, initializer);
        if let (Mode::Initializing(image), Definition::Data(data)) =
            (self.code.set_mode(outer), &mut definition)
        {
            match image.finish(|literal| self.symbols.literal_bytes(literal)) {
                Ok(initial) => {
                    data.initial = Some(initial).filter(|it| !ty.volatile || !it.pointers.is_empty())
                }
                Err(mentioned) => self.symbols.keep_addresses(id, mentioned),
            }
        }
        self.symbols.get(id).definition = definition;
    }

    pub(super) fn finish_symbols(mut self) -> Vec<Symbol> {
        while let Some((id, ty, initializer)) = self.symbols.pending.pop() {
            if matches!(self.symbols.get(id).definition, Definition::Data(Data { initial: None, .. })) {
                self.define_data(id, ty, Some(initializer));
            }
        }
        self.symbols.all
    }
}
