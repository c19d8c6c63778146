use weakspot_source::lexer::{TokenKind, comments, tokens};
use weakspot_source::{decode, type_names};

#[test]
fn tokens_have_kinds_and_lines() {
    let text = "int a /* x\ny */ = 0xFF'FF;\nR\"z(\")\n)z\" '\\'' // end \\\n still\n>>=";
    let found: Vec<_> = tokens(text).map(|token| (token.kind, token.text, token.line)).collect();
    let expected = [
        (TokenKind::Keyword, "int", 1),
        (TokenKind::Identifier, "a", 1),
        (TokenKind::Punctuation, "=", 2),
        (TokenKind::Number, "0xFF'FF", 2),
        (TokenKind::Punctuation, ";", 2),
        (TokenKind::String, "R\"z(\")\n)z\"", 3),
        (TokenKind::Character, "'\\''", 4),
        (TokenKind::Punctuation, ">>=", 6),
    ];
    assert_eq!(found, expected);
    assert_eq!(comments(text).map(|it| it.text).collect::<Vec<_>>(), ["/* x\ny */", "// end \\\n still"]);
}

#[test]
fn an_open_quote_costs_only_its_line() {
    assert_eq!(tokens("don't\nnext").last().map(|token| token.text), Some("next"));
}

#[test]
fn every_way_of_saving_gives_the_same_code() {
    let text = "// note\n#define N \\\n 4\nvoid f(void) {\n char a[N];\n a[N] = 0;\n}\n";
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{FEFF}{text}").encode_utf16().flat_map(bytes).collect();
    let expected = crate::lowered("a.c", text).unit;
    let saved: [Vec<u8>; 5] = [
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        format!("\u{FEFF}{text}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in saved {
        assert_eq!(crate::lowered("a.c", &decode(&bytes)).unit, expected);
    }
}

#[test]
fn a_latin1_letter_is_one_byte_of_a_string() {
    let text = decode(b"sizeof \"\xB0C\"");
    assert_eq!(crate::constant("", &text), Some(3));
    assert_eq!(crate::constant("", "sizeof \"°C\""), Some(4));
}

#[test]
fn a_function_s_types_are_listed() {
    assert_eq!(
        type_names("API void f(packet_t *p) { struct node *n = (Ptr)p; }"),
        ["packet_t", "node", "Ptr"]
    );
}

#[test]
fn a_shift_jis_comment_does_not_swallow_the_next_line() {
    assert_eq!(tokens(&decode(b"// \x95\x5C\nnext")).count(), 1);
}
