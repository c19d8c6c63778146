//! A function as a list of statements that layout, comments, braces and directives don't change.

use std::ops::Range;

use weakspot_source::lexer::{Token, TokenKind, tokens};

use crate::word::{Class, Hash, Word};

/// A statement's words past this many are left out.
pub(crate) const MOST_WORDS: usize = 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Parameter,
    /// Without an initialiser.
    Declaration,
    /// The head of an `if` or a loop, a statement with `?`, or an assertion.
    Check,
    /// A call and nothing else.
    Call,
    Other,
}

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub kind: Kind,
    /// A hash of its keywords, operators and numbers, and of where its words stand.
    pub shape: u32,
    /// A hash of its shape and of its words other than variables.
    pub outline: u32,
    words: Range<usize>,
    /// Bytes of the function's text.
    pub range: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Body<'a> {
    pub name: &'a str,
    /// The parameters come first, one each.
    pub statements: Vec<Statement>,
    pub words: Vec<Word>,
}

/// How much a statement with this many words says about where it came from.
pub(crate) fn weight(words: usize) -> u32 {
    1 + words.min(7) as u32
}

impl Statement {
    pub fn weight(&self) -> u32 {
        weight(self.words.len())
    }
}

impl<'a> Body<'a> {
    /// `None` when the text has no parameter list with a body after it.
    pub fn read(text: &'a str) -> Option<Body<'a>> {
        let tokens = code_tokens(text);
        let (head, rest) = tokens.split_at(tokens.iter().position(|token| token.text == "{")?);
        let (name, parameters) = declarator(head)?;
        let (statements, words) =
            (Vec::with_capacity(tokens.len() / 5), Vec::with_capacity(tokens.len() / 2));
        let mut body = Body { name, statements, words };
        for parameter in parameters.split(|token| token.text == ",") {
            if !matches!(parameter, [Token { text: "void", .. }]) {
                body.push(parameter, true);
            }
        }
        body.push_statements(rest);
        Some(body)
    }

    pub fn words_of(&self, statement: &Statement) -> &[Word] {
        &self.words[statement.words.clone()]
    }

    fn push_statements(&mut self, tokens: &[Token]) {
        let (mut start, mut depth) = (0, 0usize);
        for (index, token) in tokens.iter().enumerate() {
            let first = tokens[start].text;
            let end = match token.text {
                "(" => {
                    depth += 1;
                    continue;
                }
                ")" => {
                    depth = depth.saturating_sub(1);
                    if depth > 0 || !opens_block(first) {
                        continue;
                    }
                    index + 1
                }
                ";" if depth == 0 || first != "for" => index,
                "{" | "}" => index,
                "else" | "do" => index + 1,
                ":" if depth == 0 && (first == "case" || index == start + 1) => index + 1,
                _ => continue,
            };
            self.push(&tokens[start..end], false);
            (start, depth) = (index + 1, 0);
        }
    }

    fn push(&mut self, tokens: &[Token], is_parameter: bool) {
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return };
        let first_word = self.words.len();
        let (mut shape, mut names) = (Hash::default().with(is_parameter.into()), Hash::default());
        for (index, token) in tokens.iter().enumerate() {
            let Some(class) = class(tokens, index) else {
                shape = shape.with_text(token.text).with(0);
                continue;
            };
            // Formatters split long strings.
            if class == Class::Text && index > 0 && tokens[index - 1].kind == TokenKind::String {
                continue;
            }
            shape = shape.with(1 + u32::from(class == Class::Text));
            let word = match class {
                Class::Text => Word::new(class, &joined_string(&tokens[index..])),
                _ => Word::new(class, token.text),
            };
            if class != Class::Variable {
                names = names.with(word.0);
            }
            if self.words.len() - first_word < MOST_WORDS {
                self.words.push(word);
            }
        }
        self.statements.push(Statement {
            kind: if is_parameter { Kind::Parameter } else { kind(tokens) },
            shape: shape.finish(),
            outline: names.with(shape.finish()).finish(),
            words: first_word..self.words.len(),
            range: first.range.start..last.range.end,
        });
    }
}

/// The tokens outside directives, without the qualifiers that come and go as code is ported.
fn code_tokens(text: &str) -> Vec<Token<'_>> {
    let mut kept = Vec::with_capacity(text.len() / 4);
    let mut directive_end = 0;
    for token in tokens(text) {
        if token.range.start < directive_end {
            continue;
        }
        if token.text == "#" {
            let lines = text[token.range.start..].split_inclusive('\n');
            let mut goes_on = true;
            let taken =
                lines.take_while(|line| std::mem::replace(&mut goes_on, line.trim_end().ends_with('\\')));
            directive_end = token.range.start + taken.map(str::len).sum::<usize>();
        } else if token.kind != TokenKind::Keyword || !matches!(token.text, "const" | "register") {
            kept.push(token);
        }
    }
    kept
}

/// The function's name and its parameters, among the macros and attributes that may also have brackets.
fn declarator<'a, 't>(head: &'t [Token<'a>]) -> Option<(&'a str, &'t [Token<'a>])> {
    let (mut groups, mut opens): (Vec<Range<usize>>, _) = (Vec::new(), Vec::new());
    for (index, token) in head.iter().enumerate().skip(1) {
        if token.text == "(" {
            opens.push(index);
        } else if let Some(open) = opens.pop_if(|_| token.text == ")") {
            groups.truncate(groups.partition_point(|inner| inner.start < open));
            groups.push(open..index);
        }
    }
    let mut groups =
        groups.into_iter().map(|group| (head[group.start - 1].text, &head[group.start + 1..group.end]));
    let is_annotation =
        |name: &str| matches!(name, "__attribute__" | "__declspec" | "__printf") || is_macro(name);
    groups.clone().find(|(name, _)| !is_annotation(name)).or_else(|| {
        // `PHP_FUNCTION(name)` and `SYSCALL_DEFINE1(name, ...)` define the function that they name.
        let (name, parameters) = groups.next_back()?;
        let named = parameters.first().filter(|_| parameters.get(1).is_none_or(|token| token.text == ","));
        Some((named.map_or(name, |token| token.text), parameters))
    })
}

fn is_macro(name: &str) -> bool {
    name.len() > 2 && !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn opens_block(keyword: &str) -> bool {
    matches!(keyword, "if" | "for" | "while" | "switch")
}

fn is_name(token: &Token) -> bool {
    token.kind == TokenKind::Identifier
        || token.kind == TokenKind::Keyword
            && matches!(
                token.text,
                "class" | "namespace" | "new" | "private" | "public" | "template" | "this"
            )
}

/// `None` for a token that is part of the shape.
fn class(tokens: &[Token], index: usize) -> Option<Class> {
    let token = &tokens[index];
    if !is_name(token) {
        return (token.kind == TokenKind::String).then_some(Class::Text);
    }
    let previous = index.checked_sub(1).map_or("", |previous| tokens[previous].text);
    let text_at = |at: usize| tokens.get(at).map_or("", |token| token.text);
    Some(match (previous, text_at(index + 1)) {
        ("." | "->", _) => Class::Member,
        ("struct" | "union" | "enum", _) => Class::Global,
        (_, "::") => Class::Type,
        // `Lock guard(mutex)` declares a variable.
        (_, "(") if index > 0 && is_name(&tokens[0]) && (is_name(&tokens[index - 1]) || previous == ">") => {
            Class::Variable
        }
        ("::", _) | (_, "(") => Class::Global,
        (_, "*") if index == 0 || matches!(text_at(index + 2), ")" | ">") => Class::Type,
        _ if tokens.get(index + 1).is_some_and(is_name) => Class::Type,
        _ if is_macro(token.text) => Class::Global,
        _ => Class::Variable,
    })
}

fn joined_string(tokens: &[Token]) -> String {
    let parts = tokens.iter().take_while(|token| token.kind == TokenKind::String);
    parts.map(|token| token.text.trim_matches('"')).collect()
}

fn kind(tokens: &[Token]) -> Kind {
    let has = |text: &str| tokens.iter().any(|token| token.text == text);
    let first = &tokens[0];
    let is_call = is_name(first) && tokens.get(1).is_some_and(|next| next.text == "(");
    if opens_block(first.text)
        || has("?")
        || is_call && ["<", "<=", ">", ">=", "==", "!="].into_iter().any(has)
    {
        return Kind::Check;
    }
    if is_call {
        return Kind::Call;
    }
    let starts_with_type = match first.kind {
        TokenKind::Keyword => !matches!(
            first.text,
            "return" | "goto" | "break" | "continue" | "case" | "default" | "else" | "do"
        ),
        _ => is_name(first) && tokens.get(1).is_some_and(|next| is_name(next) || next.text == "*"),
    };
    if starts_with_type && !has("=") && !has("(") { Kind::Declaration } else { Kind::Other }
}
