use serde_json::json;

use crate::support::{Tree, items};

/// The size on its fifth line comes from a file, and nothing tests it.
const SUSPECT: &str = "void load_index(struct volume *volume, struct header *header)
{
    uint32_t count = le32_to_cpu(header->count);
    uint32_t size = count * volume->entry_size + 1;
    volume->index = volume_alloc(size);
}
";

fn suspect() -> Tree {
    Tree::new(&[("index.c", SUSPECT)])
}

#[test]
fn an_untested_size_is_a_learned_finding_with_its_slice_and_a_test_clears_it() {
    let tree = suspect();
    let run = tree.scan("--select suspect-operation");
    let json = run.json();
    let [finding] = items(&json["findings"]) else { panic!("{run:?}") };
    assert_eq!((&finding["line"], &finding["evidence"]), (&json!(5), &json!("learned")));
    assert_eq!(finding["confidence"], "low");
    assert!((0.01..0.5).contains(&finding["probability"].as_f64().unwrap()));
    assert_eq!(items(&finding["steps"]).iter().map(|step| &step["line"]).collect::<Vec<_>>(), [3, 4]);
    let test = "    if (count > MOST / volume->entry_size) return;\n    uint32_t size";
    tree.write("index.c", SUSPECT.replace("    uint32_t size", test));
    tree.scan("--select suspect-operation").assert_clean();
}

#[test]
fn it_is_not_reported_when_a_caller_gives_a_sound_value() {
    let caller = "void start(struct volume *volume) {
        struct header header = { 4 };
        volume->entry_size = 8;
        load_index(volume, &header);
    }";
    let callee =
        SUSPECT.replace("volume_alloc", "malloc").replace("le32_to_cpu(header->count)", "header->count");
    let tree = Tree::new(&[("index.c", &format!("struct header {{ uint32_t count; }};\n{callee}"))]);
    assert_eq!(tree.scan("--select suspect-operation").places(), ["index.c:6"]);
    tree.write("start.c", format!("struct header {{ uint32_t count; }};\n{caller}"));
    tree.scan("--select suspect-operation").assert_clean();
}

#[test]
fn every_format_says_that_it_is_learned() {
    for format in ["text", "json", "sarif", "gitlab", "html"] {
        let run = suspect().run(&format!("scan --select suspect-operation --format {format}"));
        assert!(run.stdout.contains("learned: CVE fixes changed"), "{format}: {}", run.stdout);
    }
    assert!(suspect().run("explain suspect-operation").stdout.contains("not a"));
}

#[test]
fn it_can_be_ignored_suppressed_and_baselined() {
    let tree = suspect();
    assert_eq!(tree.scan("").status, 1);
    assert_eq!(tree.scan("--fail-confidence medium").status, 0);
    tree.scan("--ignore suspect-operation").assert_clean();
    tree.scan("--write-baseline base.json");
    tree.write("index.c", format!("\n\n{SUSPECT}"));
    tree.scan("--baseline base.json").assert_clean();
    tree.write("index.c", SUSPECT.replace("(size);", "(size); // weakspot: ignore[suspect-operation]"));
    tree.scan("").assert_clean();
}

#[test]
fn what_many_functions_of_a_file_do_alike_is_not_reported_whatever_the_threads() {
    let copies =
        |count| (0..count).map(|it| SUSPECT.replace("load_index", &format!("load_{it}"))).collect::<String>();
    let tree = Tree::new(&[("few.c", &copies(3)), ("many.c", &copies(4))]);
    let [one, four] = [1, 4].map(|threads| tree.scan(&format!("--threads {threads}")));
    assert_eq!(one.places(), ["few.c:5", "few.c:11", "few.c:17"]);
    assert_eq!(one.stdout, four.stdout);
}

#[test]
fn a_model_trained_on_slices_takes_the_place_of_the_built_in_one() {
    let function = |number: usize, test: &str| {
        format!(
            "int f{number}(struct s *s, int n) {{\n use(s->table[n]);\n{test} return {number} / s->rate;\n}}\n"
        )
    };
    let fix = |number| json!({ "before": function(number, ""), "after": function(number, "if (!s->rate) return 0;\n") });
    let fixes: String = (1..60).map(|number| format!("{}\n", fix(number))).collect();
    let tree = Tree::new(&[("fixes.jsonl", &fixes), ("a.c", &function(99, ""))]);
    assert_eq!(tree.run("dataset slice fixes.jsonl -o slices.jsonl").status, 0);
    tree.scan("a.c").assert_clean();
    for input in ["facts", "gadget"] {
        let train =
            format!("train slices.jsonl --valid slices.jsonl --model logistic --input {input} -o m.model");
        assert_eq!(tree.run(&train).status, 0);
        assert_eq!(tree.scan("a.c --model m.model").places(), ["a.c:3"], "{input}");
    }
}
