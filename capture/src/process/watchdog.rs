//! Stops a command's process group if this process dies first, even by SIGKILL.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// It is told the group, and later that it may go. If its input ends before that, we have died.
const SCRIPT: &str = r#"read -r group || exit
read -r _ && exit
kill -s TERM -- "-$group" && sleep 0.5
kill -s KILL -- "-$group""#;

/// A shell that waits on a pipe from us.
pub(super) struct Watchdog {
    shell: Child,
}

impl Watchdog {
    pub(super) fn start() -> io::Result<Self> {
        let shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // A signal to our own group must not reach it.
            .process_group(0)
            .spawn()?;
        Ok(Self { shell })
    }

    pub(super) fn watch(&mut self, group: u32) {
        self.tell(&format!("{group}\n"));
    }

    /// Lets the group be, whatever becomes of us.
    pub(super) fn dismiss(&mut self) {
        self.tell("\n");
    }

    fn tell(&mut self, line: &str) {
        if let Some(pipe) = &mut self.shell.stdin {
            let _ = pipe.write_all(line.as_bytes());
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.shell.wait();
    }
}
