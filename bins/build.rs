//! Links the hooks of a static build at a fixed address. Relocating their tables would add a sixth to each call.
//! `hookward`, which holds keys and links C libraries, stays position-independent.

use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=bins/build.rs");
    let is_static =
        env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is_static && env::var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu") {
        let programs = fs::read_dir("bins")
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.path().is_dir());
        for hook in programs
            .map(|entry| entry.file_name())
            .filter(|name| name != "hookward")
        {
            // Together they undo rustc's `-static-pie`: one picks the start files, the other the kind of output.
            for flag in ["-static", "-Wl,--no-pie"] {
                println!("cargo::rustc-link-arg-bin={}={flag}", hook.display());
            }
        }
    }
}
