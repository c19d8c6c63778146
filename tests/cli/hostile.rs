//! Odd files, odd names, and outputs that fail.
#![cfg(target_os = "linux")]

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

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

#[test]
fn a_build_that_never_ends_is_skipped() {
    let get = |bound: &str| format!("int get(int *a, int i) {{ return {bound} a[i]; }}\n");
    let tree = Tree::new(&[("in/get/flawed.c", &get("")), ("in/get/fixed.c", &get("i > 3 ? 0 :"))]);
    tree.tool("mkfifo", "pipe");
    for (name, bound) in [("flawed", ""), ("fixed", "i > 7 ? 0 :")] {
        tree.write(
            format!("in/stuck/{name}.c"),
            format!("#include <{}>\n{}", tree.path("pipe").display(), get(bound)),
        );
    }
    let run = tree.run("dataset compile in --timeout 3 --output out.jsonl");
    assert!(run.status == 0 && run.stderr.contains("ran past --timeout"), "{run:?}");
    assert_eq!(tree.read("out.jsonl").lines().count(), 2);
}

/// Presses Ctrl-C once the command has said `sign` on standard error.
fn interrupt(command: &mut Command, sign: &str) {
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(sign)));
    assert!(
        Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status().unwrap().success()
    );
    assert!(!child.wait().unwrap().success());
}

#[test]
fn ctrl_c_during_training_keeps_the_earlier_model_and_leaves_nothing_behind() {
    let rows: String =
        (0..400).map(|row| format!("void f() {{ g{}(a{row}); }},{}\n", row % 7, row % 2)).collect();
    let tree = Tree::new(&[("all.csv", &format!("code,label\n{rows}")), ("m", "earlier")]);
    interrupt(
        &mut tree.weakspot("train all.csv --model blstm --set epochs=1000 --set patience=1000 -o m"),
        "epoch",
    );
    assert_eq!(tree.read("m"), "earlier");
    assert_eq!(std::fs::read_dir(tree.path("")).unwrap().count(), 2);
}

#[test]
#[cfg(unix)]
fn an_endless_database_and_an_absurd_thread_count_are_refused_at_once() {
    let tree = Tree::new(&[]);
    tree.run("scan --known /dev/zero").assert_fails("it is not a database");
    tree.run("scan --threads 1025").assert_fails("1..=1024");
}
