//! Settings from the names that flags give them.

use std::str::FromStr;

use super::Pattern;
use crate::error::{Error, Result};

/// Makes an enum parse from, and print as, these names. `$what` is what an error calls it.
macro_rules! names {
    ($type:ty, $what:literal: $($variant:ident = $name:literal),+) => {
        impl std::str::FromStr for $type {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                match text {
                    $($name => Ok(Self::$variant),)+
                    _ => Err($crate::Error::setting(format!(
                        "{text:?} is no {}; use one of {}", $what, [$($name),+].join(", ")
                    ))),
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $(Self::$variant => $name),+ })
            }
        }
    };
}
pub(crate) use names;

names!(super::Activation, "activation": Tanh = "tanh", Sigmoid = "sigmoid", Relu = "relu", LeakyRelu = "leaky-relu");
names!(super::Rule, "optimiser": Adam = "adam", Sgd = "sgd");

/// `full`, `causal`, `sparse:N`, `sparse` for the top 8, or `cross-covariance`.
impl FromStr for Pattern {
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
