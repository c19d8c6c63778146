//! Directives, and the choice among the branches of an `#if`.

use std::sync::Arc;

use weakspot_ir::Name;

use super::{Macro, Preprocessor, Purpose};
use crate::lexer::Kind;
use crate::token::{Span, Token, scan_span};

/// Groups nested deeper than this are decided without looking ahead, which keeps the cost linear.
const MAX_EXAMINED_DEPTH: usize = 64;

/// An `#if` whose `#endif` is still to come.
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
    /// Its code may be whole declarations.
    is_whole: bool,
}

#[derive(Clone, Copy)]
pub struct Include<'a> {
    pub path: &'a str,
    pub angled: bool,
    pub offset: u32,
}

/// Every `#include`, whatever branch it is in. The path is empty when a macro gives it.
pub fn includes<'a>(source: &'a str, tokens: &[Token]) -> impl Iterator<Item = Include<'a>> {
    tokens.iter().filter(|token| token.kind == Kind::Directive).filter_map(move |token| {
        let (name, rest) = parts(source, token.span);
        let rest = (name == "include").then(|| rest.of(source).trim_start())?;
        let path = rest.strip_prefix(['"', '<']).and_then(|it| it.split(['"', '>']).next()).unwrap_or("");
        Some(Include { path, angled: rest.starts_with('<'), offset: token.span.start })
    })
}

/// The word that the text starts with, after any blanks and comments, and the rest.
pub fn split_word(mut text: &str) -> (&str, &str) {
    loop {
        text = text.trim_start_matches([' ', '\t', '\\', '\r', '\n']);
        match text.strip_prefix("/*").and_then(|it| it.split_once("*/")) {
            Some((_, rest)) => text = rest,
            None => break,
        }
    }
    let length =
        text.bytes().take_while(|&it| it.is_ascii_alphanumeric() || it == b'_' || it == b'$').count();
    text.split_at(length)
}

/// A directive's name, and where the rest of it stands.
fn parts(source: &str, span: Span) -> (&str, Span) {
    let (name, rest) = split_word(span.of(source).trim_start_matches(['#', '%', ':']));
    (name, Span { start: span.end - rest.len() as u32, end: span.end })
}

impl Preprocessor<'_> {
    pub(super) fn directive(&mut self, span: Span) {
        let (directive, rest) = parts(self.source, span);
        let (name, definition) = split_word(rest.of(self.source));
        match directive {
            "define" if !name.is_empty() => {
                let guard = self.groups.last().and_then(|group| group.guard);
                let is_default = guard.is_some_and(|it| split_word(it.of(self.source)).0 == name);
                if let Some(group) = self.groups.last().filter(|it| it.unchosen_from.is_none() && !is_default)
                {
                    self.chosen_by.entry(group.option).or_default().push(name.into());
                }
                if !self.result.macros.contains_key(&name.into()) {
                    self.defined.push(name.into());
                }
                self.set_macro(name.into(), Some(Arc::new(Macro::new(definition, is_default))));
            }
            "undef" => self.set_macro(name.into(), None),
            "if" | "ifdef" | "ifndef" => {
                let inside_unchosen = self.groups.last().is_some_and(|group| group.inside_unchosen);
                let guard = (directive == "ifndef").then_some(rest);
                let (decided, rest_is_dead) = (false, false);
                let mut words =
                    rest.of(self.source).split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
                let option = words.find(|word| !matches!(*word, "" | "defined")).unwrap_or_default().into();
                let was_shaping = self.chosen_by.contains_key(&option);
                self.groups.push(Group {
                    decided,
                    rest_is_dead,
                    unchosen_from: None,
                    inside_unchosen,
                    guard,
                    option,
                    was_shaping,
                    defined_from: self.defined.len(),
                });
                self.enter_branch(directive, rest);
            }
            "elif" | "elifdef" | "elifndef" | "else" => {
                self.leave_branch(span);
                self.enter_branch(&directive[2..], rest);
            }
            "endif" => {
                self.leave_branch(span);
                self.groups.pop();
            }
            "include" => {
                self.result.included.extend(self.view.include(span.start));
                // What it adds to a list or a struct is out of sight.
                if self.depth > 0 && self.purpose != Purpose::Macros {
                    self.mark(Kind::Directive, span);
                }
            }
            "pragma" if name == "pack" => self.pack(rest),
            "pragma" if name == "asm" => self.skip_assembly(),
            "asm" => self.skip_assembly(),
            _ => {}
        }
    }

    /// `test` is `if`, `ifdef` or `ifndef`; anything else is `#else`.
    fn enter_branch(&mut self, test: &str, rest: Span) {
        let Some(&Group { decided, rest_is_dead, .. }) = self.groups.last() else { return };
        let literal = if test == "if" { split_word(rest.of(self.source)).0 } else { "" };
        let chosen = !decided && (!test.starts_with("if") || self.decide(test, rest));
        let index = self.groups.len() - 1;
        if chosen {
            (self.groups[index].decided, self.groups[index].rest_is_dead) = (true, literal == "1");
            return;
        }
        let branch = self.examine_branch();
        if literal != "0" && !rest_is_dead && self.can_keep_unchosen(&branch) {
            self.groups[index].unchosen_from = Some(self.replaced.len());
            self.groups[index].inside_unchosen = true;
            self.start_unchosen(index, rest);
        } else {
            // A table has lost items.
            if branch.has_code
                && self.depth > 0
                && self.result.tokens.last().is_some_and(|it| it.kind == Kind::Comma)
            {
                self.chosen_by.entry(self.groups[index].option).or_default();
            }
            if branch.end == self.input.len() && branch.has_code {
                self.mark(Kind::Unclosed, rest);
            }
            self.next = branch.end;
        }
    }

    /// What the chosen branch defined, and the numbers that the same option chose before, are wrong for this
    /// branch. They are forgotten until it ends.
    fn start_unchosen(&mut self, group: usize, span: Span) {
        /// Keeps the cost linear.
        const MAX_FORGOTTEN: usize = 512;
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

    fn leave_branch(&mut self, span: Span) {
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
        self.depth = 0;
        self.mark(Kind::BranchEnd, span);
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
        let (mut braces, mut first, mut last) = (0i32, None, Kind::End);
        for (index, token) in self.input.iter().enumerate().skip(self.next) {
            if token.kind != Kind::Directive {
                braces +=
                    i32::from(token.kind == Kind::OpenBrace) - i32::from(token.kind == Kind::CloseBrace);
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
        branch.has_code = first.is_some();
        let ends_well = matches!(last, Kind::Semicolon | Kind::CloseBrace) || branch.has_braces;
        branch.is_whole = braces == 0 && first == Some(Kind::Word) && ends_well;
        branch
    }

    fn pack(&mut self, rest: Span) {
        let tokens = scan_span(self.source, rest);
        let has = |word| tokens.iter().any(|token| token.spelling(self.source) == word);
        let value =
            tokens.iter().find(|it| it.kind == Kind::Number).map(|it| it.spelling(self.source).into());
        let current = self.packs.last().copied().flatten();
        if has("push") {
            self.packs.push(value.or(current));
        } else {
            self.packs.pop();
            if !has("pop") {
                self.packs.push(value);
            }
        }
        let text = self.packs.last().copied().flatten();
        self.result.tokens.push(Token { text, ..Token::new(Kind::Pack, rest) });
    }

    /// Keil's `#pragma asm` and `#asm` run to the next directive.
    fn skip_assembly(&mut self) {
        self.next += self.input[self.next..].iter().take_while(|token| token.kind != Kind::Directive).count();
    }
}
