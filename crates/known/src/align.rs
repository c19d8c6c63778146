//! The heaviest common subsequence of two lists.

pub(crate) struct Alignment {
    pub score: u32,
    /// Indices into the left and the right list, in order.
    pub pairs: Vec<(usize, usize)>,
}

#[derive(Clone, Copy)]
enum Step {
    Pair,
    SkipLeft,
    SkipRight,
}

/// Pairs items in order so that the sum of `score` is greatest. A score of 0 forbids a pair.
pub(crate) fn align(left: usize, right: usize, score: impl Fn(usize, usize) -> u32) -> Alignment {
    let mut steps = vec![Step::Pair; left * right];
    let mut best = vec![0; right + 1];
    for row in (0..left).rev() {
        let mut diagonal = 0;
        for column in (0..right).rev() {
            let (gain, below, beside) = (score(row, column), best[column], best[column + 1]);
            (best[column], steps[row * right + column]) = if gain > 0 && diagonal + gain >= below.max(beside)
            {
                (diagonal + gain, Step::Pair)
            } else if below >= beside {
                (below, Step::SkipLeft)
            } else {
                (beside, Step::SkipRight)
            };
            diagonal = below;
        }
    }
    let (mut pairs, mut row, mut column) = (Vec::new(), 0, 0);
    while row < left && column < right {
        match steps[row * right + column] {
            Step::Pair => {
                pairs.push((row, column));
                (row, column) = (row + 1, column + 1);
            }
            Step::SkipLeft => row += 1,
            Step::SkipRight => column += 1,
        }
    }
    Alignment { score: best[0], pairs }
}
