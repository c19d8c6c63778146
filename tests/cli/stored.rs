//! Data sets, and what was trained on them, as release 0.1.0 wrote them.

use std::fs;

use crate::support::{CLEAN, TESTS, Tree};

fn released() -> Tree {
    let tree = Tree::new(&[]);
    for entry in fs::read_dir(format!("{TESTS}/fixtures/version-1")).unwrap().map(Result::unwrap) {
        tree.write(entry.file_name(), fs::read(entry.path()).unwrap());
    }
    tree
}

#[test]
fn a_data_set_keeps_its_rows_labels_and_pairs() {
    let stats = released().run("dataset stats source.csv --format json").json();
    assert_eq!([&stats["rows"], &stats["flawed"], &stats["pairs"]], [23, 5, 5]);
}

#[test]
fn a_model_of_machine_code_scores_the_same() {
    let figures = released().run("evaluate gru.model machine.jsonl.gz --format json").json();
    for (name, value) in [("rows", 22.0), ("roc_auc", 0.8333), ("pr_auc", 0.6436), ("threshold", 0.2101)] {
        assert!((figures[name].as_f64().unwrap() - value).abs() < 1e-3, "{name}: {figures}");
    }
}

#[test]
fn a_checkpoint_resumes() {
    let run = released().run(
        "train machine.jsonl.gz --valid machine.jsonl.gz --model gru --set hidden=4 --set embedding=2 \
         --set epochs=3 --set precision=f32 --checkpoint gru.checkpoint --output resumed.model",
    );
    assert!(run.status == 0 && run.stderr.contains("epoch 3"), "{run:?}");
}

#[test]
fn a_model_that_had_nothing_to_score_is_not_taken_for_the_one_that_ranked() {
    let tree = released();
    tree.write("a.c", CLEAN);
    assert!(tree.run("rank a.c --model gru.model").stderr.contains("reads binary functions"));
}
