use weakspot_learn::{
    Calibration, ThresholdRule, level, magnitude,
    metrics::{Confusion, Curve, Metrics},
};

const SCORES: [f32; 12] = [0.9, 0.8, 0.8, 0.7, 0.6, 0.6, 0.6, 0.4, 0.3, 0.3, 0.2, 0.1];
const LABELS: [bool; 12] = [true, false, true, true, false, true, false, false, true, false, false, false];

#[test]
fn every_metric_equals_scikit_learns_with_tied_scores() {
    let metrics = Metrics::new(&Confusion::new(&SCORES, &LABELS, 0.6), &Curve::new(&SCORES, &LABELS));
    for (name, ours, theirs) in [
        ("accuracy_score", metrics.accuracy, 0.666_666_666_666_666_6),
        ("precision_score", metrics.precision, 0.571_428_571_428_571_4),
        ("recall_score", metrics.recall, 0.8),
        ("recall_score(pos_label=0)", metrics.specificity, 0.571_428_571_428_571_4),
        ("f1_score", metrics.f1, 0.666_666_666_666_666_6),
        ("matthews_corrcoef", metrics.mcc, 0.371_428_571_428_571_44),
        ("roc_auc_score", metrics.roc_auc, 0.771_428_571_428_571_5),
        ("average_precision_score", metrics.pr_auc, 0.697_619_047_619_047_7),
    ] {
        assert!((ours - theirs).abs() < 1e-12, "{name}: {ours}");
    }
    assert_eq!(metrics.majority_accuracy, 7.0 / 12.0);
}

#[test]
fn a_constant_score_earns_only_chance() {
    let metrics = Metrics::new(&Confusion::new(&[0.1; 12], &LABELS, 0.5), &Curve::new(&[0.1; 12], &LABELS));
    assert_eq!((metrics.pr_auc, metrics.roc_auc, metrics.f1, metrics.mcc), (5.0 / 12.0, 0.5, 0.0, 0.0));
}

#[test]
fn each_threshold_rule_flags_the_rows_that_it_should() {
    let flagged = |rule: ThresholdRule| {
        Confusion::new(&SCORES, &LABELS, rule.choose(&Curve::new(&SCORES, &LABELS))).flagged()
    };
    assert_eq!(flagged(ThresholdRule::PrecisionRecall), 4);
    assert_eq!(flagged(ThresholdRule::Roc), 4);
    assert_eq!(flagged(ThresholdRule::Cost { false_alarm: 1.0, miss: 20.0 }), 10);
    assert_eq!(flagged(ThresholdRule::Cost { false_alarm: 20.0, miss: 1.0 }), 1);
    assert_eq!(flagged(ThresholdRule::Fixed(0.5)), 7);
}

#[test]
fn when_false_alarms_cost_too_much_nothing_is_flagged() {
    let rule = ThresholdRule::Cost { false_alarm: 9.0, miss: 1.0 };
    assert!(rule.choose(&Curve::new(&[0.9, 0.5], &[false, true])) > 0.9);
}

#[test]
fn calibration_undoes_a_skewed_prior() {
    // Scores of 0.5 and 0.9 whose rows are flawed 1 time in 20 and 6 times in 20.
    let scores: Vec<f32> = (0..4000).map(|row| if row < 2000 { 0.5 } else { 0.9 }).collect();
    let labels: Vec<bool> = (0..4000).map(|row| row % 20 < if row < 2000 { 1 } else { 6 }).collect();
    let calibration = Calibration::fit(&scores, &labels);
    assert!((calibration.apply(0.5) - 0.05).abs() < 0.005);
    assert!((calibration.apply(0.9) - 0.3).abs() < 0.005);
}

#[test]
fn levels_rise_with_counts_and_stay_close_to_them() {
    for count in (0..5000).chain([u32::MAX - 1]) {
        assert!(level(count) <= level(count + 1) && level(count + 1) < 128);
        let error = (count as f32).ln_1p() - magnitude(level(count));
        assert!((-1e-5..0.23).contains(&error), "{count}");
    }
}
