use weakspot_learn::sampling::{self, Candidate, Pick};

/// 10,000 rows, one in 50 flawed. The first 20 clean ones are each a group of their own.
fn candidates() -> Vec<Candidate> {
    (0..10_000).map(|row| Candidate { flawed: row % 50 == 49, group: row.min(20), priority: 1.0 }).collect()
}

fn flawed(picks: &[Pick]) -> usize {
    picks.iter().filter(|pick| pick.row % 50 == 49).count()
}

#[test]
fn uniform_keeps_the_share_of_each_class_and_never_loses_one() {
    let picks = sampling::uniform(&candidates(), 500, 1);
    assert_eq!((picks.len(), flawed(&picks)), (500, 10));
    assert!(picks.is_sorted_by_key(|pick| pick.row));
    assert_ne!(picks, sampling::uniform(&candidates(), 500, 2));
    assert_eq!(flawed(&sampling::uniform(&candidates(), 5, 1)), 1);
}

#[test]
fn stratified_keeps_the_rare_class_and_every_group() {
    let picks = sampling::stratified(&candidates(), 500, 0.5, 1);
    assert_eq!((picks.len(), flawed(&picks)), (500, 200));
    assert!((0..20).all(|row| picks.iter().any(|pick| pick.row == row)));
}

#[test]
fn priority_is_preferred_and_weights_undo_the_preference() {
    let mut rows = candidates();
    rows[5000..].iter_mut().for_each(|row| row.priority = 9.0);
    let picks = sampling::stratified(&rows, 2000, 0.1, 3);
    let (easy, hard): (Vec<Pick>, Vec<Pick>) = picks.iter().partition(|pick| pick.row < 5000);
    assert!(hard.len() > 4 * easy.len());
    for half in [easy, hard] {
        assert!((half.iter().map(|pick| pick.weight).sum::<f32>() / 5000.0 - 1.0).abs() < 0.2);
    }
}

#[test]
fn undersampling_and_weights_even_the_classes_out() {
    let picks = sampling::undersampled(&candidates(), 10_000, 1.0, 1);
    assert_eq!((picks.len(), flawed(&picks)), (400, 200));
    let (labels, mut weights) = ([true, false, false, false], [1.0; 4]);
    sampling::balance(&labels, &mut weights, 1.0);
    assert_eq!(weights, [2.0, 2.0 / 3.0, 2.0 / 3.0, 2.0 / 3.0]);
}
