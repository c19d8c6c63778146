//! What this process has cost so far.

use std::time::Instant;

use serde::{Deserialize, Serialize};

/// In seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Time {
    pub wall: f64,
    /// User and system time, over all threads.
    pub cpu: f64,
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (T, Time) {
    let (start, before) = (Instant::now(), Usage::now());
    let result = work();
    (result, Time { wall: start.elapsed().as_secs_f64(), cpu: Usage::now().cpu - before.cpu })
}

/// Zeros where the system has no `getrusage`.
#[derive(Default)]
pub struct Usage {
    cpu: f64,
    /// The most memory that has been resident, in bytes.
    pub peak_memory: u64,
}

impl Usage {
    #[cfg(unix)]
    pub fn now() -> Self {
        // SAFETY: `rusage` is plain integers, for which zeros are valid, and the call only fills it in.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
            usage
        };
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
        let peak_memory = own_peak().unwrap_or(usage.ru_maxrss as u64 * unit);
        Self { cpu: seconds(usage.ru_utime) + seconds(usage.ru_stime), peak_memory }
    }

    #[cfg(not(unix))]
    pub fn now() -> Self {
        Self::default()
    }
}

/// Linux starts a process's `ru_maxrss` at its parent's peak; this figure is the process's own.
#[cfg(unix)]
fn own_peak() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(kibibytes.trim().parse::<u64>().ok()? * 1024)
}
