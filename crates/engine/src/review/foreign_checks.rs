//! Which flaws the checks of cppcheck, clang-tidy and Semgrep stand for, going by the words in their names.

const BOUNDS: &[u16] =
    &[119, 120, 121, 122, 123, 124, 125, 126, 127, 129, 131, 170, 193, 242, 786, 787, 788, 805];
const INTEGER: &[u16] = &[190, 191, 194, 195, 196, 197, 680, 681];

/// Fragments of a check's name, in lower case and without punctuation.
const KINDS: &[(&[&str], &[u16])] = &[
    (&["outofbound", "arraybound", "arrayindex", "negativeindex", "bufferoverflow", "bufferoverrun"], BOUNDS),
    (&["unsafebuffer", "strcpy", "strcat", "stringcopy", "sprintf", "scanf", "memcpy", "offbyone"], BOUNDS),
    (&["apigets", "getsfn", "getscalled"], BOUNDS),
    (
        &["integeroverflow", "integerwrap", "signconversion", "signedunsigned", "narrowing", "truncat"],
        INTEGER,
    ),
    (&["nullpointer", "nullderef", "nonnull"], &[476, 690]),
    (&["useafterfree", "deallocuse", "deallocret", "unixmalloc", "newdelete"], &[416, 672, 825]),
    (&["doublefree", "deallocdealloc", "unixmalloc", "newdelete"], &[415]),
    (&["leak", "unixmalloc", "unixstream"], &[401, 404, 772, 775]),
    (&["uninit", "undefinedbinary"], &[457, 665, 824, 908]),
    (&["zerodiv", "dividezero", "dividebyzero", "divisionbyzero"], &[369]),
    (&["formatstring", "formatsecurity", "formatnonliteral", "useprintf", "fio30"], &[134]),
    (&["commandinjection", "commandprocessor", "env33"], &[77, 78]),
    (&["pathtraversal"], &[22, 23, 36]),
    (&["sqlinjection"], &[89]),
    (&["hardcoded"], &[259, 321, 798]),
    (&["weakhash", "weakcrypto", "weakcipher", "apirand", "msc30", "msc50"], &[327, 328, 330, 338]),
    (&["toctou", "racecondition"], &[362, 367]),
    (&["ignoredreturn", "uncheckedret", "unusedreturn", "err33"], &[252, 253]),
    (&["mismatchalloc", "mismatcheddealloc", "mismatchedmemory"], &[762]),
    (&["invalidfree", "autovarinvaliddealloc", "incorrectuseoffree"], &[590, 761]),
    (&["returndangling", "returnaddress", "returnlocal", "stackaddress", "retstack"], &[562]),
    (&["sizeof"], &[467]),
    (&["comparepointers", "subtractpointers", "pointersub"], &[469]),
    (&["terminatestrncpy", "notnullterminated", "unterminated"], &[170]),
    (&["invalidprintf", "wrongprintf"], &[628, 685, 686, 688]),
    (&["infiniteloop"], &[835]),
    (&["recursion"], &[674]),
];

/// Patterns that take in every check of a tool, or all of clang's analyser.
const EVERYTHING: [&str; 2] = ["*", "clang-analyzer-*"];

pub fn names_cwe(check: &str, cwe: u16) -> bool {
    let letters = check.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_ascii_lowercase();
    let is_named = |fragments: &[&str]| fragments.iter().any(|fragment| letters.contains(fragment));
    EVERYTHING.contains(&check)
        || KINDS.iter().any(|(fragments, cwes)| cwes.contains(&cwe) && is_named(fragments))
}
