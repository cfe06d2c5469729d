//! Saving a model that has just been trained, which must not be lost.

use std::path::{Path, PathBuf};

use crate::error::{ErrorKind, Result};
use crate::model::Stored;

/// Saves `model` as `output`. If that cannot be written, the error says where the model was saved instead: in the
/// working folder, or else in the temporary one.
pub(crate) fn save_trained(model: &impl Stored, output: &Path) -> Result<()> {
    let error = match model.save_as(output) {
        Err(error) if error.kind() == ErrorKind::Io => error,
        outcome => return outcome,
    };
    let folders = std::env::current_dir().into_iter().chain([std::env::temp_dir()]);
    let saved = folders.filter_map(|folder| unused_name(&folder)).find(|path| model.save_as(path).is_ok());
    Err(error.with_note(match saved {
        Some(path) => format!("The trained model was saved as {} instead", path.display()),
        None => "The model could not be saved in the working folder or the temporary one either".into(),
    }))
}

/// The name is random, because others may write to the folder.
fn unused_name(folder: &Path) -> Option<PathBuf> {
    Some(tempfile::Builder::new().prefix("rescued-").suffix(".w2v").tempfile_in(folder).ok()?.path().into())
}
