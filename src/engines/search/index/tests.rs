use super::sketch::{self, BLOCK, QueryTables, Rotation, SketchScan, block_words};
use super::vectors::{Dots, GROUP};
use crate::base::random::Random;
use crate::base::simd::Simd;
use crate::engines::algebra::lanes::dot;
use crate::engines::search::codes::Values;
use crate::engines::search::exact;

fn direction(random: &mut Random, dim: usize) -> Vec<f32> {
    exact::unit(&random.uniform(dim, 1.0)).map(|value| value as f32).collect()
}

#[test]
fn the_rotation_keeps_dot_products_and_spreads_a_single_value() {
    for dim in [1, 100, 128, 300] {
        let mut random = Random::new(1);
        let mut rotation = Rotation::new(dim);
        let [a, b] = [(); 2].map(|()| direction(&mut random, dim));
        let rotated = rotation.apply(&a).to_vec();
        assert!((dot(&rotated, rotation.apply(&b)) - dot(&a, &b)).abs() < 1e-5, "{dim}");

        let mut single = vec![0.0; dim];
        single[dim / 2] = 1.0;
        assert!(rotation.apply(&single).iter().all(|value| value.abs() < 0.4), "{dim}");
    }
}

#[test]
fn estimates_are_as_good_as_their_standard_error_on_every_instruction_set() {
    for dim in [5, 128, 300, 5000] {
        let mut random = Random::new(dim as u64);
        let mut rotation = Rotation::new(dim);
        let centroid = direction(&mut random, dim);
        let rotated = rotation.apply(&centroid).to_vec();
        let rows = Vec::from_iter((0..BLOCK).map(|_| direction(&mut random, dim)));
        let mut block = vec![0; block_words(dim)];
        for (place, row) in rows.iter().enumerate() {
            sketch::write(rotation.apply(row), &rotated, &mut block, place);
        }
        let query = &rows[7];
        let mut tables = QueryTables::new(dim);
        tables.fill(query);
        let estimates = |simd: Simd, slack, bar| {
            let mut all = Vec::new();
            let found = |place, estimate| all.push((place, estimate));
            simd.run(SketchScan {
                tables: &tables,
                blocks: &block,
                next: &[],
                cosine: dot(query, &centroid),
                slack,
                bar,
                found,
            });
            all
        };

        let plain = estimates(Simd::available()[0], 0.0, -9.0);
        assert_eq!(plain.len(), BLOCK);
        assert!((plain[7].1 - 1.0).abs() < 0.02, "{dim}: {plain:?}");
        let raised = estimates(Simd::available()[0], 1.0, -9.0);
        let errors = plain
            .iter()
            .zip(raised)
            .map(|(plain, raised)| ((plain.1 - dot(query, &rows[plain.0])) / (raised.1 - plain.1)).powi(2));
        let variance = errors.sum::<f32>() / BLOCK as f32;
        assert!(variance < 2.0, "{dim}: {variance}");
        for simd in Simd::available() {
            assert_eq!(
                estimates(simd, 0.0, 0.0),
                Vec::from_iter(plain.iter().copied().filter(|row| row.1 > 0.0))
            );
        }
    }
}

#[test]
fn dot_products_are_the_plain_ones_on_every_instruction_set() {
    for dim in [1, 7, 16, 45] {
        let values = Random::new(2).uniform(10 * dim, 1.0);
        let query = &values[..dim];
        let rows = [9, 0, 3, 3, 1, 8, 5, 2];
        for simd in Simd::available() {
            let buffer = &mut vec![0.0; GROUP * dim];
            let dots = simd.run(Dots { query, values: Values::Floats(&values), rows, buffer });
            for (row, found) in rows.into_iter().zip(dots) {
                assert!((found - dot(query, &values[row * dim..][..dim])).abs() < 1e-4, "{simd:?}, {dim}");
            }
        }
    }
}
