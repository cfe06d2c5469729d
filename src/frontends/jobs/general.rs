//! The options that every job takes.

use crate::base::device::Device;
use crate::base::options::options;
use crate::base::run::RunOptions;

options! {
    pub(crate) struct General {
        "General options" {
            /// Show only warnings and errors.
            quiet: bool = false;
            /// How many threads to use. The default is one for each core.
            threads: usize, in 1..=4096;
            /// Where to compute: auto, cpu, cuda or cuda:N.
            device: Device = Device::Auto;
        }
    }
}

impl General {
    pub fn apply(&self, run: &mut RunOptions) {
        (run.threads, run.device) = (self.threads, self.device);
    }
}
