//! Decides which of the addresses that a program uses are the starts of objects.
//!
//! An object that is too small makes false alarms, and one that is too large only hides small overflows. So
//! an address starts an object only when nothing suggests that it lies inside the one before.

use super::uses::Footprint;

/// An array is taken to have room for this many bytes at least.
const SMALLEST_ARRAY: i64 = 32;

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub at: i64,
    pub footprint: Footprint,
    /// What a variable part of the address steps by, or 0.
    pub stride: u64,
    /// The address is used with no variable part.
    pub plain: bool,
    /// A loop's pointer starts from it.
    pub walked: bool,
    /// It is only stepped down from.
    pub downward: bool,
    /// It is only loaded from or stored to, by its constant address.
    pub direct: bool,
}

impl Use {
    /// Where the bytes that are known to belong with this address end.
    pub fn covered(&self) -> i64 {
        self.at.saturating_add(self.footprint.reach.max(self.stride * 2).max(1) as i64)
    }

    pub fn absorb(&mut self, other: &Use) {
        let footprint = Footprint { reach: (other.covered() - other.at) as u64, ..other.footprint };
        self.footprint = self.footprint.with(footprint.seen_from_below(other.at.abs_diff(self.at)));
        self.stride = self.stride.max(other.stride);
        self.direct &= other.direct;
    }

    /// Whether `next` lies inside the writable object that starts here. `set` says if it has a value already.
    pub fn holds(&self, next: &Use, set: bool, alignment: i64) -> bool {
        let (this, that) = (self.footprint, next.footprint);
        let ends_here =
            this.sized && (0..alignment.max(8)).contains(&(next.at - self.covered())) && this.reach >= 16;
        let smallest = if that.sized && that.reach >= SMALLEST_ARRAY as u64 {
            SMALLEST_ARRAY / 2
        } else {
            SMALLEST_ARRAY
        };
        let is_buffer = next.at % alignment == 0 && (that.sized || that.text || that.fills && that.used);
        next.at < self.covered()
            || next.downward
            // What is never written as an object of its own is filled through a lower address.
            || !that.writes && !set
            || (this.open || this.vague) && !ends_here && (!is_buffer || next.at - self.at < smallest)
            // A string that starts with a constant, and that the next part completes.
            || this.text && !this.fills && that.writes
            // The rest of an initialiser.
            || this.open && !that.reads && !that.fills && !that.open
            // A pointer to the end.
            || this.sized && next.at == self.covered() && !that.used
    }
}

/// Where objects lie: in a frame by offset, or in memory by address.
#[derive(Default)]
pub(crate) struct Layout {
    /// In order, and apart.
    pub extents: Vec<std::ops::Range<i64>>,
    /// Addresses that are indexed from just below an object, each with that object's start.
    pub(super) below: Vec<(i64, i64)>,
}

impl Layout {
    pub fn containing(&self, at: i64) -> Option<usize> {
        self.extents
            .partition_point(|it| it.start <= at)
            .checked_sub(1)
            .filter(|&it| at < self.extents[it].end)
    }

    /// The object that an address stands for, which may be one that it is the end of.
    pub fn object(&self, at: i64, indexed: bool) -> Option<usize> {
        let below = self.below.binary_search_by_key(&at, |it| it.0).ok().filter(|_| indexed);
        let at = below.map_or(at, |it| self.below[it].1);
        self.containing(at).or_else(|| self.containing(at.wrapping_sub(1)))
    }
}

/// Joins the uses of each address. Those that are `array[i - 1]` are set apart, as in [`Layout::below`].
pub(super) fn gather(mut uses: Vec<Use>) -> (Vec<Use>, Vec<(i64, i64)>) {
    uses.sort_by_key(|it| it.at);
    let mut starts: Vec<_> = uses.iter().filter(|it| it.plain && !it.direct).map(|it| it.at).collect();
    starts.dedup();
    let mut below = Vec::new();
    for used in uses.iter_mut().filter(|it| !it.plain && !it.downward && !it.walked) {
        let next = starts.get(starts.partition_point(|&it| it < used.at));
        if let Some(&start) = next.filter(|&&it| {
            it > used.at
                && (it.trailing_zeros() > used.at.trailing_zeros() || used.stride > 1)
                && it.abs_diff(used.at) <= used.stride.max(3).max(used.footprint.reach.min(8))
        }) {
            below.push((std::mem::replace(&mut used.at, start), start));
        }
    }
    uses.sort_by_key(|it| it.at);
    uses.dedup_by(|next, first| {
        if next.at == first.at {
            first.absorb(next);
            first.downward &= next.downward;
            first.plain |= next.plain;
        }
        next.at == first.at
    });
    below.dedup_by_key(|it| it.0);
    (uses, below)
}
