//! The words that the parser knows, in every dialect.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    None,
    Alignas,
    Alignof,
    Asm,
    Attribute,
    Auto,
    Bool,
    Break,
    Case,
    Char,
    Complex,
    Const,
    Constexpr,
    Continue,
    Default,
    Do,
    Double,
    Else,
    Enum,
    Extern,
    Float,
    For,
    Generic,
    Goto,
    If,
    Inline,
    Int,
    /// `__int8` to `__int128`.
    IntOfWidth(u8),
    /// The built-in headers' name for an integer as wide as a pointer.
    IntOfPointer,
    Long,
    Noreturn,
    Packed,
    Return,
    Short,
    Signed,
    Sizeof,
    Static,
    StaticAssert,
    Struct,
    Switch,
    Typedef,
    Typeof,
    Union,
    /// Threads can't race on it: it is atomic, or each has its own.
    Unshared,
    Unsigned,
    Void,
    Volatile,
    While,
    /// It changes nothing that is analysed: `register`, `restrict`, a calling convention, a memory space.
    Ignored,
    // C++ only, from here on.
    Cast,
    Catch,
    Class,
    Delete,
    Friend,
    Namespace,
    New,
    Operator,
    Template,
    This,
    Throw,
    Try,
    Using,
    Virtual,
    Access,
    /// `explicit`, `mutable`, `typename`.
    IgnoredInCpp,
}

impl Keyword {
    pub fn of(word: &str) -> Keyword {
        use Keyword::*;
        match word {
            "alignas" | "_Alignas" => Alignas,
            "alignof" | "_Alignof" | "__alignof" | "__alignof__" => Alignof,
            "asm" | "__asm" | "__asm__" | "_asm" => Asm,
            "__attribute__" | "__attribute" | "__declspec" | "_Pragma" | "__pragma" | "__at" => Attribute,
            "auto" | "__auto_type" => Auto,
            "_Bool" => Bool,
            "break" => Break,
            "case" => Case,
            "char" => Char,
            "_Complex" | "__complex__" => Complex,
            "const" | "__const" | "__const__" => Const,
            "continue" => Continue,
            "default" => Default,
            "do" => Do,
            "double" => Double,
            "else" => Else,
            "enum" => Enum,
            "extern" => Extern,
            "float" => Float,
            "for" => For,
            "_Generic" => Generic,
            "goto" => Goto,
            "if" => If,
            "inline" | "__inline" | "__inline__" | "__forceinline" | "__always_inline" => Inline,
            "int" => Int,
            "__int8" => IntOfWidth(8),
            "__int16" => IntOfWidth(16),
            "__int32" => IntOfWidth(32),
            "__int64" => IntOfWidth(64),
            "__int128" => IntOfWidth(128),
            "__intptr" => IntOfPointer,
            "long" => Long,
            "_Noreturn" | "__noreturn" | "__dead" | "__dead2" => Noreturn,
            "__packed" | "__PACKED" => Packed,
            "return" => Return,
            "short" => Short,
            "signed" | "__signed" | "__signed__" => Signed,
            "sizeof" => Sizeof,
            "static" => Static,
            "static_assert" | "_Static_assert" => StaticAssert,
            "struct" => Struct,
            "switch" => Switch,
            "typedef" => Typedef,
            "typeof" | "__typeof" | "__typeof__" | "typeof_unqual" | "decltype" => Typeof,
            "union" => Union,
            "unsigned" => Unsigned,
            "thread_local" | "_Thread_local" | "__thread" | "_Atomic" => Unshared,
            "void" => Void,
            "volatile" | "__volatile" | "__volatile__" => Volatile,
            "while" => While,
            "register" | "restrict" | "__restrict" | "__restrict__" | "__extension__" | "_Nullable"
            | "_Nonnull" | "__cdecl" | "__stdcall" | "__fastcall" | "__user" | "__iomem" | "__force"
            | "__rcu" | "__percpu" | "__init" | "__exit" | "__maybe_unused" | "__far" | "__near"
            | "__huge" | "__xdata" | "__idata" | "__pdata" | "__flash" | "__eeprom" | "__no_init"
            | "__ramfunc" | "__root" | "__weak" | "__irq" | "__reentrant" | "__naked" | "__banked"
            | "__critical" => Ignored,
            "static_cast" | "reinterpret_cast" | "const_cast" | "dynamic_cast" => Cast,
            "catch" => Catch,
            "class" => Class,
            "constexpr" | "consteval" => Constexpr,
            "delete" => Delete,
            "friend" => Friend,
            "namespace" => Namespace,
            "new" => New,
            "operator" => Operator,
            "template" => Template,
            "this" => This,
            "throw" => Throw,
            "try" => Try,
            "using" => Using,
            "virtual" => Virtual,
            "public" | "protected" | "private" => Access,
            "explicit" | "mutable" | "typename" | "constinit" => IgnoredInCpp,
            _ => None,
        }
    }

    pub fn is_standard(self, word: &str) -> bool {
        self != Keyword::None && !word.starts_with("__")
    }

    /// In C it is an ordinary name.
    pub fn is_cpp_only(self) -> bool {
        use Keyword::*;
        matches!(self, Cast | Catch | Class | Delete | Friend | Namespace | New | Operator)
            || matches!(self, Template | This | Throw | Try | Using | Virtual | Access | IgnoredInCpp)
    }
}
