//! Macro expansion.

use std::borrow::Cow;
use std::{iter, mem};

use weakspot_ir::Name;

use super::macros::Body;
use super::{MAX_EXPANSION, Preprocessor, Purpose};
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::naming::is_capitals;
use crate::token::{Span, Token, scan_detached};

/// How deep macros may stand in each other's arguments and bodies.
pub const MAX_NESTING: usize = 200;

#[derive(Default)]
pub struct State {
    /// Tokens to read before the file's, the first on top.
    pending: Vec<Token>,
    /// The macros being expanded, each with the length of `pending` under its tokens.
    active: Vec<(Name, usize)>,
    /// For each list being expanded on its own, the length of `pending` at which it ends.
    floors: Vec<usize>,
    /// A macro's arguments are being read from the file.
    collecting: bool,
    pub in_condition: bool,
    produced: usize,
    pub overflowed_at: Option<Span>,
}

impl State {
    pub fn is_idle(&self) -> bool {
        !self.collecting
    }

    fn spend(&mut self, tokens: usize, span: Span) -> Option<()> {
        self.produced += tokens;
        if self.produced > MAX_EXPANSION || self.floors.len().max(self.active.len()) > MAX_NESTING {
            self.overflowed_at.get_or_insert(span);
        }
        self.overflowed_at.is_none().then_some(())
    }
}

impl Preprocessor<'_> {
    fn next_unexpanded(&mut self) -> Option<Token> {
        let state = &mut self.expansion;
        while state.active.last().is_some_and(|&(_, under)| under >= state.pending.len()) {
            state.active.pop();
        }
        if state.floors.last() == Some(&state.pending.len()) {
            return None;
        }
        state.pending.pop().or_else(|| self.next_from_file())
    }

    pub(super) fn next_expanded(&mut self) -> Option<Token> {
        loop {
            let mut token = self.next_unexpanded()?;
            let Some(name) = token.word().filter(|_| !token.inert) else { return Some(token) };
            let Some(definition) = self.find_macro(name) else {
                if self.unwrap_option_macro(name, token.span) {
                    continue;
                }
                return Some(token);
            };
            if self.expansion.active.iter().any(|&(active, _)| active == name) {
                token.inert = true;
                return Some(token);
            }
            let body = definition.body();
            // A file may set it before including this header, so each file looks it up for itself.
            if self.purpose == Purpose::Declarations
                && !self.expansion.in_condition
                && definition.is_default
                && body.is_number()
            {
                return Some(token);
            }
            let (arguments, span) = match &body.parameters {
                None if body.is_null() && self.paren_follows() && self.declares_function(name) => {
                    return Some(token);
                }
                None => (Vec::new(), token.span),
                Some(parameters)
                    if self.paren_follows() && (body.reshapes(name) || !self.declares_function(name)) =>
                {
                    let most = if body.variadic { parameters.len() } else { usize::MAX };
                    self.arguments(most, token.span)?
                }
                Some(_) => return Some(token),
            };
            let mut replacement = Vec::with_capacity(body.tokens.len());
            self.substitute(body, &body.tokens, &arguments, span, &mut replacement)?;
            if let Some(first) = replacement.first_mut() {
                first.after_space = token.after_space;
            }
            self.expansion.active.push((name, self.expansion.pending.len()));
            self.expansion.pending.extend(replacement.iter().rev());
        }
    }

    fn paren_follows(&self) -> bool {
        let state = &self.expansion;
        state.floors.last() != Some(&state.pending.len())
            && state.pending.last().or(self.input.get(self.next)).is_some_and(|it| it.kind == Kind::OpenParen)
    }

    /// Whether the name starts the declarator of a function, which another configuration makes a macro.
    fn declares_function(&self, name: Name) -> bool {
        if self.depth > 0 || !self.expansion.pending.is_empty() || is_capitals(&name) {
            return false;
        }
        let after_type =
            self.result.tokens.last().is_some_and(|it| matches!(it.kind, Kind::Word | Kind::Star));
        let has_parameter = match self.input.get(self.next + 1..self.next + 3) {
            Some([first, second]) => {
                first.keyword == Keyword::Void
                    || (first.kind == Kind::Word && matches!(second.kind, Kind::Word | Kind::Star))
            }
            _ => false,
        };
        after_type && has_parameter
    }

    /// Kconfig generates `IF_OPTION(code)` and `IF_NOT_OPTION(code)`, so an unbuilt tree lacks them. They are
    /// read in the configuration that `#if ENABLE_OPTION` gets.
    fn unwrap_option_macro(&mut self, name: Name, span: Span) -> bool {
        let Some(option) = name.strip_prefix("IF_").filter(|_| self.paren_follows()) else { return false };
        if !option.contains("FEATURE_") && self.stands_for_value() {
            return false;
        }
        let (option, negated) = option.strip_prefix("NOT_").map_or((option, false), |it| (it, true));
        let set = *self.assumed.entry(format!("ENABLE_{option}").into()).or_insert(true);
        if let Some((arguments, _)) = self.arguments(1, span).filter(|_| set != negated) {
            self.expansion.pending.extend(arguments.iter().flatten().rev());
        }
        true
    }

    /// Whether the coming arguments are plain names, as in `IF_UP(port)`, rather than a piece of code.
    fn stands_for_value(&self) -> bool {
        let coming = self.expansion.pending.iter().rev().chain(&self.input[self.next..]).skip(1);
        let mut inside = coming.take_while(|token| token.kind != Kind::CloseParen).map(|token| token.kind);
        let mut wants_word = true;
        inside.all(|kind| {
            let fits = if wants_word {
                kind == Kind::Word
            } else {
                matches!(kind, Kind::Comma | Kind::Arrow | Kind::Dot)
            };
            wants_word = !wants_word;
            fits
        }) && !wants_word
    }

    /// Reads up to the closing parenthesis. The last of `most` arguments takes any further commas.
    fn arguments(&mut self, most: usize, start: Span) -> Option<(Vec<Vec<Token>>, Span)> {
        let was_collecting = mem::replace(&mut self.expansion.collecting, true);
        self.next_unexpanded();
        let (mut arguments, mut current, mut depth, mut span) = (Vec::new(), Vec::new(), 0, start);
        loop {
            let Some(token) = self.next_unexpanded() else {
                if self.expansion.floors.is_empty() {
                    self.mark(Kind::Unclosed, start);
                }
                break;
            };
            span = span.join(token.span);
            match token.kind {
                Kind::CloseParen if depth == 0 => break,
                Kind::Comma if depth == 0 && arguments.len() + 1 < most => {
                    arguments.push(mem::take(&mut current));
                    continue;
                }
                Kind::OpenParen => depth += 1,
                Kind::CloseParen => depth -= 1,
                _ => {}
            }
            current.push(token);
        }
        arguments.push(current);
        self.expansion.collecting = was_collecting;
        self.expansion.spend(arguments.iter().map(Vec::len).sum(), span)?;
        Some((arguments, span))
    }

    fn substitute(
        &mut self,
        body: &Body,
        tokens: &[Token],
        arguments: &[Vec<Token>],
        span: Span,
        output: &mut Vec<Token>,
    ) -> Option<()> {
        let argument = |index: usize| arguments.get(index).map_or(&[][..], Vec::as_slice);
        let last_parameter = body.parameters.as_ref().map_or(0, Vec::len).wrapping_sub(1);
        let mut expanded: Vec<Option<Cow<[Token]>>> = vec![None; arguments.len()];
        // Where the left operand of a `##` would start.
        let mut operand_start = output.len();
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            let (next, before) = (tokens.get(at + 1), output.len());
            at += 1;
            match (token.kind, body.parameter(token), next.and_then(|next| body.parameter(next))) {
                (Kind::Hash, _, Some(index)) => {
                    output.push(self.stringify(argument(index), span)?);
                    at += 1;
                }
                (Kind::Paste, _, index) => {
                    let written = next.map(|&next| Token { span, ..next });
                    let right = if let Some(index) = index { argument(index) } else { written.as_slice() };
                    let after_comma = output.last().is_some_and(|it| it.kind == Kind::Comma);
                    if body.variadic && index == Some(last_parameter) && after_comma {
                        output.truncate(before - usize::from(right.is_empty()));
                        output.extend(right);
                    } else {
                        self.paste(output, before > operand_start, right, span)?;
                    }
                    self.expansion.spend(right.len(), span)?;
                    at += 1;
                    continue;
                }
                (_, Some(index), _) if next.is_some_and(|it| it.kind == Kind::Paste) => {
                    output.extend(argument(index));
                }
                (_, Some(index), _) => {
                    if let Some(cached) = expanded.get_mut(index) {
                        output.extend(cached.get_or_insert_with(|| self.expand_list(argument(index))).iter());
                    }
                }
                (Kind::Word, ..) if body.variadic && token.spelling("") == "__VA_OPT__" => {
                    let inside = group_contents(&tokens[at..]);
                    let is_nested = tokens.len() < body.tokens.len();
                    if !argument(last_parameter).is_empty() && !is_nested {
                        self.substitute(body, inside, arguments, span, output)?;
                    }
                    at += inside.len() + 2;
                }
                _ => output.push(Token { span, ..*token }),
            }
            // A long literal costs as much as the tokens that would fill it.
            let weight = |token: &Token| {
                1 + if token.kind == Kind::String { token.spelling(self.source).len() / 16 } else { 0 }
            };
            self.expansion.spend(output[before..].iter().map(weight).sum(), span)?;
            operand_start = before;
        }
        Some(())
    }

    fn paste(&mut self, output: &mut Vec<Token>, has_left: bool, right: &[Token], span: Span) -> Option<()> {
        match right.split_first().and_then(|right| Some((output.pop_if(|_| has_left)?, right))) {
            Some((left, (first, rest))) => {
                let text = [left.spelling(self.source), first.spelling(self.source)].concat();
                self.expansion.spend(text.len(), span)?;
                output.extend(scan_detached(&text).into_iter().map(|token| Token { span, ..token }));
                output.extend(rest);
            }
            None => output.extend(right),
        }
        Some(())
    }

    fn stringify(&mut self, tokens: &[Token], span: Span) -> Option<Token> {
        let mut text = String::from('"');
        for (index, token) in tokens.iter().enumerate() {
            if index > 0 && token.after_space {
                text.push(' ');
            }
            let spelling = token.spelling(self.source);
            self.expansion.spend(spelling.len() / 4, span)?;
            for character in spelling.chars() {
                text.extend(matches!(character, '"' | '\\').then_some('\\').into_iter().chain([character]));
            }
        }
        text.push('"');
        Some(Token::spelled(Kind::String, &text, span))
    }

    fn expand_list<'t>(&mut self, tokens: &'t [Token]) -> Cow<'t, [Token]> {
        if tokens.iter().filter_map(Token::word).all(|name| self.find_macro(name).is_none()) {
            return Cow::Borrowed(tokens);
        }
        Cow::Owned(self.isolated(tokens, Self::next_expanded))
    }

    pub(super) fn expand_condition(&mut self, tokens: &[Token]) -> Vec<Token> {
        self.expansion.in_condition = true;
        let expanded = self.isolated(tokens, |this| {
            let token = this.next_expanded()?;
            if token.word().is_none_or(|word| word != "defined") {
                return Some(token);
            }
            let mut name = this.next_unexpanded()?;
            if name.kind == Kind::OpenParen {
                name = this.next_unexpanded()?;
                this.next_unexpanded();
            }
            Some(this.defined(name))
        });
        self.expansion.in_condition = false;
        expanded
    }

    /// Collects what `next` makes of the tokens, reading nothing past them.
    fn isolated(&mut self, tokens: &[Token], next: fn(&mut Self) -> Option<Token>) -> Vec<Token> {
        let floor = self.expansion.pending.len();
        // Reading the list to its end would retire the macros whose last token came just before it.
        let active = self.expansion.active.clone();
        self.expansion.floors.push(floor);
        self.expansion.pending.extend(tokens.iter().rev());
        let output = iter::from_fn(|| next(self)).collect();
        self.expansion.pending.truncate(floor);
        self.expansion.floors.pop();
        self.expansion.active = active;
        output
    }
}

/// What stands inside the parentheses that the tokens start with.
fn group_contents(tokens: &[Token]) -> &[Token] {
    let mut depth = 0;
    let close = tokens.iter().position(|token| {
        depth += i32::from(token.kind == Kind::OpenParen) - i32::from(token.kind == Kind::CloseParen);
        depth <= 0
    });
    tokens.get(1..close.unwrap_or(0)).unwrap_or_default()
}
