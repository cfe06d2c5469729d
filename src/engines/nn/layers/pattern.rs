//! The kinds of attention.

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::options::parsed_value;

/// What attends to what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Pattern {
    /// Each row to every row of its sequence.
    #[default]
    Full,
    /// Each row to itself and those before it.
    Causal,
    /// Each row to this many rows: those with the top scores, and any that tie with the last of them.
    Sparse(usize),
    /// Each column of a head to the others, by their cosines along the sequence, as in XCiT. Its cost grows
    /// with a sequence's length, and not with the square of it.
    CrossCovariance,
}

/// `full`, `causal`, `sparse:N`, `sparse` for the top 8, or `cross-covariance`.
impl std::str::FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "full" => Some(Self::Full),
            "causal" => Some(Self::Causal),
            "sparse" => Some(Self::Sparse(8)),
            "cross-covariance" | "xcit" => Some(Self::CrossCovariance),
            _ => text.strip_prefix("sparse:").and_then(|top| top.parse().ok()).map(Self::Sparse),
        }
        .ok_or_else(|| {
            Error::setting(format!(
                "{text:?} is no kind of attention; use full, causal, sparse:N or cross-covariance"
            ))
        })
    }
}

parsed_value!(Pattern, "NAME", |_| None);
