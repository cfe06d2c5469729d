//! Learns which products are bought together, from baskets of the shop's own ids.
//!
//! ```sh
//! cargo run --release --example item2vec
//! ```

fn main() -> w2v::Result<()> {
    // Made-up baskets: each holds four of the seven products of one of twenty aisles.
    let product = |aisle: u64, shelf: u64| 4_000_000_000_000 + 1000 * aisle + shelf % 7;
    let baskets = (0..20_000).map(|n| [0, 1, 3, 5].map(|step| product(n % 20, n / 20 + step)));

    // A basket has no order, so every item is in every other's window. Nor is any item too common to count.
    let trainer = w2v::Trainer::new().dim(32).window(1000).fixed_window(true).sample(0.0);
    let model = trainer.train_ids(baskets)?;

    for (id, score) in model.similar_ids(product(12, 0), 5)? {
        println!("{id} {score:.3}");
    }
    Ok(())
}
