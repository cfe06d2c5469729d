//! `w2v plot`.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use indicatif::ProgressStyle;
use serde_json::json;

use super::failure::{Failure, Outcome};
use super::flags::{Flags, Globals, briefly};
use super::print::{print_json, tsv_cell, warn};
use super::progress::Progress;
use super::words::model::MODEL_HELP;
use crate::base::error::quote;
use crate::base::events::Event;
use crate::base::options::Options;
use crate::frontends::jobs::paths::{check_distinct, check_output, check_stdin_once, extension};
use crate::models::ModelFile;
use crate::models::storage::atomic::write_atomically;
use crate::models::storage::names::inner_extension;
use crate::models::storage::replacing::{Contents, check_replaces};
use crate::tasks::plot::label_file::{LabelColumns, LabelFile};
use crate::tasks::plot::loss::LossCurve;
use crate::{Embeddings, MapOptions, OpenOptions, SearchOptions, WordMap};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  w2v plot corpus.w2v -o map.html
  w2v plot corpus.w2v paris piano tiger --neighbours 10 -o map.svg
  w2v plot graph.w2v --labels nodes.tsv -o map.html --coordinates places.tsv
  w2v plot --report run.json -o loss.svg")]
#[command(mut_args(briefly(
    "output top-words neighbours documents labels layout title coordinates report"
)))]
pub struct PlotArgs {
    #[arg(required_unless_present = "report", help = MODEL_HELP)]
    model: Option<PathBuf>,
    /// The words, items, nodes or documents to draw [default: the commonest, or a sample of the documents]
    #[arg(value_name = "WORD", allow_negative_numbers = true)]
    words: Vec<String>,
    /// FILE.html for a page with pan, zoom, search and neighbours; FILE.svg for a still picture
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Also write each word's place, as word TAB x TAB y
    #[arg(long, value_name = "FILE")]
    coordinates: Option<PathBuf>,
    /// Draw the N commonest words, or N documents [default: 2000 on a page, 300 in a picture]
    #[arg(long, value_name = "N", conflicts_with = "words", value_parser = clap::value_parser!(u16).range(1..=20_000))]
    top_words: Option<u16>,
    /// Draw each WORD's N nearest words too [default: 30 for one word, and otherwise none]
    #[arg(long, value_name = "N", requires = "words")]
    neighbours: Option<usize>,
    /// Draw the documents of a model that has word vectors too
    #[arg(long)]
    documents: bool,
    /// Draw the loss curve from a file that `w2v train --report` wrote
    #[arg(long, value_name = "FILE", conflicts_with_all = ["model", "top_words"])]
    report: Option<PathBuf>,
    /// The heading [default: the input's name]
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    map: Flags<MapOptions>,
    /// Colour the dots by this file's labels: a table, or lines of `WORD LABEL...` between spaces
    #[arg(long, value_name = "FILE", help_heading = "Labels")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    columns: Flags<LabelColumns>,
    #[command(flatten)]
    reading: Flags<OpenOptions>,
}

pub fn run(args: PlotArgs, globals: &Globals) -> Outcome {
    let page = match extension(&args.output).as_str() {
        "html" | "htm" => true,
        "svg" => false,
        _ => {
            return Err(Failure::usage(format!(
                "cannot draw to {}; end its name in .html or .svg",
                args.output.display()
            )));
        }
    };
    let input = args.report.clone().or(args.model.clone()).unwrap_or("-".into());
    let is_report = args.report.is_some() || extension(&input) == "json" && args.words.is_empty();
    check(&args, &input, is_report)?;
    let title =
        args.title.clone().unwrap_or_else(|| input.file_name().unwrap_or_default().to_string_lossy().into());

    let picture = if is_report {
        let curve = LossCurve::open(&input)?;
        if page { curve.html(&title) } else { curve.svg(&title) }
    } else {
        let subject = Subject::open(&args, &input, globals)?;
        let map = make_map(&args, &subject, if page { 2000 } else { 300 }, globals)?;
        args.coordinates.iter().try_for_each(|path| write_coordinates(&map, path))?;
        let mut search = SearchOptions::new().device(globals.general.device);
        if args.words.is_empty() {
            // In the whole model, most neighbours would be rare words that are not on the map.
            search = search.candidates(map.coordinates().map(|(word, _)| word));
        }
        if page { map.html(&title, &search)? } else { map.svg(&title) }
    };
    write_atomically(&args.output, |out| out.write_all(picture.as_bytes()))?;
    if globals.format.json {
        return Ok(print_json(&json!({"file": args.output.to_string_lossy()}))?);
    }
    globals.note(format_args!("wrote {}", args.output.display()));
    Ok(())
}

/// Checks the flags and the paths, before long work starts.
fn check(args: &PlotArgs, input: &PathBuf, is_report: bool) -> Outcome {
    args.map.check_ranges()?;
    if is_report
        && (args.coordinates.is_some()
            || args.labels.is_some()
            || args.documents
            || !args.map.given.is_empty())
    {
        return Err(Failure::usage(
            "a loss curve takes only --output and --title; leave out the flags of a map",
        ));
    }
    if args.labels.is_none() && !args.columns.given.is_empty() {
        return Err(Failure::usage(
            "--id-column and --label-column describe a table of labels; give it with --labels",
        ));
    }
    let inputs: Vec<_> = [input].into_iter().chain(&args.labels).collect();
    let outputs: Vec<_> = [&args.output].into_iter().chain(&args.coordinates).collect();
    check_stdin_once(inputs.iter().copied())?;
    outputs.iter().try_for_each(|output| check_output(output, &inputs))?;
    check_distinct(&outputs)?;
    if let Some(path) = &args.coordinates {
        if inner_extension(path) == "csv" {
            return Err(Failure::usage("--coordinates writes tabs between its cells; end the name in .tsv"));
        }
        check_replaces(path, "the coordinates", &[Contents::Rows])?;
    }
    Ok(())
}

/// The vectors that are drawn.
struct Subject {
    vectors: Embeddings,
    is_documents: bool,
    /// The vectors of the documents' labels, if they were trained.
    labels: Option<Embeddings>,
    /// The model's documents, if its words are drawn in their place.
    undrawn_documents: Option<Embeddings>,
}

impl Subject {
    fn open(args: &PlotArgs, path: &Path, globals: &Globals) -> Outcome<Self> {
        let ModelFile { words, documents } = args.reading.open_whole(path)?;
        words.warnings().iter().for_each(warn);
        let undrawn_documents = match documents {
            Some(model) if args.documents || !model.word_vectors => {
                return Ok(Self {
                    vectors: model.documents,
                    is_documents: true,
                    labels: model.labels,
                    undrawn_documents: None,
                });
            }
            Some(model) => {
                if let Some(id) = args
                    .words
                    .iter()
                    .find(|id| words.find(id).is_none() && model.documents.index(id).is_some())
                {
                    return Err(Failure::new(format!(
                        "{} is a document of this model, and not a word; give --documents to draw documents",
                        quote(id)
                    )));
                }
                globals.note("drawing the model's words; give --documents for its documents");
                Some(model.documents)
            }
            None if args.documents => {
                let path = path.display();
                return Err(Failure::new(format!(
                    "{path} holds no documents; give a file that `w2v docs train` wrote"
                )));
            }
            None => None,
        };
        Ok(Self { vectors: words, is_documents: false, labels: None, undrawn_documents })
    }

    /// The commonest words. Documents are taken at even steps, since their file may be sorted by label.
    fn sample(&self, count: usize) -> Vec<&str> {
        let all = self.vectors.len();
        let count = count.min(all);
        let mut rows = Vec::from_iter(0..all);
        if self.is_documents {
            rows = (0..count).map(|at| at * all / count).collect();
        } else if let Some(counts) = self.vectors.counts() {
            // A model that was trained further has its new words last, however common they are.
            rows.sort_by_key(|&row| Reverse(counts[row]));
        }
        rows[..count].iter().filter_map(|&row| self.vectors.word(row)).collect()
    }
}

fn make_map<'a>(
    args: &PlotArgs,
    subject: &'a Subject,
    default_count: usize,
    globals: &Globals,
) -> Outcome<WordMap<'a>> {
    let documents = subject.undrawn_documents.as_ref();
    let read =
        |path| LabelFile::read(path, &args.columns, args.reading.decoding, &subject.vectors, documents);
    let labels = args.labels.as_deref().map(read).transpose()?;
    labels.iter().flat_map(|labels| &labels.warnings).for_each(warn);

    let words = match args.words.is_empty() {
        true => subject.sample(args.top_words.map_or(default_count, usize::from)),
        false => args.words.iter().map(String::as_str).collect(),
    };
    let neighbours = args.neighbours.unwrap_or(if args.words.len() == 1 { 30 } else { 0 });
    let options = args.map.clone().neighbours(neighbours).device(globals.general.device);
    let (_bar, watcher) = Progress::start(globals, ProgressStyle::default_bar(), None);
    let progress = |done: usize, total: usize| {
        if done == 0 {
            (watcher.show)(Event::Note { message: &format!("placing the dots by t-SNE, in {total} steps") });
        }
        (watcher.show)(Event::Progress { words: done as u64, total: total as u64 });
    };
    let map = WordMap::with_progress(&subject.vectors, words, &options, &progress)?;
    let map = if subject.is_documents { map.of_documents() } else { map };
    Ok(match (labels, &subject.labels) {
        (Some(file), _) => map.labels(file.pairs),
        (None, Some(vectors)) => map.nearest_labels(vectors)?,
        (None, None) => map,
    })
}

fn write_coordinates(map: &WordMap, path: &Path) -> crate::Result<()> {
    write_atomically(path, |out| {
        map.coordinates().try_for_each(|(word, [x, y])| writeln!(out, "{}\t{x:.7}\t{y:.7}", tsv_cell(word)))
    })
}
