//! The shape of a function's syntax tree, for models that read it and for comparing functions.

use weakspot_ir::{BinaryOp, Name};

use crate::syntax::{
    Declaration, Definition, Expr, ExprKind, LocalId, Operator, Relation, Stmt, StmtKind, TypeExpr, UnaryOp,
    operator_name,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// In preorder.
    pub nodes: Vec<Node>,
    /// The structs, enums and typedefs that it names, in order and with repeats.
    pub type_names: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    /// Such as `if`, `call`, `index`, `+=` or `pointer-type`. Stored models depend on these spellings.
    pub kind: &'static str,
    /// 0 for a function. A node's parent is the last one before it that is less deep.
    pub depth: u16,
}

#[derive(Default)]
struct Walker {
    outline: Outline,
    depth: u16,
}

impl Outline {
    pub(crate) fn of(definitions: &[Definition]) -> Outline {
        let mut walker = Walker::default();
        for definition in definitions {
            walker.node("function", |walker| {
                walker.ty(&definition.declaration.ty);
                walker.expressions(definition.initializers.iter().map(|(_, value)| value));
                walker.statements(&definition.body);
            });
        }
        walker.outline
    }
}

fn expression_kind(kind: &ExprKind) -> &'static str {
    let symbol = |op, assigns| &operator_name(op, assigns)["operator".len()..];
    match *kind {
        ExprKind::Integer(_) | ExprKind::Float => "number",
        ExprKind::Character(..) => "character",
        ExprKind::String(..) => "string",
        ExprKind::Local(_) | ExprKind::This => "local",
        ExprKind::Name(_) | ExprKind::TemplateValue(_) => "name",
        ExprKind::Unary(UnaryOp::Plus | UnaryOp::Negate, _) => "sign",
        ExprKind::Unary(UnaryOp::Complement, _) => "~",
        ExprKind::Unary(UnaryOp::Not, _) => "!",
        ExprKind::Unary(UnaryOp::Dereference, _) => "dereference",
        ExprKind::Unary(UnaryOp::Address, _) => "address",
        ExprKind::Step { op: BinaryOp::Add, .. } => "++",
        ExprKind::Step { .. } => "--",
        ExprKind::Binary(Operator::Arithmetic(op), _) => symbol(op, false),
        ExprKind::Binary(Operator::Compare(Relation::Equal), _) => "==",
        ExprKind::Binary(Operator::Compare(Relation::NotEqual), _) => "!=",
        ExprKind::Binary(Operator::Compare(Relation::Less), _) => "<",
        ExprKind::Binary(Operator::Compare(Relation::LessOrEqual), _) => "<=",
        ExprKind::Binary(Operator::Compare(Relation::Greater), _) => ">",
        ExprKind::Binary(Operator::Compare(Relation::GreaterOrEqual), _) => ">=",
        ExprKind::Binary(Operator::And, _) => "&&",
        ExprKind::Binary(Operator::Or, _) => "||",
        ExprKind::Assign(op, _) => op.map_or("=", |op| symbol(op, true)),
        ExprKind::Comma(_) | ExprKind::Declaring(..) => ",",
        ExprKind::Conditional(_) | ExprKind::OrElse(_) | ExprKind::Generic(..) => "?:",
        ExprKind::Call(..) => "call",
        ExprKind::Index(_) => "index",
        ExprKind::Member { arrow: true, .. } => "->",
        ExprKind::Member { .. } => ".",
        ExprKind::Cast(..) => "cast",
        ExprKind::Sizeof(_) | ExprKind::Alignof(_) => "sizeof",
        ExprKind::Type(_) => "type",
        ExprKind::List(_) | ExprKind::Arguments(_) | ExprKind::Designated(..) => "list",
        ExprKind::Block(_) => "block",
        ExprKind::New(_) => "new",
        ExprKind::Delete { .. } => "delete",
        ExprKind::Throw(_) => "throw",
        ExprKind::Lambda(_) => "lambda",
        ExprKind::Unknown => "unknown",
    }
}

fn statement_kind(kind: &StmtKind) -> &'static str {
    match kind {
        StmtKind::Expression(_) => "statement",
        StmtKind::Declarations(_) => "declarations",
        StmtKind::Block(_) => "block",
        StmtKind::If(..) => "if",
        StmtKind::Loop(_) | StmtKind::Do(..) | StmtKind::ForEach(_) | StmtKind::MacroLoop(..) => "loop",
        StmtKind::Switch(..) => "switch",
        StmtKind::Case(..) | StmtKind::Default => "case",
        StmtKind::Label(_) => "label",
        StmtKind::Goto(_) | StmtKind::ComputedGoto(_) => "goto",
        StmtKind::Break => "break",
        StmtKind::Continue => "continue",
        StmtKind::Return(_) => "return",
        StmtKind::Try { .. } => "try",
        StmtKind::Assembly(_) | StmtKind::Skipped(_) => "unknown",
    }
}

impl Walker {
    fn node(&mut self, kind: &'static str, children: impl FnOnce(&mut Self)) {
        self.outline.nodes.push(Node { kind, depth: self.depth });
        self.depth += 1;
        children(self);
        self.depth -= 1;
    }

    fn ty(&mut self, ty: &TypeExpr) {
        match ty {
            TypeExpr::Qualified { inner, .. } => self.ty(inner),
            TypeExpr::Pointer(to) | TypeExpr::Reference(to) => self.node("pointer-type", |it| it.ty(to)),
            TypeExpr::Array(element, count) => self.node("array-type", |it| {
                it.ty(element);
                it.expressions(count);
            }),
            TypeExpr::Function(signature) => self.node("function-type", |it| {
                it.ty(&signature.returns);
                signature.parameters.iter().for_each(|parameter| it.declaration(parameter));
            }),
            TypeExpr::Named(path) | TypeExpr::RecordTag(path) | TypeExpr::EnumTag(path) => {
                self.outline.type_names.push(path.name);
                self.node("named-type", |_| ());
            }
            TypeExpr::Integer { signed: Some(false), .. } => self.node("unsigned-type", |_| ()),
            TypeExpr::Integer { .. } | TypeExpr::Bool => self.node("integer-type", |_| ()),
            _ => self.node("other-type", |_| ()),
        }
    }

    fn declaration(&mut self, declaration: &Declaration) {
        self.node("declaration", |it| {
            it.ty(&declaration.ty);
            it.expressions(declaration.initializer.as_deref());
        });
    }

    fn locals(&mut self, locals: &[(LocalId, Declaration)]) {
        locals.iter().for_each(|(_, declaration)| self.declaration(declaration));
    }

    fn expressions<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr>) {
        expressions.into_iter().for_each(|expr| self.expression(expr));
    }

    fn statements<'s>(&mut self, statements: impl IntoIterator<Item = &'s Stmt>) {
        statements.into_iter().for_each(|statement| self.statement(statement));
    }

    fn expression(&mut self, expr: &Expr) {
        use ExprKind::*;
        self.node(expression_kind(&expr.kind), |it| match &expr.kind {
            Unary(_, only)
            | Step { operand: only, .. }
            | Member { object: only, .. }
            | Delete { operand: only, .. }
            | Sizeof(only)
            | Alignof(only)
            | Designated(_, only)
            | Generic(only, _)
            | Throw(Some(only)) => it.expression(only),
            Binary(_, two) | Assign(_, two) | OrElse(two) | Index(two) => it.expressions(two.iter()),
            Conditional(three) => it.expressions(three.iter()),
            Comma(all) | List(all) | Arguments(all) => it.expressions(all),
            Call(callee, arguments) => it.expressions([&**callee].into_iter().chain(arguments)),
            Cast(ty, operand) => {
                it.ty(ty);
                it.expression(operand);
            }
            Type(ty) => it.ty(ty),
            Block(statements) => it.statements(statements),
            Declaring(statements, last) => {
                it.statements(statements);
                it.expression(last);
            }
            New(new) => {
                it.ty(&new.ty);
                it.expressions(new.count.iter().chain(&new.initializer));
            }
            Lambda(lambda) => {
                it.locals(&lambda.parameters);
                it.statements(&lambda.body);
            }
            _ => {}
        });
    }

    fn statement(&mut self, statement: &Stmt) {
        use StmtKind::*;
        self.node(statement_kind(&statement.kind), |it| match &statement.kind {
            Expression(only) | Case(only, _) | Return(Some(only)) => it.expression(only),
            Declarations(locals) => it.locals(locals),
            Block(statements) => it.statements(statements),
            If(arms, otherwise) => {
                for (condition, body) in arms {
                    it.expression(condition);
                    it.statement(body);
                }
                it.statements(otherwise.as_deref());
            }
            Loop(parts) => {
                it.expressions(parts.condition.iter().chain(&parts.step));
                it.statement(&parts.body);
            }
            Do(body, head) | MacroLoop(head, body) | Switch(head, body) => {
                it.expression(head);
                it.statement(body);
            }
            ForEach(parts) => {
                it.declaration(&parts.1);
                it.expression(&parts.2);
                it.statement(&parts.3);
            }
            Try { body, handlers, .. } => it.statements(body.iter().chain(handlers)),
            _ => {}
        });
    }
}
