//! Checks of paths, before long work starts.

use std::path::{Path, PathBuf};

use super::Failure;

/// Refuses an output that is one of the inputs, under any name, or that cannot be written.
pub fn check_output(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Failure> {
    if let Some(written) = identity(output) {
        for input in inputs {
            // Standard input may be redirected from the output.
            let input = input.as_ref();
            if identity(if input == Path::new("-") { Path::new("/dev/stdin") } else { input }).as_ref()
                == Some(&written)
            {
                return Err(Failure::usage(format!(
                    "{} is an input too, and would be overwritten; choose another output",
                    output.display()
                )));
            }
        }
    }
    Ok(w2v::internal::check_writable(output)?)
}

/// What all names of one ordinary file have in common.
#[cfg(unix)]
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

/// Refuses to read standard input twice: the second reader would find it empty.
pub fn check_stdin_once<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Failure> {
    if inputs.into_iter().filter(|path| *path == Path::new("-")).count() > 1 {
        return Err(Failure::usage("standard input can be read only once; give the other inputs as files"));
    }
    Ok(())
}

/// The extension, in lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
