//! Decision trees on sparse counts, and the two ensembles made of them.

pub mod boost;
pub mod forest;
mod histogram;
mod stored;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Classifier, Counts, Inputs, sigmoid};

/// Trees walked together, so that one's cache miss hides behind the others' work.
const LANES: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    column: u16,
    /// A row whose level in `column` is above this goes to the second child.
    level: u8,
    /// The distance to the first child, which the second follows; 0 in a leaf.
    children: u32,
    /// In the vote's units. Inner nodes have one too, to say what each split contributed.
    value: i16,
}

impl Node {
    fn leaf(value: i16) -> Self {
        Self { value, ..Self::default() }
    }

    /// The distance to the next node on a row's path; 0 in a leaf.
    fn step(self, row: &[u8]) -> usize {
        let second = (row[usize::from(self.column)] > self.level) & (self.children != 0);
        self.children as usize + usize::from(second)
    }
}

/// One tree's nodes, root first.
struct Tree(Vec<Node>);

impl Tree {
    fn new(value: i16) -> Self {
        Self(vec![Node::leaf(value)])
    }

    /// Turns a leaf into a split, and returns its children.
    fn split(&mut self, leaf: usize, column: u16, level: u8, values: [i16; 2]) -> [usize; 2] {
        let first = self.0.len();
        self.0[leaf] = Node { column, level, children: (first - leaf) as u32, ..self.0[leaf] };
        self.0.extend(values.map(Node::leaf));
        [first, first + 1]
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Vote {
    /// The leaves are shares of flawed rows.
    Mean,
    /// The leaves are added to these log-odds.
    Sum(f32),
}

impl Vote {
    /// A forest has so many leaves that each gets one byte; their mean is still fine-grained.
    fn unit(self) -> f32 {
        match self {
            Self::Mean => 1.0 / 63.0,
            Self::Sum(_) => 1.0 / 8192.0,
        }
    }

    fn units(self, value: f32) -> i16 {
        (value / self.unit()).round() as i16
    }
}

struct Ensemble {
    vote: Vote,
    roots: Vec<u32>,
    nodes: Vec<Node>,
}

impl Ensemble {
    fn new(vote: Vote) -> Self {
        Self { vote, roots: Vec::new(), nodes: Vec::new() }
    }

    fn push(&mut self, tree: Tree) {
        self.roots.push(self.nodes.len() as u32);
        self.nodes.extend(tree.0);
    }

    /// For each row, the sum of its leaves in the trees from `first` on.
    fn sums(&self, counts: &Counts, first: usize) -> Vec<f32> {
        (0..counts.rows())
            .into_par_iter()
            .with_min_len(256)
            .map_init(
                || vec![0; counts.columns()],
                |dense, row| {
                    counts.entries(row).for_each(|(column, level)| dense[usize::from(column)] = level);
                    let sum: i64 =
                        self.roots[first..].chunks(LANES).map(|roots| self.walk(roots, dense)).sum();
                    counts.entries(row).for_each(|(column, _)| dense[usize::from(column)] = 0);
                    sum as f32 * self.vote.unit()
                },
            )
            .collect()
    }

    fn walk(&self, roots: &[u32], row: &[u8]) -> i64 {
        let mut places: [usize; LANES] =
            std::array::from_fn(|lane| roots[lane.min(roots.len() - 1)] as usize);
        loop {
            let mut moved = 0;
            for place in &mut places {
                let step = self.nodes[*place].step(row);
                *place += step;
                moved |= step;
            }
            if moved == 0 {
                return places[..roots.len()].iter().map(|&leaf| i64::from(self.nodes[leaf].value)).sum();
            }
        }
    }
}

impl Classifier for Ensemble {
    fn score(&self, inputs: &Inputs) -> Vec<f32> {
        let sums = self.sums(inputs.counts(), 0).into_iter();
        match self.vote {
            Vote::Mean => sums.map(|sum| (sum / self.roots.len() as f32).clamp(0.0, 1.0)).collect(),
            Vote::Sum(start) => sums.map(|sum| sigmoid(start + sum)).collect(),
        }
    }

    fn to_bytes(&self) -> Vec<u8> {
        stored::to_bytes(self)
    }

    /// Each split on the row's paths is credited with the change in value across it.
    fn contributions(&self, inputs: &Inputs) -> Vec<(usize, f32)> {
        let mut dense = vec![0; inputs.counts().columns()];
        inputs.counts().entries(0).for_each(|(column, level)| dense[usize::from(column)] = level);
        let mut changes = Vec::new();
        for &root in &self.roots {
            let mut place = root as usize;
            while self.nodes[place].children != 0 {
                let node = self.nodes[place];
                place += node.step(&dense);
                changes.push((
                    node.column.into(),
                    (f32::from(self.nodes[place].value) - f32::from(node.value)) * self.vote.unit(),
                ));
            }
        }
        changes
    }
}
