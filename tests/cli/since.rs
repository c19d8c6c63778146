use crate::support::{CLEAN, Tree, flawed};

#[test]
fn only_what_the_change_brought_in_is_reported() {
    let tree = Tree::new(&[("old.c", &flawed("old"))]);
    tree.commit();
    tree.scan("--since HEAD").assert_clean();
    tree.rename("old.c", "moved.c");
    tree.write("new.c", flawed("added"));
    assert_eq!(tree.scan("--since HEAD").places(), ["new.c:3"]);
    tree.commit();
    assert_eq!(tree.scan("--since HEAD~1").places(), ["new.c:3"]);
}

#[test]
fn a_changed_caller_brings_in_a_flaw_of_an_untouched_function() {
    let callee = "void run(const char *command)\n{\n    system(command);\n}\n";
    let tree = Tree::new(&[("run.c", callee), ("main.c", "void start(void) { run(\"reboot\"); }")]);
    tree.commit();
    tree.write("main.c", "void start(void) { run(getenv(\"QUERY_STRING\")); }");
    let run = tree.scan("--since HEAD --select command-injection");
    assert_eq!((run.status, run.places().len()), (1, 1));
}

#[test]
fn a_branch_that_has_moved_on_counts_from_the_fork() {
    let tree = Tree::new(&[("a.c", &flawed("ping"))]);
    tree.commit();
    tree.tool("git", "branch work");
    tree.write("a.c", CLEAN);
    tree.commit();
    tree.tool("git", "checkout -q work");
    tree.scan("--since main").assert_clean();
}

#[test]
fn a_missing_repository_or_revision_is_an_error() {
    let tree = Tree::new(&[("a.c", CLEAN)]);
    tree.scan("--since HEAD").assert_fails("not in a git repository");
    tree.commit();
    tree.scan("--since nowhere")
        .assert_fails("cannot compare with `nowhere`: the repository has no such commit");
    tree.scan("--since=--output=x").assert_fails("no such commit");
}

#[cfg(unix)]
#[test]
fn the_repositorys_configuration_runs_nothing() {
    let files =
        [("a.c", CLEAN), (".gitattributes", "*.c filter=x diff=x\n"), (".gitignore", "*.o\n"), ("a.o", "")];
    let tree = Tree::new(&files);
    tree.commit();
    for key in [
        "core.fsmonitor",
        "filter.x.clean",
        "filter.x.smudge",
        "diff.x.textconv",
        "diff.external",
        "core.pager",
    ] {
        assert!(tree.command("git", "config").args([key, "touch ran; cat"]).status().unwrap().success());
    }
    tree.write("a.c", flawed("ping"));
    assert_eq!(tree.scan("--since HEAD").places(), ["a.c:3"]);
    assert!(!tree.path("ran").exists());
}

#[test]
fn before_the_first_commit_everything_is_new() {
    let tree = Tree::new(&[("a.c", &flawed("ping"))]);
    tree.tool("git", "init -q");
    assert_eq!(tree.scan("--since HEAD").places(), ["a.c:3"]);
}
