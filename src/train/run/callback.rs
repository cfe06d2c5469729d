//! The caller's function that sees the model after each epoch.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::base::error::Result;
use crate::base::events::Report;
use crate::models::ModelFile;

type Function = dyn Fn(ModelFile, Report) -> Result<ControlFlow<()>> + Send + Sync;

#[derive(Clone)]
pub(crate) struct EpochCallback(Arc<Function>);

impl EpochCallback {
    pub fn new(
        function: impl Fn(ModelFile, Report) -> Result<ControlFlow<()>> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(function))
    }

    pub(crate) fn call(&self, model: ModelFile, report: Report) -> Result<ControlFlow<()>> {
        (self.0)(model, report)
    }
}

impl fmt::Debug for EpochCallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a function")
    }
}
