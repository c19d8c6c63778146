//! SARD's `manifest.xml`: which files make each case, and which lines are flawed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

/// A file as the manifest names it: by its path from some folder, or by its name alone.
#[derive(Debug, PartialEq)]
pub struct Listed {
    pub path: PathBuf,
    pub flaws: Vec<Flaw>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Flaw {
    pub line: u32,
    pub cwe: Option<String>,
}

/// The files of each case.
pub fn read(path: &Path) -> Result<Vec<Vec<Listed>>> {
    let parsed =
        std::fs::read(path).map_err(Into::into).and_then(|bytes| parse(&weakspot_source::decode(&bytes)));
    parsed.with_context(|| format!("cannot read the manifest {}", path.display()))
}

fn parse(text: &str) -> Result<Vec<Vec<Listed>>> {
    let mut reader = Reader::from_str(text);
    // Only opening tags matter, so stray closing ones need not stop the run.
    reader.config_mut().check_end_names = false;
    reader.config_mut().allow_unmatched_ends = true;
    let mut cases: Vec<Vec<Listed>> = Vec::new();
    loop {
        let event = reader.read_event();
        let line =
            || text.bytes().take(reader.buffer_position() as usize).filter(|&byte| byte == b'\n').count() + 1;
        match event.with_context(|| format!("line {}", line()))? {
            Event::Start(tag) | Event::Empty(tag) => {
                add(&tag, &mut cases).with_context(|| format!("line {}", line()))?
            }
            Event::Eof => return Ok(cases),
            _ => {}
        }
    }
}

fn add(tag: &BytesStart, cases: &mut Vec<Vec<Listed>>) -> Result<()> {
    let attribute = |name: &str| -> Result<Option<String>> {
        let Some(attribute) = tag.try_get_attribute(name)? else { return Ok(None) };
        Ok(Some(attribute.normalized_value(XmlVersion::Implicit1_0)?.into_owned()))
    };
    match tag.name().as_ref() {
        "testcase" => cases.push(Vec::new()),
        "file" => {
            let path = attribute("path")?.context("a file has no path")?.replace('\\', "/").into();
            cases
                .last_mut()
                .context("a file is outside any testcase")?
                .push(Listed { path, flaws: Vec::new() });
        }
        "flaw" | "mixed" => {
            let line =
                attribute("line")?.and_then(|line| line.parse().ok()).context("a flaw has no line number")?;
            let cwe = attribute("name")?.and_then(|name| cwe_in(&name));
            let file = cases.last_mut().and_then(|files| files.last_mut());
            file.context("a flaw is outside any file")?.flaws.push(Flaw { line, cwe });
        }
        _ => {}
    }
    Ok(())
}

/// The first CWE that `text` names, as `CWE-78` for `CWE78_` or `CWE-078:`.
pub fn cwe_in(text: &str) -> Option<String> {
    let digits =
        text.split_once("CWE")?.1.trim_start_matches('-').split(|c: char| !c.is_ascii_digit()).next()?;
    Some(format!("CWE-{}", digits.parse::<u32>().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MANIFEST: &str = r#"<?xml version="1.0"?>
<container>
  <testcase id="1"><file path="a\b &amp; c.c"><mixed line="4" name="CWE-078: Injection"/><fix line="9"/></file>
    <file path="d.h"/></testcase></testcase>
  <testcase id="2"><file path="e.c"><flaw line="7"/></file></testcase>
</container>"#;

    #[test]
    fn reads_cases_files_and_flaws() {
        let listed = |path: &str, flaws: &[Flaw]| Listed { path: path.into(), flaws: flaws.to_vec() };
        let first =
            vec![listed("a/b & c.c", &[Flaw { line: 4, cwe: Some("CWE-78".into()) }]), listed("d.h", &[])];
        assert_eq!(parse(MANIFEST).unwrap(), [first, vec![listed("e.c", &[Flaw { line: 7, cwe: None }])]]);
    }

    #[test]
    fn damage_is_an_error_with_its_line_and_never_a_panic() {
        let error = parse(&MANIFEST.replace("\"7\"", "\"x\"")).unwrap_err();
        assert_eq!(format!("{error:#}"), "line 5: a flaw has no line number");
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut bytes = MANIFEST.as_bytes().to_vec();
            bytes[random.usize(..MANIFEST.len())] = random.choice(*b"<>/\"&= x\xff").unwrap();
            bytes.truncate(random.usize(100..=MANIFEST.len()));
            assert!(parse(&String::from_utf8_lossy(&bytes)).map_or(true, |cases| cases.len() <= 2));
        }
    }
}
