//! One program for every parser, since each build is slow. `PARSER` names the one to feed.
#![no_main]

mod targets;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> =
    LazyLock::new(|| targets::named(&std::env::var("PARSER").expect("PARSER is set")));

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
