//! The built-in tables. A scan needs few of their entries, so each is one line, parsed when first asked for.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use super::{Behaviour, Table, complete};

const TABLES: [&str; 7] = [
    include_str!("../../tables/c.toml"),
    include_str!("../../tables/posix.toml"),
    include_str!("../../tables/devices.toml"),
    include_str!("../../tables/rtos.toml"),
    include_str!("../../tables/crypto.toml"),
    include_str!("../../tables/libraries.toml"),
    include_str!("../../tables/kernel.toml"),
];

#[derive(Default)]
struct Index {
    lines: Vec<(&'static str, OnceLock<Box<Behaviour>>)>,
    names: FxHashMap<&'static str, usize>,
}

static INDEX: LazyLock<Index> = LazyLock::new(|| {
    let mut index = Index::default();
    for line in TABLES.iter().flat_map(|table| table.lines()) {
        index.names.extend(names(line).map(|name| (name, index.lines.len())));
        index.lines.push((line, OnceLock::new()));
    }
    index
});

/// The key of a line, and the names in the `also` that ends it.
fn names(line: &str) -> impl Iterator<Item = &str> {
    let key = line.split_once(" = {").map(|(key, _)| key.trim_matches('"'));
    let others = line.rsplit_once("also = [").map_or("", |(_, list)| list);
    key.into_iter().chain(others.split('"').skip(1).step_by(2))
}

pub(super) fn get(name: &str) -> Option<&'static Behaviour> {
    let (line, parsed) = &INDEX.lines[*INDEX.names.get(name)?];
    Some(parsed.get_or_init(|| {
        let mut table: Table = toml::from_str(line).expect("a built-in entry");
        let (function, behaviour) = table.pop_first().expect("a built-in entry");
        Box::new(complete(&function, behaviour).expect("a built-in entry"))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_agrees_with_parsing_the_tables_whole() {
        let mut seen = Vec::new();
        for (function, entry) in TABLES.iter().flat_map(|table| toml::from_str::<Table>(table).unwrap()) {
            let expected = format!("{:?}", complete(&function, entry.clone()).unwrap());
            for name in entry.also.into_iter().chain([function]) {
                assert_eq!(format!("{:?}", get(&name).unwrap()), expected, "{name}");
                assert!(!seen.contains(&name), "`{name}` has two entries");
                seen.push(name);
            }
        }
        assert_eq!(seen.len(), INDEX.names.len());
    }
}
