//! Whether the program has looked through untrusted text for the characters that would do harm.

use super::branch::Condition;
use super::{Machine, Mark, Role};

/// What text is about to be used as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Language {
    Shell,
    Format,
    Query,
    Path,
}

impl Language {
    const ALL: [Language; 4] = [Language::Shell, Language::Format, Language::Query, Language::Path];

    /// Characters that only a check for this language would look for.
    fn telltales(self) -> &'static [u8] {
        match self {
            Language::Shell => b";|`$'",
            Language::Format => b"%",
            Language::Query => b"'\"",
            Language::Path => b"/",
        }
    }
}

impl Machine<'_> {
    /// A check is a loop or a call that most paths run only in part, so it counts for all paths.
    pub fn is_vetted(&self, origin: Mark, language: Language) -> bool {
        self.vetted.contains(&(self.event(origin).site, language))
    }

    pub(super) fn vet_all(&mut self, origin: Mark) {
        self.vetted.extend(Language::ALL.map(|language| (self.event(origin).site, language)));
    }

    /// The program searched the text for these characters.
    pub(super) fn vet_for(&mut self, origin: Mark, characters: &[u8]) {
        for language in Language::ALL {
            let climbs = language == Language::Path && characters.windows(2).any(|pair| pair == b"..");
            if climbs || characters.iter().any(|character| language.telltales().contains(character)) {
                self.vetted.insert((self.event(origin).site, language));
            }
        }
    }

    /// The program allows only these characters.
    pub(super) fn vet_allowing(&mut self, origin: Mark, allowed: &[u8]) {
        if allowed.iter().any(u8::is_ascii_alphanumeric) {
            for language in Language::ALL {
                if !allowed.iter().any(|character| language.telltales().contains(character)) {
                    self.vetted.insert((self.event(origin).site, language));
                }
            }
        }
    }

    /// A loop compares each character with a constant.
    pub(super) fn vet_by_test(&mut self, condition: &Condition) {
        let sum = condition.sum();
        let &[symbol] = sum.symbols() else { return };
        let Role::Byte { scanned: true, .. } = self.role(symbol) else { return };
        let origin = self.meaning(symbol).origin;
        let Ok(character) = u8::try_from(sum.constant.abs()) else { return };
        match condition {
            Condition::AtMostZero(_) if (b'/'..=b'{').contains(&character) => self.vet_all(origin),
            Condition::AtMostZero(_) => {}
            Condition::Zero(_) | Condition::Nonzero(_) if character == b'.' => self.vet_for(origin, b".."),
            Condition::Zero(_) | Condition::Nonzero(_) => self.vet_for(origin, &[character]),
        }
    }
}
