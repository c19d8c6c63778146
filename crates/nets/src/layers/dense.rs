//! The fully connected layer.

use super::{Backward, Batch, Layer, Pass, Shape};
use crate::matrix::Matrix;
use crate::product::Packed;
use crate::vector::add_rows;

pub struct Dense {
    pub inputs: usize,
    pub outputs: usize,
}

impl Layer for Dense {
    fn shapes(&self) -> Vec<Shape> {
        vec![Shape::new(self.inputs, self.outputs, self.inputs), Shape::bias(self.outputs)]
    }

    fn forward<'a>(&'a self, weights: &'a [Matrix], input: Batch, pass: &mut Pass) -> (Batch, Backward<'a>) {
        let (matrix, bias, precision) = (weights[0].view(), &weights[1].data, pass.precision);
        let Batch { steps: input, sequences } = input;
        let mut steps = Matrix::repeat(bias, input.rows());
        Packed::new(matrix, precision).add_product(input.view(), &mut steps.data, self.outputs);

        let backward = move |gradient: Matrix, gradients: &mut [Matrix]| {
            let gradient_packed = Packed::new(gradient.view(), precision);
            gradient_packed.add_product(input.view().transposed(), &mut gradients[0].data, self.outputs);
            add_rows(&mut gradients[1].data, &gradient.data);
            let mut back = Matrix::zeros(input.rows(), self.inputs);
            Packed::new(matrix.transposed(), precision).add_product(
                gradient.view(),
                &mut back.data,
                self.inputs,
            );
            back
        };
        (Batch { steps, sequences }, Box::new(backward))
    }
}
