//! What the command and the Python package share: the options of each job, the checks of its paths, and its progress.
//!
//! A job adds to a trainer's options those that only a front end has, such as the paths of its other inputs.

mod general;
pub(crate) mod networks;
pub(crate) mod paths;
mod progress;
pub(crate) mod reading;
pub(crate) mod saving;
pub(crate) mod sequences;
pub(crate) mod vectors;

pub(crate) use self::general::General;
pub(crate) use self::progress::{Watcher, line_of};
