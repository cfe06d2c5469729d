//! The number of epochs, the subsampling and the decay that suit a corpus's size.
//!
//! The usual defaults give each word of a large corpus about 700 steps. A small corpus gets as many epochs as give its
//! words the same. Short documents get a higher rate and more epochs, since each has few steps of its own.

use super::settings::Settings;
use crate::base::flags::{DECAY, EPOCHS, LR, SAMPLE};
use crate::text::vocab::sampler::keep_thresholds;

const STEPS_PER_WORD: f64 = 700.0;

/// Even a handful of words needs the first of these numbers of steps. Past the second, more epochs gain little.
const STEPS: (f64, f64) = (200_000.0, 25_000_000.0);

const USUAL_EPOCHS: f64 = 5.0;

const MOST_EPOCHS: u32 = 100;

/// For plain skip-gram over many epochs. At its usual, weak decay it would learn the little text by heart.
const RATE_AND_DECAY: (f64, f64) = (0.05, 2.0);

/// Rarer words do not count toward the vocabulary's size, so that a low `--min-count` does not lengthen the run.
const COMMON_ENOUGH: u64 = 5;

/// The values of `--sample` that are tried after the default. The last keeps every token.
const SAMPLES: [f64; 4] = [1e-3, 1e-2, 1e-1, 0.0];

/// The least that the rates of a document's steps must add up to. At a sixth of this, its neighbours are no better than random.
const RATES_PER_DOCUMENT: f64 = 12.0;

const HIGHEST_DOCUMENT_RATE: f64 = 0.1;

/// Raises the adjustable settings as far as the words need, and returns those that changed, as flags.
///
/// Subsampling follows the `corpus_counts`. The epochs follow `all_counts`, which include those of `--init`, since many
/// epochs on a little text would pull apart what a larger corpus has taught. Imported vectors have no such counts.
/// `documents` is their number, in a run that starts from no model.
pub(crate) fn adjust(
    settings: &mut Settings,
    corpus_counts: &[u64],
    all_counts: Option<&[u64]>,
    documents: Option<usize>,
) -> Vec<String> {
    let mut chosen = Vec::new();
    let counts = &Vec::from_iter(corpus_counts.iter().copied().filter(|&count| count > 0));
    let is_short = epochs_needed(counts, settings.sample) > USUAL_EPOCHS;
    if settings.adjustable.sample && is_short && !spares_most_words(counts, settings.sample) {
        let sample = SAMPLES.into_iter().find(|&sample| spares_most_words(counts, sample));
        settings.sample = sample.unwrap_or(0.0);
        settings.sample_is_chosen = true;
        chosen.push(SAMPLE.to(settings.sample));
    }

    let needed = all_counts.map_or(0.0, |counts| epochs_needed(counts, settings.sample));
    let rounded = |epochs: f64| 5 * (epochs.min(MOST_EPOCHS.into()) / 5.0).round() as u32;
    let mut epochs = rounded(needed);
    if let Some(documents) = documents {
        let steps = kept_tokens(counts, settings.sample) / documents as f64;
        let rate = RATES_PER_DOCUMENT / (steps * f64::from(settings.epochs));
        let rate = (100.0 * rate.min(HIGHEST_DOCUMENT_RATE)).floor() / 100.0;
        // Skip-gram's word vectors suffer at such a rate.
        if settings.adjustable.rate && !settings.train_words && rate > settings.lr {
            settings.lr = rate;
            chosen.push(LR.to(rate));
        }
        epochs = epochs.max(rounded(RATES_PER_DOCUMENT / (steps * settings.lr)));
    }
    if settings.adjustable.epochs && epochs > settings.epochs {
        if settings.adjustable.rate && settings.is_plain_skipgram {
            (settings.lr, settings.decay) = RATE_AND_DECAY;
            chosen.extend([LR.to(settings.lr), DECAY.to(settings.decay)]);
        }
        settings.epochs = epochs;
        chosen.push(EPOCHS.to(epochs));
    }
    chosen
}

fn epochs_needed(counts: &[u64], sample: f64) -> f64 {
    let words = counts.iter().filter(|&&count| count >= COMMON_ENOUGH).count();
    (STEPS_PER_WORD * words as f64).clamp(STEPS.0, STEPS.1) / kept_tokens(counts, sample)
}

/// How many tokens an epoch is expected to keep.
fn kept_tokens(counts: &[u64], sample: f64) -> f64 {
    let kept = |(&count, keep): (&u64, u32)| count as f64 * f64::from(keep) / f64::from(u32::MAX);
    counts.iter().zip(keep_thresholds(counts, sample)).map(kept).sum()
}

/// Subsampling is meant for the commonest words. In a small vocabulary, the usual threshold thins out all of them.
fn spares_most_words(counts: &[u64], sample: f64) -> bool {
    let spared = keep_thresholds(counts, sample).into_iter().filter(|&keep| keep == u32::MAX);
    2 * spared.count() >= counts.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Trainer;
    use crate::train::setup::settings::Architecture;

    fn chosen(trainer: Trainer, counts: &[u64]) -> String {
        adjust(&mut trainer.word_settings().unwrap(), counts, Some(counts), None).join(" ")
    }

    /// The counts of a text of about so many tokens that follows Zipf's law.
    fn zipf(tokens: u64) -> Vec<u64> {
        (1..).map(|rank| tokens / 10 / rank).take_while(|&count| count >= 5).collect()
    }

    #[test]
    fn only_what_is_not_given_follows_the_size_of_the_corpus() {
        assert_eq!(chosen(Trainer::new(), &zipf(17_000_000)), "");
        assert_eq!(chosen(Trainer::new(), &[120; 40]), "--sample 0.01 --lr 0.05 --decay 2 --epochs 40");
        assert_eq!(chosen(Trainer::new().epochs(3), &[120; 40]), "--sample 0.01");
        assert_eq!(chosen(Trainer::new().sample(1e-4).lr(0.1), &[120; 40]), "--epochs 100");
        // Few words in a long text get enough steps as it is.
        assert_eq!(chosen(Trainer::new(), &[1_000_000; 40]), "");
    }

    #[test]
    fn only_short_documents_get_a_higher_rate_and_more_epochs() {
        let counts = zipf(17_000_000);
        let chosen = |trainer: Trainer, documents| {
            let mut settings = trainer.document_settings(Architecture::Dbow).unwrap();
            adjust(&mut settings, &counts, Some(&counts), Some(documents)).join(" ")
        };
        assert_eq!(chosen(Trainer::new(), 100_000), "");
        assert!(chosen(Trainer::new(), 5_000_000).starts_with("--lr 0.1 --epochs "));
        assert_eq!(chosen(Trainer::new().lr(0.025), 5_000_000), "--epochs 100");
        assert_eq!(chosen(Trainer::new().lr(0.025).epochs(20), 5_000_000), "");
    }

    #[test]
    fn a_token_that_fills_a_small_corpus_is_still_subsampled() {
        let counts = [&[1_000_000], &zipf(100_000)[..]].concat();
        assert!(!chosen(Trainer::new(), &counts).contains("--sample"));
    }
}
