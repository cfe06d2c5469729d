//! The fields of a test set's lines. Such sets come with tabs, semicolons, commas or spaces between them.

/// Splits lines, each at the file's separator.
pub(super) struct Splitter(Option<u8>);

impl Splitter {
    /// The separator that gives the most lines `least` fields or more. Of those that tie, the one that is least
    /// likely to be inside a field.
    pub fn choose<'a>(lines: impl Iterator<Item = &'a str> + Clone, least: usize) -> Self {
        let fitting = |splitter: &Self| {
            lines.clone().take(100).filter(|line| splitter.split(line).len() >= least).count()
        };
        [None, Some(b','), Some(b'|'), Some(b';'), Some(b'\t')]
            .map(Self)
            .into_iter()
            .max_by_key(fitting)
            .unwrap_or(Self(None))
    }

    /// The fields without quotes, the space around them, or the empty ones at the end that spreadsheets add.
    pub fn split(&self, line: &str) -> Vec<String> {
        let mut fields: Vec<_> = match self.0 {
            None => line.split_whitespace().map(String::from).collect(),
            Some(separator) if !line.contains('"') => {
                line.split(char::from(separator)).map(|field| field.trim().into()).collect()
            }
            Some(separator) => {
                let mut reader = csv::ReaderBuilder::new()
                    .has_headers(false)
                    .delimiter(separator)
                    .from_reader(line.as_bytes());
                reader
                    .records()
                    .flatten()
                    .flat_map(|record| record.iter().map(|field| field.trim().into()).collect::<Vec<_>>())
                    .collect()
            }
        };
        while fields.pop_if(|field| field.is_empty()).is_some() {}
        fields
    }
}

/// `#` before a word is a hashtag or a comment, and gensim takes it for a comment.
pub(super) fn is_comment(line: &str) -> bool {
    line.starts_with('#') || line.starts_with("\"#")
}
