//! What a network reads.

/// One function.
pub struct Row<'a> {
    /// For an MLP, the words that occur. Otherwise the sequence, with the same number of slots at every step,
    /// where id 0 is an empty slot. Each id is below the vocabulary's size.
    pub ids: &'a [u16],
    /// For an MLP, the value of each word. Otherwise empty.
    pub values: Vec<f32>,
}

/// Rows in the caller's own storage.
pub trait Rows: Sync {
    fn count(&self) -> usize;
    fn row(&self, index: usize) -> Row<'_>;
}

#[derive(Clone, Copy)]
pub struct Examples<'a> {
    pub rows: &'a dyn Rows,
    pub labels: &'a [bool],
    /// Each row's share of the loss.
    pub weights: &'a [f32],
}
