//! What a name suggests. This runs for most names of a program, so it allocates nothing.

/// The runs of letters in a name, also cut at the humps of camel case.
fn parts(name: &str) -> impl Iterator<Item = &str> {
    let is_joined = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic()
            && (b.is_ascii_lowercase() || a.is_ascii_uppercase() && b.is_ascii_uppercase())
    };
    let runs = name.as_bytes().chunk_by(is_joined).filter(|run| run[0].is_ascii_alphabetic());
    runs.filter_map(|run| str::from_utf8(run).ok())
}

/// Whether a name is of a length, or of where a buffer ends.
pub(super) fn measures(name: &str) -> bool {
    const ENDINGS: [&str; 14] = [
        "len",
        "length",
        "size",
        "sz",
        "count",
        "cnt",
        "bytes",
        "left",
        "remain",
        "remaining",
        "avail",
        "available",
        "end",
        "limit",
    ];
    let ends_in = |part: &[u8], ending: &str| {
        part.len()
            .checked_sub(ending.len())
            .is_some_and(|at| part[at..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    matches!(name, "n" | "l")
        || parts(name).any(|part| ENDINGS.iter().any(|ending| ends_in(part.as_bytes(), ending)))
}

fn has_part(name: &str, wanted: &[&str]) -> bool {
    parts(name).any(|part| wanted.iter().any(|word| part.eq_ignore_ascii_case(word)))
}

/// Whether a function's name says that it takes data apart.
pub(super) fn parses(name: &str) -> bool {
    has_part(name, &["read", "parse", "decode", "load", "fetch", "extract", "unpack", "recv", "dissect"])
}

/// Whether a function's name says that it keeps a value below another.
pub(super) fn caps(name: &str) -> bool {
    has_part(name, &["min", "ffmin", "clamp"])
}

/// Whether a function's name says that it is arithmetic, which is made a function to have it checked.
pub(super) fn calculates(name: &str) -> bool {
    has_part(name, &["overflow", "checked", "ckd", "add", "sub", "mul", "mult", "multiply"])
}

/// Whether a function's name says that it picks one of two numbers.
pub(super) fn picks(name: &str) -> bool {
    caps(name) || has_part(name, &["max", "ffmax"])
}

/// Whether a name is written as those of macros are.
pub(super) fn shouts(name: &str) -> bool {
    name.len() > 1 && !name.bytes().any(|letter| letter.is_ascii_lowercase())
}

pub(super) fn may_assert(callee: &str) -> bool {
    ["ssert", "ASSERT", "heck", "CHECK", "REQUIRE", "ENSURE", "_SIZE", "alidate"]
        .iter()
        .any(|it| callee.contains(it))
}
