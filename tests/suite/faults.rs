//! Training when the disk, the memory or the settings give out.

use crate::folder::{Folder, assert_says};
use crate::sample;

fn names(folder: &Folder) -> Vec<String> {
    let mut names: Vec<_> = folder
        .path("")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

/// What a failing shell command says, where `w2v` is the command under test.
#[cfg(target_os = "linux")]
fn shell_failure(folder: &Folder, script: &str) -> String {
    let script = format!("w2v() {{ timeout 60 \"$0\" \"$@\" --threads 2; }}; {script}");
    let mut shell = assert_cmd::Command::new("sh");
    let run =
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_w2v")]).current_dir(folder.path("")).assert().code(1);
    String::from_utf8_lossy(&run.get_output().stderr).into()
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_that_fails_is_an_error_that_leaves_the_old_files_and_no_litter() {
    let folder = sample::folder();
    let old = "1 1\nold 0.5\n";
    folder.write("sample.w2v", old);
    folder.write("state", "");
    // The ids take 0.6 MB, and the model 3.4 MB.
    for (blocks, flags, says) in
        [(100, "", "--temp-dir"), (2000, "", "sample.w2v"), (2000, "--checkpoint state", "state")]
    {
        let script = format!(
            "ulimit -f {blocks}; w2v train sample.txt -o sample.w2v --dim 2000 --epochs 1 --sample 1e-4 --temp-dir . {flags}"
        );
        assert_says(shell_failure(&folder, &script), &["error: cannot", says, "free some space"]);
        assert_eq!([folder.read("sample.w2v"), folder.read("state")], [old, ""]);
        assert_eq!(names(&folder), ["sample.txt", "sample.w2v", "state"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_job_past_a_limit_is_refused_under_a_cap_on_memory_and_time() {
    let folder = Folder::new();
    for (script, says) in [
        (
            "seq 3000000 | tr '\\n' ' ' | w2v train - -o m --min-count 1 --dim 65536",
            &["words or more", "of memory"][..],
        ),
        (
            "seq 2000 | tr '\\n' ' ' | w2v train - -o m --min-count 1 --dim 65536",
            &["words or more", "--dim 65536", "the system refuses it"],
        ),
        ("(echo id,text; yes | tr -d '\\n') | w2v train - -o m --text-column text", &["line 2", "64 MiB"]),
        (
            "(echo id,text; echo 1,\\\"; yes some words) | w2v train - -o m --text-column text",
            &["line 2", "never closed"],
        ),
        ("yes | tr -d '\\n' | head -c 700000000 | w2v train - -o m", &["too long"]),
    ] {
        assert_says(shell_failure(&folder, &format!("ulimit -d 500000; {script}")), says);
        assert!(names(&folder).is_empty());
    }
}

#[test]
fn an_output_that_is_an_input_or_cannot_be_written_is_refused_before_the_corpus_is_read() {
    let folder = Folder::new();
    // Reading it would give another message.
    folder.write("corpus", b"\xff");
    std::fs::create_dir(folder.path("folder")).unwrap();
    for flag in ["-o", "--report", "--checkpoint"] {
        assert_says(folder.run(&format!("train corpus {flag} ./corpus"), 2).1, &["is an input too"]);
        assert_says(
            folder.run(&format!("train corpus {flag} absent/file"), 1).1,
            &["cannot write absent/file"],
        );
        assert_says(folder.run(&format!("train corpus {flag} folder"), 1).1, &["cannot write folder"]);
    }
    assert_says(folder.run("train corpus --temp-dir absent", 1).1, &["absent", "--temp-dir"]);
    assert_eq!(names(&folder), ["corpus", "folder"]);
}

#[test]
fn a_rate_that_diverges_is_an_error_and_writes_nothing() {
    let folder = sample::folder();
    for mode in crate::training::modes() {
        for flags in ["--lr 1000", "--lr 1e300", "--lr 1000 --deterministic"] {
            let (_, said) =
                folder.run(&format!("train sample.txt --dim 16 --checkpoint state {mode} {flags}"), 1);
            assert_says(said, &["diverged", "try --lr 0.025"]);
            assert_eq!(names(&folder), ["sample.txt"]);
        }
    }
}

#[test]
fn an_error_gives_the_system_s_error_as_its_source() {
    use std::error::Error;
    let folder = Folder::new();
    let missing = w2v::Embeddings::open(folder.path("absent")).unwrap_err();
    let source = missing.source().and_then(|source| source.downcast_ref::<std::io::Error>());
    assert_eq!(source.map(std::io::Error::kind), Some(std::io::ErrorKind::NotFound));
    assert!(folder.open("no vectors").unwrap_err().source().is_none());
}

#[cfg(target_os = "linux")]
#[test]
fn networks_wide_rows_and_endless_lists_are_refused_in_little_memory() {
    let folder = Folder::new();
    folder.write("vectors", "a 1 0\nb 0 1\n");
    folder.write("pairs", "a\tb\nc\td\n");
    folder.write("matcher", crate::folder::fixture("matcher-1.w2v"));
    let long_rows = "yes \"$(printf 'a\\t%0999d' 0)\"";
    for (script, says) in [
        ("w2v match train pairs -o m --buckets 400000", &["training needs 4.1 GB of memory"][..]),
        (
            &format!("{long_rows} | w2v classify train - --vectors vectors -o m"),
            &["standard input takes", "MB of memory"],
        ),
        (
            &format!("{long_rows} | w2v match rank matcher --documents - --query a"),
            &["standard input takes", "MB of memory"],
        ),
        (
            "(echo id,text; yes , | tr -d '\\n' | head -c 9000000) | w2v tokenize - --text-column text",
            &["cells"],
        ),
        ("yes | tr -d '\\n' | w2v similar vectors --queries -", &["line 1", "1 MiB"]),
        ("yes | tr -d '\\n' | w2v similar vectors a --candidates -", &["line 1", "1 MiB"]),
        ("yes some words | w2v eval vectors --pairs -", &["line 1", "no pair"]),
        ("seq 99999999 | w2v phrases pairs --connectors - || exit 1", &["line 1001", "too many connectors"]),
        // No check foresees the tokens of one long text.
        (
            "yes a | tr '\\n' ' ' | head -c 20000000 | w2v docs infer documents -",
            &["list of tokens", "GB of memory"],
        ),
    ] {
        folder.write("documents", crate::folder::fixture("documents-1.w2v"));
        assert_says(shell_failure(&folder, &format!("ulimit -d 200000; {script}")), says);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn many_threads_fit_under_a_limit_on_address_space() {
    let folder = sample::folder();
    let script = "ulimit -v 600000; \"$0\" train sample.txt --dim 8 --epochs 1 --threads 48";
    let mut shell = assert_cmd::Command::new("sh");
    shell
        .args(["-c", script])
        .arg(folder.process("").get_program())
        .current_dir(folder.path(""))
        .assert()
        .success();
}

#[cfg(target_os = "linux")]
#[test]
fn a_model_whose_last_save_fails_is_kept_elsewhere() {
    let folder = Folder::new();
    folder.write("vectors", "a 1 0\nb 0 1\n");
    folder.write("rows", "a\tb a\nb\ta b b\n");
    for command in [
        "train rows --min-count 1",
        "docs train rows --min-count 1",
        "classify train rows --vectors vectors",
        "match train rows --buckets 9 --units 4 --dim 4",
    ] {
        let said = folder.run(&format!("{command} --epochs 1 -o /dev/full"), 1).1;
        let rescued = said.split_once("was saved as ").unwrap().1.strip_suffix(" instead\n").unwrap();
        folder.command("info --verify").arg(rescued).assert().success();
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_model_in_a_folder_that_is_not_writable_is_refused_before_training() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    let folder = Folder::new();
    let set_mode =
        |name, mode| std::fs::set_permissions(folder.path(name), PermissionsExt::from_mode(mode)).unwrap();
    let is_root = folder.write("text", "a b a b").metadata().unwrap().uid() == 0;
    folder.run("train text --min-count 1 --dim 2 --epochs 1 -o model", 0);
    // Another user may not be able to reach the build's folder.
    std::fs::copy(folder.process("").get_program(), folder.path("w2v")).unwrap();
    set_mode("model", 0o666);
    let train_in = |mode| {
        set_mode("", mode);
        let mut train = std::process::Command::new("sh");
        train.args(["-c", "./w2v train text --min-count 1 --dim 3 --epochs 1 -o model"]);
        if is_root {
            train.uid(65534);
        }
        train.current_dir(folder.path("")).output().unwrap()
    };
    // Only root can make a file that is another user's, which a sticky folder then keeps.
    for mode in [0o555].into_iter().chain(is_root.then_some(0o1777)) {
        let said = String::from_utf8(train_in(mode).stderr).unwrap();
        assert!(said.starts_with("error:") && said.contains("make its folder writable"), "{said}");
        assert_eq!(folder.json("info model")["dim"], 2);
    }
    assert!(train_in(0o777).status.success());
    assert_eq!(folder.json("info model")["dim"], 3);
}
