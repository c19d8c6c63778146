//! A progress bar, shown on a terminal once a scan has taken long enough to need one.

use std::sync::Once;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use weakspot_engine::Progress;
use weakspot_report::printable;

const QUIET_AT_FIRST: Duration = Duration::from_millis(200);

pub struct Bar {
    bar: ProgressBar,
    started: Instant,
    shown: Once,
}

impl Bar {
    pub fn new() -> Bar {
        let style = ProgressStyle::with_template("{elapsed:>4} [{bar:30}] {percent:>3}% {wide_msg}");
        let style = style.expect("a valid template").progress_chars("=> ");
        let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden());
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        Bar { bar, started: Instant::now(), shown: Once::new() }
    }

    fn show_if_slow(&self) {
        if self.started.elapsed() > QUIET_AT_FIRST {
            self.shown.call_once(|| {
                self.bar.set_draw_target(ProgressDrawTarget::stderr());
                self.bar.enable_steady_tick(Duration::from_millis(250));
            });
        }
    }
}

impl Progress for Bar {
    fn expect(&self, bytes: u64) {
        self.bar.inc_length(bytes);
    }

    fn advance(&self, bytes: u64) {
        self.bar.inc(bytes);
        self.show_if_slow();
    }

    fn describe(&self, activity: &str) {
        self.bar.set_message(printable(activity).into_owned());
        self.show_if_slow();
    }
}
