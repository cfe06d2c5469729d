use super::bm25::Bm25;
use super::data::tokenized::Tokenized;
use super::training::run::prepare;
use super::*;
use crate::engines::nn::differences::check_parameters;
use crate::engines::nn::{Pass, Random, Task, Weights};
use crate::models::Embeddings;

fn judged(rows: &[(&str, &str, f32)]) -> Pairs {
    let mut pairs = Pairs::new();
    rows.iter()
        .for_each(|&(query, document, relevance)| pairs.push_judged(query, document, relevance).unwrap());
    pairs
}

fn small() -> Trainer {
    Trainer::new().buckets(16).units(5).dim(4).hidden(vec![3])
}

#[test]
fn every_loss_and_tower_has_the_gradient_of_finite_differences() {
    let pairs = judged(&[
        ("red fox", "a fox runs far", 1.0),
        ("red fox", "red paint", 0.0),
        ("owl", "the owl sleeps", 1.0),
        ("owl", "a fox runs far", 2.0),
        ("blue sea", "waves", 1.0),
    ]);
    let vectors = Embeddings::new(["Fox", "owl", "sea"], vec![1.0, 0.2, -0.5, 1.0, 0.1, -1.0], 2).unwrap();
    let conv = || small().tower(Tower::Conv).filters(6);
    let with_vectors = |trainer: Trainer| trainer.vectors(vectors.clone());
    for loss in [Loss::Softmax, Loss::Nce, Loss::PairRank] {
        for trainer in [small(), with_vectors(small()).shared(false).negatives(1), with_vectors(conv())] {
            let mut task = prepare(&trainer.loss(loss).gamma(3.0), &pairs).unwrap();
            // Away from the start, where many weights are zero or equal.
            let random = &mut Random::new(3);
            for parameter in task.parameters_mut() {
                parameter.values_mut().iter_mut().for_each(|value| *value += random.fraction() - 0.5);
            }
            task.gradients(&[0, 1, 2, 3], &mut Pass::training(1));
            let what = format!("{loss}, {:?}", task.towers.shape);
            check_parameters(&what, &mut task, &|task| task.loss(&[0, 1, 2, 3], &mut Pass::training(1)));
        }
    }
}

#[test]
fn negatives_are_never_right_and_always_include_the_rows_marked_wrong() {
    // Documents 0 to 3 are right for the first query, some by way of a twin of either.
    let mut rows = vec![("q", "one", 1.0), ("q", "two", 1.0), ("Q?", "three", 1.0), ("r", "One!", 1.0)];
    rows.extend([
        ("q", "two", 0.0),
        ("q", "hard", 0.0),
        ("r", "two", 1.0),
        ("s", "five", 1.0),
        ("t", "six", 0.0),
    ]);
    let pairs = judged(&rows);
    for (trainer, least) in [(small(), 1), (small().negatives(1), 1), (small().negatives(3), 3)] {
        let task = prepare(&trainer, &pairs).unwrap();
        for (seed, examples) in (0..20).zip([&[0][..], &[0, 1, 2, 3, 4, 5]].into_iter().cycle()) {
            let draw = task.dataset.draw(examples, task.negatives, &mut Random::new(seed));
            let texts = draw.candidates[0].iter().map(|&place| pairs.documents.get(draw.documents[place]));
            let mut texts: Vec<_> = texts.collect();
            assert_eq!(texts.drain(..2).collect::<Vec<_>>(), ["one", "hard"]);
            assert!(matches!(texts[..], [] | ["five"] | ["five", "six"] | ["six", "five"]), "{texts:?}");
            assert!(draw.candidates.iter().all(|candidates| candidates.len() > least));
        }
    }
}

#[test]
fn figures_follow_their_definitions_and_ties_count_against_us() {
    // The right ones come second, after a tie, and fourth.
    let figures = Figures::of(&[0.9, 0.9, 0.5, 0.7, 0.1], &[(0, 1.0), (2, 3.0)]);
    assert_eq!([figures.mrr, figures.map], [0.5, 0.5]);
    let ndcg = (1.0 / 3f64.log2() + 3.0 / 5f64.log2()) / (3.0 + 1.0 / 3f64.log2());
    assert!((figures.ndcg_at_10 - ndcg).abs() < 1e-12);

    for score in [0.0, f32::NAN] {
        let figures = Figures::of(&[score; 11], &[(0, 1.0)]);
        assert_eq!([figures.mrr, figures.map, figures.ndcg_at_10], [1.0 / 11.0, 1.0 / 11.0, 0.0]);
    }
}

#[test]
fn bm25_gives_its_formula_over_the_query_s_greatest_score() {
    let bm25 =
        Bm25::new(Tokenized::of(&["cat cat dog", "dog", "bird fish"], Default::default()).unwrap()).unwrap();
    let terms = bm25.terms(["cat", "dog", "unseen"].into_iter());
    let idf = [1.0f32, 2.0, 0.0].map(|with| (1.0 + (3.0 - with + 0.5) / (with + 0.5)).ln());
    let damped = |count: f32, length: f32| count / (count + 1.2 * (0.25 + 0.75 * length / 2.0));
    let expected = [idf[0] * damped(2.0, 3.0) + idf[1] * damped(1.0, 3.0), idf[1] * damped(1.0, 1.0), 0.0];
    for ((score, expected), document) in terms.scores().into_iter().zip(expected).zip(0..) {
        assert!((score - expected / idf.iter().sum::<f32>()).abs() < 1e-6);
        assert_eq!(score, terms.score(document));
    }
}

#[test]
fn a_blended_search_finds_what_scoring_every_document_finds() {
    let random = &mut Random::new(1);
    let mut text = |words| Vec::from_iter((0..words).map(|_| format!("w{}", random.below(60)))).join(" ");
    let documents: Vec<_> = (0..400).map(|number| text(3 + number % 9)).collect();
    let queries: Vec<_> = (0..20).map(|_| text(3)).collect();
    let mut matcher = small().epochs(1).train(&judged(&[("a", "b", 1.0), ("c", "d", 1.0)])).unwrap();
    for weight in [0.05, 0.5, 1.0] {
        matcher = matcher.with_blend_weight(weight).unwrap();
        let index = matcher.index(&documents).unwrap();
        let rank = |k| index.rank(&queries, &RankOptions::new().k(k).blend(true)).unwrap().hits;
        for (few, all) in rank(5).iter().zip(rank(usize::MAX)) {
            assert_eq!((&few[..], all.len()), (&all[..5], 400));
        }
    }
}
