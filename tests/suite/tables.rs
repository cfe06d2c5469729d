//! A text column of CSV, TSV and JSON Lines.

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
