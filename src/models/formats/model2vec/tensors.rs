//! A static model's `model.safetensors`.

use safetensors::tensor::{Dtype, SafeTensors, TensorView};
use serde_json::json;

use super::TOKENIZER;
use crate::base::error::{Error, Result};
use crate::base::matrix::{MAX_DIM, Matrix};
use crate::engines::algebra::lanes;

/// What model2vec and sentence-transformers call the rows.
const ROWS: [&str; 2] = ["embeddings", "embedding.weight"];

/// A row for each of the `tokens`, with any mapping and weights applied.
pub(super) fn read_rows(name: &str, bytes: &[u8], tokens: usize) -> Result<Matrix> {
    let damaged = |how: String| Error::damaged(name, how);
    let file = SafeTensors::deserialize(bytes)
        .map_err(|cause| damaged(format!("it is not a whole safetensors file ({cause})")))?;
    let Some(table) = ROWS.iter().find_map(|name| file.tensor(name).ok()) else {
        return Err(Error::input(format!(
            "{name} has no tensor called {} or {}, so it is not a dense static model; give one, such as \
             `model2vec.distill` makes",
            ROWS[0], ROWS[1]
        )));
    };
    let &[rows, dim @ 1..=MAX_DIM] = table.shape() else {
        return Err(damaged(format!("its rows have the shape {:?}", table.shape())));
    };
    let mismatch = |count: usize, what: &str| {
        Error::input(format!(
            "{name} has {count} {what}, and the {TOKENIZER} beside it has {tokens} tokens; take both files from one model"
        ))
    };
    let list = |tensor: &str, what: &str| {
        let read = |list: TensorView| match list.shape() {
            &[count] if count == tokens => {
                let mut values = vec![0.0; tokens];
                decode(name, list.dtype(), list.data(), &mut values, |value| value).map(|()| values)
            }
            shape => Err(mismatch(shape.iter().product(), what)),
        };
        file.tensor(tensor).ok().map(read).transpose()
    };
    let mapping = list("mapping", "entries in its mapping")?;
    let weights = list("weights", "weights")?;
    if mapping.is_none() && rows != tokens {
        return Err(mismatch(rows, "rows"));
    }

    let width = dim * table.dtype().bitsize() / 8;
    let mut matrix = Matrix::zeros(tokens, dim)?;
    for token in 0..tokens {
        let row = mapping.as_ref().map_or(token as f64, |mapping| mapping[token]);
        if !(0.0..rows as f64).contains(&row) || row.fract() != 0.0 {
            return Err(damaged(format!("it maps token {token} to row {row}, and has {rows} rows")));
        }
        let values = matrix.row_mut(token);
        decode(name, table.dtype(), &table.data()[row as usize * width..][..width], values, |value| {
            value as f32
        })?;
        weights.iter().for_each(|weights| lanes::scale(values, weights[token] as f32));
        if !lanes::dot(values, values).is_finite() {
            return Err(damaged(format!("the row of token {token} is not finite")));
        }
    }
    Ok(matrix)
}

/// Reads numbers of any type that the two packages write.
fn decode<T>(name: &str, dtype: Dtype, bytes: &[u8], to: &mut [T], convert: impl Fn(f64) -> T) -> Result<()> {
    macro_rules! each {
        ($read:expr) => {
            to.iter_mut().zip(bytes.as_chunks().0).for_each(|(to, &bytes)| *to = convert($read(bytes) as f64))
        };
    }
    match dtype {
        Dtype::F64 => each!(f64::from_le_bytes),
        Dtype::F32 => each!(f32::from_le_bytes),
        #[cfg(feature = "tokenizers")]
        Dtype::F16 => each!(|bytes| half::f16::from_le_bytes(bytes).to_f32()),
        Dtype::BF16 => each!(|[low, high]: [u8; 2]| f32::from_le_bytes([0, 0, low, high])),
        Dtype::I8 => each!(i8::from_le_bytes),
        Dtype::I32 => each!(i32::from_le_bytes),
        Dtype::I64 => each!(i64::from_le_bytes),
        other => {
            return Err(Error::input(format!(
                "{name} has numbers of the type {other}, which w2v does not read; save the model as float32"
            )));
        }
    }
    Ok(())
}

/// What comes before the floats in a file that has only these rows.
pub(super) fn header(rows: usize, dim: usize) -> Vec<u8> {
    let tensors =
        json!({ROWS[0]: {"dtype": "F32", "shape": [rows, dim], "data_offsets": [0, 4 * rows * dim]}});
    let mut text = tensors.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(8), b' ');
    [&(text.len() as u64).to_le_bytes()[..], &text].concat()
}
