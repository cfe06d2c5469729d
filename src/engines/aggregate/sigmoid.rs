//! The sigmoid from a table, which is the definition that the faster formulas are held to.

use std::sync::LazyLock;

use super::SATURATION;

const STEPS: usize = 1024;

static TABLE: LazyLock<[f32; STEPS + 1]> = LazyLock::new(|| {
    std::array::from_fn(|step| 1.0 / (1.0 + (SATURATION * (1.0 - 2.0 * step as f32 / STEPS as f32)).exp()))
});

/// Interpolates between the table's entries, and saturates beyond them.
pub(super) fn sigmoid(score: f32) -> f32 {
    if score.abs() >= SATURATION {
        return f32::from(score > 0.0);
    }
    let at = (score / SATURATION + 1.0) * (STEPS / 2) as f32;
    let step = (at as usize).min(STEPS - 1);
    TABLE[step] + (at - step as f32) * (TABLE[step + 1] - TABLE[step])
}
