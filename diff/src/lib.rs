//! Bytes in, differences out: images, text, data, samples and line coverage. It touches no store and no file.
//!
//! Each result depends on its inputs alone, so it is the same on every machine.
//!
//! ```
//! use exhibit_diff::{Noise, compare_json};
//!
//! let changes = compare_json(r#"{"cents": 490}"#, r#"{ "cents": 590 }"#, &Noise::default()).unwrap();
//! assert_eq!(changes.listed[0].pointer, "/cents");
//! assert_eq!(changes.listed[0].head.as_deref(), Some("590"));
//! ```

mod content;
mod contrast;
mod coverage;
mod data;
mod image;
mod json;
mod noise;
#[doc(hidden)]
pub mod samples;
mod sequence;
mod text;
mod unsteady;

pub use coverage::{CoverageChange, compare_coverage};
pub use data::DataFormat;
pub use image::{
    ColourChange, Image, ImageComparison, ImageDiff, ImageError, Move, Region, Shift, Size,
    compare_images,
};
pub use json::{JsonChange, JsonChanges, compare_json};
pub use noise::Noise;
pub use text::{Edit, LineEndings, TextDiff, compare_text};
pub use unsteady::Silencer;
#[doc(hidden)]
pub use {
    content::text_content,
    contrast::contrast,
    coverage::{line_in_base, lines_in_head},
    data::{Converted, is_har},
    image::{RowPool, Sight, compare_images_with},
    json::json_content,
    json::{LongValues, compare_json_overlooking, compare_json_with},
    sequence::Effort,
    text::compare_text_with,
    unsteady::{UnsteadyLines, UnsteadyRegions, UnsteadyValues},
};
