//! Trains a vector for each line of a file, and finds the lines nearest to a new text.
//!
//! ```sh
//! cargo run --release --example documents -- corpora/sample.txt "a loud trumpet in the concert hall"
//! ```

use w2v::{Document, DocumentTrainer, Trainer};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let text = std::fs::read_to_string(arguments.next().unwrap_or("corpora/sample.txt".into()))?;
    let query = arguments.next().unwrap_or("a loud trumpet in the concert hall".into());

    let lines: Vec<_> = text.lines().collect();
    let documents = (1..).zip(&lines).map(|(number, &line)| Document::new(format!("line {number}"), line));
    // A corpus as small as the sample has no words to spare.
    let model = DocumentTrainer::new(Trainer::new().dim(64).sample(0.0)).train(documents)?;
    for hit in model.similar_to_text(&query, 5)? {
        println!("{:.3}  {}: {}", hit.score, hit.word, lines[hit.index]);
    }
    Ok(())
}
