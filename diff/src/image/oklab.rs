//! How far apart two colours look: the HyAB distance (Abasi et al., 2020) in Björn Ottosson's OKLab, with
//! his lightness that is corrected near black. Black and white are 1 apart.

use std::sync::LazyLock;

/// From linear sRGB to the responses of the eye's three cones.
const CONES: [[f64; 3]; 3] = [
    [0.4122214708, 0.5363325363, 0.0514459929],
    [0.2119034982, 0.6806995451, 0.1073969566],
    [0.0883024619, 0.2817188376, 0.6299787005],
];
/// From the cube roots of those to lightness, green to red, and blue to yellow.
const AXES: [[f64; 3]; 3] = [
    [0.2104542553, 0.7936177850, -0.0040720468],
    [1.9779984951, -2.4285922050, 0.4505937099],
    [0.0259040371, 0.7827717662, -0.8086757660],
];
const TOE_K1: f64 = 0.206;
const TOE_K2: f64 = 0.03;
const TOE_K3: f64 = (1.0 + TOE_K1) / (1.0 + TOE_K2);

/// The light of each whole sample. Nearly all pixels are opaque, and so have only those.
static LIGHT: LazyLock<[f64; 256]> =
    LazyLock::new(|| std::array::from_fn(|sample| decode_srgb(sample as f64)));

/// Samples are from 0 to 255.
pub(super) fn distance(one: [f64; 3], other: [f64; 3]) -> f64 {
    let [lightness, a, b] = coordinates(one);
    let [other_lightness, other_a, other_b] = coordinates(other);
    let squared_hue = (a - other_a) * (a - other_a) + (b - other_b) * (b - other_b);
    (lightness - other_lightness).abs() + squared_hue.sqrt()
}

fn coordinates(srgb: [f64; 3]) -> [f64; 3] {
    let roots = multiply(CONES, srgb.map(light_of)).map(libm::cbrt);
    let [lightness, a, b] = multiply(AXES, roots);
    let shifted = TOE_K3 * lightness - TOE_K1;
    let corrected =
        (shifted + (shifted * shifted + 4.0 * TOE_K2 * TOE_K3 * lightness).sqrt()) / 2.0;
    [corrected, a, b]
}

fn multiply(matrix: [[f64; 3]; 3], [x, y, z]: [f64; 3]) -> [f64; 3] {
    matrix.map(|row| row[0] * x + row[1] * y + row[2] * z)
}

fn light_of(sample: f64) -> f64 {
    if sample == sample.floor() {
        return LIGHT[sample as usize];
    }
    decode_srgb(sample)
}

fn decode_srgb(sample: f64) -> f64 {
    let level = sample / 255.0;
    if level <= 0.04045 {
        return level / 12.92;
    }
    libm::pow((level + 0.055) / 1.055, 2.4)
}
