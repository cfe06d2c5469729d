//! What the command and the Python package share: the options of each job, the checks of its paths, and its progress.
//!
//! A job adds to a trainer's options those that only a front end has, such as the paths of its other inputs.

pub(crate) mod embedding;
pub(crate) mod networks;
pub(crate) mod paths;
mod progress;
pub(crate) mod reading;
pub(crate) mod saving;
pub(crate) mod sequences;
pub(crate) mod text_models;
pub(crate) mod text_rows;
pub(crate) mod vectors;

use std::path::PathBuf;

pub(crate) use self::progress::{Watcher, line_of};
use crate::base::device::Device;
use crate::base::error::Result;
use crate::base::options::{Options, options};
use crate::base::run::RunOptions;
use crate::models::Stored;

/// A training, as the command and Python set it up. [`vectors::VectorJob`] and [`networks::NetworkJob`] add how each
/// sort of job gets its inputs.
pub(crate) trait TrainingJob: Options {
    type Model: Stored;

    /// Gives the trainer the general options and the job's own. It opens no large file.
    fn configure(&mut self, general: &General) -> Result<()>;

    /// Checks that the outputs can be written, and are neither each other, nor `inputs`, nor files that an option names.
    fn check_paths(&self, inputs: &[PathBuf]) -> Result<()>;
}

options! {
    /// The options that every job takes.
    pub(crate) struct General {
        "General options" {
            /// Show only warnings and errors.
            #[flag(short = 'q', is_global = true)]
            quiet: bool = false;
            /// How many threads to use. The default is one for each core.
            #[flag(is_global = true)]
            threads: usize, in 1..=4096;
            /// Where to compute: auto, cpu, cuda or cuda:N.
            #[flag(is_global = true)]
            device: Device = Device::Auto;
        }
    }
}

impl General {
    pub fn apply(&self, run: &mut RunOptions) {
        run.threads = self.threads;
        run.device = self.device;
    }
}
