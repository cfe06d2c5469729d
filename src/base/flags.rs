//! The options that messages name. A message holds a [`Flag`], and the process's front end decides how that is spelled:
//! `--min-count 1` for the command and for Rust, and `min_count=1` for Python.

use std::fmt::{self, Display};
use std::sync::atomic::{AtomicBool, Ordering};

static AS_KEYWORDS: AtomicBool = AtomicBool::new(false);

/// The flags whose Python argument has another name.
const RENAMED: [(&str, &str); 2] = [("from", "format"), ("blend", "weight")];

/// Spells options as Python's keywords from here on, or as flags again.
#[cfg(feature = "python")]
pub(crate) fn spell_as_keywords(on: bool) {
    AS_KEYWORDS.store(on, Ordering::Relaxed);
}

fn as_keywords() -> bool {
    AS_KEYWORDS.load(Ordering::Relaxed)
}

/// An option's name, in any letter case and with `-` or `_` between its words. It prints in the front end's spelling.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flag<'a>(pub &'a str);

impl Flag<'_> {
    /// The option with a value, as the user would type it. A value in double quotes keeps them.
    pub fn to(self, value: impl Display) -> String {
        let value = value.to_string();
        let is_literal = value.parse::<f64>().is_ok() || value.starts_with('"');
        match as_keywords() {
            false => format!("{self} {value}"),
            true if is_literal => format!("{self}={value}"),
            true => format!("{self}={value:?}"),
        }
    }

    /// A switch that is turned on, as the user would type it.
    pub fn on(self) -> String {
        if as_keywords() { format!("{self}=True") } else { self.to_string() }
    }
}

impl Display for Flag<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.0.to_ascii_lowercase();
        if as_keywords() {
            let renamed = RENAMED.iter().find(|names| names.0 == name);
            f.write_str(&renamed.map_or(&*name, |names| names.1).replace('-', "_"))
        } else {
            write!(f, "--{}", name.replace('_', "-"))
        }
    }
}

/// The option that names the column of a `role`, such as `--text-column`.
pub(crate) fn column_flag(role: &str) -> String {
    Flag(&format!("{role}-column")).to_string()
}

macro_rules! flags {
    ($($name:ident)*) => {
        $(
            #[allow(dead_code, reason = "some options belong to parts that a feature leaves out")]
            pub(crate) const $name: Flag = Flag(stringify!($name));
        )*

        /// Tests check that the command and Python have each of these.
        #[cfg(any(feature = "python", all(test, feature = "cli")))]
        pub(crate) const IN_MESSAGES: &[Flag] = &[$($name),*];
    };
}

flags! {
    ADD_COLUMNS ADJACENCY ARCH ATTENTION BATCH BLEND BLOCKS BUCKETS CHECKPOINT CLASS_WEIGHTS COLUMN_PREFIX
    COMMENT CONNECTORS DATE_ORDER DECAY DECIMAL_MARK DETERMINISTIC DEVICE DIM DROPOUT ENCODER ENCODING
    EPOCHS FILTERS FORMAT FREEZE FROM GROUP_COLUMN HEADER HEADS HIDDEN HOLDOUT ID_COLUMN INIT ITEM_COLUMN
    ITEM_SEPARATOR KEEP KEEP_WORDS LABEL_COLUMN LABEL_SEPARATOR LIMIT LOSS LOSSY LR MAX_SIZE MAX_VOCAB
    MAX_WORDS METHOD METRIC MIN_COUNT MULTI_LABEL NEGATIVE NEGATIVES NO_CONNECTORS NO_IDS NO_RELEVANCE
    ONE_SIDED OUTPUT PAIRS PHRASES PLAIN_TEXT POSITIONS POSITION_WEIGHTS PRECISION RAW_VECTORS RELEVANCE_COLUMN
    REPLACE_SPACES REPORT RESUME SAMPLE SEPARATOR SESSION_GAP SHARPNESS SKIP_EXISTING SMOOTHING SOURCE_COLUMN SUBWORDS
    TARGET_COLUMN TEMP_DIR TEXT_COLUMN THREADS THRESHOLD TIME_COLUMN TOKENIZER TOKEN_SEPARATOR TOP_WORDS
    TOWER TRAIN_LABELS TRAIN_WORDS TWO_SIDED UNITS UNWEIGHTED VALIDATION VECTORS VECTOR_DROPOUT WALKS
    WEIGHTED WEIGHT_COLUMN WINDOW WINDOWS WEIGHTING WORDS_ONLY
}
