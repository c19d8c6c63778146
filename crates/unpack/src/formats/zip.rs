//! zip archives.

use memchr::memmem;
use rawzip::{ZipArchive, ZipFileHeaderRecord, ZipSliceArchive};

use super::Format;
use crate::budget::Budget;
use crate::codec::Codec;
use crate::fields::Fields;
use crate::walk::{Container, Fault};

const END_RECORD_BYTES: usize = 22;

pub(super) static FORMAT: Format =
    Format { name: "zip", magics: &[b"PK\x03\x04"], magic_offset: 0, plausible, open };

fn plausible(bytes: &[u8]) -> bool {
    let header = Fields::little(bytes);
    let name = bytes.get(30..30 + header.size(26, 2).min(8)).unwrap_or_default();
    header.number(4, 1) <= 63
        && header.number(8, 2) <= 99
        && header.number(26, 2) <= 1024
        && !name.is_empty()
        && !name.iter().any(u8::is_ascii_control)
}

fn open(container: &mut Container, bytes: &[u8]) -> Result<(), Fault> {
    container.length = bytes.len();
    let archive = locate(bytes, container.budget())?;
    container.length = archive.get_ref().len();
    let mut entries = archive.entries();
    while let Some(record) = entries.next_entry().map_err(Fault::damaged)? {
        if !record.is_dir() && !record.mode().is_symlink() {
            let contents = contents(&archive, &record, container.budget());
            container.member(record.file_path().as_ref(), contents)?;
        }
    }
    Ok(())
}

/// An archive is read from its end, which may be followed by more of the image and preceded by the ends of
/// archives stored in it. The right end is the one whose directory lists the member that `bytes` start with.
fn locate<'a>(bytes: &'a [u8], budget: &mut Budget) -> Result<ZipSliceArchive<&'a [u8]>, Fault> {
    for record in memmem::find_iter(bytes, b"PK\x05\x06") {
        budget.count_entry()?;
        let end = record + END_RECORD_BYTES + Fields::little(bytes).size(record + 20, 2);
        let Some(Ok(archive)) = bytes.get(..end).map(ZipArchive::from_slice) else { continue };
        let mut entries = archive.entries();
        while let Ok(Some(entry)) = entries.next_entry() {
            budget.spend(END_RECORD_BYTES)?;
            if entry.local_header_offset() == 0 {
                return Ok(archive);
            }
        }
    }
    Err(Fault::damaged("its directory is missing"))
}

fn contents(
    archive: &ZipSliceArchive<&[u8]>,
    record: &ZipFileHeaderRecord,
    budget: &mut Budget,
) -> Result<Vec<u8>, Fault> {
    if record.flags().is_encrypted() {
        return Err(Fault::Encrypted);
    }
    let mut packed = archive.get_entry(record.wayfinder()).map_err(Fault::damaged)?.data();
    // Members may overlap, so what is read counts as well as what it gives.
    budget.spend(packed.len())?;
    let mut contents = Vec::new();
    match record.compression_method().as_u16() {
        0 => budget.read(packed, &mut contents),
        8 => Codec::Deflate.decode(&mut packed, &mut contents, budget),
        12 => Codec::Bzip2.decode(&mut packed, &mut contents, budget),
        93 => Codec::Zstd.decode(&mut packed, &mut contents, budget),
        95 => Codec::Xz.decode(&mut packed, &mut contents, budget),
        method => return Err(Fault::Unsupported(format!("zip's compression method {method}"))),
    }??;
    if rawzip::crc32(&contents) == record.crc32() {
        Ok(contents)
    } else {
        Err(Fault::damaged("wrong checksum"))
    }
}
