//! The matrix product that every layer stands on.
//!
//! General libraries lay the right operand out afresh on each call, and have no bf16 kernel. A recurrent layer
//! multiplies a few rows by the same weights at every step, so here they are [`Packed`] once.

use aligned_vec::{AVec, avec};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::matrix::View;
use crate::vector::vectorised;

/// The words of a sum taken at a time, so that a panel stays in the first-level cache.
const DEPTH: usize = 128;
/// The rows of one thread's task.
const BLOCK: usize = 96;
/// The rows whose sums stay in registers.
const TILE: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Precision {
    F32,
    /// Factors are rounded to bf16 where the CPU multiplies those faster. Weights and sums stay f32.
    Bf16,
}

/// The right operand of products, cut into panels of a few vectors' width.
///
/// Both operands are held as 32-bit words: one f32, or two bf16 that are neighbours in a sum.
pub struct Packed {
    /// By block of [`DEPTH`] words, then by panel, word and column.
    words: AVec<f32>,
    rows: usize,
    cols: usize,
    panel_width: usize,
    /// The values in a word. It is 2 only when the CPU has bf16.
    per_word: usize,
}

impl Packed {
    pub fn new(right: View, precision: Precision) -> Packed {
        let per_word = if precision == Precision::Bf16 && has_bf16() { 2 } else { 1 };
        let panel_width = Arch::new().dispatch(PanelWidth);
        let padded_cols = right.cols.next_multiple_of(panel_width);
        let mut words = avec![0.0; right.rows.div_ceil(per_word) * padded_cols];
        words.par_chunks_mut(DEPTH * padded_cols).enumerate().for_each(|(index, block)| {
            let first = index * DEPTH * per_word;
            let rows = right.rows(first..right.rows.min(first + DEPTH * per_word));
            let panels = block.chunks_mut(rows.rows.div_ceil(per_word) * panel_width);
            for (panel, col) in panels.zip((0..).step_by(panel_width)) {
                let lines = rows.cols(col..right.cols.min(col + panel_width)).transposed();
                vectorised!(pack(lines, per_word, panel, 1, panel_width));
            }
        });
        Packed { words, rows: right.rows, cols: right.cols, panel_width, per_word }
    }

    /// Adds `left × self` to `out`, whose rows start `stride` apart.
    pub fn add_product(&self, left: View, out: &mut [f32], stride: usize) {
        assert_eq!(left.cols, self.rows);
        let task = |(index, out): (usize, &mut [f32])| {
            let left = left.rows(index * BLOCK..left.rows.min((index + 1) * BLOCK));
            Task { left, right: self, out, stride }.run();
        };
        if left.rows <= BLOCK {
            task((0, out));
        } else {
            out.par_chunks_mut(BLOCK * stride).take(left.rows.div_ceil(BLOCK)).enumerate().for_each(task);
        }
    }
}

/// Writes each row of `lines` as words: word `k` of line `i` goes to `i · line_stride + k · word_stride`.
#[inline(always)]
fn pack(lines: View, per_word: usize, out: &mut [f32], line_stride: usize, word_stride: usize) {
    if lines.col_stride == 1 {
        for line in 0..lines.rows {
            let values = &lines.data[line * lines.row_stride..][..lines.cols];
            let out = &mut out[line * line_stride..];
            if per_word == 1 {
                scatter(values.iter().copied(), out, word_stride);
                continue;
            }
            let (pairs, odd) = values.as_chunks();
            scatter(pairs.iter().map(|&[low, high]| pair(low, high)), out, word_stride);
            if let &[last] = odd {
                out[pairs.len() * word_stride] = pair(last, 0.0);
            }
        }
    } else {
        let column = |col: usize| &lines.data[col * lines.col_stride..][..lines.rows];
        for word in 0..lines.cols.div_ceil(per_word) {
            let (first, out) = (column(word * per_word).iter(), &mut out[word * word_stride..]);
            if per_word == 1 {
                scatter(first.copied(), out, line_stride);
            } else if 2 * word + 1 == lines.cols {
                scatter(first.map(|&low| pair(low, 0.0)), out, line_stride);
            } else {
                scatter(
                    first.zip(column(2 * word + 1)).map(|(&low, &high)| pair(low, high)),
                    out,
                    line_stride,
                );
            }
        }
    }
}

#[inline(always)]
fn scatter(words: impl Iterator<Item = f32>, out: &mut [f32], stride: usize) {
    if stride == 1 {
        for (out, word) in out.iter_mut().zip(words) {
            *out = word;
        }
    } else {
        for (index, word) in words.enumerate() {
            out[index * stride] = word;
        }
    }
}

/// Two values rounded to bf16, in one word.
#[inline(always)]
fn pair(low: f32, high: f32) -> f32 {
    let [low, high] = [low.to_bits().wrapping_add(0x8000), high.to_bits().wrapping_add(0x8000)];
    f32::from_bits(low >> 16 | high & 0xffff_0000)
}

/// The vectors across a panel: as many as leave registers for the operands.
const fn vectors<S: Simd>() -> usize {
    if S::REGISTER_COUNT >= 32 { 4 } else { 2 }
}

struct PanelWidth;

impl WithSimd for PanelWidth {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        vectors::<S>() * S::F32_LANES
    }
}

/// At most [`BLOCK`] rows of a product.
struct Task<'a> {
    left: View<'a>,
    right: &'a Packed,
    out: &'a mut [f32],
    stride: usize,
}

impl WithSimd for Task<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let multiply_add = {
            #[inline(always)]
            |left, right, sum| simd.mul_add_e_f32s(left, right, sum)
        };
        if vectors::<S>() == 4 {
            self.multiply::<S, 4>(simd, multiply_add);
        } else {
            self.multiply::<S, 2>(simd, multiply_add);
        }
    }
}

fn has_bf16() -> bool {
    cfg_select! {
        target_arch = "x86_64" => pulp::x86::V4::is_available() && is_x86_feature_detected!("avx512bf16"),
        _ => false,
    }
}

impl Task<'_> {
    fn run(self) {
        match Arch::new() {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `V4` proves AVX-512, and a word holds two values only where `has_bf16` is true.
            Arch::V4(simd) if self.right.per_word == 2 => unsafe { self.multiply_bf16(simd) },
            arch => arch.dispatch(self),
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512bf16,avx512f,avx512bw,avx512cd,avx512dq,avx512vl,bmi1,bmi2,lzcnt")]
    fn multiply_bf16(self, simd: pulp::x86::V4) {
        use std::arch::x86_64::{__m512bh, _mm512_dpbf16_ps};
        // SAFETY: both types are 64 plain bytes.
        let pairs = |words| unsafe { std::mem::transmute::<pulp::f32x16, __m512bh>(words) };
        self.multiply::<_, 4>(simd, |left, right, sum| {
            bytemuck::cast(_mm512_dpbf16_ps(bytemuck::cast(sum), pairs(left), pairs(right)))
        });
    }

    #[inline(always)]
    fn multiply<S: Simd, const VECTORS: usize>(self, simd: S, multiply_add: impl MultiplyAdd<S>) {
        let Task { left, right, out, stride } = self;
        let Packed { per_word, panel_width, .. } = *right;
        let mut lines = vec![[0.0; DEPTH]; left.rows];
        let blocks = right.words.chunks(DEPTH * right.cols.next_multiple_of(panel_width));
        for (block, first) in blocks.zip((0..).step_by(DEPTH * per_word)) {
            let left = left.cols(first..left.cols.min(first + DEPTH * per_word));
            pack(left, per_word, lines.as_flattened_mut(), DEPTH, 1);
            let panels = block.chunks(left.cols.div_ceil(per_word) * panel_width);
            for (panel, col) in panels.zip((0..).step_by(panel_width)) {
                let panel = S::as_simd_f32s(panel).0.as_chunks::<VECTORS>().0;
                for (lines, row) in lines.chunks(TILE).zip((0..).step_by(TILE)) {
                    let (out, cols) = (&mut out[row * stride + col..], panel_width.min(right.cols - col));
                    let tile = Tile { simd, lines, panel, out, stride, cols };
                    match lines.len() {
                        1 => tile.add::<1>(multiply_add),
                        2 => tile.add::<2>(multiply_add),
                        3 => tile.add::<3>(multiply_add),
                        4 => tile.add::<4>(multiply_add),
                        5 => tile.add::<5>(multiply_add),
                        _ => tile.add::<TILE>(multiply_add),
                    }
                }
            }
        }
    }
}

/// `(left, right, sum) → sum + left · right`, on vectors of words.
trait MultiplyAdd<S: Simd>: Copy + Fn(S::f32s, S::f32s, S::f32s) -> S::f32s {}

impl<S: Simd, F: Copy + Fn(S::f32s, S::f32s, S::f32s) -> S::f32s> MultiplyAdd<S> for F {}

/// A few packed lines times one panel.
struct Tile<'a, S: Simd, const VECTORS: usize> {
    simd: S,
    lines: &'a [[f32; DEPTH]],
    panel: &'a [[S::f32s; VECTORS]],
    out: &'a mut [f32],
    stride: usize,
    cols: usize,
}

impl<S: Simd, const VECTORS: usize> Tile<'_, S, VECTORS> {
    #[inline(always)]
    fn add<const ROWS: usize>(self, multiply_add: impl MultiplyAdd<S>) {
        let Tile { simd, lines, panel, out, stride, cols } = self;
        let lines = &lines[..ROWS];
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        for (word, &right) in (0..DEPTH).zip(panel) {
            for row in 0..ROWS {
                let left = simd.splat_f32s(lines[row][word]);
                for vector in 0..VECTORS {
                    sums[row][vector] = multiply_add(left, right[vector], sums[row][vector]);
                }
            }
        }
        for (row, sums) in sums.into_iter().enumerate() {
            let out = &mut out[row * stride..][..cols];
            if let Some(whole) = S::as_mut_simd_f32s(out).0.first_chunk_mut::<VECTORS>() {
                for vector in 0..VECTORS {
                    whole[vector] = simd.add_f32s(whole[vector], sums[vector]);
                }
            } else {
                crate::vector::add_scaled(out, 1.0, bytemuck::cast_slice(&sums));
            }
        }
    }
}
