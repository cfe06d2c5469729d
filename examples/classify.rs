//! Trains a classifier on labelled texts, saves it as `classifier.w2v`, scores that, and labels a new text.
//!
//! ```sh
//! cargo run --release --example classify -- vectors.w2v train.tsv test.tsv "Who wrote Hamlet?"
//! ```

use w2v::Event;
use w2v::classify::{Classifier, Encoder, Examples, Trainer};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [vectors, train, test, text] = &arguments[..] else {
        return Err("give word vectors, two files of `label TAB text` lines, and a text".into());
    };

    let trainer = Trainer::new().encoder(Encoder::Cnn).on_event(|event| match event {
        Event::Epoch { number, epoch, .. } => eprintln!("epoch {number}: loss {:.3}", epoch.loss),
        Event::Warning { message, .. } => eprintln!("warning: {message}"),
        _ => {}
    });
    trainer.train(&Examples::open(train)?, &w2v::Embeddings::open(vectors)?)?.save("classifier.w2v")?;

    let classifier = Classifier::open("classifier.w2v")?;
    println!("accuracy {:.3}", classifier.test(&Examples::open(test)?)?.accuracy);
    for prediction in classifier.predict(text.as_str(), 3)? {
        println!("{} {:.3}", prediction.label, prediction.probability);
    }
    Ok(())
}
