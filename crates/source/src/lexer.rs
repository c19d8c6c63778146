//! Text as it is written: tokens and comments, with no macro expanded and no `#if` decided.

use std::ops::Range;

use logos::{Lexer, Logos};
use memchr::{memchr_iter, memchr3, memmem};

use crate::keyword::Keyword;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TokenKind {
    Identifier,
    /// A keyword of standard C or C++.
    Keyword,
    Number,
    String,
    Character,
    /// An operator, a bracket, or a character that belongs to no token.
    Punctuation,
    Comment,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// Bytes of the whole text.
    pub range: Range<usize>,
    /// Where it starts, counted from 1.
    pub line: u32,
}

/// Every token but comments. A directive is `#` and the tokens after it.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    tokens_and_comments(text).filter(|token| token.kind != TokenKind::Comment)
}

/// Every comment, with its delimiters.
pub fn comments(text: &str) -> impl Iterator<Item = Token<'_>> {
    tokens_and_comments(text).filter(|token| token.kind == TokenKind::Comment)
}

pub fn tokens_and_comments(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut line = 1;
    Kind::lexer(text).spanned().filter_map(move |(kind, range)| {
        let (text, first_line) = (&text[range.clone()], line);
        let kind = match kind.unwrap_or(Kind::Other) {
            Kind::Newline | Kind::Splice => {
                line += 1;
                return None;
            }
            Kind::Word if Keyword::of(text).is_standard(text) => TokenKind::Keyword,
            Kind::Word => TokenKind::Identifier,
            Kind::Number => TokenKind::Number,
            Kind::String => TokenKind::String,
            Kind::Character => TokenKind::Character,
            Kind::Comment => TokenKind::Comment,
            _ => TokenKind::Punctuation,
        };
        if matches!(kind, TokenKind::String | TokenKind::Character | TokenKind::Comment) {
            line += memchr_iter(b'\n', text.as_bytes()).count() as u32;
        }
        Some(Token { kind, text, range, line: first_line })
    })
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\x0B\x0C\x00\x1A\u{A0}\u{FEFF}]+")]
#[rustfmt::skip]
pub(crate) enum Kind {
    #[regex(r"[A-Za-z_$\u{C0}-\u{1FFF}\u{3040}-\u{D7FF}][A-Za-z0-9_$\u{C0}-\u{1FFF}\u{3040}-\u{D7FF}]*")] Word,
    #[regex(r"\.?[0-9]([0-9A-Za-z_.]|'[0-9A-Fa-f]|[eEpP][+-])*")] Number,
    #[regex(r#"(u8|[uUL])?""#, |lexer| quoted(lexer, b'"'))]
    #[regex(r#"(u8|[uUL])?R""#, raw_string)] String,
    #[regex(r"(u8|[uUL])?'", |lexer| quoted(lexer, b'\''))] Character,
    #[token("//", line_comment)]
    #[token("/*", block_comment)] Comment,
    #[token("\n")] Newline,
    #[regex(r"\\[ \t\r]*\n")] Splice,
    #[token("(")] OpenParen,
    #[token(")")] CloseParen,
    #[token("[")] OpenBracket,
    #[token("]")] #[token(":>")] CloseBracket,
    #[token("{")] #[token("<%")] OpenBrace,
    #[token("}")] #[token("%>")] CloseBrace,
    #[token(";")] Semicolon,
    #[token(",")] Comma,
    #[token(":")] Colon,
    #[token("::")] Scope,
    #[token("?")] Question,
    #[token(".")] Dot,
    #[token("->")] Arrow,
    #[token("...")] Ellipsis,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("%")] Percent,
    #[token("&")] Amp,
    #[token("|")] Pipe,
    #[token("^")] Caret,
    #[token("~")] Tilde,
    #[token("!")] Bang,
    #[token("<<")] Shl,
    #[token(">>")] Shr,
    #[token("&&")] AndAnd,
    #[token("||")] OrOr,
    #[token("++")] Increment,
    #[token("--")] Decrement,
    #[token("<", less_or_bracket)] Less,
    #[token(">")] Greater,
    #[token("<=")] LessEqual,
    #[token(">=")] GreaterEqual,
    #[token("==")] Equal,
    #[token("!=")] NotEqual,
    #[token("=")] Assign,
    #[token("+=")] PlusAssign,
    #[token("-=")] MinusAssign,
    #[token("*=")] StarAssign,
    #[token("/=")] SlashAssign,
    #[token("%=")] PercentAssign,
    #[token("&=")] AmpAssign,
    #[token("|=")] PipeAssign,
    #[token("^=")] CaretAssign,
    #[token("<<=")] ShlAssign,
    #[token(">>=")] ShrAssign,
    #[token("#")] #[token("%:")] Hash,
    #[token("##")] #[token("%:%:")] Paste,
    #[token("@")] At,
    Other,
    /// A whole preprocessor line.
    Directive,
    /// These two enclose the declarations of an `#if` branch that wasn't chosen. If the option that it tests has
    /// already shaped other declarations, the first has that option as its text.
    BranchStart,
    BranchEnd,
    /// `#pragma pack`: the token's text is the alignment now in force, or empty.
    Pack,
/// A comment, an `#if` or a macro's arguments ran from here to the end of the file.
Unclosed,
End,
}

/// `<:` is a digraph for `[`, but not in `vector<::name>`.
fn less_or_bracket(lexer: &mut Lexer<Kind>) -> Kind {
    let rest = lexer.remainder();
    if !rest.starts_with(':') || (rest.starts_with("::") && !rest.starts_with("::>")) {
        return Kind::Less;
    }
    lexer.bump(1);
    Kind::OpenBracket
}

/// The length of a literal after its opening quote. One that isn't closed ends with its line.
fn quoted_length(rest: &[u8], quote: u8) -> usize {
    let mut at = 0;
    while let Some(found) = rest.get(at..).and_then(|tail| memchr3(quote, b'\\', b'\n', tail)) {
        at += found;
        match rest[at] {
            b'\\' => at += if rest[at + 1..].starts_with(b"\r\n") { 3 } else { 2 },
            b'\n' => return at,
            _ => return at + 1,
        }
    }
    rest.len()
}

fn quoted(lexer: &mut Lexer<Kind>, quote: u8) {
    lexer.bump(quoted_length(lexer.remainder().as_bytes(), quote));
}

fn raw_string(lexer: &mut Lexer<Kind>) {
    let rest = lexer.remainder().as_bytes();
    let delimiter = rest.iter().take(17).position(|byte| b"(\" \\\n".contains(byte));
    let Some(open) = delimiter.filter(|&at| rest[at] == b'(') else {
        return quoted(lexer, b'"');
    };
    let close = [b")", &rest[..open], b"\""].concat();
    lexer.bump(memmem::find(rest, &close).map_or(rest.len(), |at| at + close.len()));
}

fn is_spliced(before_newline: &[u8]) -> bool {
    let length = before_newline.iter().rposition(|byte| !b" \t\r".contains(byte)).map_or(0, |last| last + 1);
    // In Shift JIS and GBK, a character's second byte can be that of a backslash.
    before_newline[..length]
        .strip_suffix(b"\\")
        .is_some_and(|before| !before.ends_with("\u{FFFD}".as_bytes()))
}

fn line_length(rest: &[u8]) -> usize {
    memchr_iter(b'\n', rest).find(|&at| !is_spliced(&rest[..at])).unwrap_or(rest.len())
}

fn line_comment(lexer: &mut Lexer<Kind>) {
    lexer.bump(line_length(lexer.remainder().as_bytes()));
}

fn block_comment_length(rest: &[u8]) -> usize {
    memchr_iter(b'/', rest).find(|&at| at > 0 && rest[at - 1] == b'*').map_or(rest.len(), |at| at + 1)
}

fn block_comment(lexer: &mut Lexer<Kind>) {
    lexer.bump(block_comment_length(lexer.remainder().as_bytes()));
}

/// The length of a directive after its `#`, which comments and backslashes can carry over lines.
pub(crate) fn directive_length(rest: &[u8]) -> usize {
    let mut at = 0;
    while let Some(found) = memchr3(b'\n', b'/', b'"', &rest[at..]) {
        at += found + 1;
        match (rest[at - 1], rest.get(at)) {
            (b'\n', _) if !is_spliced(&rest[..at - 1]) => return at - 1,
            (b'/', Some(b'*')) => at += 1 + block_comment_length(&rest[at + 1..]),
            (b'/', Some(b'/')) => return at + line_length(&rest[at..]),
            (b'"', next) if next != Some(&b'\'') => at += quoted_length(&rest[at..], b'"'),
            _ => {}
        }
    }
    rest.len()
}
