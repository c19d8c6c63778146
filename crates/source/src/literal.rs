//! The values of numbers, characters and strings.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub value: u64,
    pub decimal: bool,
    pub unsigned: bool,
    /// How many `l`s its suffix has.
    pub longs: u8,
}

impl Integer {
    /// `None` for a floating-point number.
    pub fn parse(text: &str) -> Option<Integer> {
        let (radix, digits) = match text.as_bytes() {
            [b'0', b'x' | b'X', rest @ ..] => (16, rest),
            [b'0', b'b' | b'B', rest @ ..] => (2, rest),
            all @ [b'0', _, ..] => (8, all),
            all => (10, all),
        };
        let mut integer = Integer { value: 0, decimal: radix == 10, unsigned: false, longs: 0 };
        for &byte in digits {
            match (char::from(byte).to_digit(radix), byte.to_ascii_lowercase()) {
                (Some(digit), _) => {
                    integer.value = integer.value.wrapping_mul(radix.into()).wrapping_add(digit.into());
                }
                (_, b'u') => integer.unsigned = true,
                (_, b'l' | b'z') => integer.longs = (integer.longs + 1).min(2),
                (_, b'\'') => {}
                _ => return None,
            }
        }
        Some(integer)
    }
}

/// What a string's prefix says that its elements are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    Bytes,
    Utf16,
    Utf32,
}

impl Encoding {
    pub fn of(literal: &str) -> Encoding {
        match literal.as_bytes() {
            [b'L' | b'U', ..] => Encoding::Utf32,
            [b'u', next, ..] if *next != b'8' => Encoding::Utf16,
            _ => Encoding::Bytes,
        }
    }

    pub fn element_bytes(self) -> usize {
        1 << self as usize
    }

    fn push(self, character: char, elements: &mut Vec<u32>) {
        match self {
            // It was one byte in a file that isn't UTF-8.
            Encoding::Bytes if character == char::REPLACEMENT_CHARACTER => elements.push(b'?'.into()),
            Encoding::Bytes => elements.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
            Encoding::Utf16 => {
                elements.extend(character.encode_utf16(&mut [0; 2]).iter().map(|&it| it as u32))
            }
            Encoding::Utf32 => elements.push(character.into()),
        }
    }
}

/// Adds the elements of a string or character literal, given with its prefix and quotes.
pub fn unquote(literal: &str, encoding: Encoding, elements: &mut Vec<u32>) {
    let Some(open) = literal.find(['"', '\'']) else { return };
    let body = &literal[open + 1..];
    let body = body.strip_suffix(&literal[open..=open]).unwrap_or(body);
    if literal[..open].ends_with('R') {
        let raw = body.split_once('(').and_then(|(_, rest)| rest.rsplit_once(')')).map_or(body, |it| it.0);
        return raw.chars().filter(|&it| it != '\r').for_each(|it| encoding.push(it, elements));
    }
    let mut rest = body;
    while let Some((plain, escape)) = rest.split_once('\\') {
        plain.chars().for_each(|it| encoding.push(it, elements));
        rest = unescape(escape, encoding, elements);
    }
    rest.chars().for_each(|it| encoding.push(it, elements));
}

/// Reads what follows a backslash, and returns the rest.
fn unescape<'a>(escape: &'a str, encoding: Encoding, elements: &mut Vec<u32>) -> &'a str {
    let number = |text: &'a str, radix, most| {
        let length = text.chars().take(most).take_while(|it| it.is_digit(radix)).count();
        (u32::from_str_radix(&text[..length], radix).unwrap_or(0), &text[length..])
    };
    let Some(first) = escape.chars().next() else { return escape };
    let rest = &escape[first.len_utf8()..];
    let (value, rest) = match first {
        '\r' => return rest.strip_prefix('\n').unwrap_or(rest),
        '\n' => return rest,
        'u' | 'U' => {
            let (code, rest) = number(rest, 16, if first == 'u' { 4 } else { 8 });
            encoding.push(char::from_u32(code).unwrap_or('?'), elements);
            return rest;
        }
        'x' => number(rest, 16, 8),
        '0'..='7' => number(escape, 8, 3),
        'a' => (7, rest),
        'b' => (8, rest),
        't' => (9, rest),
        'n' => (10, rest),
        'v' => (11, rest),
        'f' => (12, rest),
        'r' => (13, rest),
        'e' => (27, rest),
        other => (other.into(), rest),
    };
    elements.push(value);
    rest
}
