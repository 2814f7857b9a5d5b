//! With `reuseExistingServer`, Playwright tests whatever already listens, which is seldom the base.
//!
//! It stops a server that it started itself, so one that listens after the run was there before it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use exhibit_evidence::{GapCode, Runner};
use regex::Regex;

use crate::collect::CollectedFiles;
use crate::{Evidence, Gap};

/// A JSON report opens with the configuration.
const CONFIG_BYTES: u64 = 256 * 1024;

const PATIENCE: Duration = Duration::from_millis(500);

/// A server's settings, or a list of them, in a report or a configuration file.
static SERVERS: LazyLock<Regex> = LazyLock::new(|| {
    let object = r"\{(?:[^{}]|\{[^{}]*\})*\}";
    Regex::new(&format!(
        r#"webServer"?\s*:[^\[{{]{{0,80}}?(?:{object}|\[(?:[^\[\]{{}}]|{object})*\])"#
    ))
    .expect("the pattern is valid")
});

/// Only a port of this machine is ever tried.
static PORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\bport"?\s*:\s*(\d+)|\burl"?\s*:\s*.https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):(\d+)"#)
        .expect("the pattern is valid")
});

pub(super) fn find(
    directory: &Path,
    collected: &CollectedFiles,
    evidence: &Evidence,
) -> Option<Gap> {
    let mut reports = evidence.reports.iter();
    let report = reports.find(|report| report.known_runner() == Some(Runner::Playwright))?;

    // The report has the port however it was worked out, but only in JSON and of a single server.
    let mut ports = BTreeSet::new();
    if let Some(file) = collected.files.iter().find(|file| file.name == report.path) {
        ports.extend(ports_in(&file.path));
    }
    if ports.is_empty() {
        for entry in fs::read_dir(directory).ok()?.flatten() {
            if entry
                .file_name()
                .to_string_lossy()
                .starts_with("playwright.config.")
            {
                ports.extend(ports_in(&entry.path()));
            }
        }
    }
    let port = ports.into_iter().find(|port| is_listening(*port))?;
    let message = format!(
        "a server was already running on port {port}, so Playwright tested that and not the base; \
         stop it, or turn `reuseExistingServer` off"
    );
    Some(Gap::of(GapCode::SharedServer, message))
}

fn ports_in(path: &Path) -> Vec<u16> {
    let mut start = Vec::new();
    if let Ok(file) = File::open(path) {
        let _ = file.take(CONFIG_BYTES).read_to_end(&mut start);
    }
    let start = String::from_utf8_lossy(&start);
    let mut ports = Vec::new();
    for servers in SERVERS.find_iter(&start) {
        if servers.as_str().contains("reuseExistingServer") {
            for found in PORT.captures_iter(servers.as_str()) {
                let (_, [port]) = found.extract();
                ports.extend(port.parse::<u16>());
            }
        }
    }
    ports
}

fn is_listening(port: u16) -> bool {
    let addresses: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    addresses.into_iter().any(|address| {
        TcpStream::connect_timeout(&SocketAddr::new(address, port), PATIENCE).is_ok()
    })
}
