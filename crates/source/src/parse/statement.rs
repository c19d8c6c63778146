//! Statements.

use std::iter;
use std::sync::Arc;

use super::Parser;
use super::declarator::Naming;
use super::item::Sink;
use crate::index::Region;
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::naming::{is_annotation, is_loop_macro, mentions};
use crate::preprocess::Purpose;
use crate::syntax::{Attributes, Declaration, Expr, ExprKind, Loop, Stmt, StmtKind, UnaryOp};

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Option<Vec<Stmt>> {
        let open = self.at;
        self.expect(Kind::OpenBrace)?;
        // A header's local variables would be taken for those of the file that uses its expression.
        if self.purpose != Purpose::Scan {
            self.at = self.after_group(open);
            return Some(Vec::new());
        }
        let (end, region) = (self.closer(open), Region::Block(self.range(open)));
        let mut statements = Vec::new();
        self.scoped(|this| this.in_region(region, |this| this.statements_to(end, &mut statements)));
        self.at = self.after_group(open);
        Some(statements)
    }

    pub(super) fn statements_to(&mut self, end: usize, statements: &mut Vec<Stmt>) {
        while self.at < end {
            self.block_item(end, statements);
        }
        self.take_asides(statements);
    }

    /// Adds a statement, or what stands for one that isn't understood.
    fn block_item(&mut self, end: usize, statements: &mut Vec<Stmt>) {
        self.take_asides(statements);
        let start = self.at;
        let mut locals = Vec::new();
        let is_declaration = matches!(self.keyword(), Keyword::Using | Keyword::StaticAssert)
            || self.starts_declaration(start);
        let understood = if is_declaration {
            let understood = self.nested(|this| this.declaration(&mut Sink::Locals(&mut locals)));
            statements.push(Stmt { kind: StmtKind::Declarations(locals), span: self.span_from(start) });
            understood
        } else {
            self.nested(Self::statement).map(|statement| statements.push(statement))
        };
        if understood.is_none() || self.at == start {
            self.recover(start, end);
            let kind = StmtKind::Skipped(self.locals_in(start..self.at));
            statements.push(Stmt { kind, span: self.span_from(start) });
        }
    }

    /// Where the argument here ends, if it is made of statements.
    pub(super) fn statements_end(&self) -> Option<usize> {
        (self.purpose == Purpose::Scan).then_some(())?;
        let mut index = self.at;
        let mut found =
            matches!(self.keyword(), Keyword::Goto | Keyword::Return | Keyword::Break | Keyword::Continue)
                || (self.peek() == Kind::OpenBrace
                    && self.kind_before(self.closer(index)) == Kind::Semicolon);
        loop {
            match self.kind(index) {
                Kind::Comma | Kind::CloseParen => return found.then_some(index),
                Kind::CloseBrace | Kind::End => return None,
                kind => found |= kind == Kind::Semicolon,
            }
            index = self.step_over(index);
        }
    }

    /// In `CHECK(x, goto fail)`, the macro may or may not run the statements.
    pub(super) fn statement_argument(&mut self, end: usize) -> Expr {
        let (start, mut statements) = (self.at, Vec::new());
        self.statements_to(end, &mut statements);
        let span = self.span_from(start);
        let arm = (self.unknown(start), Stmt { kind: StmtKind::Block(statements), span });
        self.node(ExprKind::Block(vec![Stmt { kind: StmtKind::If(vec![arm], None), span }]), start, start)
    }

    /// The statement that an `if` or a loop governs, with any labels before it.
    fn body(&mut self) -> Option<Stmt> {
        let (start, mut statements) = (self.at, Vec::new());
        let is_label =
            |it: &Stmt| matches!(it.kind, StmtKind::Label(_) | StmtKind::Case(..) | StmtKind::Default);
        while statements.last().is_none_or(is_label) {
            (!matches!(self.peek(), Kind::CloseBrace | Kind::BranchEnd | Kind::End)).then_some(())?;
            self.scoped(|this| this.block_item(this.block_end(), &mut statements));
        }
        Some(match <[Stmt; 1]>::try_from(statements) {
            Ok([only]) => only,
            Err(statements) => Stmt { kind: StmtKind::Block(statements), span: self.span_from(start) },
        })
    }

    pub(super) fn statement(&mut self) -> Option<Stmt> {
        let start = self.at;
        let keyword = self.keyword();
        let kind = match keyword {
            Keyword::If => self.scoped(Self::if_chain)?,
            Keyword::For => self.scoped(Self::for_loop)?,
            Keyword::While => self.scoped(Self::while_loop)?,
            Keyword::Do => self.do_loop()?,
            Keyword::Switch => {
                self.at += 1;
                self.scoped(|this| Some(StmtKind::Switch(this.condition()?, Box::new(this.body()?))))?
            }
            Keyword::Case | Keyword::Default => self.case()?,
            Keyword::Break | Keyword::Continue | Keyword::Goto | Keyword::Return => self.jump(keyword)?,
            Keyword::Try => self.try_block()?,
            Keyword::Asm => self.assembly(),
            // It follows an unknown macro that held the `if`.
            Keyword::Else => {
                self.at += 1;
                StmtKind::If(vec![(self.unknown(start), self.body()?)], None)
            }
            // SDCC's `__critical { ... }`.
            Keyword::Ignored if self.kind(start + 1) == Kind::OpenBrace => {
                self.at += 1;
                StmtKind::Block(self.block()?)
            }
            _ if self.peek() == Kind::OpenBrace => StmtKind::Block(self.block()?),
            _ if self.eat(Kind::Semicolon) => StmtKind::Block(Vec::new()),
            _ if self.at_standard_attribute() && self.attribute(&mut Attributes::default()) => {
                StmtKind::Block(Vec::new())
            }
            Keyword::None if self.peek() == Kind::Word && self.kind(start + 1) == Kind::Colon => {
                self.at += 2;
                StmtKind::Label(self.identifier(start)?)
            }
            _ => self.expression_statement()?,
        };
        Some(Stmt { kind, span: self.span_from(start) })
    }

    fn expression_statement(&mut self) -> Option<StmtKind> {
        let start = self.at;
        let Some(word) = self.identifier(start) else { return self.plain_expression() };
        let after = self.after_parentheses(start + 1);
        let follower = self.kind(after);
        let is_macro = match follower {
            Kind::OpenBrace => after > start + 1 || !self.cpp || is_annotation(&word),
            Kind::Word | Kind::CloseBrace => true,
            Kind::Star | Kind::OpenParen | Kind::Increment => {
                after > start + 1 && self.starts_line(after) && (is_annotation(&word) || is_loop_macro(&word))
            }
            _ => false,
        };
        if !is_macro {
            return self.plain_expression();
        }
        self.at += 1;
        let mut usage = self.node(ExprKind::Name(self.path(word)), start, start);
        if after > start + 1 {
            usage = self.call(usage, start)?;
        }
        let governs = follower == Kind::OpenBrace
            || (follower != Kind::CloseBrace
                && after > start + 1
                && is_loop_macro(&word)
                && !mentions(&word, &["end"]));
        Some(if governs {
            StmtKind::MacroLoop(usage, Box::new(self.body()?))
        } else {
            StmtKind::Expression(usage)
        })
    }

    fn plain_expression(&mut self) -> Option<StmtKind> {
        let expression = self.expression()?;
        self.expect(Kind::Semicolon).map(|()| StmtKind::Expression(expression))
    }

    /// In parentheses.
    fn condition(&mut self) -> Option<Expr> {
        let start = self.at;
        if self.identifier(start).is_some() {
            // `if MACRO(x)`, whose expansion brings the parentheses.
            let callee = self.primary()?;
            return if self.peek() == Kind::OpenParen { self.call(callee, start) } else { Some(callee) };
        }
        self.expect(Kind::OpenParen)?;
        let mut statements = Vec::new();
        if self.cpp && self.has_clause(start) {
            self.block_item(self.closer(start), &mut statements);
        }
        let first = self.at;
        let condition = if self.starts_condition_declaration(first) {
            let specifiers = self.specifiers(true)?;
            let mut declaration = self.declarator(&specifiers, Naming::Named)?;
            let id = self.declare_local(declaration.name);
            self.expect(Kind::Assign)?;
            declaration.initializer = Some(self.initializer()?.into());
            statements.push(Stmt {
                kind: StmtKind::Declarations(vec![(id, declaration)]),
                span: self.span_from(first),
            });
            self.node(ExprKind::Local(id), first, first)
        } else {
            self.expression()?
        };
        self.expect(Kind::CloseParen)?;
        if statements.is_empty() {
            let is_test = matches!(condition.kind, ExprKind::Binary(..) | ExprKind::Unary(UnaryOp::Not, _));
            let from_macro = if is_test { condition.from_macro } else { self.token(start).from_macro };
            return Some(Expr { from_macro, ..condition });
        }
        Some(self.node(ExprKind::Declaring(statements, Box::new(condition)), start, start))
    }

    /// Whether a semicolon stands directly inside the parentheses.
    fn has_clause(&self, open: usize) -> bool {
        let inside = iter::successors(Some(open + 1), |&index| Some(self.step_over(index)));
        inside.take_while(|&index| index < self.closer(open)).any(|index| self.kind(index) == Kind::Semicolon)
    }

    fn if_chain(&mut self) -> Option<StmtKind> {
        let mut arms = Vec::new();
        while self.eat_keyword(Keyword::If) {
            self.eat_keyword(Keyword::Constexpr);
            let (start, end) = (self.at, self.after_parentheses(self.at));
            let condition = match self.nested(Self::condition) {
                Some(condition) => condition,
                None if end > start => self.skipped_expression(start, end),
                None => return None,
            };
            self.attribute(&mut Attributes::default());
            arms.push((condition, self.body()?));
            if !self.eat_keyword(Keyword::Else) {
                return Some(StmtKind::If(arms, None));
            }
        }
        Some(StmtKind::If(arms, Some(Box::new(self.body()?))))
    }

    /// Stands for a condition that isn't understood, so that what it governs is still read.
    fn skipped_expression(&mut self, start: usize, end: usize) -> Expr {
        self.at = end;
        let skipped =
            Stmt { kind: StmtKind::Skipped(self.locals_in(start..end)), span: self.span_from(start) };
        self.node(ExprKind::Block(vec![skipped]), start, start)
    }

    fn while_loop(&mut self) -> Option<StmtKind> {
        self.at += 1;
        let condition = Some(self.condition()?);
        Some(StmtKind::Loop(Box::new(Loop { condition, step: None, body: self.body()? })))
    }

    fn do_loop(&mut self) -> Option<StmtKind> {
        self.at += 1;
        let body = Box::new(self.body()?);
        self.eat_keyword(Keyword::While).then_some(())?;
        let condition = self.condition()?;
        self.eat(Kind::Semicolon);
        Some(StmtKind::Do(body, condition))
    }

    fn for_loop(&mut self) -> Option<StmtKind> {
        let (start, open) = (self.at, self.at + 1);
        self.at += 1;
        self.expect(Kind::OpenParen)?;
        if !self.has_clause(open) {
            return self.for_each();
        }
        let mut statements = Vec::new();
        self.block_item(self.closer(open), &mut statements);
        let mut clause = |end| {
            let expression = if self.peek() == end { None } else { Some(self.expression()?) };
            self.expect(end).map(|()| expression)
        };
        let (condition, step) = (clause(Kind::Semicolon)?, clause(Kind::CloseParen)?);
        let kind = StmtKind::Loop(Box::new(Loop { condition, step, body: self.body()? }));
        statements.push(Stmt { kind, span: self.span_from(start) });
        Some(StmtKind::Block(statements))
    }

    fn for_each(&mut self) -> Option<StmtKind> {
        let specifiers = self.specifiers(true)?;
        let declaration = self.declarator(&specifiers, Naming::Optional)?;
        self.expect(Kind::Colon)?;
        let range = self.initializer()?;
        self.expect(Kind::CloseParen)?;
        let id = self.declare_local(declaration.name);
        Some(StmtKind::ForEach(Box::new((id, declaration, range, self.body()?))))
    }

    fn case(&mut self) -> Option<StmtKind> {
        let kind = if self.eat_keyword(Keyword::Default) {
            StmtKind::Default
        } else {
            self.at += 1;
            let first = self.nested(Self::conditional)?;
            let last =
                if self.eat(Kind::Ellipsis) { Some(Box::new(self.nested(Self::conditional)?)) } else { None };
            StmtKind::Case(first, last)
        };
        self.expect(Kind::Colon).map(|()| kind)
    }

    /// As a macro's argument, it ends with that argument.
    fn jump(&mut self, keyword: Keyword) -> Option<StmtKind> {
        self.at += 1;
        let is_end =
            |kind| matches!(kind, Kind::Semicolon | Kind::CloseParen | Kind::Comma | Kind::CloseBrace);
        let start = self.at;
        let kind = match keyword {
            Keyword::Break => StmtKind::Break,
            Keyword::Continue => StmtKind::Continue,
            Keyword::Goto if self.peek() == Kind::Star => {
                self.at += 1;
                StmtKind::ComputedGoto(self.expression()?)
            }
            Keyword::Goto => StmtKind::Goto(self.take_identifier()?),
            _ if is_end(self.peek()) => StmtKind::Return(None),
            _ => {
                let value =
                    if self.peek() == Kind::OpenBrace { self.initializer() } else { self.expression() };
                // Even when its value isn't understood, control must not seem to pass it.
                let Some(value) = value.filter(|_| is_end(self.peek())) else {
                    self.recover(start, self.block_end());
                    return Some(StmtKind::Return(Some(self.skipped_expression(start, self.at))));
                };
                StmtKind::Return(Some(value))
            }
        };
        (self.eat(Kind::Semicolon) || is_end(self.peek())).then_some(kind)
    }

    fn block_end(&self) -> usize {
        match &self.region {
            Region::Block(range) => range.end as usize,
            _ => self.tokens.len() - 1,
        }
    }

    fn try_block(&mut self) -> Option<StmtKind> {
        self.at += 1;
        let named = self.locals_in(self.at..self.closer(self.at));
        let (body, mut handlers) = (self.block()?, Vec::new());
        while self.keyword() == Keyword::Catch && self.kind(self.at + 1) == Kind::OpenParen {
            let start = self.at;
            self.at += 1;
            let (parameters, _) = self.parameter_list();
            let statements = self.scoped(|this| {
                let unknown = Arc::new(this.unknown(start));
                let declare = |it: Declaration| {
                    (this.declare_local(it.name), Declaration { initializer: Some(unknown.clone()), ..it })
                };
                let kind = StmtKind::Declarations(parameters.into_iter().map(declare).collect());
                Some(vec![Stmt { kind, span: this.span_from(start) }, this.body()?])
            })?;
            handlers.push(Stmt { kind: StmtKind::Block(statements), span: self.span_from(start) });
        }
        Some(StmtKind::Try { body, named, handlers })
    }

    /// GNU's `asm (...)`, Microsoft's and Keil's `__asm { ... }`, and SDCC's `__asm ... __endasm`.
    fn assembly(&mut self) -> StmtKind {
        let start = self.at;
        self.at += 1;
        while matches!(self.keyword(), Keyword::Volatile | Keyword::Goto | Keyword::Inline) {
            self.at += 1;
        }
        if matches!(self.peek(), Kind::OpenParen | Kind::OpenBrace) {
            self.at = self.after_group(self.at);
        } else {
            let is_sdcc = self.starts_line(self.at);
            while !matches!(self.peek(), Kind::CloseBrace | Kind::End)
                && (is_sdcc || !self.starts_line(self.at))
            {
                self.at += 1;
                if self.is_word(self.at - 1, &["__endasm", "_endasm"]) {
                    break;
                }
            }
        }
        self.eat(Kind::Semicolon);
        StmtKind::Assembly(self.locals_in(start..self.at))
    }
}
