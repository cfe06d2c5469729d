use super::*;
use crate::base::error::Error;
use crate::text::tokenizer::text::Text;

fn documents(text: Option<&str>) -> Schema {
    let schema =
        Schema::default().optional("id", None, &[]).optional("label", None, &[]).required("text", text);
    schema
        .seeking("id", true)
        .without_header(&[&["text"], &["id", "text"], &["id", "label", "text"]])
        .with_empty_rows()
}

fn labelled(label: Option<&str>, text: Option<&str>) -> Schema {
    Schema::default().required("label", label).required("text", text).without_header(&[&["label", "text"]])
}

/// The rows as `line:cell|cell`, with `-` for a column that is not there, and then the warnings. Or the error.
fn read_as(name: &str, text: &str, schema: Schema) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    let rows = || {
        let roles: Vec<_> = ["id", "label", "text"].into_iter().filter(|role| schema.has(role)).collect();
        let mut table = Table::open(&path, Decoding::default(), schema)?;
        let mut rows = Vec::new();
        while let Some(mut row) = table.next_row()? {
            let cells = roles.iter().map(|role| match row.take(role) {
                Some(Text::Plain(text)) => text,
                Some(Text::Tokens(tokens)) => tokens.join("+"),
                None => "-".into(),
            });
            let cells = cells.collect::<Vec<_>>().join("|");
            rows.push(format!("{}:{cells}", row.place.line));
        }
        rows.extend(table.warnings().iter().map(|warning| warning.replace(&table.name, "FILE")));
        Ok(rows.join(" "))
    };
    rows().unwrap_or_else(|error: Error| error.to_string())
}

#[test]
fn optional_columns_go_by_name_or_by_the_number_of_cells() {
    for (table, rows) in [
        ("a \"b\n\nc, d\n", "1:-|-|a \"b 3:-|-|c, d"),
        ("one\ntext\n{two}\n", "1:-|-|one 2:-|-|text 3:-|-|{two}"),
        ("7\t\"a\n8\tb\"\n", "1:7|-|\"a 2:8|-|b\""),
        ("7\ta\t\n8\t\t\n", "1:7|-|a 2:8|-|"),
        ("\n7\tx\t\n8\ty\tb\n", "2:7|x| 3:8|y|b"),
        ("Title\nText,ID\n\"a\nb\",7\nc,8\n", "3:7|-|a\nb 5:8|-|c"),
        ("text\na\n", "2:-|-|a"),
        ("{\"text\": [\"a\", \"b\"], \"id\": 7}\n{\"text\": \"c\"}", "1:7|-|a+b 2:-|-|c"),
    ] {
        assert_eq!(read_as("table", table, documents(None)), rows, "{table:?}");
    }
}

#[test]
fn the_only_column_that_can_name_the_rows_gives_the_ids() {
    for (table, rows) in [
        ("Doc ID,text\n3,a\n1,b\n", "2:3|-|a 3:1|-|b"),
        ("user_id,review_id,text\nu,3,a\nu,1,b\n", "2:3|-|a 3:1|-|b"),
        (",text\n17,a\n", "2:17|-|a"),
        (",doc_id,text\n0,17,a\n", "2:17|-|a"),
        ("id,doc_id,text\n0,17,a\n", "2:0|-|a"),
        ("paid,text\n17,a\n", "2:-|-|a"),
        ("{\"postId\": 17, \"text\": \"a\"}", "1:17|-|a"),
    ] {
        assert_eq!(read_as("table", table, documents(None)), rows, "{table:?}");
    }
    assert!(read_as("table", "parent_id,text\n,a\n7,b\n", documents(None)).starts_with("2:-|-|a 3:-|-|b"));
    let repeating = read_as("table", "user_id,text\nu,a\nu,b\n", documents(None));
    assert!(repeating.starts_with("2:-|-|a 3:-|-|b FILE: \"user_id\" has a value twice"), "{repeating}");
}

#[test]
fn labelled_texts_come_in_every_form() {
    for (table, rows) in [
        ("text\tone\nimage\ttwo\ntext\tthree\n", "1:text|one 2:image|two 3:text|three"),
        ("text;label\none;x\n", "2:x|one"),
        ("__label__x\u{a0}one\ttwo\nthree __label__y __label__z\n", "1:x|one two 2:y+z|three"),
    ] {
        assert_eq!(read_as("table", table, labelled(None, None)), rows, "{table:?}");
    }
    assert_eq!(read_as("table", "7\tx\tone\n", labelled(Some("2"), Some("3"))), "1:x|one");
}

#[test]
fn columns_are_never_guessed() {
    let plain = || labelled(None, None);
    for (name, table, schema, says) in [
        (
            "t",
            "sentence\tlabel\ngood\t1\n",
            plain(),
            &["line 1", "\"sentence\", \"label\"", "--text-column"][..],
        ),
        ("t", "\nkind,body\nx,good\n", plain(), &["line 2", "\"kind\", \"body\"", "`label TAB text`"]),
        ("t", "7\tx\tgood, or, not, so\n", plain(), &["\"7\", \"x\"", "its number"]),
        ("t", "x\tgood\nbad\n", plain(), &["line 2", "2 cells and this row 1"]),
        ("t", "__label__x good\nbad\n", plain(), &["line 2", "no __label__"]),
        ("t", "x\tgood\n", labelled(None, Some("body")), &["no header", "\"body\""]),
        ("t", "x\tgood\n", labelled(None, Some("2")), &["--label-column needs a number"]),
        ("t", "label,text\n", labelled(Some("text"), None), &["both the label and the text"]),
        ("t", "id,body\n1,good\n", documents(None), &["\"id\", \"body\""]),
        ("t.csv", "name,body\n1,good\n", documents(None), &["\"name\", \"body\""]),
        ("t", "good\n", documents(Some("body")), &["no header"]),
        ("t", "\n", documents(None), &["is empty"]),
    ] {
        let message = read_as(name, table, schema);
        assert!(says.iter().all(|part| message.contains(part)), "{table:?}: {message}");
    }
}

#[test]
fn numbers_choose_columns_of_csv_and_tsv_with_or_without_a_header() {
    for (name, table, [label, text], rows) in [
        (
            "t",
            "\"1\",\"Pets\",\"a, \"\"b\"\"\"\n\"2\",\"Art\",\"c\nd\"\n",
            ["1", "3"],
            "1:1|a, \"b\" 2:2|c\nd",
        ),
        ("t", "x;a, b;7\ny;c, d;8\n", ["1", "2"], "1:x|a, b 2:y|c, d"),
        ("t.csv", "x,\"a\tb\"\nx,c\n", ["1", "2"], "1:x|a\tb 2:x|c"),
        ("t", "x\ta\tb\ny\tc\td\n", ["1", "2\x003"], "1:x|a b 2:y|c d"),
        (
            "t",
            "label\ttext\nx\t\"a\ny\tb\n",
            ["1", "2"],
            "2:x|\"a 3:y|b FILE, line 1: this row is taken for a header",
        ),
        ("t", ",text\n17,a\n", ["1", "text"], "2:17|a"),
        ("t", "0,1\nx,a\ny,b\n", ["0", "1"], "2:x|a 3:y|b"),
        ("t", "0\t1\nx\ta\ny\tb\n", ["1", "2"], "2:x|a 3:y|b"),
        ("t", "2023,2024\nx,a\n", ["2024", "2023"], "2:a|x FILE, line 1: this row is taken for a header"),
        ("t", "0\t1\n5\t7\n", ["1", "2"], "1:0|1 2:5|7"),
    ] {
        assert_eq!(read_as(name, table, labelled(Some(label), Some(text))), rows, "{table:?}");
    }
    let named_by_pandas = read_as("t", "0\t1\nx\ta\n", documents(Some("1")));
    assert!(
        named_by_pandas.contains("line 1: \"1\" could be a name in this header or a position"),
        "{named_by_pandas}"
    );
    assert_eq!(read_as("t", "0,1\nx,a\n", labelled(None, None)), "2:x|a");
}

#[test]
fn quotes_in_tsv_with_no_header_count_only_where_the_rows_need_them() {
    for (table, rows) in [
        ("a\t\"x\ty\"\nb\tz\n", "1:a|x\ty 2:b|z"),
        ("a\t\"x\n\n\"\"y\"\"\"\nb\tz\n", "1:a|x\n\n\"y\" 4:b|z"),
        ("a\tz\n\"b\nc\"\t\"x\"\n", "1:a|z 2:b\nc|x"),
        ("a\t\"x\"\nb\t\"y\n\nc\tz\"\n", "1:a|\"x\" 2:b|\"y 4:c|z\""),
        ("\"a\tx\"\nb\ty\n", "1:\"a|x\" 2:b|y"),
        ("\"a\"\t\"x\"\n7\t\"\"\"y\"\"\"\n\"c\"\t\"z\"\n", "1:a|x 2:7|\"y\" 3:c|z"),
        ("a\t\"x\"\nb\t\"y\"\nc\t\"z\"\n", "1:a|\"x\" 2:b|\"y\" 3:c|\"z\""),
        ("a\t\"x\nb\ty\"\nc\tz\n", "1:a|\"x 2:b|y\" 3:c|z"),
    ] {
        assert_eq!(read_as("t", table, labelled(None, None)), rows, "{table:?}");
        assert_eq!(read_as("t", table, labelled(Some("1"), Some("2"))), rows, "{table:?}");
    }
}

#[test]
fn every_reader_of_documents_gets_a_row_for_each_row() {
    for (name, table, rows) in [
        ("t", "a\nb\rc\r\nd\r\r\n", "1:-|-|a 2:-|-|b c 3:-|-|d"),
        ("t", "a\rb\n", "1:-|-|a b"),
        ("t", "a\rb\rc\n", "1:-|-|a 2:-|-|b 3:-|-|c"),
        ("t.csv", "review\na\n\"b,\nc\"\n", "2:-|-|a 3:-|-|b,\nc"),
        ("t.csv", "this is no name at all\n\"b,\nc\"\n", "1:-|-|this is no name at all 2:-|-|b,\nc"),
        ("t", "id,\"Score\n(1 to 5)\",text\n7,4,a\n", "3:7|-|a"),
        ("t", "label,text\nx,a\n,\ny,b\n", "2:-|x|a 3:-|| 4:-|y|b"),
        ("t", "id,text\n7,a\n,\n8,b\n", "2:7|-|a 4:8|-|b"),
        ("t", "# made today\n// by hand\n{\"text\": \"a\"}\n", "3:-|-|a"),
        ("t", "{\"n\": [NaN, -Infinity], \"text\": \"\\\\\\\"NaN\\\\\", \"id\": 7}\n", "1:7|-|\\\"NaN\\"),
    ] {
        assert_eq!(read_as(name, table, documents(None)), rows, "{table:?}");
    }
    let nested = "{\"meta\": {\"Title\": \"a\"}}\n{\"meta\": null}\n";
    assert_eq!(read_as("t", nested, documents(Some("meta.title"))), "1:-|-|a 2:-|-|");
}

#[test]
fn doubts_about_the_columns_name_the_flags_that_settle_them() {
    let sentences = |row: fn(usize) -> String| (0..12).map(row).collect::<String>();
    let swapped = sentences(|n| format!("the dog barks {n} times\tl{}\n", n % 2));
    let swapped_ids = sentences(|n| format!("the dog barks {n} times\td{n}\n"));
    let numbered = format!("Nr\tInhalt\n{}", sentences(|n| format!("{n}\tw{n}\n")));
    for (name, table, says) in [
        ("t", &*swapped, "give --text-column 1 --label-column 2."),
        ("t", &swapped_ids, "give --text-column 1 --id-column 2."),
        ("t", &numbered, "line 1: no other row is like \"Nr\", \"Inhalt\"; if this is a header"),
        ("t.csv", "Bewertung\ngut\n", "if this is a header, give its names with --text-column"),
        (
            "t",
            &sentences(|n| format!("d{n};the dog barks\n")),
            "columns between ';'; to read one, give --text-column",
        ),
        ("t", &numbered, "if it is not, give --id-column 1 --text-column 2"),
        ("t", "doc_id,postID,text\n1,2,a\n", "--id-column \"doc_id\""),
        ("t", "Export\n{\"text\": \"a\"}\n{\"text\": \"b\"}\n", "line 1: not a JSON object"),
        ("t", "{\"text\": \"a\\ud83d\"}\n", "--lossy"),
    ] {
        let message = read_as(name, table, documents(None));
        assert!(message.contains(says), "{table:?}: {message}");
    }
    let titled = sentences(|n| format!("the life of dog {n}\tit barks at the gate\n"));
    assert!(!read_as("t", &titled, documents(None)).contains("--"));
}
