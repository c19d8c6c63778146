use crate::support::{Run, Tree, items};

/// Labelled functions, one in four flawed by `strcpy`, and a C file with one of each sort.
fn tree() -> Tree {
    let function = |name: &str, flawed: bool| {
        let copy = if flawed { "strcpy(to, from)" } else { "strlcpy(to, from, 8)" };
        format!("void {name}(char *to, char *from) {{ {copy}; }}")
    };
    let row = |number: usize| {
        let flawed = number.is_multiple_of(4);
        format!("\"{}\",{flawed}\n", function(&format!("f{number}"), flawed))
    };
    let data = format!("body,bad\n{}", (0..400).map(row).collect::<String>());
    let tree = Tree::new(&[
        ("all.csv", &data),
        ("a.c", &format!("{}\n{}\n", function("safe", false), function("unsafe", true))),
    ]);
    let run = tree.run("dataset split all.csv --code-column body --label-column bad -o .");
    assert_eq!(run.status, 0, "{}", run.stderr);
    tree
}

#[test]
fn a_trained_model_is_measured_and_then_ranks_code() {
    let tree = tree();
    assert_eq!(
        tree.run("train train.jsonl --model forest --sample 50% --valid valid.jsonl --output m").status,
        0
    );
    let figures = tree.run("evaluate m test.jsonl --format json --curves c.svg").json();
    for name in ["accuracy", "precision", "recall", "specificity", "f1", "mcc", "roc_auc", "pr_auc"] {
        assert_eq!(figures[name], 1.0, "{name}");
    }
    assert!(figures["majority_accuracy"] == 0.75 && figures["threshold"].is_f64());
    assert!(tree.read("c.svg").contains("ROC curve"));
    assert_eq!(
        tree.run("rank a.c --model m --format json").pairs("functions", "name", "flagged"),
        ["unsafe:true", "safe:false"]
    );
    assert_eq!(tree.run("evaluate default test.jsonl --format json").json()["rows"], 40);
}

#[test]
fn back_off_saves_the_model_that_it_reports() {
    let tree = tree();
    let search = "backoff train.jsonl --valid valid.jsonl --model forest --output m --format json";
    let report = tree.run(&format!("{search} --require 95%")).json();
    assert!(report["ratio"].as_f64().unwrap() < 0.5 && items(&report["steps"])[0]["ratio"] == 1.0);
    assert!(items(&report["steps"]).iter().all(|step| step["peak_memory_bytes"].as_u64().unwrap() > 1 << 20));
    let saved = tree.run("evaluate m valid.jsonl --format json").json();
    assert_eq!((&saved["pr_auc"], &saved["model"]["data"]["rows"]), (&report["score"], &report["rows"]));
    assert!(!tree.path(".weakspot-backoff.json").exists());
}

#[test]
fn compare_and_tune_print_a_line_for_each_setting() {
    let tree = tree();
    let run = tree
        .run("compare train.jsonl --models knn,logistic --ratios 20%,1 --seeds 1 --format csv --plots plots");
    assert_eq!(run.stdout.lines().count(), 5, "{run:?}");
    assert!(tree.read("plots/memory.svg").contains("logistic"));
    let tuned = tree.run(
        "tune train.jsonl --valid valid.jsonl --model forest --grid leaf=1000,2 --output m --format json",
    );
    assert_eq!(items(&tuned.json()["points"])[0]["parameters"]["leaf"], "2");
    assert_eq!(tree.run("evaluate m test.jsonl --format json").json()["model"]["parameters"]["leaf"], "2");
}

#[test]
fn a_failed_training_loses_neither_the_data_nor_the_earlier_model() {
    let tree = tree();
    tree.write("m", "earlier");
    tree.run("train all.csv --model forest --output m").assert_fails("--code-column");
    tree.run("train train.jsonl --model forest --output train.jsonl").assert_fails("would be overwritten");
    tree.run("tune train.jsonl --valid valid.jsonl --model knn --grid neighbours=0 -o m")
        .assert_fails("must be in 1..=");
    tree.run("train train.jsonl --model mlp --checkpoint new -o ./new").assert_fails("named for two outputs");
    tree.run("dataset compile . -o a.csv --source ./a.csv").assert_fails("named for two outputs");
    tree.run("evaluate m test.jsonl").assert_fails("it is not a weakspot model");
    assert_eq!(tree.read("m"), "earlier");
}

#[test]
fn data_that_cannot_answer_the_question_is_refused_by_its_own_name() {
    let tree = tree();
    tree.run("train train.jsonl --model forest --input facts -o m").assert_fails("`--input facts`");
    tree.run("compare train.jsonl --test test.jsonl --leave-out 416")
        .assert_fails("no flawed test row of test.jsonl has CWE-416");
}

#[test]
#[cfg(unix)]
fn parquet_is_read_from_a_pipe() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/lab/tests/lab/data/zstd.parquet");
    let (reader, mut writer) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut writer, &std::fs::read(file).unwrap()).unwrap();
    drop(writer);
    let run = Tree::new(&[]).weakspot("dataset stats /dev/stdin --format json").stdin(reader).output();
    assert_eq!(Run::from(run.unwrap()).json()["rows"], 3);
}
