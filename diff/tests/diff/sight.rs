//! What the second edition sees in images: colour spaces, perceived colour, and content that moved.

use exhibit_diff::{Image, ImageDiff, Region, Sight, compare_images_with};
use fastrand::Rng;
use image::{Rgb, RgbImage, imageops};

use crate::images::{decoded, region};

const WHITE: Rgb<u8> = Rgb([255; 3]);

fn diff(base: &Image, head: &Image, masks: &[Region], threshold: Option<f64>) -> ImageDiff {
    let comparison = compare_images_with(base, head, masks, threshold, Sight::Second);
    assert!(Image::decode(&comparison.diff_picture()).is_ok());
    assert!(Image::decode(&comparison.crop_picture()).is_ok());
    comparison.diff
}

/// Dark specks on white, in lines, as text is.
fn text(seed: u64, width: u32, height: u32) -> RgbImage {
    let mut random = Rng::with_seed(seed);
    RgbImage::from_fn(width, height, |_, y| {
        if y % 20 < 12 && random.u8(..3) == 0 {
            Rgb([random.u8(..90); 3])
        } else {
            WHITE
        }
    })
}

fn page(blocks: &[(&RgbImage, i64, i64)]) -> Image {
    let mut page = RgbImage::from_pixel(800, 600, WHITE);
    for (block, x, y) in blocks {
        imageops::replace(&mut page, *block, *x, *y);
    }
    decoded(page)
}

fn grey_png(tag: impl FnOnce(&mut png::Encoder<&mut Vec<u8>>)) -> Image {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 4, 4);
    encoder.set_color(png::ColorType::Rgb);
    tag(&mut encoder);
    encoder
        .write_header()
        .unwrap()
        .write_image_data(&[100; 48])
        .unwrap();
    Image::decode(&file).unwrap()
}

#[test]
fn another_gamma_is_a_change_and_an_untagged_image_is_srgb() {
    let untagged = grey_png(|_| {});
    let srgb = grey_png(|png| png.set_source_srgb(png::SrgbRenderingIntent::Perceptual));
    let linear = grey_png(|png| png.set_source_gamma(png::ScaledFloat::new(1.0)));

    assert!(diff(&untagged, &srgb, &[], None).is_empty());
    let colour = diff(&untagged, &linear, &[], None).colour.unwrap();
    assert_eq!((&*colour.base, &*colour.head), ("sRGB", "gamma 1.00"));
}

#[test]
fn a_threshold_does_not_let_blue_turn_olive() {
    let filled = |colour| decoded(RgbImage::from_pixel(8, 8, Rgb(colour)));
    let blue = filled([0, 0, 255]);
    assert_eq!(
        diff(&blue, &filled([60, 60, 0]), &[], Some(0.2)).differing_pixels,
        64
    );
    assert!(diff(&blue, &filled([4, 4, 250]), &[], Some(0.2)).is_empty());
}

#[test]
fn a_banner_pushes_the_main_column_down_beside_a_fixed_sidebar() {
    let sidebar = text(1, 150, 580);
    let main = text(2, 500, 400);
    let banner = RgbImage::from_pixel(500, 40, Rgb([250, 200, 0]));
    let base = page(&[(&sidebar, 10, 10), (&main, 220, 50)]);
    let head = page(&[(&sidebar, 10, 10), (&banner, 220, 50), (&main, 220, 97)]);

    let diff = diff(&base, &head, &[], None);
    let moves: Vec<_> = diff
        .moves
        .iter()
        .map(|moved| (moved.dx, moved.dy))
        .collect();
    assert_eq!(moves, [(0, 47)]);
    assert_eq!(diff.regions, [region(220, 50, 500, 40)]);
}

#[test]
fn content_that_moved_sideways_is_a_change_and_an_edit_within_it_is_still_seen() {
    let main = text(3, 400, 300);
    let base = page(&[(&main, 100, 100)]);
    let moved = diff(&base, &page(&[(&main, 124, 100)]), &[], None);
    assert_eq!(
        (moved.moves[0].dx, moved.moves[0].dy, moved.differing_pixels),
        (24, 0, 0)
    );
    assert!(!moved.is_empty());

    let spot = RgbImage::from_pixel(3, 3, Rgb([255, 0, 0]));
    let edited = diff(
        &base,
        &page(&[(&main, 124, 100), (&spot, 300, 200)]),
        &[],
        None,
    );
    assert_eq!(edited.regions, [region(300, 200, 3, 3)]);
}

#[test]
fn a_mask_below_a_shift_hides_one_place() {
    let body = text(4, 800, 400);
    let banner = RgbImage::from_pixel(800, 40, Rgb([250, 200, 0]));
    let spot = RgbImage::from_pixel(10, 4, Rgb([255, 0, 0]));
    let base = page(&[(&body, 0, 0)]);
    let mask = [region(100, 200, 10, 4)];
    let regions_with_spot_at = |y| {
        diff(
            &base,
            &page(&[(&banner, 0, 0), (&body, 0, 40), (&spot, 100, y)]),
            &mask,
            None,
        )
        .regions
    };

    assert!(!regions_with_spot_at(240).contains(&region(100, 240, 10, 4)));
    assert!(regions_with_spot_at(200).contains(&region(100, 200, 10, 4)));
}
