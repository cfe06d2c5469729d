//! Times one call of the library for `scripts/benchmark all`, which makes the inputs and runs the peers.
//!
//! The arguments are the seconds to repeat the call for, its name, and its files. The output is the seconds of its quickest run.

use std::hint::black_box;
use std::time::Instant;

use w2v::classify::{self, Classifier, Examples, Filter, PredictOptions};
use w2v::graph::{GraphTrainer, LinkOptions};
use w2v::items::{ItemTrainer, LogFormat, Recommender};
use w2v::matching::{self, Matcher, Pairs, RankOptions, Ranker, Side};
use w2v::{
    Analogies, Arch, CompressOptions, Corpus, Decoding, Device, Document, DocumentArch, DocumentModel,
    DocumentTrainer, Embeddings, ExportOptions, Format, IndexOptions, PhraseOptions, PhraseScoring, Phrases,
    Query, Result, SearchOptions, Text, Trainer, Weighting, WordMap, WordPairs,
};

/// How many calls a row of single calls makes, as in the benchmark's Python.
const FEW: usize = 100;

struct Stopwatch {
    least_seconds: f64,
}

impl Stopwatch {
    /// Repeats the call, at least twice if it takes under a second.
    fn time<T>(&self, mut call: impl FnMut() -> Result<T>) -> Result<f64> {
        let mut times = Vec::new();
        let mut spent = 0.0;
        while spent < if times.len() < 2 { 1.0 } else { self.least_seconds } {
            let began = Instant::now();
            let _result = black_box(call()?);
            times.push(began.elapsed().as_secs_f64());
            spent += times[times.len() - 1];
        }
        Ok(times.into_iter().fold(f64::INFINITY, f64::min))
    }

    /// Times a call for each of the first few `items`.
    fn singly<'a, I, T>(&self, items: &'a [I], call: impl Fn(&'a I) -> Result<T>) -> Result<f64> {
        self.time(|| items.iter().take(FEW).map(&call).collect::<Result<Vec<_>>>())
    }
}

fn lines(path: &str) -> Vec<String> {
    std::fs::read_to_string(path).expect("the benchmark wrote it").lines().map(String::from).collect()
}

fn token_lists(path: &str) -> Vec<Vec<String>> {
    lines(path).iter().map(|line| line.split_whitespace().map(String::from).collect()).collect()
}

fn documents(path: &str) -> Vec<Document> {
    (0..).zip(lines(path)).map(|(id, text)| Document::new(id.to_string(), text)).collect()
}

fn on_cpu() -> Trainer {
    Trainer::new().device(Device::Cpu)
}

fn training(watch: &Stopwatch, call: &str, input: &str) -> Result<f64> {
    match call {
        "Trainer::train, CBOW" => {
            watch.time(|| on_cpu().arch(Arch::Cbow).epochs(5).train(&Corpus::open(input)?))
        }
        "Trainer::find_phrases" => {
            let trainer = on_cpu().phrases(PhraseOptions::new().scoring(PhraseScoring::Npmi));
            watch.time(|| trainer.find_phrases(&Corpus::open(input)?))
        }
        "DocumentTrainer::train" => {
            let trainer = DocumentTrainer::new(on_cpu().sample(1e-4).min_count(2).epochs(20));
            let trainer = trainer.arch(DocumentArch::Dbow);
            watch.time(|| trainer.train(documents(input)))
        }
        "classify::Trainer::train_from_scratch" => {
            let trainer = classify::Trainer::new().device(Device::Cpu);
            watch.time(|| trainer.train_from_scratch(&Examples::open(input)?))
        }
        "matching::Trainer::train, an epoch" => {
            watch.time(|| matching::Trainer::new().device(Device::Cpu).epochs(1).train(&Pairs::open(input)?))
        }
        "ItemTrainer::train" => watch.time(|| ItemTrainer::new(on_cpu()).train([input])),
        "GraphTrainer::train" => watch.time(|| GraphTrainer::new(on_cpu()).train(input)),
        _ => panic!("no call is named {call}"),
    }
}

/// The calls on a model of words. `file` is the call's second file, if it has one.
fn words(watch: &Stopwatch, call: &str, path: &str, file: &str) -> Result<f64> {
    let model = &Embeddings::open(path)?;
    let search = &SearchOptions::new();
    match call {
        "Embeddings::open, and one word" => {
            let word = &lines(file)[0];
            watch.time(|| Ok(Embeddings::open(path)?.vector(word)?.into_owned()))
        }
        "Embeddings::open, text" => watch.time(|| Embeddings::open(path)),
        "Embeddings::save" => watch.time(|| model.save(file)),
        "Embeddings::export, text" => {
            watch.time(|| model.export(file, &ExportOptions::new(Format::Word2vecText)))
        }
        "Embeddings::compress" => watch.time(|| model.compress(&CompressOptions::new())),
        "Embeddings::with_index" => watch.time(|| model.with_index(&IndexOptions::new())),
        "Embeddings::align_to" => {
            let old = Embeddings::open(file)?;
            watch.time(|| model.align_to(&old))
        }
        "Embeddings::get, singly" => {
            let words = lines(file);
            let often = || words[..FEW].iter().cycle().take(FEW * FEW);
            watch.time(|| Ok(Vec::from_iter(often().map(|word| model.get(word)))))
        }
        "Embeddings::similar, singly" => watch.singly(&lines(file), |word| model.similar(word, 10)),
        "Embeddings::analogy, singly" => {
            let words = lines(file);
            let threes = Vec::from_iter(words.windows(3));
            watch.singly(&threes, |three| model.analogy(&three[0], &three[1], &three[2], 10))
        }
        "Embeddings::search_batch" => {
            let queries = Vec::from_iter(lines(file).iter().map(|word| Query::new().plus(word.as_str())));
            watch.time(|| model.search_batch(&queries, search))
        }
        "Embeddings::text_vector, singly" => watch.singly(&lines(file), |text| model.text_vector(text)),
        "Embeddings::text_vectors" => {
            let texts = lines(file);
            watch.time(|| model.text_vectors(&texts, Weighting::Mean))
        }
        "Analogies::evaluate" => {
            watch.time(|| Analogies::open(file, Decoding::default())?.evaluate(model, search))
        }
        "WordPairs::evaluate" => {
            watch.time(|| Ok(WordPairs::open(file, Decoding::default())?.evaluate(model)))
        }
        "WordMap::new" => watch.time(|| WordMap::new(model, model.words().take((model.len() / 25).max(20)))),
        "Ranker::index" => {
            let texts = lines(file);
            watch.time(|| Ranker::new(model.clone()).index(&texts))
        }
        _ => panic!("no call is named {call}"),
    }
}

fn document_model(watch: &Stopwatch, call: &str, path: &str, file: &str) -> Result<f64> {
    let model = DocumentModel::open(path)?;
    match call {
        "DocumentModel::infer, singly" => watch.singly(&lines(file), |text| model.infer(text)),
        "DocumentModel::infer_batch" => {
            let documents = documents(file);
            watch.time(|| model.infer_batch(&documents))
        }
        "DocumentModel::similar, singly" => {
            watch.singly(&Vec::from_iter(model.documents().words()), |id| model.similar(id, 10))
        }
        _ => panic!("no call is named {call}"),
    }
}

fn classifier(watch: &Stopwatch, call: &str, path: &str, file: &str) -> Result<f64> {
    let model = Classifier::open(path)?;
    let texts = Vec::from_iter(lines(file).into_iter().map(Text::from));
    match call {
        "Classifier::predict, singly" => watch.singly(&lines(file), |text| model.predict(text.as_str(), 1)),
        "Classifier::predict_batch" => watch.time(|| model.predict_batch(&texts, 1)),
        "Classifier::explain" => watch.time(|| model.explain(&texts[..FEW], 5, &PredictOptions::new())),
        "Classifier::test" => watch.time(|| model.test(&Examples::open(file)?)),
        "Filter::run" => {
            watch.time(|| Filter::new().keep(["t0"]).run(&model, &[file], format!("{file}.kept")))
        }
        _ => panic!("no call is named {call}"),
    }
}

fn matcher(watch: &Stopwatch, call: &str, path: &str, file: &str, queries: &str) -> Result<f64> {
    let model = Matcher::open(path)?;
    let texts = lines(file);
    let options = &RankOptions::new();
    match call {
        "Matcher::encode, singly" => watch.singly(&texts, |text| model.encode(Side::Document, &[text])),
        "Matcher::encode" => watch.time(|| model.encode(Side::Document, &texts)),
        "Matcher::test" => watch.time(|| model.test(&Pairs::open(file)?)),
        "Index::rank, singly" => {
            let index = model.index(&texts)?;
            watch.singly(&lines(queries), |query| index.rank(&[query], options))
        }
        "Index::rank" => {
            let index = model.index(&texts)?;
            let queries = lines(queries);
            watch.time(|| index.rank(&queries, options))
        }
        _ => panic!("no call is named {call}"),
    }
}

fn recommender(watch: &Stopwatch, call: &str, path: &str, file: &str) -> Result<f64> {
    let model = Embeddings::open(path)?;
    let recommender = Recommender::new(&model)?;
    let baskets = token_lists(file);
    match call {
        "Recommender::recommend, singly" => {
            watch.singly(&baskets, |basket| recommender.recommend(basket, 10))
        }
        "Recommender::recommend_batch" => watch.time(|| recommender.recommend_batch(&baskets, 10)),
        "Recommender::test" => watch.time(|| recommender.test([file], &LogFormat::new(), 20)),
        _ => panic!("no call is named {call}"),
    }
}

fn links(watch: &Stopwatch, call: &str, path: &str, edges: &str, hidden: &str) -> Result<f64> {
    let model = Embeddings::open(path)?;
    let open = || LinkOptions::default().open(&model, edges);
    let links = open()?;
    let nodes = Vec::from_iter(model.words());
    match call {
        "LinkOptions::open" => watch.time(open),
        "LinkPredictor::predict, singly" => watch.singly(&nodes.repeat(2), |node| links.predict(node, 10)),
        "LinkPredictor::predict_batch" => watch.time(|| links.predict_batch(&nodes, 10)),
        "LinkPredictor::test" => watch.time(|| links.test(hidden, 10)),
        _ => panic!("no call is named {call}"),
    }
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [seconds, call, files @ ..] = &arguments[..] else { panic!("give seconds, a call and its files") };
    let watch = &Stopwatch { least_seconds: seconds.parse().expect("the first argument is seconds") };
    let [first, second, third] = [0, 1, 2].map(|at| files.get(at).map_or("", String::as_str));
    let seconds = match call.split("::").next().unwrap_or_default() {
        _ if call.contains("Trainer") => training(watch, call, first),
        "Phrases" => {
            let phrases = Phrases::open(first)?;
            watch.singly(&token_lists(second), |tokens| Ok(phrases.apply(tokens)))
        }
        "DocumentModel" => document_model(watch, call, first, second),
        "Classifier" | "Filter" => classifier(watch, call, first, second),
        "Matcher" | "Index" => matcher(watch, call, first, second, third),
        "Recommender" => recommender(watch, call, first, second),
        "LinkOptions" | "LinkPredictor" => links(watch, call, first, second, third),
        _ => words(watch, call, first, second),
    }?;
    println!("{seconds}");
    Ok(())
}
