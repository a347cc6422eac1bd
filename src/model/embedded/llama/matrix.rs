//! Matrix multiplication with 8-bit quantised weights and 16-bit inputs.
//!
//! Decoding is memory-bound, so this is four times as fast as `f32`. candle's 8-bit matmul decodes
//! as fast, but is slower than `f32` at prefill.

use candle_core::{DType, Result, Tensor};
use rayon::prelude::*;

use super::kernel::{self, PANEL_ROWS, PanelColumn, run_vectorized_operation};

/// The number of tokens whose accumulators fit in the AVX2 registers.
const GROUP_TOKENS: usize = 5;

pub struct QuantizedMatrix {
    panels: Vec<MatrixPanel>,
    rows: usize,
}

struct MatrixPanel {
    columns: Vec<PanelColumn>,
    /// The quantisation scale of each row.
    scales: [f32; PANEL_ROWS],
}

/// Up to [`GROUP_TOKENS`] tokens' inputs as integers, laid out column by column.
struct TokenGroup {
    pairs: Vec<[i16; 2]>,
    scales: Vec<f32>,
}

impl QuantizedMatrix {
    pub fn new(weights: &Tensor) -> Result<Self> {
        let (rows, width) = weights.dims2()?;
        let panels = (0..rows).into_par_iter().step_by(PANEL_ROWS).map(|first| {
            let panel =
                weights.narrow(0, first, PANEL_ROWS.min(rows - first))?.to_dtype(DType::F32)?;
            Ok(MatrixPanel::new(&panel.flatten_all()?.to_vec1()?, width))
        });
        Ok(Self { panels: panels.collect::<Result<_>>()?, rows })
    }

    /// Multiplies the matrix by `inputs`. Both `inputs` and the result have one row per token.
    pub fn multiply_inputs(&self, inputs: &Tensor) -> Result<Tensor> {
        let (tokens, width) = inputs.dims2()?;
        let values = inputs.flatten_all()?.to_vec1()?;
        let groups: Vec<_> =
            values.par_chunks(width * GROUP_TOKENS).map(|v| TokenGroup::new(v, width)).collect();
        let mut products = vec![[0.0; PANEL_ROWS]; self.panels.len() * tokens];
        let tasks = products.par_chunks_mut(tokens).zip(&self.panels).with_max_len(8);
        tasks.for_each(|(products, panel)| {
            for (products, group) in products.chunks_mut(GROUP_TOKENS).zip(&groups) {
                panel.multiply_inputs(group, products);
            }
        });
        let mut outputs = Vec::with_capacity(products.len() * PANEL_ROWS);
        for token in 0..tokens {
            products[token..].iter().step_by(tokens).for_each(|row| outputs.extend_from_slice(row));
            outputs.truncate((token + 1) * self.rows);
        }
        Tensor::from_vec(outputs, (tokens, self.rows), inputs.device())
    }

    /// Computes one token's outputs for only `rows`, which must be in ascending order.
    pub fn multiply_rows(&self, input: &[f32], rows: &[u32]) -> Vec<f32> {
        let group = TokenGroup::new(input, input.len());
        let by_panel =
            rows.par_chunk_by(|a, b| *a as usize / PANEL_ROWS == *b as usize / PANEL_ROWS);
        let outputs = by_panel.flat_map_iter(|rows| {
            let mut products = [[0.0; PANEL_ROWS]];
            self.panels[rows[0] as usize / PANEL_ROWS].multiply_inputs(&group, &mut products);
            rows.iter().map(move |row| products[0][*row as usize % PANEL_ROWS])
        });
        outputs.collect()
    }
}

impl MatrixPanel {
    fn new(weights: &[f32], width: usize) -> Self {
        let mut panel =
            Self { columns: vec![[[0; 2]; PANEL_ROWS]; width / 2], scales: [0.0; PANEL_ROWS] };
        for (index, row) in weights.chunks(width).enumerate() {
            panel.scales[index] = find_max_abs(row) / f32::from(i8::MAX);
            for (column, pair) in
                panel.columns.iter_mut().zip(quantize_pairs(row, panel.scales[index]))
            {
                column[index] = pair.map(|weight| weight as i8);
            }
        }
        panel
    }

    fn multiply_inputs(&self, group: &TokenGroup, products: &mut [[f32; PANEL_ROWS]]) {
        match group.scales.len() {
            1 => self.multiply_group::<1>(group, products),
            2 => self.multiply_group::<2>(group, products),
            3 => self.multiply_group::<3>(group, products),
            4 => self.multiply_group::<4>(group, products),
            _ => self.multiply_group::<GROUP_TOKENS>(group, products),
        }
    }

    fn multiply_group<const N: usize>(
        &self,
        group: &TokenGroup,
        products: &mut [[f32; PANEL_ROWS]],
    ) {
        let sums = kernel::multiply_panel::<N>(&self.columns, group.pairs.as_chunks().0);
        for ((products, sums), scale) in products.iter_mut().zip(sums).zip(&group.scales) {
            *products = std::array::from_fn(|row| sums[row] as f32 * self.scales[row] * scale);
        }
    }
}

impl TokenGroup {
    fn new(inputs: &[f32], width: usize) -> Self {
        let tokens = inputs.len() / width;
        let mut group = Self { pairs: vec![[0; 2]; inputs.len() / 2], scales: Vec::new() };
        for (token, input) in inputs.chunks(width).enumerate() {
            // Each input must fit in 16 bits, and any sum of input-weight products in 32 bits.
            let total = kernel::reduce_lanes(input, 0.0, |total, value| total + value.abs());
            let scale = (find_max_abs(input) / 32_000.0).max(total / 16_000_000.0);
            let slots = group.pairs[token..].iter_mut().step_by(tokens);
            slots.zip(quantize_pairs(input, scale)).for_each(|(slot, pair)| *slot = pair);
            group.scales.push(scale);
        }
        group
    }
}

fn find_max_abs(values: &[f32]) -> f32 {
    run_vectorized_operation(
        #[inline(always)]
        || kernel::reduce_lanes(values, 0.0, |max, v| if v.abs() > max { v.abs() } else { max }),
    )
}

/// Quantises `values` to multiples of `scale`, in pairs.
fn quantize_pairs(values: &[f32], scale: f32) -> Vec<[i16; 2]> {
    let inverse_scale = if scale > 0.0 { scale.recip() } else { 0.0 };
    let pairs = values.as_chunks::<2>().0.iter();
    pairs.map(|pair| pair.map(|value| kernel::round_to_i16(value * inverse_scale))).collect()
}
