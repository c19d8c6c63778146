//! The rule `known-cve` on copies of one flawed function, and the database file.

use weakspot_ir::Finding;
use weakspot_known::{Builder, Built, Database, Error, Fix, LeftOut, check};
use weakspot_source::FunctionText;

const FLAWED: &str = r#"static int read_option(struct lease *lease, const uint8_t *option, size_t room)
{
    size_t len = option[1];
    int count = 0;
    if (option[0] != OPTION_HOSTNAME)
        return -EINVAL;
    lease->flags |= LEASE_NAMED;
    log_debug("option %d", option[0]);
    memcpy(lease->name, option + 2, len);
    lease->name[len] = 0;
    for (struct lease *other = first_lease(); other; other = other->next)
        count += strcmp(other->name, lease->name) == 0;
    lease->expires = now() + lease->duration;
    return count;
}
"#;
const COPY: &str = "    memcpy(lease->name, option + 2, len);\n";
const CHECK: &str = "    if (len >= sizeof lease->name)\n        return -ERANGE;\n";

fn guarded(guard: &str) -> String {
    FLAWED.replace(COPY, &format!("{guard}{COPY}"))
}

fn build(pairs: &[(&str, &str)]) -> Built {
    let mut builder = Builder::default();
    for (flawed, fixed) in pairs {
        builder.add(Fix { cves: &["CVE-2099-0001".into()], project: "leased", flawed, fixed });
    }
    builder.build()
}

fn database(flawed: &str, fixed: &str) -> Database {
    Database::open(build(&[(flawed, fixed)]).bytes).unwrap()
}

fn findings(database: &Database, text: &str) -> Vec<Finding> {
    let function = FunctionText {
        name: "copy".into(),
        start_line: 1,
        end_line: 1,
        skipped_lines: Vec::new(),
        range: 0..text.len(),
    };
    check(std::slice::from_ref(database), "copy.c".into(), text, &[function])
}

/// The text of the lines that findings are on.
fn reported(database: &Database, text: &str) -> Vec<String> {
    let line =
        |finding: &Finding| text.lines().nth(finding.location.place.line().unwrap() as usize - 1).unwrap();
    findings(database, text).iter().map(|finding| line(finding).trim().into()).collect()
}

/// Renames the function and its variables, swapping two names, and adds and removes statements.
fn edited(text: &str) -> String {
    let renames = [
        ("read_option", "vnd_parse"),
        ("len", "n"),
        ("count", "len"),
        ("option[", "o["),
        ("option +", "o +"),
    ];
    let renamed =
        renames.iter().fold(text.replace("*option", "*o"), |text, (old, new)| text.replace(old, new));
    renamed
        .replace(
            "    lease->flags |= LEASE_NAMED;\n",
            "#ifdef WATCHDOG\n    kick(lease); /* ported */\n#endif\n",
        )
        .replace("return -EINVAL;", "{ stats.bad++; return\n-EINVAL; }")
        .replace('\n', "\r\n")
}

#[test]
fn a_finding_names_the_cve_its_origin_and_the_place_of_the_fix() {
    let database = database(FLAWED, &guarded(CHECK));
    let [finding] = &findings(&database, FLAWED)[..] else { panic!() };
    assert_eq!(finding.message, "this copy of `read_option` from leased lacks the fix for CVE-2099-0001");
    assert_eq!(reported(&database, FLAWED), [COPY.trim()]);
    assert_eq!(reported(&database, &edited(FLAWED)), ["memcpy(lease->name, o + 2, n);"]);
}

#[test]
fn every_kind_of_fix_is_seen_in_an_edited_copy() {
    let expiry = "    lease->expires = now() + lease->duration;\n";
    let fixes = [
        guarded(CHECK),
        FLAWED.replace("option + 2, len", "option + 2, room"),
        FLAWED.replace("memcpy", "checked_copy"),
        FLAWED.replace("size_t len", "uint8_t len"),
        FLAWED.replace("option + 2", "option + 3"),
        FLAWED.replace("    lease->name[len] = 0;\n", ""),
        guarded(expiry).replace(&format!("{expiry}    return"), "    return"),
    ];
    for fixed in fixes {
        let database = database(FLAWED, &fixed);
        assert_eq!(findings(&database, &edited(FLAWED)).len(), 1, "{fixed}");
        assert_eq!(findings(&database, &edited(&fixed)), [], "{fixed}");
    }
}

#[test]
fn a_back_port_in_other_words_is_a_fix() {
    let database = database(FLAWED, &guarded(CHECK));
    let back_ports = [
        guarded("if (sizeof(lease->name) <= len) goto out;\n"),
        guarded("if (len > 63) { len = 63; }\n"),
        guarded("len = MIN(len, sizeof lease->name - 1);\n"),
        guarded("assert(len < NAME_BYTES);\n"),
        FLAWED.replace("!= OPTION_HOSTNAME", "!= OPTION_HOSTNAME || len >= sizeof lease->name"),
    ];
    for back_port in back_ports {
        assert_eq!(findings(&database, &back_port), [], "{back_port}");
    }
    for unrelated in
        ["if (verbose) dump();\n", "trace(len);\n", "/* if (len >= sizeof lease->name) return 1; */\n"]
    {
        assert_eq!(findings(&database, &guarded(unrelated)).len(), 1, "{unrelated}");
    }
}

#[test]
fn a_replaced_call_may_be_back_ported_with_another() {
    let database = database(FLAWED, &FLAWED.replace("memcpy(lease->name,", "memcpy_s(lease->name, 64,"));
    assert_eq!(findings(&database, &FLAWED.replace("memcpy", "bounded_copy")), []);
}

#[test]
fn siblings_and_short_functions_do_not_match_by_chance() {
    let sibling = FLAWED.replace("read_option", "read_domain").replace("OPTION_HOSTNAME", "OPTION_DOMAIN");
    assert_eq!(findings(&database(FLAWED, &guarded(CHECK)), &sibling), []);
    let short = "void free_user(struct user *user) { unlink_user(user->list); free(user); }";
    let database = database(short, &short.replace("free(", "stop(user->timer); free("));
    assert_eq!(findings(&database, short).len(), 1);
    assert_eq!(findings(&database, "void drop(struct node *node) { detach(node->list); free(node); }"), []);
}

#[test]
fn changes_that_cannot_be_the_fix_are_left_out() {
    let cases = [
        (FLAWED.replace("int count", "/* duplicates */ int\ncount"), LeftOut::SameStatements),
        (FLAWED.replace("count", "duplicates"), LeftOut::OnlyNames),
        (guarded("printk(\"copying %d\", len);\n"), LeftOut::OnlyLogging),
        (FLAWED[..FLAWED.len() / 2].into(), LeftOut::NotAFunction),
    ];
    for (fixed, why) in cases {
        assert_eq!(build(&[(FLAWED, &fixed)]).left_out, [(why, 1)].into());
    }
    let fixed = guarded(CHECK);
    assert_eq!(build(&[(FLAWED, &fixed), (&fixed, FLAWED)]).left_out, [(LeftOut::Contradicted, 2)].into());
}

#[test]
fn a_version_1_file_opens_and_matches() {
    let database = Database::open(include_bytes!("version-1.known").to_vec()).unwrap();
    assert_eq!(findings(&database, &edited(FLAWED)).len(), 1);
    assert_eq!(findings(&database, &edited(&guarded(CHECK))), []);
}

#[test]
fn the_built_in_database_is_sound_and_small() {
    let bytes = include_bytes!("../builtin.known");
    assert!(bytes.len() < 3_000_000 && Database::open(bytes.to_vec()).is_ok());
    assert_eq!(findings(&Database::builtin(), FLAWED), []);
}

#[test]
fn a_database_holds_no_code() {
    let bytes = build(&[(FLAWED, &guarded(CHECK))]).bytes;
    assert!(
        ["memcpy", "option %d", "expires"].iter().all(|code| !String::from_utf8_lossy(&bytes).contains(code))
    );
}

#[test]
fn other_files_are_refused_with_the_reason() {
    let bytes = build(&[(FLAWED, &guarded(CHECK))]).bytes;
    assert_eq!(Database::open(b"{}".into()).err(), Some(Error::NotADatabase));
    assert_eq!(Database::open([&bytes[..16], &[2], &bytes[17..]].concat()).err(), Some(Error::Version(2)));
    for length in 16..bytes.len() {
        assert_eq!(Database::open(bytes[..length].into()).err(), Some(Error::Damaged));
    }
}

#[test]
fn damaged_databases_and_mangled_code_never_panic() {
    let fixed = guarded(CHECK);
    let original = build(&[(FLAWED, &fixed)]).bytes;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..std::env::var("WEAKSPOT_FUZZ_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap()) {
        let mut bytes = original.clone();
        for _ in 0..random.usize(1..4) {
            bytes[random.usize(24..original.len())] = random.u8(..);
        }
        let checksum = crc32fast::hash(&bytes[24..]);
        bytes[20..24].copy_from_slice(&checksum.to_le_bytes());
        let mut code = FLAWED.to_owned();
        for _ in 0..random.usize(..4) {
            let at = random.usize(..code.len());
            code.replace_range(
                at..at + 1,
                random.choice(["", "(", ")", "{", "}", ";", ":", "#", "\"", ","]).unwrap(),
            );
        }
        build(&[(&code, &fixed)]);
        if let Ok(database) = Database::open(bytes) {
            assert!(
                findings(&database, &code).iter().all(|finding| finding.location.place.line() <= Some(15))
            );
        }
    }
}
