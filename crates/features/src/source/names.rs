//! The parts of identifiers. Whole names belong to one project; `len`, `parse` and `alloc` carry over.

use super::Outline;
use crate::Description;

pub(crate) fn parts(outline: &Outline, description: &mut Description) {
    let mut buffer = String::new();
    split(outline.name, &mut buffer, |part| description.count_joined(&["`", part, "` in its name"], 1));
    for symbol in &outline.symbols {
        let whose = match symbol.call {
            Some(_) => "calls with `",
            None if symbol.is_parameter => "parameters with `",
            None => "names with `",
        };
        split(symbol.text, &mut buffer, |part| description.count_joined(&[whose, part, "`"], symbol.count));
    }
}

/// Cuts at underscores, digits and the humps of camel case, and lowers the case. Single letters are left out.
fn split(name: &str, lowered: &mut String, mut visit: impl FnMut(&str)) {
    name.clone_into(lowered);
    lowered.make_ascii_lowercase();
    let (mut start, mut after_lower) = (0, false);
    for (at, letter) in name.bytes().chain([b'_']).enumerate() {
        let is_letter = letter.is_ascii_alphabetic();
        if !is_letter || (after_lower && letter.is_ascii_uppercase()) {
            if at - start > 1 {
                visit(&lowered[start..at]);
            }
            start = at + usize::from(!is_letter);
        }
        after_lower = letter.is_ascii_lowercase();
    }
}
