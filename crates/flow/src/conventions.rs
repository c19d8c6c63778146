//! What a function's name says that it does, for the many whose header or body isn't in the scanned code.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use weakspot_ir::{Definition, Name, Origin, Unit};

use crate::naming::{RELEASING, Words, is_capitals};

/// Standard functions that projects wrap under a prefix of their own, as in `grub_memcpy` or `xmlFree`.
const WRAPPED: [&str; 20] = [
    "memcpy", "memmove", "memset", "memcmp", "memchr", "strcpy", "strncpy", "strlcpy", "strlen", "strcmp",
    "strncmp", "strchr", "strrchr", "strstr", "sprintf", "snprintf", "strdup", "malloc", "calloc", "free",
];
const ASKING: [&str; 10] = ["get", "is", "has", "can", "find", "set", "alloc", "count", "lock", "num"];
const READING: [&str; 14] =
    ["rb", "rl", "read", "get", "load", "peek", "pull", "parse", "extract", "dec", "le", "be", "cpu", "lit"];
const WRITING: [&str; 9] = ["write", "put", "set", "store", "enc", "add", "append", "push", "emit"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Convention {
    /// It does what this standard function does.
    Wraps(&'static str),
    /// It allocates, by a size among its arguments.
    Allocates,
    /// It releases what it is given, or gives up a reference to it.
    Releases { most_arguments: usize },
    /// It takes another reference to what it is given.
    Retains,
    /// It takes what it is given out of a list.
    Unlinks,
    /// It fills a buffer, given with its size, from outside.
    Receives,
    /// It takes an integer of this width out of raw bytes. One that `advances` gives another each time.
    Decodes { bits: u8, signed: bool, advances: bool },
}

/// The conventions that the functions named in source follow.
pub(crate) fn conventions(units: &[Unit]) -> FxHashMap<Name, Convention> {
    let symbols = units.iter().filter(|unit| unit.origin == Origin::Source).flat_map(|unit| &unit.symbols);
    let names: FxHashSet<_> =
        symbols.filter(|it| !matches!(it.definition, Definition::Data(_))).map(|it| it.name).collect();
    names.par_iter().filter_map(|&name| Some((name, convention(&name)?))).collect()
}

fn convention(name: &str) -> Option<Convention> {
    let words = Words::of(name);
    let last = if words.last() == "zalloc" { "malloc" } else { words.last() };
    let releases =
        words.has(&RELEASING) || words.iter().any(|word| word.len() <= 6 && word.ends_with("free"));
    let allocates = words.iter().any(|word| word.ends_with("alloc") && word != "dealloc")
        || words.has(&["acquire", "resize"]) && words.has(&["memory"]);
    match WRAPPED.into_iter().find(|&wrapped| wrapped == last && words.iter().count() == 2) {
        Some(wrapped) => Some(Convention::Wraps(wrapped)),
        None if releases && !words.has(&ASKING) => Some(Convention::Releases { most_arguments: 2 }),
        None if matches!(last, "put" | "close") => Some(Convention::Releases { most_arguments: 1 }),
        None if matches!(last, "ref" | "incref" | "retain" | "hold" | "get") => Some(Convention::Retains),
        None if allocates => Some(Convention::Allocates),
        None if words.has(&["del", "remove", "unlink"])
            && words.iter().any(|word| word.ends_with("list")) =>
        {
            Some(Convention::Unlinks)
        }
        None if words.has(&WRITING) => None,
        None => reader(name, &words),
    }
}

fn reader(name: &str, words: &Words) -> Option<Convention> {
    let swaps =
        [("ntohs", 16), ("ntohl", 32), ("be16toh", 16), ("be32toh", 32), ("le16toh", 16), ("le32toh", 32)];
    if let Some((_, bits)) = swaps.into_iter().find(|swap| name.ends_with(swap.0)) {
        return Some(Convention::Decodes { bits, signed: false, advances: false });
    }
    let bits = words.iter().find_map(|word| match word.strip_prefix("get").unwrap_or(word) {
        "8" | "byte" => Some(8),
        "16" | "short" | "sshort" => Some(16),
        "24" => Some(24),
        "32" | "long" | "slong" | "dword" => Some(32),
        "64" => Some(64),
        _ => None,
    });
    let Some(bits) = bits else {
        return words.has(&["read", "xread", "recv", "receive"]).then_some(Convention::Receives);
    };
    let is_macro = is_capitals(name);
    let outward = words
        .iter()
        .zip(words.iter().skip(1))
        .any(|pair| pair == ("cpu", "to") || pair.0 == "to" && pair.1 != "cpu");
    let reads = words.has(&READING)
        || words.first().starts_with("get")
        || words.first() == "in"
        || is_macro && words.iter().count() == 3 && words.iter().nth(1) == Some("uint");
    let signed = words.has(&["signed", "sshort", "slong", "int", "s"]);
    let advances =
        !is_macro && (words.has(&["read", "pull", "next", "reader", "stream"]) || !words.has(&["le", "be"]));
    (reads && !outward).then_some(Convention::Decodes { bits, signed, advances })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_are_read_by_their_names() {
        let decodes = |bits, advances| Some(Convention::Decodes { bits, signed: false, advances });
        assert_eq!(convention("acmeFree"), Some(Convention::Wraps("free")));
        assert_eq!(convention("acme_list_free"), Some(Convention::Releases { most_arguments: 2 }));
        assert_eq!(convention("sys_dlist_remove"), Some(Convention::Unlinks));
        assert_eq!(convention("get_free_slot"), None);
        assert_eq!(convention("pool_palloc"), Some(Convention::Allocates));
        assert_eq!(convention("ACME_GET_BE16"), decodes(16, false));
        assert_eq!(convention("acme_le_to_cpu32"), decodes(32, false));
        assert_eq!(convention("stream_read_u32"), decodes(32, true));
        assert_eq!(convention("acme_cpu_to_le32"), None);
        assert_eq!(convention("put_be16"), None);
    }
}
