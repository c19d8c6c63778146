//! A function's syntax tree, as far as its brackets and keywords give it.
//!
//! Published functions come without their headers, and often cut or with `#if` branches, so this never fails.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use rustc_hash::FxHashMap;
use strum::IntoStaticStr;
use weakspot_source::lexer::{Token, TokenKind};

/// The kinds of inner node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
pub enum Node {
    Body,
    #[strum(to_string = "a condition")]
    Condition,
    #[strum(to_string = "a branch")]
    Branch,
    #[strum(to_string = "a loop's head")]
    LoopHead,
    #[strum(to_string = "a loop")]
    Loop,
    #[strum(to_string = "a switch")]
    Switch,
    #[strum(to_string = "a return")]
    Return,
    #[strum(to_string = "an assignment")]
    Assignment,
    #[strum(to_string = "an index")]
    Index,
    #[strum(to_string = "a call")]
    Call,
    #[strum(to_string = "a copy")]
    Copy,
    #[strum(to_string = "an allocation")]
    Allocation,
    #[strum(to_string = "a read")]
    Read,
    #[strum(to_string = "a release")]
    Release,
    #[strum(to_string = "a sizeof")]
    SizeOf,
}

/// What a call probably does, by the parts of its name. The first match counts.
const CALLS: &[(Node, &[&str])] = &[
    (Node::Release, &["free", "release", "destroy", "unref", "close", "delete"]),
    (Node::Allocation, &["alloc", "new", "resize", "acquire"]),
    (Node::Copy, &["cpy", "copy", "strcat", "strncat", "memmove", "memset", "sprintf", "snprintf"]),
    (
        Node::Read,
        &[
            "read", "recv", "ntoh", "parse", "decode", "load", "atoi", "strto", "scanf", "getc", "to_cpu",
            "16", "32",
        ],
    ),
    (Node::Condition, &["assert", "check", "require", "verify", "valid", "min"]),
];

fn kind_of_call(name: &str) -> Node {
    static PARTS: LazyLock<(AhoCorasick, Vec<Node>)> = LazyLock::new(|| {
        let parts = CALLS.iter().flat_map(|&(node, parts)| parts.iter().map(move |&part| (part, node)));
        let (parts, nodes): (Vec<_>, _) = parts.unzip();
        let finder = AhoCorasick::builder().ascii_case_insensitive(true).prefilter(false).build(parts);
        (finder.expect("the parts are few and short"), nodes)
    });
    let (finder, nodes) = &*PARTS;
    let first = finder.find_overlapping_iter(name).map(|found| found.pattern().as_usize()).min();
    first.map_or(Node::Call, |part| nodes[part])
}

/// A distinct identifier.
pub struct Symbol<'a> {
    pub text: &'a str,
    pub is_parameter: bool,
    /// Written in capitals, as macros and enumerators are.
    pub is_constant: bool,
    /// The kind of call, once it has been called.
    pub call: Option<Node>,
    pub count: u32,
}

/// A token of the body, with the two innermost nodes around it.
#[derive(Clone, Copy)]
pub struct Leaf<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// An identifier's index into the symbols.
    pub symbol: Option<usize>,
    pub parent: Node,
    pub grandparent: Node,
    pub depth: usize,
}

#[derive(Default)]
pub struct Outline<'a> {
    /// Empty when there is no head.
    pub name: &'a str,
    pub symbols: Vec<Symbol<'a>>,
    pub leaves: Vec<Leaf<'a>>,
    places: FxHashMap<&'a str, usize>,
}

/// A node that has not ended yet. `end` is its closing bracket, or `;` for one that ends with its statement.
#[derive(Clone, Copy)]
struct Open {
    node: Node,
    outer: Node,
    end: u8,
    /// What follows a condition or a loop's head.
    then: Option<Node>,
}

#[derive(Default)]
struct Stack(Vec<Open>);

impl Stack {
    fn top(&self) -> Open {
        self.0.last().copied().unwrap_or(Open { node: Node::Body, outer: Node::Body, end: 0, then: None })
    }

    fn open(&mut self, node: Node, end: u8, then: Option<Node>) {
        self.0.push(Open { node, outer: self.top().node, end, then });
    }

    /// Brackets that only group stay in the node around them.
    fn group(&mut self, end: u8) {
        self.0.push(Open { end, then: None, ..self.top() });
    }

    fn end_statement(&mut self) {
        while self.0.pop_if(|open| open.end == b';').is_some() {}
    }

    fn close(&mut self, bracket: u8) {
        self.end_statement();
        if bracket == b'}' {
            while self.0.pop().is_some_and(|open| open.end != b'}') {}
            self.end_statement();
        } else if let Some(Open { then: Some(node), .. }) = self.0.pop_if(|open| open.end == bracket) {
            self.open(node, b';', None);
        }
    }
}

impl<'a> Outline<'a> {
    pub fn new(tokens: &[Token<'a>]) -> Self {
        let mut outline = Self { leaves: Vec::with_capacity(tokens.len()), ..Self::default() };
        outline.places.reserve(tokens.len().min(1024) / 4);
        let (head, body) = tokens.split_at(super::tokens::head_length(tokens));
        outline.read_head(head);
        outline.read_body(body);
        outline
    }

    fn symbol(&mut self, text: &'a str) -> usize {
        let place = *self.places.entry(text).or_insert_with(|| {
            let is_constant = text.len() > 1 && !text.bytes().any(|byte| byte.is_ascii_lowercase());
            self.symbols.push(Symbol { text, is_constant, is_parameter: false, call: None, count: 0 });
            self.symbols.len() - 1
        });
        self.symbols[place].count += 1;
        place
    }

    fn read_head(&mut self, head: &[Token<'a>]) {
        for [token, next] in head.array_windows().filter(|[token, _]| token.kind == TokenKind::Identifier) {
            match next.text {
                "(" if self.name.is_empty() => self.name = token.text,
                "," | ")" | "[" | "=" if !self.name.is_empty() => {
                    let place = self.symbol(token.text);
                    self.symbols[place].is_parameter = true;
                }
                _ => {}
            }
        }
    }

    fn read_body(&mut self, body: &[Token<'a>]) {
        let mut stack = Stack::default();
        for token in body {
            let (before, Open { node, outer, .. }) = (self.leaves.last().copied(), stack.top());
            let symbol = (token.kind == TokenKind::Identifier).then(|| self.symbol(token.text));
            let (kind, text, depth) = (token.kind, token.text, stack.0.len());
            self.leaves.push(Leaf { kind, text, symbol, parent: node, grandparent: outer, depth });
            if !matches!(kind, TokenKind::Punctuation | TokenKind::Keyword) {
                continue;
            }
            match text {
                "(" => match before.map(|before| (before.text, before.symbol)) {
                    Some(("if", _)) => stack.open(Node::Condition, b')', Some(Node::Branch)),
                    Some(("for" | "while", _)) => stack.open(Node::LoopHead, b')', Some(Node::Loop)),
                    Some(("switch", _)) => stack.open(Node::Condition, b')', Some(Node::Switch)),
                    Some(("sizeof", _)) => stack.open(Node::SizeOf, b')', None),
                    Some((_, Some(callee))) => stack.open(self.symbols[callee].called(), b')', None),
                    _ => stack.group(b')'),
                },
                "[" => stack.open(Node::Index, b']', None),
                "{" => stack.group(b'}'),
                ")" | "]" | "}" => stack.close(text.as_bytes()[0]),
                ";" => stack.end_statement(),
                "else" => stack.open(Node::Branch, b';', None),
                "do" => stack.open(Node::Loop, b';', None),
                "return" => stack.open(Node::Return, b';', None),
                "," if node == Node::Assignment && stack.top().end == b';' => drop(stack.0.pop()),
                "=" | "+=" | "-=" | "*=" | "|=" => stack.open(Node::Assignment, b';', None),
                _ => {}
            }
        }
    }
}

impl Symbol<'_> {
    fn called(&mut self) -> Node {
        *self.call.get_or_insert_with(|| kind_of_call(self.text))
    }
}
