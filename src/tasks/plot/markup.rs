//! The SVG and HTML that the plots share, and the escaping that keeps a word from being read as markup.

use std::fmt::{self, Display, Write};

pub(super) const INK: &str = "#1c2430";
pub(super) const FAINT: &str = "#667085";
pub(super) const COLOURS: [&str; 2] = ["#2f6fde", "#d9480f"];

/// Text for an HTML or XML element or attribute.
pub(super) struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            // XML cannot hold most control characters, nor these two noncharacters, even when they are escaped.
            '\0'..='\u{1f}' | '\u{fffe}' | '\u{ffff}' => f.write_char('\u{fffd}'),
            _ => f.write_char(c),
        })
    }
}

/// An SVG text element. `anchor` is `start`, `middle` or `end`.
pub(super) fn label(x: f64, y: f64, anchor: &str, text: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{}</text>\n", Escaped(text))
}

pub(super) fn svg(width: f64, height: f64, title: &str, subtitle: &str, body: &str) -> String {
    let title = Escaped(title);
    let subtitle = Escaped(subtitle);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" font-family="sans-serif" font-size="12" fill="{INK}">
<title>{title}</title>
<rect width="100%" height="100%" fill="#fff"/>
<text x="24" y="32" font-size="16" font-weight="bold">{title}</text>
<text x="24" y="52" fill="{FAINT}">{subtitle}</text>
{body}</svg>
"##
    )
}

/// A page that may load nothing from anywhere.
pub(super) fn page(title: &str, style: &str, body: &str) -> String {
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{}</title>
<style>
{style}</style>
</head>
<body>
{body}</body>
</html>
"#,
        Escaped(title)
    )
}
