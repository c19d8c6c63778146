//! Model files, and the built-in source model.

use weakspot_models::{Error, Function, Model, Subject};

/// Each was written by the first release that had its kind, from functions whose flaw is `strcpy` or a use after `free`.
const VERSION_1: [(&str, &[u8]); 6] = [
    ("forest", include_bytes!("data/forest-1.model")),
    ("boost", include_bytes!("data/boost-1.model")),
    ("blend", include_bytes!("data/blend-1.model")),
    ("knn", include_bytes!("data/knn-1.model")),
    ("logistic", include_bytes!("data/logistic-1.model")),
    ("cnn", include_bytes!("data/cnn-1.model")),
];

const PARSER: &str = "int parse_options(const unsigned char *buf, int len, struct lease *out) {
    char name[32]; int i = 0;
    while (i < len) {
        int size = buf[i + 1];
        if (buf[i] == 12) memcpy(name, buf + i + 2, size);
        out->data = malloc(size * 4);
        i += size + 2;
    }
    strcpy(out->name, name);
    return i;
}";

/// Where the body starts, after the magic number, the version and the checksum.
const BODY: usize = 20;

/// With the checksum put right.
fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    let checksum = xxhash_rust::xxh3::xxh3_64(&bytes[BODY..]).to_le_bytes();
    bytes[BODY - checksum.len()..BODY].copy_from_slice(&checksum);
    bytes
}

fn function(code: &str) -> Function<'_> {
    Function { code, facts: &[] }
}

#[test]
fn version_1_files_open_and_give_their_verdicts() {
    let flawed = function("void f(char *to, char *from) { step1(to); strcpy(to, from); }");
    let clean = function("void f(char *to, char *from) { step1(to); strlcpy(to, from, 8); }");
    for (kind, bytes) in VERSION_1 {
        let model = Model::from_bytes(bytes).unwrap();
        let verdicts: Vec<_> = model.score(&[flawed, clean]).iter().map(|score| score.flagged).collect();
        assert_eq!((model.heads[0].kind.name, verdicts), (kind, vec![true, false]));
    }
}

/// A change to what an input emits, or to how a kind reads it, shows here.
#[test]
fn every_source_input_gives_the_score_of_the_first_release() {
    let model = Model::from_bytes(include_bytes!("data/all-inputs-1.model")).unwrap();
    let risk = model.score(&[function(PARSER)])[0].risk;
    assert!((risk - 0.051_670).abs() < 1e-6, "{risk}");
}

#[test]
fn every_cut_and_every_changed_byte_is_refused() {
    let bytes = VERSION_1[0].1;
    for place in 0..bytes.len() {
        assert!(Model::from_bytes(&bytes[..place]).is_err());
        let mut changed = bytes.to_vec();
        changed[place] ^= 1;
        assert!(Model::from_bytes(&changed).is_err(), "byte {place}");
    }
}

#[test]
fn damaged_bytes_with_a_right_checksum_are_refused_or_score_without_a_panic() {
    let (mut random, code) = (fastrand::Rng::with_seed(1), function("void f(char *to) { strcpy(to, x); }"));
    for (_, bytes) in VERSION_1 {
        for _ in 0..std::env::var("WEAKSPOT_FUZZ_ROUNDS").map_or(1000, |rounds| rounds.parse().unwrap()) {
            // Half of the changes fall in the header.
            let end = if random.bool() { bytes.len().min(700) } else { bytes.len() };
            let mut changed = bytes.to_vec();
            changed[random.usize(BODY..end)] ^= 1 << random.u8(..8);
            if let Ok(model) = Model::from_bytes(&sealed(changed)) {
                assert_eq!(model.score(&[code]).len(), 1);
                model.explain(&code);
            }
        }
    }
}

#[test]
fn a_refusal_says_which_kind_of_wrong_file_it_is() {
    let mut later = VERSION_1[0].1.to_vec();
    later[8] = 9;
    assert!(matches!(Model::from_bytes(&later), Err(Error::TooNew(9))));
    assert!(matches!(Model::from_bytes(&VERSION_1[0].1[..100]), Err(Error::Damaged(_))));
    let mut other_kind = VERSION_1[0].1.to_vec();
    let name = other_kind.array_windows().position(|name| name == b"forest").unwrap();
    other_kind[name] = b'g';
    assert!(matches!(Model::from_bytes(&sealed(other_kind)), Err(Error::UnknownKind(_))));
    let error = Model::open("Cargo.toml".as_ref()).err().unwrap();
    assert_eq!(error.to_string(), "cannot open the model Cargo.toml: it is not a weakspot model");
}

#[test]
fn the_built_in_model_ranks_a_parser_above_a_getter_and_says_why() {
    let model = Model::built_in(Subject::Source).unwrap();
    let getter = function("static int level(const struct lamp *lamp) { return lamp->level; }");
    let parser = function(PARSER);
    let scores = model.score(&[parser, getter]);
    assert!(scores[0].risk > 5.0 * scores[1].risk && !scores[1].flagged, "{scores:?}");
    assert_eq!(scores[..1], model.score(&[parser]));
    let explanation = model.explain(&parser);
    assert!(!explanation.drivers.is_empty() && explanation.likely_cwe.is_some());
}
