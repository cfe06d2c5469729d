//! Corpora as people have them.

use std::io::Write;

use w2v::Embeddings;

use crate::folder::{Folder, assert_says};
use crate::sample;

const CLEAN: &str = "the café isn't open\nit closed at 10 pm\n";

fn tokens(bytes: impl AsRef<[u8]>, flags: &str) -> (String, String) {
    let folder = Folder::new();
    folder.write("text", bytes);
    folder.run(format!("tokenize text {flags}").trim(), 0)
}

/// What `train` says of a corpus that it must refuse.
fn refusal(bytes: impl AsRef<[u8]>, flags: &str) -> String {
    let folder = Folder::new();
    folder.write("text", bytes);
    let (_, said) = folder.run(format!("train text {flags}").trim(), 1);
    assert!(!folder.path("text.w2v").exists());
    said
}

fn archives(text: &[u8]) -> [Vec<u8>; 4] {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    gzip.write_all(text).unwrap();
    bzip2.write_all(text).unwrap();
    [
        gzip.finish().unwrap(),
        bzip2.finish().unwrap(),
        liblzma::encode_all(text, 1).unwrap(),
        zstd::encode_all(text, 1).unwrap(),
    ]
}

#[test]
fn line_ends_marks_and_unicode_spellings_give_the_clean_file_s_tokens() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    for form in [
        CLEAN.replace('\n', "\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        format!("\n \n{}", CLEAN.replace('\n', "\n\n\t\n")).into(),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        CLEAN.replace('é', "E\u{301}").replace(' ', "\u{a0}").replace('\'', "’").into(),
    ] {
        assert_eq!(tokens(&form, ""), (CLEAN.into(), String::new()), "{form:?}");
    }
}

#[test]
fn item_ids_are_kept_byte_for_byte() {
    assert_eq!(
        tokens("\u{feff}SKU-10_b\tsku-10_B  é.1,\r\n", "--tokenizer whitespace").0,
        "SKU-10_b sku-10_B é.1,\n"
    );
    assert_eq!(tokens("Paris, Texas", "--keep-case --json").0, "[[\"Paris\",\"Texas\"]]\n");
}

#[test]
fn cutting_a_long_line_into_blocks_loses_and_splits_no_word() {
    // Five megabytes each: with spaces, with commas alone, and with no separator at all.
    for (unit, words) in [
        ("naïve words ", "naïve words "),
        ("один,two's,", "один two's "),
        ("我们昨天在大学学习。", "我们 昨天 在 大学 学习 "),
        ("我们学习", "我们 学习 "),
    ] {
        let times = 5_000_000 / unit.len();
        let expected = words.repeat(times).trim_end().to_owned() + "\n";
        for flags in ["", "--lossy"] {
            assert!(tokens(unit.repeat(times), flags).0 == expected, "{unit} {flags}");
        }
    }
}

#[test]
fn every_word_of_a_single_line_trains() {
    let folder = Folder::new();
    // The sample comes last, behind more than a block of other words.
    folder.write("line", "some other text ".repeat(200_000) + &sample::text().replace('\n', " "));
    let report = folder.json("train line --dim 24 --sample 1e-3 --epochs 5");
    assert_eq!(report["corpus_words"], 744_000);
    sample::assert_learnt(&Embeddings::open(folder.path("line.w2v")).unwrap());
}

#[test]
fn no_window_crosses_a_line_or_a_file() {
    assert_says(refusal("one\ntwo\r".repeat(10), ""), &["no line", "two words"]);
    let folder = Folder::new();
    folder.write("a", "one");
    folder.write("b", "two");
    assert_says(folder.run("train a b --min-count 1", 1).1, &["no line", "two words"]);
}

#[test]
fn scripts_without_spaces_are_cut_into_words() {
    for (text, words) in [
        ("我们昨天在大学休息。", "我们 昨天 在 大学 休息"),
        ("学生用C++和iPhone15学习", "学生 用 c++ 和 iphone15 学习"),
        ("今日は東京でコーヒーを買う", "今日 は 東京 で コーヒー を 買う"),
        ("ฉันชอบกินข้าว", "ฉัน ชอบ กิน ข้าว"),
        ("ตามที่กฎหมาย", "ตาม ที่ กฎหมาย"),
        ("在北京_大学学习", "在 北京_大学 学习"),
    ] {
        assert_eq!(tokens(text, ""), (format!("{words}\n"), String::new()));
    }
    let segmented = "我们 在 这里 写 一些 句子\n".repeat(20);
    assert_eq!(tokens(&segmented, "--tokenizer whitespace"), (segmented.clone(), String::new()));
    assert_says(tokens(segmented.replace(' ', ""), "--tokenizer whitespace").1, &["without spaces"]);
}

#[test]
fn only_a_model_with_the_dictionary_s_words_has_the_format_that_needs_it() {
    let folder = Folder::new();
    folder.write("zh", "我们昨天在大学休息。\n老师今天在图书馆工作。\n".repeat(9));
    folder.write("en", "we rested at the university\n".repeat(9));
    for (command, version) in [("train zh", 3), ("docs train zh", 3), ("train en", 1)] {
        let model = format!("{}.w2v", command.replace(' ', "-"));
        let said = folder.run(&format!("{command} -o {model} --dim 2 --epochs 1"), 0).1;
        assert!(!said.contains("without spaces"), "{said}");
        let info = folder.json(&format!("info {model}"));
        assert_eq!([&info["format_version"], &info["tokenizer_version"]], [version, 4]);
    }
    let model = Embeddings::open(folder.path("train-zh.w2v")).unwrap();
    assert_eq!(model.text_vector("大学！").unwrap(), *model.get("大学").unwrap());

    let imported = Embeddings::new(["大学", "休", "息"], vec![1.0, 2.0, 3.0], 1).unwrap();
    assert_eq!(imported.tokenize("大学休息"), ["大学", "休", "息"]);
}

#[test]
fn a_network_takes_characters_unless_its_vectors_have_the_dictionary_s_words() {
    let folder = Folder::new();
    folder.write("rows", "大学\t我们在大学学习\n公园\t老师在公园休息\n".repeat(9));
    folder.write("zh.vec", "2 2\n大学 1 0\n公园 0 1\n");
    folder.write("en.vec", "2 2\ncat 1 0\ndog 0 1\n");
    for command in ["classify train", "match train --buckets 64 --units 8 --dim 8"] {
        for (flags, has_dictionary) in
            [("", false), (" --vectors en.vec", false), (" --vectors zh.vec", true)]
        {
            folder.run(&format!("{command} rows -o m.w2v --epochs 1{flags}"), 0);
            let info = folder.json("info m.w2v");
            assert_eq!(info["tokenizer_version"], if has_dictionary { 4 } else { 3 });
            assert_eq!(info["format_version"] == 3, has_dictionary);
            std::fs::remove_file(folder.path("m.w2v")).unwrap();
        }
    }
}

#[test]
fn models_of_both_later_tokenizers_keep_their_rules() {
    use crate::folder::fixture;
    let folder = Folder::new();
    folder.write("text", "大学 wa\u{34f}ter\n".repeat(9));
    for (name, tokens) in [("tokenizer-2.w2v", "大 学 wa\u{34f}ter"), ("version-3.w2v", "大学 water")] {
        folder.write(name, fixture(name));
        let next = format!("next-{name}");
        folder.run(&format!("train text --init {name} -o {next} --epochs 1"), 0);
        for name in [name, &next] {
            let bytes = std::fs::read(folder.path(name)).unwrap();
            assert_eq!(
                String::from_utf8_lossy(&bytes).contains("needs_segmenter"),
                tokens.starts_with("大学")
            );
            let model = Embeddings::open(folder.path(name)).unwrap();
            assert_eq!(model.tokenize("大学 wa\u{34f}ter").join(" "), tokens);
            assert!(tokens.split(' ').all(|token| model.find(token).is_some()));
        }
    }
}

#[test]
fn invisible_characters_make_no_second_spelling() {
    for mark in [
        '\u{34f}',
        '\u{115f}',
        '\u{17b4}',
        '\u{180e}',
        '\u{206a}',
        '\u{3164}',
        '\u{200d}',
        '\u{e0041}',
        '\u{e0100}',
    ] {
        let text = format!("wa{mark}ter 大{mark}学 e{mark}\u{301}");
        assert_eq!(w2v::Tokenizer::Unicode.tokenize(&text), ["water", "大学", "é"], "{mark:?}");
    }
    let wales = "🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}";
    for word in [wales, "👩\u{200d}🔬", "می\u{200c}رود", "क्\u{200d}ष"] {
        assert_eq!(w2v::Tokenizer::Unicode.tokenize(word), [word]);
    }
}

#[test]
fn a_table_is_read_from_its_column_text() {
    for (name, table) in [
        ("posts", "{\"id\": 0, \"text\": \"Kr\\u00f6te sat\"}\n{\"id\": 1, \"text\": \"a dog\"}\n"),
        ("posts", "id,Text\n0,\"Kröte, sat\"\n1,a dog\n"),
        ("posts.txt", "text\tlabel\nKröte sat\tx\na dog\ty\n"),
        ("posts.csv", "Our posts\n\nid;text\n0;Kröte sat\n1;a dog\n"),
        ("posts.csv", "label,text\n__label__x,Kröte sat\n__label__y,a dog\n"),
        ("posts.csv", "text\nKröte sat\na dog\n"),
        ("posts", "['kröte', 'sat']\n['a', 'dog']\n"),
    ] {
        let folder = Folder::new();
        folder.write(name, table);
        folder.write("prose", "the end\n");
        let expected = ("kröte sat\na dog\nthe end\n".to_owned(), String::new());
        assert_eq!(folder.run(&format!("tokenize {name} prose"), 0), expected, "{table}");
        assert_eq!(folder.run(&format!("phrases {name} prose -o -"), 0).0, expected.0);
        let report =
            folder.json(&format!("train {name} --holdout {name} -o m.w2v --min-count 1 --dim 2 --epochs 1"));
        assert_eq!(report["corpus_words"], 4);
    }
    assert_eq!(tokens("id,text\n0,a dog\n", "--plain-text"), ("id text\n0 a dog\n".into(), String::new()));
}

#[test]
fn any_other_table_is_refused_with_remedies_that_work() {
    let rows = |header: &str, row: &dyn Fn(usize) -> String| {
        header.to_owned() + &String::from_iter((0..30).map(row))
    };
    let events = rows("invoice,item\n", &|row| format!("{},{}\n", row / 3, ["cow", "pig", "hen"][row % 3]));
    let long = "the cat sat\n".repeat(200);
    for (name, table, says, remedy) in [
        ("events.csv", events.clone(), "w2v items train", "--text-column item"),
        ("events", events, "w2v items train", "--token-separator ,"),
        (
            "labelled",
            rows("", &|row| format!("{}\tthe cat sat\n", ["good", "bad"][row % 2])),
            "--text-column 2",
            "--text-column 2",
        ),
        (
            "films",
            rows("name,plot\n", &|_| "Big Cat,\"it sat, and left\"\n".into()),
            "\"plot\"",
            "--text-column plot",
        ),
        (
            "long.csv",
            rows("id,body\n", &|row| format!("{row},\"{long}\"\n")),
            "\"body\"",
            "--text-column body",
        ),
        ("posts", rows("", &|_| "{\"body\": \"the cat sat\"}\n".into()), "\"body\"", "--text-column body"),
        ("posts", "[\n {\"text\": \"the cat sat\"}\n]\n".into(), "one JSON document", "--plain-text"),
    ] {
        let folder = Folder::new();
        folder.write(name, table);
        folder.write("prose", "the cat sat\n".repeat(9));
        for command in ["tokenize", "phrases", "train -o m.w2v", "train prose -o m.w2v --holdout"] {
            assert_says(folder.run(&format!("{command} {name}"), 1).1, &[name, says, "--plain-text"]);
        }
        assert!(!folder.path("m.w2v").exists());
        for flags in [remedy, "--plain-text"] {
            assert_ne!(folder.run(&format!("tokenize {name} {flags}"), 0).0, "");
        }
    }
}

#[test]
fn prose_with_commas_or_tabs_is_no_table() {
    for lines in [
        "Well, the cat sat.\nYes, the dog left.\n",
        "text, sound and pictures\nwords, notes and colours\n",
        "\tIt was late.\n\tThe cat sat down.\n",
        "It was late.\tThe cat sat down.\nNobody came in.\tIt slept all day.\n",
        "cat\tdog\thorse\ndog\thorse\tcat\nhorse\tcat\tdog\n",
        "It cost 1,000 pounds.\nAbout 2,500 people came.\n",
        "今天,我们在大学学习。\n昨天,他们花了1,000元。\n",
        "text\nthe cat \"sat\n",
        "{curly} words; more words\n[1] a note; another note\n",
    ] {
        let text = lines.repeat(15);
        assert_eq!(tokens(&text, ""), (tokens(&text, "--plain-text").0, String::new()), "{lines}");
    }
}

#[test]
fn bytes_that_do_not_decode_are_an_error_with_their_line_until_a_flag_says_what_to_do() {
    // A short file is streamed, and a long one is mapped.
    for (lines, end) in [(2, "\n"), (2, "\r"), (400_000, "\r\n")] {
        let bytes = [format!("some text{end}").repeat(lines).as_bytes(), b"caf\xe9 noir\n\xff"].concat();
        assert_says(refusal(&bytes, ""), &[&format!("text, line {}:", lines + 1), "--encoding", "--lossy"]);
        assert!(tokens(&bytes, "--encoding latin-1").0.ends_with("café noir\nÿ\n"));
        assert!(tokens(&bytes, "--lossy").0.ends_with("caf noir\n"));
    }
    assert_says(refusal(b"ok\n\x81 ", "--encoding shift_jis"), &["line 2", "Shift_JIS"]);
}

#[test]
fn a_folder_gives_its_files_in_order_without_the_hidden_ones() {
    let folder = Folder::new();
    for name in ["in/sub", "in/.git", "empty"] {
        std::fs::create_dir_all(folder.path(name)).unwrap();
    }
    for (name, text) in [
        ("in/z", "last"),
        ("in/a", "first"),
        ("in/sub/m", "middle"),
        ("in/.hidden", "no"),
        ("in/in.w2v", "no"),
        ("in/.git/x", "no"),
    ] {
        folder.write(name, text);
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("nowhere", folder.path("in/.#lock")).unwrap();
    assert_eq!(folder.run("tokenize in", 0).0, "first\nmiddle\nlast\n");
    assert_says(folder.run("train empty", 1).1, &["empty holds no files"]);
}

#[test]
fn archives_are_read_to_their_last_member_past_any_padding_from_files_and_standard_input() {
    for archive in archives(CLEAN.as_bytes()) {
        assert_eq!(tokens(archive.repeat(3), "").0, CLEAN.repeat(3));
        assert_eq!(tokens([&archive[..], &[0; 509]].concat().repeat(2), "").0, CLEAN.repeat(2));
        assert_says(refusal([&archive[..], b"\0\0junk"].concat(), ""), &["damaged"]);
        Folder::new().command("tokenize -").write_stdin(archive).assert().success().stdout(CLEAN);
    }
}

#[test]
fn nothing_is_trained_on_half_an_archive_or_on_noise() {
    for archive in archives(sample::text().as_bytes()) {
        for length in [archive.len() / 2, archive.len() - 1] {
            assert_says(refusal(&archive[..length], "--lossy"), &["text is a cut-off or damaged"]);
        }
    }
    let noise: Vec<u8> = (0..5000u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    let utf16: Vec<u8> = CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, says) in [
        ([b"%PDF-1.4\n", sample::lines(99).as_bytes()].concat(), "PDF"),
        ([b"\x89PNG\r\n\x1a\n", &noise[..]].concat(), "image"),
        (noise.clone(), "binary data"),
        ([sample::lines(200).as_bytes(), &noise].concat(), "line 201: the text turns into binary data"),
        (b"\xff\xfe\0\0a\0\0\0".into(), "UTF-32"),
        (utf16.clone(), "--encoding utf-16le"),
    ] {
        assert_says(refusal(&bytes, "--lossy"), &[says]);
    }
    assert_says(refusal(sample::text() + &"\0".repeat(99), ""), &["line 9001", "binary data"]);
    assert_eq!(tokens("a stray\0here", "").0, "a stray here\n");
    assert_eq!(tokens(utf16, "--encoding utf-16le").0, CLEAN);
}

#[test]
fn a_corpus_with_nothing_to_learn_is_refused_with_its_counts() {
    assert_says(Folder::new().run("train absent.txt", 1).1, &["absent.txt", "check the path"]);
    assert_says(refusal("", ""), &["text has 0 words", "empty"]);
    assert_says(
        refusal("a b b c", ""),
        &["4 words, 3 distinct", "--min-count 5", "highest count is 2", "lower --min-count"],
    );
    assert_says(refusal("a ".repeat(100), ""), &["100 words, 1 distinct"]);
}

#[test]
fn a_small_corpus_gets_a_warning_only_where_flags_keep_it_from_learning() {
    let folder = Folder::new();
    folder.write("small", sample::lines(200));
    assert_eq!(folder.run("train small --quiet", 0).1, "");
    assert_says(
        folder.run("train small --quiet --epochs 2", 0).1,
        &["warning", "too small", "leave out --epochs"],
    );
    assert!(folder.path("small.w2v").exists());
}

#[test]
fn a_token_of_megabytes_is_skipped_and_counted_once() {
    let longest = "x".repeat(4096);
    let text = format!("before {} {longest} {longest}x after", "é".repeat(3_000_000));
    for flags in ["", "--tokenizer whitespace", "--lossy"] {
        let warning = "warning: skipped 2 tokens of more than 4096 bytes\n".into();
        assert!(tokens(&text, flags) == (format!("before {longest} after\n"), warning), "{flags}");
    }
}

#[test]
fn a_model_keeps_the_version_of_the_tokenizer_that_it_was_trained_with() {
    use crate::folder::fixture;
    let (folder, text) = (Folder::new(), "İzmir C++ 😀");
    folder.write("old.w2v", fixture("version-1.w2v"));
    folder.write("text", format!("the {text}\n").repeat(9));
    for (flags, tokens) in [
        ("--dim 2", "izmir c++ 😀"),
        ("--init old.w2v", "i\u{307}zmir c"),
        ("--init old.w2v --tokenizer unicode", "i\u{307}zmir c"),
    ] {
        let said = folder.run(&format!("train text -o new.w2v --sample 0 {flags}"), 0).1;
        let model = Embeddings::open(folder.path("new.w2v")).unwrap();
        assert_eq!(
            (model.tokenize(text).join(" "), model.tokenizer()),
            (tokens.into(), Some(Default::default()))
        );
        assert!(model.find("İzmir").is_some() && !said.contains("differs"), "{said}");
    }

    let classifier =
        w2v::classify::Classifier::open(folder.write("old", fixture("classifier-1-mean.w2v"))).unwrap();
    assert_ne!(classifier.predict("c\u{ad}at", 2).unwrap(), classifier.predict("cat", 2).unwrap());
    folder.write("pairs", "c++\ta language\ntea\ta drink\n");
    folder.run("match train pairs -o new --epochs 1 --buckets 64 --units 8 --dim 8", 0);
    folder.write("old", fixture("matcher-1.w2v"));
    for (name, sees_emoji) in [("old", false), ("new", true)] {
        let matcher = w2v::matching::Matcher::open(folder.path(name)).unwrap();
        let encode = |text| matcher.encode(w2v::matching::Side::Query, &[text]).unwrap().vectors;
        assert_eq!(encode("tea 😀") != encode("tea"), sees_emoji);
    }
}

#[test]
fn a_run_of_zeros_is_an_error_with_its_line_and_under_lossy_a_space() {
    for lines in [2, 50_000] {
        let text = format!("{}the{}cat\n", "a dog\n".repeat(lines), "\0".repeat(64));
        let line = format!("line {}:", lines + 1);
        assert_says(refusal(&text, ""), &[&line, "--lossy"]);
        for flags in ["--lossy --tokenizer whitespace", "--lossy --text-column 1"] {
            let (printed, said) = tokens(&text, flags);
            assert!(printed.ends_with("a dog\nthe cat\n"));
            assert_says(said, &["warning", &line, "zero bytes"]);
        }
    }
    let folder = Folder::new();
    folder.write("text", format!("a dog\nthe{}cat\n", "\0".repeat(64)));
    assert_says(folder.run("docs train text --min-count 1 --dim 2 --lossy", 0).1, &["line 2: zero bytes"]);
}

#[test]
fn python_s_names_of_encodings_serve_too() {
    for (bytes, name, word) in [
        (&b"\xef\xbb\xbf\xc3\xa9"[..], "utf-8-sig", "é\n"),
        (b"\xe9", "latin_1", "é\n"),
        (b"\x94L", "cp932", "猫\n"),
        (b"\xc7\xad", "euc_jp", "猫\n"),
    ] {
        assert_eq!(tokens(bytes, &format!("--encoding {name}")).0, word);
    }
}

#[test]
fn a_flag_cuts_tokens_at_a_separator_and_the_errors_name_it() {
    let baskets = "101,205,307\n205,307,412\n101,412\n";
    for flags in ["", "--min-count 1", "--min-count 1 --tokenizer whitespace"] {
        let said = refusal(baskets, flags);
        assert_says(said.lines().last().unwrap(), &["error", "\"101,205,307\"", "--token-separator \",\""]);
    }
    assert_eq!(tokens(baskets, "--token-separator ,"), (baskets.replace(',', " "), String::new()));
    let items = "[[\"Whole milk\",\"a;b\",\"7\"]]\n";
    assert_eq!(tokens("Whole milk; \"a;b\";7;;\r\n", "--token-separator ; --json").0, items);
    assert_eq!(
        tokens("id,text\n1,Whole milk|a;b|7\n", "--token-separator | --text-column text --json").0,
        items
    );
    assert_eq!(tokens("It cost 1,000.\nYes, it did\n", "").1, "");
    assert_eq!(tokens(baskets, "--plain-text"), (baskets.into(), String::new()));
    assert_says(refusal("1,2,3\n4,5\n".repeat(9), ""), &["--token-separator \",\"", "--plain-text"]);

    let folder = Folder::new();
    folder.write("text", baskets);
    for command in ["train", "docs train"] {
        assert_eq!(
            folder.json(&format!("{command} text -o out.w2v --token-separator , --min-count 1"))["vocabulary"],
            4
        );
    }
}

#[test]
fn fasttext_s_labels_are_not_words() {
    for times in [1, 5000] {
        let text = "__label__a dog barks\npiano __label__b plays __label__c\n".repeat(times);
        let (printed, said) = tokens(text, "");
        assert!(printed == "dog barks\npiano plays\n".repeat(times));
        assert_says(said, &["warning", "labels", "left out"]);
    }
    let line = "__label__a dog barks\n";
    Folder::new().command("phrases - -o -").write_stdin(line).assert().success().stdout(line);
}
