//! Principal components of a sparse matrix, by subspace iteration.
//!
//! Only angles between projections are used, so any orthonormal basis of the leading subspace will do, and no
//! eigenproblem is solved. The mean is subtracted inside the products, which keeps the matrix sparse.

use rayon::prelude::*;

const COMPONENTS: usize = 48;
const ITERATIONS: usize = 4;
/// What is left of a direction once the earlier ones are taken out is rounding error, below this share.
const NEGLIGIBLE: f32 = 1e-3;

/// Columns with their values.
pub(super) type Sparse = Vec<(u32, f32)>;

pub(super) struct Components {
    mean: Vec<f32>,
    /// Orthonormal directions, each with its product with the mean.
    directions: Vec<(Vec<f32>, f32)>,
}

impl Components {
    pub fn fit(rows: &[Sparse], columns: usize) -> Self {
        let mut mean = vec![0.0; columns];
        rows.iter().flatten().for_each(|&(column, value)| mean[column as usize] += value / rows.len() as f32);
        let mut components = Components { mean, directions: Vec::new() };
        let mut random = fastrand::Rng::with_seed(0);
        components.set((0..COMPONENTS).map(|_| (0..columns).map(|_| random.f32() - 0.5).collect()).collect());
        for _ in 0..ITERATIONS {
            let stretched = components
                .directions
                .par_iter()
                .map(|direction| components.times_covariance(rows, direction));
            components.set(stretched.collect());
        }
        components
    }

    /// A row's coordinates, scaled to length 1.
    pub fn project(&self, row: &Sparse) -> Vec<f32> {
        let mut coordinates: Vec<f32> =
            self.directions.iter().map(|direction| coordinate(row, direction)).collect();
        normalise(&mut coordinates);
        coordinates
    }

    fn times_covariance(&self, rows: &[Sparse], direction: &(Vec<f32>, f32)) -> Vec<f32> {
        // The coordinates sum to zero, so the mean needn't be subtracted from the rows a second time.
        let mut product = vec![0.0; self.mean.len()];
        for row in rows {
            let coordinate = coordinate(row, direction);
            row.iter().for_each(|&(column, value)| product[column as usize] += coordinate * value);
        }
        product
    }

    /// Takes an orthonormal basis of `vectors`, by Gram-Schmidt.
    fn set(&mut self, vectors: Vec<Vec<f32>>) {
        self.directions.clear();
        for mut vector in vectors {
            normalise(&mut vector);
            for (earlier, _) in &self.directions {
                let overlap = dot(&vector, earlier);
                vector.iter_mut().zip(earlier).for_each(|(value, other)| *value -= overlap * other);
            }
            if normalise(&mut vector) > NEGLIGIBLE {
                let offset = dot(&vector, &self.mean);
                self.directions.push((vector, offset));
            }
        }
    }
}

fn coordinate(row: &Sparse, (direction, offset): &(Vec<f32>, f32)) -> f32 {
    row.iter().map(|&(column, value)| value * direction[column as usize]).sum::<f32>() - offset
}

/// Returns the length that it had.
fn normalise(vector: &mut [f32]) -> f32 {
    let length = dot(vector, vector).sqrt();
    if length > 0.0 {
        vector.iter_mut().for_each(|value| *value /= length);
    }
    length
}

/// Eight running sums, so that the compiler can use vector instructions.
pub(super) fn dot(left: &[f32], right: &[f32]) -> f32 {
    let mut sums = [0.0; 8];
    for (left, right) in left.chunks(8).zip(right.chunks(8)) {
        sums.iter_mut().zip(left.iter().zip(right)).for_each(|(sum, (left, right))| *sum += left * right);
    }
    sums.iter().sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_that_are_used_together_become_one_direction() {
        // Two families of rows, each with its own two terms, and a term of its own for every row.
        let rows: Vec<Sparse> =
            (0..400).map(|row| vec![(row % 2 * 2, 1.0), (row % 2 * 2 + 1, 1.0), (4 + row, 0.1)]).collect();
        let components = Components::fit(&rows, 404);
        let leading = &components.directions[0].0;
        let expected = [0.5, 0.5, -0.5, -0.5].map(|value: f32| value * leading[0].signum());
        assert!(
            leading.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 0.01),
            "{:?}",
            &leading[..4]
        );
    }
}
