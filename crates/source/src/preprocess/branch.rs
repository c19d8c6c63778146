//! The choice among the branches of an `#if`, and what becomes of the others.

use weakspot_ir::Name;

use super::aside::Interrupted;
use super::directive::{parts, split_word};
use super::{Preprocessor, Purpose};
use crate::lexer::Kind;
use crate::token::{Span, Token};

/// Groups nested deeper than this are decided without looking ahead, which keeps the cost linear.
const MAX_EXAMINED_DEPTH: usize = 64;

/// An `#if` whose `#endif` is still to come.
#[derive(Default)]
pub struct Group {
    /// One of its branches has been chosen.
    decided: bool,
    /// That branch was `#if 1`, so the others are comments.
    rest_is_dead: bool,
    /// The branch being read wasn't chosen. This is the length of `replaced` at its start.
    unchosen_from: Option<usize>,
    /// It, or a group around it, is in such a branch.
    pub inside_unchosen: bool,
    /// The name after `#ifndef`.
    guard: Option<Span>,
    /// The first macro that it tests.
    option: Name,
    /// That option had shaped declarations before this group.
    was_shaping: bool,
    /// The length of `defined` at its start.
    defined_from: usize,
    /// The number of tokens before it.
    tokens_from: usize,
    /// The branch being read is an aside.
    interrupted: Option<Interrupted>,
    /// The names that its asides used.
    aside_names: Vec<Name>,
}

/// What a branch holds.
#[derive(Default)]
pub struct Branch {
    /// The index of the directive that ends it.
    end: usize,
    pub has_alternative: bool,
    pub has_code: bool,
    pub has_include: bool,
    pub has_define: bool,
    pub has_error: bool,
    has_braces: bool,
    /// It leaves no macro's arguments open.
    closes_parentheses: bool,
    /// Its code may be whole declarations.
    is_whole: bool,
}

impl Preprocessor<'_> {
    pub(super) fn open_group(&mut self, test: &str, rest: Span) {
        let mut words = rest.of(self.source).split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let option = words.find(|word| !matches!(*word, "" | "defined")).unwrap_or_default().into();
        self.groups.push(Group {
            inside_unchosen: self.groups.last().is_some_and(|group| group.inside_unchosen),
            guard: (test == "ifndef").then_some(rest),
            option,
            was_shaping: self.chosen_by.contains_key(&option),
            defined_from: self.defined.len(),
            tokens_from: self.result.tokens.len(),
            ..Group::default()
        });
        self.enter_branch(test, rest);
    }

    pub(super) fn close_group(&mut self, span: Span) {
        self.leave_branch(span);
        let Some(group) = self.groups.pop() else { return };
        if self.depth > 0 && self.purpose == Purpose::Scan && self.can_look_ahead() {
            let chosen = self.result.tokens[group.tokens_from..].iter().filter_map(Token::word);
            self.conditional_names.extend(chosen.chain(group.aside_names));
        }
    }

    /// Notes which option chose a macro. Returns whether the macro is a default, under `#ifndef` of its name.
    pub(super) fn note_definition(&mut self, name: Name) -> bool {
        let Some(group) = self.groups.last() else { return false };
        let is_default = group.guard.is_some_and(|it| split_word(it.of(self.source)).0 == name.as_str());
        if group.unchosen_from.is_none() && !is_default {
            self.chosen_by.entry(group.option).or_default().push(name);
        }
        is_default
    }

    /// `test` is `if`, `ifdef` or `ifndef`; anything else is `#else`.
    pub(super) fn enter_branch(&mut self, test: &str, rest: Span) {
        let Some(&Group { decided, rest_is_dead, .. }) = self.groups.last() else { return };
        let literal = if test == "if" { split_word(rest.of(self.source)).0 } else { "" };
        let chosen = !decided && (!test.starts_with("if") || self.decide(test, rest));
        let index = self.groups.len() - 1;
        if chosen {
            (self.groups[index].decided, self.groups[index].rest_is_dead) = (true, literal == "1");
            return;
        }
        let (branch, is_dead) = (self.examine_branch(), literal == "0" || rest_is_dead);
        if !is_dead && self.can_keep_unchosen(&branch) {
            return self.start_unchosen(index, rest);
        }
        // A table has lost items.
        if branch.has_code
            && self.depth > 0
            && self.result.tokens.last().is_some_and(|it| it.kind == Kind::Comma)
        {
            self.chosen_by.entry(self.groups[index].option).or_default();
        }
        if branch.end == self.input.len() && branch.has_code {
            self.mark(Kind::Unclosed, rest);
        } else if branch.has_code && !is_dead && self.purpose == Purpose::Scan {
            if branch.closes_parentheses && self.expansion.is_idle() && self.can_look_ahead() {
                self.groups[index].interrupted = Some(self.begin_aside());
                return self.start_unchosen(index, rest);
            }
            self.count_as_skipped(self.groups[index].tokens_from, &self.input[self.next..branch.end]);
        }
        self.next = branch.end;
    }

    /// What the chosen branch defined, and the numbers that the same option chose before, are wrong for this
    /// branch. They are forgotten until it ends.
    fn start_unchosen(&mut self, group: usize, span: Span) {
        /// Keeps the cost linear.
        const MAX_FORGOTTEN: usize = 512;
        self.groups[group].unchosen_from = Some(self.replaced.len());
        self.groups[group].inside_unchosen = true;
        let Group { option, was_shaping, defined_from, .. } = self.groups[group];
        for index in (defined_from..self.defined.len()).take(MAX_FORGOTTEN) {
            self.set_macro(self.defined[index], None);
        }
        let text = was_shaping.then_some(option);
        let chosen = text.and_then(|option| self.chosen_by.get(&option));
        for name in chosen.into_iter().flatten().take(MAX_FORGOTTEN).copied().collect::<Vec<_>>() {
            if self.find_macro(name).is_some_and(|it| it.body().is_number()) {
                self.set_macro(name, None);
            }
        }
        self.result.tokens.push(Token { text, ..Token::new(Kind::BranchStart, span) });
    }

    pub(super) fn leave_branch(&mut self, span: Span) {
        let outer_is_unchosen = self.groups.iter().rev().nth(1).is_some_and(|group| group.inside_unchosen);
        let Some(group) = self.groups.last_mut() else { return };
        group.guard = None;
        let Some(from) = group.unchosen_from.take() else { return };
        group.inside_unchosen = outer_is_unchosen;
        for (name, before) in self.replaced.drain(from..).rev() {
            match before {
                Some(before) => self.result.macros.insert(name, before),
                None => self.result.macros.remove(&name),
            };
        }
        self.result.tokens.push(Token::new(Kind::BranchEnd, span));
        let index = self.groups.len() - 1;
        let Group { tokens_from, option, .. } = self.groups[index];
        match self.groups[index].interrupted.take() {
            Some(outer) => {
                let names = self.end_aside(tokens_from, option, outer);
                self.groups[index].aside_names.extend(names);
            }
            None => self.depth = 0,
        }
    }

    pub(super) fn can_look_ahead(&self) -> bool {
        self.groups.len() <= MAX_EXAMINED_DEPTH
    }

    /// Whole declarations between other declarations are kept even when their branch isn't chosen.
    fn can_keep_unchosen(&self, branch: &Branch) -> bool {
        use Kind::*;
        let between_declarations = self.result.tokens.last().is_none_or(|token| {
            matches!(token.kind, Semicolon | OpenBrace | CloseBrace | BranchStart | BranchEnd | Pack)
        });
        self.purpose != Purpose::Macros
            && self.depth == 0
            && self.open_asides == 0
            && self.expansion.is_idle()
            && self.can_look_ahead()
            && branch.is_whole
            && (between_declarations || branch.has_braces)
    }

    /// Looks over the branch that starts at the next token.
    pub(super) fn examine_branch(&self) -> Branch {
        let mut branch = Branch { end: self.input.len(), ..Branch::default() };
        // Each branch of an inner group starts from the same count of open braces.
        let mut braces_at_groups = Vec::new();
        let (mut braces, mut parentheses, mut first, mut last) = (0i32, 0i32, None, Kind::End);
        for (index, token) in self.input.iter().enumerate().skip(self.next) {
            if token.kind != Kind::Directive {
                braces +=
                    i32::from(token.kind == Kind::OpenBrace) - i32::from(token.kind == Kind::CloseBrace);
                parentheses +=
                    i32::from(token.kind == Kind::OpenParen) - i32::from(token.kind == Kind::CloseParen);
                parentheses = parentheses.max(0);
                branch.has_braces |= braces > 0;
                (first, last) = (first.or(Some(token.kind)), token.kind);
                continue;
            }
            match (parts(self.source, token.span).0, braces_at_groups.last()) {
                ("if" | "ifdef" | "ifndef", _) => braces_at_groups.push(braces),
                ("elif" | "elifdef" | "elifndef" | "else", Some(&at_start)) => braces = at_start,
                ("endif", Some(_)) => drop(braces_at_groups.pop()),
                (name @ ("elif" | "elifdef" | "elifndef" | "else" | "endif"), None) => {
                    let is_error = |next: &Token| {
                        next.kind == Kind::Directive && parts(self.source, next.span).0 == "error"
                    };
                    let is_refusal = name == "else" && self.input.get(index + 1).is_some_and(is_error);
                    (branch.end, branch.has_alternative) = (index, name != "endif" && !is_refusal);
                    break;
                }
                ("include", _) => branch.has_include = true,
                ("define", _) => branch.has_define = true,
                ("error", None) => branch.has_error = true,
                _ => {}
            }
        }
        (branch.has_code, branch.closes_parentheses) = (first.is_some(), parentheses == 0);
        let ends_well = matches!(last, Kind::Semicolon | Kind::CloseBrace) || branch.has_braces;
        branch.is_whole = braces == 0 && first == Some(Kind::Word) && ends_well;
        branch
    }
}
