//! What a function's name says that it does, for the many whose header or body isn't in the scanned code.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use weakspot_ir::{Definition, Name, Origin, Unit};

/// Standard functions that projects wrap under a prefix of their own, as in `grub_memcpy` or `xmlFree`.
const WRAPPED: [&str; 20] = [
    "memcpy", "memmove", "memset", "memcmp", "memchr", "strcpy", "strncpy", "strlcpy", "strlen", "strcmp",
    "strncmp", "strchr", "strrchr", "strstr", "sprintf", "snprintf", "strdup", "malloc", "calloc", "free",
];
const READING: [&str; 12] =
    ["read", "get", "load", "peek", "pull", "parse", "extract", "dec", "le", "be", "cpu", "lit"];
const WRITING: [&str; 9] = ["write", "put", "set", "store", "enc", "add", "append", "push", "emit"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Convention {
    /// It does what this standard function does.
    Wraps(&'static str),
    /// It allocates, by a size among its arguments.
    Allocates,
    /// It fills a buffer, given with its size, from outside.
    Receives,
    /// It takes an integer of this width out of raw bytes. One that `advances` gives another each time.
    Decodes { bits: u8, signed: bool, advances: bool },
}

/// The lower-case words and numbers of an identifier.
pub(crate) fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut words = vec![String::new()];
    for (index, &letter) in letters.iter().enumerate() {
        let previous = index.checked_sub(1).map(|index| letters[index]);
        let starts_word = previous.is_some_and(|previous| {
            let leaves_acronym =
                previous.is_uppercase() && letters.get(index + 1).is_some_and(|next| next.is_lowercase());
            previous.is_numeric() != letter.is_numeric()
                || letter.is_uppercase() && (previous.is_lowercase() || leaves_acronym)
        });
        if starts_word || !letter.is_alphanumeric() {
            words.push(String::new());
        }
        words
            .last_mut()
            .into_iter()
            .filter(|_| letter.is_alphanumeric())
            .for_each(|word| word.push(letter.to_ascii_lowercase()));
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The conventions that the functions named in source follow.
pub(crate) fn conventions(units: &[Unit]) -> FxHashMap<Name, Convention> {
    let symbols = units.iter().filter(|unit| unit.origin == Origin::Source).flat_map(|unit| &unit.symbols);
    let names: FxHashSet<_> =
        symbols.filter(|it| !matches!(it.definition, Definition::Data(_))).map(|it| it.name).collect();
    names.par_iter().filter_map(|&name| Some((name, convention(&name)?))).collect()
}

fn convention(name: &str) -> Option<Convention> {
    let words = words(name);
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    if let [_, last] = &words[..] {
        let last = if last == "zalloc" { "malloc" } else { last };
        if let Some(wrapped) = WRAPPED.into_iter().find(|&wrapped| wrapped == last) {
            return Some(Convention::Wraps(wrapped));
        }
    }
    if words.iter().any(|word| word.ends_with("alloc") && word != "dealloc")
        || has(&["acquire", "resize"]) && has(&["memory"])
    {
        return Some(Convention::Allocates);
    }
    let swaps =
        [("ntohs", 16), ("ntohl", 32), ("be16toh", 16), ("be32toh", 32), ("le16toh", 16), ("le32toh", 32)];
    if let Some((_, bits)) = swaps.into_iter().find(|swap| name.ends_with(swap.0)) {
        return Some(Convention::Decodes { bits, signed: false, advances: false });
    }
    let bits = words.iter().find_map(|word| match word.as_str() {
        "8" | "byte" => Some(8),
        "16" | "short" | "sshort" => Some(16),
        "24" => Some(24),
        "32" | "long" | "slong" | "dword" => Some(32),
        "64" => Some(64),
        _ => None,
    });
    let Some(bits) = bits else {
        return (has(&["read", "xread", "recv", "receive"]) && !has(&WRITING))
            .then_some(Convention::Receives);
    };
    let is_macro = !name.contains(char::is_lowercase);
    let outward = words
        .windows(2)
        .any(|pair| pair[0] == "cpu" && pair[1] == "to" || pair[0] == "to" && pair[1] != "cpu");
    let reads = has(&READING) || is_macro && words.len() == 3 && words[1] == "uint";
    let signed = has(&["signed", "sshort", "slong", "int", "s"]);
    let advances = !is_macro && (has(&["read", "pull", "next", "reader", "stream"]) || !has(&["le", "be"]));
    (reads && !has(&WRITING) && !outward).then_some(Convention::Decodes { bits, signed, advances })
}

/// Whether a name says that its value counts bytes or elements.
pub(crate) fn names_a_count(name: &str) -> bool {
    let words = words(name);
    let counts = |word: &String| {
        matches!(word.as_str(), "n" | "l" | "count" | "cnt" | "nbytes" | "num" | "nb" | "nr" | "sz")
            || ["len", "length", "size"].iter().any(|end| word.ends_with(end))
    };
    words.last().is_some_and(counts)
        || words.len() > 1 && matches!(words[0].as_str(), "n" | "num" | "nb" | "nr")
}

/// Whether a name says that it points to a message as it arrived.
pub(crate) fn names_a_message(name: &str) -> bool {
    words(name)
        .last()
        .is_some_and(|word| matches!(word.as_str(), "header" | "hdr" | "packet" | "pkt" | "pdu" | "frame"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_by_their_words() {
        let decodes = |bits, advances| Some(Convention::Decodes { bits, signed: false, advances });
        assert_eq!(words("ReadMSBLong_2x"), ["read", "msb", "long", "2", "x"]);
        assert_eq!(convention("acmeFree"), Some(Convention::Wraps("free")));
        assert_eq!(convention("acme_list_free"), None);
        assert_eq!(convention("pool_palloc"), Some(Convention::Allocates));
        assert_eq!(convention("ACME_GET_BE16"), decodes(16, false));
        assert_eq!(convention("acme_le_to_cpu32"), decodes(32, false));
        assert_eq!(convention("stream_read_u32"), decodes(32, true));
        assert_eq!(convention("acme_cpu_to_le32"), None);
        assert_eq!(convention("put_be16"), None);
        assert!(names_a_count("payloadLen") && names_a_count("num_keys") && !names_a_count("last"));
    }
}
