//! A spinner for work that turns out to be long.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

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
