//! Expands the macros that are known and chooses among `#if` branches. It never reads an included file: what
//! that defines comes from the [`View`].

mod aside;
mod branch;
mod condition;
mod directive;
mod expand;
mod macros;

use std::sync::Arc;

pub use aside::Aside;
pub use directive::{Include, includes, split_word};
pub use expand::MAX_NESTING;
pub use macros::Macro;
use ustr::{UstrMap, UstrSet};
use weakspot_ir::Name;

use crate::headers::View;
use crate::includes::HeaderId;
use crate::keyword::Keyword;
use crate::lexer::Kind;
use crate::token::{Span, Token};
use crate::{Error, Options};

/// The most tokens that macros may add to one file.
pub const MAX_EXPANSION: usize = 8 << 20;

/// The file's own macros. `None` is what `#undef` leaves.
pub type Macros = UstrMap<Option<Arc<Macro>>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Only a header's macros are wanted.
    Macros,
    /// A header's declarations are wanted.
    Declarations,
    /// The file is scanned, so as much of its code as can be is kept.
    Scan,
}

#[derive(Default)]
pub struct Preprocessed {
    pub tokens: Vec<Token>,
    pub asides: Vec<Aside>,
    pub macros: Macros,
    /// The headers that the chosen branches include.
    pub included: Vec<HeaderId>,
    /// Undefined macros whose absence chose a definition.
    pub taken_as_undefined: UstrSet,
}

impl From<Vec<Token>> for Preprocessed {
    fn from(tokens: Vec<Token>) -> Preprocessed {
        Preprocessed { tokens, ..Preprocessed::default() }
    }
}

pub struct Preprocessor<'a> {
    source: &'a str,
    input: &'a [Token],
    next: usize,
    view: &'a View<'a>,
    options: &'a Options,
    purpose: Purpose,
    cpp: bool,
    result: Preprocessed,
    /// Whether each macro that nothing defines was taken as set, so that a file has one configuration.
    assumed: UstrMap<bool>,
    groups: Vec<branch::Group>,
    open_asides: usize,
    /// The names in the `#if`s that have ended since the outermost brace opened.
    conditional_names: UstrSet,
    /// What to put back at the end of a branch that wasn't chosen.
    replaced: Vec<(Name, Option<Option<Arc<Macro>>>)>,
    /// The options that have shaped declarations, each with the macros that it chose.
    chosen_by: UstrMap<Vec<Name>>,
    /// The file's macros, in the order of their first definitions.
    defined: Vec<Name>,
    packs: Vec<Option<Name>>,
    /// How many braces are open, other than those of namespaces and `extern "C"`.
    depth: usize,
    expansion: expand::State,
}

impl<'a> Preprocessor<'a> {
    pub fn new(
        source: &'a str,
        input: &'a [Token],
        view: &'a View<'a>,
        options: &'a Options,
        purpose: Purpose,
        cpp: bool,
    ) -> Self {
        let mut result = Preprocessed::default();
        for define in &options.defines {
            let (name, rest) = directive::split_word(define);
            let text = if rest.contains('=') { rest.replacen('=', " ", 1) } else { format!("{rest} 1") };
            result.macros.insert(name.into(), Some(Arc::new(Macro::new(&text, false))));
        }
        Preprocessor {
            source,
            input,
            next: 0,
            view,
            options,
            purpose,
            cpp,
            result,
            assumed: UstrMap::default(),
            groups: Vec::new(),
            open_asides: 0,
            conditional_names: UstrSet::default(),
            replaced: Vec::new(),
            chosen_by: UstrMap::default(),
            defined: Vec::new(),
            packs: vec![None],
            depth: 0,
            expansion: expand::State::default(),
        }
    }

    pub fn run(mut self) -> Result<Preprocessed, Error> {
        if self.purpose != Purpose::Macros {
            self.result.tokens.reserve(self.input.len() + self.input.len() / 4);
        }
        while let Some(token) = self.next_expanded() {
            self.emit(token);
        }
        match self.expansion.overflowed_at {
            Some(span) => {
                Err(Error::TooMuchExpansion { line: crate::Lines::new(self.source).line(span.start) })
            }
            None => Ok(self.result),
        }
    }

    /// The file's next token, after any directives.
    fn next_from_file(&mut self) -> Option<Token> {
        loop {
            let token = *self.input.get(self.next)?;
            self.next += 1;
            if token.kind == Kind::Directive {
                self.directive(token.span);
            } else if self.purpose != Purpose::Macros {
                return Some(token);
            }
        }
    }

    fn emit(&mut self, token: Token) {
        match token.kind {
            Kind::OpenBrace if self.depth > 0 || !self.opens_namespace() => self.depth += 1,
            Kind::CloseBrace => {
                self.depth = self.depth.saturating_sub(1);
                if self.depth == 0 && !self.conditional_names.is_empty() {
                    self.conditional_names = UstrSet::default();
                }
            }
            // The parser joins the halves again where they don't close two templates.
            Kind::Shr if self.cpp => {
                let half = Token { kind: Kind::Greater, ..token };
                return self.result.tokens.extend([half, Token { after_space: false, ..half }]);
            }
            _ => {}
        }
        self.result.tokens.push(token);
    }

    fn opens_namespace(&self) -> bool {
        let before = &self.result.tokens;
        let mut name = before.iter().rev().take_while(|it| matches!(it.kind, Kind::Word | Kind::Scope));
        before.last().is_some_and(|token| token.kind == Kind::String)
            || (self.cpp && name.any(|token| token.keyword == Keyword::Namespace))
    }

    fn mark(&mut self, kind: Kind, span: Span) {
        self.result.tokens.push(Token::new(kind, span));
    }

    fn set_macro(&mut self, name: Name, definition: Option<Arc<Macro>>) {
        let before = self.result.macros.insert(name, definition);
        if self.groups.last().is_some_and(|group| group.inside_unchosen) {
            self.replaced.push((name, before));
        }
    }

    fn find_macro(&self, name: Name) -> Option<Arc<Macro>> {
        match self.result.macros.get(&name) {
            Some(own) => own.clone(),
            None => self
                .view
                .find_macro(name, &self.options.target)
                .or_else(|| self.view.find_macro_elsewhere(name).filter(|it| self.can_borrow(it))),
        }
    }

    /// Whether a macro from a header that isn't included can be expanded without capturing a name that is
    /// declared here. Numbers wait for lowering, which tries declarations first.
    fn can_borrow(&self, definition: &Macro) -> bool {
        let body = definition.body();
        let is_harmless = |first: &Token| first.keyword != Keyword::None || first.kind == Kind::String;
        self.expansion.in_condition
            || if body.parameters.is_some() {
                self.depth > 0
            } else {
                body.tokens.first().is_some_and(is_harmless)
            }
    }

    fn is_defined(&self, name: Name) -> bool {
        self.result.macros.get(&name).map_or_else(|| self.view.defines(name), Option::is_some)
    }
}
