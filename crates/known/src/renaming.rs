//! Works out which word of a scanned function stands for each word of a pattern.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::align::align;
use crate::body::{Body, Kind, Statement};
use crate::signature::{Line, Role, Signature};
use crate::word::{Class, Tag, Word};

/// `int i` could declare any variable.
pub(crate) fn identifies_variables(statement: &Statement) -> bool {
    statement.kind != Kind::Declaration
}

pub(crate) struct Renaming {
    /// For each of the pattern's words, its tag and what it became.
    words: Vec<(Tag, Option<Word>)>,
    taken: FxHashSet<Word>,
    /// By class: whether a word that wasn't found may have any new name.
    is_open: [bool; Class::ALL.len()],
}

/// How the words other than variables fared, in the statements that matched.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Names {
    pub same: u32,
    /// Members and globals.
    pub changed: u32,
    pub changed_texts: u32,
}

impl Renaming {
    pub fn infer(lines: &[Line], signature: &Signature, body: &Body) -> Renaming {
        let words = signature.pattern.tags().map(|tag| (tag, None)).collect();
        let mut renaming = Renaming {
            words,
            taken: FxHashSet::default(),
            is_open: Class::ALL.map(|class| matches!(class, Class::Variable | Class::Type)),
        };
        renaming.bind_by_name(body, |class| class != Class::Variable);
        let own_name = Word::new(Class::Global, signature.origin.function).tag();
        if let Some(number) = signature.pattern.tags().position(|tag| tag == own_name) {
            renaming.bind(number, Word::new(Class::Global, body.name));
        }
        for (number, word) in renaming.votes(lines, body) {
            renaming.bind(number.into(), word);
        }
        renaming.bind_by_name(body, |class| class == Class::Variable);
        let [members, globals] = [Class::Member, Class::Global].map(|class| renaming.is_renamed(class));
        renaming.is_open[Class::Member as usize] = members.or(globals) == Some(true);
        renaming.is_open[Class::Global as usize] = globals.or(members) == Some(true);
        renaming
    }

    /// What the word with this number became, if that is known.
    pub fn word(&self, number: u8) -> Option<Word> {
        self.words.get(usize::from(number))?.1
    }

    pub fn matches(&self, line: &Line, statement: &Statement, body: &Body) -> bool {
        let agrees = |(&number, word): (&u8, &Word)| match self.words.get(usize::from(number)) {
            // Two words of a long function may share a tag, and only one of them is bound.
            Some(&(tag, _)) if tag == word.tag() && tag.class() != Class::Variable => true,
            Some((_, Some(bound))) => bound == word,
            Some((tag, None)) => self.is_open[tag.class() as usize] && !self.taken.contains(word),
            None => true,
        };
        line.has_shape_of(statement) && line.words.iter().zip(body.words_of(statement)).all(agrees)
    }

    pub fn names<'a>(&self, matched: impl Iterator<Item = &'a Line<'a>>) -> Names {
        let numbers: FxHashSet<u8> = matched.flat_map(|line| line.words).copied().collect();
        let mut names = Names::default();
        for &(tag, word) in numbers.into_iter().filter_map(|number| self.words.get(usize::from(number))) {
            match (tag.class(), word.is_some_and(|word| word.tag() == tag)) {
                (Class::Variable, _) => {}
                (_, true) => names.same += 1,
                // Porting changes `u8` to `uint8_t`.
                (Class::Type, false) => {}
                (Class::Text, false) => names.changed_texts += 1,
                (_, false) => names.changed += 1,
            }
        }
        names
    }

    /// Whether more than a quarter of a class's words have new names. `None` if none of them was found.
    fn is_renamed(&self, class: Class) -> Option<bool> {
        let of_class = self.words.iter().filter(|(tag, _)| tag.class() == class);
        let changes = of_class.filter_map(|&(tag, word)| Some(word?.tag() != tag));
        let (changed, found) = (changes.clone().filter(|&changed| changed).count(), changes.count());
        (found > 0).then_some(changed * 4 > found)
    }

    fn bind(&mut self, number: usize, word: Word) {
        if let Some((_, bound @ None)) = self.words.get_mut(number)
            && self.taken.insert(word)
        {
            *bound = Some(word);
        }
    }

    fn bind_by_name(&mut self, body: &Body, wanted: fn(Class) -> bool) {
        let mut by_tag: FxHashMap<Tag, Vec<Word>> = FxHashMap::default();
        for &word in body.words.iter().filter(|word| wanted(word.class())) {
            by_tag.entry(word.tag()).or_default().push(word);
        }
        for number in 0..self.words.len() {
            for &word in by_tag.get(&self.words[number].0).into_iter().flatten() {
                self.bind(number, word);
            }
        }
    }

    /// Pairs of a number and a word that stand in the same place, the best supported first.
    /// The statements that the fix changed have no vote, since they are what is in question.
    fn votes(&self, lines: &[Line], body: &Body) -> Vec<(u8, Word)> {
        let flawed: Vec<&Line> = lines.iter().filter(|line| !line.role.is_added()).collect();
        let places =
            |line: usize, at: usize| flawed[line].words.iter().zip(body.words_of(&body.statements[at]));
        let has_tag = |number: u8, word: Word| {
            self.words.get(usize::from(number)).is_some_and(|(tag, _)| *tag == word.tag())
        };
        let alignment = align(flawed.len(), body.statements.len(), |line, at| {
            if !flawed[line].has_shape_of(&body.statements[at]) {
                return 0;
            }
            flawed[line].weight
                + places(line, at).filter(|&(&number, &word)| has_tag(number, word)).count() as u32
        });
        let mut votes: FxHashMap<(u8, Word), u32> = FxHashMap::default();
        for (line, at) in alignment.pairs.into_iter().filter(|&(line, _)| flawed[line].role == Role::Kept) {
            let statement = &body.statements[at];
            let identifies = identifies_variables(statement);
            for (&number, &word) in
                places(line, at).filter(|(_, word)| identifies || word.class() != Class::Variable)
            {
                *votes.entry((number, word)).or_default() += flawed[line].weight;
            }
        }
        let mut pairs: Vec<_> = votes.keys().copied().collect();
        pairs.sort_by_key(|pair| (Reverse(votes[pair]), *pair));
        pairs
    }
}
