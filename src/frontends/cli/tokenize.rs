//! `w2v tokenize`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::failure::{Failure, Outcome};
use super::flags::{Flags, Globals};
use super::print::{csv_cell, warn};
use crate::base::terminal::Stdout;
use crate::frontends::jobs::reading::CorpusOptions;
use crate::text::corpus::tokens::for_each_token;

#[derive(clap::Args)]
#[command(after_help = "Example:
  w2v tokenize corpus.txt > tokens.txt")]
pub struct TokenizeArgs {
    /// Text files or folders, compressed or not, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    corpus: Flags<CorpusOptions>,
}

pub fn run(args: TokenizeArgs, globals: &Globals) -> Outcome {
    let corpus = args.corpus.open(&args.inputs)?;
    let mut out = Stdout::lock();
    let mut in_sentence = false;
    let mut first = true;
    let warnings = for_each_token(&corpus, |token| {
        let before = match (globals.format.json, token, in_sentence) {
            (false, Some(_), true) if globals.format.csv => ",",
            (false, Some(_), false) => "",
            (false, Some(_), true) => " ",
            (false, None, _) => "\n",
            (true, Some(_), false) if first => "[[",
            (true, Some(_), false) => ",\n[",
            (true, Some(_), true) => ",",
            (true, None, _) => "]",
        };
        in_sentence = token.is_some();
        first = false;
        out.write_all(before.as_bytes())?;
        match token {
            Some(token) if globals.format.json => {
                serde_json::to_writer(&mut out, token).map_err(io::Error::from)?
            }
            Some(token) if globals.format.csv => out.write_all(csv_cell(token).as_bytes())?,
            _ => out.write_all(token.unwrap_or_default().as_bytes())?,
        }
        Ok::<(), Failure>(())
    })?;
    if globals.format.json {
        writeln!(out, "{}", if first { "[]" } else { "]" })?;
    }
    out.flush()?;
    warnings.iter().for_each(warn);
    Ok(())
}
