//! Graphs whose two columns hold different things, so that user 1 is not item 1.

use super::adjacency::Edges;
use super::edge_format::EdgeFormat;
use crate::base::error::{Error, Result, quote};
use crate::base::flags::{INIT, ONE_SIDED, TWO_SIDED};
use crate::text::table::Preview;

/// What headers call those who act, and what they act on.
const ACTORS: &str =
    "user customer client member author actor person reviewer student visitor session order basket";
const THINGS: &str = "item movie film product sku book song track artist group paper business article course tag video game page";

/// Words by which a header says that both columns hold the same kind of node.
const ENDS: &str = "source src from target dst dest destination to node id parent child follower followee followed \
    friend sender receiver recipient citing cited head tail start end origin";

/// What a table says about its two columns.
pub(super) struct Sides {
    file: String,
    /// What is put before the names of each side's nodes.
    prefixes: [String; 2],
    certainty: Certainty,
}

#[derive(PartialEq)]
enum Certainty {
    /// The user said that the graph has two sides.
    Stated,
    Sure,
    /// The columns are ids of things with different names.
    Possible,
}

impl Sides {
    /// Returns `None` if both columns hold the same kind of node. A banner may say that the graph `has_two_sides`.
    pub fn of(format: &EdgeFormat, preview: &Preview, has_two_sides: bool) -> Option<Self> {
        let names = ["source", "target"].map(|role| preview.name(role).unwrap_or(role).to_lowercase());
        let things = names.each_ref().map(|name| {
            let name = name.trim_matches(|c: char| !c.is_alphabetic());
            name.strip_suffix("id").unwrap_or(name).trim_end_matches(|c: char| !c.is_alphabetic())
        });
        let is_in = |list: &str, side: usize| list.split(' ').any(|word| word == things[side]);
        let names_an_end = |thing: &&str| {
            let has = |end: &str| {
                end.len() > 3 && thing.contains(end) || thing.split(['_', '-', ' ']).any(|part| part == end)
            };
            ENDS.split(' ').any(has)
        };
        let differ = !things[0].contains(things[1]) && !things[1].contains(things[0]);
        let certainty = match () {
            _ if format.one_sided => return None,
            _ if format.two_sided => Certainty::Stated,
            _ if has_two_sides || (0..2).any(|side| is_in(ACTORS, side) && is_in(THINGS, 1 - side)) => {
                Certainty::Sure
            }
            _ if differ
                && names.iter().all(|name| name.ends_with("id"))
                && !things.iter().any(names_an_end) =>
            {
                Certainty::Possible
            }
            _ => return None,
        };
        let prefixes = if differ { things } else { ["source", "target"] }.map(|thing| format!("{thing}:"));
        Some(Self { file: preview.top.file.to_string(), prefixes, certainty })
    }

    /// Names the sides apart, unless they share no name. The model that training starts from `is_known` to have a node.
    pub fn part(self, edges: &mut Edges, is_known: &dyn Fn(&str) -> bool) -> Result<()> {
        let was_parted = edges.sources().any(|name| is_known(&format!("{}{name}", self.prefixes[0])));
        if self.certainty != Certainty::Stated && !was_parted {
            let Some(shared) = edges.name_on_both_sides() else { return Ok(()) };
            let was_joined = edges.sources().any(is_known);
            if self.certainty == Certainty::Possible || was_joined {
                let model =
                    if was_joined { format!(", as the model of {INIT} has it") } else { String::new() };
                return Err(Error::input(format!(
                    "{}: both columns have {}; if it means two things, give {}, and if it is one node{model}, {}",
                    self.file,
                    quote(shared),
                    TWO_SIDED.on(),
                    ONE_SIDED.on()
                )));
            }
        }
        edges.prefix_sides(&self.prefixes)
    }
}
