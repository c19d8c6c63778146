//! Files to memory images.

mod dynamic;
mod elf;
mod raw;
mod relocatable;
mod relocate;
mod unwind;

pub(crate) use elf::load_elf;
pub(crate) use raw::{VectorTable, load_raw};
pub(crate) use relocate::{Site, gather};

use object::read::archive::ArchiveFile;

use crate::Error;

/// Where relocatable files are put: far from the numbers that programs use.
const BIAS: u64 = 0x6b40_0000;

/// The members of a static library, with their names.
pub fn members(archive: &[u8]) -> Result<Vec<(String, &[u8])>, Error> {
    let mut members = Vec::new();
    for member in ArchiveFile::parse(archive)?.members() {
        let member = member?;
        members.push((String::from_utf8_lossy(member.name()).into_owned(), member.data(archive)?));
    }
    Ok(members)
}
