//! The NVIDIA driver, through cust.
//!
//! The driver keeps a current context for each thread. Every call here first makes its own GPU's context
//! current, so these types may move between threads.

mod buffer;
mod kernel;
mod stream;

use std::fmt::Display;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;

use cust::context::{Context, CurrentContext};
use cust::device::{Device, DeviceAttribute};
use cust::error::{CudaError, CudaResult};
use cust::sys::CUresult;
use cust::{CudaApiVersion, CudaFlags};

pub(crate) use self::buffer::{Address, Buffer, Rows};
pub(crate) use self::kernel::{Argument, Kernel, Module, Parameters, WARP, parameters};
pub(crate) use self::stream::{Event, Stream};
use crate::error::{Error, ErrorKind, Result};

/// The compute capability that the PTX is built for.
const CAPABILITY: (i32, i32) = (7, 5);

/// The CUDA version of the compiler that built the PTX. An older driver cannot read it.
const CUDA_VERSION: i32 = 13;

/// An open GPU. Clones share it.
#[derive(Clone)]
pub(crate) struct Gpu(Arc<Opened>);

struct Opened {
    /// Kept until the process ends, as the CUDA runtime keeps it: to make one again takes tenths of a second.
    context: ManuallyDrop<Context>,
    ordinal: u32,
    name: String,
    multiprocessors: u32,
}

impl Gpu {
    /// How many GPUs the driver offers.
    pub fn count() -> u32 {
        count().unwrap_or(0)
    }

    pub fn open(ordinal: u32) -> Result<Self> {
        let refuse = |cause: String| Error::new(ErrorKind::Device, format!("{cause}, or use `--device cpu`"));
        let broken = |cause: CudaError| {
            refuse(format!("the NVIDIA driver cannot open GPU {ordinal}: {cause}; check `nvidia-smi`"))
        };
        match count() {
            Ok(0) | Err(CudaError::NoDevice) => {
                let cause = "the NVIDIA driver finds no GPU; check `nvidia-smi` and CUDA_VISIBLE_DEVICES";
                return Err(refuse(cause.into()));
            }
            Ok(count) if ordinal >= count => {
                let choice =
                    if count == 1 { "cuda:0".into() } else { format!("cuda:0 to cuda:{}", count - 1) };
                return Err(refuse(format!("there is no GPU cuda:{ordinal}; choose {choice}")));
            }
            outcome => outcome.map_err(broken)?,
        };

        let version = CudaApiVersion::get().map_err(broken)?;
        if version.major() < CUDA_VERSION {
            let (major, minor) = (version.major(), version.minor());
            return Err(refuse(format!(
                "the NVIDIA driver supports CUDA {major}.{minor}, and the kernels need {CUDA_VERSION}.0; \
                 install driver 580 or later"
            )));
        }
        let device = Device::get_device(ordinal).map_err(broken)?;
        let name = device.name().map_err(broken)?;
        let attribute = |attribute| device.get_attribute(attribute).map_err(broken);
        let major = attribute(DeviceAttribute::ComputeCapabilityMajor)?;
        let minor = attribute(DeviceAttribute::ComputeCapabilityMinor)?;
        if (major, minor) < CAPABILITY {
            return Err(refuse(format!(
                "{name} has compute capability {major}.{minor}, and the kernels need {}.{}; \
                 choose a newer GPU",
                CAPABILITY.0, CAPABILITY.1
            )));
        }
        let multiprocessors = attribute(DeviceAttribute::MultiprocessorCount)? as u32;
        let context = ManuallyDrop::new(Context::new(device).map_err(broken)?);
        Ok(Self(Arc::new(Opened { context, ordinal, name, multiprocessors })))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn multiprocessors(&self) -> u32 {
        self.0.multiprocessors
    }

    /// The bytes that may be allocated now. Some are held back, since the driver rounds each allocation up
    /// and needs room of its own to launch a kernel.
    pub fn free_memory(&self) -> Result<usize> {
        let (free, _total) = self.call("report its memory", cust::memory::mem_get_info)?;
        Ok(free - (free / 8).min(256 << 20))
    }

    /// Calls the driver in this GPU's context. A failure reads "NAME failed to `what`".
    fn call<T>(&self, what: &str, call: impl FnOnce() -> CudaResult<T>) -> Result<T> {
        self.enter().and_then(|()| call()).map_err(|cause| match cause {
            CudaError::OutOfMemory => Error::limit(format!(
                "{} has too little memory to {what}; stop other programs that use it, or use `--device cpu`",
                self.name()
            )),
            cause => self.failure(what, cause),
        })
    }

    /// As [`call`](Self::call), for the functions that cust does not wrap.
    fn call_raw(&self, what: &str, call: impl FnOnce() -> CUresult) -> Result<()> {
        match self.call(what, || Ok(call()))? {
            CUresult::CUDA_SUCCESS => Ok(()),
            code => Err(self.failure(what, format_args!("{code:?}"))),
        }
    }

    fn enter(&self) -> CudaResult<()> {
        CurrentContext::set_current(&*self.0.context)
    }

    fn failure(&self, what: &str, cause: impl Display) -> Error {
        let remedy = "check `nvidia-smi`, or use `--device cpu`";
        Error::new(ErrorKind::Device, format!("{} failed to {what}: {cause}; {remedy}", self.name()))
    }

    fn own<T>(&self, handle: T) -> Owned<T> {
        Owned { handle, gpu: self.clone() }
    }
}

fn count() -> CudaResult<u32> {
    cust::init(CudaFlags::empty())?;
    Device::num_devices()
}

/// A build with CUDA leaves no GPU unused.
pub(crate) fn unused_gpu_hint() -> Option<String> {
    None
}

/// One of cust's handles, which is released in its own context once no queued work can need it.
struct Owned<T> {
    handle: T,
    gpu: Gpu,
}

impl<T> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.handle
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // This fails only where the context is broken, and then nothing runs in it.
        let _ = self.gpu.enter().and_then(|()| CurrentContext::synchronize());
    }
}
