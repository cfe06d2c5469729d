//! `w2v similar` with no word: a prompt with line editing and history.

use crate::{Embeddings, Query, SearchOptions};
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};

use super::search::{parse_query, print_hits};
use crate::frontends::cli::failure::{Failure, Outcome};
use crate::frontends::cli::flags::Globals;
use crate::frontends::cli::print::to_stderr;

pub fn run(model: &Embeddings, options: &SearchOptions, globals: &Globals) -> Outcome {
    let failed =
        |cause| Failure::new(format!("cannot read from the terminal: {cause}; give the words as arguments"));
    // The prompt goes to the terminal even where the results go to a file.
    let config = Config::builder().auto_add_history(true).behavior(Behavior::PreferTerm).build();
    let mut editor = DefaultEditor::with_config(config).map_err(failed)?;
    globals.note(format_args!(
        "{} words. Type one, or a sum such as `king - man + woman`. Ctrl-D ends.",
        model.len()
    ));
    loop {
        let line = match editor.readline("> ") {
            Ok(line) if line.trim().is_empty() => continue,
            Ok(line) => line,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(ReadlineError::Interrupted) => {
                return Err(Failure { code: Failure::INTERRUPTED, message: String::new() });
            }
            Err(cause) => return Err(failed(cause)),
        };
        // A search for the unknown word gives the error with its suggestions.
        let query = parse_query(model, line.trim()).unwrap_or_else(|unknown| Query::new().plus(unknown));
        match model.search(&query, options) {
            Ok(hits) => print_hits(&hits, options, globals)?,
            Err(error) => to_stderr(error),
        }
    }
}
