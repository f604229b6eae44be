//! What each tool does.

use anyhow::{Result, ensure};
use hookward_core::policy::context::Context;
use hookward_core::storage;
use hookward_memory::SyncedNotes;
use hookward_store::record::Record;
use hookward_store::transfer::Format;
use hookward_store::{Author, Intake, Query, Rewrite, Store, Turn, expectation, fail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const USUAL_BUDGET: usize = 16 << 10;

fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    serde_json::from_value(arguments).map_err(|error| {
        fail(
            "invalid_params",
            format!(
                "an argument does not fit the tool's schema{}",
                expectation(&error)
            ),
        )
    })
}

pub fn call(
    context: &Context,
    store: &Store,
    tool: &str,
    mut arguments: Value,
) -> Result<(Value, Option<String>)> {
    arguments
        .as_object_mut()
        .into_iter()
        .for_each(|given| given.retain(|key, value| key != "_meta" && !value.is_null()));
    let intake = || Intake::new(context, Author::Agent);
    let notes = SyncedNotes::new(context);
    let result = match tool {
        "remember" => json!(intake().remember(store, parse(arguments)?)?),
        "remember_session" => {
            let turns = parse(arguments["turns"].take())?;
            let (kind, trust) = Turn::USUAL;
            for (key, usual) in [("kind", json!(kind)), ("trust", json!(trust))] {
                arguments[key] = arguments.get(key).cloned().unwrap_or(usual);
            }
            let (session, records) =
                intake().remember_session(store, parse::<Record>(arguments)?, turns)?;
            json!({"session": session, "records": records})
        }
        "recall" => {
            let query: Query = parse(arguments)?;
            let recalled = store.recall(
                &Query {
                    max_bytes: query.max_bytes.or(Some(USUAL_BUDGET)),
                    ..query
                },
                Author::Agent,
                &notes,
            )?;
            return Ok((json!(recalled), Some(recalled.framed(false))));
        }
        "seal" => json!({"sealed": store.write(|writer| writer.seal())?}),
        "checkpoint" => store.checkpoint().map(|()| json!({"ok": true}))?,
        "stats" => json!(store.stats()?),
        "validate" => json!(store.validate(arguments["deep"] == true)?),
        "rebuild_indexes" => json!(store.rewrite(&Rewrite::default())?),
        "export_markdown" => {
            ensure!(
                !store.is_encrypted(),
                fail(
                    "invalid_request",
                    "only the person can write an encrypted store out in the clear"
                )
            );
            let file = store.folder.join("export.md");
            let (records, lost) = storage::write_streamed(&file, |out| {
                store.export(Format::Markdown, None, Author::Agent, &notes, out)
            })?;
            json!({"path": file.to_string_lossy(), "records": records, "lost": lost})
        }
        _ => return Err(fail("unknown_tool", "there is no such tool")),
    };
    Ok((result, None))
}
