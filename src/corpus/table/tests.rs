use super::*;

fn documents(text: Option<&str>) -> Schema {
    let schema = Schema::default().optional("id", None).optional("label", None).required("text", text);
    schema.bare(&[&[2], &[0, 2], &[0, 1, 2]])
}

fn labelled(label: Option<&str>, text: Option<&str>) -> Schema {
    Schema::default().required("label", label).required("text", text).bare(&[&[0, 1]]).fasttext(0, 1)
}

/// The rows as `line:cell|cell`, with `-` for a column that is not there, or the error.
fn read_as(name: &str, text: &str, schema: Schema) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    let rows = || {
        let mut table = Table::open(Source::open(&path)?, Decoding::default(), schema)?;
        let mut rows = Vec::new();
        while let Some(row) = table.next_row()? {
            let cells = row.cells.into_iter().map(|cell| match cell {
                Some(Text::Plain(text)) => text,
                Some(Text::Tokens(tokens)) => tokens.join("+"),
                None => "-".into(),
            });
            rows.push(format!("{}:{}", row.line, cells.collect::<Vec<_>>().join("|")));
        }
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
fn labelled_texts_come_in_every_form() {
    for (table, rows) in [
        ("text\tone\nimage\ttwo\ntext\tthree\n", "1:text|one 2:image|two 3:text|three"),
        ("text;label\none;x\n", "2:x|one"),
        ("__label__x one\ttwo\nthree __label__y __label__z\n", "1:x|one two 2:y+z|three"),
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
