use std::cell::{Cell, RefCell};

use anyhow::{Result, ensure};
use tempfile::tempdir;
use weakspot_lab::{
    experiment::{
        Journal, Metric, Outcome, Time, Trial,
        backoff::{self, Requirement},
        compare::{Comparison, charts},
        tune,
    },
    training::{Recipe, Sampling},
};
use weakspot_learn::metrics::Metrics;

use crate::{functions, write};

/// What a trial on 100,000 rows would give, if it scored `score` and needed 10 MB and 1 kB a row.
fn outcome(trial: &Trial, score: f64) -> Outcome {
    let rows = (trial.recipe.ratio * 1e5) as usize;
    let metrics =
        Metrics { pr_auc: score, accuracy: score, always_clean_accuracy: 0.97, ..Metrics::default() };
    let training = Time { wall: trial.recipe.ratio, cpu: 0.0 };
    Outcome {
        rows,
        training,
        peak_memory: 10_000_000 + 1000 * rows as u64,
        model_bytes: 0,
        too_small: None,
        tests: vec![(metrics, training)],
    }
}

/// The report, and every trial that was run.
fn back_off(
    adjust: fn(&mut backoff::Search),
    score: fn(&Recipe) -> f64,
) -> Result<(backoff::Report, Vec<Trial>)> {
    let (folder, trials) = (tempdir()?, RefCell::new(Vec::new()));
    let data = write(&folder.path().join("a.jsonl"), &[]);
    let mut search = backoff::Search {
        train: data.clone(),
        valid: data,
        recipe: Recipe::new("forest"),
        metric: Metric::PrAuc,
        requirement: Requirement::Score(0.15),
        seeds: 3,
        max_memory: None,
    };
    adjust(&mut search);
    let runner = |trial: &Trial| {
        trials.borrow_mut().push(trial.clone());
        Ok(outcome(trial, score(&trial.recipe)))
    };
    let mut journal = Journal::open(&folder.path().join("journal"), &[], &runner)?;
    Ok((search.run(&mut journal, &folder.path().join("model"), &|_| ())?, trials.take()))
}

#[test]
fn back_off_goes_down_then_up_and_one_lucky_sample_does_not_decide() {
    let score = |recipe: &Recipe| {
        if recipe.seed == 0 {
            0.9
        } else if recipe.ratio >= 0.03 {
            0.2
        } else {
            0.1
        }
    };
    let (report, trials) = back_off(|_| (), score).unwrap();
    let ratios: Vec<_> = report.steps.iter().map(|step| step.ratio).collect();
    assert_eq!(ratios[..5], [1.0, 0.25, 0.0625, 0.0156, 0.0312]);
    assert!((0.03..0.0375).contains(&report.ratio) && report.score == 0.2 && report.time_saved > 0.96);
    let saved = trials.last().unwrap();
    assert!(saved.output.is_some() && (saved.recipe.ratio, saved.recipe.seed) == (report.ratio, report.seed));
}

#[test]
fn a_share_is_of_the_score_on_all_the_data() {
    let (report, _) =
        back_off(|search| search.requirement = Requirement::Share(0.5), |recipe| recipe.ratio.sqrt() / 2.0)
            .unwrap();
    assert_eq!((report.required, report.ratio), (0.25, 0.25));
}

#[test]
fn an_unreachable_requirement_gives_the_best_figure_and_an_empty_one_is_pointed_out() {
    assert!(back_off(|_| (), |_| 0.12).unwrap_err().to_string().contains("the best reached is 0.120"));
    let (report, _) = back_off(|search| search.metric = Metric::Accuracy, |_| 0.97).unwrap();
    assert!(report.always_clean_meets_requirement && report.rows < 26);
}

#[test]
fn with_a_memory_limit_no_trial_passes_it() {
    let (report, trials) = back_off(|search| search.max_memory = Some(40_000_000), |_| 0.2).unwrap();
    assert!((0.25..=0.3).contains(&report.steps[0].ratio));
    assert!(trials.iter().all(|trial| outcome(trial, 0.0).peak_memory <= 40_000_000));
    assert!(
        back_off(|search| search.max_memory = Some(1000), |_| 0.2)
            .unwrap_err()
            .to_string()
            .contains("needs 10 MB")
    );
}

#[test]
fn an_interrupted_search_resumes_unless_its_data_has_changed() {
    let (folder, runs) = (tempdir().unwrap(), Cell::new(0));
    let data = write(&folder.path().join("a.jsonl"), &functions(1, 1));
    let grid = [("trees", ["1", "2"]), ("leaf", ["3", "4"])]
        .map(|(name, values)| (name.into(), values.map(String::from).into()));
    let search = tune::Search {
        train: data.clone(),
        valid: data.clone(),
        recipe: Recipe::new("forest"),
        grid: grid.into(),
        metric: Metric::PrAuc,
        seeds: 1,
    };
    let run = |stop_at: usize| {
        let runner = |trial: &Trial| {
            ensure!(runs.get() < stop_at, "interrupted");
            runs.set(runs.get() + 1);
            let value = |name: &str| trial.recipe.parameters[name].parse::<f64>().unwrap();
            Ok(outcome(trial, value("trees") / value("leaf")))
        };
        search.run(&mut Journal::open(&folder.path().join("journal"), &[&data], &runner)?, None, &|_| ())
    };
    assert!(run(3).is_err());
    assert_eq!(tune::describe(&run(4).unwrap().points[0].parameters), "leaf=3 trees=2");
    write(&data.paths[0], &functions(2, 1));
    run(99).unwrap();
    assert_eq!(runs.get(), 8);
}

#[test]
fn a_sample_too_small_for_a_cwe_is_a_failed_step_and_not_an_error() {
    let folder = tempdir().unwrap();
    let data = write(&folder.path().join("a.jsonl"), &functions(100, 1));
    let recipe = Recipe { ratio: 0.05, per_cwe: Some(Vec::new()), ..Recipe::new("logistic") };
    let outcome =
        Trial { train: data.clone(), valid: None, tests: vec![data], recipe, output: None }.run().unwrap();
    assert!(outcome.too_small.is_some() && outcome.tests[0].0.pr_auc == 0.0);
}

#[test]
fn a_comparison_never_trains_on_its_test_rows_and_shows_that_a_left_out_cwe_is_missed() {
    let folder = tempdir().unwrap();
    let comparison = Comparison {
        train: vec![write(&folder.path().join("a.jsonl"), &functions(300, 1))],
        valid: Some(write(&folder.path().join("v.jsonl"), &functions(50, 2))),
        tests: vec![write(&folder.path().join("t.jsonl"), &functions(100, 1))],
        recipes: vec![Recipe::new("logistic")],
        ratios: vec![1.0],
        samplings: vec![Sampling::Uniform],
        seeds: 1,
        leave_out: vec!["CWE-120".into()],
    };
    let mut journal = Journal::open(&folder.path().join("journal"), &comparison.data(), &Trial::run).unwrap();
    let lines = comparison.run(&mut journal, &|_| ()).unwrap();
    assert_eq!(
        lines.iter().map(|line| (line.left_out, line.rows)).collect::<Vec<_>>(),
        [(false, 200), (true, 180)]
    );
    assert!(lines[0].recall == 1.0 && lines[1].recall < 0.5, "{lines:?}");
    assert!(charts(&lines).unwrap().iter().all(|(_, svg)| svg.contains("logistic, left out")));
}
