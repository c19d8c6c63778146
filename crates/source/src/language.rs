//! Telling C++ from C by its content, for headers and for functions that come without a file.

use crate::FileKind;
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::preprocess::includes;
use crate::token::Token;

pub fn is_cpp(path: &str, text: &str, tokens: &[Token]) -> bool {
    match FileKind::of(path) {
        Some(FileKind::Cpp) => true,
        // It is a whole file, so its name can be trusted.
        Some(FileKind::C) if includes(text, tokens).next().is_some() => false,
        _ => looks_like_cpp(tokens),
    }
}

pub fn looks_like_cpp(tokens: &[Token]) -> bool {
    starts_with_method(tokens) || tokens.array_windows().any(is_cpp_only)
}

fn is_cpp_only([first, second, third]: &[Token; 3]) -> bool {
    let kinds = (second.kind, third.kind);
    match first.keyword {
        Keyword::Class => matches!(kinds, (Kind::Word, Kind::OpenBrace | Kind::Colon)),
        Keyword::Struct => kinds == (Kind::Word, Kind::Colon),
        Keyword::Operator => {
            matches!(kinds, (Kind::Increment | Kind::Decrement | Kind::Shl, Kind::OpenParen))
        }
        Keyword::Namespace => matches!(kinds, (Kind::Word, Kind::OpenBrace | Kind::Semicolon)),
        Keyword::Template | Keyword::Cast => kinds == (Kind::Less, Kind::Word),
        Keyword::Delete => kinds == (Kind::OpenBracket, Kind::CloseBracket),
        Keyword::Constexpr | Keyword::Virtual => kinds == (Kind::Word, Kind::Word),
        _ if second.keyword == Keyword::New => {
            third.kind == Kind::Word && (first.kind == Kind::Assign || first.keyword == Keyword::Return)
        }
        // C has `[[gnu::cold]]` too.
        Keyword::None if matches!(kinds, (Kind::Scope, Kind::Word | Kind::Tilde)) => {
            first.word().is_some_and(|it| it != "gnu")
        }
        _ => false,
    }
}

/// Whether the text starts with a function whose head only C++ allows.
fn starts_with_method(tokens: &[Token]) -> bool {
    let end = tokens.iter().position(|token| matches!(token.kind, Kind::OpenBrace | Kind::Semicolon));
    let head = end.filter(|&end| tokens[end].kind == Kind::OpenBrace).map_or(&[][..], |end| &tokens[..end]);
    let is_variable = head.last().is_some_and(|token| token.kind == Kind::Assign);
    head.array_windows().any(|[first, second]| match first.kind {
        Kind::CloseParen => {
            second.kind == Kind::Colon
                || second.keyword == Keyword::Const && head.last().is_some_and(|it| it.kind == Kind::Word)
                || second.word().is_some_and(|it| it == "override")
        }
        Kind::Tilde | Kind::Amp => second.kind == Kind::Word && !is_variable,
        _ => {
            matches!(first.keyword, Keyword::Operator | Keyword::IgnoredInCpp | Keyword::Virtual)
                && !matches!(second.kind, Kind::Comma | Kind::CloseParen)
        }
    })
}
