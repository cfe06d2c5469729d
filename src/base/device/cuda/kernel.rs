//! Kernels, each with the type of its parameters.
//!
//! The driver takes a launch's arguments as bare pointers and can check nothing. So each kernel's
//! parameters are one struct, made by [`parameters!`], which a test compares with the PTX and its source.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use cust::sys;

use super::buffer::Address;
use super::gpu::{Gpu, Owned, succeeded};
use super::stream::Stream;
use crate::base::error::Result;

/// The threads of a warp, and of every block that we launch.
pub(crate) const WARP: usize = 32;

/// A type that a kernel can take by value.
pub(crate) trait Argument {
    /// The type's name in PTX.
    #[cfg(test)]
    const PTX: &str;

    fn pointer(&self) -> *mut c_void {
        std::ptr::from_ref(self).cast_mut().cast()
    }
}

macro_rules! arguments {
    ($($type:ty $(where $of:ident)? = $ptx:literal),*) => {
        $(impl$(<$of>)? Argument for $type {
            #[cfg(test)]
            const PTX: &str = $ptx;
        })*
    };
}
arguments!(u32 = "u32", u64 = "u64", f32 = "f32", Address<T> where T = "u64");

/// The parameter list of a kernel.
pub(crate) trait KernelParameters {
    /// The name and PTX type of each, in order.
    #[cfg(test)]
    const LIST: &[(&str, &str)];

    fn pointers(&self) -> Vec<*mut c_void>;

    /// Asserts that `entry` takes these types in `ptx`, and that the first list of parameters after
    /// `opening` in `source` has these names.
    #[cfg(test)]
    fn assert_matches(ptx: &str, entry: &str, source: &str, opening: &str) {
        fn list<'a>(text: &'a str, opening: &str) -> std::str::Split<'a, char> {
            let (_, rest) = text.split_once(opening).unwrap_or_else(|| panic!("there is no {opening}"));
            rest.split_once(')').unwrap().0.split(',')
        }
        let (names, types): (Vec<_>, Vec<_>) = Self::LIST.iter().copied().unzip();
        let in_ptx = list(ptx, &format!(".entry {entry}(")).map(|one| one.split_whitespace().nth(1).unwrap());
        assert_eq!(in_ptx.map(|one| &one[1..]).collect::<Vec<_>>(), types, "the types of {entry}");
        let in_source = list(source, opening).map(|one| one.rsplit([' ', '*']).next().unwrap());
        assert_eq!(in_source.collect::<Vec<_>>(), names, "the names of {entry}");
    }
}

/// Defines structs, each of whose fields are one kernel's [`KernelParameters`].
macro_rules! parameters {
    ($($(#[$doc:meta])* $vis:vis struct $name:ident { $($(#[$about:meta])* $field:ident: $type:ty,)* })+) => {$(
        $(#[$doc])*
        $vis struct $name {
            $($(#[$about])* pub $field: $type,)*
        }

        impl $crate::base::device::cuda::KernelParameters for $name {
            #[cfg(test)]
            const LIST: &[(&str, &str)] =
                &[$((stringify!($field), <$type as $crate::base::device::cuda::Argument>::PTX)),*];

            fn pointers(&self) -> Vec<*mut std::ffi::c_void> {
                vec![$($crate::base::device::cuda::Argument::pointer(&self.$field)),*]
            }
        }
    )+};
}
pub(crate) use parameters;

/// PTX that the driver has compiled for a GPU. It stays loaded until the process ends.
#[derive(Clone, Copy)]
pub(crate) struct Module(&'static Owned<cust::module::Module>);

impl Module {
    /// Compiles `ptx` the first time that it is asked for on this GPU.
    pub fn load(gpu: &Gpu, ptx: &'static str) -> Result<Self> {
        static LOADED: Mutex<Vec<(u32, &str, Module)>> = Mutex::new(Vec::new());
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(.., module)) = loaded.iter().find(|&&(on, text, _)| on == gpu.ordinal() && text == ptx)
        {
            return Ok(module);
        }
        let compiled = gpu.call("compile the kernels", || cust::module::Module::from_ptx(ptx, &[]))?;
        let module = Self(Box::leak(Box::new(gpu.own(compiled))));
        loaded.push((gpu.ordinal(), ptx, module));
        Ok(module)
    }

    pub fn kernel<P>(self, name: &'static str) -> GpuKernel<P> {
        GpuKernel { module: self, name, _takes: PhantomData }
    }
}

/// An entry point that takes `P`, and runs in blocks of one warp.
pub(crate) struct GpuKernel<P> {
    module: Module,
    name: &'static str,
    _takes: PhantomData<fn(P)>,
}

impl<P: KernelParameters> GpuKernel<P> {
    /// How many of its blocks one multiprocessor runs at once.
    pub fn blocks_per_multiprocessor(&self) -> Result<u32> {
        let module = self.module.0;
        module.gpu.call("load a kernel", || {
            module.get_function(self.name)?.max_active_blocks_per_multiprocessor((WARP as u32).into(), 0)
        })
    }

    /// Queues a launch, and does not wait for it.
    ///
    /// # Safety
    ///
    /// `P` is what the entry point takes, and its arrays are large enough for all that the kernel accesses.
    pub unsafe fn launch(&self, stream: &Stream, blocks: u32, parameters: &P) -> Result<()> {
        let module = self.module.0;
        module.gpu.call("launch a kernel", || {
            let function = module.get_function(self.name)?.to_raw();
            let mut arguments = parameters.pointers();
            let (threads, arguments, extra) = (WARP as u32, arguments.as_mut_ptr(), std::ptr::null_mut());
            // SAFETY: the caller's promise. The driver copies the arguments before it returns.
            succeeded(unsafe {
                sys::cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream.raw(), arguments, extra)
            })
        })
    }
}
