//! The choice of a device, and the start of a GPU while the corpus is read.

use std::thread::JoinHandle;

use super::call::Call;
use crate::aggregate::cost::gpu_seconds;
use crate::aggregate::cpu::{self, Hogwild, Shards};
use crate::aggregate::cuda::{DeviceModel, compile_kernels};
use crate::aggregate::{Engine, Job, Negatives, Weights, draws};
use crate::device::{Choice, Device, Gpu, check_device, choose_device};
use crate::error::Result;

/// A GPU that is starting on another thread. Any failure there comes again when the engine is made.
pub(super) struct WarmUp(Option<JoinHandle<Result<()>>>);

impl WarmUp {
    /// Only a GPU that was asked for by name is started, and one that is not there is an error at once. Under
    /// `auto`, only the corpus can tell whether the driver should be touched.
    pub fn begin(call: &Call) -> Result<Self> {
        check_device(call.trainer.device)?;
        let (Device::Cuda(ordinal), dim) = (call.trainer.device, call.settings.dim) else {
            return Ok(Self(None));
        };
        Ok(Self(Some(std::thread::spawn(move || compile_kernels(&Gpu::open(ordinal)?, dim)))))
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
    job: Job<'a>,
    weights: Weights,
    (aggregates, centres): (usize, f64),
) -> Result<(Box<dyn Engine + 'a>, String)> {
    let (simd, pool, settings) = (call.simd, call.pool, call.settings.clone());
    let (threads, all_centres) = (pool.current_num_threads(), centres * f64::from(settings.epochs));
    let job = Job { thinned_levels: draws::levels_to_thin(job.counts.len(), all_centres), ..job };
    let one_thread = all_centres * job.seconds_per_centre(settings.dim);
    let choice = choose_device(
        call.trainer.device,
        settings.deterministic.then_some("--deterministic needs the CPU"),
        |card| gpu_seconds(card, job.ids.len(), one_thread) < one_thread / threads as f64,
        |gpu| {
            // A GPU has no cache of its own for each aggregate to keep reused negatives in.
            let negatives = job.negatives.map(|negatives| Negatives { reuse: 1, ..negatives });
            DeviceModel::new(gpu, Job { negatives, ..job }, &weights)
        },
    )?;
    let device = choice.describe(simd.name(), threads);
    let engine: Box<dyn Engine> = match choice {
        Choice::Gpu { loaded, .. } => {
            call.report.device = "cuda";
            loaded.into_engine(weights)
        }
        Choice::Cpu { warning, .. } => {
            warning.into_iter().for_each(|warning| call.warn(warning));
            match settings.deterministic {
                true => Box::new(Shards::new(cpu::with_savings(job), weights, aggregates, simd, pool)?),
                false => Box::new(Hogwild::new(cpu::with_savings(job), weights, simd, pool)?),
            }
        }
    };
    Ok((engine, device))
}
