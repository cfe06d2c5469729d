//! Trains on a text file, saves the model as `corpus.w2v`, and queries the saved file.
//!
//! ```sh
//! cargo run --release --example train -- corpora/sample.txt king
//! ```

fn main() -> w2v::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let corpus = arguments.next().unwrap_or("corpora/sample.txt".into());
    let word = arguments.next().unwrap_or("king".into());

    let trainer = w2v::Trainer::new().dim(128).epochs(5).on_event(|event| match event {
        w2v::Event::Epoch { number, epoch, .. } => eprintln!("epoch {number}: loss {:.3}", epoch.loss),
        w2v::Event::Warning { message, .. } => eprintln!("warning: {message}"),
        _ => {}
    });
    let model = trainer.train(&w2v::Corpus::open(corpus)?)?;
    model.save("corpus.w2v")?;

    let embeddings = w2v::Embeddings::open("corpus.w2v")?;
    for hit in embeddings.similar(&word, 10)? {
        println!("{} {}", hit.word, hit.score);
    }
    Ok(())
}
