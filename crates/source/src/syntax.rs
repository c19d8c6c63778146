//! The syntax tree. The parser binds local variables; every other name is looked up when it is lowered.

use std::ops::Range;
use std::sync::Arc;

use ustr::UstrMap;
use weakspot_ir::{BinaryOp, Name};

use crate::literal::{Encoding, Integer};
use crate::token::Span;

/// An index into the file's [`Local`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalId(pub u32);

#[derive(Clone, Copy, Debug, Default)]
pub struct Local {
    pub name: Option<Name>,
    pub address_taken: bool,
    pub is_assigned: bool,
    /// A `.` follows it somewhere, so it is a struct even if its type is undeclared.
    pub has_members: bool,
}

/// A name as it is used.
#[derive(Clone, Debug)]
pub struct Path {
    /// What stands before the last `::`, without template arguments.
    pub qualifier: Option<Name>,
    pub name: Name,
    pub template_arguments: Option<Arc<Vec<Expr>>>,
    /// The namespace or class that it is used in.
    pub within: Option<Name>,
    /// Its index among the file's tokens, or `u32::MAX` in a header.
    pub position: u32,
}

pub type TypeRef = Arc<TypeExpr>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntegerSize {
    Char,
    Short,
    Int,
    Long,
    LongLong,
    Pointer,
    Bits(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatSize {
    Float,
    Double,
    LongDouble,
}

#[derive(Debug)]
pub enum TypeExpr {
    Void,
    Bool,
    /// `signed` is `None` when neither `signed` nor `unsigned` is written.
    Integer {
        size: IntegerSize,
        signed: Option<bool>,
    },
    Float(FloatSize),
    Named(Path),
    /// `struct name`, `union name` or `class name`, without a body.
    RecordTag(Path),
    EnumTag(Path),
    Record(Arc<Record>),
    Enum(Arc<Enum>),
    Typeof(Expr),
    Auto,
    /// A template's parameter, or a macro that makes a type.
    Opaque(Name),
    Qualified {
        constant: bool,
        volatile: bool,
        inner: TypeRef,
    },
    Pointer(TypeRef),
    Reference(TypeRef),
    Array(TypeRef, Option<Expr>),
    Function(Signature),
}

#[derive(Debug)]
pub struct Signature {
    pub returns: TypeRef,
    pub parameters: Vec<Declaration>,
    pub variadic: bool,
}

#[derive(Debug)]
pub struct Record {
    /// With its namespaces and outer classes.
    pub full_name: Option<Name>,
    pub is_union: bool,
    pub bases: Vec<Path>,
    /// Its variables, static or not.
    pub members: Vec<Arc<Declaration>>,
    pub methods: UstrMap<Vec<Arc<Declaration>>>,
    /// The most that a member is aligned to.
    pub pack: Option<u64>,
    pub attributes: Attributes,
}

impl Record {
    pub fn own_methods(&self, name: &str) -> Vec<&Declaration> {
        let overloads = (!self.methods.is_empty()).then(|| self.methods.get(&name.into())).flatten();
        overloads.into_iter().flatten().map(|it| &**it).collect()
    }

    pub fn has_virtual_methods(&self) -> bool {
        self.methods.values().flatten().any(|method| method.attributes.is_virtual)
    }
}

#[derive(Debug)]
pub struct Enum {
    pub underlying: Option<TypeRef>,
    /// An enumerator that follows an unknown macro has an unknown expression as its value.
    pub enumerators: Vec<(Name, Option<Expr>)>,
    pub packed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Storage {
    #[default]
    None,
    Static,
    Extern,
    Typedef,
}

#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub never_returns: bool,
    pub packed: bool,
    pub is_virtual: bool,
    pub aligned: Option<Arc<Expr>>,
    /// The function to call with the variable's address when it goes out of scope.
    pub cleanup: Option<Box<Path>>,
    /// An unknown macro releases the variable when it goes out of scope.
    pub released: bool,
    /// An unknown macro stood here, which may have changed the layout.
    pub uncertain: bool,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    /// `None` for an unnamed parameter or member.
    pub name: Option<Name>,
    /// Its namespace or class.
    pub scope: Option<Name>,
    /// Its name is written with its scope, as a method's is outside its class.
    pub is_qualified: bool,
    pub ty: TypeRef,
    pub storage: Storage,
    pub attributes: Attributes,
    /// For a parameter, its default.
    pub initializer: Option<Arc<Expr>>,
    pub bit_width: Option<Arc<Expr>>,
    pub span: Span,
}

impl Declaration {
    pub fn new(name: Option<Name>, ty: TypeRef, span: Span) -> Declaration {
        let (scope, is_qualified, storage, attributes, initializer, bit_width) = Default::default();
        Declaration { name, scope, is_qualified, ty, storage, attributes, initializer, bit_width, span }
    }

    /// It is a variable or a member, and not a function or a type.
    pub fn is_object(&self) -> bool {
        self.signature().is_none() && self.storage != Storage::Typedef
    }

    pub fn signature(&self) -> Option<&Signature> {
        match &*self.ty {
            TypeExpr::Function(signature) => Some(signature),
            _ => None,
        }
    }
}

/// A function with its body.
#[derive(Debug)]
pub struct Definition {
    pub declaration: Arc<Declaration>,
    /// The first parameter; the others follow it.
    pub first_parameter: LocalId,
    /// A constructor's members and bases, with their arguments.
    pub initializers: Vec<(Path, Expr)>,
    pub body: Vec<Stmt>,
    pub span: Span,
    pub closing_brace: Span,
    /// The labels that a computed `goto` can reach.
    pub label_addresses: Vec<Name>,
    /// It is in an unchosen `#if` branch, and earlier declarations were made for the chosen one.
    pub contradicts_file: bool,
    /// The indices of its member initialisers and body among the file's tokens.
    pub tokens: Range<u32>,
    /// As [`Region::branch`](crate::index::Region::branch).
    pub branch: u32,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// Its operator was written in a macro's body.
    pub from_macro: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Negate,
    Complement,
    Not,
    Dereference,
    Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Arithmetic(BinaryOp),
    Compare(Relation),
    And,
    Or,
}

#[derive(Debug)]
pub enum Designator {
    Member(Name),
    /// `[index]`, or GNU's `[first ... last]`.
    Index(Expr, Option<Expr>),
}

#[derive(Debug)]
pub enum ExprKind {
    Integer(Integer),
    Character(u32, Encoding),
    Float,
    /// Without its terminator. The elements are `None` when an unknown macro is one of its pieces.
    String(Option<Box<[u32]>>, Encoding),
    Local(LocalId),
    Name(Path),
    /// A template's parameter that isn't a type.
    TemplateValue(Name),
    This,
    Unary(UnaryOp, Box<Expr>),
    /// `++` or `--`.
    Step {
        op: BinaryOp,
        prefix: bool,
        operand: Box<Expr>,
    },
    Binary(Operator, Box<[Expr; 2]>),
    Assign(Option<BinaryOp>, Box<[Expr; 2]>),
    Comma(Vec<Expr>),
    Conditional(Box<[Expr; 3]>),
    /// GNU's `a ?: b`.
    OrElse(Box<[Expr; 2]>),
    Call(Box<Expr>, Vec<Expr>),
    Index(Box<[Expr; 2]>),
    Member {
        object: Box<Expr>,
        name: Name,
        arrow: bool,
    },
    /// Of a `List`, it is a compound literal.
    Cast(TypeRef, Box<Expr>),
    Sizeof(Box<Expr>),
    Alignof(Box<Expr>),
    /// A type as the operand of `sizeof`, a macro or a template.
    Type(TypeRef),
    /// An initialiser in braces.
    List(Vec<Expr>),
    Designated(Vec<Designator>, Box<Expr>),
    /// An initialiser in parentheses.
    Arguments(Vec<Expr>),
    /// GNU's `({ ... })`.
    Block(Vec<Stmt>),
    /// A condition that declares variables, which live on in the statement that it governs.
    Declaring(Vec<Stmt>, Box<Expr>),
    /// The `default` choice has no type.
    Generic(Box<Expr>, Vec<(Option<TypeRef>, Expr)>),
    New(Box<New>),
    Delete {
        array: bool,
        operand: Box<Expr>,
    },
    Throw(Option<Box<Expr>>),
    Lambda(Box<Lambda>),
    /// A value that is out of sight, such as an `#include` among initialisers.
    Unknown,
}

#[derive(Debug)]
pub struct New {
    pub placement: Vec<Expr>,
    pub ty: TypeRef,
    pub count: Option<Expr>,
    pub initializer: Option<Expr>,
}

#[derive(Debug)]
pub struct Lambda {
    /// The outer variables that it names.
    pub captured: Vec<LocalId>,
    pub by_reference: bool,
    pub parameters: Vec<(LocalId, Declaration)>,
    pub body: Vec<Stmt>,
}

#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StmtKind {
    Expression(Expr),
    Declarations(Vec<(LocalId, Declaration)>),
    Block(Vec<Stmt>),
    /// Conditions with their statements, for a whole `else if` chain.
    If(Vec<(Expr, Stmt)>, Option<Box<Stmt>>),
    /// `while` and `for`; a `for` stands in a block after its first clause.
    Loop(Box<Loop>),
    Do(Box<Stmt>, Expr),
    /// `for (declaration : range) body`.
    ForEach(Box<(LocalId, Declaration, Expr, Stmt)>),
    /// An unknown macro's use before a block, such as `FOR_EACH(item, list) { ... }`.
    MacroLoop(Expr, Box<Stmt>),
    Switch(Expr, Box<Stmt>),
    /// `case value:`, or GNU's `case first ... last:`.
    Case(Expr, Option<Box<Expr>>),
    Default,
    Label(Name),
    Goto(Name),
    ComputedGoto(Expr),
    Break,
    Continue,
    Return(Option<Expr>),
    /// The variables are those that the body names.
    Try {
        body: Vec<Stmt>,
        named: Vec<LocalId>,
        handlers: Vec<Stmt>,
    },
    /// An `#if` branch that wasn't chosen. The flag is as [`Definition::contradicts_file`].
    Aside {
        body: Vec<Stmt>,
        contradicts_file: bool,
    },
    /// Inline assembly, with the variables that it names.
    Assembly(Vec<LocalId>),
    /// A statement that wasn't understood, with the variables that it names.
    Skipped(Vec<LocalId>),
}

#[derive(Debug)]
pub struct Loop {
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Stmt,
}
