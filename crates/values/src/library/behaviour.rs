//! One entry of the library table. `docs/library.md` is its reference.

use std::num::NonZeroU8;

use serde::Deserialize;

use super::{Audience, Broken, FileUse, Sender, Testing};

/// An argument's position. The table counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Arg(NonZeroU8);

impl Arg {
    /// Counted from 0.
    pub fn index(self) -> usize {
        usize::from(self.0.get()) - 1
    }
}

/// A number of bytes: `size` (or 1) times `count` (or 1) times `unit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub size: Option<Arg>,
    pub count: Option<Arg>,
    pub unit: u32,
}

/// Declares an effect whose size is an [`Extent`].
macro_rules! sized_effect {
    ($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $ty:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        pub struct $name {
            $($(#[$meta])* pub $field: $ty,)*
            size: Option<Arg>,
            count: Option<Arg>,
            unit: Option<u32>,
        }

        impl $name {
            /// `None` when the entry states no size.
            pub fn extent(&self) -> Option<Extent> {
                (self.size.is_some() || self.unit.is_some())
                    .then(|| Extent { size: self.size, count: self.count, unit: self.unit.unwrap_or(1) })
            }
        }
    };
}

sized_effect! {
    /// Copies bytes.
    Copies {
        to: Arg,
        from: Arg,
    }
}

sized_effect! {
    /// Reads bytes.
    Reads {
        from: Arg,
    }
}

sized_effect! {
    /// Writes bytes, at most as many as the size.
    Writes {
        to: Arg,
        #[serde(default)]
        data: Written,
        /// Every byte is set to this argument.
        value: Option<Arg>,
    }
}

sized_effect! {
    /// Returns a new resource.
    Allocates {
        #[serde(default)]
        family: Family,
        #[serde(default)]
        data: Written,
        #[serde(default)]
        never_fails: bool,
        /// It holds a copy of this string, cut to the size.
        text_of: Option<Arg>,
        /// It takes the place and the contents of this block.
        replaces: Option<Arg>,
        /// Its address is stored through this argument, and the result is the length of its text, or -1.
        into: Option<Arg>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Written {
    #[default]
    Unknown,
    Undefined,
    Zeros,
    /// A terminated string.
    Text,
    /// Untrusted bytes.
    Input,
    /// An untrusted, terminated string.
    InputText,
}

/// Which function gives a resource back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    #[default]
    Malloc,
    New,
    NewArray,
    /// The heap of an operating system or a library.
    Other,
    /// Given back on return.
    Stack,
    Stream,
    /// An integer, negative on failure.
    Descriptor,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Releases {
    pub argument: Arg,
    #[serde(default)]
    pub family: Family,
}

/// Copies a string, or writes the formatted one when there is no `from`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct WritesText {
    pub to: Arg,
    pub from: Option<Arg>,
    #[serde(default)]
    pub append: bool,
    /// The size of the whole buffer: the result is cut to fit, and terminated.
    pub size: Option<Arg>,
    /// The most characters to take. Without `append`, exactly this many bytes are written, as by `strncpy`.
    pub count: Option<Arg>,
}

/// Parses text by the format into the arguments that follow it.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scans {
    /// Without it, the text is untrusted input.
    pub from: Option<Arg>,
}

/// What the result is. Those that speak of a string mean the first argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Returns {
    #[default]
    Unknown,
    /// The buffer that was written.
    Buffer,
    BufferOrNull,
    /// The end of what was written.
    End,
    /// The number of bytes moved, or -1.
    Count,
    /// The number of items moved.
    Items,
    /// The length of the whole formatted or copied text, even where it was cut.
    FullLength,
    /// The string's length, at most the second argument if there is one.
    Length,
    /// The length of the prefix made of the second argument's characters.
    SpanOf,
    /// The length of the prefix free of the second argument's characters.
    SpanUntil,
    /// A pointer into the string or the bytes read, or null.
    Position,
    /// The next token, as from `strtok`.
    Token,
    /// The next field at the cursor that the first argument points to, as from `strsep`.
    Field,
    /// The number that the string spells. A second argument is set to where it ends.
    Number,
    /// Zero when the first two arguments are equal.
    Order,
    /// Whether the character is a letter or a digit.
    Class,
    /// The first argument with its bytes in another order, or in another case.
    Permuted,
    Absolute,
    /// A pointer, null on failure.
    Nullable,
    Random,
    /// An untrusted byte, or -1.
    InputByte,
    /// An untrusted integer.
    Input,
    /// An untrusted string.
    InputText,
    InputTextOrNull,
    /// A password that the user typed.
    Password,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Behaviour {
    /// Other functions that do the same.
    pub also: Vec<String>,
    /// The number of fixed arguments. By default, the last that the entry uses.
    pub arity: usize,
    pub never_returns: bool,
    pub returns: Returns,
    /// A `printf` format, or a `scanf` one with `scans`.
    pub format: Option<Arg>,
    /// The values for the format come in a `va_list`.
    pub va_list: bool,
    pub scans: Option<Scans>,
    pub copies: Option<Copies>,
    pub reads: Vec<Reads>,
    pub writes: Option<Writes>,
    pub writes_text: Option<WritesText>,
    pub allocates: Option<Allocates>,
    pub releases: Option<Releases>,
    /// Strings that it reads.
    pub texts: Vec<Arg>,
    /// Other pointers that must be valid.
    pub needs: Vec<Arg>,
    /// Pointers that it may write through or keep. It leaves all others alone.
    pub changes: Vec<Arg>,
    /// Strings that are safe once it has seen them, as is its result.
    pub sanitises: Vec<Arg>,
    /// Its strings, and its sizes of strings, count four-byte characters.
    pub wide: bool,
    /// Other threads or callbacks run meanwhile, so globals may change.
    pub yields: bool,

    /// A string that a shell runs.
    pub command: Option<Arg>,
    /// It starts a program with the strings that it is given, so that one after a shell's `-c` is a command.
    pub executes: bool,
    /// A string that a database runs.
    pub query: Option<Arg>,
    /// Strings that name files.
    pub paths: Vec<Arg>,
    /// What it does with the first of them.
    pub file: Option<FileUse>,
    /// Who supplies the untrusted data that it yields.
    pub sender: Sender,
    /// Who sees the text or the bytes that it reads.
    pub shows: Option<Audience>,
    pub keys: Vec<Arg>,
    pub passwords: Vec<Arg>,
    /// Initialisation vectors and salts.
    pub nonces: Vec<Arg>,
    /// Data that it hashes.
    pub digests: Option<Arg>,
    /// It applies such an algorithm or, if it takes no arguments, returns one.
    pub broken: Option<Broken>,
    /// The algorithm that it applies, or sets its first argument up with.
    pub algorithm: Option<Arg>,
    /// The length of the RSA or DH modulus that it generates.
    pub modulus_bits: Option<Arg>,
    pub testing: Option<Testing>,
    /// What it copies from and to must not overlap.
    pub disjoint: bool,
    /// A failed assertion calls it.
    pub assertion: bool,
    /// How long it waits.
    pub waits: Option<Arg>,
    /// A function that it starts as a thread.
    pub spawns: Option<Arg>,
}

impl Behaviour {
    /// Every argument that the entry names.
    pub(super) fn arguments(&self) -> impl Iterator<Item = Arg> {
        let mut named = vec![self.format, self.command, self.scans.and_then(|it| it.from)];
        named.push(self.releases.map(|it| it.argument));
        named.extend([self.query, self.digests, self.algorithm, self.modulus_bits, self.waits, self.spawns]);
        named.extend(self.copies.iter().flat_map(|it| [Some(it.to), Some(it.from), it.size, it.count]));
        named.extend(self.reads.iter().flat_map(|it| [Some(it.from), it.size, it.count]));
        named.extend(self.writes.iter().flat_map(|it| [Some(it.to), it.value, it.size, it.count]));
        named.extend(self.writes_text.iter().flat_map(|it| [Some(it.to), it.from, it.size, it.count]));
        named.extend(
            self.allocates.iter().flat_map(|it| [it.text_of, it.replaces, it.into, it.size, it.count]),
        );
        let lists = [&self.texts, &self.needs, &self.changes, &self.sanitises];
        let lists = lists.into_iter().chain([&self.paths, &self.keys, &self.passwords, &self.nonces]);
        named.into_iter().flatten().chain(lists.flatten().copied())
    }
}
