//! The JSON header of a safetensors file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct SafetensorsHeader {
    #[serde(rename = "__metadata__", default)]
    pub metadata: BTreeMap<String, String>,
    #[serde(flatten)]
    pub tensors: BTreeMap<String, TensorInfo>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct TensorInfo {
    /// Such as `U8` or `F32`.
    pub dtype: String,
    pub shape: Vec<usize>,
    /// Where the tensor starts and ends, counted from the header's end.
    pub data_offsets: (usize, usize),
}

impl TensorInfo {
    /// The size that the type and the shape give.
    fn bytes(&self) -> Option<usize> {
        let bits: usize = self.dtype.trim_start_matches(char::is_alphabetic).parse().ok()?;
        self.shape.iter().try_fold(bits / 8, |bytes, &axis| bytes.checked_mul(axis))
    }
}

impl SafetensorsHeader {
    /// The size of all the tensors, or the name of the first that has a wrong size or does not follow the one before.
    pub fn data_length(&self) -> Result<usize, &str> {
        let mut tensors = Vec::from_iter(&self.tensors);
        tensors.sort_by_key(|(_, info)| info.data_offsets);
        tensors.into_iter().try_fold(0, |start: usize, (name, info)| {
            let end = info.bytes().and_then(|bytes| start.checked_add(bytes));
            end.filter(|&end| info.data_offsets == (start, end)).ok_or(name.as_str())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_an_overlap_and_a_wrong_size_are_found() {
        for (second, expected) in [
            (r#""F32", "shape": [2, 3], "data_offsets": [8, 32]"#, Ok(32)),
            (r#""F32", "shape": [2, 3], "data_offsets": [12, 36]"#, Err("b")),
            (r#""F32", "shape": [2, 3], "data_offsets": [4, 28]"#, Err("b")),
            (r#""F16", "shape": [2, 3], "data_offsets": [8, 32]"#, Err("b")),
            (r#""U8", "shape": [4294967296, 4294967296], "data_offsets": [8, 8]"#, Err("b")),
        ] {
            let first = r#""U64", "shape": [1], "data_offsets": [0, 8]"#;
            let text = format!(r#"{{"a": {{"dtype": {first}}}, "b": {{"dtype": {second}}}}}"#);
            assert_eq!(serde_json::from_str::<SafetensorsHeader>(&text).unwrap().data_length(), expected);
        }
    }
}
