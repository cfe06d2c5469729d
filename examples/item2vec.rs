//! Learns which products are bought together, and finishes a basket.
//!
//! ```sh
//! cargo run --release --example item2vec
//! ```

use w2v::items::{Event, ItemTrainer, Recommender};

fn main() -> w2v::Result<()> {
    // Made-up sales: each invoice has four of the seven products of one of twenty aisles.
    let product = |aisle: u32, shelf: u32| format!("SKU-{aisle}-{}", shelf % 7);
    let sales =
        (0..5000).flat_map(|n| [0, 1, 3, 5].map(|step| Event::new(n, product(n % 20, n / 20 + step))));
    let model = ItemTrainer::new(w2v::Trainer::new().dim(32)).train_events(sales)?;

    for hit in Recommender::new(&model)?.recommend(&["SKU-12-0", "SKU-12-1"], 5)?.hits {
        println!("{} {:.3}", hit.word, hit.score);
    }
    Ok(())
}
