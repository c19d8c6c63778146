//! Library functions as machine code names them, and what they do with their arguments.

use weakspot_ir::Name;
use weakspot_values::library::{Behaviour, Library};

use crate::operation::Operation;
use crate::operation::Sign::{Signed, Unsigned};

/// Where a function's first arguments stand among those of the variant that the compiler called.
type Order = &'static [usize];

/// What a call to a name does.
#[derive(Clone, Copy)]
pub(crate) enum Routine {
    Named {
        name: Name,
        order: Order,
        behaviour: Option<&'static Behaviour>,
    },
    /// One of the compiler's helpers for a CPU that can't divide, with the operation for each result.
    Arithmetic(&'static [Operation]),
}

impl Routine {
    pub fn is_known(self) -> bool {
        !matches!(self, Routine::Named { behaviour: None, .. })
    }
}

/// Checked variants that take a flag or the buffer's size before their last argument.
const REORDERED: &[(&[&str], Order)] = &[
    (&["printf", "vprintf", "wprintf"], &[1]),
    (&["fprintf", "vfprintf", "dprintf", "vdprintf", "asprintf", "vasprintf", "syslog", "vsyslog"], &[0, 2]),
    (&["fgets", "fgets_unlocked", "fread", "fread_unlocked"], &[0, 2]),
    (&["sprintf", "vsprintf"], &[0, 3]),
    (&["snprintf", "vsnprintf", "swprintf", "vswprintf"], &[0, 1, 4]),
    (&["recv", "recvfrom"], &[0, 1, 2, 4]),
];

const RENAMED: &[(&[&str], &str, Order)] = &[
    (&["__aeabi_memset", "__aeabi_memset4", "__aeabi_memset8"], "memset", &[0, 2, 1]),
    (&["__aeabi_memclr", "__aeabi_memclr4", "__aeabi_memclr8"], "bzero", &[]),
    (&["_Znwj", "_Znwm"], "operator new", &[]),
    (&["_Znaj", "_Znam"], "operator new[]", &[]),
    (&["_ZdlPv", "_ZdlPvj", "_ZdlPvm"], "operator delete", &[]),
    (&["_ZdaPv", "_ZdaPvj", "_ZdaPvm"], "operator delete[]", &[]),
    (&["_IO_getc"], "getc", &[]),
    (&["_copy_from_user", "__arch_copy_from_user", "arm_copy_from_user"], "copy_from_user", &[]),
    (&["_copy_to_user", "__arch_copy_to_user", "arm_copy_to_user"], "copy_to_user", &[]),
    (&["__kmalloc", "__kmalloc_noprof"], "kmalloc", &[]),
    (&["_printk"], "printk", &[]),
];

pub(crate) const ARITHMETIC: &[(&[&str], &[Operation])] = &[
    (&["__aeabi_uidiv", "__udivsi3"], &[Operation::Div(Unsigned)]),
    (&["__aeabi_idiv", "__divsi3"], &[Operation::Div(Signed)]),
    (&["__aeabi_uidivmod"], &[Operation::Div(Unsigned), Operation::Rem(Unsigned)]),
    (&["__aeabi_idivmod"], &[Operation::Div(Signed), Operation::Rem(Signed)]),
    (&["__umodsi3"], &[Operation::Rem(Unsigned)]),
    (&["__modsi3"], &[Operation::Rem(Signed)]),
    (&["__mulsi3"], &[Operation::Mul]),
];

pub(crate) const STARTS_MAIN: &[&str] = &["__libc_start_main", "__uClibc_main"];

/// Calls that only compilers make, so that the library's table has no use for them.
const NEVER_RETURN: &[&str] = &[
    "__stack_chk_fail",
    "__stack_chk_fail_local",
    "__chk_fail",
    "__cxa_throw",
    "__cxa_rethrow",
    "__cxa_bad_cast",
    "__cxa_throw_bad_array_new_length",
    "_Unwind_Resume",
    "_ZSt9terminatev",
    "fortify_panic",
];

pub(crate) fn routine(linked: Name) -> Routine {
    let linked = linked.as_str();
    if let Some((_, operations)) = ARITHMETIC.iter().find(|it| it.0.contains(&linked)) {
        return Routine::Arithmetic(operations);
    }
    let checked = linked.strip_prefix("__").and_then(|it| it.strip_suffix("_chk"));
    let standard = || ["__isoc99_", "__isoc23_"].iter().find_map(|prefix| linked.strip_prefix(prefix));
    let (name, order) = match (checked, RENAMED.iter().find(|it| it.0.contains(&linked))) {
        (Some(name), _) => {
            (name, REORDERED.iter().find(|it| it.0.contains(&name)).map_or(&[][..], |it| it.1))
        }
        (_, Some(&(_, name, order))) => (name, order),
        _ => (standard().unwrap_or(linked), &[][..]),
    };
    Routine::Named { name: name.into(), order, behaviour: Library::builtin().get(name) }
}

pub(crate) fn never_returns(linked: Name) -> bool {
    [NEVER_RETURN, STARTS_MAIN].iter().any(|names| names.contains(&linked.as_str()))
        || linked.starts_with("_ZSt") && linked.contains("__throw_")
        || matches!(routine(linked), Routine::Named { behaviour: Some(it), .. } if it.never_returns)
}

/// The position in the call of a routine's argument.
pub(crate) fn position(order: Order, argument: usize) -> usize {
    let next = || order.iter().max().map_or(0, |last| last + 1) + argument - order.len();
    order.get(argument).copied().unwrap_or_else(next)
}

/// How a variadic argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passed {
    Int,
    Word,
    LongLong,
    Double,
}

/// The arguments that a `printf` format takes, or a `scanf` one.
pub(crate) fn format_arguments(format: &[u8], scans: bool) -> Vec<Passed> {
    let (mut rest, mut arguments) = (format, Vec::new());
    while let Some(start) = rest.iter().position(|&it| it == b'%') {
        rest = &rest[start + 1..];
        let is_modifier = |it: &u8| b"0123456789.-+ #'*$hlLqjzt".contains(it) || scans && *it == b'm';
        let (modifiers, after) = rest.split_at(rest.iter().take_while(|it| is_modifier(it)).count());
        let Some((&conversion, after)) = after.split_first() else { break };
        rest = after;
        let stars = modifiers.iter().filter(|&&it| it == b'*').count();
        if scans {
            if conversion == b'[' {
                let first = 1 + usize::from(rest.first() == Some(&b'^'));
                let end = rest.iter().skip(first).position(|&it| it == b']');
                rest = end.map_or(&[], |end| &rest[first + end..]);
            }
            arguments.extend((conversion != b'%' && stars == 0).then_some(Passed::Word));
            continue;
        }
        arguments.extend(std::iter::repeat_n(Passed::Int, stars));
        arguments.extend(match (conversion, modifiers) {
            (b'%' | b'm', _) => None,
            (b'a' | b'e' | b'f' | b'g' | b'A' | b'E' | b'F' | b'G', _) => Some(Passed::Double),
            (_, [.., b'l', b'l'] | [.., b'q' | b'j' | b'L']) => Some(Passed::LongLong),
            (b's' | b'p' | b'n' | b'S', _) | (_, [.., b'l' | b'z' | b't']) => Some(Passed::Word),
            _ => Some(Passed::Int),
        });
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::Passed::*;
    use super::*;

    #[test]
    fn formats_say_how_their_arguments_are_passed() {
        assert_eq!(
            format_arguments(b"%d%% %.*s %llu %5.2f %zu %m %", false),
            [Int, Int, Word, LongLong, Double, Word]
        );
        assert_eq!(format_arguments(b"%*d %7[^]%d] %lf %%", true), [Word, Word]);
    }

    #[test]
    fn checked_variants_skip_their_own_arguments() {
        let Routine::Named { name, order, .. } = routine("__snprintf_chk".into()) else {
            panic!("it is named")
        };
        assert_eq!(name, "snprintf");
        assert_eq!([0, 1, 2, 3].map(|it| position(order, it)), [0, 1, 4, 5]);
    }
}
