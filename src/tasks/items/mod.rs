//! Item vectors from a log of events, such as purchases or clicks, and recommendations from them.
//!
//! ```
//! use w2v::Trainer;
//! use w2v::items::{Event, ItemTrainer, Recommender};
//!
//! let aisles = [["tea", "mug", "kettle"], ["tent", "rope", "torch"]];
//! let events = (0..400).flat_map(|basket| aisles[basket % 2].map(|item| Event::new(basket, item)));
//! let model = ItemTrainer::new(Trainer::new().dim(16)).train_events(events)?;
//!
//! let found = Recommender::new(&model)?.recommend(&["tea", "mug"], 1)?;
//! assert_eq!(found.hits[0].word, "kettle");
//! # Ok::<(), w2v::Error>(())
//! ```

mod examples;
mod groups;
mod history;
mod learning;
mod lists;
mod log;
mod recommender;
mod regression;
mod sample;
mod scores;
mod stored;
mod time;
mod trainer;
mod tuning;

#[cfg(feature = "python")]
pub(crate) use self::log::Log;
pub use self::log::{Event, LogFormat};
pub use self::recommender::{Recommendations, Recommender};
pub use self::scores::{Ranking, Scores};
pub use self::time::DateOrder;
pub use self::trainer::ItemTrainer;
