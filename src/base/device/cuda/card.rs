//! Finding a GPU and reading its properties. That starts the driver, but takes no memory on the card.

use cust::device::{Device, DeviceAttribute};
use cust::error::CudaResult;
use cust::{CudaApiVersion, CudaFlags};

use super::driver;
use super::driver::Status;
use crate::base::device::hardware::{Specs, has_nvidia_gpu};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::flags::DEVICE;

/// The compute capability that the PTX is built for.
const CAPABILITY: (i32, i32) = (6, 0);

/// The CUDA version of the compiler that built the PTX, and the first driver that can read it.
const CUDA_VERSION: (i32, i32) = (11, 8);
const DRIVER_VERSION: u32 = 520;

/// A GPU that can run the kernels.
pub(crate) struct Card {
    pub(super) device: Device,
    pub(super) ordinal: u32,
    pub(super) name: String,
    pub(super) specs: Specs,
}

impl Card {
    /// The first GPU, or `None` where the machine has none. One that is there and cannot be used is an error.
    pub fn first() -> Result<Option<Self>> {
        let has_no_driver = driver::load().is_err_and(|failure| failure.is_absent) && !has_nvidia_gpu();
        if has_no_driver || count()? == 0 { Ok(None) } else { Self::find(0).map(Some) }
    }

    pub fn find(ordinal: u32) -> Result<Self> {
        match count()? {
            0 => {
                return Err(refusal(
                    "the NVIDIA driver finds no GPU; check `nvidia-smi` and CUDA_VISIBLE_DEVICES",
                ));
            }
            count if ordinal >= count => {
                let others = if count == 1 { String::new() } else { format!(" to cuda:{}", count - 1) };
                return Err(refusal(&format!("there is no GPU cuda:{ordinal}; choose cuda:0{others}")));
            }
            _ => {}
        }
        let version = checked(CudaApiVersion::get())?;
        let (major, minor) = (version.major(), version.minor());
        if (major, minor) < CUDA_VERSION {
            return Err(refusal(&format!(
                "the NVIDIA driver supports CUDA {major}.{minor}, and the kernels need {}.{}; \
                 install driver {DRIVER_VERSION} or later",
                CUDA_VERSION.0, CUDA_VERSION.1
            )));
        }
        let device = checked(Device::get_device(ordinal))?;
        let name = checked(device.name())?;
        let attribute = |which| checked(device.get_attribute(which));
        let major = attribute(DeviceAttribute::ComputeCapabilityMajor)?;
        let minor = attribute(DeviceAttribute::ComputeCapabilityMinor)?;
        if (major, minor) < CAPABILITY {
            return Err(refusal(&format!(
                "{name} has compute capability {major}.{minor}, and the kernels need {}.{}; choose a newer GPU",
                CAPABILITY.0, CAPABILITY.1
            )));
        }
        // Clocks are in kHz, and memory moves data on both edges of its clock.
        let bus_bytes = f64::from(attribute(DeviceAttribute::GlobalMemoryBusWidth)?) / 8.0;
        let bandwidth = 2.0 * bus_bytes * f64::from(attribute(DeviceAttribute::MemoryClockRate)?) / 1e6;
        let specs = Specs {
            multiprocessors: attribute(DeviceAttribute::MultiprocessorCount)? as u32,
            gigahertz: f64::from(attribute(DeviceAttribute::ClockRate)?) / 1e6,
            // A GPU that shares the host's memory may report none.
            gigabytes_per_second: if bandwidth > 0.0 { bandwidth } else { 200.0 },
            shared_bytes: attribute(DeviceAttribute::MaxSharedMemoryPerMultiprocessor)? as usize,
            reserved_bytes: if major >= 8 { 1024 } else { 0 },
        };
        Ok(Self { device, ordinal, name, specs })
    }

    pub fn specs(&self) -> Specs {
        self.specs
    }
}

fn count() -> Result<u32> {
    driver::load().map_err(|failure| {
        let cause = if failure.is_absent { "is not installed" } else { "does not load" };
        refusal(&format!(
            "the NVIDIA driver {cause} ({}); install driver {DRIVER_VERSION} or later",
            failure.cause
        ))
    })?;
    match cust::init(CudaFlags::empty()).and_then(|()| Device::num_devices()) {
        Err(_) if Status::last_failure() == Status::NO_DEVICE => Ok(0),
        count => checked(count),
    }
}

/// Turns the failure of a driver call that needs no context into our error.
pub(super) fn checked<T>(outcome: CudaResult<T>) -> Result<T> {
    outcome.map_err(|_| refusal(&format!("the GPU cannot be used: {}", Status::last_failure().explain())))
}

fn refusal(cause_and_remedy: &str) -> Error {
    Error::new(ErrorKind::Device, format!("{cause_and_remedy}, or use `{}`", DEVICE.to("cpu")))
}
