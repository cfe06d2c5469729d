//! What the stages of one call of `train` share.

use std::time::Instant;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::events::{Event, Report};
use super::settings::Settings;
use super::trainer::Trainer;
use crate::corpus::Tokenizer;
use crate::error::{Error, Result};
use crate::model::About;
use crate::model::atomic::check_writable;
use crate::simd::Simd;

pub(super) struct Call<'a> {
    pub trainer: &'a Trainer,
    pub settings: Settings,
    pub pool: &'a ThreadPool,
    pub simd: Simd,
    pub report: Report,
    pub began: Instant,
}

pub(super) fn thread_pool(trainer: &Trainer) -> Result<ThreadPool> {
    let threads =
        trainer.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|cause| {
        Error::limit(format!("cannot start {threads} threads: {cause}; give fewer with --threads"))
    })
}

impl<'a> Call<'a> {
    pub fn new(trainer: &'a Trainer, pool: &'a ThreadPool) -> Result<Self> {
        let (settings, simd) = (trainer.settings()?, Simd::choose()?);
        trainer.checkpoint.as_deref().map(check_writable).transpose()?;
        let report = Report {
            device: "cpu",
            simd: simd.name(),
            threads: pool.current_num_threads(),
            ..Report::default()
        };
        Ok(Self { trainer, settings, pool, simd, report, began: Instant::now() })
    }

    /// What the model will say of itself.
    pub fn about(&self, tokenizer: Tokenizer, integer_ids: bool) -> About {
        About {
            tokenizer: Some(tokenizer),
            integer_ids: integer_ids && self.trainer.init.iter().all(|model| model.about().integer_ids),
            training: Some(serde_json::json!(self.settings)),
            ..About::default()
        }
    }

    pub fn warn(&mut self, warning: String) {
        self.trainer.tell(Event::Warning { message: &warning });
        self.report.warnings.push(warning);
    }

    pub fn into_report(mut self) -> Report {
        self.report.seconds.total = self.began.elapsed().as_secs_f64();
        self.report
    }
}
