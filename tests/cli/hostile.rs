//! Odd files, odd names, and outputs that fail.
#![cfg(target_os = "linux")]

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use crate::support::{Run, Tree, flawed, items};

#[test]
fn loops_and_pipes_are_listed_and_never_opened() {
    let tree = Tree::new(&[("src/a.c", &flawed("ping"))]);
    symlink("..", tree.path("src/up")).unwrap();
    symlink("self.c", tree.path("self.c")).unwrap();
    tree.tool("mkfifo", "pipe.c .gitignore weakspot.toml compile_commands.json");
    let run = tree.scan(".");
    assert_eq!((run.status, run.places()), (1, vec!["src/a.c:3".to_owned()]));
    for skipped in ["pipe.c:special", "self.c:link", "src/up:link"] {
        assert!(run.skipped().contains(&skipped.to_owned()), "{skipped}");
    }
    tree.scan("pipe.c").assert_fails("not a regular file");
    tree.scan("self.c").assert_fails("symbolic links");
}

#[test]
fn names_that_are_not_utf8_stay_apart() {
    let tree = Tree::new(&[]);
    tree.write(OsStr::from_bytes(b"caf\xe8.c"), flawed("one"));
    tree.write(OsStr::from_bytes(b"caf\xe9.c"), flawed("two"));
    assert_eq!(tree.scan(".").places(), [r"caf\xe8.c:3", r"caf\xe9.c:3"]);
    let sarif = tree.run("scan --format sarif").json();
    let location = &items(&sarif["runs"][0]["results"])[1]["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "caf%E9.c");
}

#[test]
fn scanned_text_cannot_steer_a_terminal_or_a_spreadsheet() {
    let code = "void f(void)\n{\n    system(getenv(\"Q\")); /* \x1b[2J \u{9b}0m \u{202e} */\n}\n";
    let tree = Tree::new(&[("=cmd\x1b]0;x\x07.c", code), ("\x1b[2J.c", "\0\0\0")]);
    for words in ["scan", "rank", "rank --format csv"] {
        let run = tree.run(words);
        assert!(!(run.stdout + &run.stderr).contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{words}");
    }
    assert!(tree.run("rank --format csv").stdout.contains("\n'=cmd"));
}

#[test]
fn a_closed_pipe_is_no_error_and_keeps_the_verdict() {
    let tree = Tree::new(&[("a.c", &flawed("ping"))]);
    for (words, status) in [("scan", 1), ("scan --format sarif", 1), ("rank --format csv", 0), ("man", 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::from(tree.weakspot(words).stdout(writer).output().unwrap());
        assert!(run.status == status && !run.stderr.contains("error"), "{words}: {run:?}");
    }
}

#[test]
fn a_full_disk_is_an_error_and_the_other_reports_are_still_written() {
    let tree = Tree::new(&[("a.c", &flawed("ping"))]);
    let full = File::options().write(true).open("/dev/full").unwrap();
    Run::from(tree.weakspot("scan --report json=kept.json").stdout(full).output().unwrap())
        .assert_fails("cannot write to standard output: No space left");
    assert!(tree.read("kept.json").contains("command-injection"));
}

#[test]
fn a_write_that_fails_keeps_the_earlier_report() {
    let script = "trap '' XFSZ\nulimit -f 1\nexec \"$1\" scan a.c --report html=report.html\n";
    let tree = Tree::new(&[("a.c", &flawed("ping")), ("report.html", "earlier"), ("limited.sh", script)]);
    let run = tree.command("sh", "limited.sh").arg(env!("CARGO_BIN_EXE_weakspot")).output().unwrap();
    Run::from(run).assert_fails("cannot write report.html");
    assert_eq!(tree.read("report.html"), "earlier");
}
