//! An ensemble as it is stored: leaves have no test, and every number is a varint.

use serde::{Deserialize, Serialize};

use super::{Ensemble, Node, Vote};
use crate::{Classifier, Result, classifier};

#[derive(Serialize, Deserialize)]
struct Stored {
    vote: Vote,
    roots: Vec<u32>,
    /// Each node's distance to its children, and its value.
    nodes: Vec<(u32, i16)>,
    /// Each inner node's column and level.
    tests: Vec<(u16, u8)>,
}

pub fn to_bytes(Ensemble { vote, roots, nodes }: &Ensemble) -> Vec<u8> {
    classifier::encode(&Stored {
        vote: *vote,
        roots: roots.clone(),
        nodes: nodes.iter().map(|node| (node.children, node.value)).collect(),
        tests: nodes.iter().filter(|node| node.children != 0).map(|node| (node.column, node.level)).collect(),
    })
}

/// Children lie after their parent and inside the list, so every walk ends.
pub fn load(bytes: &[u8], columns: usize) -> Result<Box<dyn Classifier>> {
    classifier::decode(bytes, |Stored { vote, roots, nodes, tests }| {
        let (count, mut tests) = (nodes.len(), tests.into_iter());
        let node = |(place, (children, value)): (usize, (u32, i16))| {
            let (column, level) = if children == 0 { (0, 0) } else { tests.next()? };
            let fits =
                usize::from(column) < columns && (children == 0 || (children as usize) < count - place - 1);
            fits.then_some(Node { column, level, children, value })
        };
        let nodes = nodes.into_iter().enumerate().map(node).collect::<Option<_>>()?;
        let has_roots = !roots.is_empty() && roots.iter().all(|&root| (root as usize) < count);
        (has_roots && !matches!(vote, Vote::Sum(start) if !start.is_finite())).then_some(Ensemble {
            vote,
            roots,
            nodes,
        })
    })
}
