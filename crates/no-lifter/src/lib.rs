//! The interface of the lifter, which has no CPU yet: every binary is named as unsupported.
use weakspot_ir::{Name, Unit};
pub enum Kind {
    Elf,
    Archive,
    CortexM,
    Unsupported(String),
}
pub fn identify(head: &[u8]) -> Option<Kind> {
    head.starts_with(b"\x7fELF").then(|| Kind::Unsupported("ELF".into()))
}
pub type Error = std::io::Error;
pub fn members(_: &[u8]) -> Result<Vec<(String, &[u8])>, Error> {
    panic!()
}
pub struct Cpu {
    pub name: &'static str,
}
impl Cpu {
    pub fn named(_: &str) -> Option<&'static Cpu> {
        None
    }
}
pub struct Function {
    pub address: u64,
    pub size: u64,
    pub name: Name,
}
pub struct Instruction {
    pub address: u64,
    pub mnemonic: String,
    pub callee: Option<Name>,
    pub text: String,
}
pub struct SourceLine {
    pub path: String,
    pub line: u32,
}
pub struct Program;
impl Program {
    pub fn from_elf(_: &[u8]) -> Result<Program, Error> {
        panic!()
    }
    pub fn from_raw(_: &[u8], _: &Cpu, _: Option<u64>) -> Result<Program, Error> {
        panic!()
    }
    pub fn from_memory(_: Vec<(u64, Vec<u8>)>, _: &Cpu, _: Option<u64>) -> Result<Program, Error> {
        panic!()
    }
    pub fn cpu(&self) -> &Cpu {
        panic!()
    }
    pub fn functions(&self) -> &[Function] {
        panic!()
    }
    pub fn lift(&self, _: Name) -> Unit {
        panic!()
    }
    pub fn instructions(&self, _: &Function) -> Vec<Instruction> {
        panic!()
    }
    pub fn disassemble(&self, _: u64) -> Option<String> {
        panic!()
    }
    pub fn source_lines(&self, _: &[u64]) -> Vec<Option<SourceLine>> {
        panic!()
    }
}
