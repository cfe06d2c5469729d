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
fn a_default_output_of_the_other_kind_and_a_finished_checkpoint_are_pointed_out() {
    let folder = crate::folder::Folder::new();
    folder.write("text", crate::sample::lines(200));
    let train = "train text --dim 4 --epochs 1 --checkpoint state";
    folder.run(train, 0);
    let again = folder.run(&format!("{train} --resume state"), 0).1;
    assert!(again.contains("finished all its epochs") && !again.contains("replaced"), "{again}");
    assert_says(
        folder.run("docs train text --dim 4 --epochs 1", 0).1,
        &["text.w2v", "vectors of words", "-o"],
    );
    assert_says(folder.run(train, 0).1, &["vectors of documents", "-o"]);
}

#[test]
fn a_write_that_fails_is_an_error_that_leaves_the_old_files_and_no_litter() {
    let folder = sample::folder();
    folder.write("sample.w2v", "old");
    folder.write("state", "old");
    // The ids take 0.6 MB, and the model 3.4 MB.
    for (blocks, flags, says) in
        [(100, "", "--temp-dir"), (2000, "", "sample.w2v"), (2000, "--checkpoint state", "state")]
    {
        let script =
            format!("ulimit -f {blocks}; w2v train sample.txt --dim 2000 --epochs 1 --temp-dir . {flags}");
        assert_says(shell_failure(&folder, &script), &["error: cannot", says, "free some space"]);
        assert_eq!([folder.read("sample.w2v"), folder.read("state")], ["old"; 2]);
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
