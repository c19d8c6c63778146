//! Runs the instructions of a global's initialiser, to find the bytes and pointers that it starts with.

use std::collections::BTreeMap;
use std::mem;

use weakspot_ir::{Initial, Op, Operand, SymbolId, Type, Var};

/// The contents of a larger global are left unknown.
const MAX_BYTES: usize = 1 << 20;

pub struct Image {
    global: SymbolId,
    big_endian: bool,
    /// What each temporary points to, where that is known.
    addresses: Vec<Option<(SymbolId, i64)>>,
    bytes: Vec<u8>,
    pointers: BTreeMap<u64, (SymbolId, i64)>,
    /// Each copy from another symbol: the offset, that symbol, and the length.
    copies: Vec<(usize, SymbolId, usize)>,
    understood: bool,
    /// Every other symbol whose address the initialiser uses.
    mentioned: Vec<SymbolId>,
}

impl Image {
    pub fn new(global: SymbolId, big_endian: bool) -> Image {
        let (addresses, bytes, pointers, copies, mentioned) = Default::default();
        Image { global, big_endian, addresses, bytes, pointers, copies, understood: true, mentioned }
    }

    pub fn variable(&mut self) -> Var {
        self.addresses.push(None);
        Var(self.addresses.len() as u32 - 1)
    }

    fn address(&self, operand: Operand) -> Option<(SymbolId, i64)> {
        match operand {
            Operand::Symbol(symbol) => Some((symbol, 0)),
            Operand::Var(var) => *self.addresses.get(var.0 as usize)?,
            Operand::Const(_) | Operand::Slot(_) => None,
        }
    }

    fn own_offset(&self, operand: Operand) -> Option<usize> {
        let (_, offset) = self.address(operand).filter(|&(symbol, _)| symbol == self.global)?;
        usize::try_from(offset).ok().filter(|&offset| offset < MAX_BYTES)
    }

    pub fn run(&mut self, op: &Op) {
        op.operands(|operand| match *operand {
            Operand::Symbol(symbol) if symbol != self.global => self.mentioned.push(symbol),
            _ => {}
        });
        let (to, base, offset) = match *op {
            Op::Field { to, base, offset, .. } => (to, base, offset.map(i64::from)),
            Op::Offset { to, base, index: Operand::Const(index), stride: stride @ 1.., .. } => {
                (to, base, index.checked_mul(stride.into()))
            }
            Op::Store { address, value, ty } => {
                return self.understood &= self.store(address, value, ty).is_some();
            }
            Op::CopyBytes { target, source, size } => {
                return self.understood &= self.copy(target, source, size).is_some();
            }
            Op::Call(_) | Op::Clobber { .. } => return self.understood = false,
            _ => return,
        };
        let address =
            self.address(base).and_then(|(symbol, start)| Some((symbol, start.checked_add(offset?)?)));
        if let Some(known) = self.addresses.get_mut(to.0 as usize) {
            *known = address;
        }
    }

    fn store(&mut self, address: Operand, value: Operand, ty: Type) -> Option<()> {
        let offset = self.own_offset(address)?;
        let Operand::Const(value) = value else {
            self.pointers.insert(offset as u64, self.address(value)?);
            return Some(());
        };
        let length = Some(usize::from(ty.bits / 8)).filter(|&length| length > 0)?;
        let mut bytes = value.to_le_bytes();
        if self.big_endian {
            bytes[..length].reverse();
        }
        self.write(offset, &bytes[..length]);
        Some(())
    }

    fn copy(&mut self, target: Operand, source: Operand, size: Operand) -> Option<()> {
        let (Operand::Symbol(source), Operand::Const(size)) = (source, size) else { return None };
        self.copies.push((self.own_offset(target)?, source, size as usize));
        Some(())
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes.resize(self.bytes.len().max(offset + bytes.len()), 0);
        self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    /// `literal` gives the bytes of a string literal. If not all was understood, the error has the symbols
    /// whose addresses the global may hold.
    pub fn finish<'s>(
        mut self,
        literal: impl Fn(SymbolId) -> Option<&'s [u8]>,
    ) -> Result<Initial, Vec<SymbolId>> {
        for (offset, source, length) in mem::take(&mut self.copies) {
            match literal(source) {
                Some(bytes) => self.write(offset, &bytes[..length.min(bytes.len())]),
                None => self.understood = false,
            }
        }
        let pointers = self.pointers.into_iter().map(|(at, (symbol, offset))| (at, symbol, offset)).collect();
        if self.understood { Ok(Initial { bytes: self.bytes, pointers }) } else { Err(self.mentioned) }
    }
}
