//! A Parquet value as the text that a CSV file would hold.

use chrono::DateTime;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::schema::types::ColumnDescriptor;

/// What a column's physical values stand for.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Plain,
    Unsigned,
    /// With its number of decimal places.
    Decimal(usize),
    /// Days since 1970.
    Date,
    /// With the nanoseconds in its unit.
    Timestamp(i128),
    Uuid,
}

impl Meaning {
    pub fn of(column: &ColumnDescriptor) -> Self {
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(time)), _) if time.unit == TimeUnit::NANOS => Self::Timestamp(1),
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, ConvertedType::TIMESTAMP_MICROS) => Self::Timestamp(1_000),
            (_, ConvertedType::TIMESTAMP_MILLIS) => Self::Timestamp(1_000_000),
            (_, ConvertedType::DATE) => Self::Date,
            (_, ConvertedType::DECIMAL) => Self::Decimal(column.type_scale().clamp(0, 100) as usize),
            (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Self::Unsigned,
            _ => Self::Plain,
        }
    }

    fn integer(self, value: i128) -> String {
        let time = |nanoseconds: i128| {
            let seconds = nanoseconds.div_euclid(1_000_000_000).try_into().ok()?;
            Some(DateTime::from_timestamp(seconds, nanoseconds.rem_euclid(1_000_000_000) as u32)?.naive_utc())
        };
        let text = match self {
            Self::Decimal(places @ 1..) => {
                let digits = format!("{:01$}", value.unsigned_abs(), places + 1);
                let (whole, fraction) = digits.split_at(digits.len() - places);
                Some(format!("{}{whole}.{fraction}", if value < 0 { "-" } else { "" }))
            }
            Self::Date => time(value * 86_400_000_000_000).map(|time| time.date().to_string()),
            Self::Timestamp(unit) => time(value * unit).map(|time| format!("{time:?}")),
            _ => None,
        };
        text.unwrap_or_else(|| value.to_string())
    }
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
    Int96: |value, _| Meaning::Timestamp(1_000).integer(value.to_micros().into());
    ByteArray: |value, meaning| bytes(value.data(), meaning);
    FixedLenByteArray: |value, meaning| bytes(value.data(), meaning);
}

fn bytes(bytes: &[u8], meaning: Meaning) -> Vec<u8> {
    let number = |sign: i128| bytes.iter().fold(sign, |number, &byte| number << 8 | i128::from(byte));
    match meaning {
        Meaning::Decimal(_) => meaning.integer(number(-i128::from(bytes.first() >= Some(&0x80)))).into(),
        Meaning::Uuid => {
            let hex = format!("{:032x}", number(0));
            [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-").into()
        }
        _ => bytes.into(),
    }
}
