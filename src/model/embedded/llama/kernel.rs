//! SIMD kernels, which use AVX2 if it is detected at run time.

/// The number of matrix rows in one panel, which are multiplied together.
pub const PANEL_ROWS: usize = 16;
/// The number of floats that attention sums in parallel.
pub const LANES: usize = 32;

/// The weights of a panel's rows for two neighbouring inputs.
pub type PanelColumn = [[i8; 2]; PANEL_ROWS];

/// Runs `operation` with AVX2 if available. Functions that `operation` calls must be inlined.
#[inline(always)]
pub fn run_vectorized_operation<R>(operation: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        return simd.vectorize(operation);
    }
    operation()
}

/// Multiplies `panel` by `N` tokens. `inputs` has one pair of values per token per column.
pub fn multiply_panel<const N: usize>(
    panel: &[PanelColumn],
    inputs: &[[[i16; 2]; N]],
) -> [[i32; PANEL_ROWS]; N] {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        return simd.vectorize(
            #[inline(always)]
            || multiply_panel_avx2(simd, panel, inputs),
        );
    }
    multiply_panel_portable(panel, inputs)
}

fn multiply_panel_portable<const N: usize>(
    panel: &[PanelColumn],
    inputs: &[[[i16; 2]; N]],
) -> [[i32; PANEL_ROWS]; N] {
    inputs.iter().zip(panel).fold([[0; PANEL_ROWS]; N], |mut sums, (pairs, column)| {
        for (sums, pair) in sums.iter_mut().zip(pairs) {
            for (sum, weights) in sums.iter_mut().zip(column) {
                *sum += i32::from(weights[0]) * i32::from(pair[0])
                    + i32::from(weights[1]) * i32::from(pair[1]);
            }
        }
        sums
    })
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn multiply_panel_avx2<const N: usize>(
    simd: pulp::x86::V3,
    panel: &[PanelColumn],
    inputs: &[[[i16; 2]; N]],
) -> [[i32; PANEL_ROWS]; N] {
    use pulp::cast;
    let mut sums = [[simd.splat_i32x8(0); 2]; N];
    for (column, pairs) in panel.iter().zip(inputs) {
        let [low, high]: [pulp::i8x16; 2] = cast(*column);
        let weights = [simd.convert_i8x16_to_i16x16(low), simd.convert_i8x16_to_i16x16(high)];
        for (sums, pair) in sums.iter_mut().zip(pairs) {
            let pair = cast(simd.splat_i32x8(cast(*pair)));
            for (sum, weights) in sums.iter_mut().zip(weights) {
                let products = simd.multiply_wrapping_add_adjacent_i16x16(weights, pair);
                *sum = simd.wrapping_add_i32x8(*sum, products);
            }
        }
    }
    sums.map(cast)
}

/// Returns the sum of `rows`, each multiplied by its entry in `weights`.
#[inline(always)]
pub fn compute_weighted_sum(weights: &[f32], rows: &[[f32; LANES]]) -> [f32; LANES] {
    let mut sums = [0.0; LANES];
    for (weight, row) in weights.iter().zip(rows) {
        for (sum, value) in sums.iter_mut().zip(row) {
            *sum += weight * value;
        }
    }
    sums
}

/// Folds `values` in several lanes, since one running total cannot be vectorized.
#[inline(always)]
pub fn reduce_lanes(values: &[f32], start: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let (blocks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for block in blocks {
        for (lane, value) in lanes.iter_mut().zip(block) {
            *lane = combine(*lane, *value);
        }
    }
    lanes.iter().chain(rest).fold(start, |total, value| combine(total, *value))
}

/// A bias that, added to a small float, stores the nearest integer in the sum's low mantissa bits.
const ROUNDING_BIAS: f32 = 1.5 * (1 << 23) as f32;

/// Rounds `value` without the range checks that prevent vectorizing an `as` cast.
#[inline(always)]
pub fn round_to_i16(value: f32) -> i16 {
    (value + ROUNDING_BIAS).to_bits() as i16
}

/// Approximates `e^x` to five digits. `f32::exp` is not vectorized.
#[inline(always)]
pub fn approximate_exp(x: f32) -> f32 {
    let x = x.clamp(-60.0, 60.0);
    let exponent = x * std::f32::consts::LOG2_E + ROUNDING_BIAS;
    let r = x - (exponent - ROUNDING_BIAS) * std::f32::consts::LN_2;
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r / 120.0))));
    series * f32::from_bits(exponent.to_bits().wrapping_add(127) << 23)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn simd_and_portable_products_are_equal() {
        let mut rng = StdRng::seed_from_u64(1);
        let (panel, inputs): ([PanelColumn; 9], [[[i16; 2]; 3]; 9]) = rng.random();
        assert_eq!(multiply_panel(&panel, &inputs), multiply_panel_portable(&panel, &inputs));
    }

    #[test]
    fn exp_approximates_std_exp() {
        for x in (-5000..5000).map(|step| step as f32 / 100.0) {
            assert!((approximate_exp(x) / x.exp() - 1.0).abs() < 1e-5, "{x}");
        }
    }
}
