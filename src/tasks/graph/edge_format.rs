//! The options that say how a graph's file is read.

use crate::base::error::{Error, Result};
use crate::base::flags::{ADJACENCY, ONE_SIDED, TWO_SIDED, WEIGHTED};
use crate::base::options::{options, setters};
use crate::text::Decoding;
use crate::text::table::{Dialect, RowKind, Schema};

/// What headers call the two ends of an edge, beside source and target. The surest names come first.
#[rustfmt::skip]
const SOURCES: &[&str] =
    &["src", "sourceid", "fromnode", "fromnodeid", "node1", "nodea", "id1", "from", "head", "start", "node"];
#[rustfmt::skip]
const TARGETS: &[&str] = &[
    "dst", "dest", "destination", "targetid", "tonode", "tonodeid", "node2", "nodeb", "id2", "to", "tail", "end",
    "neighbors", "neighbours",
];

options! {
    /// How a graph's file is read. By default a line is `node node`, or a header names the columns.
    pub struct EdgeFormat {
        "Reading" {
            /// A line is a node and all its neighbours.
            adjacency: bool = false;
            /// The column of each edge's first node: its name, or its number from 1. The default is source or the like,
            /// or else the first.
            source_column(impl Into<String>): String;
            /// The column of each edge's second node. The default is target or the like, or else the second.
            target_column(impl Into<String>): String;
            /// The column of the weights. The default is weight, if there is one.
            weight_column(impl Into<String>): String;
            /// The two columns hold different things, such as users and items. Their nodes are named apart, as user:1
            /// and item:1. This is the default where the file says so and the sides share a name.
            two_sided: bool = false;
            /// A name means the same node in both columns, whatever the file says.
            one_sided: bool = false;
        }
    }
    include { dialect: Dialect, decoding: Decoding }
}

impl EdgeFormat {
    /// A list of edges.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How the table is written.
        dialect: Dialect;
        /// How bytes become text.
        decoding: Decoding;
    }

    /// The columns of a graph. Unless the caller says whether it is `weighted`, the table tells.
    pub(crate) fn schema(&self, weighted: Option<bool>) -> Result<Schema> {
        if self.adjacency && (weighted == Some(true) || self.has_chosen_ends()) {
            return Err(no_adjacency());
        } else if self.two_sided && self.one_sided {
            return Err(Error::setting(format!("{TWO_SIDED} cannot be used with {ONE_SIDED}; give one")));
        }
        let schema = Schema::new(&self.dialect)
            .of_kind(if self.adjacency { RowKind::Neighbours } else { RowKind::Edges })
            .required("source", self.source_column.as_deref())
            .or_called(SOURCES)
            .required("target", self.target_column.as_deref())
            .or_called(TARGETS)
            .without_header(&[&["source", "target"]]);
        if self.adjacency || weighted == Some(false) {
            return Ok(schema);
        }
        let schema = schema.optional("weight", self.weight_column.as_deref(), &["weights"]);
        Ok(schema.seeking("weight", true).expecting(weighted == Some(true)))
    }

    pub(super) fn has_chosen_ends(&self) -> bool {
        self.source_column.is_some() || self.target_column.is_some()
    }
}

pub(super) fn no_adjacency() -> Error {
    Error::setting(format!(
        "{ADJACENCY} is for lines of text with no weights; for {WEIGHTED} or for a table, give an edge a row"
    ))
}
