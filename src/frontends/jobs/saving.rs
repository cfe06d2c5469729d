//! Saving a model that has just been trained, which must not be lost.

use std::path::{Path, PathBuf};

use crate::base::error::{ErrorKind, Result};
use crate::models::Stored;

/// Saves `model` as `output`. If that cannot be written, the error says where the model was saved instead: in the
/// working folder, or else in the temporary one.
pub(crate) fn save_trained(model: &impl Stored, output: &Path) -> Result<()> {
    let Err(error) = model.save_as(output) else { return Ok(()) };
    let folders = std::env::current_dir().into_iter().chain([std::env::temp_dir()]);
    let saved = folders.filter_map(|folder| unused_name(&folder)).find(|path| model.save_as(path).is_ok());
    let note = match saved {
        Some(path) => format!("The trained model was saved as {} instead", path.display()),
        None if error.kind() != ErrorKind::Io => return Err(error),
        None => "The model could not be saved in the working folder or the temporary one either".into(),
    };
    Err(error.with_note(note))
}

/// The name is random, because others may write to the folder.
fn unused_name(folder: &Path) -> Option<PathBuf> {
    Some(tempfile::Builder::new().prefix("rescued-").suffix(".w2v").tempfile_in(folder).ok()?.path().into())
}
