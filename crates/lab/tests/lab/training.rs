use weakspot_features::Input;
use weakspot_lab::{
    dataset::{Row, Subject},
    evaluation::{Evaluation, Pairs, evaluate},
    plot,
    training::{Imbalance, Recipe, Sampling, train},
};
use weakspot_learn::{Epoch, KINDS};
use weakspot_models::Model;

use crate::{functions, write};

fn trained(rows: &[Row], recipe: &Recipe) -> Result<Model, String> {
    let folder = tempfile::tempdir().unwrap();
    train(&write(&folder.path().join("train.jsonl"), rows), None, recipe, &|_| ())
        .map_err(|error| error.to_string())
}

fn measured(model: &Model, rows: &[Row]) -> Evaluation {
    let folder = tempfile::tempdir().unwrap();
    evaluate(model, &write(&folder.path().join("test.jsonl"), rows)).unwrap()
}

#[test]
fn every_kind_trains_is_stored_and_finds_the_flaws() {
    for kind in KINDS {
        let mut recipe = Recipe::new(kind.name);
        let quick = [
            ("hidden", "8"),
            ("embedding", "8"),
            ("filters", "8"),
            ("epochs", "8"),
            ("rate", "0.03"),
            ("trees", "30"),
            ("neighbours", "5"),
        ];
        let own =
            quick.into_iter().filter(|(name, _)| kind.parameters.iter().any(|known| known.name == *name));
        recipe.parameters.extend(own.map(|(name, value)| (name.into(), value.into())));
        let model = Model::from_bytes(&trained(&functions(300, 1), &recipe).unwrap().to_bytes()).unwrap();
        let metrics = measured(&model, &functions(100, 2)).metrics;
        assert!(metrics.pr_auc > 0.95 && metrics.f1 > 0.8, "{}: {metrics:?}", kind.name);
    }
}

#[test]
fn a_seed_and_the_rows_decide_the_bytes() {
    let bytes = |seed| {
        trained(&functions(200, 1), &Recipe { seed, ratio: 0.5, ..Recipe::new("forest") }).unwrap().to_bytes()
    };
    assert!(bytes(1) == bytes(1) && bytes(1) != bytes(2));
}

#[test]
fn each_way_of_sampling_takes_the_rows_that_it_says() {
    let taken = |ratio, sampling, imbalance| {
        let recipe = Recipe { ratio, sampling, imbalance, ..Recipe::new("logistic") };
        let data = trained(&functions(1000, 1), &recipe).unwrap().header.data;
        (data.available, data.rows, data.flawed)
    };
    assert_eq!(taken(0.1, Sampling::Uniform, Imbalance::Weights), (900, 90, 18));
    assert_eq!(taken(0.1, Sampling::Stratified, Imbalance::Weights), (900, 90, 32));
    assert_eq!(taken(0.1, Sampling::Adaptive, Imbalance::Weights), (900, 90, 32));
    assert_eq!(taken(1.0, Sampling::Uniform, Imbalance::Undersample), (900, 540, 180));
}

#[test]
fn a_classifier_for_each_cwe_finds_its_own_and_is_averaged() {
    let recipe =
        Recipe { per_cwe: Some(vec!["CWE-120".into(), "CWE-other".into()]), ..Recipe::new("forest") };
    let (model, rows) = (trained(&functions(300, 1), &recipe).unwrap(), functions(100, 2));
    let evaluation = measured(&model, &rows);
    let cwes: Vec<_> = evaluation.cwes.iter().map(|one| (one.cwe.as_str(), one.flawed)).collect();
    assert_eq!(cwes, [("CWE-120", 10), ("CWE-other", 10)]);
    assert!(evaluation.cwe_average.unwrap().pr_auc > 0.99);
    let score = &model.score(&[rows[5].function()])[0];
    assert!(score.flagged && score.cwes[1].1 > 0.5 && score.cwes[0].1 < 0.5, "{score:?}");
}

#[test]
fn a_model_says_what_drove_a_score_and_names_the_cwe() {
    let recipe = Recipe { name_cwes: true, ..Recipe::new("logistic") };
    let (model, rows) = (trained(&functions(300, 1), &recipe).unwrap(), functions(100, 2));
    let explanation = model.explain(&rows[0].function());
    assert!(explanation.drivers.starts_with("`strcpy`"), "{explanation:?}");
    assert_eq!(explanation.likely_cwe.as_deref(), Some("CWE-120"));
    assert_eq!(measured(&model, &rows).cwe_naming.unwrap().accuracy, 1.0);
}

#[test]
fn a_blend_learns_from_words_that_its_vocabulary_has_no_room_for() {
    let with_one_word = |kind| {
        let parameters = [("vocabulary".into(), "1".into()), ("trees".into(), "8".into())].into();
        let recipe = Recipe { parameters, name_cwes: true, ..Recipe::new(kind) };
        Model::from_bytes(&trained(&functions(300, 1), &recipe).unwrap().to_bytes()).unwrap()
    };
    let (blend, rows) = (with_one_word("blend"), functions(100, 2));
    assert!(measured(&blend, &rows).metrics.pr_auc > 0.99);
    assert!(measured(&with_one_word("boost"), &rows).metrics.pr_auc < 0.5);
    assert!(blend.explain(&rows[0].function()).drivers.starts_with("`strcpy`"));
}

#[test]
fn an_evaluation_counts_pairs_and_averages_the_classes() {
    let (model, mut rows) = (trained(&functions(300, 1), &Recipe::new("forest")).unwrap(), functions(10, 2));
    for (row, pair) in [(0, "a"), (1, "a"), (2, "b"), (5, "b")] {
        rows[row].pair = Some(pair.into());
    }
    (rows[2].label, rows[5].label) = (true, false);
    let evaluation = measured(&model, &rows);
    assert_eq!(
        evaluation.pairs,
        Some(Pairs { total: 2, only_flawed_flagged: 1, only_fix_flagged: 1, ..Pairs::default() })
    );
    assert_eq!(
        (evaluation.classes.macro_average.recall, evaluation.classes.weighted_average.recall),
        (0.6875, 0.8)
    );
    assert!(plot::curves(&evaluation).unwrap().contains("Precision-recall curve"));
}

#[test]
fn what_cannot_be_learned_is_refused_with_its_cause() {
    let rows = functions(50, 1);
    let refusal = |rows: &[Row], recipe| trained(rows, &recipe).err().unwrap();
    assert!(refusal(&rows[1..5], Recipe::new("forest")).contains("no training row has it"));
    assert!(
        refusal(&rows, Recipe { inputs: vec![Input::Paths], ..Recipe::new("cnn") }).contains("one sequence")
    );
    let parameters = [("tres".into(), "5".into())].into();
    assert!(refusal(&rows, Recipe { parameters, ..Recipe::new("forest") }).contains("trees=100"));
    let mixed = [&rows[..], &vec![Row { subject: Subject::Binary, ..rows[0].clone() }; 9]].concat();
    assert!(refusal(&mixed, Recipe::new("forest")).contains("is binary"));
}

#[test]
fn overfitting_starts_after_the_lowest_validation_loss() {
    let history = [0.6, 0.4, 0.45, 0.5].map(|loss| Epoch {
        loss: 0.3,
        accuracy: 0.9,
        valid_loss: Some(loss),
        valid_accuracy: Some(0.8),
    });
    assert_eq!(plot::overfitting_start(&history[..2]), None);
    assert!(plot::learning_curves(&history).unwrap().contains("overfitting starts after epoch 2"));
}
