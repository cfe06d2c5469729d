//! Node vectors from random walks on a graph: DeepWalk and node2vec. A [`LinkPredictor`] finds new edges with them.
//!
//! ```
//! use w2v::Trainer;
//! use w2v::graph::GraphTrainer;
//!
//! // Two cliques of ten nodes, and one edge between them.
//! let pairs = (0..20).flat_map(|a| (0..a).map(move |b| (a, b)));
//! let edges = pairs.filter(|(a, b)| a / 10 == b / 10).chain([(0, 10)]);
//! let model = GraphTrainer::new(Trainer::new().dim(16)).q(2.0).train_edges(edges)?;
//!
//! assert!(model.similarity("3", "4")? > model.similarity("3", "14")?);
//! # Ok::<(), w2v::Error>(())
//! ```

mod adjacency;
mod edge_format;
mod edge_list;
mod formats;
mod link_options;
mod link_scores;
mod links;
mod sides;
mod smoothing;
mod trainer;
mod walks;

pub use self::edge_format::EdgeFormat;
pub use self::link_options::LinkOptions;
pub use self::link_scores::{LinkScores, Recall};
pub use self::links::LinkPredictor;
pub use self::trainer::GraphTrainer;
#[cfg(feature = "python")]
pub(crate) use self::{adjacency::Edges, edge_list::EdgeSource, link_options::Reading};
