//! A scratch folder to run the command in, and what came of a run.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use ferrolve::io::{self, Source};
use ferrolve::{Matrix, MatrixRef, Scalar};
use serde_json::Value;
use tempfile::TempDir;

pub struct Folder(TempDir);

impl Folder {
    /// Starts with `a.csv` and `b.csv`, whose solution (1, 2) and factor come out exactly.
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.put("a.csv", "4,2\n2,10\n").put("b.csv", "8\n22\n");
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, text: &str) -> &Self {
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn put_matrix<'a, T: Scalar>(&self, name: &str, matrix: impl Into<MatrixRef<'a, T>>) -> &Self {
        io::write(self.path(name), matrix).unwrap();
        self
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn source(&self, name: &str) -> Source {
        Source::open(self.path(name)).unwrap()
    }

    pub fn matrix<T: Scalar>(&self, name: &str) -> Matrix<T> {
        self.source(name).dense().unwrap()
    }

    /// The values in a file, column after column.
    pub fn values(&self, name: &str) -> Vec<f64> {
        self.matrix(name).to_vec().unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command with these space-separated arguments, yet to be run.
    pub fn command(&self, args: &str) -> Command {
        let program = env::var_os("FERROLVE_BIN").unwrap_or(env!("CARGO_BIN_EXE_ferrolve").into());
        let mut command = Command::new(Path::new(&program).canonicalize().unwrap());
        command.args(args.split_whitespace()).current_dir(&self.0).stdin(Stdio::null());
        command.env("FERROLVE_PROFILE", self.path("profile.json"));
        command
    }

    pub fn run(&self, args: &str) -> Run {
        Run::of(&mut self.command(args))
    }

    /// Runs it as on a machine that has no GPU. An empty list would not pass through compute-sanitizer.
    pub fn run_without_gpu(&self, args: &str) -> Run {
        Run::of(self.command(args).env("CUDA_VISIBLE_DEVICES", "-1"))
    }
}

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    command: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr, command: format!("{command:?}") }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    /// Asserts that it succeeded with nothing on stderr.
    #[track_caller]
    pub fn succeeds_quietly(self) -> Self {
        assert_eq!(self.stderr, "", "{}", self.command);
        self.exits(0)
    }

    /// Asserts that stderr has this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected `{text}` on stderr: {self:#?}");
        self
    }

    /// Asserts that stdout has this text.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected `{text}` on stdout: {self:#?}");
        self
    }

    /// Stdout, which has to be one JSON object and nothing else.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(object @ Value::Object(_)) => object,
            _ => panic!("expected one JSON object: {self:#?}"),
        }
    }
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}
