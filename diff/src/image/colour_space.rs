//! What an image's samples mean. The same samples in another space are another picture.

use std::io::Cursor;

use moxcms::{ColorProfile, DataColorSpace, Layout, TransformOptions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// PNG keeps these numbers times 100,000.
const PNG_SCALE: f64 = 100_000.0;
/// What a PNG gives for sRGB, when it has no chunk to say so outright.
const SRGB_GAMMA: u32 = 45_455;
const SRGB_CHROMATICITIES: [u32; 8] = [
    31_270, 32_900, 64_000, 33_000, 30_000, 60_000, 15_000, 6_000,
];
/// Encoders round those differently.
const PNG_TOLERANCE: u32 = 100;
/// The primaries and the transfer function of sRGB, by the numbers of ITU-T H.273.
const SRGB_CODE_POINTS: (u8, u8) = (1, 13);

/// Two profiles are alike if they show each mix of these levels within so many steps of each other.
const PROBE_LEVELS: [u8; 4] = [48, 96, 144, 208];
const PROBE_TOLERANCE: u8 = 2;

/// The colour spaces of two images that differ in them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ColourChange {
    /// The base's, in words.
    pub base: String,
    /// The head's.
    pub head: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum ColourSpace {
    /// So is an image that names none.
    #[default]
    Srgb,
    Calibrated {
        gamma: u32,
        chromaticities: [u32; 8],
    },
    CodePoints(u8, u8),
    Profile(Vec<u8>),
}

impl ColourSpace {
    /// By the chunk that ranks highest, as PNG's third edition orders them.
    pub(super) fn of_png(file: &[u8]) -> Self {
        let Ok(reader) = png::Decoder::new(Cursor::new(file)).read_info() else {
            return Self::Srgb;
        };
        let info = reader.info();
        if let Some(points) = info.coding_independent_code_points {
            return match (points.color_primaries, points.transfer_function) {
                SRGB_CODE_POINTS => Self::Srgb,
                (primaries, transfer) => Self::CodePoints(primaries, transfer),
            };
        }
        if let Some(profile) = &info.icc_profile {
            return Self::Profile(profile.to_vec());
        }
        if info.srgb.is_some() {
            return Self::Srgb;
        }
        let gamma = info
            .gama_chunk
            .map_or(SRGB_GAMMA, png::ScaledFloat::into_scaled);
        let chromaticities = info.chrm_chunk.map_or(SRGB_CHROMATICITIES, |given| {
            let points = [given.white, given.red, given.green, given.blue];
            let pairs = points.map(|(x, y)| [x.into_scaled(), y.into_scaled()]);
            std::array::from_fn(|position| pairs.as_flattened()[position])
        });
        if is_near(&[gamma], &[SRGB_GAMMA]) && is_near(&chromaticities, &SRGB_CHROMATICITIES) {
            return Self::Srgb;
        }
        Self::Calibrated {
            gamma,
            chromaticities,
        }
    }

    pub(super) fn change_to(&self, head: &Self) -> Option<ColourChange> {
        if self == head {
            return None;
        }
        if let (Some(one), Some(other)) = (self.probes_in_srgb(), head.probes_in_srgb())
            && one
                .iter()
                .zip(other)
                .all(|(one, other)| one.abs_diff(other) <= PROBE_TOLERANCE)
        {
            return None;
        }
        Some(ColourChange {
            base: self.describe(),
            head: head.describe(),
        })
    }

    /// Many profiles are sRGB in other bytes, so they are told apart by what they do.
    fn probes_in_srgb(&self) -> Option<Vec<u8>> {
        let mut probes = Vec::new();
        for red in PROBE_LEVELS {
            for green in PROBE_LEVELS {
                probes.extend(PROBE_LEVELS.iter().flat_map(|blue| [red, green, *blue]));
            }
        }
        let profile = match self {
            Self::Srgb => return Some(probes),
            Self::Profile(bytes) => ColorProfile::new_from_slice(bytes).ok()?,
            _ => return None,
        };
        if profile.color_space != DataColorSpace::Rgb {
            return None;
        }
        let transform = profile.create_transform_8bit(
            Layout::Rgb,
            &ColorProfile::new_srgb(),
            Layout::Rgb,
            TransformOptions::default(),
        );
        let mut shown = vec![0; probes.len()];
        transform.ok()?.transform(&probes, &mut shown).ok()?;
        Some(shown)
    }

    /// None of it is text from the file.
    fn describe(&self) -> String {
        match self {
            Self::Srgb => "sRGB".into(),
            Self::Calibrated {
                gamma,
                chromaticities,
            } => {
                let mut words = format!("gamma {:.2}", PNG_SCALE / f64::from(*gamma));
                if !is_near(chromaticities, &SRGB_CHROMATICITIES) {
                    words.push_str(" with primaries of its own");
                }
                words
            }
            Self::CodePoints(primaries, transfer) => format!("cICP {primaries}/{transfer}"),
            Self::Profile(bytes) => format!("ICC profile {:08x}", xxh3_64(bytes) >> 32),
        }
    }
}

fn is_near(numbers: &[u32], others: &[u32]) -> bool {
    numbers
        .iter()
        .zip(others)
        .all(|(one, other)| one.abs_diff(*other) <= PNG_TOLERANCE)
}
