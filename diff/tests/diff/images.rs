use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::{env, fs};

use exhibit_diff::{
    Image, ImageDiff, ImageError, Region, Shift, Sight, compare_images, compare_images_with,
};
use fastrand::Rng;
use image::codecs::webp::WebPEncoder;
use image::{
    DynamicImage, ImageBuffer, ImageEncoder, ImageFormat, Rgb, RgbImage, Rgba, RgbaImage, imageops,
};
use serde_json::Value;

/// EXIF data whose one entry says that the picture is upside down.
const EXIF_UPSIDE_DOWN: &[u8] = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x03\0\0\0\0\0\0\0";

pub(crate) fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

pub(crate) fn decoded(image: impl Into<DynamicImage>) -> Image {
    Image::decode(&encoded(image, ImageFormat::Png)).unwrap()
}

/// Compares two images exactly, and checks that both pictures of the difference can be drawn.
fn diff(base: &Image, head: &Image) -> ImageDiff {
    let comparison = compare_images(base, head, &[], None);
    assert!(Image::decode(&comparison.diff_picture()).is_ok());
    assert!(Image::decode(&comparison.crop_picture()).is_ok());
    comparison.diff
}

pub(crate) fn region(x: u32, y: u32, width: u32, height: u32) -> Region {
    Region {
        height,
        width,
        x,
        y,
    }
}

/// A page 200 wide whose rows are named by number. Row 0 is blank.
fn page(rows: &[u32]) -> RgbImage {
    RgbImage::from_fn(200, rows.len() as u32, |x, y| match rows[y as usize] {
        0 => Rgb([255; 3]),
        row => Rgb([row as u8, (row >> 8) as u8, x as u8]),
    })
}

/// Lines of text with blank rows between them.
fn lines(count: u32) -> Vec<u32> {
    (0..count * 30)
        .map(|y| if y % 30 < 10 { y + 1 } else { 0 })
        .collect()
}

#[test]
fn the_same_pixels_in_another_encoding_are_the_same() {
    let rgb = DynamicImage::from(page(&lines(2)));
    let others = [
        decoded(rgb.to_rgba8()),
        decoded(rgb.to_rgb16()),
        Image::decode(&encoded(rgb.clone(), ImageFormat::WebP)).unwrap(),
    ];
    let original = decoded(rgb);
    for other in &others {
        assert_eq!(diff(&original, other).differing_pixels, 0);
    }
}

#[test]
fn an_image_is_seen_as_its_metadata_turns_it() {
    let upright = page(&lines(1));
    let mut file = Vec::new();
    let mut encoder = WebPEncoder::new_lossless(&mut file);
    encoder.set_exif_metadata(EXIF_UPSIDE_DOWN.into()).unwrap();
    upright.write_with_encoder(encoder).unwrap();
    assert!(Image::decode(&file).unwrap() == decoded(imageops::rotate180(&upright)));
}

#[test]
fn alpha_and_low_bytes_count() {
    let white = decoded(RgbaImage::from_pixel(3, 2, Rgba([255, 255, 255, 255])));
    let clear = decoded(RgbaImage::from_pixel(3, 2, Rgba([255, 255, 255, 0])));
    assert_eq!(diff(&white, &clear).differing_pixels, 6);

    let low = decoded(ImageBuffer::from_pixel(3, 2, Rgb([0x1201_u16, 0, 0])));
    let lower = decoded(ImageBuffer::from_pixel(3, 2, Rgb([0x1200_u16, 0, 0])));
    assert_eq!(diff(&low, &lower).differing_pixels, 6);
}

#[test]
fn a_page_that_grew_never_matches_even_masked_or_blurred() {
    let everything = [region(0, 0, u32::MAX, u32::MAX)];
    let small = decoded(RgbaImage::new(10, 10));
    let wider = decoded(RgbaImage::new(11, 10));
    let taller = decoded(RgbaImage::new(10, 11));
    for large in [wider, taller] {
        for (base, head) in [(&small, &large), (&large, &small)] {
            assert_eq!(diff(base, head).differing_pixels, 10);
            let lenient = compare_images(base, head, &everything, Some(1.0));
            assert_eq!(lenient.diff.differing_pixels, 10);
        }
    }
}

#[test]
fn insertions_and_removals_among_blank_rows_leave_only_the_real_edit() {
    let base = lines(30);
    let mut head = base.clone();
    head.drain(600..640);
    head.splice(305..305, 5000..5017);
    head.splice(0..0, 6000..6064);
    let mut edited = page(&head);
    for x in 20..30 {
        edited.put_pixel(x, 500, Rgb([0; 3]));
    }

    let found = diff(&decoded(page(&base)), &decoded(edited));
    let shifts = [
        Shift { y: 0, rows: 64 },
        Shift { y: 369, rows: 17 },
        Shift { y: 681, rows: -40 },
    ];
    assert_eq!(found.shifts, shifts);
    assert_eq!(found.differing_pixels, (64 + 17 + 40) * 200 + 10);
    assert_eq!(found.regions.last(), Some(&region(20, 500, 10, 1)));
}

#[test]
fn a_mask_below_an_insertion_invents_no_shift() {
    let base = decoded(page(&Vec::from_iter(1..200)));
    let head = decoded(page(&Vec::from_iter((500..530).chain(1..200))));
    let masks = [region(0, 90, 200, 40)];
    let found = compare_images(&base, &head, &masks, None).diff;
    assert_eq!(found.shifts, [Shift { y: 0, rows: 30 }]);
}

/// From one row to fewer than `most`, each of one of so many `kinds`.
fn random_rows(random: &mut Rng, most: usize, kinds: u32) -> Vec<u32> {
    let count = random.usize(1..most);
    (0..count).map(|_| random.u32(..kinds)).collect()
}

#[test]
fn any_two_images_differ_exactly_when_their_pixels_do() {
    let mut random = Rng::with_seed(5);
    for _ in 0..300 {
        let base = random_rows(&mut random, 60, 4);
        let start = random.usize(..base.len());
        let replacement = random_rows(&mut random, 30, 5);
        let end = random.usize(start..=base.len());
        let mut head = base.clone();
        head.splice(start..end, replacement);

        let found = diff(&decoded(page(&base)), &decoded(page(&head)));
        assert_eq!(found.differing_pixels == 0, base == head);
        let growth: i64 = found.shifts.iter().map(|shift| shift.rows).sum();
        assert_eq!(growth, head.len() as i64 - base.len() as i64);
    }
}

#[test]
fn scattered_changes_make_few_regions_and_masks_count_what_they_hide() {
    let base = decoded(RgbImage::new(400, 400));
    let head = decoded(RgbImage::from_fn(400, 400, |x, y| {
        let is_dot = x % 40 == 0 && y % 40 == 0;
        if is_dot { Rgb([1; 3]) } else { Rgb([0; 3]) }
    }));
    let masks = [region(0, 0, 400, 41), Region::default()];
    let comparison = compare_images(&base, &head, &masks, None);
    assert_eq!(comparison.diff.differing_pixels, 80);
    assert_eq!(comparison.hidden_pixels, [20, 0]);
    assert!((1..=12).contains(&comparison.diff.regions.len()));
}

#[test]
fn a_cut_or_enormous_image_has_no_pixels() {
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP] {
        let file = encoded(page(&lines(4)), format);
        assert!(Image::decode(&file).is_ok());
        assert_eq!(
            Image::decode(&file[..file.len() * 2 / 3]),
            Err(ImageError::Undecodable),
            "{format:?}"
        );
    }
    let mut file = Vec::new();
    png::Encoder::new(&mut file, 20_000, 20_000)
        .write_header()
        .unwrap()
        .write_chunk(png::chunk::IDAT, &[0; 9])
        .unwrap();
    assert_eq!(Image::decode(&file), Err(ImageError::TooLarge));
}

fn corpus(name: &str) -> PathBuf {
    Path::new(&env::var_os("EXHIBIT_PUBLIC_CORPUS").unwrap()).join(name)
}

fn corpus_image(name: &Value) -> Image {
    let file = fs::read(corpus(name.as_str().unwrap())).unwrap();
    Image::decode(&file).unwrap()
}

#[test]
#[ignore = "needs the public corpus: set EXHIBIT_PUBLIC_CORPUS to its folder"]
fn all_of_pngsuite_decodes() {
    let mut decodable = 0;
    for entry in fs::read_dir(corpus("pngsuite")).unwrap() {
        let file = fs::read(entry.unwrap().path()).unwrap();
        if Image::decode(&file).is_ok() {
            decodable += 1;
        }
    }
    assert_eq!(decodable, 160);
}

#[test]
#[ignore = "needs the public corpus: set EXHIBIT_PUBLIC_CORPUS to its folder"]
fn thresholds_count_what_pixelmatch_counts() {
    let expected = fs::read(corpus("expected.json")).unwrap();
    let expected: Value = serde_json::from_slice(&expected).unwrap();
    assert!(expected["pixelmatch"][0].is_object());
    for pair in expected["pixelmatch"].as_array().unwrap() {
        let base = corpus_image(&pair["a"]);
        let head = corpus_image(&pair["b"]);
        let threshold = pair["options"]["threshold"].as_f64();
        let ours = compare_images(&base, &head, &[], threshold)
            .diff
            .differing_pixels;
        let theirs = pair["differing_pixels"].as_u64().unwrap();
        println!("{}: {ours} against {theirs}", pair["name"]);
        assert!(ours.abs_diff(theirs) <= (theirs / 50).max(10));

        // That commit of pixelmatch measures in OKLab.
        let comparison = compare_images_with(&base, &head, &[], threshold, Sight::Second);
        let ours = comparison.diff.differing_pixels;
        let theirs = pair["other_versions"]["c6fee35"].as_u64().unwrap();
        println!("{}: {ours} against {theirs} in OKLab", pair["name"]);
        assert!(ours.abs_diff(theirs) <= (theirs / 50).max(10));
    }
}
