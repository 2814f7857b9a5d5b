//! Evidence as it really comes.

mod commands;
mod config;
mod environment;
mod files;
mod formats;
mod fuzz;
mod messages;
mod privacy;
mod public;
mod runners;
mod samples;
mod scene;
mod unread;
mod verdicts;
