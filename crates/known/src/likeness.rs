//! How alike two functions must be for one to count as a copy of the other.
//!
//! The thresholds were chosen on the validation part of `benchmarks/known_copies.py`.

use crate::renaming::Names;

/// Names that start with this many of the same characters are taken to be of one module.
const MODULE_PREFIX: usize = 3;
/// The weight of the statements taken out and put in, for each unit of weight in common.
const MOST_EDITED: f32 = 0.5;
/// And beyond that, so that a short function may have a few edits.
const FREE_EDITS: f32 = 12.0;

/// What a function's name says about its relation to the flawed one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kinship {
    /// An unrelated name, or the original with something added, as a copy might be given.
    Renamed,
    Same,
    /// `xmlDocumentPush` beside `xmlIncludePush`: written to the same pattern, but another function.
    Sibling,
    /// `__put_mount` beside `put_mount`: the body that a fix moved out, so as to put a lock or a check around it.
    Inner,
}

impl Kinship {
    pub fn of(name: &str, original: &str) -> Kinship {
        let common = name.bytes().zip(original.bytes()).take_while(|(left, right)| left == right).count();
        match name {
            _ if name == original => Kinship::Same,
            _ if name.strip_prefix("__") == Some(original) => Kinship::Inner,
            _ if common >= MODULE_PREFIX && !name.contains(original) => Kinship::Sibling,
            _ => Kinship::Renamed,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Likeness {
    /// Of the statements in common.
    pub weight: u32,
    /// Their share of the flawed function.
    pub share: f32,
    /// Their share of the scanned function.
    pub own_share: f32,
    pub names: Names,
    pub kinship: Kinship,
}

impl Likeness {
    /// The less the names agree, the more the statements must.
    pub fn is_copy(self) -> bool {
        let Names { same, changed, changed_texts } = self.names;
        let reaches = |weight, share, own_share| {
            self.weight >= weight && self.share >= share && self.own_share >= own_share
        };
        let has_own_names = |least| same >= least && changed + changed_texts == 0;
        match self.kinship {
            Kinship::Same => reaches(20, 0.6, 0.4) || has_own_names(2) && reaches(6, 0.6, 0.6),
            Kinship::Sibling => changed + changed_texts == 0 && reaches(30, 0.8, 0.8),
            Kinship::Inner => false,
            Kinship::Renamed => {
                reaches(60, 0.65, 0.55) && changed_texts <= 1
                    || reaches(30, 0.7, 0.6) && changed_texts == 0
                    || same >= 4 && changed + changed_texts <= 1 && reaches(20, 0.8, 0.8)
                    || has_own_names(2) && reaches(10, 0.65, 0.6)
                    || has_own_names(3) && reaches(6, 1.0, 0.6)
            }
        }
    }

    /// Whether so much was taken out and put in that a fix's absence says little: a later version of the
    /// function may have lost the need for it.
    pub fn has_drifted(self) -> bool {
        let weight = self.weight as f32;
        let edited = weight * (self.share.recip() + self.own_share.recip() - 2.0);
        edited > weight * MOST_EDITED + FREE_EDITS
    }
}
