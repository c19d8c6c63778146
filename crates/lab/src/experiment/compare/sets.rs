//! The rows of a comparison, with no test function among those trained on.

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::Comparison;
use crate::{
    Progress,
    dataset::{self, Columns, Data, Fingerprints, Grouping, Part},
};

const TEST_SHARE: f64 = 0.1;

pub struct Sets {
    pub train: Vec<Data>,
    pub valid: Option<Data>,
    pub tests: Vec<Data>,
    /// Holds the copies, which are plain JSON Lines: quick to read, and the same cost whatever the originals' format.
    _folder: TempDir,
}

impl Sets {
    pub fn prepare(comparison: &Comparison, progress: Progress) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("weakspot-").tempdir()?;
        let mut names = (0..).map(|number| folder.path().join(format!("{number}.jsonl")));
        let mut new_path = || names.next().expect("the numbers never end");
        let mut copy = |data: &Data, excluded: &Fingerprints| {
            let path = new_path();
            let merged = dataset::merge(data, excluded, false, &path)?;
            anyhow::Ok((Data::new([path], &Columns::default()), merged.excluded))
        };
        let mut tests = Vec::new();
        for data in &comparison.tests {
            tests.push(copy(data, &Fingerprints::default())?.0);
        }
        if tests.is_empty() {
            for (index, data) in comparison.train.iter().enumerate() {
                let part =
                    |name, share| Part::new(folder.path().join(format!("{name}-{index}.jsonl")), share);
                let mut parts = [part("rest", 1.0 - TEST_SHARE), part("test", TEST_SHARE)];
                let grouping =
                    if dataset::stats(data)?.families > 0 { Grouping::Family } else { Grouping::Pair };
                dataset::split(data, grouping, 0, &mut parts)?;
                let [rest, test] = parts.map(|part| part.path);
                std::fs::remove_file(rest)?;
                tests.push(Data::new([test], &Columns::default()));
            }
        }
        let originals = if comparison.tests.is_empty() { &comparison.train } else { &comparison.tests };
        for (test, original) in tests.iter().zip(originals) {
            check_test(test, &original.name(), &comparison.leave_out)?;
        }
        let mut tested = Fingerprints::default();
        tests.iter().try_for_each(|test| tested.add(test))?;
        let mut untested = |data: &Data| {
            let (copy, excluded) = copy(data, &tested)?;
            if excluded > 0 {
                progress(&format!("{}: {excluded} rows that are tested on are left out", data.name()));
            }
            anyhow::Ok(copy)
        };
        let train = comparison.train.iter().map(&mut untested).collect::<Result<_>>()?;
        let valid = comparison.valid.as_ref().map(untested).transpose()?;
        Ok(Self { train, valid, tests, _folder: folder })
    }
}

/// Before any training, and under the name that the user knows.
fn check_test(test: &Data, name: &str, cwes: &[String]) -> Result<()> {
    let stats = dataset::stats(test)?;
    ensure!((1..stats.rows).contains(&stats.flawed), "the test rows of {name} are all of one class");
    for cwe in cwes {
        ensure!(stats.cwes.contains_key(cwe), "no flawed test row of {name} has {cwe}");
    }
    Ok(())
}
