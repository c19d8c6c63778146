//! The reports, as the programs that read them see them. `.ci/run` installs those programs.
#![cfg(target_os = "linux")]

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::support::{FLAWED_PROGRAM, Run, TESTS, Tree, flawed};

/// OASIS's schema, as the `serde-sarif` crate carries it. Cargo fetches the crate, and nothing builds it.
fn sarif_schema() -> PathBuf {
    let manifest = "package.name = 'schema'\ndependencies.serde-sarif = '=0.8.0'\n[workspace]";
    let tree = Tree::new(&[("Cargo.toml", manifest), ("src/lib.rs", "")]);
    let metadata = Run::from(tree.command(env!("CARGO"), "metadata --format-version 1").output().unwrap());
    let manifests = metadata.pairs("packages", "name", "manifest_path");
    let manifest = manifests.iter().find_map(|it| it.strip_prefix("serde-sarif:")).unwrap();
    Path::new(manifest).with_file_name("src/schema.json")
}

#[test]
#[ignore = "needs python3-jsonschema"]
fn sarif_and_gitlab_reports_meet_their_schemas() {
    let tree = Tree::new(&[
        ("cgi.c", FLAWED_PROGRAM),
        ("odd name {0}.c", &flawed("ping")),
        ("quiet.c", "void f(void) { system(getenv(\"Q\")); } // NOLINT"),
        ("broken.c", "\0\0"),
        ("unknown.bin", "\0\x01\x02"),
    ]);
    tree.tool("cc", "-g -O2 cgi.c -o cgi");
    let reports = tree
        .weakspot("scan . --report sarif=sarif --report gitlab=gitlab")
        .arg(format!("{TESTS}/cases"))
        .output();
    Run::from(reports.unwrap()).assert_fails("broken.c");
    for (report, schema) in
        [("sarif", sarif_schema()), ("gitlab", format!("{TESTS}/schemas/gitlab.json").into())]
    {
        let check = tree
            .command("/usr/bin/python3", &format!("-m jsonschema --instance {report}"))
            .arg(schema)
            .output();
        let check = Run::from(check.unwrap());
        assert_eq!(check.status, 0, "{report}: {}", check.stderr);
    }
}

/// What the page shows after its own script, and then `actions`, have run.
fn shown(tree: &Tree, actions: &str) -> String {
    tree.write(
        "page.html",
        format!("{}<script>{actions}</script>", tree.run("scan src --format html").stdout),
    );
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                 --disable-component-update --disable-sync --user-data-dir=profile --dump-dom page.html";
    let is_root = tree.path("page.html").metadata().unwrap().uid() == 0;
    let dom =
        Run::from(tree.command("chromium", flags).args(is_root.then_some("--no-sandbox")).output().unwrap())
            .stdout;
    dom[dom.find("<main>").unwrap()..dom.find("</main>").unwrap()].to_owned()
}

#[test]
#[ignore = "needs chromium"]
fn the_page_draws_paths_and_keeps_scanned_text_as_text() {
    let code = "void f(void)\n{\n    system(getenv(\"<img src=x>\")); // </script><hr>\n}\n";
    let page = shown(&Tree::new(&[("src/<hr>.c", code), ("src/b.c", &flawed("ping"))]), "");
    assert_eq!(page.matches("<details").count(), 2);
    assert!(page.contains("<mark") && page.contains("&lt;img src=x&gt;") && page.contains("&lt;hr&gt;.c"));
    assert!(!page.contains("<img") && !page.contains("<hr>"));
}

#[test]
#[ignore = "needs chromium"]
fn thousands_of_findings_are_paged_filtered_and_mapped() {
    let tree = Tree::new(&[]);
    for file in 0..100 {
        let functions: String = (0..50).map(|function| flawed(&format!("f{file}_{function}_"))).collect();
        tree.write(format!("src/part{}/{file}.c", file % 10), functions);
    }
    let page = shown(&tree, "");
    assert!(page.contains("5,000 of 5,000") && page.matches("<details").count() == 50);
    assert!(shown(&tree, "document.querySelector('.tile').click()").contains("500 of 5,000 in src/part"));
    let search = "filters.search.value = 'f7_3_'; byId('filters').dispatchEvent(new Event('input'))";
    assert!(shown(&tree, search).contains(">1 of 5,000"));
}
