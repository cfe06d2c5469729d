//! What every kind of training needs around its own loop: threads, a device, a listener, and a way to be stopped.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use rayon::ThreadPool;

use crate::base::cancel::Cancel;
use crate::base::device::{Card, Device, Gpu, Specs};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::Event;
use crate::base::flags::THREADS;
use crate::base::options::check_range;
use crate::base::simd::Simd;
use crate::base::threads;

pub(crate) type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// The settings of a trainer that do not change what is learnt.
#[derive(Clone, Default)]
pub(crate) struct RunOptions {
    pub threads: Option<usize>,
    pub device: Device,
    pub listener: Option<Listener>,
    pub cancel: Cancel,
}

impl RunOptions {
    pub fn check(&self) -> Result<()> {
        self.threads.iter().try_for_each(|threads| check_range(THREADS, threads, 1..))
    }
}

impl fmt::Debug for RunOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {:?} threads", self.device, self.threads)
    }
}

/// The builder methods of a trainer whose [`RunOptions`] are its field `run`.
macro_rules! run_setters {
    ($($name:ident: $type:ty, $doc:literal),*) => {
        $(
            #[doc = $doc]
            pub fn $name(mut self, $name: $type) -> Self {
                self.run.$name = $name.into();
                self
            }
        )*

        /// Calls `listener` as training goes on, from one thread at a time.
        pub fn on_event(mut self, listener: impl Fn(crate::base::events::Event) + Send + Sync + 'static) -> Self {
            self.run.listener = Some(std::sync::Arc::new(listener));
            self
        }

        /// Stops soon after `flag` is set, with an error of the kind [`Cancelled`](crate::ErrorKind::Cancelled).
        pub fn cancel_flag(mut self, flag: std::sync::Arc<std::sync::atomic::AtomicBool>) -> Self {
            self.run.cancel = flag.into();
            self
        }
    };
}
pub(crate) use run_setters;

/// One training in progress.
pub(crate) struct Run {
    pub options: RunOptions,
    pub pool: ThreadPool,
    pub simd: Simd,
    pub began: Instant,
    warnings: Mutex<Vec<String>>,
}

/// Where a job runs.
pub(crate) struct Placement<T> {
    /// The job, if it has been moved to a GPU.
    pub on_gpu: Option<T>,
    /// `cpu` or `cuda`.
    pub device: &'static str,
    /// The device in words for the user, such as `cuda (NVIDIA H100)` or `cpu (avx2, 8 threads)`.
    pub description: String,
}

impl Run {
    pub fn new(options: &RunOptions) -> Result<Self> {
        options.check()?;
        let simd = Simd::choose()?;
        let pool = threads::pool(options.threads.unwrap_or_else(threads::count))?;
        Ok(Self { options: options.clone(), pool, simd, began: Instant::now(), warnings: Mutex::default() })
    }

    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    pub fn tell(&self, event: Event) {
        if let Some(listener) = &self.options.listener {
            listener(event);
        }
    }

    /// Tells the listener of each warning, and keeps it for the report.
    pub fn warn(&self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            self.tell(Event::Warning { message: &warning });
            self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning);
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn check_cancelled(&self) -> Result<()> {
        self.options.cancel.check()
    }

    /// Chooses the job's device, and if that is a GPU, has `load` move the job there.
    ///
    /// `auto` takes the CPU where there is an `obstacle`, where the card would not be faster, and where the GPU
    /// fails. It touches the driver only for a job that the fastest card would speed up, and makes a context only
    /// for one that this card would.
    pub fn choose_device<T>(
        &self,
        obstacle: Option<&str>,
        is_faster_on: impl Fn(Specs) -> bool,
        load: impl FnOnce(&Gpu) -> Result<T>,
    ) -> Result<Placement<T>> {
        let on_gpu = |ordinal| {
            let gpu = Gpu::open(ordinal)?;
            Ok(Placement {
                on_gpu: Some(load(&gpu)?),
                device: "cuda",
                description: format!("cuda ({})", gpu.name()),
            })
        };
        match self.options.device {
            Device::Cuda(ordinal) => on_gpu(ordinal),
            Device::Cpu => Ok(self.on_cpu(None)),
            Device::Auto if obstacle.is_some() => Ok(self.on_cpu(obstacle)),
            Device::Auto if !is_faster_on(Specs::FASTEST) => {
                Ok(self.on_cpu(Some("the job is too small for a GPU")))
            }
            Device::Auto => Card::first()
                .and_then(|card| match card {
                    None => Ok(self.on_cpu(None)),
                    Some(card) if is_faster_on(card.specs()) => on_gpu(0),
                    Some(_) => Ok(self.on_cpu(Some("this GPU would not finish sooner"))),
                })
                .or_else(|cause| Ok(self.fall_back(&cause))),
        }
    }

    /// Whether a job that failed on a GPU for this `cause` is to start again on the CPU. Memory that a job takes as it
    /// goes can be gone at any step.
    pub fn can_fall_back(&self, cause: &Error) -> bool {
        self.options.device == Device::Auto && cause.kind() == ErrorKind::Limit
    }

    /// Warns that `auto` gives up its GPU.
    pub fn fall_back<T>(&self, cause: &Error) -> Placement<T> {
        self.warn([cause.to_string()]);
        self.on_cpu(Some("the GPU cannot be used"))
    }

    /// `reason` is why `auto` takes no GPU.
    pub fn on_cpu<T>(&self, reason: Option<&str>) -> Placement<T> {
        let reason =
            reason.filter(|_| cfg!(feature = "cuda")).map_or_else(String::new, |why| format!("; {why}"));
        let threads = self.threads();
        let plural = if self.threads() == 1 { "" } else { "s" };
        let description = format!("cpu ({}, {threads} thread{plural}{reason})", self.simd.name());
        Placement { on_gpu: None, device: "cpu", description }
    }
}
