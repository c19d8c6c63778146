//! Function starts from the tables for unwinding the stack, which stripping leaves in.

use gimli::{BaseAddresses, CieOrFde, EhFrame, EhFrameHdr, RunTimeEndian, UnwindSection};
use object::read::elf::{ElfFile, ProgramHeader};
use object::{Object, ObjectSection, elf};

use super::elf::Class;
use crate::image::Image;

pub(super) fn add_starts<Elf: Class>(file: &ElfFile<Elf>, image: &mut Image) {
    let starts = described_frames(file, image).unwrap_or_default();
    image.starts.extend(starts);
}

fn described_frames<Elf: Class>(file: &ElfFile<Elf>, image: &Image) -> Option<Vec<u64>> {
    let order = if image.cpu.big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let word = image.cpu.word() as u8;
    let address = match file.section_by_name(".eh_frame") {
        Some(section) => section.address().wrapping_add(image.bias),
        None => {
            let endian = file.endian();
            let header =
                file.elf_program_headers().iter().find(|it| it.p_type(endian) == elf::PT_GNU_EH_FRAME)?;
            let address = header.p_vaddr(endian).into().wrapping_add(image.bias);
            let bases = BaseAddresses::default().set_eh_frame_hdr(address);
            EhFrameHdr::new(image.bytes(address), order)
                .parse(&bases, word)
                .ok()?
                .eh_frame_ptr()
                .direct()
                .ok()?
        }
    };
    let mut frames = EhFrame::new(image.bytes(address), order);
    frames.set_address_size(word);
    let bases = BaseAddresses::default().set_eh_frame(address);
    let (mut entries, mut starts) = (frames.entries(&bases), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(frame) = entry {
            starts.extend(frame.parse(EhFrame::cie_from_offset).map(|it| it.initial_address()));
        }
    }
    starts.retain(|&start| !image.is_stub(start));
    Some(starts)
}
