//! What a name suggests. This runs for most names of a program, so it allocates nothing.

use weakspot_ir::Name;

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
pub(super) fn measures(name: Name) -> bool {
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
    matches!(name.as_str(), "n" | "l")
        || parts(&name).any(|part| ENDINGS.iter().any(|ending| ends_in(part.as_bytes(), ending)))
}

/// Whether a function's name says that it takes data apart.
pub(super) fn parses(name: Name) -> bool {
    const VERBS: [&str; 9] =
        ["read", "parse", "decode", "load", "fetch", "extract", "unpack", "recv", "dissect"];
    parts(&name).any(|part| VERBS.iter().any(|verb| part.eq_ignore_ascii_case(verb)))
}

/// Whether a function's name says that it keeps a value below another.
pub(super) fn caps(name: Name) -> bool {
    parts(&name).any(|part| ["min", "ffmin", "clamp"].iter().any(|verb| part.eq_ignore_ascii_case(verb)))
}

/// Whether a name is written as those of macros are.
pub(super) fn shouts(name: Name) -> bool {
    name.len() > 1 && !name.bytes().any(|letter| letter.is_ascii_lowercase())
}

pub(super) fn may_assert(callee: Name) -> bool {
    ["ssert", "ASSERT", "heck", "CHECK", "REQUIRE", "ENSURE", "_SIZE", "alidate"]
        .iter()
        .any(|it| callee.contains(it))
}
