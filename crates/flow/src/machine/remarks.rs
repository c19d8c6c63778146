//! What rules remember of a path, to recall it further along.

use rustc_hash::{FxHashMap, FxHashSet};
use weakspot_values::Linear;

use super::{Machine, Mark, Site, State, What};

/// How many of a topic's remarks, over all paths, are looked through.
const RECENT: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    Secret,
    /// Something else was written over a secret.
    Replaced,
    Random,
    BrokenCipher,
    BrokenHash,
    /// Untrusted text was put after a folder's name.
    Joined,
    /// A handle is of one of the kernel's own files.
    Kernel,
    Probed,
    Permitted,
    Invented,
    /// The bytes were searched for a terminator.
    Searched,
    /// Another reference to the block was taken.
    Retained,
    Spawned,
    Awaited,
}

impl Topic {
    /// What a finding's path says of it.
    pub fn note(self) -> &'static str {
        match self {
            Topic::Secret => "the secret gets here",
            Topic::Replaced => "it is overwritten",
            Topic::Random => "a predictable number is drawn",
            Topic::BrokenCipher | Topic::BrokenHash => "the algorithm is chosen",
            Topic::Joined => "it is put after a folder's name",
            Topic::Probed | Topic::Permitted => "the file is checked by its name",
            Topic::Kernel => "a file of the kernel is opened",
            Topic::Invented => "the name is made up, but the file isn't created",
            Topic::Searched => "it is searched for a terminator",
            Topic::Retained => "another reference is taken",
            Topic::Spawned => "a thread starts",
            Topic::Awaited => "a thread is awaited",
        }
    }
}

#[derive(Default)]
pub(crate) struct Remarks {
    subjects: FxHashMap<Topic, Vec<(Mark, Linear)>>,
    examined: FxHashSet<(&'static str, Site)>,
}

impl Machine<'_> {
    pub fn remember(&mut self, state: &State, topic: Topic, subject: impl Into<Linear>) {
        let mark = self.note(state, What::Remark(topic));
        self.remarks.subjects.entry(topic).or_default().push((mark, subject.into()));
    }

    /// The latest remark on this path whose subject is `wanted`.
    pub fn recall(&self, state: &State, topic: Topic, wanted: impl Fn(&Linear) -> bool) -> Option<Mark> {
        let remarks = self.remarks.subjects.get(&topic)?.iter().rev().take(RECENT);
        remarks.filter(|remark| wanted(&remark.1)).map(|remark| remark.0).find(|&mark| {
            // Paths part only where they record an event, so all that share its parent passed it.
            let parent = self.event(mark).parent;
            parent == Mark::NONE
                || self.history(state.trail).map(|it| it.0).find(|&it| it <= parent) == Some(parent)
        })
    }

    /// The latest remark on this path about the object that `pointer` points into.
    pub fn recall_object(&self, state: &State, topic: Topic, pointer: &Linear) -> Option<Mark> {
        self.remarks.subjects.get(&topic)?;
        let object = self.base_of(pointer)?;
        self.recall(state, topic, |subject| subject.factor_of(object) == 1)
    }

    /// True once for each rule and place of the analysed function: for checks that no path can change.
    pub fn is_first_look(&mut self, rule: &'static str) -> bool {
        self.depth() == 0 && self.remarks.examined.insert((rule, self.site))
    }
}
