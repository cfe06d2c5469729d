//! Examples made ready to train on: their labels checked, weighted and numbered, and a share held out.

use std::str::FromStr;

use hashbrown::{HashMap, HashSet};

use super::examples::{Examples, SEPARATORS};
use crate::base::error::{Error, Result};
use crate::base::flags::{CLASS_WEIGHTS, LABEL_COLUMN, LABEL_SEPARATOR, MULTI_LABEL, TEXT_COLUMN};
use crate::base::options::parsed_value;
use crate::engines::nn::Random;
use crate::text::Tokenizer;
use crate::text::table::label::{normalized, whole_number};
use crate::text::tokenizer::text::Text;

/// Fewer held-out examples than this would choose an epoch by chance.
const FEWEST_HELD_OUT: usize = 10;

/// A scale of grades, such as 0 to 5 stars in halves, has no more labels than this.
const MOST_GRADES: usize = 11;

/// A label with fewer examples is taken for a stray, and not for a rare label that training must serve.
const FEWEST_OF_RARE: usize = 5;

/// How much each label's examples count. It parses from `none`, `balanced`, or a list such as `spam=5,urgent=2`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum ClassWeights {
    /// Every example counts the same.
    #[default]
    None,
    /// Every label counts the same, however few examples it has.
    Balanced,
    /// A weight for each of some labels. Any other label has the weight 1.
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

/// A text and its labels' numbers.
pub(crate) type Labelled<'a> = (&'a Text, Vec<u32>);

pub(crate) struct ExampleSplit<'a> {
    /// The labels, sorted.
    pub labels: Vec<String>,
    pub training: Vec<Labelled<'a>>,
    /// Without the labels that training lacks.
    pub held_out: Vec<Labelled<'a>>,
    /// How many of those there were. Each counts as missed.
    pub unseen_labels: usize,
    pub warnings: Vec<String>,
}

impl<'a> ExampleSplit<'a> {
    /// At first, every example is for training.
    pub fn new(examples: &'a Examples, is_multi_label: bool) -> Result<Self> {
        let warnings = check_labels(examples, is_multi_label)?;
        let mut labels = examples.names.clone();
        labels.sort();
        let training = numbered(examples, &examples.match_labels(&labels)?.0);
        Ok(Self { labels, training, held_out: Vec::new(), unseen_labels: 0, warnings })
    }

    pub fn hold_out(&mut self, examples: &'a Examples) -> Result<()> {
        let (places, warning) = examples.match_labels(&self.labels)?;
        self.held_out = numbered(examples, &places);
        self.unseen_labels =
            examples.labels.all().iter().filter(|&&label| places[label as usize].is_none()).count();
        self.warnings.extend(examples.warnings.iter().cloned().chain(warning));
        Ok(())
    }

    /// Holds out a share of each label's examples, but never its last. An example goes by its rarest label.
    pub fn split(&mut self, share: f64, random: &mut Random) {
        let all = self.training.len();
        if share * (all as f64) < FEWEST_HELD_OUT as f64 {
            self.warnings.extend((share > 0.0).then(|| {
                format!("{all} examples are too few to hold any out, so all are trained on, for every epoch; more would help")
            }));
            return;
        }
        let counts = self.counts();
        let rarest =
            |example: &Labelled| example.1.iter().copied().min_by_key(|&label| counts[label as usize]);
        let mut examples = std::mem::take(&mut self.training);
        random.shuffle(&mut examples);
        examples.sort_by_key(rarest);
        let mut seen = 0;
        for group in examples.chunk_by(|a, b| rarest(a) == rarest(b)) {
            // Rounding the running total lets small labels make up the share between them.
            let before = (share * seen as f64).round() as usize;
            seen += group.len();
            let (held_out, training) =
                group.split_at(((share * seen as f64).round() as usize - before).min(group.len() - 1));
            self.held_out.extend_from_slice(held_out);
            self.training.extend_from_slice(training);
        }
    }

    /// Makes a text an example of each of its labels, for a classifier that gives one.
    pub fn one_label_each(&mut self) {
        for examples in [&mut self.training, &mut self.held_out] {
            *examples = examples
                .iter()
                .flat_map(|(text, labels)| labels.iter().map(|&label| (*text, vec![label])))
                .collect();
        }
    }

    /// How many training examples have each label.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.labels.len()];
        self.training.iter().flat_map(|(_, labels)| labels).for_each(|&label| counts[label as usize] += 1);
        counts
    }

    /// The rarest label, if it is so rare that ignoring it would cost little accuracy: the commonest has 20 times its
    /// examples, or four fifths of all.
    pub fn rare_label(&self) -> Option<&str> {
        let counts = self.counts();
        let most = *counts.iter().max()?;
        let candidates =
            counts.iter().zip(&self.labels).filter(|(count, _)| (FEWEST_OF_RARE..most).contains(count));
        let (&fewest, label) = candidates.min()?;
        (most >= 20 * fewest || 5 * most >= 4 * self.training.len()).then_some(label)
    }

    /// Each label's weight, scaled so that the mean training example has 1.
    pub fn class_weights(&self, wanted: &ClassWeights) -> Result<Vec<f32>> {
        let counts: Vec<f64> = self.counts().into_iter().map(|count| count.max(1) as f64).collect();
        let mut weights = vec![1.0f64; counts.len()];
        match wanted {
            ClassWeights::None => {}
            ClassWeights::Balanced => weights = counts.iter().map(|count| 1.0 / count).collect(),
            ClassWeights::Given(given) => {
                for (label, weight) in given {
                    let Ok(place) = self.labels.binary_search(&normalized(label)) else {
                        let labels = &self.labels[..self.labels.len().min(20)];
                        return Err(Error::setting(format!(
                            "{CLASS_WEIGHTS} names {label:?}, which no example has; the labels include {labels:?}"
                        )));
                    };
                    if !(*weight > 0.0 && weight.is_finite()) {
                        return Err(Error::setting(format!(
                            "{CLASS_WEIGHTS} gives {label:?} {weight}; use a number above 0"
                        )));
                    }
                    weights[place] = f64::from(*weight);
                }
            }
        }
        let total: f64 = weights.iter().zip(&counts).map(|(weight, count)| weight * count).sum();
        let all: f64 = counts.iter().sum();
        Ok(weights.iter().map(|weight| (weight * all / total) as f32).collect())
    }
}

fn numbered<'a>(examples: &'a Examples, places: &[Option<u32>]) -> Vec<Labelled<'a>> {
    let known = |labels: &[u32]| labels.iter().filter_map(|&label| places[label as usize]).collect();
    examples.texts.iter().zip(examples.labels.iter().map(known)).collect()
}

/// Refuses labels that nothing can be learned from, and returns warnings about those that look like mistakes.
fn check_labels(examples: &Examples, is_multi_label: bool) -> Result<Vec<String>> {
    let names = &examples.names;
    let all = examples.len();
    let first_with = |is_it: &dyn Fn(&[u32]) -> bool| examples.labels.iter().position(is_it);
    let unlabelled = first_with(&|labels| labels.is_empty());
    if let Some(example) = unlabelled.filter(|_| !is_multi_label || names.is_empty()) {
        let fault = format!(
            "the label is empty; give one, or remove the example. Only {MULTI_LABEL} takes a text with none"
        );
        return Err(Error::input(examples.at(example, fault)));
    }
    match &names[..] {
        [] => return Err(Error::input("there are no examples; add some with at least two labels")),
        [only] if unlabelled.is_none() => {
            let message = format!(
                "the last of {all} examples, and all have the one label {only:?}; a classifier needs two or more"
            );
            return Err(Error::input(examples.at(all - 1, message)));
        }
        _ => {}
    }
    check_not_measurements(examples)?;
    let mut counts = vec![0usize; names.len()];
    examples.labels.all().iter().for_each(|&label| counts[label as usize] += 1);
    let single = counts.iter().filter(|&&count| count == 1).count();
    let mut warnings = examples.warnings.clone();
    if all >= 10 && 2 * single > all {
        let distinct = examples.texts.iter().collect::<HashSet<_>>().len();
        if 3 * distinct <= all {
            return Err(Error::input(examples.at(
                0,
                format!("{all} examples have {} labels but only {distinct} texts, so the columns seem to be swapped; \
                     give {} {}, or the columns' names", names.len(), LABEL_COLUMN.to(2), TEXT_COLUMN.to(1)),
            )));
        }
        warnings.push(format!(
            "{single} of the {} labels have one example each; check that the right column holds the labels",
            names.len()
        ));
    }
    check_not_lists(examples, is_multi_label)?;
    if let Some(example) = first_with(&|labels| labels.len() > 1).filter(|_| !is_multi_label) {
        let advice = format!(
            "a text with several labels is an example of each; to predict several for a text, give {}",
            MULTI_LABEL.on()
        );
        warnings.push(examples.at(example, advice));
    }
    let mut alike = HashMap::new();
    let key = |name: &str| Tokenizer::Unicode.normalize(whole_number(name).unwrap_or(name)).into_owned();
    if let Some((first, second)) = names.iter().find_map(|name| Some((alike.insert(key(name), name)?, name)))
    {
        warnings
            .push(format!("{first:?} and {second:?} count as two labels; if they are one, spell them alike"));
    }
    Ok(warnings)
}

/// Refuses numbers with fractions that seldom recur, which are values to regress on and no classes.
fn check_not_measurements(examples: &Examples) -> Result<()> {
    let names = &examples.names;
    let numbers: Option<Vec<f64>> = names.iter().map(|name| name.parse().ok()).collect();
    let has_fractions = numbers.is_some_and(|numbers| numbers.iter().any(|number| number.fract() != 0.0));
    if has_fractions && names.len() > MOST_GRADES && 4 * names.len() > examples.len() {
        return Err(Error::input(examples.at(0, format!(
            "{} examples have {} different numbers as labels, such as {}, so these are continuous values and no classes; \
             round them to a few classes, or if each is a class, name it with a letter too, as c{2}",
            examples.len(),
            names.len(),
            names[0]
        ))));
    }
    Ok(())
}

/// Refuses a label that seems to be a list: one of its parts is a label too, or comes first in one label and later in another.
fn check_not_lists(examples: &Examples, is_multi_label: bool) -> Result<()> {
    if examples.has_whole_labels {
        return Ok(());
    }
    let names = || examples.names.iter().map(|name| name.trim_matches(['[', ']']));
    let alone: HashSet<_> = names().collect();
    for mark in SEPARATORS.into_iter().chain(is_multi_label.then_some(' ')) {
        let first_parts: HashSet<_> =
            names().filter_map(|name| Some(name.split_once(mark)?.0.trim())).collect();
        let is_list = |name: &str| {
            let mut parts = name.split(mark).map(str::trim);
            match mark {
                // Many labels have a word that is a label too.
                ' ' => parts.all(|part| alone.contains(part)),
                _ => parts
                    .enumerate()
                    .any(|(at, part)| alone.contains(part) || at > 0 && first_parts.contains(part)),
            }
        };
        let Some(list) = names().position(|name| name.contains(mark) && is_list(name)) else { continue };
        let to_cut = match (is_multi_label, mark) {
            (false, ',') => MULTI_LABEL.on(),
            (false, _) => format!("{} {}", MULTI_LABEL.on(), LABEL_SEPARATOR.to(format_args!("\"{mark}\""))),
            (true, _) => LABEL_SEPARATOR.to(format_args!("\"{mark}\"")),
        };
        let to_keep = if is_multi_label && mark != ',' { "," } else { "" };
        return Err(Error::input(examples.at(examples.first_with(list as u32), format!(
            "{:?} seems to list several labels; if a text can have several, give {to_cut}, or if this is one label, {}", examples.names[list], LABEL_SEPARATOR.to(format_args!("\"{to_keep}\""))))));
    }
    Ok(())
}
