//! Functions that are written to one pattern: accessors, a table's handlers, generated code.
//!
//! Few CVEs are in them, and one who has read the first has nearly read the rest.

use weakspot_learn::Inputs;

/// A function is compared with this many on each side of it, so that the cost stays linear.
const REACH: usize = 16;

/// For each row, how many of those near it are alike: at least half of the words in either are in both.
pub fn lookalikes(inputs: &Inputs) -> Vec<u32> {
    let counts = inputs.counts();
    let mut found = vec![0; counts.rows()];
    let mut is_own = vec![0u8; counts.columns()];
    for row in 0..counts.rows() {
        let (own, _) = counts.row(row);
        own.iter().for_each(|&column| is_own[usize::from(column)] = 1);
        for other in row + 1..counts.rows().min(row + 1 + REACH) {
            let (theirs, _) = counts.row(other);
            let is_enough = |shared: usize| shared > 0 && 3 * shared >= own.len() + theirs.len();
            let shared = || theirs.iter().map(|&column| usize::from(is_own[usize::from(column)])).sum();
            if is_enough(own.len().min(theirs.len())) && is_enough(shared()) {
                found[row] += 1;
                found[other] += 1;
            }
        }
        own.iter().for_each(|&column| is_own[usize::from(column)] = 0);
    }
    found
}
