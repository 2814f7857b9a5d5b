//! Approvals and approved baselines.

mod baselines;
mod content;
mod decisions;

use std::io::Cursor;

use image::{ImageFormat, Rgb, RgbImage};
use serde_json::Value;

use crate::sandbox::{Sandbox, text};

const CLOCK_MASK: &str =
    "[compare]\nmasks = [{ glob = '*.png', x = 0, y = 30, width = 20, height = 4 }]\n";

/// A page of numbered rows below a `banner` of so many, with a `button` and a `clock` in these shades.
fn page(banner: u32, button: u8, clock: u8) -> RgbImage {
    RgbImage::from_fn(400, 60 + banner, |x, y| match y.checked_sub(banner) {
        None => Rgb([250, 200, 0]),
        Some(10..14) if x < 20 => Rgb([button; 3]),
        Some(30..34) if x < 20 => Rgb([clock; 3]),
        Some(row) => Rgb([row as u8, x as u8, 9]),
    })
}

fn png(image: &RgbImage) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

impl Sandbox {
    /// Records a run that has just these `files`.
    fn run_with(&self, files: &[(&str, &[u8])]) -> String {
        self.sh("rm -rf out");
        for (name, bytes) in files {
            self.write(&format!("out/{name}"), bytes);
        }
        self.record(&["out"])
    }

    /// Records a file `name` for each side, and exports their review to `../review`.
    fn review_of(&self, name: &str, base: impl AsRef<[u8]>, head: impl AsRef<[u8]>) -> Value {
        let base = self.run_with(&[(name, base.as_ref())]);
        let head = self.run_with(&[(name, head.as_ref())]);
        self.findings(&[&base, &head])
    }

    fn approve(&self, review: &Value, more: &[&str]) -> Value {
        self.ok(&[&["approve", text(&review["id"])], more].concat())
    }

    /// Exports `review` again, and says whether it passes `unapproved` with these flags.
    fn is_approved(&self, review: &Value, flags: &[&str]) -> bool {
        self.sh("rm -rf ../review");
        self.ok(&["export", text(&review["id"]), "../review"]);
        self.attempt(&[&["verify", "../review", "--fail-on", "unapproved"], flags].concat())
            .0
            == 0
    }
}
