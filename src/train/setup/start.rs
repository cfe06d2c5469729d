//! The start that all runs share, whether they train on text, on sequences or on a cluster.

use super::checkpoint::{Checkpoints, StartingPoint};
use super::engine::warm_up;
use super::layout::Layout;
use super::options::Trainer;
use super::settings::Settings;
use crate::base::device::GpuWarmUp;
use crate::base::error::Result;
use crate::base::run::Run;
use crate::models::Metadata;
use crate::text::Tokenizer;
use crate::train::sources::vocabulary::Inherited;
use crate::train::sources::word_ids::Input;

/// A run whose settings and files have been checked, and whose input is yet to be read.
pub(crate) struct Setup {
    pub trainer: Trainer,
    pub settings: Settings,
    pub run: Run,
    checkpoints: Checkpoints,
    _gpu: GpuWarmUp,
}

/// All that a run needs for its first step.
pub(crate) struct Ready {
    pub layout: Layout,
    pub start: StartingPoint,
    pub run: Run,
}

impl Setup {
    /// Opens the checkpoints, and starts the threads and any GPU.
    pub fn new(trainer: &Trainer, settings: Settings) -> Result<Self> {
        let run = Run::new(&trainer.run)?;
        let checkpoints = Checkpoints::open(trainer)?;
        let _gpu = warm_up(run.options.device, &settings)?;
        Ok(Self { trainer: trainer.clone(), settings, run, checkpoints, _gpu })
    }

    #[cfg(feature = "items")]
    pub fn temp_dir(&self) -> std::path::PathBuf {
        self.trainer.temp_dir.clone().unwrap_or_else(std::env::temp_dir)
    }

    pub fn inherited(&self) -> Inherited<'_> {
        Inherited { model: self.trainer.init.as_deref(), is_sorted: self.checkpoints.has_sorted_rows() }
    }

    /// What a model of text will say of itself. It fails, before any text is read, if a checkpoint says otherwise.
    /// A resumed run keeps its checkpoint's version of the `tokenizer`.
    pub fn describe_text(&self, tokenizer: Tokenizer, integer_ids: bool) -> Result<Metadata> {
        let metadata =
            self.settings.metadata(tokenizer.in_version_of(self.checkpoints.tokenizer()), integer_ids);
        self.checkpoints.check_settings(&metadata, self.settings.adjustable)?;
        Ok(metadata)
    }

    /// Lays out the weights for `input`, and gives them their first values. Checkpoints tell inputs apart by their
    /// ids, or by a `digest` where the run does not hold all the ids.
    pub fn finish(self, input: Input, metadata: Metadata, digest: Option<&[u32]>) -> Result<Ready> {
        let Self { trainer, settings, run, checkpoints, _gpu } = self;
        let layout = Layout::new(input, settings, metadata, trainer.init, &run)?;
        let start = checkpoints.starting_point(&layout, digest.unwrap_or(layout.trained_ids()), &run)?;
        Ok(Ready { layout, start, run })
    }
}
