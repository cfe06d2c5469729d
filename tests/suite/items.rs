//! `w2v items`, on made-up logs in which each group has the items of one aisle.

use serde_json::Value;
use w2v::items::{DateOrder, Event, ItemTrainer, LogFormat, Recommender};
use w2v::{Embeddings, Trainer};
use xxhash_rust::xxh3::xxh3_64;

use crate::folder::{Folder, assert_says};

pub const TRAIN: &str = "items train log.csv --dim 16";

fn pick(choices: u64, at: u64) -> u64 {
    xxh3_64(&at.to_le_bytes()) % choices
}

/// Four events for each group, among the items `a0` to `a5`, or `b0` to `b5`, and so on up to `e`.
fn rows(groups: std::ops::Range<u64>) -> Vec<String> {
    let event = |group: u64, at| {
        format!("g{group},{}{}", (b'a' + (group % 5) as u8) as char, pick(6, 4 * group + at))
    };
    groups.flat_map(|group| (0..4).map(move |at| event(group, at))).collect()
}

fn table(rows: &[String]) -> String {
    format!("group,item\n{}\n", rows.join("\n"))
}

/// A folder with `log.csv`.
pub fn shop() -> Folder {
    let folder = Folder::new();
    folder.write("log.csv", table(&rows(0..600)));
    folder
}

fn trained() -> Folder {
    let folder = shop();
    folder.run(&format!("{TRAIN} --deterministic"), 0);
    folder
}

fn column(output: &str, at: usize) -> Vec<&str> {
    output.lines().map(|line| line.split('\t').nth(at).unwrap()).collect()
}

fn open(folder: &Folder, name: &str) -> Embeddings {
    Embeddings::open(folder.path(name)).unwrap()
}

#[test]
fn a_basket_is_finished_from_its_aisle_without_its_own_or_unknown_items() {
    let folder = trained();
    let (out, warnings) = folder.run("items recommend log.w2v b0 nothing b1 -k 4", 0);
    let mut found = column(&out, 0);
    found.sort_unstable();
    assert_eq!(found, ["b2", "b3", "b4", "b5"]);
    assert_says(warnings, &["skipped 1 of 3", "nothing"]);
    assert_says(folder.run("items recommend log.w2v b77", 1).1, &["b77"]);
    folder.run(&format!("{TRAIN} --subwords 2 --epochs 1 -o pieces.w2v"), 0);
    assert_says(folder.run("items recommend pieces.w2v b77", 1).1, &["no item"]);

    folder.write("stock.txt", "c1\nb0\nb3\ngone\n");
    assert_eq!(
        column(&folder.run("items recommend log.w2v b0 --candidates stock.txt", 0).0, 0),
        ["b3", "c1"]
    );

    folder.write("baskets.tsv", "c2\n\nnothing\nb0\tb1\n");
    let (listed, warnings) = folder.run("items recommend log.w2v --queries baskets.tsv -k 4", 0);
    assert_eq!(column(&listed, 0), ["1", "1", "1", "1", "4", "4", "4", "4"]);
    assert!(listed.ends_with(&out.lines().map(|line| format!("4\t{line}\n")).collect::<String>()));
    assert_says(warnings, &["1 baskets have no known item"]);
}

#[test]
fn a_model_without_companions_pools_the_products_of_input_rows_and_output_rows() {
    let folder = Folder::new();
    folder.write("log.csv", table(&rows(0..240)));
    folder.run(&format!("{TRAIN} --min-count 1"), 0);
    let model = open(&folder, "log.w2v");
    let product = |input: usize, output: usize| -> f32 {
        let output = &model.output_vectors().unwrap()[16 * output..];
        model.input_vectors()[16 * input..][..16].iter().zip(output).map(|(a, b)| a * b).sum()
    };
    let all = Vec::from_iter((0..30 * 30).map(|pair| product(pair / 30, pair % 30)));
    let mean = all.iter().sum::<f32>() / 900.0;
    let t = 0.35 / (all.iter().map(|score| (score - mean).powi(2)).sum::<f32>() / 900.0).sqrt();
    let (soft, basket) = (Recommender::new(&model).unwrap(), ["a0", "c3", "a0"]);
    let products = |row| ["a0", "c3"].map(|item| product(model.index(item).unwrap(), row));
    let hits = soft.recommend(&basket, 99).unwrap().hits;
    assert!(hits.len() == 28 && hits.is_sorted_by(|a, b| a.score >= b.score));
    for hit in hits {
        let expected =
            (products(hit.index).iter().map(|score| (t * score).exp()).sum::<f32>() / 2.0).ln() / t;
        assert!((hit.score - expected).abs() < 1e-3, "{hit:?} {expected}");
    }
    for hit in soft.sharpness(0.0).unwrap().recommend(&basket, 99).unwrap().hits {
        assert!((hit.score - products(hit.index).iter().sum::<f32>() / 2.0).abs() < 1e-4);
    }
}

#[test]
fn a_test_hides_the_middle_of_a_set_and_the_end_of_a_sequence() {
    let folder = trained();
    folder.write(
        "test.csv",
        "group,item,time\n1,a0,4\n2,e0,1\n1,new,9\n1,b0,5\n1,a0,2\n1,a1,3\n2,e0,1\n1,c0,1\n",
    );
    let model = open(&folder, "log.w2v");
    let count = |item: &str| model.counts().unwrap()[model.index(item).unwrap()];
    for (flags, basket, hidden) in
        [("", ["a0", "b0", "c0"], "a1"), (" --time-column time", ["c0", "a0", "a1"], "b0")]
    {
        let hits = Recommender::new(&model).unwrap().recommend(&basket, 99).unwrap().hits;
        let rank = 1 + hits.iter().position(|hit| hit.word == hidden).unwrap();
        let by_count = hits.iter().filter(|hit| count(hit.word) >= count(hidden)).count();
        let test = |k: usize| folder.json(&format!("items test log.w2v test.csv -k {k}{flags}"));
        let scores = test(rank);
        assert_eq!([&scores["groups"], &scores["unknown_events"]], [1, 1]);
        assert_eq!([&scores["hit_rate"], &scores["mrr"]], [1.0, 1.0 / rank as f64]);
        assert_eq!(scores["popularity"]["mrr"], 1.0 / by_count as f64);
        assert!(rank == 1 || test(rank - 1)["hit_rate"] == 0.0);
    }
}

#[test]
fn neither_the_order_of_rows_nor_the_files_nor_the_threads_change_the_model() {
    let (folder, mut rows) = (trained(), rows(0..600));
    rows.sort_by_key(|row| xxh3_64(row.as_bytes()));
    folder.write("first.csv", table(&rows[..999]));
    let object = |row: &String| format!("{{\"group\": \"{}\"}}\n", row.replace(',', "\", \"item\": \""));
    folder.write("second.jsonl", rows[999..].iter().map(object).collect::<String>());
    folder.run("items train second.jsonl first.csv --dim 16 --deterministic --threads 3 -o other.w2v", 0);
    assert_eq!(open(&folder, "other.w2v").vectors(), open(&folder, "log.w2v").vectors());
    let found = |model| folder.json(&format!("items recommend {model} a0 b1 -k 30"));
    assert_eq!(found("other.w2v"), found("log.w2v"));
}

#[test]
fn ids_are_whole_cells_and_empty_ones_are_counted() {
    let folder = Folder::new();
    folder.write("log.csv", "group,item\n1,007\n1,7\n1, Red Mug \n1,\"a,b\"\n1,NA\n,lost\n1,\n1,e\u{301}\n");
    assert_says(
        folder.run(&format!("{TRAIN} --min-count 1"), 0).1,
        &["skipped 2 of 8 rows", "line 7", "line 4: the spaces around"],
    );
    assert!(open(&folder, "log.w2v").words().eq([" Red Mug ", "007", "7", "NA", "a,b", "e\u{301}"]));
}

#[test]
fn times_order_a_group_and_a_gap_cuts_it() {
    // Each user goes five steps round a ring of items, and the next day five steps round another.
    let events = (0..3000).map(|n| {
        let (user, day, step) = (n % 300, n / 300 % 2, 3 * (n / 600) % 5);
        Event::new(user, format!("{}{}", ["x", "y"][day], (user + step) % 12))
            .at(format!("2024-05-0{}T10:{step}0", day + 1))
    });
    let trainer = ItemTrainer::new(Trainer::new().dim(24).window(1).deterministic(true));
    let best = |format: LogFormat, k| {
        let model = trainer.clone().format(format).train_events(events.clone()).unwrap();
        let hits =
            Recommender::new(&model).unwrap().sharpness(0.0).unwrap().recommend(&["x6"], k).unwrap().hits;
        let mut items = Vec::from_iter(hits.iter().map(|hit| hit.word.to_owned()));
        items.sort();
        items
    };
    assert_eq!(best(LogFormat::new().session_gap("10m"), 2), ["x5", "x7"]);
    assert_eq!(best(LogFormat::new(), 3), ["x5", "x7", "y2"]);
    let error = trainer.format(LogFormat::new().session_gap("9m")).train_events(events).unwrap_err();
    assert_says(error, &["no group", "--session-gap"]);
}

#[test]
fn a_log_that_could_be_misread_is_refused() {
    for (rows, flags, code, parts) in [
        ("1,a,01/02/2011", " --time-column time", 1, &["line 2", "ambiguous"][..]),
        ("1,a,2011-02-01\n1,b,5", " --time-column time", 1, &["line 3", "one way"]),
        ("1,a,2011-02-01T10:00\n1,b,2011-02-01T10:00Z", " --time-column time", 1, &["line 3", "time zone"]),
        ("1,a,", " --time-column time", 1, &["line 2", "empty"]),
        ("1,a,1317403320000", " --time-column time --session-gap 30m", 1, &["line 2", "milliseconds"]),
        ("1,a,20110930\n1,b,20111130", " --time-column time --session-gap 1d --min-count 1", 1, &["days"]),
        ("1,a,20110930\n1,b,20111130", " --time-column time --session-gap 999 --min-count 1", 0, &[]),
        ("1,a,1", " --session-gap 30m", 2, &["--time-column"]),
        ("1,a,1", " --time-column time --session-gap soon", 2, &["30m"]),
        ("1,a,1", " --group-column user", 1, &["user", "--group-column"]),
        ("1,a,1\n2,b,1", "", 1, &["no group", "--group-column"]),
        ("1,a,1\n1,b,1", "", 1, &["2 distinct", "--min-count 5"]),
        ("", "", 1, &["no row"]),
        ("1,a,1", " -o log.csv", 2, &["is an input"]),
    ] {
        let folder = Folder::new();
        folder.write("log.csv", format!("group,item,time\n{rows}\n"));
        assert_says(folder.run(&format!("{TRAIN}{flags}"), code).1, parts);
    }
}

#[test]
fn a_refresh_takes_the_old_settings_and_keeps_what_the_day_lacks() {
    let folder = shop();
    folder.run(&format!("{TRAIN} --window 7 --negative 9 --deterministic"), 0);
    let day = (0..40).flat_map(|group| ["a0", "a1", "new"].map(|item| format!("{group},{item}")));
    folder.write("day.csv", table(&Vec::from_iter(day)));
    let warnings = folder.run("items train day.csv --init log.w2v --sample 0.5 --deterministic -q", 0).1;
    let settings = folder.json("info day.w2v")["training"].clone();
    assert_eq!([&settings["window"], &settings["negative"], &settings["dim"]], [7, 9, 16]);
    assert!(settings["sample"] == 0.5 && warnings.is_empty(), "{warnings}");
    assert_eq!(open(&folder, "day.w2v").get("c0"), open(&folder, "log.w2v").get("c0"));
    assert!(
        column(&folder.run("items recommend day.w2v c0 -k 5", 0).0, 0)
            .iter()
            .all(|item| item.starts_with('c'))
    );
    assert!(column(&folder.run("items recommend day.w2v a0 a1 -k 5", 0).0, 0).contains(&"new"));
    // It was drawn as a negative, and that change is taken back whole.
    let output_row = |name| {
        let model = open(&folder, name);
        model.output_vectors().unwrap()[16 * model.index("c0").unwrap()..][..16].to_vec()
    };
    assert_eq!(output_row("day.w2v"), output_row("log.w2v"));

    folder.write("text.txt", "a0 a1 a2\n".repeat(9));
    folder.run("train text.txt --init log.w2v --negative 3 --epochs 1", 0);
    let settings = folder.json("info text.w2v")["training"].clone();
    assert!(settings["arch"] == "cbow" && settings["window"] == 7 && settings["negative"] == 3, "{settings}");
}

#[test]
fn a_refresh_adds_a_slow_seller_after_the_old_items() {
    let folder = trained();
    folder.write("day.csv", table(&["1,a0", "1,banjo", "2,a1", "2,a2", "2,banjo"].map(String::from)));
    folder.run("items train day.csv --init log.w2v", 0);
    assert!(open(&folder, "day.w2v").words().eq(open(&folder, "log.w2v").words().chain(["banjo"])));
    folder.run("items train day.csv --init log.w2v --min-count 5", 0);
    assert_eq!(open(&folder, "day.w2v").index("banjo"), None);
}

#[test]
fn a_stopped_run_resumes_to_the_same_model_and_only_on_its_own_log() {
    let folder = shop();
    let (log, stop) = ([folder.path("log.csv")], std::sync::Arc::<std::sync::atomic::AtomicBool>::default());
    let trainer = Trainer::new().dim(16).epochs(4).deterministic(true);
    let run = |trainer| ItemTrainer::new(trainer).holdout(&log[0]).train(&log);
    let whole = run(trainer.clone()).unwrap();
    let losses = Vec::from_iter(whole.report().epochs.iter().map(|epoch| epoch.holdout_loss.unwrap()));
    assert!(losses[3] < losses[0]);

    let stopping = trainer.clone().checkpoint(folder.path("state")).cancel_flag(stop.clone());
    let stopped = run(stopping.on_event(move |event| {
        stop.fetch_or(
            matches!(event, w2v::Event::Epoch { number: 2, .. }),
            std::sync::atomic::Ordering::SeqCst,
        );
    }));
    assert_eq!(stopped.unwrap_err().kind(), w2v::ErrorKind::Cancelled);
    let resuming = trainer.resume(folder.path("state"));
    assert_eq!(run(resuming.clone()).unwrap().vectors(), whole.vectors());
    folder.write("log.csv", folder.read("log.csv").replacen("g0,", "g1,", 1));
    assert_says(run(resuming).unwrap_err(), &["another corpus"]);
}

#[test]
fn a_callback_stops_a_run_and_its_checkpoint_keeps_the_rate() {
    let (folder, trainer) = (Folder::new(), Trainer::new().dim(2).epochs(2).deterministic(true).threads(1));
    let run =
        |trainer| ItemTrainer::new(trainer).train_events((0..60).map(|n| Event::new(n / 3, n % 7))).unwrap();
    let stopping = trainer.clone().lr(0.01).checkpoint(folder.path("state"));
    assert_eq!(run(stopping.on_epoch(|_| std::ops::ControlFlow::Break(()))).report().epochs.len(), 1);
    assert_eq!(run(trainer.clone().resume(folder.path("state"))).vectors(), run(trainer.lr(0.01)).vectors());
}

#[test]
fn a_log_whose_users_and_items_share_their_numbers_is_no_text_either() {
    let (folder, row) = (Folder::new(), |n| format!("{}\t{}\t{}\n", n % 7, n % 5, 881_250_949 + n));
    folder.write("u.data", (0..40).map(row).collect::<String>());
    assert_says(folder.run("train u.data --epochs 1 --dim 2", 1).1, &["w2v items train"]);
}

#[test]
fn a_log_that_is_given_as_text_is_refused_with_a_remedy_that_leads_to_its_neighbours() {
    let folder = Folder::new();
    folder.write(
        "events.log",
        rows(0..600).iter().map(|row| row.replace(',', "\t") + "\tview\n").collect::<String>(),
    );
    assert_says(
        folder.run("train events.log --epochs 1 --dim 8", 1).1,
        &["looks like a table", "w2v items train"],
    );
    folder.run("items train events.log --group-column 1 --item-column 2 --dim 16", 0);
    let Value::Array(all) = folder.json("similar events.w2v --all -k 5") else { panic!("no list") };
    let aisle = |item: &Value| item.as_str().unwrap().chars().next();
    assert_eq!(all.len(), 30 * 5);
    assert!(all.iter().all(|hit| hit["query"] != hit["word"] && aisle(&hit["query"]) == aisle(&hit["word"])));
}

/// Each item of a log with its count and its vector, or the log's refusal.
fn learned(log: &str, format: LogFormat) -> Result<Vec<(String, u64, Vec<f32>)>, String> {
    let folder = Folder::new();
    let trainer = Trainer::new().dim(2).window(1).epochs(1).min_count(1).threads(1).deterministic(true);
    let model = ItemTrainer::new(trainer).format(format).train([folder.write("log", log)]);
    let model = model.map_err(|error| error.to_string())?;
    let counts = model.words().zip(model.counts().unwrap());
    Ok(counts.map(|(item, &count)| (item.into(), count, model.get(item).unwrap().into())).collect())
}

#[test]
fn the_logs_that_people_have_give_the_clean_log_s_model() {
    let named = LogFormat::new;
    let numbered = || named().group_column("1").item_column("2");
    let expected = learned("group,item\n1,10\n1,11\n1,12\n2,11\n2,12\n", named());
    let events = "{\"group\": 1, \"events\": [{\"id\": 10}, {\"id\": 11}, {\"id\": 12}]}\n\
                  {\"group\": 2, \"events\": [{\"id\": 11}, {\"id\": 12}]}";
    for (log, format) in [
        ("group,item\n1,10.0\n1.0,11\n1,1.2e+01\n2,11.0\n2,12\n2,\n", named()),
        ("group;item\n1;10\n1;11\nNA;10\nNA;11\n1;12\n\\N;12\n2;NULL\n2;11\n2;12\n", named()),
        ("1::10::5\n1::11::5\n1::12::5\n2::11::5\n2::12::5\n", numbered()),
        ("# a note\n1 10\n1  11\n1\t12\n2 11\n2 12 \n", numbered()),
        ("group,item\n1,\"[10, 11, 12]\"\n2,\"[11.0, 12.0]\"\n", named()),
        ("group\titem\n1\t10 11 12\n2\t11 12\n", named()),
        ("group,item\n1,10+11+12\n2,11+12\n", named().item_separator("+")),
        (events, named().item_column("events.id")),
    ] {
        assert!(expected.is_ok() && learned(log, format) == expected, "{log}");
    }
}

#[test]
fn a_cell_that_may_list_items_is_cut_or_kept_as_the_user_says() {
    let log = "group\titem\n1\ttea,mug\n1\tmug,tea,jam\n";
    assert_says(
        learned(log, LogFormat::new()).unwrap_err(),
        &["--item-separator \",\"", "--item-separator \"\""],
    );
    let count = |log, format| learned(log, format).unwrap().len();
    assert_eq!(count(log, LogFormat::new().item_separator(",")), 3);
    assert_eq!(count(log, LogFormat::new().item_separator("")), 2);
    assert_eq!(count("group,item\n1,red mug\n1,mug rack\n1,big red mug\n", LogFormat::new()), 3);
}

#[test]
fn the_order_of_a_date_comes_from_its_whole_column_or_from_the_flag() {
    let timed = || LogFormat::new().time_column("time");
    let log = |times: [&str; 4]| {
        let rows = times.iter().zip(["a", "b", "c", "d"]).map(|(time, item)| format!("1,{item},{time}\n"));
        format!("group,item,time\n{}", String::from_iter(rows))
    };
    let expected = learned(&log(["2011-02-01", "2011-01-02", "2011-01-13", "2011-03-01"]), timed());
    assert!(expected.is_ok());
    for times in [
        ["2/1/2011 8:20", "1/2/2011 8:20", "1/13/2011 8:20", "3/1/2011 8:20"],
        ["01.02.2011", "02.01.2011", "13.01.2011", "01.03.2011"],
        ["2011-02", "2010-W52-7", "2011-01-13", "1 March 2011"],
    ] {
        assert_eq!(learned(&log(times), timed()), expected, "{times:?}");
    }
    let either = log(["2/1/11", "1/2/11", "1/12/11", "3/1/11"]);
    for either in [&either, &either.replace("/11", "/2011")] {
        assert_says(learned(either, timed()).unwrap_err(), &["line 2", "--date-order mdy"]);
        assert_eq!(learned(either, timed().date_order(DateOrder::MonthFirst)), expected);
    }
    let both = log(["1/13/2011", "13/1/2011", "1/1/2011", "1/1/2011"]);
    assert_says(learned(&both, timed()).unwrap_err(), &["line 3", "another order"]);
}

#[test]
fn a_stored_model_whose_ids_were_written_as_floats_still_matches_its_log() {
    let folder = Folder::new();
    let events = (0..30).map(|row| Event::new(row / 3, format!("{}.0", row % 3)));
    let trainer = ItemTrainer::new(Trainer::new().dim(2).epochs(1));
    trainer.train_events(events).unwrap().save(folder.path("old.w2v")).unwrap();
    folder.write("log.csv", "group,item\n1,0.0\n1,1.0\n1,2.0\n");
    assert_eq!(folder.json("items test old.w2v log.csv")["unknown_events"], 0);
    folder.run("items train log.csv --init old.w2v --epochs 1", 0);
    assert!(open(&folder, "log.w2v").words().eq(["0.0", "1.0", "2.0"]));
}

#[test]
fn rows_are_read_alike_at_the_start_of_a_log_and_far_below_it() {
    let plain = String::from_iter((0..1100).map(|row| format!("{},i{}\n", row / 2, row % 3)));
    let odd = "1,\"i1\"\r\n2,\"a,\"\"b\"\"\"\n\n# a longer note\n3.0,é\ngroup,item\n\u{feff}4,\"c\nd\"\nNA,i0\n5,i:j\n6,z";
    for separator in [",", "\t", "::", " "] {
        let learned =
            |rows: String| learned(&format!("group,item\n{rows}").replace(',', separator), LogFormat::new());
        // Between spaces, a cell holds no line break.
        let odd = if separator == " " { odd.replace("c\nd", "c") } else { odd.into() };
        let expected = learned(format!("{odd}\n{plain}"));
        assert_eq!(expected.as_ref().map(Vec::len), Ok(8), "{separator:?}");
        assert_eq!(learned(format!("{plain}{odd}")), expected, "{separator:?}");
    }
}

/// 300 users with 30 events each, among 200 items on a ring. A user takes items from near a place on the ring, which
/// moves by `drift` items an event, one way or the other.
fn tastes(drift: u64) -> Vec<(u64, u64, u64)> {
    let event = |user: u64, time: u64| {
        let travelled = if user.is_multiple_of(2) { drift * time } else { drift * (30 - time) };
        (user, (pick(200, user) + travelled + pick(40, 1000 + 30 * user + time)) % 200, time)
    };
    (0..300).flat_map(|user| (0..30).map(move |time| event(user, time))).collect()
}

fn timed_table<'a>(events: impl IntoIterator<Item = &'a (u64, u64, u64)>) -> String {
    let rows = events.into_iter().map(|(user, item, time)| format!("{user},i{item},{time}\n"));
    format!("group,item,time\n{}", String::from_iter(rows))
}

/// A folder with the events in `all.csv`, and a model `log.w2v` of all but those of the last time.
fn trained_before_the_end(events: &[(u64, u64, u64)]) -> Folder {
    let folder = Folder::new();
    let end = events.iter().map(|event| event.2).max().unwrap();
    folder.write("all.csv", timed_table(events));
    folder.write("log.csv", timed_table(events.iter().filter(|event| event.2 < end)));
    folder.run(&format!("{TRAIN} --time-column time --deterministic"), 0);
    folder
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn recency_is_learnt_where_tastes_drift_and_a_refresh_keeps_it() {
    let folder = trained_before_the_end(&tastes(6));
    let blends = folder.json("info log.w2v")["blends"].clone();
    assert!(number(&blends["new"]["recency"]) >= 0.8, "{blends}");
    // The next item is one of 40, so no 20 find more than half. Without the order, they find a tenth.
    let recall =
        |model| number(&folder.json(&format!("items test {model} all.csv --time-column time"))["recall"]);
    assert!(recall("log.w2v") > 0.3, "{}", recall("log.w2v"));
    let best = |history| {
        column(&folder.run(&format!("items recommend log.w2v {history} -k 1"), 0).0, 0)[0][1..]
            .parse::<u64>()
            .unwrap()
    };
    assert!(best("i50 i52 i150 i152").abs_diff(150) < 40 && best("i150 i152 i50 i52").abs_diff(50) < 40);

    let day = (0..60).flat_map(|user| [(user, 7, 0), (user, 999, 1)]);
    folder.write("day.csv", timed_table(&Vec::from_iter(day)));
    folder.run("items train day.csv --time-column time --init log.w2v --deterministic", 0);
    assert_eq!(folder.json("info day.w2v")["blends"], blends);
    assert!(recall("day.w2v") > recall("log.w2v") - 0.03);
    assert_eq!(column(&folder.run("items recommend day.w2v i7 -k 1", 0).0, 0), ["i999"]);
}

#[test]
fn baskets_whose_events_share_a_time_are_learnt_as_sets() {
    let folder = Folder::new();
    let events = Vec::from_iter(tastes(0).into_iter().take(1800).map(|(user, item, _)| (user, item, user)));
    folder.write("log.csv", timed_table(&events));
    let [sets, timed] = ["", " --time-column time"].map(|flags| {
        folder.run(&format!("{TRAIN} --epochs 2 --deterministic -o log.w2v{flags}"), 0);
        folder.run("items recommend log.w2v i50 i52", 0).0
    });
    assert_eq!(sets, timed);
}

#[test]
fn no_recency_is_learnt_where_order_means_nothing() {
    let blends = trained_before_the_end(&tastes(0)).json("info log.w2v")["blends"].clone();
    assert!(number(&blends["new"]["recency"]) <= 0.25, "{blends}");
}

#[test]
fn repeats_beat_buying_it_again() {
    // A basket has three of its customer's five staples, and three of the twelve items of the customer's aisle.
    let event = |user: u64, time: u64, at: u64| {
        let draw = 1000 * user + 10 * time + at;
        let item =
            if at < 3 { pick(120, 5 * user + pick(5, draw)) } else { 120 + user % 10 * 12 + pick(12, draw) };
        (user, item, time)
    };
    let folder = trained_before_the_end(&Vec::from_iter((0..7200).map(|n| event(n / 24, n / 6 % 4, n % 6))));
    let test = |flags| folder.json(&format!("items test log.w2v all.csv --time-column time -k 17{flags}"));
    let scores = test(" --repeats");
    let again = number(&scores["buy_it_again"]["recall"]);
    assert!(number(&scores["recall"]) > again + 0.1 && number(&test("")["recall"]) < again, "{scores}");
    assert!(column(&folder.run("items recommend log.w2v i3 i9 i3 --repeats -k 2", 0).0, 0).contains(&"i3"));
    assert_says(folder.run("items test log.w2v all.csv --repeats", 2).1, &["--time-column"]);
}

#[test]
fn a_test_hides_together_all_events_of_the_last_time() {
    let folder = trained();
    folder.write(
        "test.csv",
        "group,item,time\n1,a0,1\n1,b0,2\n1,b0,3\n1,a0,4\n1,a1,4\n1,e0,4\n2,c0,1\n2,c1,1\n",
    );
    let test = |flags| folder.json(&format!("items test log.w2v test.csv --time-column time {flags}"));
    let scores = test("-k 30");
    assert_eq!([&scores["groups"], &scores["hidden_items"]], [1, 3]);
    assert_eq!([&scores["recall"], &scores["popularity"]["recall"]], [2.0 / 3.0; 2]);
    assert_eq!([&scores["buy_it_again"]["recall"], &scores["buy_it_again"]["mrr"]], [1.0 / 3.0, 0.5 / 3.0]);
    assert_eq!(test("-k 30 --repeats")["recall"], 1.0);

    folder.write("test.csv", "group,item,time\n2,c0,1\n2,c1,1\n");
    assert_says(
        folder.run("items test log.w2v test.csv --time-column time", 1).1,
        &["leave out --time-column"],
    );
    folder.run("items test log.w2v test.csv", 0);
}

#[test]
fn a_stored_model_scores_by_the_sum_that_the_manual_gives() {
    let path = std::path::Path::new("tests/fixtures/items-5.w2v");
    let model = Embeddings::open(path).unwrap();
    let bytes = std::fs::read(path).unwrap();
    let file = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    let words = |name| file.tensor(name).unwrap().data().as_chunks::<4>().0.to_vec();
    let places = Vec::from_iter(words("companions").into_iter().zip(words("companion_weights")));
    let (items, dim) = (model.len(), model.dim());
    let companion = |item: usize, row: usize| -> f32 {
        let places = places.chunks(places.len() / items).nth(item).unwrap().iter();
        places
            .filter(|place| u32::from_le_bytes(place.0) as usize == row)
            .map(|place| f32::from_le_bytes(place.1))
            .sum()
    };
    let product = |input: usize, output: usize| -> f32 {
        let output = &model.output_vectors().unwrap()[dim * output..];
        model.input_vectors()[dim * input..][..dim].iter().zip(output).map(|(a, b)| a * b).sum()
    };
    let all = Vec::from_iter((0..items * items).map(|pair| product(pair / items, pair % items)));
    let mean = all.iter().sum::<f32>() / all.len() as f32;
    let spread = (all.iter().map(|score| (score - mean).powi(2)).sum::<f32>() / all.len() as f32).sqrt();
    let info = Folder::new().json(&format!("info {}", path.canonicalize().unwrap().display()));
    let weight = |name| number(&info["blends"]["new"][name]) as f32;
    assert!(weight("recency") > 0.0 && weight("companions") > 0.0);

    let history = [(5, 2f32.powf(-weight("recency"))), (2, 1.5f32.powf(-weight("recency"))), (9, 1.0)];
    let sum =
        |term: &dyn Fn(usize) -> f32| history.iter().map(|&(item, weight)| weight * term(item)).sum::<f32>();
    let total = sum(&|_| 1.0);
    let count = |row: usize| model.counts().unwrap()[row] as f32 + 1.0;
    let recommender = Recommender::new(&model).unwrap().sharpness(0.5).unwrap();
    let hits = recommender.recommend(&history.map(|(item, _)| model.word(item).unwrap()), 99).unwrap().hits;
    assert_eq!(hits.len(), items - 3);
    for w2v::Hit { index: row, score, .. } in hits {
        let expected = (sum(&|item| (0.5 / spread * product(item, row)).exp()) / total).ln() / 0.5
            + weight("companions") * sum(&|item| companion(item, row)) / total.sqrt()
            + weight("popularity") * (count(row) / count(0)).ln();
        assert!((score / spread - expected).abs() < 1e-3, "{score} {expected}");
    }
}

#[test]
fn info_shows_a_blend_s_weights_in_their_short_form() {
    let folder = Folder::new();
    folder.write("old.w2v", std::fs::read("tests/fixtures/items-5.w2v").unwrap());
    assert_says(folder.run("info old.w2v", 0).0, &["blends.new.sharpness\t0.35\n"]);
}

#[test]
fn a_compressed_model_keeps_the_companions_of_the_items_that_stay() {
    let folder = trained();
    folder.run("compress log.w2v -o small.w2v --max-size 8000", 0);
    let small = open(&folder, "small.w2v");
    assert!(
        (10..30).contains(&small.len()) && std::fs::metadata(folder.path("small.w2v")).unwrap().len() <= 8000
    );
    let stock = Vec::from_iter(small.words());
    let best = |model: &Embeddings| {
        let recommender = Recommender::new(model).unwrap().candidates(&stock).unwrap();
        recommender.recommend(&stock[..1], 1).unwrap().hits[0].score
    };
    assert!((best(&small) / best(&open(&folder, "log.w2v")) - 1.0).abs() < 0.2);
}
