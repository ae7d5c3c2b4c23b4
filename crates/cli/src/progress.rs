//! A spinner for work that turns out to be long, and a bar for work that can be counted.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Work that ends sooner than this shows nothing, so quick commands do not flicker.
const PATIENCE: Duration = Duration::from_millis(500);
const FRAME: Duration = Duration::from_millis(100);

/// Does the work. Meanwhile, if stderr is a terminal, it shows the activity and the time that it has taken.
pub fn show<R>(activity: &str, work: impl FnOnce() -> R) -> R {
    if !io::stderr().is_terminal() {
        return work();
    }
    thread::scope(|scope| {
        // Dropping the sender stops the spinner, however the work ends.
        let (_working, finished) = mpsc::channel();
        // The work can do without a spinner if there is no thread for one.
        let _ = thread::Builder::new().spawn_scoped(scope, move || spin(activity, &finished));
        work()
    })
}

fn spin(activity: &str, finished: &Receiver<()>) {
    let is_running_after = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
    if !is_running_after(PATIENCE) {
        return;
    }
    let style =
        ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("the template is valid");
    let spinner =
        ProgressBar::new_spinner().with_style(style).with_elapsed(PATIENCE).with_message(activity.to_owned());
    while is_running_after(FRAME) {
        spinner.tick();
    }
    spinner.finish_and_clear();
}

/// It is drawn only if stderr is a terminal, and cleared when it drops.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new(title: impl Display) -> Self {
        let style = ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} {wide_msg}");
        let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
        Self(bar.with_prefix(title.to_string()).with_finish(ProgressFinish::AndClear))
    }

    pub fn show(&self, done: usize, total: usize, activity: &str) {
        self.0.set_length(total as u64);
        self.0.set_position(done as u64);
        self.0.set_message(activity.to_owned());
    }
}
