//! Names the library routines that are linked into a program, by what they do to test inputs.

use std::cmp::Ordering;

use rayon::prelude::*;
use weakspot_ir::Name;

use crate::cpu::Start;
use crate::decode::Decoder;
use crate::emulate::{Emulator, SCRATCH};
use crate::library::ARITHMETIC;
use crate::operation::{Operation, mask, sign_extend};

const BUFFER: usize = 400;
const FIRST: u64 = SCRATCH.start + 0x100;
/// Its lowest byte is a letter of the texts, for routines that take a character second.
const SECOND: u64 = SCRATCH.start + 0x1000 + b'l' as u64;
const BUDGET: u32 = 8000;
const SMALL_BLOCK: u64 = 24;

/// Two buffers that start with texts, and a count.
struct Inputs {
    first: [u8; BUFFER],
    second: [u8; BUFFER],
    count: usize,
}

enum Outcome {
    Number(u64),
    Order(Ordering),
}

/// What a routine returns, and what it does to the first buffer.
type Model = fn(&mut [u8; BUFFER], &[u8; BUFFER], usize) -> Outcome;

fn text(buffer: &[u8]) -> &[u8] {
    buffer.split(|&it| it == 0).next().unwrap_or_default()
}

fn limited(buffer: &[u8], count: usize) -> &[u8] {
    text(&buffer[..count])
}

/// Writes `pieces` one after another, and returns the buffer.
fn put(buffer: &mut [u8], pieces: &[&[u8]]) -> Outcome {
    let bytes = pieces.concat();
    buffer[..bytes.len()].copy_from_slice(&bytes);
    Outcome::Number(FIRST)
}

fn append(buffer: &mut [u8], more: &[u8]) -> Outcome {
    let end = text(buffer).len();
    put(&mut buffer[end..], &[more, &[0]])
}

fn found(index: Option<usize>) -> Outcome {
    Outcome::Number(index.map_or(0, |it| FIRST + it as u64))
}

fn is_sought(byte: &u8) -> bool {
    *byte == SECOND as u8
}

const MODELS: &[(&str, Model)] = &[
    ("memcpy", |a, b, n| put(a, &[&b[..n]])),
    ("memset", |a, _, n| put(a, &[&vec![SECOND as u8; n]])),
    ("strcpy", |a, b, _| put(a, &[text(b), &[0]])),
    ("stpcpy", |a, b, _| {
        put(a, &[text(b), &[0]]);
        found(Some(text(b).len()))
    }),
    ("strncpy", |a, b, n| put(a, &[limited(b, n), &vec![0; n - limited(b, n).len()]])),
    ("strcat", |a, b, _| append(a, text(b))),
    ("strncat", |a, b, n| append(a, limited(b, n))),
    ("strlen", |a, _, _| Outcome::Number(text(a).len() as u64)),
    ("strcmp", |a, b, _| Outcome::Order(text(a).cmp(text(b)))),
    ("strncmp", |a, b, n| Outcome::Order(limited(a, n).cmp(limited(b, n)))),
    ("memcmp", |a, b, n| Outcome::Order(a[..n].cmp(&b[..n]))),
    ("strchr", |a, _, _| found(text(a).iter().position(is_sought))),
    ("strrchr", |a, _, _| found(text(a).iter().rposition(is_sought))),
    ("memchr", |a, _, n| found(a[..n].iter().position(is_sought))),
];

fn trials() -> impl Iterator<Item = Inputs> {
    let buffer = |text: &[u8], filler: u8| {
        let mut buffer = std::array::from_fn(|index| filler + (index % 7) as u8);
        put(&mut buffer, &[text, &[0]]);
        buffer
    };
    // Long enough to pass any limit that a routine of the program's own would have.
    let long: Vec<u8> = (0..300).map(|index| b'A' + (index % 23) as u8).collect();
    let cases: [(&[u8], &[u8], usize); 7] = [
        (b"hello, world", b"help me now, please", 9),
        (b"same", b"same", 12),
        (b"prefix-one", b"prefix-Two", 7),
        (b"Case", b"case", 0),
        (b"", b" a\tb\n\xe9/\"%", 30),
        (b"zebra", &long, 290),
        (&long, b"AB", 17),
    ];
    cases
        .map(|(first, second, count)| Inputs {
            first: buffer(first, b'g'),
            second: buffer(second, b'q'),
            count,
        })
        .into_iter()
}

/// The string or memory routine that `function` is.
pub(crate) fn string_routine(decoder: &Decoder, function: u64) -> Option<Name> {
    let (mut emulator, mut candidates) = (Emulator::new(decoder), MODELS.to_vec());
    for inputs in trials() {
        emulator.memory = (FIRST..).zip(inputs.first).chain((SECOND..).zip(inputs.second)).collect();
        emulator.budget = BUDGET;
        let [result, _] = emulator.call(function, &[FIRST, SECOND, inputs.count as u64])?;
        let buffer = |start: u64| -> [u8; BUFFER] {
            std::array::from_fn(|index| emulator.memory[&(start + index as u64)])
        };
        let (first, second) = (buffer(FIRST), buffer(SECOND));
        candidates.retain(|(_, model)| {
            let mut expected = inputs.first;
            let agrees = match model(&mut expected, &inputs.second, inputs.count) {
                Outcome::Number(number) => result == number,
                Outcome::Order(order) => sign_extend(result, 32).cmp(&0) == order,
            };
            agrees && first == expected
        });
        if candidates.is_empty()
            || second != inputs.second
            || !emulator.memory.keys().all(|it| SCRATCH.contains(it))
        {
            return None;
        }
    }
    let name = candidates[0].0;
    // `strnlen` is `strlen` when its limit is an address.
    emulator.budget = BUDGET;
    let is_limited = name == "strlen" && emulator.call(function, &[FIRST, 5, 0])?[0] == 5;
    Some(if is_limited { "strnlen" } else { name }.into())
}

/// The compiler's helper for division or multiplication that `function` is.
pub(crate) fn arithmetic_routine(decoder: &Decoder, function: u64) -> Option<Name> {
    const OPERANDS: [(i64, i64); 6] =
        [(1_000_003, 97), (-1_000_003, 13), (5, 70_001), (0x7654_3210, -1000), (4096, 1), (77, 16)];
    let (mut emulator, mut candidates) = (Emulator::new(decoder), ARITHMETIC.to_vec());
    for (left, right) in OPERANDS.map(|(left, right)| (left as u64 & mask(32), right as u64 & mask(32))) {
        emulator.budget = 500;
        let results = emulator.call(function, &[left, right])?;
        let agrees =
            |(operation, result): (&Operation, u64)| operation.apply(left, right, 32) == Some(result);
        candidates.retain(|(_, operations)| operations.iter().zip(results).all(agrees));
        // A function that has the CPU divide is the program's own, and may test its divisor.
        if candidates.is_empty() || emulator.divided {
            return None;
        }
    }
    Some(candidates.iter().max_by_key(|it| it.1.len())?.0[0].into())
}

/// An emulator in which `function` has handed out three blocks as `malloc` would, and the first of them.
fn after_allocating<'a>(decoder: &'a Decoder, function: u64) -> Option<(Emulator<'a>, u64)> {
    const SIZES: [u64; 3] = [SMALL_BLOCK, 200, SMALL_BLOCK];
    let (image, mut emulator) = (decoder.image, Emulator::new(decoder));
    // The heap grows from the end of the globals.
    let top = image.segments.iter().rfind(|it| it.writable)?.end();
    (emulator.heap, emulator.budget) = (top..top.saturating_add(1 << 16), BUDGET);
    let mut blocks = Vec::<std::ops::Range<u64>>::new();
    for size in SIZES {
        let [start, _] = emulator.call(function, &[size, 0])?;
        let in_memory = emulator.heap.contains(&start) || image.segment(start).is_some_and(|it| it.writable);
        if !in_memory || blocks.iter().any(|it| it.start < start + size && start < it.end) {
            return None;
        }
        blocks.push(start..start + size);
    }
    (emulator.call(function, &[mask(image.cpu.bits) - 15, 0])?[0] == 0).then_some((emulator, blocks[0].start))
}

/// The functions that are `malloc` and `free`: after the second, the first hands out the same block again.
pub(crate) fn heap_routines(decoder: &Decoder, functions: &[u64]) -> Vec<(u64, Name)> {
    const MOST_ALLOCATORS: usize = 4;
    let allocators: Vec<_> =
        functions.par_iter().filter_map(|&it| Some((it, after_allocating(decoder, it)?))).collect();
    let mut routines = Vec::new();
    for (allocator, (used, block)) in allocators.iter().take(MOST_ALLOCATORS) {
        let releases = |function: &&u64| {
            let mut emulator = used.clone();
            emulator.budget = BUDGET;
            // `realloc` keeps a block that is asked to stay the same size.
            let released = emulator.call(**function, &[*block, SMALL_BLOCK]);
            released
                .and_then(|_| emulator.call(*allocator, &[SMALL_BLOCK, 0]))
                .is_some_and(|it| it[0] == *block)
        };
        let found: Vec<_> = functions.par_iter().filter(releases).map(|&it| (it, "free".into())).collect();
        routines.extend((!found.is_empty()).then(|| (*allocator, "malloc".into())).into_iter().chain(found));
    }
    routines
}

/// Runs the start-up code far enough to see where it points the register for small data.
pub(crate) fn global_pointer(decoder: &Decoder) -> Option<u64> {
    let (register, _) = decoder.machine.entry.iter().find(|it| it.1 == Start::GlobalPointer)?;
    let mut emulator = Emulator::new(decoder);
    emulator.budget = 64;
    emulator.call(decoder.image.entry?, &[]);
    Some(emulator.register(*register)).filter(|&it| it != 0)
}
