//! Splits a stack frame into objects, and cells that are only spills, scalars or saved registers.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Signatures;
use super::objects::{Layout, Use, gather};
use crate::graph::{Graph, Node};

/// How far an object that is only stepped down from its end is taken to reach, with nothing below it.
const OPEN_BELOW: i64 = 256;
/// The extent of what lies among the caller's arguments, whose size isn't known.
const OPEN_ABOVE: i64 = 1 << 16;

pub(crate) struct Frame {
    pub layout: Layout,
    /// The objects from this offset up have no known size.
    pub unbounded_from: i64,
}

/// The accesses at one offset.
#[derive(Clone, Copy)]
struct Cell {
    size: u8,
    stores: u32,
    loaded: bool,
    /// It is set to a constant, as a loop's counter is.
    reset: bool,
    /// It only ever holds a register of the caller's.
    saved: bool,
    /// Accesses of different extents meet here.
    mixed: bool,
    /// It holds an argument, among those that a variadic function spills.
    spilled: bool,
}

impl Cell {
    fn is_scalar(&self) -> bool {
        self.stores > 0 && self.loaded && !self.mixed
    }
}

type Cells = BTreeMap<i64, Cell>;

fn cells(graph: &Graph) -> Cells {
    let mut cells = Cells::new();
    for access in graph.frame_accesses.iter().filter(|it| it.offset.unsigned_abs() < 1 << 32) {
        let stored = access.stored.map(|it| graph.node(it));
        let spilled = matches!(stored, Some(Node::Parameter(_)));
        // Pushing a register for arguments is a short way to make room.
        if access.pushed
            && (spilled || stored.is_none())
            && !cells.contains_key(&access.offset)
            && access.offset < -16
        {
            continue;
        }
        let unseen = Cell {
            size: access.size,
            stores: 0,
            loaded: false,
            reset: false,
            saved: true,
            mixed: false,
            spilled: false,
        };
        let cell = cells.entry(access.offset).or_insert(unseen);
        cell.mixed |= cell.size != access.size;
        cell.size = cell.size.max(access.size);
        cell.stores += u32::from(stored.is_some());
        cell.loaded |= stored.is_none();
        cell.saved &= stored.is_none_or(|it| matches!(it, Node::Entry(_)));
        cell.spilled |= spilled;
        cell.reset |= matches!(stored, Some(Node::Const(_)));
    }
    let (mut end, mut last) = (i64::MIN, None::<&mut Cell>);
    for (&offset, cell) in &mut cells {
        cell.saved &= cell.stores > 0;
        if let Some(last) = last.filter(|_| offset < end) {
            (last.mixed, cell.mixed) = (true, true);
        }
        end = end.max(offset + i64::from(cell.size));
        last = Some(cell);
    }
    cells
}

impl Frame {
    pub(super) fn new(signatures: &Signatures, function: usize, mut uses: Vec<Use>) -> Frame {
        let cells = cells(&signatures.catalog.entries[function].explored.graph);
        uses.retain(|it| it.at.unsigned_abs() < 1 << 32);
        let (uses, below) = gather(uses);
        // Nothing spans a saved register, the return address, or the edge of the caller's frame.
        let cpu = signatures.catalog.image.cpu;
        let top = -cpu.pushed();
        let is_straddled =
            |at| cells.range(..at).next_back().is_some_and(|(start, it)| start + i64::from(it.size) > at);
        let saved = cells.iter().filter(|it| it.1.saved).map(|it| *it.0);
        let mut walls: Vec<_> = saved.chain([top, OPEN_ABOVE]).collect();
        walls.sort_unstable();
        let wall_from =
            |at: i64| walls.get(walls.partition_point(|&it| it < at)).copied().unwrap_or(i64::MAX);
        let (variadic, mut objects) = (signatures.all[function].variadic, Vec::<Use>::new());
        for used in uses {
            let set = cells.range(used.at..used.at + 8).any(|it| it.1.stores > 0);
            match objects.last_mut().filter(|it| used.at < wall_from(it.at + 1)) {
                Some(object) if is_straddled(used.at) => object.absorb(&used),
                // What a variadic function only stores the address of is its spilled arguments.
                Some(object)
                    if object.holds(&used, set, cpu.convention.array_alignment)
                        && (!variadic || used.footprint.used || used.at < object.covered()) =>
                {
                    object.absorb(&used)
                }
                _ if wall_from(used.at) == used.at && (used.at < 0 || !used.footprint.used) => {}
                _ => objects.push(used),
            }
        }
        let mut extents = Vec::new();
        for (index, object) in objects.iter().enumerate() {
            let limit = wall_from(object.at + 1).min(objects.get(index + 1).map_or(i64::MAX, |it| it.at));
            let lower = cells
                .range(..object.at)
                .rfind(|it| it.1.saved || it.1.is_scalar())
                .map(|(at, it)| at + i64::from(it.size));
            let floor = [lower, extents.last().map(|it: &Range<i64>| it.end), Some(object.at - OPEN_BELOW)];
            let start = if object.downward {
                floor.into_iter().flatten().max().unwrap_or(0).min(object.at)
            } else {
                object.at
            };
            extents.push(start..end(object, limit, &cells));
        }

        let spills = cells.iter().find(|it| variadic && it.1.spilled && !it.1.loaded).map(|it| *it.0);
        let mut layout = Layout { extents, below };
        let unbounded_from =
            spills.and_then(|it| layout.containing(it)).map_or(0, |it| layout.extents[it].start.min(0));
        add_mixed_cells(&mut layout, &cells);
        Frame { layout, unbounded_from }
    }
}

/// An object ends at the first scalar above all that is known to belong to it.
fn end(object: &Use, limit: i64, cells: &Cells) -> i64 {
    if object.footprint.vague && !object.footprint.sized || object.at >= 0 {
        return limit;
    }
    let (mut covered, mut elements) = (object.covered(), object.at);
    for (&at, cell) in cells.range(object.at..limit) {
        // An initialiser stores once to each element in turn.
        let initialised =
            at == elements && cell.stores == 1 && (u64::from(cell.size) == object.stride || !cell.loaded);
        elements = if initialised { at + i64::from(cell.size) } else { elements };
        let is_element =
            object.stride > 1 && u64::from(cell.size) == object.stride && !(cell.stores > 1 && cell.reset);
        if !cell.is_scalar()
            || initialised
            || is_element
            || cell.size == 1 && object.footprint.open && at < object.at + 8
        {
            covered = covered.max(at + i64::from(cell.size));
        }
    }
    cells.range(covered.min(limit)..limit).next().map_or(limit, |it| *it.0)
}

/// Cells that are written and read in pieces of different sizes must be memory too.
fn add_mixed_cells(layout: &mut Layout, cells: &Cells) {
    let mut runs = Vec::<(Range<i64>, bool)>::new();
    for (&at, cell) in cells.iter().filter(|it| it.1.mixed && layout.containing(*it.0).is_none()) {
        let (end, stored) = (at + i64::from(cell.size), cell.stores > 0);
        match runs.last_mut().filter(|it| at < it.0.end) {
            Some(run) => *run = (run.0.start..run.0.end.max(end), run.1 || stored),
            None => runs.push((at..end, stored)),
        }
    }
    layout.extents.extend(runs.into_iter().filter(|it| it.1).map(|it| it.0));
    layout.extents.sort_by_key(|it| it.start);
    layout.extents.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        last.end = if overlaps { last.end.max(next.end) } else { last.end };
        overlaps
    });
}
