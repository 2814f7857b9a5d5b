//! Differences that miss nothing, and invent nothing.

mod collisions;
mod images;
mod json;
mod repeats;
mod sight;
mod text;
