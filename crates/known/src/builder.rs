//! Collects fixes into a database.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::body::{Body, Statement};
use crate::compare::Subject;
use crate::database;
use crate::derive::{self, LeftOut, Version};
use crate::rule::Flaw;
use crate::signature::{Origin, Pattern, Signature};
use crate::word::Hash;

/// A copy is missed only if all of a signature's indexed statements were edited.
const OUTLINE_KEYS: usize = 4;
/// Shapes find a copy whose functions, types and members were renamed too.
const SHAPE_KEYS: usize = 5;
/// A shape that more flawed functions than this have would find too many candidates.
const COMMONEST_SHAPE: u32 = 30;

/// One function before and after a fix.
#[derive(Clone, Copy, Debug)]
pub struct Fix<'a> {
    /// What the flaw is known as: CVE numbers, or a team's own names.
    pub cves: &'a [String],
    /// Empty when it isn't known.
    pub project: &'a str,
    pub flawed: &'a str,
    pub fixed: &'a str,
}

struct Entry {
    cves: BTreeSet<String>,
    project: String,
    function: String,
    pattern: Pattern<Vec<u8>>,
    statements: Vec<Statement>,
    fixed: String,
}

impl Entry {
    fn joined_cves(&self) -> String {
        Vec::from_iter(self.cves.clone()).join(", ")
    }
}

#[derive(Default)]
pub struct Builder {
    /// By the digests of the two versions, since data sets repeat each other.
    entries: BTreeMap<[u32; 2], Entry>,
    left_out: BTreeMap<LeftOut, usize>,
}

/// A database file, and an account of what went into it.
pub struct Built {
    pub bytes: Vec<u8>,
    pub functions: usize,
    pub cves: usize,
    pub left_out: BTreeMap<LeftOut, usize>,
}

impl Builder {
    /// A pair that can't be used is counted in [`Built::left_out`].
    pub fn add(&mut self, fix: Fix) {
        if let Err(why) = self.try_add(fix) {
            *self.left_out.entry(why).or_default() += 1;
        }
    }

    fn try_add(&mut self, fix: Fix) -> Result<(), LeftOut> {
        let (flawed, fixed) = (Version::read(fix.flawed)?, Version::read(fix.fixed)?);
        let pattern = derive::pattern(&flawed, &fixed)?;
        let function = flawed.body.name;
        let is_reported = |body| reports(&pattern, function, body);
        if !is_reported(&flawed.body) {
            return Err(LeftOut::TooGeneric);
        }
        if is_reported(&fixed.body) {
            return Err(LeftOut::Indistinct);
        }
        let entry =
            self.entries.entry([digest(&flawed.body), digest(&fixed.body)]).or_insert_with(|| Entry {
                cves: BTreeSet::new(),
                project: String::new(),
                function: function.into(),
                pattern,
                statements: flawed.body.statements,
                fixed: fix.fixed.into(),
            });
        entry.cves.extend(fix.cves.iter().cloned());
        if entry.project.is_empty() {
            entry.project = fix.project.into();
        }
        Ok(())
    }

    /// Leaves out the flaws from `year` or before that `reported` names. It is from a release that came later.
    pub fn supersede(&mut self, year: u16, reported: &BTreeSet<Flaw>) {
        let is_older = |cve: &String| {
            cve.split('-').nth(1).and_then(|it| it.parse().ok()).is_some_and(|it: u16| it <= year)
        };
        let superseded = self.entries.extract_if(.., |_, entry| {
            entry.cves.iter().any(is_older)
                && reported.contains(&Flaw { cves: entry.joined_cves(), function: entry.function.clone() })
        });
        if let count @ 1.. = superseded.count() {
            *self.left_out.entry(LeftOut::Superseded).or_default() += count;
        }
    }

    pub fn build(&mut self) -> Built {
        for digests in self.contradicted() {
            self.entries.remove(&digests);
            *self.left_out.entry(LeftOut::Contradicted).or_default() += 1;
        }
        let mut functions_with: FxHashMap<u32, u32> = FxHashMap::default();
        for entry in self.entries.values() {
            let keys: BTreeSet<u32> =
                entry.statements.iter().flat_map(|line| [line.shape, line.outline]).collect();
            keys.into_iter().for_each(|key| *functions_with.entry(key).or_default() += 1);
        }
        let cves: Vec<String> = self.entries.values().map(Entry::joined_cves).collect();
        let signatures = self.entries.values().zip(&cves).map(|(entry, cves)| {
            let origin = Origin { cves, project: &entry.project, function: &entry.function };
            (
                Signature { origin, pattern: entry.pattern.borrowed() },
                keys(&entry.statements, &functions_with),
            )
        });
        Built {
            bytes: database::write(signatures),
            functions: self.entries.len(),
            cves: self.entries.values().flat_map(|entry| &entry.cves).collect::<BTreeSet<_>>().len(),
            left_out: self.left_out.clone(),
        }
    }

    /// The entries that would report what another gives as the same function with the same CVE fixed. Data sets
    /// swap versions and lose lines, and nothing says which is right. A fix that follows on from another is kept.
    fn contradicted(&self) -> Vec<[u32; 2]> {
        let mut by_function: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        self.entries.iter().for_each(|pair| by_function.entry(&pair.1.function).or_default().push(pair));
        let contradicted = self.entries.iter().filter(|&(&[flawed, fixed], entry)| {
            by_function[&*entry.function].iter().any(|&(&[other_flawed, other_fixed], other)| {
                if other_fixed == flawed {
                    return other_flawed == fixed;
                }
                other_fixed != fixed
                    && !other.cves.is_disjoint(&entry.cves)
                    && Body::read(&other.fixed)
                        .is_some_and(|body| reports(&entry.pattern, &entry.function, &body))
            })
        });
        contradicted.map(|(&digests, _)| digests).collect()
    }
}

fn reports(pattern: &Pattern<Vec<u8>>, function: &str, body: &Body) -> bool {
    let signature =
        Signature { origin: Origin { cves: "", project: "", function }, pattern: pattern.borrowed() };
    Subject::new(body).compare(&signature).is_some()
}

fn digest(body: &Body) -> u32 {
    let shapes = body.statements.iter().map(|statement| statement.shape);
    shapes
        .chain(body.words.iter().map(|word| word.0))
        .fold(Hash::default().with_text(body.name), Hash::with)
        .finish()
}

/// The hashes of a function's rarest statements.
fn keys(statements: &[Statement], functions_with: &FxHashMap<u32, u32>) -> Vec<u32> {
    let rarest = |key: fn(&Statement) -> u32| {
        let rank = |statement| (functions_with[&key(statement)], Reverse(statement.weight()), key(statement));
        statements.iter().map(rank).collect::<BTreeSet<_>>().into_iter().map(|(count, _, key)| (count, key))
    };
    let outlines = rarest(|statement| statement.outline).take(OUTLINE_KEYS);
    let shapes =
        rarest(|statement| statement.shape).take(SHAPE_KEYS).filter(|&(count, _)| count <= COMMONEST_SHAPE);
    outlines.chain(shapes).map(|(_, key)| key).collect()
}
