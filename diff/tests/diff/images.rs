use std::io::Cursor;

use exhibit_diff::{Image, ImageDiff, ImageError, Region, Shift, compare_images};
use image::{DynamicImage, ImageBuffer, ImageFormat, Rgb, RgbImage, Rgba, RgbaImage};

fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn decoded(image: impl Into<DynamicImage>) -> Image {
    Image::decode(&encoded(image, ImageFormat::Png)).unwrap()
}

fn diff(base: &Image, head: &Image) -> ImageDiff {
    let comparison = compare_images(base, head, &[], None);
    assert!(
        Image::decode(&comparison.diff_picture()).is_ok()
            && Image::decode(&comparison.crop_picture()).is_ok()
    );
    comparison.diff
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
    assert!(
        others
            .iter()
            .all(|other| diff(&decoded(rgb.clone()), other).differing_pixels == 0)
    );
}

#[test]
fn an_image_is_seen_as_its_metadata_turns_it() {
    let (upright, mut file) = (page(&lines(1)), Vec::new());
    let mut encoder = image::codecs::webp::WebPEncoder::new_lossless(&mut file);
    image::ImageEncoder::set_exif_metadata(
        &mut encoder,
        b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x03\0\0\0\0\0\0\0".into(),
    )
    .unwrap();
    upright.write_with_encoder(encoder).unwrap();
    assert!(Image::decode(&file).unwrap() == decoded(image::imageops::rotate180(&upright)));
}

#[test]
fn alpha_and_low_bytes_count() {
    let [white, clear] =
        [255, 0].map(|alpha| decoded(RgbaImage::from_pixel(3, 2, Rgba([255, 255, 255, alpha]))));
    let [low, lower] =
        [0x1201_u16, 0x1200].map(|red| decoded(ImageBuffer::from_pixel(3, 2, Rgb([red, 0, 0]))));
    assert_eq!(
        (
            diff(&white, &clear).differing_pixels,
            diff(&low, &lower).differing_pixels
        ),
        (6, 6)
    );
}

#[test]
fn a_page_that_grew_never_matches_even_masked_or_blurred() {
    let everything = [Region {
        x: 0,
        y: 0,
        width: u32::MAX,
        height: u32::MAX,
    }];
    let small = decoded(RgbaImage::new(10, 10));
    for large in [
        decoded(RgbaImage::new(11, 10)),
        decoded(RgbaImage::new(10, 11)),
    ] {
        for (base, head) in [(&small, &large), (&large, &small)] {
            assert_eq!(
                (
                    diff(base, head).differing_pixels,
                    compare_images(base, head, &everything, Some(1.0))
                        .diff
                        .differing_pixels
                ),
                (10, 10)
            );
        }
    }
}

#[test]
fn insertions_and_removals_among_blank_rows_leave_only_the_real_edit() {
    let (base, mut head) = (lines(30), lines(30));
    head.drain(600..640);
    head.splice(305..305, 5000..5017);
    head.splice(0..0, 6000..6064);
    let mut edited = page(&head);
    (20..30).for_each(|x| edited.put_pixel(x, 500, Rgb([0; 3])));
    let found = diff(&decoded(page(&base)), &decoded(edited));
    assert_eq!(
        found.shifts,
        [
            Shift { y: 0, rows: 64 },
            Shift { y: 369, rows: 17 },
            Shift { y: 681, rows: -40 }
        ]
    );
    assert_eq!(found.differing_pixels, (64 + 17 + 40) * 200 + 10);
    assert_eq!(
        found.regions.last(),
        Some(&Region {
            x: 20,
            y: 500,
            width: 10,
            height: 1
        })
    );
}

#[test]
fn a_mask_below_an_insertion_invents_no_shift() {
    let (base, head) = (
        decoded(page(&Vec::from_iter(1..200))),
        decoded(page(&Vec::from_iter((500..530).chain(1..200)))),
    );
    let masks = [Region {
        x: 0,
        y: 90,
        width: 200,
        height: 40,
    }];
    assert_eq!(
        compare_images(&base, &head, &masks, None).diff.shifts,
        [Shift { y: 0, rows: 30 }]
    );
}

#[test]
fn any_two_images_differ_exactly_when_their_pixels_do() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        let base: Vec<u32> = (0..random.usize(1..60)).map(|_| random.u32(..4)).collect();
        let mut head = base.clone();
        let (at, new): (_, Vec<u32>) = (
            random.usize(..base.len()),
            (0..random.usize(1..30)).map(|_| random.u32(..5)).collect(),
        );
        head.splice(at..random.usize(at..=base.len()), new);
        let found = diff(&decoded(page(&base)), &decoded(page(&head)));
        assert_eq!(found.differing_pixels == 0, base == head);
        assert_eq!(
            found.shifts.iter().map(|shift| shift.rows).sum::<i64>(),
            head.len() as i64 - base.len() as i64
        );
    }
}

#[test]
fn scattered_changes_make_few_regions_and_masks_count_what_they_hide() {
    let base = decoded(RgbImage::new(400, 400));
    let head = decoded(RgbImage::from_fn(400, 400, |x, y| {
        Rgb([u8::from(x % 40 == 0 && y % 40 == 0); 3])
    }));
    let masks = [
        Region {
            x: 0,
            y: 0,
            width: 400,
            height: 41,
        },
        Region::default(),
    ];
    let comparison = compare_images(&base, &head, &masks, None);
    assert_eq!(
        (
            comparison.diff.differing_pixels,
            &comparison.hidden_pixels[..]
        ),
        (80, &[20, 0][..])
    );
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

fn corpus(name: &str) -> std::path::PathBuf {
    std::path::Path::new(&std::env::var_os("EXHIBIT_PUBLIC_CORPUS").unwrap()).join(name)
}

#[test]
#[ignore = "needs the public corpus: set EXHIBIT_PUBLIC_CORPUS to its folder"]
fn all_of_pngsuite_decodes() {
    let files = std::fs::read_dir(corpus("pngsuite"))
        .unwrap()
        .map(|entry| std::fs::read(entry.unwrap().path()).unwrap());
    assert_eq!(
        files.filter(|file| Image::decode(file).is_ok()).count(),
        160
    );
}

#[test]
#[ignore = "needs the public corpus: set EXHIBIT_PUBLIC_CORPUS to its folder"]
fn thresholds_count_what_pixelmatch_counts() {
    let expected: serde_json::Value =
        serde_json::from_slice(&std::fs::read(corpus("expected.json")).unwrap()).unwrap();
    assert!(expected["pixelmatch"][0].is_object());
    for pair in expected["pixelmatch"].as_array().unwrap() {
        let [base, head] = ["a", "b"].map(|side| {
            Image::decode(&std::fs::read(corpus(pair[side].as_str().unwrap())).unwrap()).unwrap()
        });
        let (ours, theirs) = (
            compare_images(&base, &head, &[], pair["options"]["threshold"].as_f64())
                .diff
                .differing_pixels,
            pair["differing_pixels"].as_u64().unwrap(),
        );
        println!("{}: {ours} against {theirs}", pair["name"]);
        assert!(ours.abs_diff(theirs) <= (theirs / 50).max(10));
    }
}
