//! The table reader: a text column in each format, and one table in every dialect.

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::folder::{Folder, assert_says};

fn read(table: &str, column: &str, code: i32) -> (String, String) {
    let folder = Folder::new();
    folder.write("table", table);
    folder.run(&format!("tokenize table --tokenizer whitespace --text-column {column}"), code)
}

#[test]
fn every_way_to_save_a_table_gives_the_same_text() {
    let csv = "id,text,note\n1,\"one, \"\"two\"\"\",x\n2,\"three\nfour\",\n";
    for table in [
        csv,
        &csv.replace('\n', "\r\n"),
        &csv.replace('\n', "\r"),
        &format!("\u{feff}{}", csv.replace("text", " TEXT ")),
        &format!("My export, May\n,,\n\n{csv},,\n\n"),
        "sep=;\nid;\"Text\";note\n1;\"one, \"\"two\"\"\";x\n;;\n2;\"three\nfour\";",
        "text\tid\none, \"two\"\t1\n\"three\nfour\"\t2\n",
        "id, text\n1, \"one, \"\"two\"\"\"\nid, text\n2, three\n3,four,\n",
        "Text\n\nid,text\n1,\"one, \"\"two\"\"\"\n\u{feff}ID,Text\n2,three\n3,four",
        "text\none, \"two\"\n\"three\nfour\"\n",
        "\n{\"Text\": \"one, \\\"two\\\"\"}\n\n{\"text\": null}\n{\"id\": [1], \"text\": \"three\\nfour\"}\n",
        "{\"text\": [\"one,\", \"\\\"two\\\"\"]}\n{\"text\": [\"three\"]}\n{\"text\": [\"four\", \"\"]}",
    ] {
        assert_eq!(
            read(table, "text", 0),
            ("one, \"two\"\nthree\nfour\n".into(), String::new()),
            "{table:?}"
        );
    }
}

#[test]
fn numbers_in_json_keep_their_spelling() {
    assert_eq!(
        read("{\"text\": [123456789012345678901, 1.10]}", "text", 0).0,
        "123456789012345678901 1.10\n"
    );
}

#[test]
fn a_quote_in_tsv_may_be_text() {
    assert_eq!(read("1\t\"open\n2\tshut\" too\n", "2", 0).0, "\"open\nshut\" too\n");
    assert_eq!(read("id\ttext\n1\t\"Hello\" she said\n", "text", 0).0, "\"Hello\" she said\n");
}

#[test]
fn a_table_that_cannot_be_read_for_certain_is_refused_with_the_line_and_the_cause() {
    for (table, says) in [
        ("id,body\n1,hello\n", &["no header with the column \"text\"", "\"id\", \"body\""][..]),
        ("id,type\n1,image\n2,text\n3,video\n", &["no header", "\"type\""]),
        ("pos\tgood\nneg\tsound, text, and more\n", &["no header"]),
        ("id,text\n1,a\ntext,id\nb,2\n", &["line 3", "another order"]),
        ("", &["is empty"]),
        ("Text,TEXT\na,b\n", &["line 1", "more than one column"]),
        ("id,text\n1,a\n2,\"open\n3,b\n", &["line 3", "never closed"]),
        ("id,text\n1,\"open\n2,say \"b\"\n", &["line 2", "after its closing quote"]),
        ("id\ttext\n1\t\"open\n2\t12\"\n", &["line 2", "takes in the rows after it"]),
        ("id,text\n1,a, b\n", &["line 2", "2 cells and this row 3"]),
        ("id,text\n1,a\nb\n", &["line 3", "line break"]),
        ("{\"text\": \"a\"}\n{\"body\": \"b\"}\n", &["line 2", "no key \"text\"", "\"body\""]),
        ("{\"text\": \"a\"}\n{\"text\": \"b", &["line 2", "not a JSON object"]),
        ("{\"text\": {\"en\": \"a\"}}", &["line 1", "neither text nor"]),
        ("[\n {\"text\": \"a\"}\n]", &["not JSON Lines"]),
    ] {
        assert_says(read(table, "text", 1).1, says);
    }
    assert_says(read("1\ta\n2\tb\tc\n", "2", 1).1, &["line 2", "tabs inside"]);
    assert_says(read("a,b\n", "3", 1).1, &["line 1", "no column 3"]);
    assert_says(
        read(&format!("id,text\n{}", ",".repeat(1 << 21)), "text", 1).1,
        &["line 2", "1048576 cells"],
    );
}

#[test]
fn a_folder_is_one_table_without_its_empty_files_and_markers() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("parts")).unwrap();
    folder.write("parts/_SUCCESS", "{\"committer\": \"magic\"}");
    folder.write("parts/part-0.csv", "id,label,text\na,x,dog barks\n");
    folder.write("parts/part-1.csv", "");
    folder.write("parts/part-2.jsonl", "{\"text\": \"piano plays\", \"label\": \"y\", \"id\": \"b\"}");
    assert_eq!(folder.run("tokenize parts --text-column text", 0).0, "dog barks\npiano plays\n");
    assert_eq!(folder.run("tokenize parts --text-column label --text-column id", 0).0, "x a\ny b\n");
    let ids = w2v::DocumentFile::open(folder.path("parts")).unwrap().map(|one| one.unwrap().id().to_owned());
    assert_eq!(ids.collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(w2v::classify::Examples::open(folder.path("parts")).unwrap().len(), 2);
    assert_says(folder.run("docs train parts -o parts/part-0.csv", 2).1, &["is an input too"]);
    folder.write("parts/part-1.csv", "id,text\na,again\n");
    assert_says(folder.run("docs train parts", 1).1, &["part-1.csv, line 2", "line 2 of parts/part-0.csv"]);
}

#[test]
fn half_an_emoji_is_replaced_under_lossy() {
    assert_eq!(read("{\"text\": \"a\\ud83d b\\ude00\"}", "text --lossy", 0).0, "a\u{fffd} b\u{fffd}\n");
}

#[test]
fn a_column_of_token_lists_gives_its_tokens() {
    let folder = Folder::new();
    let lists = ["['SKU-10', \"it's\"]", "[]", "['a b', 'SKU-10']"];
    let csv = lists.map(|list| format!("1,\"{}\"\n", list.replace('"', "\"\""))).concat();
    folder.write("table", format!("id,tokens\n{csv}"));
    folder.write("lines", lists.join("\n"));
    for arguments in ["table --text-column tokens", "lines --text-column 1", "lines"] {
        let tokens = serde_json::json!([["SKU-10", "it's"], ["a b", "SKU-10"]]);
        assert_eq!(folder.json(&format!("tokenize {arguments}")), tokens);
    }
    assert_says(
        read(&format!("id,text\n{csv}1,['a' ... 'z']\n"), "text", 1).1,
        &["line 5", "not a whole list"],
    );
    assert_eq!(read("id,text\n1,[deleted]\n2,[1]\n3,see [2]\n", "text", 0).0, "[deleted]\n[1]\nsee [2]\n");
}

#[test]
fn the_first_column_of_plain_text_is_the_whole_line() {
    assert_eq!(read("well, yes\nno\n", "1", 0).0, "well, yes\nno\n");
}

/// One way to write a table.
#[derive(Debug)]
struct Writing {
    /// As it is written, and as `--separator` calls it.
    separator: (&'static str, &'static str),
    quotes_all: bool,
    has_header: bool,
    has_comments: bool,
    has_decimal_commas: bool,
    has_float_ids: bool,
    line_end: &'static str,
    /// Whether flags state all this, or the reader must find it.
    is_stated: bool,
}

const SEPARATORS: [(&str, &str); 6] =
    [(",", "comma"), ("\t", "tab"), (";", "semicolon"), ("|", "bar"), (" ", "space"), ("::", "::")];

impl Writing {
    fn drawn(seed: u64) -> Self {
        let bits = xxh3_64(&seed.to_le_bytes());
        let is_set = |bit: u32| bits >> bit & 1 == 1;
        Self {
            separator: SEPARATORS[seed as usize % 6],
            has_header: seed % 12 < 6,
            is_stated: seed / 12 % 2 == 1,
            quotes_all: is_set(0),
            has_comments: is_set(1),
            has_decimal_commas: is_set(2),
            has_float_ids: is_set(3),
            line_end: if is_set(4) { "\r\n" } else { "\n" },
        }
    }

    /// The cell of the column `name` in a row. The same row has the same values in every writing.
    fn cell(&self, name: &str, row: u64) -> String {
        let pick = |choices: u64| xxh3_64(format!("{name}{row}").as_bytes()) % choices;
        let mark = if self.has_decimal_commas { "," } else { "." };
        // With no header, `1,0;cat` could as well be cut at its comma.
        let is_clear = !self.has_decimal_commas || self.has_header || self.is_stated;
        let id =
            |id: u64| if self.has_float_ids && is_clear { format!("{id}{mark}0") } else { id.to_string() };
        let word = || ["cat", "dog", "oak", "élan"][pick(4) as usize];
        match name {
            "id" => id(row + 1),
            "group" | "source" | "target" => id(pick(5)),
            "weight" | "time" | "score" => format!("{}{mark}5", pick(9)),
            "text" | "query" | "document" => format!("{} and {} {}", word(), row % 3, word()),
            _ => word().into(),
        }
    }

    /// Writes the file `table`, and returns the flags that it needs. The first `chosen` columns have flags.
    fn write(&self, folder: &Folder, names: &[&str], chosen: usize) -> String {
        let (separator, separator_name) = self.separator;
        let quoted = |cell: String| match self.quotes_all || cell.contains(separator) {
            true => format!("\"{cell}\""),
            false => cell,
        };
        let line = |cells: Vec<String>| Vec::from_iter(cells.into_iter().map(quoted)).join(separator);
        let comment = self.has_comments.then(|| "# exported from the shop on a Monday in May".to_owned());
        let header = self.has_header.then(|| line(names.iter().map(|&name| name.into()).collect()));
        let row = |row| line(names.iter().map(|name| self.cell(name, row)).collect());
        let lines = comment.clone().into_iter().chain(header).chain((0..12).map(row));
        let lines = lines.chain(comment).chain((12..24).map(row));
        folder.write("table", String::from_iter(lines.map(|line| line + self.line_end)));

        let mut flags = String::new();
        for (number, name) in (1..).zip(&names[..chosen]).filter(|_| !self.has_header) {
            flags += &format!(" --{name}-column {number}");
        }
        if self.is_stated {
            let header = if self.has_header { "yes" } else { "no" };
            let mark = if self.has_decimal_commas { "," } else { "." };
            flags += &format!(" --separator {separator_name} --header {header} --quotes yes --comment #");
            flags += &format!(" --decimal-mark {mark}");
        }
        flags
    }
}

#[test]
fn a_table_gives_the_same_rows_in_every_dialect_to_every_command() {
    const SMALL: &str = "--dim 2 --epochs 1 --deterministic --threads 1";
    let folder = Folder::new();
    folder.write("words", "cat 1 0\ndog 0.9 0.3\noak 0 1\nélan -1 1\n");
    folder.write("places", String::from_iter((1..=24).map(|id| format!("{id} {id} {}\n", id % 5))));
    folder.write("examples", "cat\tcat\ndog\tdog\noak\toak\nélan\télan\n".repeat(2));
    folder.run("classify train examples --vectors words -o classifier --epochs 1", 0);
    folder.run("match train examples -o matcher --epochs 1 --buckets 64 --units 8 --dim 8", 0);
    let train_items = format!("items train table -o out --min-count 1 --time-column time {SMALL}");
    let train_graph = format!("graph train table -o out --walks 1 --length 5 {SMALL}");
    let train_documents = format!("docs train table -o out --min-count 1 --sample 0 {SMALL}");
    // Each command with its columns, how many of those it has flags for, and what shows the rows that it read.
    let commands: [(&str, &[&str], usize, &str); 11] = [
        ("tokenize table --text-column text", &["label", "text"], 0, ""),
        (&train_documents, &["id", "label", "text"], 3, "docs similar out --id 7"),
        ("classify test classifier table", &["label", "text"], 2, ""),
        ("classify predict classifier table --text-column text", &["label", "text"], 0, ""),
        (
            "classify filter classifier table -o kept --keep cat --json --text-column text",
            &["label", "text"],
            0,
            "",
        ),
        ("match test matcher table", &["query", "document"], 2, ""),
        ("match rank matcher --query cat --documents table", &["id", "document"], 2, ""),
        (&train_items, &["group", "item", "time"], 2, "similar out cat"),
        (&train_graph, &["source", "target", "weight"], 3, "similar out 1"),
        ("eval words --pairs table", &["word", "other", "score"], 0, ""),
        ("plot places -o out.svg --labels table", &["id", "label"], 2, ""),
    ];
    for (command, names, chosen, shown) in commands {
        let result = |writing: &Writing| {
            let flags = writing.write(&folder, names, chosen);
            let command = match writing.has_header {
                true => command.into(),
                false => command.replace("column text", "column 2").replace("column time", "column 3"),
            };
            let run = folder.command(&format!("{command}{flags}")).output().unwrap();
            assert!(run.status.success(), "{command} {writing:?}: {}", String::from_utf8_lossy(&run.stderr));
            match (shown, command.split(' ').nth(1)) {
                (_, Some("places")) => folder.read("out.svg"),
                (_, Some("filter")) => {
                    serde_json::from_slice::<Value>(&run.stdout).unwrap()["labels"].to_string()
                }
                ("", _) => String::from_utf8(run.stdout).unwrap(),
                _ => folder.run(shown, 0).0,
            }
        };
        let expected =
            result(&Writing { has_float_ids: false, has_decimal_commas: false, ..Writing::drawn(0) });
        assert!(expected.len() > 20, "{command}: {expected}");
        for writing in (0..24).map(Writing::drawn) {
            assert_eq!(result(&writing), expected, "{command} {writing:?}");
        }
    }
}

#[test]
fn the_keys_of_json_lines_can_be_counted() {
    assert_eq!(read("{\"z\": \"one\", \"a\": \"two\"}\n", "1", 0).0, "one\n");
}

#[test]
fn stated_quotes_and_headers_overrule_what_the_file_suggests() {
    assert_eq!(read("1,\"open\n2,shut\"\n", "2 --quotes no --header no", 0).0, "\"open\nshut\"\n");
    assert_eq!(read("id,text\n1,one\n", "2 --header no", 0), ("text\none\n".into(), String::new()));
    assert_eq!(read("a b~c d\n1~one\n", "2 --header yes --separator ~", 0), ("one\n".into(), String::new()));
}

#[test]
fn an_arrow_file_is_refused_by_name() {
    let folder = Folder::new();
    for start in [&b"ARROW1\0\0\xff\xff\xff\xff"[..], b"\xff\xff\xff\xff\x78\0\0\0\x10\0\0\0"] {
        folder.write("data", start);
        assert_says(folder.run("tokenize data --text-column text", 1).1, &["Arrow", "Parquet"]);
    }
}

#[test]
fn fasttext_s_prefix_is_no_part_of_a_label_and_another_prefix_is_refused() {
    let folder = Folder::new();
    folder.write("words", "good 1 0.1\nbad -1 0.1\n");
    let lines = "class__liked good good\nclass__disliked bad\n".repeat(4);
    folder.write("lines", &lines);
    let train = "classify train lines --vectors words -o model";
    assert_says(folder.run(train, 1).1, &["\"class__\"", "__label__"]);
    folder.write("lines", lines.replace("class__", "__label__"));
    folder.run(train, 0);
    folder.write("test.csv", "label,text\n__label__liked,good\n__label__disliked,bad\n");
    assert_eq!(folder.json("classify test model test.csv")["accuracy"], 1.0);
}

/// A table of several blocks, whose rows each take one line. `row` gives the cells after the first two.
fn long_table(header: &str, row: impl Fn(usize) -> String) -> String {
    let rows =
        (0..30_000).map(|at| format!("{},{},{},{:40}\n", at % 701, at * at % 997 + at / 100, row(at), "x"));
    format!("{header},note\n") + &String::from_iter(rows)
}

#[test]
fn blocks_give_what_single_rows_give_on_any_number_of_threads() {
    let folder = Folder::new();
    for (command, header) in [
        ("items train table --time-column time", "group,item,time"),
        ("graph train table --walks 1 --length 4", "source,target,weight"),
    ] {
        let model = |table: &str, threads: usize| {
            folder.write("table", table);
            let small = "--dim 2 --epochs 1 --negative 1 --deterministic --min-count 1 -o out.txt";
            folder.run(&format!("{command} {small} --threads {threads}"), 0);
            folder.read("out.txt")
        };
        let plain = long_table(header, |at| (at % 7).to_string());
        // A doubled quote needs care, so these rows are read one by one.
        let expected = model(&plain.replace(",x ", ",\"\"\"x\"\"\""), 1);
        let (above, below) = plain.split_at(plain[..900_000].rfind("x ").unwrap());
        let cell_of_many_rows = format!("{above}\"{}\"{}", "1,2,3,4\n".repeat(50_000), &below[1..]);
        let commented = plain.replace("\n700,", &format!("\n# a comment\n{header},note\n700,"));
        for (table, threads) in [(&plain, 1), (&plain, 3), (&cell_of_many_rows, 3), (&commented, 3)] {
            assert!(model(table, threads) == expected, "{command}, {threads} threads");
        }
    }
}

#[test]
fn the_first_fault_of_a_long_table_is_told_on_any_number_of_threads() {
    let folder = Folder::new();
    let log = |first: &'static str, second: &'static str| {
        let time = |at| match at {
            18_000 => first,
            26_000 => second,
            _ => "01/02/2011",
        };
        long_table("group,item,time", |at| time(at).into()).into_bytes()
    };
    for (table, says) in [
        (log("soon", "later"), ["line 18002", "\"soon\""]),
        (log("13/01/2011", "01/13/2011"), ["line 26002", "another order"]),
        (log("01/02/2011", "01/02/2011"), ["line 2:", "ambiguous"]),
        ([log("13/01/2011", "soon"), b"\xff".into()].concat(), ["line 26002", "\"soon\""]),
        ([log("13/01/2011", "13/01/2011"), b"\xff".into()].concat(), ["line 30002", "not UTF-8"]),
    ] {
        folder.write("table", table);
        for threads in [1, 4] {
            let command = format!("items train table --time-column time -o out --threads {threads}");
            assert_says(folder.run(&command, 1).1, &says);
        }
    }
}

/// The sorted words of the model that `command` trains on the file `table`, or its error.
fn words_of(command: &str, table: &str) -> String {
    let folder = Folder::new();
    folder.write("table", table);
    let run =
        folder.command(&format!("{command} table --min-count 1 --dim 2 --epochs 1 -o out")).output().unwrap();
    let Ok(model) = w2v::Embeddings::open(folder.path("out")) else {
        return String::from_utf8(run.stderr).unwrap();
    };
    let mut words = Vec::from_iter(model.words());
    words.sort_unstable();
    words.join("|")
}

#[test]
fn the_tables_of_r_markdown_and_databases_give_their_ids() {
    for (command, table, words) in [
        ("graph train", "\"from\" \"to\"\n\"1\" \"a\" \"b\"\n\"2\" \"b\" \"c\"\n", "a|b|c"),
        ("graph train", "| source | target |\n|---|---|\n| a | b |\n| b | c |\n", "a|b|c"),
        ("graph train --comment ;", "; note\n{\"from\": 1, \"to\": 2}\n", "1|2"),
        ("graph train", "graph theory {}\ntheory maths {}\n", "graph|maths|theory"),
        ("items train", "\"group\" \"item\"\n\"1\" 7 \"a\"\n\"2\" 7 \"b\"\n", "a|b"),
        ("items train", " group | item\n-------+-----\n     1 |   10\n     1 |   11\n", "10|11"),
        ("items train", "group, item\n1, a\n1, b c\n", "a|b c"),
        ("items train", "group,item\n1,\"{1,2,3}\"\n2,\"{2,1}\"\n", "1|2|3"),
        ("items train --item-separator ,", "group,item\n1,\"{'a', 'b'}\"\n2,\"[b, c]\"\n", "a|b|c"),
        ("items train", "group,item\n1,\"[1.0, nan, 2.0]\"\n2,\"[None, 3]\"\n", "1|2|3"),
        ("items train", "group,item\n1,\"['a', nan, 'b']\"\n2,\"['b']\"\n", "a|b"),
        ("items train", "group,item\n1,\"{1,NULL,3}\"\n2,\"{2,1}\"\n", "1|2|3"),
        ("items train --item-separator ;", "group,item\n1,1.0;nan;2.0\n2,3;1\n", "1|2|3"),
        ("graph train --source-column 2 --target-column 3", "e 1 2\ne 2 3\n", "1|2|3"),
    ] {
        assert_eq!(words_of(command, table), words, "{table}");
    }
    for (command, table, says) in [
        ("graph train --adjacency", "digraph{\na -> b;\n}\n", "DOT"),
        ("graph train --adjacency", "/* my\n graph */\nstrict graph \"a b c d\"{\na -- b\n}\n", "DOT"),
        ("graph train --adjacency", "p edge 3 2\ne 1 2\ne 2 3\n", "--source-column 2 --target-column 3"),
        ("graph train", "{\"nodes\": [{\"id\": 1}], \"links\": []}\n", "no key \"source\""),
        ("items train", "group,item\n1,\"{'a', 'b'}\"\n2,\"{'b', 'a'}\"\n", "--item-separator"),
    ] {
        assert_says(words_of(command, table), &[says]);
    }
}

#[test]
fn comments_above_a_table_do_not_make_it_prose() {
    let folder = Folder::new();
    let rows = "1,the cat sat down\n2,a dog ran off\n3,the sun came out\n4,it was very warm\n";
    folder.write("table", format!("; export\nid,text\n{rows}"));
    assert!(folder.run("tokenize table --comment ;", 0).0.starts_with("the cat sat down\n"));
    folder.write("table", format!("% export\nid,body\n{rows}"));
    assert_says(folder.run("tokenize table", 1).1, &["--text-column 2"]);
}
