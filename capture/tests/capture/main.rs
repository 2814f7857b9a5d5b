//! Evidence as it really comes.

mod commands;
mod config;
mod environment;
mod files;
mod formats;
mod fuzz;
mod privacy;
mod public;
mod samples;
mod scene;
mod verdicts;
