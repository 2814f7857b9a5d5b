//! The binary, end to end, in real processes.

#![cfg(unix)]

mod branch;
mod bundle;
mod choice;
mod copy;
mod crash;
mod editions;
mod field;
mod manual;
mod mcp;
mod operations;
mod projects;
mod released;
mod run;
mod sandbox;
mod shop;
mod source;
mod store;
mod wording;
