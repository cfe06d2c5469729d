//! Examples made ready to train on: their labels checked, weighted and numbered, and a share held out.

use std::str::FromStr;

use hashbrown::{HashMap, HashSet};

use super::examples::Examples;
use crate::corpus::Tokenizer;
use crate::corpus::label::{normalized, whole_number};
use crate::corpus::text::Text;
use crate::error::{Error, Result};
use crate::nn::Random;
use crate::options::parsed_value;

/// Fewer held-out examples than this would choose an epoch by chance.
const FEWEST_HELD_OUT: usize = 10;

/// How much each label's examples count. It parses from `none`, `balanced`, or a list such as `spam=5,urgent=2`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum ClassWeights {
    /// Every example counts the same.
    #[default]
    None,
    /// Every label counts the same, however few examples it has.
    Balanced,
    /// These labels have these weights, and the others have 1.
    Given(Vec<(String, f32)>),
}

impl FromStr for ClassWeights {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let weight = |part: &str| {
            let (label, weight) = part.rsplit_once('=')?;
            Some((label.trim().into(), weight.trim().parse().ok()?))
        };
        match text {
            "none" => Some(Self::None),
            "balanced" => Some(Self::Balanced),
            _ => text.split(',').map(weight).collect::<Option<_>>().map(Self::Given),
        }
        .ok_or_else(|| {
            Error::setting(format!(
                "{text:?} is no class weights; use balanced, or a list such as spam=5,urgent=2"
            ))
        })
    }
}

parsed_value!(ClassWeights, "WEIGHTS", |_| None);

/// A text and its label's number. A held-out label that training lacks has none.
pub(super) type Labelled<'a> = (&'a Text, Option<u32>);

pub(super) struct Dataset<'a> {
    /// Sorted.
    pub labels: Vec<String>,
    pub training: Vec<Labelled<'a>>,
    pub held_out: Vec<Labelled<'a>>,
    pub warnings: Vec<String>,
}

impl<'a> Dataset<'a> {
    /// At first, every example is for training.
    pub fn new(examples: &'a Examples) -> Result<Self> {
        let warnings = check_labels(examples)?;
        let mut labels = examples.names.clone();
        labels.sort();
        let training = numbered(examples, &examples.match_labels(&labels).0);
        Ok(Self { labels, training, held_out: Vec::new(), warnings })
    }

    pub fn hold_out(&mut self, examples: &'a Examples) -> Result<()> {
        let (places, warning) = examples.match_labels(&self.labels);
        if !examples.is_empty() && places.iter().all(Option::is_none) {
            let fault = "no held-out example has a label that training has; check the columns of --holdout";
            return Err(Error::input(examples.at(0, fault)));
        }
        self.held_out = numbered(examples, &places);
        self.warnings.extend(examples.warnings.iter().cloned().chain(warning));
        Ok(())
    }

    /// Holds out a share of each label's examples, but never its last.
    pub fn split(&mut self, share: f64, random: &mut Random) {
        let all = self.training.len();
        if share * (all as f64) < FEWEST_HELD_OUT as f64 {
            self.warnings.extend((share > 0.0).then(|| {
                format!("{all} examples are too few to hold any out, so all are trained on, for every epoch; more would help")
            }));
            return;
        }
        let mut examples = std::mem::take(&mut self.training);
        random.shuffle(&mut examples);
        examples.sort_by_key(|&(_, label)| label);
        let mut seen = 0;
        for group in examples.chunk_by(|a, b| a.1 == b.1) {
            // Rounding the running total lets small labels make up the share between them.
            let before = (share * seen as f64).round() as usize;
            seen += group.len();
            let (held_out, training) =
                group.split_at(((share * seen as f64).round() as usize - before).min(group.len() - 1));
            self.held_out.extend(held_out);
            self.training.extend(training);
        }
    }

    /// Each label's weight, scaled so that the mean training example has 1.
    pub fn class_weights(&self, wanted: &ClassWeights) -> Result<Vec<f32>> {
        let mut counts = vec![0.0; self.labels.len()];
        self.training.iter().filter_map(|&(_, label)| label).for_each(|label| counts[label as usize] += 1.0);
        let mut weights = vec![1.0f64; counts.len()];
        match wanted {
            ClassWeights::None => {}
            ClassWeights::Balanced => weights = counts.iter().map(|count| 1.0 / count).collect(),
            ClassWeights::Given(given) => {
                for (label, weight) in given {
                    let Ok(place) = self.labels.binary_search(&normalized(label)) else {
                        let labels = &self.labels[..self.labels.len().min(20)];
                        return Err(Error::setting(format!(
                            "--class-weights names {label:?}, which no example has; the labels include {labels:?}"
                        )));
                    };
                    if !(*weight > 0.0 && weight.is_finite()) {
                        return Err(Error::setting(format!(
                            "--class-weights gives {label:?} {weight}; use a number above 0"
                        )));
                    }
                    weights[place] = f64::from(*weight);
                }
            }
        }
        let total: f64 = weights.iter().zip(&counts).map(|(weight, count)| weight * count).sum();
        Ok(weights.iter().map(|weight| (weight * self.training.len() as f64 / total) as f32).collect())
    }
}

fn numbered<'a>(examples: &'a Examples, places: &[Option<u32>]) -> Vec<Labelled<'a>> {
    examples.texts.iter().zip(&examples.labels).map(|(text, &label)| (text, places[label as usize])).collect()
}

/// Refuses labels that nothing can be learned from, and returns warnings about those that look like mistakes.
fn check_labels(examples: &Examples) -> Result<Vec<String>> {
    let (names, all) = (&examples.names, examples.len());
    match &names[..] {
        [] => return Err(Error::input("there are no examples; add some with at least two labels")),
        [only] => {
            let message = format!(
                "the last of {all} examples, and all have the one label {only:?}; a classifier needs two or more"
            );
            return Err(Error::input(examples.at(all - 1, message)));
        }
        _ => {}
    }
    let mut counts = vec![0usize; names.len()];
    examples.labels.iter().for_each(|&label| counts[label as usize] += 1);
    let single = counts.iter().filter(|&&count| count == 1).count();
    let mut warnings = examples.warnings.clone();
    if all >= 10 && 2 * single > all {
        let distinct = examples.texts.iter().collect::<HashSet<_>>().len();
        if 3 * distinct <= all {
            return Err(Error::input(examples.at(
                0,
                format!("{all} examples have {} labels but only {distinct} texts, so the columns seem to be swapped; give --label-column 2 --text-column 1, or the columns' names", names.len()),
            )));
        }
        warnings.push(format!(
            "{single} of the {} labels have one example each; check that the right column holds the labels",
            names.len()
        ));
    }
    let (mut alike, key) = (HashMap::new(), |name: &str| {
        Tokenizer::Unicode.normalize(whole_number(name).unwrap_or(name)).into_owned()
    });
    if let Some((first, second)) = names.iter().find_map(|name| Some((alike.insert(key(name), name)?, name)))
    {
        warnings
            .push(format!("{first:?} and {second:?} count as two labels; if they are one, spell them alike"));
    }
    Ok(warnings)
}
