//! Reviews, their findings and their pages.

mod findings;
mod pages;
mod remote;
mod scene;
mod selection;
