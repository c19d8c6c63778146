//! `known build`, `scan --known` and `similar`.

use serde_json::json;

use crate::support::{Run, Tree};

const FLAWED: &str = "#include <string.h>

int read_option(struct lease *lease, const unsigned char *option)
{
    size_t len = option[1];
    if (option[0] != OPTION_HOSTNAME)
        return -1;
    lease->flags |= LEASE_NAMED;
    memcpy(lease->name, option + 2, len);
    lease->expires = now() + lease->duration;
    return 0;
}
";

const PATCH: &str = "Subject: Check the length
CVE: CVE-2099-0001

--- a/src/dhcp.c
+++ b/src/dhcp.c
@@ -7,4 +7,6 @@
         return -1;
     lease->flags |= LEASE_NAMED;
+    if (len >= sizeof lease->name)
+        return -1;
     memcpy(lease->name, option + 2, len);
     lease->expires = now() + lease->duration;
";

fn fixed() -> String {
    FLAWED.replace("    memcpy", "    if (len >= sizeof lease->name)\n        return -1;\n    memcpy")
}

/// Builds a database, and returns the message that it gives a renamed flawed copy. A fixed one must get none.
fn build_and_scan(tree: &Tree, sources: &str) -> String {
    let built = tree.run(&format!("known build {sources} --output team.known"));
    assert_eq!(built.status, 0, "{built:?}");
    let rename = |text: &str| text.replace("read_option", "vendor_name").replace("len", "n");
    tree.write("product/flawed.c", rename(FLAWED));
    tree.write("product/fixed.c", rename(&fixed()));
    let scan = tree.scan("product --select known-cve --known team.known");
    assert_eq!(scan.places(), ["product/flawed.c:9"], "{sources}");
    scan.json()["findings"][0]["message"].as_str().unwrap().into()
}

fn commit(tree: &Tree, text: &str, message: &str) {
    tree.write("leased/src/dhcp.c", text);
    tree.tool("git", "-C leased init -q");
    tree.tool("git", "-C leased add -A");
    tree.tool("git", &format!("-C leased -c user.name=t -c user.email=t@example.org commit -qm {message}"));
}

#[test]
fn a_database_comes_from_a_data_set() {
    let row =
        |code: &str, label| json!({ "code": code, "label": label, "pair": "p", "cve": "CVE-2099-0001" });
    let unpaired = |code: &str, label| json!({ "func": code, "target": label, "commit_id": "c", "cve": "CVE-2099-0001" });
    let files = json!({ "cves": ["CVE-2099-0001"], "files": [{ "path": "a.c", "before": FLAWED, "after": fixed() }] });
    let tree = Tree::new(&[
        ("rows.jsonl", &format!("{}\n{}\n", row(&fixed(), 0), row(FLAWED, 1))),
        ("primevul.jsonl", &format!("{}\n{}\n", unpaired(FLAWED, 1), unpaired(&fixed(), 0))),
        ("files.jsonl", &files.to_string()),
    ]);
    for source in ["rows.jsonl", "primevul.jsonl", "files.jsonl"] {
        assert!(build_and_scan(&tree, source).contains("`read_option` lacks the fix for CVE-2099-0001"));
    }
}

#[test]
fn a_database_comes_from_commits() {
    let tree = Tree::new(&[]);
    commit(&tree, FLAWED, "import");
    commit(&tree, &fixed(), "Fix:cve-2099-0001");
    commit(&tree, &fixed().replace("return 0", "return len"), "later");
    assert!(build_and_scan(&tree, "leased").contains("from leased lacks the fix for CVE-2099-0001"));
    assert!(build_and_scan(&tree, "leased --commit HEAD~1 --project dhcpd").contains("from dhcpd lacks"));
    assert!(tree.run("known build leased --commit HEAD~2..HEAD -o all.known").stderr.contains("2 functions"));

    tree.tool("git", "-C leased -c user.name=t -c user.email=t@example.org revert --no-edit HEAD HEAD~1");
    assert!(tree.run("known build leased --output none.known").stderr.contains("found no fix"));
}

#[test]
fn a_repository_cannot_make_the_build_run_a_program() {
    let tree = Tree::new(&[("leased/.gitattributes", "*.c diff=x filter=x\n")]);
    commit(&tree, FLAWED, "import");
    commit(&tree, &fixed(), "CVE-2099-0001");
    let run = format!("touch {}", tree.path("ran").display());
    let settings = format!(
        "[core]\nfsmonitor={run}\npager={run}\n[diff]\nexternal={run}\n[diff \"x\"]\ntextconv={run}\n\
         [filter \"x\"]\nclean={run}\nsmudge={run}\n"
    );
    tree.write("leased/.git/config", tree.read("leased/.git/config") + &settings);
    assert_eq!(tree.run("known build leased --output team.known").status, 0);
    assert!(!tree.path("ran").exists());
}

#[test]
fn a_database_comes_from_patches_whether_or_not_they_are_applied() {
    for text in [FLAWED.into(), fixed()] {
        let debian = [
            ("leased/debian/patches/series", "# Security\nlength -p1\n"),
            ("leased/debian/patches/length", PATCH),
        ];
        let yocto = [("layer/files/0001-length.patch", &*PATCH.trim_end().replace('\n', " \r\n"))];
        for (patches, sources) in [
            (&debian[..], "leased"),
            (&yocto[..], "leased layer"),
            (&yocto[..], "layer/files/0001-length.patch leased"),
        ] {
            let tree = Tree::new(patches);
            tree.write("leased/src/dhcp.c", &text);
            assert!(build_and_scan(&tree, sources).contains("from leased lacks the fix for CVE-2099-0001"));
            assert_eq!(tree.read("leased/src/dhcp.c"), text);
        }
    }
}

#[test]
fn a_failed_build_keeps_the_old_database() {
    let tree =
        Tree::new(&[("team.known", "old"), ("leased/src/dhcp.c", "int x;\n"), ("leased/fix.patch", PATCH)]);
    let run = tree.run("known build leased --output team.known");
    assert!(run.status == 2 && run.stderr.contains("doesn't apply to leased/src/dhcp.c"), "{run:?}");
    assert_eq!(tree.read("team.known"), "old");
}

const HANDLERS: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <string.h>
void ping(const char *host) { char line[80]; sprintf(line, "ping %s", host); system(line); puts("done"); }
void trace(const char *host) { char line[80]; sprintf(line, "traceroute %s", host); system(line); }
char *copy(const char *text) { char *to = malloc(strlen(text) + 1); puts(text); return strcpy(to, text); }
int main(int argc, char **argv) { return atoi(argv[argc - 1]); }
"#;

#[test]
fn similar_lists_the_nearest_with_what_they_share() {
    let tree = Tree::new(&[("cgi.c", HANDLERS)]);
    for query in ["cgi.c:ping", "./cgi.c:4"] {
        let run = tree.run(&format!("similar {query} . --format json"));
        assert_eq!(run.pairs("functions", "name", "start_line"), ["trace:5", "copy:6"]);
        assert_eq!(run.json()["functions"][0]["shared"], json!(["sprintf()", "system()"]));
    }
    let missing = tree.run("similar cgi.c:pong .");
    assert!(missing.status == 2 && missing.stderr.contains("cgi.c has no function `pong`"), "{missing:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn similar_goes_from_source_to_a_binary_and_back() {
    let tree = Tree::new(&[("cgi.c", HANDLERS)]);
    tree.tool("cc", "-O1 -D_FORTIFY_SOURCE=2 -w cgi.c -o cgi");
    for words in ["cgi.c:ping cgi", "cgi:ping cgi.c"] {
        let run = tree.run(&format!("similar {words} --format json --top 2"));
        let functions = &run.json()["functions"];
        assert_eq!([&functions[0]["name"], &functions[1]["name"]], ["ping", "trace"], "{run:?}");
    }
}

#[test]
fn a_fix_that_a_newer_release_lacks_is_left_out() {
    let row = json!({ "before": FLAWED, "after": fixed(), "cve": "CVE-2099-0001" });
    let tree =
        Tree::new(&[("rows.jsonl", &row.to_string()), ("reverted/a.c", FLAWED), ("kept/a.c", &fixed())]);
    build_and_scan(&tree, "rows.jsonl --newer 2099=kept");
    build_and_scan(&tree, "rows.jsonl --newer 2098=reverted");
    let run = tree.run("known build rows.jsonl --newer 2099=reverted --output team.known");
    run.assert_fails("left out 1 pair: a newer release would be reported too");
    tree.run("known build rows.jsonl --output rows.jsonl").assert_fails("would be overwritten");
}

#[test]
fn similar_takes_paths_as_they_are_typed_from_any_folder() {
    let tree = Tree::new(&[("src/a.c", FLAWED), ("src/b.c", &FLAWED.replace("read_option", "twin"))]);
    tree.commit();
    tree.tool("tar", "-cf old.tar -C src a.c");
    for query in ["a.c:read_option b.c", "../old.tar!/a.c:read_option b.c"] {
        let mut command = tree.weakspot(&format!("similar {query} --format json"));
        let run = Run::from(command.current_dir(tree.path("src")).output().unwrap());
        assert_eq!(run.pairs("functions", "path", "name"), ["b.c:twin"], "{query}");
    }
}
