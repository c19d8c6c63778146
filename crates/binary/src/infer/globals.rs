//! Splits a program's data into globals and literals.

use std::ops::Range;

use weakspot_ir::Name;

use super::objects::{Layout, Use, gather};
use super::uses::Footprint;
use crate::catalog::Catalog;
use crate::image::Image;

pub(crate) struct Globals {
    pub layout: Layout,
    /// For each object, its symbol's name and whether that is exported.
    pub names: Vec<Option<(Name, bool)>>,
}

/// The length of the readable string at `address`, with its terminator.
fn literal(image: &Image, address: u64) -> Option<u64> {
    let bytes = image.bytes(address);
    let length =
        bytes.iter().take(4096).position(|&it| it < b' ' && !it.is_ascii_whitespace() && it != 0x1b)?;
    (bytes[length] == 0).then_some(length as u64 + 1)
}

impl Globals {
    pub(super) fn new(catalog: &Catalog, mut uses: Vec<Use>) -> Globals {
        let image = &catalog.image;
        let in_data = image.segments.iter().flat_map(|it| image.pointers(it.start..it.end()));
        let stored = |(_, at): (_, u64)| Use {
            at: at as i64,
            footprint: Footprint::STORED,
            stride: 0,
            plain: true,
            downward: false,
            direct: false,
            walked: false,
        };
        // The loader's tables point into objects too, and to what only the loader needs.
        uses.extend(
            in_data
                .filter(|it| !image.is_code(it.0) && !image.is_code(it.1) && image.is_constant(it.1))
                .map(stored),
        );
        uses.retain(|it| image.segment(it.at as u64).is_some() && catalog.target(it.at as u64).is_none());
        let mut named: Vec<(Range<i64>, _)> = Vec::new();
        for symbol in image.symbols.iter().filter(|it| !it.function && it.size > 0) {
            let (start, segment) = (symbol.address as i64, image.segment(symbol.address));
            if let Some(segment) = segment.filter(|_| named.last().is_none_or(|last| last.0.end <= start)) {
                let size = symbol.size.min(segment.end() - symbol.address);
                named.push((start..start.saturating_add(size as i64), Some((symbol.name, symbol.exported))));
            }
        }
        let functions = catalog.entries.iter().map(|it| image.cpu.plain(it.explored.body.start));
        let mut walls: Vec<_> =
            image.boundaries.iter().copied().chain(functions).map(|it| it as i64).collect();
        walls.extend(named.iter().flat_map(|it| [it.0.start, it.0.end]));
        walls.sort_unstable();
        let (uses, below) = gather(uses);
        let is_named =
            |at| named.get(named.partition_point(|it| it.0.end <= at)).is_some_and(|it| it.0.start <= at);
        let unnamed = extents(image, uses.into_iter().filter(|it| !is_named(it.at)), &walls);
        named.extend(unnamed.into_iter().map(|it| (it, None)));
        named.sort_by_key(|it| it.0.start);
        let (extents, names) = named.into_iter().unzip();
        Globals { layout: Layout { extents, below }, names }
    }
}

fn extents(image: &Image, uses: impl Iterator<Item = Use>, walls: &[i64]) -> Vec<Range<i64>> {
    let wall_after = |at: i64| walls.get(walls.partition_point(|&it| it <= at)).copied().unwrap_or(i64::MAX);
    let mut objects = Vec::<Use>::new();
    for mut used in uses {
        let constant = image.is_constant(used.at as u64);
        let text = literal(image, used.at as u64).filter(|_| constant);
        used.footprint.reach = used.footprint.reach.max(text.unwrap_or(0));
        let holds = |object: &Use| match (constant, used.direct) {
            (true, _) if used.footprint.text && image.read(used.at as u64 - 1, 1) == Some(0) => false,
            _ if used.at < object.covered() || used.downward => true,
            // One element of a table, or one member of its elements.
            (true, _) => {
                let is_near = used.stride == 0 || used.at - object.at < 32;
                object.stride > 0 && is_near && text.is_none_or(|it| it < 3) && !used.footprint.text
            }
            (false, true) => (object.footprint.open || object.footprint.vague) && !object.footprint.sized,
            (false, false) if object.direct => false,
            (false, false) => {
                let set = image.bytes(used.at as u64).iter().take(64).any(|&it| it != 0);
                object.holds(&used, set, image.cpu.word() as i64)
                    || object.stride > 1 && used.stride == 0 && !used.footprint.open
            }
        };
        match objects.last_mut().filter(|it| used.at < wall_after(it.at) && holds(it)) {
            Some(object) => object.absorb(&used),
            None => objects.push(used),
        }
    }
    let ends = objects.iter().skip(1).map(|it| it.at).chain([i64::MAX]);
    objects.iter().zip(ends).map(|(object, next)| object.at..next.min(wall_after(object.at))).collect()
}
