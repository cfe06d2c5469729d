//! Fits each item's companions: a ridge regression of every item on the others in its examples, as EASE does
//! (Steck, 2019). Only a few weights of each item may be other than zero, so time and memory are linear.

use super::examples::Examples;
use crate::base::cancel::Cancel;
use crate::base::error::Result;
use crate::base::memory::check_memory;
use crate::base::threads;
use crate::models::companions::{Blends, Companions};
use crate::text::vocab::lists::Lists;

/// How many companions an item has.
const WIDTH: usize = 64;

/// An item's companions are those that it occurs with most, over this power of how often they occur at all.
const RARITY_POWER: f32 = 0.75;

/// The steps of conjugate gradients. More fit the examples better, and recommend no better.
const STEPS: usize = 3;

/// What a refresh starts from.
pub(super) struct Earlier<'a> {
    pub companions: &'a Companions,
    /// The counts of the old items, which have the first rows.
    pub counts: &'a [u64],
}

/// One weight of the matrix.
#[derive(Clone, Copy, Default)]
struct Entry {
    target: u32,
    /// The weight of the examples that have both items.
    together: f32,
    weight: f32,
    /// The penalty on the square of the weight's change.
    ridge: f32,
}

pub(super) fn fit(
    examples: &Examples,
    earlier: Option<&Earlier>,
    blends: Blends,
    cancel: &Cancel,
) -> Result<Companions> {
    let items = examples.items();
    let width = WIDTH.min(items);
    check_memory("the items' companions", (items * width * 4 * size_of::<Entry>()) as u128)?;
    let mut masses = vec![0.0; items];
    for (example, weight) in (0..).zip(&examples.weights) {
        examples.inputs.get(example).iter().for_each(|&row| masses[row as usize] += weight);
    }
    let mut lists = choose(examples, &masses, earlier, width, cancel)?;

    // Each target is a regression of its own, so the result does not depend on how they are shared out.
    let parts = threads::count() as u32;
    let solved = threads::map(0..parts, |part| {
        let mut starts = vec![0];
        let mut entries = Vec::new();
        for list in &lists {
            entries.extend(list.iter().filter(|entry| entry.target % parts == part));
            starts.push(entries.len());
        }
        System { examples, starts, entries }.solve(&masses, cancel)
    });
    for (part, weights) in (0..).zip(solved) {
        let entries = lists.iter_mut().flatten().filter(|entry| entry.target % parts == part);
        entries.zip(weights?).for_each(|(entry, weight)| entry.weight = weight);
    }
    for list in &mut lists {
        list.sort_unstable_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()).then(a.target.cmp(&b.target)));
    }
    Ok(Companions::new(
        blends,
        width,
        lists.iter().map(|list| list.iter().map(|entry| (entry.target, entry.weight))),
    ))
}

/// For each item, the entries that may be other than zero: its earlier ones, and the `width` strongest of the examples.
fn choose(
    examples: &Examples,
    masses: &[f32],
    earlier: Option<&Earlier>,
    width: usize,
    cancel: &Cancel,
) -> Result<Vec<Vec<Entry>>> {
    let items = masses.len();
    let ridge = examples.ridge();
    let rarities = Vec::from_iter(masses.iter().map(|mass| (mass + ridge).powf(-RARITY_POWER)));
    let uses = examples_of_items(examples);
    let old_items = earlier.map_or(0, |earlier| earlier.counts.len());
    let mass_of_an_event = masses.iter().sum::<f32>() / examples.events.max(1) as f32;
    let list_of = |item: usize, together: &mut [f32]| {
        let mut met = Vec::new();
        for &example in uses.get(item as u32) {
            let weight = examples.weights[example as usize];
            for &target in examples.targets().get(example) {
                if together[target as usize] == 0.0 {
                    met.push(target);
                }
                together[target as usize] += weight;
            }
        }
        together[item] = 0.0;
        let mut list = Vec::with_capacity(width);
        // The earlier events of both items hold their weight where it is.
        let earlier = earlier.filter(|_| item < old_items);
        let inertia = earlier.map_or(0.0, |earlier| mass_of_an_event * earlier.counts[item] as f32);
        let entry = |target: u32, together, weight| {
            let ridge = if (target as usize) < old_items { ridge + inertia } else { ridge };
            Entry { target, together, weight, ridge }
        };
        for (target, weight) in earlier.iter().flat_map(|earlier| earlier.companions.of(item as u32)) {
            list.push(entry(target, std::mem::take(&mut together[target as usize]), weight));
        }
        let key = |&target: &u32| {
            let together = std::mem::take(&mut together[target as usize]);
            // The bits of positive numbers rise with them.
            (together > 0.0).then(|| {
                (
                    u64::from(!(together * rarities[target as usize]).to_bits()) << 32 | u64::from(target),
                    together,
                )
            })
        };
        let mut keys = Vec::from_iter(met.iter().filter_map(key));
        if keys.len() > width {
            keys.select_nth_unstable_by_key(width, |key| key.0);
        }
        list.extend(keys.iter().take(width).map(|&(key, together)| entry(key as u32, together, 0.0)));
        list
    };
    // The commonest items come first, so each thread takes every so manyth.
    let parts = threads::count();
    let lists = threads::map(0..parts, |part| {
        let mut together = vec![0.0; items];
        let lists =
            (part..items).step_by(parts).map(|item| cancel.check().map(|()| list_of(item, &mut together)));
        lists.collect::<Result<Vec<_>>>()
    });
    let mut lists = lists.into_iter().collect::<Result<Vec<_>>>()?;
    Ok((0..items).map(|item| std::mem::take(&mut lists[item % parts][item / parts])).collect())
}

/// For each item, the examples that have it as an input.
fn examples_of_items(examples: &Examples) -> Lists {
    let mut starts = vec![0; examples.items() + 1];
    examples.inputs.items.iter().for_each(|&row| starts[row as usize + 1] += 1);
    (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
    let mut next = starts.clone();
    let mut items = vec![0; examples.inputs.items.len()];
    for example in 0..examples.weights.len() as u32 {
        for &row in examples.inputs.get(example) {
            items[next[row as usize] as usize] = example;
            next[row as usize] += 1;
        }
    }
    Lists { starts, items }
}

/// The regressions of some targets.
struct System<'a> {
    examples: &'a Examples,
    /// Where each item's entries start.
    starts: Vec<usize>,
    entries: Vec<Entry>,
}

impl System<'_> {
    /// The entries' weights, by conjugate gradients with the diagonal as the preconditioner.
    fn solve(&self, masses: &[f32], cancel: &Cancel) -> Result<Vec<f32>> {
        let entries = &self.entries;
        let targets = Vec::from_iter(entries.iter().map(|entry| entry.target));
        let mut diagonal = Vec::with_capacity(entries.len());
        for (ends, mass) in self.starts.windows(2).zip(masses) {
            diagonal.extend(entries[ends[0]..ends[1]].iter().map(|entry| mass + entry.ridge));
        }
        let by_target = |term: &dyn Fn(usize) -> f32| {
            let mut sums = vec![f32::MIN_POSITIVE; masses.len()];
            targets.iter().enumerate().for_each(|(at, &target)| sums[target as usize] += term(at));
            sums
        };
        let mut weights = Vec::from_iter(entries.iter().map(|entry| entry.weight));
        let mut residual = Vec::from_iter(entries.iter().map(|entry| entry.together));
        if weights.iter().any(|&weight| weight != 0.0) {
            residual
                .iter_mut()
                .zip(self.times_gram(&targets, &weights, cancel)?)
                .for_each(|(sum, part)| *sum -= part);
        }
        let mut direction = vec![0.0; entries.len()];
        let mut last_sizes = vec![f32::INFINITY; masses.len()];
        for _ in 0..STEPS {
            let sizes = by_target(&|at| residual[at] * residual[at] / diagonal[at]);
            for (at, target) in targets.iter().map(|&target| target as usize).enumerate() {
                direction[at] =
                    residual[at] / diagonal[at] + sizes[target] / last_sizes[target] * direction[at];
            }
            let mut image = self.times_gram(&targets, &direction, cancel)?;
            (0..entries.len()).for_each(|at| image[at] += entries[at].ridge * direction[at]);
            let curvatures = by_target(&|at| direction[at] * image[at]);
            for (at, target) in targets.iter().map(|&target| target as usize).enumerate() {
                let step = sizes[target] / curvatures[target];
                weights[at] += step * direction[at];
                residual[at] -= step * image[at];
            }
            last_sizes = sizes;
        }
        Ok(weights)
    }

    /// For each entry, what these `weights` predict for its target, summed over the examples that have its item.
    fn times_gram(&self, targets: &[u32], weights: &[f32], cancel: &Cancel) -> Result<Vec<f32>> {
        let mut sums = vec![0.0; weights.len()];
        let mut predicted = vec![0.0; self.examples.items()];
        for (example, &weight) in (0..).zip(&self.examples.weights) {
            let inputs = self.examples.inputs.get(example);
            let lists = inputs.iter().map(|&row| self.starts[row as usize]..self.starts[row as usize + 1]);
            for list in lists.clone() {
                let terms = targets[list.clone()].iter().zip(&weights[list]);
                terms.for_each(|(&target, term)| predicted[target as usize] += term);
            }
            for list in lists.clone() {
                let sums = targets[list.clone()].iter().zip(&mut sums[list]);
                sums.for_each(|(&target, sum)| *sum += weight * predicted[target as usize]);
            }
            if inputs.len() * WIDTH * 4 > predicted.len() {
                predicted.fill(0.0);
            } else {
                lists.flat_map(|list| &targets[list]).for_each(|&target| predicted[target as usize] = 0.0);
            }
            cancel.check()?;
        }
        Ok(sums)
    }
}
