//! `w2v plot`.

use std::path::{Path, PathBuf};

use crate::model::atomic::write_atomically;
use crate::plot::loss::LossCurve;
use crate::{Query, SearchOptions, WordMap};
use serde_json::json;

use super::failure::{Failure, Outcome};
use super::flags::{Flags, Globals};
use super::model::{self, MODEL_HELP};
use super::print::print_json;
use crate::frontend::paths::{check_output, extension};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  w2v plot corpus.w2v -o map.html
  w2v plot corpus.w2v paris piano tiger --neighbours 10 -o map.svg
  w2v plot --report run.json -o loss.svg")]
pub struct Args {
    #[arg(required_unless_present = "report", help = MODEL_HELP)]
    model: Option<PathBuf>,
    /// The words to draw [default: the commonest]
    #[arg(value_name = "WORD", allow_negative_numbers = true)]
    words: Vec<String>,
    /// FILE.html for a page with pan, zoom, search and neighbours; FILE.svg for a still picture
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Draw the N commonest words [default: 2000 on a page, 300 in a picture]
    #[arg(long, value_name = "N", conflicts_with = "words", value_parser = clap::value_parser!(u16).range(1..=20_000))]
    top_words: Option<u16>,
    /// Draw each WORD's N nearest words too [default: 30 for one word, and otherwise none]
    #[arg(long, alias = "neighbors", value_name = "N", requires = "words")]
    neighbours: Option<usize>,
    /// Draw the loss curve from a file that `w2v train --report` wrote
    #[arg(long, value_name = "FILE", conflicts_with_all = ["model", "top_words"])]
    report: Option<PathBuf>,
    /// The heading [default: the input's name]
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    reading: Flags<crate::OpenOptions>,
}

pub fn run(args: Args, globals: &Globals) -> Outcome {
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
    let input = args.report.as_deref().or(args.model.as_deref()).unwrap_or(Path::new("-"));
    check_output(&args.output, [input])?;
    let title =
        args.title.clone().unwrap_or_else(|| input.file_name().unwrap_or_default().to_string_lossy().into());

    let picture = if args.report.is_some() || extension(input) == "json" && args.words.is_empty() {
        let curve = LossCurve::open(input)?;
        if page { curve.html(&title) } else { curve.svg(&title) }
    } else {
        let model = model::open(&args.reading, input)?;
        let mut options = SearchOptions::new().device(globals.general.device);
        let mut words: Vec<_> = args.words.iter().map(String::as_str).collect();
        let neighbours = args.neighbours.unwrap_or(if words.len() == 1 { 30 } else { 0 });
        if words.is_empty() {
            words.extend(
                model.words().take(args.top_words.map_or(if page { 2000 } else { 300 }, usize::from)),
            );
            // In the whole model, most neighbours would be rare words that are not on the map.
            options = options.top_words(words.len());
        } else if neighbours > 0 {
            let queries: Vec<_> = words.iter().map(|&word| Query::new().plus(word)).collect();
            words.extend(
                model
                    .search_batch(&queries, &options.clone().k(neighbours))?
                    .iter()
                    .flatten()
                    .map(|hit| hit.word),
            );
        }
        let map = WordMap::new(&model, words)?;
        if page { map.html(&title, &options)? } else { map.svg(&title) }
    };
    write_atomically(&args.output, |out| out.write_all(picture.as_bytes()))?;
    if globals.format.json {
        return Ok(print_json(&json!({"file": args.output.to_string_lossy()}))?);
    }
    globals.note(format_args!("wrote {}", args.output.display()));
    Ok(())
}
