//! The tests of a value, and what each lets an operation count on.

use weakspot_ir::Comparison;

use super::checks::{Check, Mention, Via};
use super::expression::Id;
use super::order::At;
use super::trace::{Slicer, Strand};
use super::{Link, Risk};

/// How many tests of one value are looked at, going back from the operation.
const MOST_TESTS: usize = 12;

/// What tests have done for a value.
#[derive(Clone, Copy, Default)]
pub(super) struct Cover {
    pub tested: bool,
    pub capped: bool,
    pub floored: bool,
}

/// How a test stands to the operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    /// The operation runs only when the test has this outcome.
    Decides(bool),
    /// It always comes first, and the operation may run either way.
    Precedes,
    /// It comes first on some paths.
    Sometimes,
    Elsewhere,
}

impl Slicer<'_> {
    pub fn standing(&self, check: &Check) -> Standing {
        let (order, at) = (self.outline.order, self.sink.at);
        if !order.may_precede(check.at, at) {
            return Standing::Elsewhere;
        } else if !order.always_precedes(check.at, at) {
            return Standing::Sometimes;
        }
        match check.targets.map(|it| it.map(|to| to.0 > check.at.block && order.leads(to.0, at.block))) {
            Some([then, otherwise]) if then != otherwise => Standing::Decides(then),
            _ => Standing::Precedes,
        }
    }

    /// Adds the tests that `holder` has had `since` it was set.
    pub fn guards(&mut self, holder: Id, since: At, strand: &mut Strand) {
        let outline = self.outline;
        let (mentions, aspects) = (outline.mentions_of(holder), strand.aspects);
        let check_of = |mention: &Mention| &outline.checks[mention.check as usize];
        let (before, after) =
            mentions.split_at(mentions.partition_point(|it| check_of(it).at < self.sink.at));
        let mut elsewhere = false;
        for mention in before.iter().rev().take(MOST_TESTS).take_while(|it| check_of(it).at >= since) {
            let check = check_of(mention);
            if !strand.is_value() && self.counts_up_to(check) {
                continue;
            }
            let standing = self.standing(check);
            if standing == Standing::Elsewhere {
                elsewhere = true;
                continue;
            }
            let other = check.sides[usize::from(1 - mention.side)];
            let (relation, cover) = self.relation(check, mention, standing, other);
            strand.cover.tested = true;
            strand.cover.capped |= cover.capped;
            strand.cover.floored |= cover.floored;
            if !self.depend(check.at, Link::Tests, holder, outline.digest_of(check)) {
                continue;
            }
            self.facts.add(
                if standing == Standing::Sometimes { aspects.sometimes } else { aspects.tested },
                relation,
            );
            self.facts.add_if(mention.via == Via::Arithmetic, aspects.tested, "within arithmetic");
            self.facts.add_if(strand.depth > 0, aspects.tested, "at its source");
            if cover.capped && matches!(standing, Standing::Decides(_)) && strand.is_value() {
                self.limit.get_or_insert((other, check.at));
                let is_inclusive =
                    (check.comparison == Some(Comparison::Less)) != (standing == Standing::Decides(true));
                self.facts.add_if(is_inclusive, aspects.tested, "up to and including its limit");
            }
        }
        if strand.depth == 0 {
            let sets = outline.assignments_to(holder);
            let next_set = sets.get(sets.partition_point(|it| it.at <= self.sink.at)).map(|it| it.at);
            let later = after.first().map(check_of).filter(|it| next_set.is_none_or(|at| it.at < at));
            self.facts.add_if(elsewhere, aspects.tested, "in another branch");
            if let Some(check) = later {
                let with_zero = check.sides.iter().any(|&side| outline.expressions.number(side) == Some(0));
                self.facts.add(aspects.tested, if with_zero { "later, with zero" } else { "later" });
            }
        }
    }

    /// Whether it is the test of a loop whose counter is the operation's index. That says nothing of the limit.
    fn counts_up_to(&self, check: &Check) -> bool {
        matches!(self.sink.risk, Risk::IndexedRead | Risk::IndexedWrite)
            && self.limit.is_some_and(|(_, at)| at == check.at)
            && self.outline.order.loops(self.sink.at.block).any(|lap| lap.start == check.at.block)
    }

    fn relation(
        &self,
        check: &Check,
        mention: &Mention,
        standing: Standing,
        other: Id,
    ) -> (&'static str, Cover) {
        let expressions = &self.outline.expressions;
        // The phrases are for zero, another constant, and a value that varies.
        let against = match expressions.number(other) {
            Some(0) => 0,
            _ => 1 + usize::from(expressions.varies(other)),
        };
        let cover = |capped, floored| Cover { tested: true, capped, floored };
        let holds = if let Standing::Decides(holds) = standing { Some(holds) } else { None };
        let (phrases, cover) = match (check.comparison, holds) {
            _ if mention.via == Via::Call => return ("by a call", cover(false, false)),
            (None, _) => return ("by a switch", cover(false, false)),
            (Some(Comparison::Less | Comparison::LessOrEqual), None) => (
                ["ordered with zero", "ordered with a constant", "ordered with a value"],
                cover(against > 0, true),
            ),
            (Some(Comparison::Less | Comparison::LessOrEqual), Some(holds)) => {
                if (holds == (mention.side == 0)) != mention.negated {
                    (["below zero", "below a constant", "below a value"], cover(true, false))
                } else {
                    (["above zero", "above a constant", "above a value"], cover(false, true))
                }
            }
            (Some(_), None) => (
                ["matched with zero", "matched with a constant", "matched with a value"],
                cover(false, against == 0),
            ),
            (Some(comparison), Some(holds)) if holds == (comparison == Comparison::Equal) => {
                (["equal to zero", "equal to a constant", "equal to a value"], cover(true, true))
            }
            _ => (["not zero", "not a constant", "not a value"], cover(false, against == 0)),
        };
        (phrases[against], cover)
    }
}
