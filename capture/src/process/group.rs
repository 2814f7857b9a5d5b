//! A command and all that it starts, which are stopped together.

use std::io;
#[cfg(unix)]
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStderr, ChildStdout, Command, ExitStatus};

#[cfg(windows)]
use process_wrap::std::JobObject;
#[cfg(unix)]
use process_wrap::std::ProcessGroup;
use process_wrap::std::{ChildWrapper, CommandWrap};
#[cfg(unix)]
use rustix::process::Signal;

#[cfg(unix)]
use super::watchdog::Watchdog;

/// A process group on Unix, and a job object on Windows.
pub(super) struct Group {
    child: Box<dyn ChildWrapper>,
    /// `None` on a system with no shell.
    #[cfg(unix)]
    watchdog: Option<Watchdog>,
}

impl Group {
    #[cfg(unix)]
    pub(super) fn spawn(command: Command) -> io::Result<Self> {
        let mut watchdog = Watchdog::start().ok();
        let child = CommandWrap::from(command)
            .wrap(ProcessGroup::leader())
            .spawn()?;
        if let Some(watchdog) = &mut watchdog {
            watchdog.watch(child.id());
        }
        Ok(Self { child, watchdog })
    }

    #[cfg(windows)]
    pub(super) fn spawn(command: Command) -> io::Result<Self> {
        let child = CommandWrap::from(command).wrap(JobObject).spawn()?;
        Ok(Self { child })
    }

    /// Lets whatever still runs outlive this process.
    pub(super) fn release(&mut self) {
        #[cfg(unix)]
        if let Some(watchdog) = &mut self.watchdog {
            watchdog.dismiss();
        }
    }

    pub(super) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(super) fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.child.stdout().take()
    }

    pub(super) fn take_stderr(&mut self) -> Option<ChildStderr> {
        self.child.stderr().take()
    }

    /// What a shell would report for the command itself, once it has exited.
    pub(super) fn exit_code(&mut self) -> Option<i32> {
        // The wrappers' own `try_wait` looks at the whole group. A job object's would wait for a
        // daemon that the command left running, so only the process inside the wrapper is asked.
        let Ok(Some(status)) = self.child.inner_mut().try_wait() else {
            return None;
        };
        Some(shell_exit_code(status))
    }

    /// Asks every process to stop. That they are gone is no failure.
    #[cfg(unix)]
    pub(super) fn ask_to_stop(&mut self) {
        let _ = self.child.signal(Signal::TERM.as_raw());
    }

    /// There is no way to ask here, so this kills.
    #[cfg(not(unix))]
    pub(super) fn ask_to_stop(&mut self) {
        self.kill();
    }

    /// Kills every process, and waits for none. That they are gone is no failure.
    pub(super) fn kill(&mut self) {
        let _ = self.child.start_kill();
    }
}

/// What a shell reports for a command that `signal` ended.
pub(super) fn exit_code_for_signal(signal: i32) -> i32 {
    128 + signal
}

fn shell_exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = status.signal() {
        return exit_code_for_signal(signal);
    }
    status.code().unwrap_or(1)
}
