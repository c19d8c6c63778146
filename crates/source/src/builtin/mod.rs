//! What every file is taken to know: standard C and POSIX, and the idioms of common libraries.

use std::sync::{Arc, LazyLock};

use ustr::UstrMap;

use crate::Target;
use crate::index::Index;
use crate::parse::parse;
use crate::preprocess::{self, Purpose, split_word};
use crate::token::scan_file;

pub enum Macro {
    Standard(Arc<preprocess::Macro>),
    OfTarget(fn(&Target) -> String),
    /// The usual meaning of a macro from a library's header. `#ifdef` doesn't see it.
    Idiom(Arc<preprocess::Macro>),
    /// The same, and used even in place of a header's.
    Plainer(Arc<preprocess::Macro>),
}

pub struct Builtin {
    pub macros: UstrMap<Macro>,
    pub index: Index,
}

fn definitions(text: &str) -> impl Iterator<Item = (&str, Arc<preprocess::Macro>)> {
    let definitions = text.lines().filter_map(|line| line.strip_prefix("#define ")).map(split_word);
    definitions.map(|(name, rest)| (name, Arc::new(preprocess::Macro::new(rest, false))))
}

fn largest(bits: u8, suffix: &str) -> String {
    format!(" {}{suffix}", u64::MAX >> (65 - bits))
}

fn pointer_suffix(target: &Target) -> &'static str {
    if target.pointer_bits > target.int_bits { "L" } else { "" }
}

type TargetMacro = (&'static str, fn(&Target) -> String);

const OF_TARGET: &[TargetMacro] = &[
    ("INT_MAX", |target| largest(target.int_bits, "")),
    ("LONG_MAX", |target| largest(target.long_bits, "L")),
    ("INTPTR_MAX", |target| largest(target.pointer_bits, pointer_suffix(target))),
    ("CHAR_MAX", |target| if target.char_is_signed { " 127" } else { " 255" }.into()),
    ("__SIZEOF_INT__", |target| format!(" {}", target.int_bits / 8)),
    ("__SIZEOF_LONG__", |target| format!(" {}", target.long_bits / 8)),
    ("__SIZEOF_POINTER__", |target| format!(" {}", target.pointer_bits / 8)),
    ("__BYTE_ORDER__", |target| if target.big_endian { " 4321" } else { " 1234" }.into()),
    ("__PRI64", |target| if target.long_bits == 64 { " \"l\"" } else { " \"ll\"" }.into()),
    ("__PRI32", |target| if target.int_bits == 32 { " \"\"" } else { " \"l\"" }.into()),
];

pub static BUILTIN: LazyLock<Builtin> = LazyLock::new(|| {
    let standard =
        definitions(include_str!("standard_macros.h")).map(|(name, it)| (name, Macro::Standard(it)));
    let idioms = definitions(include_str!("idioms.h")).map(|(name, it)| (name, Macro::Idiom(it)));
    let plainer = definitions(include_str!("plainer.h")).map(|(name, it)| (name, Macro::Plainer(it)));
    let of_target = OF_TARGET.iter().map(|&(name, text)| (name, Macro::OfTarget(text)));
    let macros =
        standard.chain(idioms).chain(plainer).chain(of_target).map(|(name, it)| (name.into(), it)).collect();
    let text = include_str!("declarations.h");
    Builtin { macros, index: parse(text, scan_file(text).into(), None, Purpose::Declarations, false).index }
});

/// A header of the C or C++ library or of POSIX. A file in the tree with the same name is another header.
pub fn is_standard_header(path: &str) -> bool {
    const FOLDERS: [&str; 4] = ["sys/", "netinet/", "arpa/", "net/if"];
    const NAMES: &str = "alloca assert complex ctype dirent dlfcn endian errno fcntl fenv float fnmatch getopt \
        glob grp inttypes libgen limits locale malloc math memory netdb poll pthread pwd regex sched semaphore \
        setjmp signal stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string strings \
        syslog termios time unistd utime wchar wctype";
    match path.strip_suffix(".h") {
        Some(stem) => {
            FOLDERS.iter().any(|it| stem.starts_with(it)) || NAMES.split_whitespace().any(|it| it == stem)
        }
        None => !path.is_empty() && !path.contains('.'),
    }
}
