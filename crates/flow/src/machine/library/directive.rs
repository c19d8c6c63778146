//! The syntax of `printf` and `scanf` formats.

/// A width or a precision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Amount {
    Absent,
    Fixed(u32),
    /// `*`: in `printf` it comes from an argument, and in `scanf` nothing is stored.
    Star,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Directive<'a> {
    /// The plain characters before it.
    pub literal: &'a [u8],
    pub flags: &'a [u8],
    pub width: Amount,
    pub precision: Amount,
    pub modifier: &'a [u8],
    /// 0 after the last directive.
    pub conversion: u8,
    /// What stands between the brackets of `%[...]`.
    pub set: &'a [u8],
}

fn take<'a>(rest: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let (taken, after) = rest.split_at(rest.iter().position(|byte| !wanted(byte)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

fn amount(rest: &mut &[u8]) -> Amount {
    if !take(rest, |&byte| byte == b'*').is_empty() {
        take(rest, u8::is_ascii_digit);
        return Amount::Star;
    }
    let digits = take(rest, u8::is_ascii_digit);
    str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok()).map_or(Amount::Absent, Amount::Fixed)
}

pub(super) fn directives(format: &[u8]) -> impl Iterator<Item = Directive<'_>> {
    let mut remaining = Some(format);
    std::iter::from_fn(move || {
        let mut rest = remaining.take()?;
        let literal = take(&mut rest, |&byte| byte != b'%');
        rest.split_off_first();
        let flags = take(&mut rest, |byte| b"-+ #0'".contains(byte));
        let width = amount(&mut rest);
        let precision =
            if take(&mut rest, |&byte| byte == b'.').is_empty() { Amount::Absent } else { amount(&mut rest) };
        let modifier = take(&mut rest, |byte| b"hlLqjzt".contains(byte));
        let conversion = rest.split_off_first().copied().unwrap_or(0);
        let mut set = &rest[..0];
        if conversion == b'[' {
            // A `]` that comes first is a member.
            let first = 1 + usize::from(rest.first() == Some(&b'^'));
            let end =
                rest.iter().skip(first).position(|&byte| byte == b']').map_or(rest.len(), |at| at + first);
            (set, rest) = (&rest[..end], rest.get(end + 1..).unwrap_or_default());
        }
        remaining = (conversion != 0).then_some(rest);
        Some(Directive { literal, flags, width, precision, modifier, conversion, set })
    })
}

impl Directive<'_> {
    /// The width of the integer that it converts, given that of a pointer.
    pub fn bits(&self, pointer_bits: u8) -> u8 {
        match self.modifier {
            b"hh" => 8,
            b"h" => 16,
            b"" => pointer_bits.min(32),
            b"l" => pointer_bits.max(32),
            b"z" | b"t" => pointer_bits,
            _ => 64,
        }
    }

    pub fn radix(&self) -> Option<i128> {
        match self.conversion {
            b'd' | b'i' | b'u' => Some(10),
            b'x' | b'X' | b'p' => Some(16),
            b'o' => Some(8),
            _ => None,
        }
    }

    pub fn is_signed(&self) -> bool {
        matches!(self.conversion, b'd' | b'i')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_part() {
        let all: Vec<_> = directives(b"a=%-08.3lx%%%*[^]x]!").collect();
        assert_eq!((all[0].literal, all[0].flags, all[0].modifier), (&b"a="[..], &b"-0"[..], &b"l"[..]));
        assert_eq!((all[0].width, all[0].precision), (Amount::Fixed(8), Amount::Fixed(3)));
        assert_eq!(all.iter().map(|it| it.conversion).collect::<Vec<_>>(), b"x%[\0");
        assert_eq!((all[2].width, all[2].set, all[3].literal), (Amount::Star, &b"^]x"[..], &b"!"[..]));
    }
}
