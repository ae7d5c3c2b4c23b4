//! A spinner for work that turns out to be long, and a bar for work that can be measured or counted.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Work that ends sooner than this shows nothing, so quick commands do not flicker.
const PATIENCE: Duration = Duration::from_millis(500);
const FRAME: Duration = Duration::from_millis(100);
/// The positions of a bar that shows a share.
const STEPS: u64 = 1000;

/// The share of the work that is done, and words for it, once there is something to measure.
pub type Gauge<'a> = &'a (dyn Fn() -> Option<(f64, String)> + Sync);

/// Does the work. Meanwhile, if stderr is a terminal, it shows the activity and the time that it has taken.
pub fn show<R>(activity: &str, work: impl FnOnce() -> R) -> R {
    follow(activity, &|| None, work)
}

/// The same, with a bar in place of the activity once the gauge has a reading. It is read once a frame, so work of many
/// short steps does not wait for the terminal.
pub fn follow<R>(activity: &str, gauge: Gauge<'_>, work: impl FnOnce() -> R) -> R {
    if !io::stderr().is_terminal() || crate::voice::is_silent() {
        return work();
    }
    thread::scope(|scope| {
        // Dropping the sender stops the spinner, however the work ends.
        let (_working, finished) = mpsc::channel();
        // The work can do without a spinner if there is no thread for one.
        let _ = thread::Builder::new().spawn_scoped(scope, move || spin(activity, gauge, &finished));
        work()
    })
}

fn spin(activity: &str, gauge: Gauge<'_>, finished: &Receiver<()>) {
    let is_running_after = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
    if !is_running_after(PATIENCE) {
        return;
    }
    let [plain, with_bar] =
        ["{spinner} {elapsed:>3} {wide_msg}", "{spinner} {elapsed:>3} {bar:20} {wide_msg}"]
            .map(|template| ProgressStyle::with_template(template).expect("the template is valid"));
    let spinner =
        ProgressBar::new(STEPS).with_style(plain).with_elapsed(PATIENCE).with_message(activity.to_owned());
    while is_running_after(FRAME) {
        if let Some((share, words)) = gauge() {
            spinner.set_position((share * STEPS as f64) as u64);
            spinner.set_style(with_bar.clone());
            spinner.set_message(words);
        }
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
