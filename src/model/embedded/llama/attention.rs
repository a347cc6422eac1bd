//! A layer's key-value cache, and causal attention over it.

use rayon::prelude::*;

use super::kernel::{
    LANES, approximate_exp, compute_weighted_sum, reduce_lanes, run_vectorized_operation,
};

pub struct KvCache {
    heads: Vec<AttentionHead>,
    head_size: usize,
}

/// One head's keys and values, laid out so that both products are weighted sums of rows.
#[derive(Clone)]
struct AttentionHead {
    /// For each block of [`LANES`] positions, one row per key dimension.
    keys: Vec<[f32; LANES]>,
    /// For each block of [`LANES`] value dimensions, one row per position.
    values: Vec<Vec<[f32; LANES]>>,
}

impl KvCache {
    pub fn new(heads: usize, head_size: usize) -> Self {
        let head = AttentionHead { keys: Vec::new(), values: vec![Vec::new(); head_size / LANES] };
        Self { heads: vec![head; heads], head_size }
    }

    /// Stores the keys and values of the tokens from position `start`, overwriting existing ones.
    pub fn store_entries(&mut self, start: usize, keys: &[f32], values: &[f32]) {
        let (size, heads) = (self.head_size, self.heads.len());
        for (index, (key, value)) in keys.chunks(size).zip(values.chunks(size)).enumerate() {
            self.heads[index % heads].store_entries(start + index / heads, key, value);
        }
    }

    /// Computes causal attention. `queries` has `query_heads` vectors per token, from position
    /// `start`.
    pub fn compute_attention(&self, start: usize, queries: &[f32], query_heads: usize) -> Vec<f32> {
        let mut outputs = vec![0.0; queries.len()];
        let group_size = query_heads / self.heads.len();
        let pairs = queries.chunks(self.head_size).zip(outputs.chunks_mut(self.head_size));
        let mut tasks: Vec<_> = pairs.enumerate().collect();
        // Group by key-value head, so that its data stays in the CPU cache.
        tasks.sort_by_key(|(index, _)| index % query_heads / group_size);
        tasks.into_par_iter().for_each(|(index, (query, output))| {
            let head = &self.heads[index % query_heads / group_size];
            run_vectorized_operation(
                #[inline(always)]
                || head.compute_attention(query, start + index / query_heads + 1, output),
            );
        });
        outputs
    }
}

impl AttentionHead {
    fn store_entries(&mut self, position: usize, key: &[f32], value: &[f32]) {
        let first_row = position / LANES * key.len();
        self.keys.resize(first_row + key.len(), [0.0; LANES]);
        for (row, component) in self.keys[first_row..].iter_mut().zip(key) {
            row[position % LANES] = *component;
        }
        for (rows, row) in self.values.iter_mut().zip(value.as_chunks().0) {
            rows.truncate(position);
            rows.push(*row);
        }
    }

    #[inline(always)]
    fn compute_attention(&self, query: &[f32], positions: usize, output: &mut [f32]) {
        let mut scores = vec![[0.0; LANES]; positions.div_ceil(LANES)];
        for (scores, keys) in scores.iter_mut().zip(self.keys.chunks(query.len())) {
            *scores = compute_weighted_sum(query, keys);
        }
        let weights = &mut scores.as_flattened_mut()[..positions];
        let max_score =
            reduce_lanes(
                weights,
                f32::MIN,
                |max_score, score| if score > max_score { score } else { max_score },
            );
        let scale = (query.len() as f32).sqrt().recip();
        for weight in weights.iter_mut() {
            *weight = approximate_exp((*weight - max_score) * scale);
        }
        let total = reduce_lanes(weights, 0.0, |total, weight| total + weight);
        for (output, values) in output.as_chunks_mut().0.iter_mut().zip(&self.values) {
            *output = compute_weighted_sum(weights, values).map(|sum| sum / total);
        }
    }
}
