//! Differences that miss nothing, and invent nothing.

mod images;
mod json;
mod text;
