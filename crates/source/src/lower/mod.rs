//! From the syntax tree to the intermediate form. Names and types are resolved as they are met. A constant
//! expression, the operand of `sizeof` and a global's initialiser go through the same code, with output muted.

mod access;
mod builder;
mod call;
mod class;
mod closure;
mod condition;
mod convert;
mod declaration;
mod expression;
mod function;
mod image;
mod initializer;
mod intrinsic;
mod jump;
mod layout;
mod library;
mod lifetime;
mod lookup;
mod operator;
mod overload;
mod resolve;
mod size;
mod statement;
mod switch;
mod symbols;
mod types;
mod undeclared;

use std::cell::RefCell;

use bumpalo::Bump;
use rustc_hash::FxHashMap;
use weakspot_ir::{Name, Origin, Unit};

use self::builder::Builder;
use self::function::Frame;
use self::layout::Layout;
use self::types::Ty;
use crate::headers::View;
use crate::lines::Lines;
use crate::parse::Parsed;
use crate::preprocess::{Macros, Preprocessor, Purpose};
use crate::syntax::{Declaration, Enum, Record, TypeExpr};
use crate::token::Span;
use crate::{Error, Lowered, Options, Target};

/// How deep lowering may recurse, through expressions and the declarations that they lead to.
const MAX_DEPTH: u32 = 2 * crate::parse::MAX_DEPTH as u32;

/// Real files take about one step for each token.
const STEPS_PER_TOKEN: usize = 32;
const STEPS_FOR_HEADERS: usize = 1 << 20;

pub struct File<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub parsed: Parsed,
    pub view: View<'a>,
    pub options: &'a Options,
    /// Those that it ended with.
    pub macros: RefCell<Macros>,
    pub target: Target,
    pub cpp: bool,
    pub token_count: usize,
}

struct Lowerer<'a> {
    file: &'a File<'a>,
    arena: &'a Bump,
    lines: &'a Lines,
    code: Builder<'a>,
    frame: Frame<'a>,
    symbols: symbols::Symbols<'a>,
    // What has been resolved, by the address of its syntax.
    types: FxHashMap<*const TypeExpr, Ty<'a>>,
    layouts: FxHashMap<*const Record, &'a Layout<'a>>,
    enumerators: FxHashMap<*const Enum, Vec<Option<i64>>>,
    globals: FxHashMap<*const Declaration, symbols::Global<'a>>,
    depth: u32,
    steps_left: usize,
}

impl File<'_> {
    /// The value, in this file, of a header's macro that was left unexpanded.
    fn integer_macro(&self, name: Name) -> Option<i64> {
        self.view.has_macro(name).then_some(())?;
        Preprocessor::new("", &[], &self.view, self.options, Purpose::Scan, self.cpp)
            .integer(&mut self.macros.borrow_mut(), name)
    }

    pub fn lower(&self) -> Result<Lowered, Error> {
        let (arena, lines) = (Bump::new(), Lines::new(self.text));
        let mut lowerer = Lowerer {
            file: self,
            arena: &arena,
            lines: &lines,
            code: Builder::new(&lines),
            frame: Frame::default(),
            symbols: Default::default(),
            types: Default::default(),
            layouts: Default::default(),
            enumerators: Default::default(),
            globals: Default::default(),
            depth: 0,
            steps_left: STEPS_FOR_HEADERS + STEPS_PER_TOKEN * self.token_count,
        };
        let (mut functions, mut texts) = (Vec::new(), Vec::new());
        for (definition, index) in self.parsed.definitions.iter().zip(0..) {
            let (function, text) = lowerer.function(definition, index);
            lowerer.check_steps(definition.span)?;
            functions.push(function);
            texts.push(text);
        }
        for (declaration, branch) in &self.parsed.globals {
            lowerer.define_global(declaration, *branch);
            lowerer.check_steps(declaration.span)?;
        }
        let unit = Unit {
            path: self.path.into(),
            origin: Origin::Source,
            pointer_bits: self.target.pointer_bits,
            width_is_assumed: self.target.is_assumed,
            big_endian: self.target.big_endian,
            symbols: lowerer.finish_symbols(),
            functions,
        };
        let mut unread_lines: Vec<_> = self.parsed.unread.iter().map(|span| lines.line(span.start)).collect();
        unread_lines.sort_unstable();
        unread_lines.dedup();
        Ok(Lowered { unit, functions: texts, unread_lines })
    }
}

impl Lowerer<'_> {
    fn check_steps(&self, span: Span) -> Result<(), Error> {
        if self.steps_left == 0 {
            Err(Error::TooIntricate { line: self.lines.line(span.start) })
        } else {
            Ok(())
        }
    }

    /// Takes a step down, unless that passes a limit.
    fn descend<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            return None;
        }
        self.steps_left = self.steps_left.checked_sub(1)?;
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        Some(result)
    }

    /// Lowers, as if it stood at `span`, an expression that is written elsewhere and perhaps in a header.
    fn borrowed<T>(&mut self, span: Span, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.code.pin(span);
        let result = step(self);
        self.code.unpin(outer);
        result
    }

    /// Runs a step for its types and constants only.
    fn muted<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.code.set_mode(builder::Mode::Muted);
        let result = step(self);
        self.code.set_mode(outer);
        result
    }
}
