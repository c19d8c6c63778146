//! Runs a program for a limited time.

use std::io;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// `None` when time ran out. A compiler's driver has children of its own, which are then stopped too.
pub fn output_within(command: &mut Command, timeout: Duration) -> io::Result<Option<Output>> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let (id, (sender, receiver)) = (child.id(), mpsc::channel());
    thread::spawn(move || sender.send(child.wait_with_output()));
    receiver.recv_timeout(timeout).inspect_err(|_| stop_family(id)).ok().transpose()
}

#[cfg(unix)]
fn stop_family(leader: u32) {
    // SAFETY: it takes only numbers, and the group is the child's own.
    unsafe { libc::killpg(leader as libc::pid_t, libc::SIGKILL) };
}

#[cfg(not(unix))]
fn stop_family(leader: u32) {
    let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &leader.to_string()]).output();
}
