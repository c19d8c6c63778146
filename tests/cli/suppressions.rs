use crate::support::{Tree, items};

const CODE: &str = "void ping(void)
{
    // weakspot: ignore[command-injection] only the factory can reach this
    system(getenv(\"QUERY_STRING\"));
}
int spare; // weakspot: ignore[double-free]
int misspelt; // weakspot: ignore[dubble-free]
";

#[test]
fn suppressed_findings_are_counted_marked_and_shown_on_request() {
    let tree = Tree::new(&[("a.c", CODE)]);
    let run = tree.scan("--select command-injection");
    run.assert_clean();
    assert_eq!(run.json()["summary"]["suppressed"], 1);

    let sarif = tree.run("scan --format sarif").json();
    let suppression = &items(&sarif["runs"][0]["results"])[0]["suppressions"][0];
    assert_eq!(suppression["justification"], "only the factory can reach this");

    let shown = tree.run("scan --show-suppressed");
    assert!(shown.status == 0 && shown.stdout.starts_with("suppressed[command-injection]"), "{shown:?}");
}

#[test]
fn unused_ones_are_listed_unless_their_rule_is_off() {
    let tree = Tree::new(&[("a.c", CODE)]);
    let unused = |words| tree.scan(words).pairs("unused_suppressions", "line", "message");
    assert_eq!(
        unused("--unused-suppressions"),
        ["6:nothing here needs it", "7:there is no rule `dubble-free`"]
    );
    assert_eq!(unused("--unused-suppressions --ignore double-free"), ["7:there is no rule `dubble-free`"]);
}
