//! Crowds, kills and damage.

use std::process::Stdio;
use std::thread;
use std::time::Instant;

use super::{FILE, Shelf, corpus};

#[test]
fn sixteen_processes_read_and_write_with_no_failure() {
    let shelf = Shelf::with(&[]);
    thread::scope(|scope| {
        for process in 0..16 {
            let shelf = &shelf;
            scope.spawn(move || {
                for round in 0..10 {
                    let word = format!("p{process}r{round}");
                    let id = shelf.does(&["remember", &word])["id"].as_u64().unwrap();
                    assert_eq!(shelf.finds(&[&word]), [id]);
                    if round == 5 && process < 3 {
                        shelf.does(&[["rebuild-indexes", "checkpoint", "seal"][process]]);
                    }
                }
            });
        }
    });
    assert_eq!(shelf.does(&["validate", "--deep"])["records"], 160);
}

#[test]
fn two_hundred_kills_lose_no_acknowledged_record() {
    let (shelf, mut random, mut acknowledged) =
        (Shelf::with(&[]), fastrand::Rng::with_seed(52), Vec::new());
    shelf.import(corpus(100));
    let (mut killed, mut usual) = (0, std::time::Duration::ZERO);
    for round in 0.. {
        let (word, started) = (format!("round{round}"), Instant::now());
        let args = match round % 8 {
            6 => vec!["seal"],
            7 => vec!["rebuild-indexes"],
            _ => vec!["remember", &word],
        };
        let mut child = shelf.process(&args).stdout(Stdio::piped()).spawn().unwrap();
        if round % 5 != 0 {
            thread::sleep(usual.mul_f64(random.f64() * 1.2));
            child.kill().unwrap();
        }
        let output = child.wait_with_output().unwrap();
        usual = if round % 5 == 0 && args.len() == 2 {
            started.elapsed()
        } else {
            usual
        };
        assert!(output.status.code().is_none_or(|code| code == 0));
        acknowledged.extend((args.len() == 2 && !output.stdout.is_empty()).then(|| word.clone()));
        killed += usize::from(output.status.code().is_none());
        if killed == 200 {
            break;
        }
    }
    shelf.does(&["validate", "--deep"]);
    let kept = shelf.said(&["export", "--json"]).out;
    assert!(
        acknowledged.len() > 20
            && acknowledged
                .iter()
                .all(|word| kept.contains(&format!("\"{word}\"")))
    );
}

#[test]
fn one_damaged_page_costs_that_page_alone() {
    for index in ["exact", "filter"] {
        let shelf = Shelf::with(&["--index", index]);
        shelf.import(corpus(500));
        let page: Vec<u8> = shelf
            .database()
            .query_row("SELECT data FROM pages WHERE key = 1", [], |row| row.get(0))
            .unwrap();
        let mut bytes = std::fs::read(shelf.scratch.path(FILE)).unwrap();
        let at = bytes
            .windows(32)
            .position(|window| *window == page[100..132])
            .unwrap();
        bytes[at] ^= 1;
        std::fs::write(shelf.scratch.path(FILE), bytes).unwrap();
        let found = shelf.does(&["recall", "only130 only300", "--max-items", "1"]);
        assert!(
            found["items"][0]["id"] == 300
                && found["warnings"][0]
                    .as_str()
                    .unwrap()
                    .contains("ids 128 to 255"),
            "{found}"
        );
        assert_eq!(shelf.said(&["validate"]).code, 1);
        assert_eq!(shelf.does(&["remember", "still writable"])["id"], 501);
        let salvaged = shelf.does(&["rebuild-indexes"]);
        assert!(
            salvaged["kept"] == 373
                && std::path::Path::new(salvaged["copy"].as_str().unwrap()).exists()
        );
        shelf.does(&["validate", "--deep"]);
    }
}

#[test]
fn a_damaged_head_or_a_lost_end_can_be_salvaged() {
    let shelf = Shelf::with(&[]);
    shelf.import(corpus(1000));
    shelf
        .database()
        .execute("UPDATE head SET json = replace(json, '1000', '100')", [])
        .unwrap();
    assert_eq!(shelf.does(&["stats"])["records"], 1000);
    let file = std::fs::OpenOptions::new()
        .write(true)
        .open(shelf.scratch.path(FILE))
        .unwrap();
    file.set_len(file.metadata().unwrap().len() - 4096).unwrap();
    assert!(shelf.does(&["rebuild-indexes"])["kept"].as_u64().unwrap() >= 1000 - 128);
    shelf.does(&["validate", "--deep"]);
}

#[test]
fn a_damaged_index_costs_nothing() {
    let shelf = Shelf::with(&[]);
    shelf.import(corpus(300));
    let before = shelf.finds(&["w1 w2 w3"]);
    shelf
        .database()
        .execute_batch(
            "UPDATE postings SET data = x'00' WHERE key < 256; DELETE FROM facets WHERE key = 1",
        )
        .unwrap();
    assert!(shelf.finds(&["w1 w2 w3"]) == before && shelf.said(&["validate", "--deep"]).code == 1);
    assert!(shelf.does(&["rebuild-indexes", "--index", "filter"])["copy"].is_null());
    assert!(
        shelf.finds(&["w1 w2 w3"]) == before
            && shelf.does(&["validate", "--deep"])["records"] == 300
    );
}
