//! How findings are drawn.

use std::sync::Arc;

use weakspot_ir::{Confidence, Evidence, Finding, Location, Place, Rule, Severity};
use weakspot_report::{FileName, Fingerprint, Line, Palette, Position, Report, Reported, SCAN_FORMATS, Site};

const RULE: Rule = Rule {
    name: "buffer-overflow",
    summary: "",
    description: "",
    limits: "",
    advice: "",
    cwes: &[121],
    severity: Severity::High,
};

/// `lines` are numbered from `first` in steps of `step`; the marked part stands between bars.
fn excerpt(first: u64, step: u64, lines: &[&str]) -> Vec<Line> {
    let line = |(index, text): (u64, &&str)| {
        let mark = text.find('|').zip(text.rfind('|')).map(|(start, end)| start..end - 1);
        Line::new(first + index * step, &text.replace('|', ""), mark)
    };
    (0..).zip(lines).map(line).collect()
}

fn site(path: &str, position: Position, excerpt: Vec<Line>, note: &str) -> Site {
    let file = Arc::new(FileName { shown: path.into(), in_project: path.into() });
    Site { file, function: "parse".into(), position, note: note.to_owned(), excerpt }
}

fn source(path: &str, line: u32, text: &str, note: &str) -> Site {
    let excerpt = excerpt(u64::from(line) - 1, 1, &["    before();", text, "    after();"]);
    site(path, Position::Text { line, column: 5, end_column: 6 }, excerpt, note)
}

fn drawn(steps: Vec<Site>, site: Site) -> String {
    let finding = Finding {
        rule: &RULE,
        cwe: 121,
        severity: Severity::High,
        confidence: Confidence::Medium,
        evidence: Evidence::Flow,
        message: "too much is copied".to_owned(),
        advice: "check `len`".to_owned(),
        location: Location { path: site.file.shown, place: Place::Address(0), function: site.function },
        label: site.note.clone(),
        path: Vec::new(),
    };
    let finding = Reported { finding, site, steps, fingerprint: Fingerprint::default(), suppression: None };
    let mut text = Vec::new();
    (SCAN_FORMATS[0].write)(
        &Report { findings: vec![finding], ..Report::default() },
        Palette::Plain,
        &mut text,
    )
    .unwrap();
    String::from_utf8(text).unwrap().split("\n\n").next().unwrap().to_owned() + "\n"
}

#[test]
fn a_path_down_one_file_needs_no_numbers() {
    let step = source("dhcp.c", 81, "    len = |option[1]|;", "from the network");
    let fault = source("dhcp.c", 88, "    |memcpy(name, option, len)|;", "nothing limits `len`");
    assert_eq!(drawn(vec![step], fault), include_str!("drawn/one-file.txt"));
}

#[test]
fn a_path_across_files_is_numbered() {
    let steps = vec![
        source("net.c", 20, "\t|recv(s, p, n, 0)|;", "from the network"),
        source("net.c", 40, "\t|parse(p)|;", "passed on"),
    ];
    let fault = source("dhcp.c", 8, "    |strcpy(name, p)|;", "nothing limits it");
    assert_eq!(drawn(steps, fault), include_str!("drawn/two-files.txt"));
}

#[test]
fn machine_code_is_annotated_disassembly() {
    let at = |address, source, lines, note| {
        site("httpd", Position::Machine { address, source }, excerpt(address - 4, 4, lines), note)
    };
    let step = at(0x1004, None, &["mov r1,sp", "|bl recv|", "cmp r0,#0"], "from the network");
    let fault =
        at(0x1040, Some(("dhcp.c".to_owned(), 88)), &["mov r2,r4", "|bl memcpy|"], "nothing limits it");
    assert_eq!(drawn(vec![step], fault), include_str!("drawn/machine.txt"));
}
