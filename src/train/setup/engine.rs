//! The choice of an engine, and the start of a GPU while the corpus is read.

use super::settings::Settings;
use crate::base::device::{Device, GpuWarmUp};
use crate::base::error::Result;
use crate::base::flags::DETERMINISTIC;
use crate::base::run::Placement;
use crate::base::run::Run;
use crate::engines::aggregate::cost::{RING_WINDOW, gpu_seconds};
use crate::engines::aggregate::cpu::{Hogwild, Shards};
use crate::engines::aggregate::cuda::{DeviceModel, compile_kernels};
use crate::engines::aggregate::savings::Savings;
use crate::engines::aggregate::{Engine, Job, VectorWeights};

/// Starts `device` if it is a GPU, and compiles the kernels that `settings` will need.
pub(crate) fn warm_up(device: Device, settings: &Settings) -> Result<GpuWarmUp> {
    let &Settings { dim, window, subwords, position_weights, freeze, arch, .. } = settings;
    let has_plain_rows = subwords.is_none() && !position_weights && !freeze && !arch.has_documents();
    GpuWarmUp::start(device, move |gpu| compile_kernels(gpu, dim, has_plain_rows && window <= RING_WINDOW))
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
        |card| gpu_seconds(card, &job, settings.dim, one_thread) < one_thread / run.threads() as f64,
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
