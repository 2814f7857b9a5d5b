//! The binary, end to end, in real processes.

#![cfg(unix)]

mod approval;
mod branch;
mod bundle;
mod chance;
mod choice;
mod comment;
mod copy;
mod crash;
mod cross;
mod editions;
mod field;
mod flows;
mod help;
mod knowledge;
mod loans;
mod loss;
mod manual;
mod mcp;
mod measures;
mod moved;
mod operations;
mod projects;
mod refusals;
mod released;
mod run;
mod sandbox;
mod secrets;
mod shop;
mod snapshots;
mod source;
mod store;
mod team;
mod verdict;
mod wording;
