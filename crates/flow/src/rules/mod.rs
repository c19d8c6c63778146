//! The rules. Each is one file, with a `RULE` and a `check` that sees every event on every path.

mod bounds;
mod loop_shape;
mod recursion;
mod secrets;
mod short_check;
mod unlimited;
mod untested;

use weakspot_ir::{Confidence, Name, Operand, Rule, Test};
use weakspot_values::Sym;
use weakspot_values::library::Family;

use crate::machine::{
    Access, Bounds, Buffer, Language, LibraryCall, Machine, Mark, Purpose, State, Target, Term, What,
};

/// Something that is about to happen on a path.
pub(crate) enum Event<'a> {
    /// Memory is read or written.
    Access {
        access: &'a Access,
        target: Option<&'a Target>,
        buffer: Option<&'a Buffer>,
        bounds: &'a Bounds,
    },
    /// A function that isn't followed is given what looks like some bytes and their length.
    Span {
        access: &'a Access,
    },
    /// The same length, before it is converted for the callee.
    Length {
        given: &'a Term,
        callee: Name,
    },
    /// A pointer is handed to a function that isn't followed.
    Passed {
        pointer: &'a Term,
        operand: Operand,
        callee: Name,
    },
    /// An element is picked by an index that is one symbol, or rises with one loop's laps.
    Index {
        base: &'a Term,
        symbol: Sym,
    },
    /// A value that was never set is computed with.
    Undefined {
        symbol: Sym,
    },
    /// Untrusted data is subtracted, or a constant from an unsigned number.
    Subtract {
        left: &'a Term,
        right: &'a Term,
    },
    Divide {
        divisor: &'a Term,
    },
    Test {
        test: &'a Test,
        left: &'a Term,
        right: &'a Term,
    },
    Library {
        call: &'a LibraryCall<'a>,
    },
    /// A library function has returned, after writing to `buffer`.
    Done {
        call: &'a LibraryCall<'a>,
        result: &'a Term,
        buffer: &'a Term,
    },
    /// One of the program's own functions is called.
    Call {
        call: &'a weakspot_ir::Call,
        callee: crate::program::RoutineId,
    },
    /// A variable-length array is made.
    Array {
        size: &'a Term,
    },
    /// One pointer is subtracted from another.
    Distance {
        left: &'a Term,
        right: &'a Term,
    },
    /// An argument is used as a size: as it was `given`, and as the function reads it.
    Size {
        given: &'a Term,
        size: &'a Term,
        purpose: Purpose,
        call: &'a LibraryCall<'a>,
    },
    Release {
        call: &'a LibraryCall<'a>,
        operand: Operand,
        target: &'a Target,
        family: Family,
    },
    /// Untrusted text that nothing has vetted is used as a command, a format, a query or a path.
    Interpreted {
        language: Language,
        call: &'a LibraryCall<'a>,
        operand: Operand,
        origin: Mark,
    },
    /// A branch of the analysed function goes to this block.
    Edge {
        to: u32,
    },
    /// A loop comes round again.
    Lap,
    /// The same, with the state that the lap started from.
    Round {
        before: &'a State,
    },
    /// Any function returns.
    Return,
    /// The analysed function has returned.
    Exit,
}

macro_rules! rules {
    ($($rule:ident,)*) => {
        $(mod $rule;)*

        /// Every rule. Where two find fault with one operation, the earlier is reported.
        pub static RULES: &[&Rule] = &[$(&$rule::RULE),*];

        #[inline(always)]
        pub(crate) fn observe(machine: &mut Machine, state: &State, event: &Event) {
            $($rule::check(machine, state, event);)*
        }
    };
}

rules! {
    double_free,
    use_after_free,
    type_confusion,
    sizeof_pointer,
    buffer_overflow,
    buffer_over_read,
    off_by_one,
    unchecked_index,
    integer_overflow,
    command_injection,
    format_string,
    null_dereference,
    division_by_zero,
    uninitialised,
    leak,
    sql_injection,
    path_traversal,
    untrusted_pointer,
    invalid_free,
    mismatched_free,
    returned_stack_address,
    unterminated_string,
    wrong_argument,
    pointer_subtraction,
    hard_coded_secret,
    weak_crypto,
    weak_randomness,
    secret_exposure,
    unbounded_resource,
    infinite_loop,
    reachable_assertion,
    unchecked_result,
    file_race,
    data_race,
}

/// How sure a finding is after so many branches on opaque values, when `most` can be tolerated.
fn confidence_after(guesses: u32, most: u32) -> Option<Confidence> {
    (guesses <= most).then_some(if guesses == 0 { Confidence::High } else { Confidence::Medium })
}

/// How sure a finding is that rests on the data from `origin` being untrusted.
fn confidence_in(machine: &Machine, origin: Option<Mark>) -> Confidence {
    if origin.is_some_and(|origin| machine.is_presumed(origin)) {
        Confidence::Medium
    } else {
        Confidence::High
    }
}

/// The branch of the running function, or of one still on the stack, that found `symbol` to be zero.
fn zero_test(machine: &Machine, state: &State, symbol: Sym) -> Option<Mark> {
    let mut returns = 0;
    let (mark, event) = machine.history(state.trail).find(|(_, event)| match event.what {
        What::Leave => {
            returns += 1;
            false
        }
        What::Enter(_) => {
            returns -= i32::from(returns > 0);
            false
        }
        What::Decision { subject, .. } => subject == symbol,
        _ => false,
    })?;
    let block = &machine.program.routine(event.site.routine).function.blocks[event.site.block as usize];
    let written = matches!(block.terminator, weakspot_ir::Terminator::Branch { from_macro: false, .. });
    let is_branch = event.site.index as usize == block.instructions.len();
    (returns == 0 && written && is_branch).then_some(mark)
}
