//! Chooses which paths go on: one of each kind first.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use rustc_hash::FxHasher;
use smallvec::SmallVec;
use weakspot_values::Range;

use super::state::Life;
use super::{Control, Fill, Machine, Role, State, Value, What};

#[derive(Clone, Copy, PartialEq)]
struct Signature {
    /// What the path has done: constants, resources, untrusted values.
    effects: u64,
    /// What it has learnt about the values that aren't opaque.
    knowledge: u64,
}

fn hash_of(item: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    item.hash(&mut hasher);
    hasher.finish()
}

fn sign(range: Range) -> (bool, bool, bool) {
    (range.low > 0, range.high < 0, range.single() == Some(0))
}

/// Among paths of one kind, those with the fewest guesses go first.
fn keep_one_of_each_kind_first(states: &mut Vec<State>, signatures: &[Signature], most: usize) {
    let rank = |index: usize| (states[index].guesses, index);
    let round = |index: usize| {
        (0..states.len())
            .filter(|&other| {
                signatures[other].effects == signatures[index].effects && rank(other) < rank(index)
            })
            .count()
    };
    let mut order: SmallVec<[_; 16]> = (0..states.len()).map(|index| (round(index), rank(index))).collect();
    order.sort_unstable();
    let mut indices = 0..;
    states.retain(|_| {
        indices.next().is_some_and(|index| order[..most].iter().any(|&(_, (_, kept))| kept == index))
    });
    states.sort_by_key(|state| state.guesses);
}

impl Machine<'_> {
    pub(super) fn prune(&mut self, states: &mut Vec<State>, most: usize) {
        if states.iter().any(|state| !state.blind) {
            states.retain(|state| !state.blind);
        }
        if states.len() < 2 {
            return;
        }
        // The deepest branches merge first, so that nested guesses cancel one by one.
        states.sort_by_key(|state| std::cmp::Reverse(state.guesses));
        let mut signatures = SmallVec::<[Signature; 16]>::new();
        for next in 0..states.len() {
            self.collect_garbage(&mut states[next]);
            let signature = self.signature(&states[next]);
            match signatures.iter().position(|known| *known == signature) {
                Some(twin) => {
                    let (kept, rest) = states.split_at_mut(next);
                    self.merge(&mut kept[twin], &mut rest[0]);
                }
                None => {
                    states.swap(signatures.len(), next);
                    signatures.push(signature);
                }
            }
        }
        states.truncate(signatures.len());
        if states.len() > most {
            self.verdicts.note_dropped_paths();
            keep_one_of_each_kind_first(states, &signatures, most);
        }
    }

    /// Two paths that differ only in their opaque values go on as one, which assumes only what both did.
    fn merge(&mut self, kept: &mut State, other: &mut State) {
        if (other.speculative, other.guesses) < (kept.speculative, kept.guesses) {
            std::mem::swap(kept, other);
        }
        let Some(&parting) = self.parting(kept.trail, other.trail) else { return };
        let guessed = matches!(parting.what, What::Decision { guess: true, .. });
        if guessed && kept.guesses == other.guesses && kept.guesses == parting.guesses + 1 {
            kept.guesses -= 1;
        }
        let meanings = &self.meanings;
        kept.facts.weaken(&mut self.space, &other.facts, |symbol| {
            symbol < parting.next_symbol && meanings[symbol.0 as usize].control == Control::Opaque
        });
    }

    fn signature(&self, state: &State) -> Signature {
        // Sums, because two paths number their objects differently.
        let mut effects = self.kind_of(state, state.returned);
        for (var, &value) in state.vars.iter().enumerate().filter(|it| *it.1 != Value::UNSET) {
            effects = effects.wrapping_add(self.kind_of(state, value).wrapping_mul(2 * var as u64 + 3));
        }
        for (object, contents) in &state.memory {
            let mut held = u64::from(contents.life == Life::Owned && self.exists(state, *object));
            held += 2 * u64::from(matches!(contents.life, Life::Released(_)));
            for cell in contents.cells.iter().filter(|cell| !cell.loaded) {
                let place = hash_of(cell.offset) | 1;
                held = held.wrapping_add(self.kind_of(state, cell.value).wrapping_mul(place));
            }
            for span in contents.spans.iter().filter(|span| span.fill != Fill::Unknown) {
                held = held.wrapping_add(hash_of((discriminant(&span.fill), span.from)));
            }
            for text in &contents.texts {
                held = held.wrapping_add(self.kind_of(state, text.end));
            }
            effects = effects.wrapping_add(held.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        }
        let mut knowledge = FxHasher::default();
        let chosen = |symbol| {
            self.meaning(symbol).control != Control::Opaque
                && (self.is_held(symbol) || self.is_narrowed_view(symbol))
        };
        state.facts.hash_about(&self.space, chosen, &mut knowledge);
        Signature { effects, knowledge: knowledge.finish() }
    }

    /// Equal for values that the rules would treat alike, and 0 for those that they know nothing of.
    fn kind_of(&self, state: &State, value: Value) -> u64 {
        if value == Value::UNSET {
            return 0;
        }
        let sum = &self.term(value).sum;
        if sum.symbols().is_empty() {
            return hash_of((1, sum.constant));
        }
        sum.symbols().iter().fold(0u64, |kind, &symbol| {
            let meaning = self.meaning(symbol);
            if matches!(meaning.role, Role::Member { .. }) {
                return kind;
            }
            let range = state.facts.range_of(&self.space, symbol);
            kind.wrapping_add(match (&meaning.role, meaning.control) {
                (Role::Object(object), _) => {
                    hash_of((2, object.name.precomputed_hash(), sign(range), sum.constant))
                }
                (Role::Undefined, _) => hash_of(3),
                (Role::Pointer, _) if range.single() != Some(0) => 0,
                (_, Control::Opaque) if sign(range) == (false, false, false) => 0,
                (_, Control::Opaque) => hash_of((4, sign(range))),
                _ => hash_of((5, range, sum.constant)),
            })
        })
    }
}
