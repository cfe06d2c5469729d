//! The choice of a device, and the start of a GPU while the corpus is read.

use std::thread::JoinHandle;

use super::call::Call;
use crate::aggregate::cpu::{self, Hogwild, Shards};
use crate::aggregate::cuda::Prepared;
use crate::aggregate::{Engine, Job, Negatives, Weights};
use crate::device::{Device, Gpu, check_device, unused_gpu_hint};
use crate::error::Result;

/// What a GPU costs before its first batch: a context, compiling the kernels, and the copies.
const GPU_START_SECONDS: f64 = 0.5;

/// How many CPU threads a data-centre GPU is taken to be worth.
const GPU_THREADS: f64 = 100.0;

/// Below this many bytes on disk, `auto` does not start a GPU in advance.
const LARGE_CORPUS: u64 = 4 << 20;

/// A GPU that is starting on another thread.
pub(super) struct WarmUp(Option<JoinHandle<Result<Prepared>>>);

impl WarmUp {
    /// A GPU that was asked for by name and is not there is an error at once.
    pub fn begin(call: &Call, corpus_bytes: Option<u64>) -> Result<Self> {
        check_device(call.trainer.device)?;
        let dim = call.settings.dim;
        let start = |ordinal| Some(std::thread::spawn(move || Prepared::new(Gpu::open(ordinal)?, dim)));
        Ok(Self(match call.trainer.device {
            Device::Cuda(ordinal) => start(ordinal),
            Device::Auto
                if !call.settings.deterministic && corpus_bytes.is_none_or(|bytes| bytes >= LARGE_CORPUS) =>
            {
                start(0)
            }
            _ => None,
        }))
    }

    fn finish(&mut self, dim: usize) -> Result<Prepared> {
        match self.0.take() {
            Some(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            None => Prepared::new(Gpu::open(0)?, dim),
        }
    }
}

impl Drop for WarmUp {
    /// The driver must not be starting while the process ends.
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

/// The engine for `job`, and its device in words. An epoch has `aggregates`, and `centres` kept tokens.
pub(super) fn choose<'a>(
    call: &mut Call<'a>,
    gpu: &mut WarmUp,
    job: Job<'a>,
    weights: Weights,
    (aggregates, centres): (usize, f64),
) -> Result<(Box<dyn Engine + 'a>, String)> {
    let (settings, threads) = (&call.settings, call.pool.current_num_threads());
    let mut prepare = || {
        let gpu = gpu.finish(settings.dim)?;
        gpu.fits(&job, weights.input.rows()).map(|()| gpu)
    };
    let one_thread = centres * f64::from(settings.epochs) * job.seconds_per_centre(settings.dim);
    let choice = match call.trainer.device {
        Device::Cuda(_) => Ok(prepare()?),
        Device::Cpu => Err(String::new()),
        _ if settings.deterministic => Err("; --deterministic needs the CPU".into()),
        _ if Gpu::count() == 0 => Err(unused_gpu_hint().map_or_else(String::new, |hint| format!("; {hint}"))),
        _ if one_thread / threads as f64 <= GPU_START_SECONDS + one_thread / GPU_THREADS => {
            Err("; the GPU would not finish sooner".into())
        }
        _ => prepare().map_err(|cause| format!("; the GPU cannot be used: {cause}")),
    };
    let (simd, pool) = (call.simd, call.pool);
    match choice {
        Ok(gpu) => {
            call.report.device = "cuda";
            let name = format!("cuda ({})", gpu.name());
            // A GPU has no cache of its own for each aggregate to keep reused negatives in.
            let negatives = job.negatives.map(|negatives| Negatives { reuse: 1, ..negatives });
            Ok((gpu.engine(Job { negatives, ..job }, weights)?, name))
        }
        Err(reason) => {
            let job = cpu::with_savings(job, centres * f64::from(settings.epochs));
            let engine: Box<dyn Engine> = match settings.deterministic {
                true => Box::new(Shards::new(job, weights, aggregates, simd, pool)?),
                false => Box::new(Hogwild::new(job, weights, simd, pool)?),
            };
            let plural = if threads == 1 { "" } else { "s" };
            Ok((engine, format!("cpu ({}, {threads} thread{plural}{reason})", simd.name())))
        }
    }
}
