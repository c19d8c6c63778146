//! What the words of an identifier say of the thing that it names.

/// The lower-case words and numbers of an identifier.
pub(crate) struct Words(String);

impl Words {
    pub fn of(name: &str) -> Words {
        let (bytes, mut text) = (name.as_bytes(), String::with_capacity(name.len() + 8));
        for (index, &letter) in bytes.iter().enumerate() {
            let starts_word = index.checked_sub(1).map(|index| bytes[index]).is_some_and(|previous| {
                let leaves_acronym =
                    previous.is_ascii_uppercase() && bytes.get(index + 1).is_some_and(u8::is_ascii_lowercase);
                previous.is_ascii_digit() != letter.is_ascii_digit()
                    || letter.is_ascii_uppercase() && (previous.is_ascii_lowercase() || leaves_acronym)
            });
            if (starts_word || !letter.is_ascii_alphanumeric()) && !text.is_empty() && !text.ends_with(' ') {
                text.push(' ');
            }
            if letter.is_ascii_alphanumeric() {
                text.push(letter.to_ascii_lowercase().into());
            }
        }
        Words(text)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.0.split_ascii_whitespace()
    }

    /// Both are empty when there are no words.
    pub fn first(&self) -> &str {
        self.iter().next().unwrap_or_default()
    }

    pub fn last(&self) -> &str {
        self.iter().next_back().unwrap_or_default()
    }

    pub fn has(&self, wanted: &[&str]) -> bool {
        self.iter().any(|word| wanted.contains(&word))
    }

    fn has_start(&self, starts: &[&str]) -> bool {
        self.iter().any(|word| starts.iter().any(|start| word.starts_with(start)))
    }
}

pub(crate) const RELEASING: [&str; 9] =
    ["free", "destroy", "release", "relinquish", "unref", "delete", "dispose", "dealloc", "decref"];

/// Macros and enumerators are written so.
pub(crate) fn is_capitals(name: &str) -> bool {
    !name.contains(char::is_lowercase)
}

pub(crate) fn names_a_length(name: &str) -> bool {
    let words = Words::of(name);
    matches!(words.last(), "l" | "nbytes" | "sz")
        || ["len", "length", "size"].iter().any(|end| words.last().ends_with(end))
}

/// Whether its value counts bytes or elements.
pub(crate) fn names_a_count(name: &str) -> bool {
    let words = Words::of(name);
    names_a_length(name)
        || matches!(words.last(), "count" | "cnt")
        || [words.first(), words.last()].iter().any(|word| matches!(*word, "n" | "num" | "nb" | "nr"))
}

/// Whether one member holds the length of another, as with `data` and `size`, or `key` and `key_len`.
pub(crate) fn names_its_length(length: &str, buffer: &str) -> bool {
    let is_plain = |name: &str, plain: &[&str]| plain.contains(&name.trim_matches(['_', '(', ')']));
    names_a_length(length)
        && (length.starts_with(buffer)
            || is_plain(length, &["len", "length", "size"])
                && is_plain(buffer, &["data", "buf", "buffer", "payload", "value", "bytes", "ptr"]))
}

/// Whether its value says how much of something is still to come.
pub(crate) fn names_a_remainder(name: &str) -> bool {
    names_a_count(name) || Words::of(name).has_start(&["left", "remain", "extent", "avail", "rest"])
}

/// Whether it points past the last byte of a buffer.
pub(crate) fn names_an_end(name: &str) -> bool {
    let words = Words::of(name);
    words.has(&["end", "endp", "endptr", "ep", "limit"])
        || matches!(words.last(), "bufend" | "pend" | "dataend")
}

/// Whether it points to a message as it arrived.
pub(crate) fn names_a_message(name: &str) -> bool {
    matches!(Words::of(name).last(), "header" | "hdr" | "packet" | "pkt" | "pdu" | "frame")
}

/// Whether an array holds what the program has worked out, and not data as it arrived.
pub(crate) fn names_a_table(name: &str) -> bool {
    let last = Words::of(name);
    ["table", "tab", "tbl", "lut", "map", "perm", "box", "code", "order", "index", "idx"]
        .iter()
        .any(|end| last.last().ends_with(end))
}

pub(crate) fn names_a_parser(name: &str) -> bool {
    Words::of(name).has(&[
        "parse",
        "decode",
        "read",
        "skip",
        "dissect",
        "unserialize",
        "deserialize",
        "unpack",
    ])
}

/// Whether `maker` hands its caller something to own, which the caller is seen to give to `releaser`.
pub(crate) fn names_a_maker(maker: &str, releaser: &str) -> bool {
    const MAKING: [&str; 19] = [
        "new", "create", "make", "clone", "copy", "acquire", "open", "build", "init", "load", "read",
        "parse", "decode", "encode", "format", "concat", "convert", "escape", "join",
    ];
    const LENDING: [&str; 14] = [
        "find", "lookup", "search", "first", "next", "last", "peek", "entry", "priv", "head", "cast", "of",
        "to", "add",
    ];
    let (made, released) = (Words::of(maker), Words::of(releaser));
    // What was only looked up may still be deleted, but is never just freed or put.
    let gives_back = released.last().ends_with("free") || matches!(released.last(), "put" | "unref");
    made.has(&MAKING)
        || ["alloc", "dup", "printf", "open"].iter().any(|part| made.0.contains(part))
        || gives_back && !made.has(&LENDING) && !is_capitals(maker)
}

/// Whether the function puts what it is given into a collection.
pub(crate) fn names_a_keeper(name: &str) -> bool {
    const KEEPING: [&str; 12] = [
        "add", "append", "prepend", "insert", "attach", "push", "register", "set", "queue", "enqueue",
        "link", "adopt",
    ];
    Words::of(name).has(&KEEPING)
}

/// Whether it is an error code, or a function that reports an error.
pub(crate) fn names_a_failure(name: &str) -> bool {
    let words = Words::of(name);
    words.has_start(&["err", "fail", "invalid", "bad", "warn", "false", "perror", "corrupt", "nomem", "oom"])
        && !words.has(&["none", "ok", "success", "no"])
}

/// Whether a macro that doesn't return leaves only the function, and not the program.
pub(crate) fn names_a_throw(name: &str) -> bool {
    let words = Words::of(name);
    words.first() == "throw" && !words.has(&["fatal"])
}

/// A function that says whether something is well formed.
pub fn names_a_check(name: &str) -> bool {
    let words = Words::of(name);
    words.has(&["check", "validate", "valid", "sane"]) && !words.has(&["crc", "sum", "checksum", "magic"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_by_their_words() {
        assert_eq!(Words::of("ReadMSBLong_2x").iter().collect::<Vec<_>>(), ["read", "msb", "long", "2", "x"]);
        assert!(names_a_count("payloadLen") && names_a_count("num_keys") && !names_a_count("last"));
        assert!(names_an_end("buf_end") && !names_an_end("send") && !names_an_end("friend"));
        assert!(names_a_maker("list_new", "list_delete") && !names_a_maker("list_find", "list_delete"));
        assert!(names_a_failure("ACME_ERR_RANGE") && !names_a_failure("ACME_ERR_NONE"));
    }
}
