//! `w2v tokenize`.

use super::{Failure, Globals};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _globals: &Globals) -> Result<(), Failure> {
    Err(Failure::new("this command is not written yet"))
}
