//! Machine code as words. A listing has one instruction a line.

use crate::Description;

/// The words in one instruction.
pub const SLOTS: usize = 13;

pub(crate) fn instructions(listing: &str, description: &mut Description) {
    for line in listing.lines() {
        line.split(' ').chain(std::iter::repeat("")).take(SLOTS).for_each(|word| description.push(word));
    }
}

pub(crate) fn calls(listing: &str, description: &mut Description) {
    listing.lines().filter_map(|line| line.strip_prefix("call ")).for_each(|name| description.push(name));
}
