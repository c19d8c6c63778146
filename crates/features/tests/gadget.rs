//! What a network reads in a slice.

use weakspot_features::{Description, Function, Input, Subject, describe};

#[test]
fn a_project_s_names_are_numbered_and_the_library_s_are_kept() {
    let code = "size = get_length(packet) + 12;\nmemcpy(name, packet, size);\nblock_size(size);";
    let mut description = Description::default();
    describe(&Function { code, facts: &[] }, Subject::Slice, &[Input::Gadget], &mut description);
    let words: Vec<_> =
        description.sequence().flatten().map(|at| description.text(&description.words()[at])).collect();
    assert_eq!(
        words.join(" "),
        "VAR1 = FUN1 ( VAR2 ) + NUMBER ; memcpy ( VAR3 , VAR2 , VAR1 ) ; block_size ( VAR1 ) ;"
    );
}
