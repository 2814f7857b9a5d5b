//! Reviews, their findings and their pages.

mod findings;
mod pages;
mod pairing;
mod remote;
mod scene;
mod selection;
