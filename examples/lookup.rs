//! Looks a word up in any vector file, and prints its neighbours.
//!
//! ```sh
//! cargo run --release --example lookup -- MODEL WORD
//! ```

use std::process::ExitCode;

use w2v::{Embeddings, Metric, Query, SearchOptions};

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, word] = &arguments[..] else {
        eprintln!("usage: lookup MODEL WORD");
        return ExitCode::from(2);
    };
    match look_up(path, word) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn look_up(path: &str, word: &str) -> w2v::Result<()> {
    let embeddings = Embeddings::open(path)?;
    embeddings.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
    println!("{} words of {} dimensions", embeddings.len(), embeddings.dim());

    let vector = embeddings.vector(word)?;
    println!("{word} starts with {:?}", &vector[..vector.len().min(4)]);

    println!("nearest by cosine:");
    for hit in embeddings.similar(word, 5)? {
        println!("  {:.3} {}", hit.score, hit.word);
    }

    println!("nearest by distance, among the 10,000 commonest:");
    let options = SearchOptions::new().metric(Metric::Euclidean).top_words(10_000).k(5);
    for hit in embeddings.search(&Query::new().plus(word), &options)? {
        println!("  {:.3} {}", hit.score, hit.word);
    }
    Ok(())
}
