//! `hookward store` and `hookward mcp`.

mod damage;
mod encryption;
mod mcp;
mod recall;
mod transfer;

use serde_json::{Value, json};

use crate::support::{HOOKWARD, Said, Scratch};

pub const FILE: &str = "~/.local/share/hookward/store/store.sqlite";

pub struct Shelf {
    pub scratch: Scratch,
    /// Given to every command.
    flags: Vec<&'static str>,
}

impl Shelf {
    pub fn with(init: &[&str]) -> Self {
        let flags = if init.contains(&"--encrypted") {
            vec!["--passphrase-env", "PHRASE"]
        } else {
            Vec::new()
        };
        let shelf = Self {
            scratch: Scratch::empty(),
            flags,
        };
        shelf.does(&[&["init"], init].concat());
        shelf
    }

    pub fn process(&self, args: &[&str]) -> std::process::Command {
        let mut command = self.scratch.process(HOOKWARD);
        command
            .env("PHRASE", "correct horse")
            .env("OTHER", "wrong horse")
            .arg("store")
            .args(&self.flags)
            .args(args);
        command
    }

    pub fn said(&self, args: &[&str]) -> Said {
        self.process(args).output().unwrap().into()
    }

    #[track_caller]
    pub fn does(&self, args: &[&str]) -> Value {
        let said = self.said(&[&["--json"], args].concat());
        assert_eq!(said.code, 0, "{args:?}: {said:?}");
        said.json()
    }

    /// The error's kind.
    #[track_caller]
    pub fn fails(&self, args: &[&str]) -> Value {
        let said = self.said(&[&["--json"], args].concat());
        assert_eq!(said.code, 1, "{args:?}: {said:?}");
        said.json()["error"]["kind"].take()
    }

    #[track_caller]
    pub fn finds(&self, args: &[&str]) -> Vec<u64> {
        self.does(&[&["recall"], args].concat())["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["id"].as_u64().unwrap())
            .collect()
    }

    #[track_caller]
    pub fn import(&self, records: impl IntoIterator<Item = Value>) -> Value {
        self.scratch.write(
            "in.jsonl",
            &records
                .into_iter()
                .map(|record| format!("{record}\n"))
                .collect::<String>(),
        );
        let done = self.does(&["import", "in.jsonl"]);
        std::fs::remove_file(self.scratch.path("in.jsonl")).unwrap();
        done
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.scratch.path(FILE)).unwrap()
    }
}

/// Record `n` has the word `only{n}`, and some of 300 others.
pub fn corpus(count: usize) -> Vec<Value> {
    let mut random = fastrand::Rng::with_seed(51);
    let record = |number: usize| {
        let words: String = (0..random.usize(2..12))
            .map(|_| format!(" w{}", random.usize(..300)))
            .collect();
        let session = random.bool().then(|| format!("s{}", number / 40));
        json!({"text": format!("only{number}{words}"), "scope": format!("scope{}", number % 3), "session": session, "markers": [format!("m:{}", number % 7)]})
    };
    (1..=count).map(record).collect()
}
