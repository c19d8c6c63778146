//! Which files are source, and their bytes as text.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    C,
    /// C++, and Arduino sketches.
    Cpp,
    /// Its content decides between C and C++.
    Header,
}

impl FileKind {
    /// By the extension. `None` when it isn't C or C++.
    pub fn of(path: &str) -> Option<FileKind> {
        match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "c" => Some(FileKind::C),
            "cc" | "cpp" | "cxx" | "c++" | "ino" | "pde" => Some(FileKind::Cpp),
            "h" | "hh" | "hpp" | "hxx" | "h++" | "inl" | "ipp" | "tpp" | "tcc" => Some(FileKind::Header),
            _ => None,
        }
    }
}

/// Reads UTF-8, or UTF-16 after a byte-order mark. A byte of another encoding becomes U+FFFD, which counts
/// as one byte in a string literal. A lone carriage return ends a line, as it does for a compiler.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let is_lone = |at: usize| text.as_bytes().get(at + 1) != Some(&b'\n');
    if memchr::memchr_iter(b'\r', text.as_bytes()).any(is_lone) {
        return text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    text
}
