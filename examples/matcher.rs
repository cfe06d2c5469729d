//! Trains a matcher on pairs, and finds their documents for a query.
//!
//! ```sh
//! cargo run --release --example matcher -- pairs.tsv "a query"
//! ```

use w2v::matching::{Pairs, RankOptions, Trainer};

fn main() -> w2v::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [path, query] = &arguments[..] else {
        eprintln!("give a file of `query TAB document` lines, and a query");
        std::process::exit(2);
    };

    let pairs = Pairs::open(path)?;
    let matcher = Trainer::new().train(&pairs)?;
    if let Some(scores) = matcher.report().and_then(|report| report.held_out.as_ref()) {
        let [towers, bm25, blend] = [scores.towers.mrr, scores.bm25.mrr, scores.blend.mrr];
        println!("held-out MRR: towers {towers:.3}, BM25 {bm25:.3}, blend {blend:.3}");
    }

    let mut documents: Vec<_> = pairs.iter().map(|(_, document, _)| document).collect();
    documents.sort_unstable();
    documents.dedup();
    let index = matcher.index(&documents)?;
    for hit in &index.rank(&[query], &RankOptions::new().k(3))?.hits[0] {
        println!("{:.3} {}", hit.score, documents[hit.document]);
    }
    Ok(())
}
