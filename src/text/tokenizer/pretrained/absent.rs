//! What stands for `pipeline.rs` without the feature `tokenizers`.

use super::rules::BertRules;
use crate::base::error::{Error, Result};

pub(super) fn check_is_built(name: &str) -> Result<()> {
    Err(Error::input(format!(
        "{name} needs Hugging Face's tokenizers, which this w2v lacks; build it with the feature `tokenizers`"
    )))
}

pub(super) enum Pipeline {}

impl Pipeline {
    pub fn new(_: &str) -> Result<Self, String> {
        Err("the feature `tokenizers` is off".into())
    }

    pub fn normalized(_: &BertRules, _: char) -> Option<String> {
        None
    }

    pub fn vocabulary(&self) -> Vec<(String, u32)> {
        match *self {}
    }

    pub fn id_of(&self, _: &str) -> Option<u32> {
        match *self {}
    }

    pub fn encode(&self, _: &str, _: &mut Vec<u32>) {
        match *self {}
    }
}
