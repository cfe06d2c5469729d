//! `w2v classify train` and `w2v match train`.

use std::path::{Path, PathBuf};

use indicatif::ProgressStyle;

use super::failure::Outcome;
use super::flags::{Flags, Globals, briefly};
use super::print::{print_json, warn};
use super::progress::Progress;
use super::words::model;
use crate::frontends::jobs::networks::{
    ClassifierJob, MatcherJob, NetworkFiles, NetworkInputs, NetworkJob, warm_up,
};
use crate::frontends::jobs::saving::save_trained;

pub const EXAMPLES_HELP: &str = "`label TAB text` lines, fastText's `__label__x text` lines, or CSV, TSV, JSON Lines or Parquet with named columns";

pub const PAIRS_HELP: &str = "`query TAB document` lines, with or without `TAB 0|1`, or CSV, TSV, JSON Lines or Parquet with named columns";

#[derive(clap::Args)]
#[command(mut_arg("output", |arg| arg.required(true)))]
#[command(mut_args(briefly(
    "output vectors encoder multi-label subwords epochs max-size holdout text-column label-column"
)))]
#[command(after_help = "Examples:
  w2v classify train reviews.tsv -o reviews.w2v
  w2v classify train tickets.csv --text-column body --label-column team -o teams.w2v")]
pub struct ClassifierArgs {
    #[arg(help = EXAMPLES_HELP)]
    file: PathBuf,
    #[command(flatten)]
    job: Flags<ClassifierJob>,
}

pub fn classifier(args: ClassifierArgs, globals: &Globals) -> Outcome {
    let score = args.job.score_name();
    let (classifier, output) = train(args.job.0, &args.file, globals)?;
    let Some(report) = classifier.report() else { return Ok(()) };
    let best = report.history.best_epoch;
    globals.note(match report.history.epochs[best - 1].validation {
        Some(held_out) => {
            format!("saved epoch {best}, with held-out {score} {:.4}, as {output}", held_out.score)
        }
        None => format!("saved {output}"),
    });
    Ok(if globals.format.json { print_json(report) } else { Ok(()) }?)
}

#[derive(clap::Args)]
#[command(mut_arg("output", |arg| arg.required(true)))]
#[command(mut_args(briefly(
    "output vectors tower dim epochs holdout query-column document-column relevance-column"
)))]
#[command(after_help = "Examples:
  w2v match train faq.tsv -o faq.w2v
  w2v match train faq.csv --query-column question --document-column answer -o faq.w2v")]
pub struct MatcherArgs {
    #[arg(help = PAIRS_HELP)]
    file: PathBuf,
    #[command(flatten)]
    job: Flags<MatcherJob>,
}

pub fn matcher(args: MatcherArgs, globals: &Globals) -> Outcome {
    let (matcher, output) = train(args.job.0, &args.file, globals)?;
    let Some(report) = matcher.report() else { return Ok(()) };
    if let Some(of) = &report.held_out {
        of.warnings.iter().for_each(|warning| warn(format_args!("held out: {warning}")));
        globals.note(format_args!(
            "held-out MRR: towers {:.4}, BM25 {:.4}, blend {:.4} with the towers' share at {}",
            of.towers.mrr, of.bm25.mrr, of.blend.mrr, of.blend_weight
        ));
    }
    globals.note(format_args!("saved epoch {} as {output}", report.history.best_epoch));
    Ok(if globals.format.json { print_json(report) } else { Ok(()) }?)
}

/// Checks, reads, trains and saves. Gives the model and the name of its file.
fn train<J: NetworkJob>(mut job: J, file: &PathBuf, globals: &Globals) -> Outcome<(J::Model, String)> {
    job.configure(&globals.general)?;
    job.check_paths(std::slice::from_ref(file))?;
    let _gpu = warm_up(&globals.general)?;
    let NetworkFiles { output, vectors, holdout, opening, .. } = job.files().clone();
    let output = output.unwrap_or_default();
    let inputs = NetworkInputs {
        training: job.read(file)?,
        holdout: holdout.map(|path| job.read(&path)).transpose()?,
        vectors: vectors.as_deref().map(|path: &Path| model::open(&opening, path)).transpose()?,
    };
    let (progress, watcher) = Progress::start(globals, ProgressStyle::default_bar(), None);
    let model = job.train(inputs, watcher)?;
    drop(progress);
    save_trained(&model, &output)?;
    Ok((model, output.display().to_string()))
}
