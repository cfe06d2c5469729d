//! Catches `-o *.txt`, where the output's name was forgotten and the shell put the first input in its place.

use std::ffi::OsString;
use std::path::Path;

use super::failure::{Failure, Outcome};
use crate::models::storage::atomic::replaces_contents;

/// Refuses an output that exists, and is followed by a file that the same pattern would list after it.
pub fn check_output_is_no_match(arguments: &[OsString]) -> Outcome {
    for three in arguments.windows(3).filter(|three| three[0] == "-o" || three[0] == "--output") {
        let output = Path::new(&three[1]);
        let next = Path::new(&three[2]);
        // Shells sort by bytes, or without regard to case.
        let is_sorted = three[1] < three[2] || three[1].to_ascii_lowercase() < three[2].to_ascii_lowercase();
        let is_alike = output.extension().is_some_and(|extension| next.extension() == Some(extension))
            && (output.parent() == next.parent() || output.file_name() == next.file_name());
        if is_sorted && is_alike && next.is_file() && replaces_contents(output) {
            return Err(Failure::usage(format!(
                "{0} would be replaced, and may be an input, as in `-o *.txt`; name an output after -o, or to \
                 replace this file give --output={0}",
                output.display()
            )));
        }
    }
    Ok(())
}
