use std::collections::BTreeSet;

use crate::support::{CLEAN, EXAMPLE, Tree, flawed, items};

#[test]
fn the_example_has_its_four_flaws() {
    let run = Tree::new(&[]).run_on(EXAMPLE, "scan --format json");
    let functions: BTreeSet<_> = run.pairs("findings", "function", "rule").into_iter().collect();
    assert_eq!((run.status, functions.len(), run.places().len()), (1, 4, 4), "{functions:?}");
}

#[test]
fn one_run_writes_several_formats_each_as_it_would_be_printed() {
    let tree = Tree::new(&[("src/a.c", &flawed("ping"))]);
    let formats = ["text", "json", "sarif", "gitlab", "html"];
    let reports: String = formats.iter().map(|format| format!(" --report {format}=out.{format}")).collect();
    assert_eq!(tree.run(&format!("scan src{reports}")).status, 1);
    for format in formats {
        let printed = tree.run(&format!("scan src --format {format}")).stdout;
        assert!(
            printed.contains("command-injection") && printed == tree.read(&format!("out.{format}")),
            "{format}"
        );
    }
}

#[test]
fn a_report_that_cannot_be_written_is_refused_before_the_scan() {
    let tree = Tree::new(&[("a.c", CLEAN)]);
    tree.scan("--report html=missing/report.html").assert_fails("its folder doesn't exist");
    tree.scan("--report htlm=report.html").assert_fails("did you mean `html`?");
    tree.scan("--report text=a.c a.c").assert_fails("would be overwritten");
    assert_eq!(tree.read("a.c"), CLEAN);
}

#[test]
fn sarif_has_what_github_requires() {
    let tree = Tree::new(&[("fw/my src/a.c", &flawed("ping"))]);
    tree.commit();
    let in_subfolder = tree.weakspot("scan --format sarif").current_dir(tree.path("fw")).output().unwrap();
    let log = crate::support::Run::from(in_subfolder).json();
    let (rules, result) = (items(&log["runs"][0]["tool"]["driver"]["rules"]), &log["runs"][0]["results"][0]);
    for rule in rules {
        let length = |field: &str| rule[field]["text"].as_str().unwrap().chars().count();
        assert!(
            length("help") > 0
                && [length("shortDescription"), length("fullDescription")]
                    .iter()
                    .all(|it| (1..=1024).contains(it)),
            "{rule}"
        );
        let properties = &rule["properties"];
        assert!(properties["tags"][0] == "security" && properties["security-severity"].is_string(), "{rule}");
    }
    assert_eq!(rules[result["ruleIndex"].as_u64().unwrap() as usize]["id"], "command-injection");
    assert!(result["message"]["text"].as_str().unwrap().ends_with("(CWE-78)"));
    assert!(result["partialFingerprints"].is_object() && result["codeFlows"].is_array());
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "fw/my%20src/a.c");
    assert_eq!(location["region"]["startLine"], 3);
}

#[test]
fn markup_in_scanned_text_cannot_leave_the_pages_data() {
    let code =
        "void f(void)\n{\n    system(getenv(\"Q\")); // </script><!--<img src=x onerror=alert(1)>\n}\n";
    let page = Tree::new(&[("<b>.c", code)]).run("scan --format html").stdout;
    assert!(page.contains("onerror") && !page.contains("<img") && !page.contains("<b>.c"));
}

#[test]
fn every_rule_is_explained_by_name_and_by_cwe() {
    let tree = Tree::new(&[]);
    let list = tree.run("explain").stdout;
    for rule in weakspot_engine::rules() {
        assert!(list.contains(rule.summary), "{}", rule.name);
        assert!(tree.run(&format!("explain {}", rule.name)).stdout.contains("What it can't see"));
    }
    assert!(tree.run("explain CWE-416").stdout.contains("use-after-free"));
    tree.run("explain use-after").assert_fails("did you mean `use-after-free`?");
}

#[test]
fn completions_and_the_manual_know_the_options() {
    let tree = Tree::new(&[]);
    for words in ["completions bash", "completions zsh", "completions fish", "man"] {
        assert!(tree.run(words).stdout.replace("\\-", "-").contains("write-baseline"), "{words}");
    }
}

#[test]
fn a_report_never_replaces_a_file_that_the_scan_reads() {
    let tree = Tree::new(&[("a.c", &flawed("ping")), ("weakspot.toml", "")]);
    assert_eq!(tree.run("scan --write-baseline old").status, 0);
    assert_eq!(tree.run("scan --baseline old --write-baseline old").status, 0);
    tree.run("scan --baseline old --report json=./old").assert_fails("would be overwritten");
    tree.run("scan --report json=weakspot.toml").assert_fails("would be overwritten");
    tree.run("scan --report json=a.c").assert_fails("would be overwritten");
    tree.run("scan --report json=new --report html=./new").assert_fails("named for two outputs");
}
