//! What the trainers that are built on [`Fit`](super::Fit) have in common.

use crate::error::{Error, Result};

/// Defines `Trainer` with a field and a builder method for each setting. One that is not set has its default.
macro_rules! trainer {
    ($(#[$about:meta])* $($name:ident: $type:ty, $doc:literal;)*) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default)]
        #[must_use]
        pub struct Trainer {
            $(pub(super) $name: Option<$type>,)*
            /// Holds the listener and the flag that cancels.
            pub(super) fit: $crate::nn::Fit,
        }

        impl Trainer {
            /// Every setting at its default.
            pub fn new() -> Self {
                Self::default()
            }

            $(
                #[doc = $doc]
                pub fn $name(self, $name: $type) -> Self {
                    Self { $name: Some($name), ..self }
                }
            )*

            /// Calls `listener` as training goes on, from one thread at a time.
            pub fn on_event(self, listener: impl Fn($crate::nn::FitEvent) + Send + Sync + 'static) -> Self {
                Self { fit: self.fit.on_event(listener), ..self }
            }

            /// Stops soon after `flag` is set, with an error of the kind [`Cancelled`](crate::ErrorKind::Cancelled).
            pub fn cancel_flag(self, flag: std::sync::Arc<std::sync::atomic::AtomicBool>) -> Self {
                Self { fit: self.fit.cancel_flag(flag), ..self }
            }
        }
    };
}
pub(crate) use trainer;

/// Runs `work` inside a pool of so many threads, or inside rayon's current one.
pub(crate) fn in_pool<T: Send>(threads: Option<usize>, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let Some(threads) = threads else { return rayon::scope(|_| work()) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|cause| Error::limit(format!("cannot start {threads} threads: {cause}; use fewer")))?
        .install(work)
}
