//! `w2v export`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use w2v::{ExportOptions, Format};

use super::model::ModelArgs;
use super::paths::extension;
use super::{Failure, Globals, check_output, print_json};

const FORMATS: [&str; 6] = ["word2vec-text", "word2vec-binary", "glove", "npy", "projector", "w2v"];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  w2v export corpus.w2v -o vectors.bin --format word2vec-binary    # for gensim
  w2v export glove.840B.300d.txt -o glove.w2v                      # parse once, then open at once")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// The file to write, or - for standard output. npy and projector put the words in a second file beside it
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// [default: by FILE's extension: .w2v, .txt or .vec, .bin, .npy, .tsv]
    #[arg(long, value_parser = PossibleValuesParser::new(FORMATS).try_map(|name| name.parse::<Format>()))]
    format: Option<Format>,
    /// Write the output (context) vectors in place of the word vectors
    #[arg(long)]
    output_vectors: bool,
    /// Write only the N commonest words
    #[arg(long, value_name = "N")]
    top_words: Option<NonZeroUsize>,
    /// Write _ for the white space in a word that the format cannot hold, where otherwise that is an error
    #[arg(long)]
    replace_spaces: bool,
}

pub fn run(args: Args, globals: &Globals) -> Result<(), Failure> {
    let format = args.format.or_else(|| format_of(&args.output)).ok_or_else(|| {
        Failure::usage(format!(
            "the name {} tells no format; give --format with one of {}",
            args.output.display(),
            FORMATS.join(", ")
        ))
    })?;
    let top_words = args.top_words.map(usize::from);
    let options = ExportOptions::new(format)
        .output_vectors(args.output_vectors)
        .top_words(top_words)
        .replace_spaces(args.replace_spaces);
    let files: Vec<_> = [args.output.clone()].into_iter().chain(options.words_path(&args.output)).collect();
    files.iter().try_for_each(|file| check_output(file, [&args.model.path]))?;

    let model = args.model.open()?;
    model.export(&args.output, &options)?;
    let words = model.len().min(top_words.unwrap_or(usize::MAX));
    let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
    if args.output == Path::new("-") || args.output == Path::new("/dev/stdout") {
        // Standard output holds the vectors, and must hold nothing else.
    } else if globals.json {
        print_json(
            &json!({"files": files, "format": format.to_string(), "words": words, "dim": model.dim()}),
        )?;
    } else {
        globals.note(format_args!(
            "wrote {words} words × {} as {format} to {}",
            model.dim(),
            files.join(" and ")
        ));
    }
    Ok(())
}

fn format_of(path: &Path) -> Option<Format> {
    match extension(path).as_str() {
        "w2v" => Some(Format::W2v),
        "txt" | "vec" => Some(Format::Word2vecText),
        "bin" => Some(Format::Word2vecBinary),
        "npy" => Some(Format::Npy),
        "tsv" => Some(Format::Projector),
        "gz" | "bz2" | "xz" | "zst" => format_of(&path.with_extension(""))
            .filter(|format| matches!(format, Format::Word2vecText | Format::Word2vecBinary)),
        _ => None,
    }
}
