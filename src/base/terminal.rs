//! Keeps words and file names from giving orders to a terminal or a spreadsheet.

use std::borrow::Cow;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

/// Spells control characters, and the marks that reorder the text around them, as JSON does: `\u001b`.
pub(crate) fn escape_controls(text: &str) -> Cow<'_, str> {
    escape(text, is_control)
}

pub(crate) fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, is_escaped: fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(is_escaped) {
        return text.into();
    }
    text.chars().map(|c| if is_escaped(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}

/// Puts an apostrophe before a text that a spreadsheet would run as a formula, as it does even in quotes.
pub(crate) fn escape_formula(text: &str) -> Cow<'_, str> {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}").into() } else { text.into() }
}

/// As [`escape_controls`], for text whose tabs and line feeds are layout.
pub(crate) fn escape_controls_in_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_control(c) && !matches!(c, '\t' | '\n'))
}

/// Standard output with a buffer. A terminal gets its control characters escaped, and a pipe gets every byte as it is.
pub(crate) struct Stdout {
    out: BufWriter<StdoutLock<'static>>,
    pub is_terminal: bool,
}

impl Stdout {
    pub fn lock() -> Self {
        let out = io::stdout().lock();
        Self { is_terminal: out.is_terminal(), out: BufWriter::with_capacity(64 << 10, out) }
    }
}

impl Write for Stdout {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.is_terminal {
            true => {
                self.out.write_all(escape_controls_in_lines(&String::from_utf8_lossy(bytes)).as_bytes())?
            }
            false => self.out.write_all(bytes)?,
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
