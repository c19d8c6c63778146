use crate::{assert_has, lowered};

#[track_caller]
fn cpp(text: &str, pieces: &[&str]) {
    assert_has(&lowered("test.cpp", text), pieces);
}

#[test]
fn methods_take_their_object_first() {
    let text = "namespace io { struct Base { int id; void reset(); };\n\
        class Port : public Base { static const int kSize = 8; char line[kSize]; public: void put(int i); static int count(); };\n\
        void Port::put(int i) { line[i] = id; reset(); count(); } }\nvoid f(io::Port &port) { port.put(1); }";
    cpp(
        text,
        &[
            "fn io::Port::put(this, i)",
            "id at Some(0)",
            "line at Some(4) extent Some(8)",
            "@io::Base::reset(this)",
            "@io::Port::count()",
            "@io::Port::put(port, 1)",
        ],
    );
}

#[test]
fn methods_of_a_missing_class_bind_too() {
    cpp(
        "void A::g(int n) {}\nvoid A::f() { g(1); }\nvoid h(A *a) { a->g(2); }",
        &["fn A::g(this, n)", "@A::g(this, 1)", "@A::g(a, 2)"],
    );
}

#[test]
fn objects_are_constructed_and_destroyed() {
    let text = "struct Buf { char *p; int n = 3; Buf(int size) : p(new char[size]) {} ~Buf() { delete[] p; } };\n\
        void f() { Buf b(4); g(); }";
    cpp(
        text,
        &[
            "store.i32 t2, 3",
            "@operator new[]",
            "@operator delete[]",
            "@Buf::Buf(&b, 4)",
            "@g()",
            "@Buf::~Buf(&b)",
        ],
    );
}

#[test]
fn overloads_stay_apart() {
    let text = "void w(int); void w(const char *, int = 7); struct V { virtual void run(); };\n\
        void f(V *v) { w(1); w(\"a\"); w(unknown); v->run(); }";
    cpp(text, &["@w(i32)(1)", "@w(*char, i32)(\"a\\x00\", 7)", "@w(?)(", "@V::run(?)(v)"]);
}

#[test]
fn references_write_through() {
    let text =
        "void get(int &out) { out = 1; }\nint f() { int x; get(x); int &same = x; same = 2; return x; }";
    cpp(text, &["store.i32 out, 1", "@get(&temporary)", "x = load.i32 &temporary", "x = 2"]);
}

#[test]
fn templates_lambdas_and_exceptions_are_read() {
    let text = "template <class T, int N = 2> T f(std::map<int, std::vector<T>> &m, T a[N]) try {\n\
        auto l = [&](int i) -> T { return a[i >> 1]; };\n for (const auto &[key, value] : m) g(key);\n\
        if (auto *p = static_cast<char *>(h<T>())) throw Error{p};\n return l(N);\n} catch (...) { return T(); }";
    cpp(text, &["fn f(m, a)", "Shr.i32 i, 1", "@g(", "@h()"]);
}

#[test]
fn strings_hold_their_text() {
    let text = "void loop() { char c[8]; String s = Serial.readStringUntil('\\n'); s += \"!\"; if (s.length() < 8) strcpy(c, s.c_str()); }";
    cpp(
        text,
        &[
            "@Stream::readString(@Serial)",
            "@strcpy(&s, t0)",
            "@strcat(&s, \"!",
            "@strlen(&s)",
            "@strcpy(&c, &s)",
        ],
    );
}

#[test]
fn containers_have_their_sizes() {
    let text = "void f(int i) { std::array<short, 4> a; a[i] = a.size(); std::vector<int> v(3); v[i] = 1; }";
    cpp(text, &["slot a: Some(8)", "&a + i * 2", "store.i16 t1, 4", "@operator new[](12)", "+ i * 4"]);
}

#[test]
fn a_unique_pointer_deletes_what_it_owns() {
    cpp(
        "void f() { std::unique_ptr<char[]> p(new char[4]); g(p.get()); }",
        &["@operator new[](4)", "@g(", "@operator delete[]("],
    );
}

#[test]
fn a_bare_method_is_read_as_cpp_whatever_the_path() {
    for text in [
        "int size() const { return n; }",
        "Item(int a) : b(a) {}",
        "~Item() override {}",
        "void f(Item &item) { item.g(); }",
    ] {
        assert_has(&lowered("f.c", text), &["fn "]);
    }
    assert_has(
        &lowered("f.c", "Parser::~Parser() { delete state; }"),
        &["fn Parser::~Parser(this)", "@operator delete("],
    );
}

#[test]
fn a_virtual_call_binds_when_the_object_s_class_is_known() {
    let text = "struct B { virtual void run(); }; struct D : B { void run() override; };\n\
void f() { B *p = new D; p->run(); const B &r = D(); r.run(); B *q = new D; q = g(); q->run(); }";
    cpp(text, &["@D::run(p)", "@D::run(r)", "@B::run(?)(q)"]);
}

#[test]
fn containers_keep_what_is_put_in_them() {
    let text = "void f(char *p) { std::list<char *> l; l.push_back(p); std::map<int, char *> m; m[2] = p; }";
    cpp(text, &["@operator new[](0)", "@operator new[](", "copy ", ", p\n", "m->[2]", ", p\n"]);
}

#[test]
fn new_with_empty_parentheses_zeroes() {
    let text = "struct P { int x, y; }; void f(size_t n) { new P(); new short[n](); new int(); }";
    cpp(text, &["fill t1, 0, 8", "@operator new[]", "Mul.u64 count, 2", "fill ", "store.i32"]);
}

#[test]
fn how_much_a_stream_holds_is_input() {
    cpp(
        "int f() { return Serial.available() + udp.parsePacket(); }",
        &["@Stream::parseInt(@Serial)", "u16 as i32", "@Stream::parseInt(@udp)"],
    );
}

#[test]
fn a_lambda_outside_functions_is_counted_as_unread() {
    let text = "void f() { auto g = [] { run(); }; }\nauto handler = [](int n) { run(n); };";
    assert_eq!(crate::lowered("a.cpp", text).unread_lines, [2]);
}
