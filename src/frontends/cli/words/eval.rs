//! `w2v eval`.

use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use crate::{Analogies, AnalogyScore, Method, PairScore, SearchOptions, WordPairs};
use serde_json::{Value, json};

use super::model;
use super::model::MODEL_HELP;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Flags, Globals};
use crate::frontends::cli::print::{OutputTable, print_json, warn};
use crate::frontends::jobs::paths::check_stdin_once;

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("sets").args(["analogies", "pairs"]).required(true).multiple(true),
    after_help = "Example:\n  w2v eval old.w2v new.w2v --analogies questions-words.txt --pairs wordsim353.tsv"
)]
pub struct EvalArgs {
    #[arg(value_name = "MODEL", required = true, help = format!("{MODEL_HELP}. Several are shown side by side"))]
    models: Vec<PathBuf>,
    /// Lines such as `man king woman queen`, under `: section` lines (may be repeated)
    #[arg(long, value_name = "FILE")]
    analogies: Vec<PathBuf>,
    /// Lines such as `tiger cat 7.35` (may be repeated)
    #[arg(long, value_name = "FILE")]
    pairs: Vec<PathBuf>,
    /// Ask and answer analogies among the N commonest words, or the first N of a model without counts
    #[arg(long, value_name = "N", default_value = "30000")]
    top_words: NonZeroUsize,
    /// How analogies are answered: add (3CosAdd) or mul (3CosMul)
    #[arg(long, default_value_t)]
    method: Method,
    #[command(flatten)]
    reading: Flags<crate::OpenOptions>,
    #[command(flatten)]
    dialect: Flags<crate::text::Dialect>,
}

/// One model's scores, in the order of the files.
struct ModelScores {
    analogies: Vec<AnalogyScore>,
    pairs: Vec<PairScore>,
}

pub fn run(args: EvalArgs, globals: &Globals) -> Outcome {
    check_stdin_once(args.models.iter().chain(&args.analogies).chain(&args.pairs))?;
    // The sets are small, so a fault in one shows before a model is loaded.
    let decoding = args.reading.decoding;
    let analogies: Vec<_> = args
        .analogies
        .iter()
        .map(|path| Analogies::open_with(path, decoding, &args.dialect))
        .collect::<Result<_, _>>()?;
    let pairs: Vec<_> = args
        .pairs
        .iter()
        .map(|path| WordPairs::open_with(path, decoding, &args.dialect))
        .collect::<Result<_, _>>()?;
    pairs.iter().flat_map(WordPairs::warnings).for_each(warn);
    let options = SearchOptions::new()
        .top_words(args.top_words.get())
        .method(args.method)
        .device(globals.general.device);

    let mut all = Vec::new();
    for path in &args.models {
        let model = model::open(&args.reading, path)?;
        model.verify()?;
        let scores = ModelScores {
            analogies: analogies
                .iter()
                .map(|set| set.evaluate(&model, &options))
                .collect::<Result<_, _>>()?,
            pairs: pairs.iter().map(|set| set.evaluate(&model)).collect(),
        };
        let accuracies = scores.analogies.iter().map(AnalogyScore::accuracy).zip(&args.analogies);
        let correlations = scores.pairs.iter().map(|score| score.spearman).zip(&args.pairs);
        for (_, file) in accuracies.chain(correlations).filter(|score| score.0.is_none()) {
            warn(format_args!(
                "{} knows too few of the words in {} to get a score",
                path.display(),
                file.display()
            ));
        }
        all.push(scores);
    }
    Ok(if globals.format.json {
        print_json(&to_json(&args, &all))
    } else {
        print_table(&args, &all, globals)
    }?)
}

fn to_json(args: &EvalArgs, all: &[ModelScores]) -> Value {
    let (mut analogies, mut pairs) = (Vec::new(), Vec::new());
    for (model, scores) in args.models.iter().zip(all) {
        let model = model.to_string_lossy();
        for (file, score) in args.analogies.iter().zip(&scores.analogies) {
            let section = |(name, score): &(String, AnalogyScore)| {
                json!({
                    "section": name, "accuracy": score.accuracy(), "correct": score.correct,
                    "answered": score.answered, "skipped": score.skipped,
                })
            };
            analogies.push(json!({
                "model": model, "file": file.to_string_lossy(), "accuracy": score.accuracy(),
                "correct": score.correct, "answered": score.answered, "skipped": score.skipped,
                "coverage": coverage(score.answered, score.skipped),
                "sections": Vec::from_iter(score.sections.iter().map(section)),
            }));
        }
        for (file, score) in args.pairs.iter().zip(&scores.pairs) {
            pairs.push(json!({
                "model": model, "file": file.to_string_lossy(), "spearman": score.spearman,
                "pearson": score.pearson, "answered": score.answered, "skipped": score.skipped,
                "coverage": coverage(score.answered, score.skipped),
            }));
        }
    }
    json!({"analogies": analogies, "pairs": pairs})
}

/// A row is a file, a part of it, its size, and each model's score and coverage.
fn print_table(args: &EvalArgs, all: &[ModelScores], globals: &Globals) -> io::Result<()> {
    let mut table = OutputTable::new(globals.format);
    let titles = args.models.iter().flat_map(|model| [short(model, &args.models), "coverage".into()]);
    table.header(["file", "part", "items"].map(String::from).into_iter().chain(titles))?;
    let mut row = |file: &str, part: &str, results: Vec<(Option<f64>, usize, usize)>| {
        let figure = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.4}"));
        let figures = results
            .iter()
            .flat_map(|&(score, answered, skipped)| [figure(score), figure(coverage(answered, skipped))]);
        table.row(
            [file.into(), part.into(), (results[0].1 + results[0].2).to_string()].into_iter().chain(figures),
        )
    };

    for (set, file) in args.analogies.iter().enumerate() {
        let file = short(file, &args.analogies);
        let result = |score: &AnalogyScore| (score.accuracy(), score.answered, score.skipped);
        for (section, (name, _)) in all[0].analogies[set].sections.iter().enumerate() {
            row(
                &file,
                name,
                all.iter().map(|scores| result(&scores.analogies[set].sections[section].1)).collect(),
            )?;
        }
        row(&file, "total", all.iter().map(|scores| result(&scores.analogies[set])).collect())?;
    }
    for (set, file) in args.pairs.iter().enumerate() {
        let file = short(file, &args.pairs);
        let scores = all.iter().map(|scores| &scores.pairs[set]);
        row(
            &file,
            "spearman",
            scores.clone().map(|score| (score.spearman, score.answered, score.skipped)).collect(),
        )?;
        row(&file, "pearson", scores.map(|score| (score.pearson, score.answered, score.skipped)).collect())?;
    }
    table.flush()
}

fn coverage(answered: usize, skipped: usize) -> Option<f64> {
    (answered + skipped > 0).then(|| answered as f64 / (answered + skipped) as f64)
}

/// The file's name without its folder, unless another of the files has the same name.
fn short(path: &Path, among: &[PathBuf]) -> String {
    let unique = among.iter().filter(|other| other.file_name() == path.file_name()).count() == 1;
    path.file_name().filter(|_| unique).unwrap_or(path.as_os_str()).to_string_lossy().into()
}
