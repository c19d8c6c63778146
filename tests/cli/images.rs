//! Binaries, archives and firmware images, alone and mixed with source.
#![cfg(target_os = "linux")]

use std::fs;

use crate::support::{CLEAN, FLAWED_PROGRAM, Tree, flawed, items};

/// A tree with the flawed program compiled as `root/bin/cgi`.
fn compiled(flags: &str) -> Tree {
    let tree = Tree::new(&[("build/cgi.c", FLAWED_PROGRAM), ("root/bin/notes.txt", "notes")]);
    tree.tool("cc", &format!("-O2 {flags} build/cgi.c -o root/bin/cgi"));
    tree
}

#[test]
fn a_mixed_folder_just_works_and_names_what_it_cannot_read() {
    let tree = compiled("-s");
    tree.write("root/web.c", flawed("ping"));
    let mut windows_program = [0; 512];
    windows_program[..2].copy_from_slice(b"MZ");
    windows_program[0x3c] = 0x80;
    windows_program[0x80..0x82].copy_from_slice(b"PE");
    tree.write("root/setup.exe", windows_program);
    let run = tree.scan("root");
    assert_eq!(run.status, 1);
    assert_eq!(run.pairs("findings", "path", "cwe"), ["root/bin/cgi:78", "root/web.c:78"]);
    assert_eq!(run.skipped(), ["root/bin/notes.txt:not-code", "root/setup.exe:unsupported"]);
    assert!(run.stderr.contains("skipped root/setup.exe") && run.stderr.contains("PE"), "{}", run.stderr);
}

#[test]
fn a_binarys_finding_has_its_address_disassembly_and_source_line() {
    let tree = compiled("-g");
    let finding = tree.scan("root").json()["findings"][0].clone();
    assert!(finding["function"] == "main" && finding["source_line"] == 8, "{finding}");
    let address = finding["address"].as_u64().unwrap();
    let text = tree.run("scan root").stdout;
    assert!(
        text.contains(&format!("--> root/bin/cgi:{address:#x}"))
            && text.contains(&format!("| {address:#x}  ")),
        "{text}"
    );
    let sarif = tree.run("scan root --format sarif").json();
    let location = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(location["address"]["absoluteAddress"], address);

    let ranking = tree.run("rank root --format json").json();
    let first = &items(&ranking["functions"])[0];
    assert!(first["name"] == "main" && first["address"].is_u64() && first["size"].is_u64(), "{first}");
}

#[test]
fn a_truncated_binary_is_an_error_of_that_file() {
    let tree = compiled("-s");
    tree.write("root/cut", &fs::read(tree.path("root/bin/cgi")).unwrap()[..300]);
    let run = tree.scan("root");
    run.assert_fails("error: root/cut: ");
    assert!(!run.stderr.contains("internal error") && run.places().len() == 1, "{run:?}");
}

#[test]
fn findings_carry_the_path_inside_the_image_and_copies_are_scanned_once() {
    let tree = compiled("-s");
    fs::copy(tree.path("root/bin/cgi"), tree.path("root/bin/copy")).unwrap();
    tree.write("root/web.c", flawed("ping"));
    tree.tool("tar", "-czf firmware.tgz -C root bin/cgi bin/copy web.c");
    let run = tree.scan("firmware.tgz");
    assert_eq!(run.pairs("findings", "path", "cwe"), ["firmware.tgz!/bin/cgi:78", "firmware.tgz!/web.c:78"]);
    assert_eq!(run.skipped(), ["firmware.tgz!/bin/copy:duplicate"]);
}

#[test]
fn an_image_in_which_nothing_could_be_scanned_is_a_failure() {
    let tree = Tree::new(&[("a.c", CLEAN), ("notes.txt", "notes")]);
    tree.tool("tar", "-czf firmware.tgz notes.txt");
    tree.scan("a.c firmware.tgz").assert_fails("firmware.tgz: nothing in this image could be scanned");

    let mut random = fastrand::Rng::with_seed(1);
    tree.write("sealed.bin", (0..300_000).map(|_| random.u8(..)).collect::<Vec<_>>());
    tree.scan("sealed.bin").assert_fails("appears to be encrypted");
}

#[test]
fn an_archive_that_nests_past_the_limit_is_refused() {
    let tree = Tree::new(&[("0", CLEAN)]);
    (0..14).for_each(|depth| tree.tool("tar", &format!("-cf {} {depth}", depth + 1)));
    tree.scan("14").assert_fails("nest past the limit");
}

#[test]
fn a_static_library_is_scanned_by_member() {
    let tree = compiled("-c");
    tree.tool("ar", "rcs libweb.a root/bin/cgi");
    assert_eq!(tree.scan("libweb.a").pairs("findings", "path", "cwe"), ["libweb.a!/cgi:78"]);
}

#[test]
#[ignore = "needs gcc-arm-none-eabi"]
fn bare_metal_code_is_scanned_as_elf_raw_or_intel_hex() {
    let firmware = "void reset(void);
        __attribute__((section(\".vectors\"), used)) void *const vectors[16] = { (void *)0x20005000, reset, reset, reset };
        __attribute__((noinline)) int share(int total, int parts) { return total / parts; }
        void reset(void) { for (;;) *(volatile int *)0x40000000 = share(*(volatile int *)0x40000004, 3); }";
    let script = "SECTIONS { . = 0x08000000; .text : { KEEP(*(.vectors)) *(.text*) } }";
    let tree = Tree::new(&[("main.c", firmware), ("link.ld", script)]);
    tree.tool(
        "arm-none-eabi-gcc",
        "-mcpu=cortex-m3 -mthumb -O1 -nostdlib -T link.ld -e reset main.c -o fw.elf",
    );
    tree.tool("arm-none-eabi-objcopy", "-O binary fw.elf fw.bin");
    tree.tool("arm-none-eabi-objcopy", "-O ihex fw.elf fw.hex");
    let starts = |words: &str| {
        let mut starts =
            tree.run(&format!("rank --format json {words}")).pairs("functions", "address", "size");
        starts.sort();
        starts
    };
    let expected = starts("fw.elf");
    assert_eq!(expected.len(), 2);
    assert_eq!([starts("fw.bin"), starts("fw.hex")], [expected.clone(), expected]);

    // Without its vector table, only the user can say what it is.
    tree.write("code.bin", &fs::read(tree.path("fw.bin")).unwrap()[64..]);
    tree.scan("code.bin").assert_fails("--target CPU and --base ADDRESS");
    assert!(!starts("code.bin --target cortex-m --base 0x08000040").is_empty());
}

#[test]
fn an_elf_file_whose_code_is_elsewhere_never_looks_clean() {
    let tree = Tree::new(&[("cgi.c", FLAWED_PROGRAM), ("flash.s19", "S00600004844521B\r\nS9030000FC\r\n")]);
    tree.tool("cc", "-g cgi.c -o cgi");
    tree.tool("objcopy", "--only-keep-debug cgi cgi.debug");
    tree.tool("cc", "-flto -c cgi.c -o bytecode.o");
    for name in ["cgi.debug", "bytecode.o", "flash.s19"] {
        let run = tree.scan(name);
        run.assert_fails("is not supported");
        assert_eq!(run.skipped(), [format!("{name}:unsupported")]);
    }
}

#[test]
fn every_cpu_can_be_named_as_a_target() {
    for cpu in weakspot_binary::Cpu::all() {
        assert!(weakspot_source::Target::named(cpu.name).is_some(), "{}", cpu.name);
    }
}
