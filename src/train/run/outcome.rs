//! What training words gives.

use std::ops::Deref;
use std::sync::Arc;

use crate::base::events::Report;
use crate::models::Embeddings;

/// The result of training: [`Embeddings`], to which it derefs, and a [`Report`] of the run.
#[derive(Clone, Debug)]
pub struct Trained {
    pub(crate) embeddings: Embeddings,
    pub(crate) report: Report,
}

impl Trained {
    /// The losses, times and warnings of the run.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

impl Deref for Trained {
    type Target = Embeddings;

    fn deref(&self) -> &Embeddings {
        &self.embeddings
    }
}

impl From<Trained> for Embeddings {
    fn from(trained: Trained) -> Self {
        trained.embeddings
    }
}

impl From<Trained> for Arc<Embeddings> {
    fn from(trained: Trained) -> Self {
        trained.embeddings.into()
    }
}
