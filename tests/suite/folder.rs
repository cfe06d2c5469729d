//! A scratch folder in which to write files and run the command.

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use tempfile::TempDir;
use w2v::Embeddings;

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Opens `bytes` as a file named `vectors`.
    pub fn open(&self, bytes: impl AsRef<[u8]>) -> w2v::Result<Embeddings> {
        Embeddings::open(self.write("vectors", bytes))
    }

    /// `w2v` with these arguments, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        self.process(arguments).into()
    }

    pub fn process(&self, arguments: &str) -> std::process::Command {
        // The variable serves a suite that was built on another machine.
        let binary = std::env::var("W2V_BINARY").unwrap_or(env!("CARGO_BIN_EXE_w2v").into());
        let mut command = std::process::Command::new(binary);
        command.current_dir(&self.0).args(arguments.split(' '));
        command
    }

    /// Standard output and standard error of a run that must exit with `code`.
    #[track_caller]
    pub fn run(&self, arguments: &str, code: i32) -> (String, String) {
        let output = self.command(arguments).assert().code(code).get_output().clone();
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"), 0).0).unwrap()
    }
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

#[track_caller]
pub fn assert_says(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}
