//! The builder of a run on a graph.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::adjacency::{Edges, Graph};
use super::edge_format::EdgeFormat;
use super::edge_list::{EdgeReader, EdgeSource};
use super::smoothing::Smoothing;
use super::walks::Walks;
use crate::base::error::{Error, Result};
use crate::base::flags::{
    EPOCHS, Flag, INIT, LOSS, RAW_VECTORS, SMOOTHING, SUBWORDS, UNWEIGHTED, WALKS, WEIGHT_COLUMN, WEIGHTED,
};
use crate::base::options::{Options, options, setters};
use crate::text::input::source::name_of;
use crate::train::{Arch, Loss, SequenceSource, Sequences, Setup, Sources, Trained, Trainer, with_stored};

/// The most by which short walks multiply the default number of epochs.
const MOST_SHORTFALL: f64 = 200.0;

/// The walks at each node, their length and the learning rate, where smoothing does most of the work.
const FEW_WALKS: (u32, u32, f64) = (2, 60, 0.05);

/// By default, smoothing needs so many nodes, and at most so many dimensions. Otherwise it saves little time.
const FEWEST_SMOOTHED: usize = 500;
const WIDEST_SMOOTHED: usize = 512;

options! {
    /// Learns a vector for each node of a graph, as `w2v graph train` does. The result is an ordinary word model.
    pub struct GraphTrainer {
        "Walks" {
            /// Walk each edge only from its first node to its second.
            directed: bool = false;
            /// Walk each edge both ways. This is the default, unless the model of `init` is directed.
            undirected: bool = false;
            /// Choose among a node's edges in proportion to their weights. This is the default where a column is called
            /// weight.
            weighted: bool = false;
            /// Leave out any weights, and all other cells beside an edge's two nodes.
            unweighted: bool = false;
            /// How many walks start at each node, in each epoch. Unless it is given, short walks are added where those of
            /// a directed graph rarely come.
            #[default = "2 with the default smoothing, or else 10"]
            walks: u32 = 10, in 1..=100_000;
            /// How many nodes a walk has.
            #[default = "60 with the default smoothing, or else 80"]
            length: u32 = 80, in 2..=100_000;
            /// The return parameter of node2vec: the weight of a step back to the last node is divided by it.
            p: f64 = 1.0, in 1e-9..=1e9 => "; use a number above 0, of which 0.25 to 4 is usual";
            /// The in-out parameter of node2vec: the weight of a step to no neighbour of the last node is divided by it.
            /// Above 1 walks stay near their start, and below 1 they roam.
            q: f64 = 1.0, in 1e-9..=1e9 => "; use a number above 0, of which 0.25 to 4 is usual";
            /// After training, average each node's vector with its neighbours' so many times. At 0, the vectors are plain
            /// DeepWalk's.
            #[default = "2 to 12 by the mean degree; 0 for a small or directed graph, or if a setting of the walks is given"]
            smoothing: u32, in 0..=1000;
        }
    }
    include { trainer: Trainer => Self::defaults(), format: EdgeFormat }
    private { holdout: Option<PathBuf> }
}

impl GraphTrainer {
    /// The defaults that differ from a [`Trainer`]'s.
    fn defaults() -> Trainer {
        Trainer::new().window(10).min_count(1).sample(0.0).epochs(2)
    }

    /// DeepWalk with the settings of `trainer`. Those that it leaves unset get defaults that suit graphs, or under
    /// [`init`](Trainer::init) the values of that model.
    pub fn new(trainer: Trainer) -> Self {
        Self { trainer, ..Self::default() }
    }

    setters! {
        /// How a graph's file is read.
        format: EdgeFormat;
    }

    /// A graph that is not trained on. The loss of its walks is reported after every epoch.
    pub fn holdout(self, path: impl Into<PathBuf>) -> Self {
        Self { holdout: Some(path.into()), ..self }
    }

    /// Trains on a file, or on a folder of files that together are one graph.
    pub fn train(&self, path: impl AsRef<Path>) -> Result<Trained> {
        self.train_on(name_of(path.as_ref()), false, |edges, run| {
            self.read(EdgeSource::Path(path.as_ref()), &self.format, edges, run)
        })
    }

    /// Trains on pairs of nodes. The iterator is run once, on this thread.
    pub fn train_edges<N: Display>(&self, edges: impl IntoIterator<Item = (N, N)>) -> Result<Trained> {
        self.train_listed(edges.into_iter().map(|(from, to)| (from, to, 1.0)))
    }

    /// As [`train_edges`](Self::train_edges), with a weight for each. It implies [`weighted`](Self::weighted).
    pub fn train_weighted_edges<N: Display>(
        &self,
        edges: impl IntoIterator<Item = (N, N, f64)>,
    ) -> Result<Trained> {
        self.clone().weighted(true).train_listed(edges.into_iter())
    }

    fn train_listed<N: Display>(&self, mut all: impl Iterator<Item = (N, N, f64)>) -> Result<Trained> {
        self.train_on("the graph".into(), false, |edges, run| {
            all.try_for_each(|(from, to, weight)| {
                edges.add(&from.to_string(), &to.to_string(), weight).and_then(|()| run.run.check_cancelled())
            })
        })
    }

    /// Trains on the edges that `fill` adds. Messages call them `name`.
    pub(crate) fn train_on(
        &self,
        name: String,
        integer_ids: bool,
        fill: impl FnOnce(&mut Edges, &Setup) -> Result<()>,
    ) -> Result<Trained> {
        let stored = self.trainer.init_settings()?;
        let resumed = self.trainer.resumed_settings();
        let walked = resumed.as_ref().unwrap_or(&stored);
        let mut options = self.clone().or(&with_stored!(Self::default(), walked: walks, length, p, q));
        options.check_ranges()?;
        let trainer = self.with_defaults()?;
        let weighted = self.says_weighted()?;
        options.directed = self.says_directed()?.or(walked.directed).unwrap_or(false);
        let mut run = Setup::for_sequences(&trainer)?;
        let directed = options.directed;
        let steps = self.smoothing.or(walked.smoothing);
        let can_be_smoothed = !run.settings.raw_vectors && run.settings.subwords.is_none();
        if steps.is_some_and(|steps| steps > 0) && !can_be_smoothed {
            return Err(Error::setting(format!(
                "the vectors of {}, of {} and of {SUBWORDS} cannot be smoothed; give {}",
                RAW_VECTORS.on(),
                LOSS.to("hs"),
                SMOOTHING.to(0)
            )));
        }

        let mut edges = Edges::new(weighted == Some(true));
        fill(&mut edges, &run)?;
        if weighted.is_none() && stored.weighted.is_some_and(|theirs| theirs != edges.is_weighted()) {
            return Err(Error::input(match edges.is_weighted() {
                true => format!(
                    "{name} has weights, and the model of {INIT} was trained without; give {} or {}",
                    WEIGHTED.on(),
                    UNWEIGHTED.on()
                ),
                false => format!(
                    "{name} has no weights, and the model of {INIT} was trained with some; add them, or give {}",
                    UNWEIGHTED.on()
                ),
            }));
        }
        if weighted.is_none() && edges.has_keys_for_weights() {
            return Err(Error::input(format!(
                "in {name}, every two joined nodes have an edge of weight 0, which would be dropped. If those numbers \
                 are the keys of a multigraph, give {}, and if they are weights, {}",
                UNWEIGHTED.on(),
                WEIGHTED.on()
            )));
        }
        let weighted = edges.is_weighted();
        let integer_ids = integer_ids && !edges.has_two_sides;
        // The held-out graph must name its nodes as this one does.
        let held_out_format =
            self.format.clone().two_sided(edges.has_two_sides).one_sided(!edges.has_two_sides);
        let adds_short_walks = directed
            && !self.given.contains(&"walks")
            && resumed.as_ref().is_none_or(|resumed| resumed.short_walks);
        let (graph, names) = graph_of(edges, directed, &name, &run)?;
        let takes_few_walks = can_be_smoothed && self.takes_few_walks(&graph, directed, &run);
        if takes_few_walks {
            (options.walks, options.length) = (FEW_WALKS.0, FEW_WALKS.1);
            run.settings.lr = self.trainer.lr.unwrap_or(FEW_WALKS.2);
        }
        let steps = steps.unwrap_or(if takes_few_walks { Smoothing::steps_for(&graph) } else { 0 });
        let smoothing = (steps > 0).then(|| Smoothing {
            steps,
            init: self.trainer.init.clone(),
            freeze: run.settings.freeze,
            cancel: run.run.options.cancel.clone(),
        });
        let Self { walks, length, p, q, .. } = options;
        let isolated = graph.isolated_nodes();
        let trained = options.walks_on((graph, names), adds_short_walks, smoothing, &run)?;
        if directed && !adds_short_walks && self.trainer.epochs.is_none() && resumed.is_none() {
            // No short walks were added, so more epochs make up for the steps that dead ends cut off.
            let joined = (trained.names.len() - isolated).max(1) as f64;
            let steps = (trained.length - 1.0) * trained.names.len() as f64 / joined;
            let shortfall = (f64::from(length - 1) / steps).clamp(1.0, MOST_SHORTFALL);
            run.settings.epochs = (f64::from(trainer.epochs.unwrap_or(1)) * shortfall).round() as u32;
        }
        run.run.warn((isolated > 0).then(|| {
            format!(
                "{isolated} of {} nodes have no edge to another, so no walk teaches their vectors anything",
                trained.names.len()
            )
        }));
        let held_out = self.holdout.as_deref().map(|path| {
            let mut edges = Edges::new(self.says_weighted()? == Some(true));
            self.read(EdgeSource::Path(path), &held_out_format, &mut edges, &run)?;
            options.walks_on(graph_of(edges, directed, &name_of(path), &run)?, adds_short_walks, None, &run)
        });
        let mut settings = json!({ "directed": directed, "weighted": weighted, "walks": walks, "length": length, "p": p, "q": q });
        if adds_short_walks {
            settings["short-walks"] = true.into();
        }
        if steps > 0 {
            settings["smoothing"] = steps.into();
        }
        let sources = Sources {
            trained,
            held_out: held_out.transpose()?,
            name,
            sequence: "walk",
            integer_ids,
            is_damped: false,
            settings,
        };
        run.train_sequences(sources)
    }

    /// Whether this is a new run whose walks are left to us, of a kind in which smoothing can stand in for most of them.
    fn takes_few_walks(&self, graph: &Graph, directed: bool, run: &Setup) -> bool {
        let settings = &run.settings;
        let is_new = self.trainer.init.is_none() && self.trainer.resume.is_none();
        let are_walks_given = ["walks", "length", "p", "q"].iter().any(|name| self.given.contains(name));
        let is_plain =
            !directed && !settings.arch.takes_the_mean() && settings.loss == Loss::NegativeSampling;
        let saves_time = graph.nodes() >= FEWEST_SMOOTHED && settings.dim <= WIDEST_SMOOTHED;
        is_new && !are_walks_given && is_plain && saves_time && self.smoothing != Some(0)
    }

    /// Whether the edges have weights, if the caller has said so.
    pub(crate) fn says_weighted(&self) -> Result<Option<bool>> {
        let said = self.says("weighted", self.weighted, self.unweighted)?;
        match (said, self.format.weight_column.is_some()) {
            (Some(false), true) => Err(Error::setting(format!(
                "{WEIGHT_COLUMN} cannot be used with {}; give one",
                UNWEIGHTED.on()
            ))),
            (_, true) => Ok(Some(true)),
            _ => Ok(said),
        }
    }

    pub(super) fn says_directed(&self) -> Result<Option<bool>> {
        self.says("directed", self.directed, self.undirected)
    }

    /// The value of the switch `name`, if it or its `opposite` was given.
    fn says(&self, name: &str, value: bool, opposite: bool) -> Result<Option<bool>> {
        if value && opposite {
            return Err(Error::setting(format!(
                "{} cannot be used with {}; give one",
                Flag(name),
                Flag(&format!("un{name}"))
            )));
        }
        Ok((opposite || self.given.contains(&name)).then_some(value))
    }

    fn with_defaults(&self) -> Result<Trainer> {
        let mut trainer = self.trainer.inheriting(&Self::defaults())?;
        // A walk can go back and forth until two nodes fill the window, and their updates add up. At the rate for text,
        // a low `p` diverges. A checkpoint brings its own rate and decay.
        if trainer.lr.is_none() && trainer.init.is_none() && trainer.resume.is_none() {
            let takes_the_mean = trainer.arch == Arch::Cbow || trainer.position_weights;
            trainer.lr = Some(if takes_the_mean { 0.05 } else { 0.025 });
            trainer.decay = trainer.decay.or(Some(1.5));
        }
        Ok(trainer)
    }

    pub(crate) fn read(
        &self,
        source: EdgeSource,
        format: &EdgeFormat,
        edges: &mut Edges,
        run: &Setup,
    ) -> Result<()> {
        let is_known =
            &|node: &str| self.trainer.init.as_deref().is_some_and(|model| model.find(node).is_some());
        let progress = &|bytes, rows| run.has_read(bytes, 2 * rows);
        let mut reader = EdgeReader { format, weighted: self.says_weighted()?, is_known, progress, edges };
        run.run.pool.install(|| reader.read(source)).map(|warnings| run.run.warn(warnings))
    }

    fn walks_on(
        &self,
        (graph, names): (Graph, Vec<String>),
        adds_short_walks: bool,
        smoothing: Option<Smoothing>,
        run: &Setup,
    ) -> Result<SequenceSource> {
        let seed = run.settings.seed;
        let run = &run.run;
        run.pool.install(|| {
            let digest = graph.digest();
            let (per_node, length) = (self.walks as usize, self.length as usize);
            let short_starts = Vec::new();
            let mut walks = Walks {
                graph,
                per_node,
                length,
                back: 1.0 / self.p,
                away: 1.0 / self.q,
                short_starts,
                smoothing,
            };
            let visits = |walks: &Walks| {
                if walks.parts() > u32::MAX as usize {
                    return Err(Error::limit(format!(
                        "an epoch would have too many walks; use fewer {WALKS}, and more {EPOCHS}"
                    )));
                }
                walks.visits(seed, &run.options.cancel)
            };
            let mut counts = visits(&walks)?;
            if adds_short_walks {
                walks.add_short_walks(&counts);
                counts = visits(&walks)?;
            }
            let length = counts.iter().sum::<u64>() as f64 / walks.len() as f64;
            Ok(SequenceSource { sequences: Box::new(walks), names, counts, length, digest })
        })
    }
}

/// The graph and the names of its nodes. Messages call it `name`.
fn graph_of(edges: Edges, directed: bool, name: &str, run: &Setup) -> Result<(Graph, Vec<String>)> {
    if edges.len() == 0 {
        return Err(Error::input(format!("{name} has no edges; give one a line, as `node node [weight]`")));
    }
    run.run.pool.install(|| edges.into_graph(directed))
}
