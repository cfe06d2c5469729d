//! The choice of an engine, and the start of a GPU while the corpus is read.

use std::thread::JoinHandle;

use super::settings::Settings;
use crate::base::device::{Device, Gpu, check_device};
use crate::base::error::Result;
use crate::base::flags::DETERMINISTIC;
use crate::base::run::Placement;
use crate::base::run::Run;
use crate::engines::aggregate::cost::gpu_seconds;
use crate::engines::aggregate::cpu::{Hogwild, Shards};
use crate::engines::aggregate::cuda::{DeviceModel, compile_kernels};
use crate::engines::aggregate::savings::Savings;
use crate::engines::aggregate::{Engine, Job, VectorWeights};

/// A GPU that is starting on another thread. Any failure there comes again when the engine is made.
pub(crate) struct GpuWarmUp(Option<JoinHandle<Result<()>>>);

impl GpuWarmUp {
    /// Only a GPU that was asked for by name is started, and one that is not there is an error at once. Under
    /// `auto`, only the corpus can tell whether the driver should be touched.
    pub fn start(device: Device, dim: usize) -> Result<Self> {
        check_device(device)?;
        let Device::Cuda(ordinal) = device else { return Ok(Self(None)) };
        Ok(Self(Some(std::thread::spawn(move || compile_kernels(&Gpu::open(ordinal)?, dim)))))
    }
}

impl Drop for GpuWarmUp {
    /// The driver must not be starting while the process ends.
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

/// The engine for a run of so many `centres` over all epochs, and where it runs. An epoch has so many `aggregates`.
pub(crate) fn choose<'a>(
    (job, aggregates): (Job<'a>, usize),
    settings: &Settings,
    weights: VectorWeights,
    centres: f64,
    run: &'a Run,
) -> Result<(Box<dyn Engine + 'a>, Placement<DeviceModel<'a>>)> {
    let deterministic = settings.deterministic;
    let one_thread = centres * job.seconds_per_centre(settings.dim);
    let mut placement = run.choose_device(
        deterministic.then(|| format!("{DETERMINISTIC} needs the CPU")).as_deref(),
        |card| gpu_seconds(card, job.epoch_ids(), one_thread) < one_thread / run.threads() as f64,
        |gpu| DeviceModel::new(gpu, job.with_savings(Savings::for_gpu, centres), &weights),
    )?;
    let job = job.with_savings(Savings::for_cpu, centres);
    let engine: Box<dyn Engine> = match placement.on_gpu.take() {
        Some(model) => model.into_engine(weights),
        None if deterministic => Box::new(Shards::new(job, weights, aggregates, run.simd, &run.pool)?),
        None => Box::new(Hogwild::new(job, weights, run.simd, &run.pool)?),
    };
    Ok((engine, placement))
}
