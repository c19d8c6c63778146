use fastrand::Rng;

use crate::matrix::{Matrix, View};
use crate::product::{Packed, Precision};
use crate::vector::{Activation, sigmoid};

fn random_matrix(rows: usize, cols: usize, transposed: bool, random: &mut Rng) -> Matrix {
    let mut matrix = if transposed { Matrix::zeros(cols, rows) } else { Matrix::zeros(rows, cols) };
    matrix.data.fill_with(|| random.f32() - 0.5);
    matrix
}

fn view(matrix: &Matrix, transposed: bool) -> View<'_> {
    if transposed { matrix.view().transposed() } else { matrix.view() }
}

#[test]
fn products_match_the_definition_at_every_edge() {
    let at = |view: View, row: usize, col: usize| view.data[row * view.row_stride + col * view.col_stride];
    let mut random = Rng::with_seed(1);
    let sizes = [(1, 1, 1), (5, 7, 3), (6, 128, 64), (8, 257, 65), (100, 3, 130), (3, 600, 17), (4, 2, 1)];
    for (rows, depth, cols) in sizes {
        for (flip_left, flip_right) in [(false, false), (false, true), (true, false), (true, true)] {
            let left = random_matrix(rows, depth, flip_left, &mut random);
            let right = random_matrix(depth, cols, flip_right, &mut random);
            let (left, right) = (view(&left, flip_left), view(&right, flip_right));
            for (precision, tolerance) in [(Precision::F32, 1e-4), (Precision::Bf16, 3e-2)] {
                let mut out = Matrix::repeat(&vec![1.0; cols + 2], rows);
                Packed::new(right, precision).add_product(left, &mut out.data[1..], cols + 2);
                for row in 0..rows {
                    assert_eq!([out.row(row)[0], out.row(row)[cols + 1]], [1.0, 1.0]);
                    for col in 0..cols {
                        let expected: f32 = (0..depth).map(|k| at(left, row, k) * at(right, k, col)).sum();
                        let error = (out.row(row)[col + 1] - 1.0 - expected).abs();
                        assert!(
                            error < tolerance,
                            "{rows}×{depth}×{cols} in {precision:?} is off by {error}"
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn activations_match_the_standard_library() {
    for x in (-2000..2000).map(|step| step as f32 / 37.0).chain([f32::MAX, f32::MIN]) {
        assert!((sigmoid(x) - 1.0 / (1.0 + (-x).exp())).abs() < 3e-7, "{x}");
        assert!((Activation::Tanh.apply(x) - x.tanh()).abs() < 5e-7, "{x}");
    }
}
