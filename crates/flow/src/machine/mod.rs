//! Runs one function symbolically, along a bounded number of paths, and shows the rules what happens.
//!
//! Paths beyond the bound are dropped and never blended, so what a rule sees did happen on one path.

mod access;
mod arithmetic;
mod bits;
mod blocks;
mod branch;
mod by_name;
mod call;
mod effort;
mod elements;
mod entry;
mod escape;
mod execute;
mod fill;
mod garbage;
mod inference;
mod library;
mod loops;
mod memory;
mod overrun;
mod presume;
mod provenance;
mod prune;
mod remarks;
mod state;
mod store;
mod stride;
mod switch;
mod text;
mod trail;
mod unknown_call;
mod value;
mod vetting;
mod wrap;

use rustc_hash::{FxHashMap, FxHashSet};
use weakspot_ir::{Name, Operand, Type};
use weakspot_values::{Infeasible, Linear, Space, Sym};

pub(crate) use self::access::{Access, Buffer, Target};
pub(crate) use self::elements::Use;
pub(crate) use self::entry::COMMAND_LINE;
pub(crate) use self::library::{Amount, Directive, Given, LibraryCall, Purpose};
pub(crate) use self::overrun::{Basis, Bounds, Overrun};
pub(crate) use self::provenance::Provenance;
pub(crate) use self::remarks::Topic;
pub(crate) use self::state::{Fill, Life, State};
pub(crate) use self::trail::{Mark, Site, What};
pub(crate) use self::value::{Control, Derivation, NULL_PAGE, Role, Storage, Term, Value};
pub(crate) use self::vetting::Language;
use self::{effort::Effort, loops::Rehearsal, trail::Event, value::Meaning, value::Window};
use crate::habits::FileHabits;
use crate::ownership::{self, Lapse};
use crate::program::{GlobalId, Program, Routine, RoutineId};
use crate::reports::Reports;
use crate::rules;
use crate::slices::{self, Sightings};
use crate::summary::{Parameters, Summary};
use crate::tally::{self, Verdicts};

pub(crate) type Settled = FxHashMap<(RoutineId, Site), Parameters>;

/// The outcome of one step of a path. `Infeasible` also ends a path that can't go on.
pub(crate) type Step<T = ()> = Result<T, Infeasible>;

struct Frame {
    routine: RoutineId,
    /// Where a state's variables hold the arguments that it has no parameters for.
    extra_arguments: std::ops::Range<usize>,
    /// Made when first used.
    slots: Vec<Option<Sym>>,
    call: Site,
}

pub(crate) struct Machine<'p> {
    pub program: &'p Program<'p>,
    summaries: &'p [Summary],
    /// The function being analysed, as opposed to those it calls.
    pub root: RoutineId,
    pub site: Site,
    frames: Vec<Frame>,
    /// Where the innermost frame's variables start in a state's.
    base: usize,

    pub space: Space,
    meanings: Vec<Meaning>,
    terms: Vec<Term>,
    windows: Vec<Window>,
    trail: Vec<Event>,
    globals: FxHashMap<GlobalId, Sym>,
    /// The same operation on the same operands gives the same symbol.
    derived: FxHashMap<(Derivation, Linear, Linear), Sym>,
    members: FxHashMap<(Sym, Linear, Name), Sym>,
    slopes: Vec<Linear>,
    slope_numbers: FxHashMap<Linear, u32>,
    /// What the program has checked the characters of, by where it came in.
    vetted: FxHashSet<(Site, Language)>,
    /// Where untrusted text was first searched, by where it came in and what for.
    searches: FxHashMap<(Site, Option<u8>), Site>,
    /// The text that a getter gave for a name.
    fetched: FxHashMap<(Name, &'p [u8]), Sym>,
    /// Who supplies the data that a library function yields, in order of origin.
    senders: Vec<(Mark, weakspot_values::library::Sender)>,
    /// The root's `argc`.
    argument_count: Option<Sym>,
    remarks: remarks::Remarks,

    /// Paths split off that must run the current instruction again, and those that are past it.
    retries: Vec<State>,
    alternatives: Vec<State>,
    splits_left: usize,
    /// Set while a lap is run only to learn its effect: nothing is reported.
    rehearsal: Option<Rehearsal>,

    /// The number of the last collection that found each symbol in use, and of the latest collection.
    held: Vec<u32>,
    collections: u32,

    /// Some path has guessed or met a fault, so a block that none reaches may still be live.
    lost_paths: bool,
    /// The root's blocks that no call that never returns cuts off.
    reachable: Vec<bool>,
    effort: Effort,
    /// Counts the steps that involve bounds, a resource or untrusted data: those that make a loop worth following.
    stakes: usize,
    /// Some path of the running block has made no guess.
    exact: bool,
    /// The root's parameters that are presumed to lead to untrusted data.
    pub presumed: Parameters,
    /// For each callee and call, the parameters that need no such presumption.
    pub settled: Settled,
    pub summary: Summary,
    pub lapses: Vec<Lapse>,
    pub reports: Reports,
    pub verdicts: Verdicts,
    pub sightings: Sightings,
}

impl<'p> Machine<'p> {
    pub fn new(program: &'p Program<'p>, summaries: &'p [Summary], root: RoutineId) -> Machine<'p> {
        let site = Site { routine: root, ..Site::default() };
        let (summary, reachable) = Summary::outline(program, program.routine(root), summaries);
        let mut machine = Machine {
            lost_paths: false,
            reachable,
            program,
            summaries,
            root,
            site,
            frames: Vec::new(),
            base: 0,
            space: Space::default(),
            meanings: Vec::with_capacity(64),
            terms: Vec::with_capacity(256),
            windows: Vec::new(),
            trail: Vec::with_capacity(64),
            globals: FxHashMap::default(),
            derived: FxHashMap::default(),
            members: FxHashMap::default(),
            slopes: vec![Linear::default()],
            slope_numbers: FxHashMap::default(),
            vetted: FxHashSet::default(),
            searches: FxHashMap::default(),
            fetched: FxHashMap::default(),
            senders: Vec::new(),
            argument_count: None,
            remarks: remarks::Remarks::default(),
            retries: Vec::new(),
            alternatives: Vec::new(),
            splits_left: 0,
            rehearsal: None,
            held: Vec::new(),
            collections: 0,
            effort: Effort::new(program.routine(root)),
            stakes: 0,
            exact: true,
            summary,
            lapses: ownership::lapses(program, summaries, program.routine(root)),
            presumed: Parameters::default(),
            settled: Settled::default(),
            reports: Reports::default(),
            verdicts: Verdicts::default(),
            sightings: Sightings::default(),
        };
        // Index 0 of each table stands for "none".
        machine.keep(0);
        machine.unknown(Type::UNKNOWN);
        machine.note(&State::default(), What::Start);
        machine
    }

    /// Follows the root function. Returns whether it got to the end within its budget.
    pub fn run(&mut self) -> bool {
        let start = self.enter_root();
        for state in self.run_function(vec![start]) {
            self.leave_root(&state);
        }
        self.summary.cost = Some(self.effort.total());

        !self.exhausted()
    }

    /// The function that is running.
    pub fn routine(&self) -> &'p Routine<'p> {
        self.program.routine(self.site.routine)
    }

    /// How many calls deep it is below the root.
    pub fn depth(&self) -> usize {
        self.frames.len() - 1
    }

    /// The calls that lead to the running function, outermost first.
    pub fn calls(&self) -> impl Iterator<Item = (Site, RoutineId)> {
        self.frames.iter().skip(1).map(|frame| (frame.call, frame.routine))
    }

    /// The running function's variables in a state.
    pub fn variables<'s>(&self, state: &'s State) -> &'s [Value] {
        &state.vars[self.base..]
    }

    /// Those of the running function's file.
    pub fn file_habits(&self) -> &'p FileHabits {
        &self.program.habits[self.routine().unit_index as usize]
    }

    pub fn summary_of(&self, routine: RoutineId) -> &Summary {
        &self.summaries[routine.0 as usize]
    }

    pub fn size_type(&self) -> Type {
        Type::unsigned(self.routine().unit.pointer_bits)
    }

    /// Notes that untrusted data arrives from `source`.
    fn input(&mut self, state: &State, source: Name) -> Mark {
        self.effort.input_seen = true;
        self.note(state, What::Input(source))
    }

    fn observe(&mut self, state: &State, event: &rules::Event) {
        if self.rehearsal.is_none() {
            rules::observe(self, state, event);
            tally::observe(self, state, event);
            slices::observe(self, state, event);
        }
    }

    /// Evaluates an operand that the instruction computes with, as opposed to merely moving it.
    fn consume(&mut self, state: &mut State, operand: Operand) -> Term {
        let term = self.evaluate(state, operand);
        if let Some(&symbol) = term.sum.symbols().iter().find(|&&it| matches!(self.role(it), Role::Undefined))
        {
            self.observe(state, &rules::Event::Undefined { symbol });
        }
        term
    }
}
