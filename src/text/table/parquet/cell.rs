//! A Parquet value as the text that a CSV file would hold.

use chrono::DateTime;
use half::f16;
use num_bigint::BigInt;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, TimestampType, Type};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};

use super::file::ParquetFile;

/// What a column's physical values stand for.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Plain,
    Unsigned,
    /// A decimal with this many decimal places.
    Decimal(usize),
    /// Days since 1970.
    Date,
    /// Counted in units of so many nanoseconds: since 1970, or since midnight for a time of day.
    Time {
        unit: i128,
        has_date: bool,
        is_utc: bool,
    },
    /// Seconds with this many decimal places.
    Duration(usize),
    Uuid,
    Float16,
}

impl Meaning {
    /// The meaning of the leaf column with this number.
    pub fn of(file: &ParquetFile, leaf: usize) -> Self {
        let column = file.schema().column(leaf);
        let time = |time: &TimestampType, has_date| {
            let unit = match time.unit {
                TimeUnit::NANOS => 1,
                TimeUnit::MICROS => 1_000,
                TimeUnit::MILLIS => 1_000_000,
            };
            Self::Time { unit, has_date, is_utc: time.is_adjusted_to_u_t_c }
        };
        // Files that have only the older, converted types hold their times in UTC.
        let older = |unit, has_date| Self::Time { unit, has_date, is_utc: true };
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(kind)), _) => time(kind, true),
            (Some(LogicalType::Time(kind)), _) => time(kind, false),
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (Some(LogicalType::Float16), _) => Self::Float16,
            (_, ConvertedType::TIMESTAMP_MICROS) => older(1_000, true),
            (_, ConvertedType::TIMESTAMP_MILLIS) => older(1_000_000, true),
            (_, ConvertedType::TIME_MICROS) => older(1_000, false),
            (_, ConvertedType::TIME_MILLIS) => older(1_000_000, false),
            (_, ConvertedType::DATE) => Self::Date,
            (_, ConvertedType::DECIMAL) => Self::Decimal(column.type_scale().clamp(0, 100) as usize),
            (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Self::Unsigned,
            _ if column.physical_type() == Type::INT96 => {
                Self::Time { unit: 1_000, has_date: true, is_utc: false }
            }
            _ if column.physical_type() == Type::INT64 => file
                .arrow_schema()
                .and_then(|schema| schema.duration_places(leaf))
                .map_or(Self::Plain, Self::Duration),
            _ => Self::Plain,
        }
    }

    pub fn is_time(self) -> bool {
        matches!(self, Self::Date | Self::Time { .. } | Self::Duration(_))
    }

    fn integer(self, value: i128) -> String {
        let time = |nanoseconds: i128| {
            let seconds = nanoseconds.div_euclid(1_000_000_000).try_into().ok()?;
            Some(DateTime::from_timestamp(seconds, nanoseconds.rem_euclid(1_000_000_000) as u32)?.naive_utc())
        };
        let text = match self {
            Self::Decimal(places) | Self::Duration(places) => Some(decimal(value, places)),
            Self::Date => time(value * 86_400_000_000_000).map(|time| time.date().to_string()),
            Self::Time { unit, has_date: false, .. } => {
                time(value * unit).map(|time| time.time().to_string())
            }
            Self::Time { unit, is_utc, .. } => {
                time(value * unit).map(|time| format!("{time:?}{}", if is_utc { "Z" } else { "" }))
            }
            _ => None,
        };
        text.unwrap_or_else(|| value.to_string())
    }
}

/// A whole number of which the last so many digits are decimal `places`.
fn decimal(unscaled: impl ToString, places: usize) -> String {
    let number = unscaled.to_string();
    let (sign, digits) = number.split_at(usize::from(number.starts_with('-')));
    let digits = format!("{digits:0>width$}", width = places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    format!("{sign}{whole}{}{fraction}", if places > 0 { "." } else { "" })
}

/// A physical type of Parquet.
pub(super) trait Cell {
    /// The bytes of a string are not checked here.
    fn text(&self, meaning: Meaning) -> Vec<u8>;
}

macro_rules! cells {
    ($($type:ty: |$value:ident, $meaning:pat_param| $text:expr;)*) => {$(
        impl Cell for $type {
            fn text(&self, $meaning: Meaning) -> Vec<u8> {
                let $value = self;
                $text.into()
            }
        }
    )*};
}

cells! {
    bool: |value, _| value.to_string();
    f32: |value, _| if value.is_nan() { String::new() } else { value.to_string() };
    f64: |value, _| if value.is_nan() { String::new() } else { value.to_string() };
    i32: |value, meaning| meaning.integer(if let Meaning::Unsigned = meaning { (*value as u32).into() } else { (*value).into() });
    i64: |value, meaning| meaning.integer(if let Meaning::Unsigned = meaning { (*value as u64).into() } else { (*value).into() });
    Int96: |value, meaning| meaning.integer(value.to_micros().into());
    ByteArray: |value, meaning| bytes(value.data(), meaning);
    FixedLenByteArray: |value, meaning| bytes(value.data(), meaning);
}

fn bytes(bytes: &[u8], meaning: Meaning) -> Vec<u8> {
    /// The bytes of Arrow's widest decimal, of 76 digits. Printing a much longer number would take too long.
    const WIDEST_DECIMAL: usize = 32;
    match (meaning, bytes) {
        (Meaning::Decimal(places), _) if bytes.len() <= WIDEST_DECIMAL => {
            decimal(BigInt::from_signed_bytes_be(bytes), places).into()
        }
        (Meaning::Float16, &[low, high]) => f16::from_le_bytes([low, high]).to_f32().text(meaning),
        (Meaning::Uuid, _) => {
            let hex =
                format!("{:032x}", bytes.iter().fold(0, |number, &byte| number << 8 | u128::from(byte)));
            [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-").into()
        }
        _ => bytes.into(),
    }
}
