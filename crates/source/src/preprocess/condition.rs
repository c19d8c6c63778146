//! The value of an `#if`.
//!
//! A macro that nothing defines is undefined, as for a compiler. But a build may set it, so where setting it
//! only adds code, or where it names a feature and a header is missing, a scan takes it as set. Either way the
//! rest of the file is read in the same configuration.

use std::mem;

use weakspot_ir::{Name, Type};

use super::directive::split_word;
use super::{Macros, Preprocessor, Purpose};
use crate::arithmetic;
use crate::lexer::Kind;
use crate::naming::{is_capitals, is_feature};
use crate::parse::parse_condition;
use crate::syntax::{Expr, ExprKind, Operator, UnaryOp};
use crate::token::{Span, Token, scan_span};

impl Preprocessor<'_> {
    pub(super) fn decide(&mut self, test: &str, rest: Span) -> bool {
        let tokens = if test == "if" {
            self.expand_condition(&scan_span(self.source, rest))
        } else {
            let name = Token::spelled(Kind::Word, split_word(rest.of(self.source)).0, rest);
            let not = (test == "ifndef").then(|| Token::new(Kind::Bang, rest));
            not.into_iter().chain([self.defined(name)]).collect()
        };
        let is_open = |name: &Name| !self.assumed.contains_key(name) && self.build_may_set(*name);
        let mut open: Vec<Name> = tokens.iter().filter_map(Token::word).filter(is_open).collect();
        let Some(condition) = parse_condition(self.source, tokens) else { return false };
        if open.is_empty() || !self.can_look_ahead() {
            return self.evaluate(&condition, false) != 0;
        }
        let branch = self.examine_branch();
        let gives_default = branch.has_define
            && !branch.has_code
            && (test == "ifndef" || rest.of(self.source).contains("!defined"));
        if self.view.lacks_include() && !gives_default {
            self.assumed.extend(open.extract_if(.., |name| is_feature(name)).map(|name| (name, true)));
        }
        let holds = self.evaluate(&condition, false) != 0;
        let set = !holds
            && self.purpose == Purpose::Scan
            && (branch.has_code || branch.has_include)
            && !(branch.has_alternative || branch.has_error)
            && self.evaluate(&condition, true) != 0;
        if !set && (branch.has_define || branch.has_alternative) {
            self.result.taken_as_undefined.extend(&open);
        }
        self.assumed.extend(open.into_iter().map(|name| (name, set)));
        holds || set
    }

    /// The integer that a macro stands for, given the macros that a file ended with.
    pub fn integer(mut self, macros: &mut Macros, name: Name) -> Option<i64> {
        mem::swap(&mut self.result.macros, macros);
        let tokens = self.expand_condition(&[Token::spelled(Kind::Word, &name, Span::default())]);
        mem::swap(&mut self.result.macros, macros);
        tokens.iter().all(|token| token.kind != Kind::Word).then_some(())?;
        Some(self.evaluate(&parse_condition(self.source, tokens)?, false))
    }

    /// What `defined name` becomes: 1, or the name itself to stand for whether it is assumed to be set.
    pub(super) fn defined(&self, name: Token) -> Token {
        match name.word() {
            Some(word) if self.is_defined(word) => Token::spelled(Kind::Number, "1", name.span),
            _ => Token { inert: true, ..name },
        }
    }

    /// Names of compilers and systems start with `_` or aren't in capitals, like the `notdef` of dead code.
    fn build_may_set(&self, name: Name) -> bool {
        is_capitals(&name)
            && !name.starts_with('_')
            && !matches!(name.as_str(), "WIN32" | "WIN64" | "VMS" | "MSDOS" | "NDEBUG" | "NOTDEF" | "UNUSED")
            && !self.result.macros.contains_key(&name)
            && !self.view.takes_as_undefined(name)
    }

    fn evaluate(&self, expr: &Expr, open_are_set: bool) -> i64 {
        let value = |expr| self.evaluate(expr, open_are_set);
        match &expr.kind {
            ExprKind::Integer(integer) => integer.value as i64,
            ExprKind::Character(code, _) => (*code).into(),
            ExprKind::Name(path) => match (path.name.as_str(), self.assumed.get(&path.name)) {
                ("true", _) => 1,
                ("__cplusplus", _) if self.cpp => 201_703,
                (_, Some(&set)) => set.into(),
                _ => (open_are_set && self.build_may_set(path.name)).into(),
            },
            // An unknown macro such as `IS_ENABLED(NAME)`.
            ExprKind::Call(_, arguments) => match &arguments[..] {
                [only @ Expr { kind: ExprKind::Name(_), .. }] => value(only),
                _ => 0,
            },
            ExprKind::Unary(UnaryOp::Not, operand) => (value(operand) == 0).into(),
            ExprKind::Unary(UnaryOp::Negate, operand) => value(operand).wrapping_neg(),
            ExprKind::Unary(UnaryOp::Complement, operand) => !value(operand),
            ExprKind::Unary(_, operand) => value(operand),
            ExprKind::Conditional(parts) => value(&parts[if value(&parts[0]) != 0 { 1 } else { 2 }]),
            ExprKind::Binary(operator, sides) => {
                let (left, right) = (value(&sides[0]), value(&sides[1]));
                let unsigned =
                    sides.iter().any(|side| matches!(side.kind, ExprKind::Integer(it) if it.unsigned));
                let ty = if unsigned { Type::unsigned(64) } else { Type::signed(64) };
                match *operator {
                    Operator::And => (left != 0 && right != 0).into(),
                    Operator::Or => (left != 0 || right != 0).into(),
                    Operator::Compare(relation) => arithmetic::compare(relation, ty, left, right).into(),
                    Operator::Arithmetic(op) => arithmetic::fold(op, ty, left, right).unwrap_or(0),
                }
            }
            _ => 0,
        }
    }
}
