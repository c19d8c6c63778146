//! Operators.

use std::sync::Arc;

use weakspot_ir::BinaryOp;

use super::Parser;
use super::name::NameUse;
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::syntax::{Expr, ExprKind, Operator, Relation, TypeExpr, UnaryOp};

const SHIFT: u8 = 8;

/// With its precedence.
fn binary_operator(kind: Kind) -> Option<(Operator, u8)> {
    use Operator::{Arithmetic, Compare};
    Some(match kind {
        Kind::OrOr => (Operator::Or, 1),
        Kind::AndAnd => (Operator::And, 2),
        Kind::Pipe => (Arithmetic(BinaryOp::Or), 3),
        Kind::Caret => (Arithmetic(BinaryOp::Xor), 4),
        Kind::Amp => (Arithmetic(BinaryOp::And), 5),
        Kind::Equal => (Compare(Relation::Equal), 6),
        Kind::NotEqual => (Compare(Relation::NotEqual), 6),
        Kind::Less => (Compare(Relation::Less), 7),
        Kind::LessEqual => (Compare(Relation::LessOrEqual), 7),
        Kind::Greater => (Compare(Relation::Greater), 7),
        Kind::GreaterEqual => (Compare(Relation::GreaterOrEqual), 7),
        Kind::Shl => (Arithmetic(BinaryOp::Shl), SHIFT),
        Kind::Shr => (Arithmetic(BinaryOp::Shr), SHIFT),
        Kind::Plus => (Arithmetic(BinaryOp::Add), 9),
        Kind::Minus => (Arithmetic(BinaryOp::Sub), 9),
        Kind::Star => (Arithmetic(BinaryOp::Mul), 10),
        Kind::Slash => (Arithmetic(BinaryOp::Div), 10),
        Kind::Percent => (Arithmetic(BinaryOp::Rem), 10),
        _ => return None,
    })
}

fn assignment_operator(kind: Kind) -> Option<Option<BinaryOp>> {
    Some(Some(match kind {
        Kind::Assign => return Some(None),
        Kind::PlusAssign => BinaryOp::Add,
        Kind::MinusAssign => BinaryOp::Sub,
        Kind::StarAssign => BinaryOp::Mul,
        Kind::SlashAssign => BinaryOp::Div,
        Kind::PercentAssign => BinaryOp::Rem,
        Kind::AmpAssign => BinaryOp::And,
        Kind::PipeAssign => BinaryOp::Or,
        Kind::CaretAssign => BinaryOp::Xor,
        Kind::ShlAssign => BinaryOp::Shl,
        Kind::ShrAssign => BinaryOp::Shr,
        _ => return None,
    }))
}

fn step_operator(kind: Kind) -> BinaryOp {
    if kind == Kind::Increment { BinaryOp::Add } else { BinaryOp::Sub }
}

impl Parser<'_> {
    /// A node from the token at `start` to the last one read, made by the token at `operator`.
    pub(super) fn node(&self, kind: ExprKind, start: usize, operator: usize) -> Expr {
        Expr { kind, span: self.span_from(start), from_macro: self.token(operator).from_macro }
    }

    pub(super) fn unknown(&self, start: usize) -> Expr {
        self.node(ExprKind::Unknown, start, start)
    }

    pub(super) fn expression(&mut self) -> Option<Expr> {
        let start = self.at;
        let first = self.assignment()?;
        if self.peek() != Kind::Comma {
            return Some(first);
        }
        let mut parts = vec![first];
        while self.eat(Kind::Comma) {
            parts.push(self.assignment()?);
        }
        Some(self.node(ExprKind::Comma(parts), start, start))
    }

    pub(super) fn assignment(&mut self) -> Option<Expr> {
        self.nested(|this| {
            let start = this.at;
            let target = this.conditional()?;
            let Some(op) = assignment_operator(this.peek()) else { return Some(target) };
            let operator = this.at;
            this.at += 1;
            let value = this.initializer()?;
            if let ExprKind::Local(id) = target.kind {
                this.result.locals[id.0 as usize].is_assigned = true;
            }
            Some(this.node(ExprKind::Assign(op, Box::new([target, value])), start, operator))
        })
    }

    pub(super) fn conditional(&mut self) -> Option<Expr> {
        let start = self.at;
        let condition = self.binary(1)?;
        let operator = self.at;
        if !self.eat(Kind::Question) {
            return Some(condition);
        }
        let then = if self.peek() == Kind::Colon { None } else { Some(self.expression()?) };
        self.expect(Kind::Colon)?;
        let otherwise = self.assignment()?;
        let kind = match then {
            Some(then) => ExprKind::Conditional(Box::new([condition, then, otherwise])),
            None => ExprKind::OrElse(Box::new([condition, otherwise])),
        };
        Some(self.node(kind, start, operator))
    }

    /// An expression that a `>` ends.
    pub(super) fn shift_expression(&mut self) -> Option<Expr> {
        self.binary(SHIFT + 1)
    }

    /// The operator here and how many tokens it has: in C++, `>>` is two.
    fn operator_kind(&self) -> (Kind, usize) {
        let (token, next) = (self.token(self.at), self.token(self.at + 1));
        match token.kind {
            Kind::Greater if next.kind == Kind::Greater => (Kind::Shr, 2),
            Kind::Word if self.is_word(self.at, &["and"]) => (Kind::AndAnd, 1),
            Kind::Word if self.is_word(self.at, &["or"]) => (Kind::OrOr, 1),
            kind => (kind, 1),
        }
    }

    fn binary(&mut self, least: u8) -> Option<Expr> {
        let start = self.at;
        let mut left = self.unary()?;
        loop {
            let ((kind, length), operator) = (self.operator_kind(), self.at);
            let Some((op, precedence)) = binary_operator(kind).filter(|&(_, it)| it >= least) else {
                return Some(left);
            };
            self.at += length;
            let right = self.nested(|this| this.binary(precedence + 1))?;
            self.wrap()?;
            left = self.node(ExprKind::Binary(op, Box::new([left, right])), start, operator);
        }
    }

    pub(super) fn operand(&mut self) -> Option<Box<Expr>> {
        self.nested(Self::unary).map(Box::new)
    }

    fn unary(&mut self) -> Option<Expr> {
        let start = self.at;
        let op = match self.peek() {
            Kind::Plus => UnaryOp::Plus,
            Kind::Minus => UnaryOp::Negate,
            Kind::Tilde => UnaryOp::Complement,
            Kind::Bang => UnaryOp::Not,
            Kind::Star => UnaryOp::Dereference,
            Kind::Amp => UnaryOp::Address,
            Kind::Word if self.cpp && self.is_word(start, &["not"]) => UnaryOp::Not,
            _ => return self.other_prefix(),
        };
        self.at += 1;
        let operand = self.operand()?;
        if let (UnaryOp::Address, ExprKind::Local(id)) = (op, &operand.kind) {
            self.result.locals[id.0 as usize].address_taken = true;
        }
        Some(self.node(ExprKind::Unary(op, operand), start, start))
    }

    fn other_prefix(&mut self) -> Option<Expr> {
        let (start, kind) = (self.at, self.peek());
        let kind = match (kind, self.keyword()) {
            (Kind::Increment | Kind::Decrement, _) => {
                self.at += 1;
                ExprKind::Step { op: step_operator(kind), prefix: true, operand: self.operand()? }
            }
            // GNU's address of a label.
            (Kind::AndAnd, _) => {
                self.at += 1;
                let label = self.take_identifier()?;
                self.label_addresses.push(label);
                ExprKind::Unknown
            }
            (Kind::OpenParen, _) if self.is_cast(start) => {
                self.at += 1;
                let ty = self.type_name()?;
                self.expect(Kind::CloseParen)?;
                if self.peek() == Kind::OpenBrace {
                    let list = Box::new(self.initializer()?);
                    return self.postfix(self.node(ExprKind::Cast(ty, list), start, start), start);
                }
                ExprKind::Cast(ty, self.operand()?)
            }
            (_, Keyword::Ignored) => {
                self.at += 1;
                return self.nested(Self::unary);
            }
            (Kind::Word, Keyword::None) if self.is_cast_macro(start) => {
                self.at += 1;
                ExprKind::Cast(Arc::new(TypeExpr::Auto), self.operand()?)
            }
            (_, Keyword::Sizeof) => ExprKind::Sizeof(self.size_operand()?),
            (_, Keyword::Alignof) => ExprKind::Alignof(self.size_operand()?),
            (_, Keyword::New) => self.nested(Self::new_expression)?,
            (_, Keyword::Delete) => {
                self.at += 1;
                let array = self.eat(Kind::OpenBracket) && self.eat(Kind::CloseBracket);
                ExprKind::Delete { array, operand: self.operand()? }
            }
            (_, Keyword::Throw) => {
                self.at += 1;
                ExprKind::Throw(if self.peek() == Kind::Semicolon {
                    None
                } else {
                    Some(Box::new(self.assignment()?))
                })
            }
            (Kind::Scope, _) if matches!(self.token(start + 1).keyword, Keyword::New | Keyword::Delete) => {
                self.at += 1;
                return self.other_prefix();
            }
            _ => {
                let primary = self.primary()?;
                return self.postfix(primary, start);
            }
        };
        Some(self.node(kind, start, start))
    }

    fn size_operand(&mut self) -> Option<Box<Expr>> {
        self.at += 1;
        self.eat(Kind::Ellipsis);
        if self.peek() != Kind::OpenParen {
            return self.operand();
        }
        let start = self.at;
        if self.starts_type(start + 1) {
            self.at += 1;
            let ty = self.type_operand()?;
            return self.expect(Kind::CloseParen).map(|()| Box::new(ty));
        }
        // Never a cast: in `sizeof(name) * n`, the `*` multiplies.
        let primary = self.primary()?;
        self.postfix(primary, start).map(Box::new)
    }

    fn postfix(&mut self, mut expr: Expr, start: usize) -> Option<Expr> {
        loop {
            let (operator, kind) = (self.at, self.peek());
            let kind = match kind {
                Kind::OpenParen => ExprKind::Call(Box::new(expr), self.arguments()?),
                Kind::OpenBracket => {
                    self.at += 1;
                    let index = self.expression()?;
                    self.expect(Kind::CloseBracket)?;
                    ExprKind::Index(Box::new([expr, index]))
                }
                Kind::Dot | Kind::Arrow => self.member(expr)?,
                Kind::Increment | Kind::Decrement => {
                    self.at += 1;
                    ExprKind::Step { op: step_operator(kind), prefix: false, operand: Box::new(expr) }
                }
                _ => return Some(expr),
            };
            self.wrap()?;
            expr = self.node(kind, start, operator);
        }
    }

    fn member(&mut self, object: Expr) -> Option<ExprKind> {
        let arrow = self.peek() == Kind::Arrow;
        self.at += 1;
        if let (false, ExprKind::Local(id)) = (arrow, &object.kind) {
            self.result.locals[id.0 as usize].has_members = true;
        }
        let name = match self.token(self.at).word() {
            // A pointer to a member.
            None if self.cpp && self.eat(Kind::Star) => return self.operand().map(|_| ExprKind::Unknown),
            Some(word) if !self.cpp => {
                self.at += 1;
                word
            }
            _ => self.name(NameUse::Value)?.name,
        };
        Some(ExprKind::Member { object: Box::new(object), name, arrow })
    }

    pub(super) fn call(&mut self, callee: Expr, start: usize) -> Option<Expr> {
        let arguments = self.arguments()?;
        Some(self.node(ExprKind::Call(Box::new(callee), arguments), start, start))
    }

    /// In parentheses.
    pub(super) fn arguments(&mut self) -> Option<Vec<Expr>> {
        self.expect(Kind::OpenParen)?;
        let mut arguments = Vec::new();
        while !self.eat(Kind::CloseParen) {
            arguments.push(self.argument()?);
            self.eat(Kind::Ellipsis);
            self.at += usize::from(self.is_trailing_argument(self.at));
            (self.eat(Kind::Comma) || self.peek() == Kind::CloseParen).then_some(())?;
        }
        Some(arguments)
    }

    /// An unknown macro also takes types, operators, statements, and nothing.
    pub(super) fn argument(&mut self) -> Option<Expr> {
        let start = self.at;
        let ends = |index| matches!(self.kind(index), Kind::Comma | Kind::CloseParen);
        if ends(start) || (binary_operator(self.peek()).is_some() && ends(start + 1)) {
            self.at += usize::from(!ends(start));
            return Some(self.unknown(start));
        }
        if let Some(end) = self.statements_end() {
            return self.nested(|this| this.scoped(|this| Some(this.statement_argument(end))));
        }
        // A lone word is left to the lookup, which knows the members of classes.
        let is_lone_word = self.identifier(start).is_some() && ends(start + 1);
        if !is_lone_word && self.starts_type(start) { self.type_operand() } else { self.initializer() }
    }
}
