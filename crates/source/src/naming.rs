//! What a name suggests when nothing declares it.

/// Macros and enumerators are written so.
pub fn is_capitals(name: &str) -> bool {
    name.bytes().any(|byte| byte.is_ascii_uppercase()) && !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// It may be a macro that stands for an attribute, such as `IRAM_ATTR`, `__cold`, `_In_` or `_at_`.
pub fn is_annotation(name: &str) -> bool {
    is_capitals(name) || name.starts_with("__") || (name.starts_with('_') && name.ends_with('_'))
}

/// Whether the name holds one of these lower-case parts, in any case.
pub fn mentions(name: &str, parts: &[&str]) -> bool {
    let name = name.to_ascii_lowercase();
    parts.iter().any(|part| name.contains(part))
}

pub fn is_loop_macro(name: &str) -> bool {
    mentions(name, &["foreach", "for_each", "forall", "for_all", "loop", "iter", "walk", "traverse"])
        || name.starts_with("FOR")
}

/// It stands for `assert`, whatever library it comes from.
pub fn is_assertion(name: &str) -> bool {
    let stem = name.trim_end_matches(['_', '0']);
    ["assert", "Assert", "ASSERT"].iter().any(|end| stem.ends_with(end))
        && !mentions(name, &["static", "deassert"])
}

/// The width and signedness in a type name such as `u8`, `guint32`, `OPJ_INT16`, `__le32` or `ogg_int64_t`.
pub fn integer_type(name: &str) -> Option<(u8, bool)> {
    let stem = name.strip_suffix("_t").or_else(|| name.strip_suffix("_T")).unwrap_or(name);
    let letters = stem.trim_end_matches(|it: char| it.is_ascii_digit());
    let bits = stem[letters.len()..].parse().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
    let letters = letters.trim_start_matches('_').trim_end_matches('_').to_ascii_lowercase();
    let last_word = letters.rsplit('_').next()?;
    // `ring_u8_t` is more likely a ring of bytes than a byte.
    let is_compound = stem.len() < name.len() && last_word.len() < letters.len();
    let signed = match last_word {
        _ if is_compound && !last_word.ends_with("int") => return None,
        _ if letters.ends_with("u_int") => false,
        "u" | "ui" | "le" | "be" | "word" | "unsigned" => false,
        "s" | "i" | "si" | "int" | "gint" | "qint" | "signed" => true,
        _ if last_word.ends_with("uint") => false,
        _ if last_word.ends_with("sint") => true,
        _ => return None,
    };
    Some((bits, signed))
}

pub fn looks_like_type(name: &str) -> bool {
    name.ends_with("_t") || name.ends_with("_T") || name.ends_with("Ptr") || integer_type(name).is_some()
}

/// It ends as a type's name does, but does something, as `read_u32` and `getPtr` do.
pub fn is_accessor(name: &str) -> bool {
    const VERBS: [&str; 14] = [
        "get", "read", "load", "peek", "parse", "fetch", "pull", "next", "dec", "put", "write", "set",
        "store", "swap",
    ];
    !name.ends_with("_t") && !name.ends_with("_T") && mentions(name, &VERBS)
}

/// A function that is named so, and isn't declared, is taken not to return.
pub fn never_returns(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let stem = name.trim_end_matches(['x', 'f', '_']);
    ["fatal", "panic", "_die", "abort", "_exit"].iter().any(|end| stem.ends_with(end))
        || (["fatal", "throw", "die_"].iter().any(|start| name.starts_with(start)) && !name.contains("if"))
        || name == "die"
}

pub fn is_logger(name: &str) -> bool {
    mentions(name, &["log", "debug", "dbg", "print", "trace", "warn", "info", "dump", "unused"])
}

/// It tells the targets' widths apart, as `ULONG_MAX` and `BITS_PER_LONG` do.
pub fn is_about_widths(name: &str) -> bool {
    ["LONG_MAX", "INT_MAX", "PTR_MAX", "SIZE_MAX", "SIZEOF", "BITS_PER", "WORDSIZE", "64BIT", "LP64", "ILP32"]
        .iter()
        .any(|part| name.contains(part))
}

/// An option that builds usually turn on.
pub fn is_feature(name: &str) -> bool {
    ["HAVE_", "ENABLE_", "WITH_"].iter().any(|start| name.starts_with(start)) && !name.contains("_NO")
}
