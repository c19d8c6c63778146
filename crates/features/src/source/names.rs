//! The parts of identifiers. Whole names belong to one project; `len`, `parse` and `alloc` carry over.

use super::Outline;
use crate::Description;

pub(crate) fn parts(outline: &Outline, description: &mut Description) {
    split(outline.name, |part| description.count_joined(&["`", part, "` in its name"], 1));
    for symbol in &outline.symbols {
        let whose = match symbol.call {
            Some(_) => "calls with `",
            None if symbol.is_parameter => "parameters with `",
            None => "names with `",
        };
        split(symbol.text, |part| description.count_joined(&[whose, part, "`"], symbol.count));
    }
}

/// Cuts at underscores, digits and the humps of camel case, and lowers the case. Single letters are left out.
fn split(name: &str, mut visit: impl FnMut(&str)) {
    let (mut part, mut after_lower) = (String::new(), false);
    for letter in name.chars().chain(['_']) {
        if !letter.is_ascii_alphabetic() || (after_lower && letter.is_ascii_uppercase()) {
            if part.len() > 1 {
                visit(&part);
            }
            part.clear();
        }
        if letter.is_ascii_alphabetic() {
            part.push(letter.to_ascii_lowercase());
        }
        after_lower = letter.is_ascii_lowercase();
    }
}
