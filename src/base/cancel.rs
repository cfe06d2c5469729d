//! The one way to stop work: a flag that the work checks, and the error that it then returns.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::base::error::{Error, ErrorKind, Result};

thread_local! {
    static CURRENT: OnceCell<Cancel> = const { OnceCell::new() };
}

/// A flag that asks work to stop. Clones share the flag.
#[derive(Clone, Default)]
pub(crate) struct Cancel(Arc<AtomicBool>);

impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag)
    }
}

impl Cancel {
    /// The flag of this thread's job, for work that has no trainer to take a flag from. Unless the thread has
    /// called [`Cancel::make_current`], nothing sets it.
    pub fn current() -> Self {
        CURRENT.with(|current| current.get_or_init(Self::default).clone())
    }

    /// Makes this the flag of a thread that was started for one job. The thread must call this first.
    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    pub fn make_current(self) {
        CURRENT.with(|current| _ = current.set(self));
    }

    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    pub fn request(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    /// Fails with [`ErrorKind::Cancelled`] once the flag is set.
    pub fn check(&self) -> Result<()> {
        match self.0.load(Ordering::SeqCst) {
            true => Err(Error::new(ErrorKind::Cancelled, "training was stopped")),
            false => Ok(()),
        }
    }
}
