//! Finds a program's functions: those that its tables name, those that they call, and those in the gaps.

mod body;
mod explore;
mod gaps;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use body::{Body, Exit};
pub(crate) use explore::{Explored, Manner};
pub(crate) use gaps::pointers_to_code;

use crate::decode::Decoder;
use crate::graph::{Ending, Surroundings};
use crate::image::{Image, contains, merge};
use crate::library;

/// A function that is still changing after being explored this often is left as it is.
const MOST_VISITS: u8 = 8;
const MOST_GAP_ROUNDS: usize = 8;

/// What exploring one function needs to know of the others. Addresses here have no mode bit.
pub(crate) struct Knowledge<'a> {
    pub image: &'a Image,
    starts: BTreeSet<u64>,
    manners: FxHashMap<u64, Manner>,
}

impl Knowledge<'_> {
    fn is_start(&self, address: u64) -> bool {
        self.starts.contains(&address)
    }

    fn next_start(&self, address: u64) -> u64 {
        self.starts
            .range(self.image.cpu.plain(address).saturating_add(1)..)
            .next()
            .copied()
            .unwrap_or(u64::MAX)
    }

    fn manner(&self, callee: u64) -> Manner {
        let imported =
            || self.image.import(callee).is_none_or(|it| !library::never_returns(self.image.imports[it.0]));
        self.manners
            .get(&self.image.cpu.plain(callee))
            .copied()
            .unwrap_or_else(|| Manner { returns: imported(), pops: 0 })
    }
}

impl Surroundings for Knowledge<'_> {
    fn pops(&self, callee: u64) -> i64 {
        self.manner(callee).pops
    }
}

pub(crate) struct Recovered {
    pub explored: Explored,
    pub manner: Manner,
    /// It is a part of another function that the compiler moved away, and runs in that one's frame.
    pub fragment: bool,
}

struct Search<'a> {
    decoder: &'a Decoder<'a>,
    known: Knowledge<'a>,
    functions: BTreeMap<u64, Explored>,
    /// Functions that the file's tables name.
    certain: Vec<u64>,
    /// Functions that were found in gaps.
    guessed: BTreeSet<u64>,
    /// Guesses that were wrong.
    refuted: FxHashSet<u64>,
    visits: FxHashMap<u64, u8>,
}

/// The functions in address order, stubs included.
pub(crate) fn recover(decoder: &Decoder) -> Vec<Recovered> {
    let image = decoder.image;
    let named = image.symbols.iter().filter(|it| it.function).map(|it| it.address);
    let mut certain: Vec<_> = named.chain(image.entry).chain(image.starts.iter().copied()).collect();
    certain.retain(|&it| image.is_code(it) && image.cpu.is_aligned(it));
    let known = Knowledge { image, starts: BTreeSet::new(), manners: FxHashMap::default() };
    let (functions, guessed, refuted, visits) = Default::default();
    let mut search = Search { decoder, known, functions, certain: certain.clone(), guessed, refuted, visits };
    search.close(certain);
    let in_data = pointers_to_code(image);
    for _ in 0..MOST_GAP_ROUNDS {
        if !search.fill_gaps(&in_data) {
            break;
        }
    }
    let claimed = search.claimed();
    let recovered = |(start, explored)| Recovered {
        explored,
        manner: search.known.manner(start),
        fragment: claimed.contains(&start),
    };
    std::mem::take(&mut search.functions).into_iter().map(recovered).collect()
}

impl Search<'_> {
    fn plain(&self, address: u64) -> u64 {
        self.known.image.cpu.plain(address)
    }

    /// Explores these functions and all that they lead to, until each agrees with what is known of the rest.
    fn close(&mut self, mut pending: Vec<u64>) {
        loop {
            let explored = self.explore_all(pending);
            pending = self.new_callees(&explored);
            if pending.is_empty() {
                self.settle_manners();
                self.sweep();
                pending = self.stale();
                if pending.is_empty() {
                    pending = self.new_callees(&self.functions.keys().copied().collect::<Vec<_>>());
                }
            }
            if pending.is_empty() {
                return;
            }
        }
    }

    fn explore_all(&mut self, mut starts: Vec<u64>) -> Vec<u64> {
        let cpu = self.known.image.cpu;
        starts.sort_by_key(|&it| cpu.plain(it));
        starts.dedup_by_key(|it| cpu.plain(*it));
        let plain: Vec<_> = starts.iter().map(|&it| cpu.plain(it)).collect();
        self.known.starts.extend(&plain);
        let work: Vec<_> =
            starts.iter().zip(&plain).map(|(&start, plain)| (start, self.functions.remove(plain))).collect();
        let explore = |(start, earlier): (_, Option<_>)| {
            explore::explore(self.decoder, &self.known, start, earlier.as_ref())
        };
        let explored: Vec<_> = work.into_par_iter().map(explore).collect();
        self.functions.extend(plain.iter().copied().zip(explored));
        plain.iter().for_each(|&it| *self.visits.entry(it).or_default() += 1);
        self.learn_manners(&plain);
        plain
    }

    /// The function whose instructions include `address`, if it is the last to start before it.
    fn owner(&self, address: u64) -> Option<&Explored> {
        let (_, function) = self.functions.range(..=address).next_back()?;
        contains(&function.code, address).then_some(function)
    }

    fn may_start_at(&self, address: u64) -> bool {
        self.owner(self.plain(address)).is_none_or(|owner| owner.can_split_at(address))
    }

    fn new_callees(&self, callers: &[u64]) -> Vec<u64> {
        let image = self.known.image;
        let mut found = Vec::new();
        for function in callers.iter().filter_map(|it| self.functions.get(it)) {
            let graph = &function.graph;
            let is_tail = |call: usize| {
                graph
                    .blocks
                    .iter()
                    .any(|it| matches!(it.ending, Ending::Return { tail, .. } if tail == Some(call as u32)))
            };
            for (index, call) in graph.calls.iter().enumerate() {
                let Some(callee) = graph.constant(call.target) else { continue };
                let plain = self.plain(callee);
                if !self.known.is_start(plain)
                    && image.is_code(callee)
                    && image.cpu.is_aligned(callee)
                    && self.visits.get(&plain).is_none_or(|&it| it < MOST_VISITS)
                    && (self.may_start_at(callee) || !is_tail(index))
                {
                    found.push(callee);
                }
            }
        }
        found
    }

    /// Returns the functions whose manner changed.
    fn learn_manners(&mut self, starts: &[u64]) -> Vec<u64> {
        let manners: Vec<_> = starts.par_iter().map(|it| self.functions[it].manner(&self.known)).collect();
        let changes =
            starts.iter().zip(manners).filter(|&(&start, manner)| manner != self.known.manner(start));
        let changes: Vec<_> = changes.map(|(&start, manner)| (start, manner)).collect();
        self.known.manners.extend(changes.iter().copied());
        changes.into_iter().map(|it| it.0).collect()
    }

    fn disagrees(&self, function: &Explored) -> bool {
        function.callees.iter().any(|&(callee, assumed)| assumed != self.known.manner(callee))
    }

    /// Passes on from callees to callers that they never return, without exploring anything again.
    fn settle_manners(&mut self) {
        const LONGEST_CHAIN: usize = 32;
        for _ in 0..LONGEST_CHAIN {
            let doubtful: Vec<_> =
                self.functions.iter().filter(|it| self.disagrees(it.1)).map(|it| *it.0).collect();
            if self.learn_manners(&doubtful).is_empty() {
                return;
            }
        }
    }

    /// The places that functions reach with their frame on the stack, or as the cases of a switch.
    fn claimed(&self) -> FxHashSet<u64> {
        self.functions
            .iter()
            .flat_map(|(start, it)| it.claimed.iter().filter(move |&at| at != start))
            .copied()
            .collect()
    }

    /// Drops the functions that only a wrong guess led to.
    fn sweep(&mut self) {
        let claimed = self.claimed();
        let mut data: Vec<_> = self.functions.values().flat_map(|it| it.data.iter().cloned()).collect();
        merge(&mut data);
        let is_wrong = |it: &u64| {
            claimed.contains(it)
                || contains(&data, *it) && !self.functions.get(it).is_some_and(Explored::has_prologue)
        };
        self.refuted.extend(self.guessed.extract_if(.., is_wrong));
        let mut work: Vec<_> = self.certain.iter().chain(&self.guessed).map(|&it| self.plain(it)).collect();
        let mut reached = FxHashSet::default();
        while let Some(start) = work.pop() {
            if let Some(function) = self.functions.get(&start).filter(|_| reached.insert(start)) {
                work.extend(function.callees.iter().map(|it| self.plain(it.0)));
            }
        }
        self.functions.retain(|start, _| reached.contains(start));
        self.known.starts.retain(|start| reached.contains(start));
        self.known.manners.retain(|start, _| reached.contains(start));
    }

    /// The functions that were explored on assumptions that no longer hold.
    fn stale(&self) -> Vec<u64> {
        let is_stale = |&(start, function): &(&u64, &Explored)| {
            let limit = self.known.next_start(*start);
            let crosses = |code: &Range<u64>| code.start < function.limit && code.end > limit;
            let was_cut = limit > function.limit;
            self.visits[start] < MOST_VISITS
                && (was_cut || function.code.iter().any(crosses) || self.disagrees(function))
        };
        self.functions.iter().filter(is_stale).map(|it| it.1.body.start).collect()
    }

    /// Says whether it found any function.
    fn fill_gaps(&mut self, in_data: &[u64]) -> bool {
        let image = self.known.image;
        let in_code = self.functions.values().flat_map(Explored::escaping_constants);
        let mut hints: Vec<_> =
            in_code.filter(|&it| image.is_address(it)).chain(in_data.iter().copied()).collect();
        hints.retain(|&it| image.is_code(it) && image.cpu.is_aligned(it));
        hints.sort_unstable();
        hints.dedup();
        let is_new =
            |it: &u64| !self.known.is_start(self.plain(*it)) && !self.refuted.contains(&self.plain(*it));
        let splits = |it: &u64| self.owner(self.plain(*it)).is_some_and(|owner| owner.can_split_at(*it));
        let mut pending: Vec<_> = hints.iter().copied().filter(is_new).filter(splits).collect();
        let (found, refuted) = gaps::scan(self, &hints);
        self.refuted.extend(refuted);
        let starts: Vec<_> = found.iter().map(|it| self.plain(it.body.start)).collect();
        let any = !starts.is_empty() || !pending.is_empty();
        self.guessed.extend(starts.iter().chain(&pending).map(|&it| image.cpu.plain(it)));
        self.known.starts.extend(&starts);
        starts.iter().for_each(|&it| *self.visits.entry(it).or_default() += 1);
        self.functions.extend(starts.iter().copied().zip(found));
        self.learn_manners(&starts);
        pending.extend(self.new_callees(&starts));
        self.close(pending);
        any
    }
}
