//! Opens images made by the formats' own tools (see `images/make.sh`), and damaged and hostile ones.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use weakspot_unpack::{Entry, Limits, Refusal, is_container, unpack};

const ROOTS: [&str; 15] = [
    "gzip.squashfs",
    "lz4.squashfs",
    "lzma.squashfs",
    "lzo.squashfs",
    "stored.squashfs",
    "xz.squashfs",
    "zstd.squashfs",
    "root.cpio.gz",
    "root.tar.bz2",
    "root.tar.gz",
    "root.tar.lz4",
    "root.tar.lzma",
    "root.tar.xz",
    "root.tar.zst",
    "root.zip",
];

#[derive(Debug, Default, PartialEq)]
struct Found {
    files: BTreeMap<String, Vec<u8>>,
    flat: Vec<(u64, Vec<u8>)>,
    unopened: Vec<String>,
}

fn try_open(image: &[u8], limits: Limits) -> Result<Found, Refusal> {
    let mut found = Found::default();
    unpack(image, &limits, &mut |entry| match entry {
        Entry::File { path, bytes } => {
            assert_eq!(found.files.insert(path.into(), bytes.into()).map(drop), None)
        }
        Entry::Flat { base, bytes, .. } => found.flat.push((base, bytes.into())),
        Entry::Unopened { path, why } => found.unopened.push(format!("{path}: {why}")),
    })?;
    Ok(found)
}

fn open(image: &[u8]) -> Found {
    try_open(image, Limits::default()).unwrap()
}

fn image(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/images").join(name)).unwrap()
}

fn numbers() -> Vec<u8> {
    (1..=2000).map(|number| format!("{number}\n")).collect::<String>().into()
}

/// The tree that every image holds, under each of `prefixes`.
fn roots(prefixes: &[&str]) -> Found {
    let sparse = [&[0; 12288][..], b"end\n"].concat();
    let files = [("bin/numbers", numbers()), ("etc/motd", b"hello\n".into()), ("etc/sparse", sparse)];
    let under = |prefix| files.clone().map(|(path, bytes)| (format!("{prefix}{path}"), bytes));
    Found { files: prefixes.iter().flat_map(under).collect(), ..Found::default() }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        builder.append(&header, *bytes).unwrap();
    }
    builder.into_inner().unwrap()
}

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

#[test]
fn every_format_gives_the_same_tree() {
    for name in ROOTS {
        assert!(is_container(&image(name)), "{name}");
        assert_eq!(open(&image(name)), roots(&[""]), "{name}");
    }
}

#[test]
fn containers_are_found_behind_a_header_and_after_each_other() {
    for name in ROOTS {
        let padded =
            [&b"VENDOR\x1f\x8b\x08\0\0\0\0\0\0\0\xff"[..], &image(name), b"gap", &image(name), b"sig"];
        let found = open(&padded.concat());
        assert_eq!((found.files.len(), &found.unopened[..]), (6, &[][..]), "{name}");
        assert_eq!(found.files.keys().filter(|path| path.contains("@0x11/")).count(), 3, "{name}");
    }
}

#[test]
fn nested_containers_are_steps_of_the_path() {
    assert_eq!(open(&image("nested.zip")), roots(&["root.zip/", "xz.squashfs/"]));
    let mut expected = roots(&["part1/"]);
    expected.files.insert("part0".into(), b"kernel\n".into());
    assert_eq!(open(&image("multi.uimage")), expected);
}

#[test]
fn streams_in_a_row_are_one_file() {
    assert_eq!(open(&[gzip(b"one "), gzip(b"two")].concat()).files[""], b"one two");
}

#[test]
fn a_raw_image_is_kept_beside_the_pages_inside_it() {
    let raw = [numbers(), gzip(b"<html>")].concat();
    assert!(!is_container(&raw));
    assert_eq!(open(&raw).files, [("".into(), raw.clone()), ("gzip@0x22bd".into(), b"<html>".into())].into());
}

#[test]
fn code_between_containers_is_kept() {
    assert_eq!(open(&[gzip(b"loader"), numbers()].concat()).files["data@0x1a"], numbers());
}

#[test]
fn a_program_is_cut_out_of_an_image() {
    let mut program = vec![0; 200];
    program[..7].copy_from_slice(b"\x7fELF\x01\x02\x01");
    // The version, the segment table's offset, the header's size, one segment of 32 bytes, and its size.
    for (offset, value) in [(23, 1), (31, 52), (41, 52), (43, 32), (45, 1), (71, 200)] {
        program[offset] = value;
    }
    assert_eq!(open(&[b"HDR0", &program[..], b"sig"].concat()).files, [("elf@0x4".into(), program)].into());
}

#[test]
fn a_package_is_searched_and_a_static_library_is_not() {
    let archive = |member: &str| [format!("!<arch>\n{member:60}").into(), image("root.tar.xz")].concat();
    assert_eq!(open(&archive("debian-binary")), roots(&["xz@0x44/"]));
    assert_eq!(open(&archive("main.o/")).files, [("".into(), archive("main.o/"))].into());
}

#[test]
fn paths_stay_inside_the_image() {
    let found = open(&tar(&[("../../etc/passwd", b"a"), ("/abs/./b", b"b"), ("..\\c", b"c")]));
    assert_eq!(found.files.keys().collect::<Vec<_>>(), ["abs/b", "c", "etc/passwd"]);
}

#[test]
fn intel_hex_gives_memory_however_it_was_saved() {
    let text = String::from_utf8(image("numbers.hex")).unwrap().replace('\r', "");
    let saved =
        [text.replace('\n', "\r\n"), text.to_lowercase(), format!("\u{feff}\n{text}\x1a"), text.clone()];
    for text in saved {
        assert_eq!(open(text.as_bytes()).flat, [(0x800_f000, numbers())]);
    }
    let damaged = open(text.replacen("310A", "320A", 1).as_bytes());
    assert!(damaged.unopened[0].starts_with(": damaged Intel HEX: line 2: "), "{damaged:?}");
}

#[test]
fn what_cannot_be_opened_is_named() {
    let behind_header = |bytes: &[u8]| open(&[b"HDR0", bytes].concat()).unopened;
    assert_eq!(behind_header(&image("etc.jffs2")), ["jffs2@0x4: JFFS2 is not supported"]);
    let mut erase_block = b"UBI#\x01\0\0\0".to_vec();
    erase_block.resize(1 << 14, 0xff);
    assert_eq!(behind_header(&erase_block.repeat(3)), ["ubi@0x4: UBI is not supported"]);
    assert_eq!(open(&image("locked.zip")).unopened, ["etc/motd: it appears to be encrypted"]);
    assert_eq!(behind_header(&noise(100_000)), [": it appears to be encrypted"]);
    assert_eq!(
        behind_header(&[b"Salted__", &noise(200)[..]].concat()),
        ["openssl@0x4: it appears to be encrypted"]
    );
    let after_loader = open(&[gzip(b"loader"), noise(100_000)].concat());
    assert_eq!(after_loader.unopened, ["data@0x1a: it appears to be encrypted"]);
}

#[test]
fn a_truncated_image_never_looks_whole() {
    for name in ROOTS.into_iter().chain(["multi.uimage", "numbers.hex"]) {
        let bytes = image(name);
        let found = open(&bytes[..bytes.len() * 3 / 4]);
        assert!(found.unopened.iter().any(|why| why.contains("damaged")), "{name}: {:?}", found.unopened);
    }
}

#[test]
fn images_past_a_limit_are_refused() {
    let limits = Limits { depth: 4, entries: 50, held_bytes: 1 << 20, total_bytes: 2 << 20, ratio: 1 };
    let nest = |depth| (0..depth).fold(b"core".to_vec(), |inner, _| gzip(&inner));
    assert_eq!(try_open(&nest(4), limits).unwrap().files[""], b"core");
    assert_eq!(try_open(&nest(5), limits), Err(Refusal::Depth(4)));
    assert_eq!(try_open(&gzip(&vec![0; 2 << 20]), limits), Err(Refusal::Held(1 << 20)));
    let large = gzip(&vec![0; 1 << 20]);
    let wide = tar(&[("a", &large), ("b", &large), ("c", &large)]);
    assert!(matches!(try_open(&wide, limits), Err(Refusal::Total(_))));
    assert_eq!(try_open(&tar(&[("empty", &b""[..]); 51]), limits), Err(Refusal::Entries(50)));
}

/// `WEAKSPOT_FUZZ_ROUNDS` makes it run longer.
#[test]
fn damaged_images_never_panic() {
    let rounds = std::env::var("WEAKSPOT_FUZZ_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap());
    let limits = Limits { held_bytes: 1 << 22, total_bytes: 1 << 24, ..Limits::default() };
    let others = ["nested.zip", "multi.uimage", "numbers.hex", "etc.jffs2"];
    let mut images: Vec<_> = ROOTS.into_iter().chain(others).map(image).collect();
    images.push(tar(&[("a", b"one"), ("b", b"two")]));
    images.push(
        std::io::read_to_string(flate2::read::GzDecoder::new(&image("root.cpio.gz")[..])).unwrap().into(),
    );
    let mut random = fastrand::Rng::with_seed(2);
    for original in images.iter().cycle().take(rounds * images.len()) {
        let mut bytes = original.clone();
        for _ in 0..random.usize(1..6) {
            // Headers and tables are at the two ends.
            let near = random.usize(..bytes.len().min(400));
            let place = [near, bytes.len() - 1 - near, random.usize(..bytes.len())][random.usize(..3)];
            bytes[place] = [0, 0xff, random.u8(..)][random.usize(..3)];
        }
        let _ = unpack(&bytes, &limits, &mut |entry| {
            let (Entry::File { path, .. } | Entry::Flat { path, .. } | Entry::Unopened { path, .. }) = entry;
            assert!(!path.starts_with('/') && !path.split('/').any(|step| step == ".."), "{path}");
        });
    }
}
