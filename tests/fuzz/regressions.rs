//! The fuzzer's checks, on what it once found.

use std::fs;

use super::targets;

#[test]
fn what_the_fuzzer_found_stays_mended() {
    let files = fs::read_dir(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fuzz/regressions"
    ))
    .unwrap();
    let files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    assert!(!files.is_empty());
    for file in files {
        println!("{}", file.display());
        let parser = file
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .split('-')
            .next()
            .unwrap();
        targets::named(parser)(&fs::read(&file).unwrap());
    }
}
