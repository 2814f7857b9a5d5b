//! The colours that the pictures of a difference share.

use std::array;

/// Red, green and blue.
pub(super) type Rgb = [u8; 3];

/// The red that marks a change.
pub(super) const CHANGED: Rgb = [230, 0, 60];

/// The colour that lies `part` in `whole` of the way between two others.
pub(super) fn mix(from: Rgb, to: Rgb, part: u32, whole: u32) -> Rgb {
    array::from_fn(|channel| {
        let weighted = u32::from(from[channel]) * (whole - part) + u32::from(to[channel]) * part;
        (weighted / whole) as u8
    })
}
