//! What a build would tell the compiler.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Written as the headers' paths are: relative to the same folder, with `/`.
    pub include_folders: Vec<String>,
    /// Each is `NAME` or `NAME=VALUE`, as after `-D`.
    pub defines: Vec<String>,
    pub target: Target,
}

/// The widths of a CPU's types. `short` has 16 bits and `long long` 64 everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub int_bits: u8,
    pub long_bits: u8,
    pub pointer_bits: u8,
    pub double_bits: u8,
    /// The most that a scalar is aligned to, in bytes.
    pub max_alignment: u8,
    pub char_is_signed: bool,
    pub big_endian: bool,
    /// It is the default, and not what the user asked for.
    pub is_assumed: bool,
}

const LP64: Target = Target {
    int_bits: 32,
    long_bits: 64,
    pointer_bits: 64,
    double_bits: 64,
    max_alignment: 16,
    char_is_signed: true,
    big_endian: false,
    is_assumed: false,
};
const ILP32: Target = Target { long_bits: 32, pointer_bits: 32, max_alignment: 8, ..LP64 };
const BITS_16: Target = Target { int_bits: 16, pointer_bits: 16, max_alignment: 2, ..ILP32 };
const BITS_8: Target = Target { double_bits: 32, max_alignment: 1, ..BITS_16 };
const ILP32_UNSIGNED_CHAR: Target = Target { char_is_signed: false, ..ILP32 };
const LP64_UNSIGNED_CHAR: Target = Target { char_is_signed: false, ..LP64 };

const TARGETS: &[(&str, Target)] = &[
    ("x86-64", LP64),
    ("x86", Target { max_alignment: 4, ..ILP32 }),
    ("aarch64", LP64_UNSIGNED_CHAR),
    ("arm", ILP32_UNSIGNED_CHAR),
    ("cortex-m", ILP32_UNSIGNED_CHAR),
    ("mips", Target { big_endian: true, ..ILP32 }),
    ("mipsel", ILP32),
    ("riscv32", ILP32_UNSIGNED_CHAR),
    ("riscv64", LP64_UNSIGNED_CHAR),
    ("xtensa", ILP32_UNSIGNED_CHAR),
    ("avr", BITS_8),
    ("msp430", BITS_16),
    ("8-bit", BITS_8),
    ("16-bit", BITS_16),
    ("32-bit", ILP32),
    ("64-bit", LP64),
];

impl Target {
    pub fn named(name: &str) -> Option<Target> {
        TARGETS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, target)| target)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        TARGETS.iter().map(|&(name, _)| name)
    }
}

impl Default for Target {
    fn default() -> Target {
        Target { is_assumed: true, ..LP64 }
    }
}
