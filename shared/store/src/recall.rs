//! From a question to the records that answer it.

use std::collections::hash_map::Entry;
use std::collections::{BinaryHeap, HashMap};
use std::str::FromStr;

use anyhow::{Result, ensure};
use hookward_core::notes::source::NoteSource;
use serde::{Deserialize, Serialize};

use crate::database::Head;
use crate::facets::{Facet, Facets, Traits};
use crate::notes::{Freshness, freshness};
use crate::pages::{Damage, PAGE};
use crate::rank::{Field, Parts};
use crate::record::{Kind, Record, Sensitivity, Status, Trust, choices, marker};
use crate::words::Analyser;
use crate::{Author, Store, fail, rank, words};

choices!(Mode, default Focused: Focused "focused", Broad "broad", FullScope "full_scope");

type Test<'a> = Box<dyn Fn(&Facet) -> bool + 'a>;

const MAX_WORDS: usize = 256;
const USUAL_ITEMS: usize = 5;
/// Focused recall leaves out what scores less than this share of the best.
const FOCUS: f32 = 0.25;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    pub query: String,
    pub mode: Mode,
    pub scope: Option<String>,
    pub kind: Option<Kind>,
    /// Any one must match.
    pub markers: Vec<String>,
    pub max_items: Option<usize>,
    /// Of the items' text together.
    pub max_bytes: Option<usize>,
    pub min_score: f32,
    pub include_deprecated: bool,
    pub include_secret_references: bool,
}

#[derive(Serialize)]
pub struct Item {
    #[serde(flatten)]
    pub record: Record,
    pub score: f32,
    pub explanation: Parts,
    /// The query's words that it holds itself.
    pub matched: Vec<String>,
    pub truncated: bool,
}

#[derive(Serialize)]
pub struct Recalled {
    /// The best first; in full scope, the oldest first.
    pub items: Vec<Item>,
    /// The byte budget left something out.
    pub over_budget: bool,
    pub warnings: Vec<String>,
}

/// Each once. Common words count only where there are no others.
fn query_words(text: &str, analyser: &mut Analyser) -> Result<Vec<(String, u64)>> {
    let mut found = Vec::new();
    let mut seen = std::collections::HashSet::new();
    words::split(text, |word| {
        let term = analyser.term(word);
        if seen.insert((term.key, term.is_common)) {
            found.push((word.to_owned(), term));
        }
    });
    let has_others = found.iter().any(|(_, term)| !term.is_common);
    let mut seen = std::collections::HashSet::new();
    found.retain(|(_, term)| !(has_others && term.is_common) && seen.insert(term.key));
    ensure!(
        found.len() <= MAX_WORDS,
        fail(
            "invalid_params",
            format!("a query has at most {MAX_WORDS} different words")
        )
    );
    Ok(found
        .into_iter()
        .map(|(word, term)| (word, term.key))
        .collect())
}

impl Store {
    /// Every record also has the markers of its own fields.
    fn own_marker<'a>(&self, facets: &'a Facets, given: &str) -> Option<Test<'a>> {
        let (category, value) = given.split_once(':')?;
        fn is<'a, T: FromStr + PartialEq + 'a>(
            value: &str,
            field: fn(Traits) -> T,
        ) -> Option<Test<'a>> {
            #[expect(
                clippy::disallowed_methods,
                reason = "a value that names no choice is an ordinary marker"
            )]
            let wanted: T = value.parse().ok()?;
            Some(Box::new(move |facet| field(facet.traits) == wanted))
        }
        let key = self.keys.term(category, value);
        match category {
            "scope" => Some(Box::new(move |facet| {
                facets.groups[facet.group as usize].0 == key
            })),
            "session" => Some(Box::new(move |facet| {
                facets.groups[facet.group as usize].1 == key
            })),
            "kind" => is(value, Traits::kind),
            "status" => is(value, Traits::status),
            "trust" => is(value, Traits::trust),
            "sensitivity" => is(value, Traits::sensitivity),
            _ => None,
        }
    }

    fn visible(
        &self,
        query: &Query,
        facets: &Facets,
        marked: &[Vec<(u32, words::Weight)>],
    ) -> Vec<bool> {
        let scope = query
            .scope
            .as_ref()
            .map(|scope| self.keys.term("scope", scope));
        let own: Vec<_> = query
            .markers
            .iter()
            .filter_map(|given| self.own_marker(facets, given))
            .collect();
        let mut is_marked = vec![false; facets.all.len()];
        marked.iter().flatten().for_each(|(id, _)| {
            is_marked
                .get_mut(*id as usize)
                .into_iter()
                .for_each(|it| *it = true)
        });
        let passes = |(facet, is_marked): (&Facet, bool)| {
            let traits = facet.traits;
            traits.exists()
                && scope.is_none_or(|scope| facets.groups[facet.group as usize].0 == scope)
                && query.kind.is_none_or(|kind| traits.kind() == kind)
                && (query.include_deprecated || !traits.status().is_obsolete())
                && (query.include_secret_references
                    || traits.sensitivity() != Sensitivity::SecretReference)
                && (query.markers.is_empty() || is_marked || own.iter().any(|has| has(facet)))
        };
        facets.all.iter().zip(is_marked).map(passes).collect()
    }

    pub fn recall(&self, query: &Query, asker: Author, notes: &dyn NoteSource) -> Result<Recalled> {
        let is_whole = query.mode == Mode::FullScope;
        ensure!(
            asker == Author::Person || !query.include_secret_references,
            fail(
                "invalid_request",
                "only the person can see secret references"
            )
        );
        ensure!(
            !is_whole || query.scope.is_some(),
            fail("invalid_params", "full-scope recall needs a scope")
        );
        let ((_snapshot, head), mut analyser, mut damage) = (
            self.snapshot()?,
            Analyser::new(&self.keys),
            Damage::default(),
        );
        let asked = query_words(if is_whole { "" } else { &query.query }, &mut analyser)?;
        let has_filter = query.scope.is_some() || query.kind.is_some() || !query.markers.is_empty();
        ensure!(
            !asked.is_empty() || has_filter,
            fail(
                "invalid_params",
                "give a query, a scope, a kind or a marker"
            )
        );
        let mut terms: Vec<_> = asked.iter().map(|(_, term)| *term).collect();
        ensure!(
            query.markers.len() <= MAX_WORDS,
            fail(
                "invalid_params",
                format!("a query has at most {MAX_WORDS} markers")
            )
        );
        for given in &query.markers {
            let folded = marker(given)?;
            // A record cannot claim a field's marker by listing it. `status:open` is no field's.
            let is_field = folded
                .split_once(':')
                .is_some_and(|(category, value)| match category {
                    "kind" => Kind::NAMES.contains(&value),
                    "status" => Status::NAMES.contains(&value),
                    "trust" => Trust::NAMES.contains(&value),
                    "sensitivity" => Sensitivity::NAMES.contains(&value),
                    other => other == "scope",
                });
            terms.extend((!is_field).then(|| self.keys.term("marker", &folded)));
        }
        let (facets, recent) = self.facets(&head, &mut analyser, &mut damage)?;
        let lists = self
            .postings(&head, &terms, &recent, &mut analyser, &mut damage)?
            .lists;
        let (lists, marked) = lists.split_at(asked.len());
        let field = Field::new(&facets, self.visible(query, &facets, marked));
        let scored = if asked.is_empty() {
            let unranked = |id: usize| {
                (
                    id as u32,
                    Parts {
                        subject: 1.0,
                        prior: rank::prior(facets.all[id].traits),
                        ..Parts::default()
                    },
                )
            };
            (0..field.visible.len())
                .filter(|id| field.visible[*id])
                .map(unranked)
                .collect()
        } else {
            field.score(lists)
        };
        // No score is negative, so their bits are in their order. Of equals the newer comes first.
        let key = |(place, (id, parts)): (usize, &(u32, Parts))| {
            (
                parts.score().to_bits(),
                if is_whole { !id } else { *id },
                place as u32,
            )
        };
        let mut heap: BinaryHeap<_> = scored.iter().enumerate().map(key).collect();
        let ranked = std::iter::from_fn(|| heap.pop()).map(|(.., place)| scored[place as usize]);
        let matched = |id: u32| {
            let holding = asked
                .iter()
                .zip(lists)
                .filter(|(_, list)| list.binary_search_by_key(&id, |(id, _)| *id).is_ok());
            holding.map(|((word, _), _)| word.clone()).collect()
        };
        let served = |mut record: Record, warnings: &mut Damage| match freshness(notes, &record) {
            Freshness::Current => Some(record),
            _ if asker == Author::Person && query.include_deprecated => {
                record.status = Status::Deprecated;
                Some(record)
            }
            hidden => {
                warnings.0.extend(hidden.warning());
                None
            }
        };
        self.gather(&head, query, ranked, matched, served, damage)
    }

    /// Reads as many of the ranked records as are wanted. One in a damaged page, or not `served`, gives way to the next.
    fn gather(
        &self,
        head: &Head,
        query: &Query,
        ranked: impl Iterator<Item = (u32, Parts)>,
        matched: impl Fn(u32) -> Vec<String>,
        served: impl Fn(Record, &mut Damage) -> Option<Record>,
        mut damage: Damage,
    ) -> Result<Recalled> {
        let most = if query.mode == Mode::FullScope {
            usize::MAX
        } else {
            query.max_items.unwrap_or(USUAL_ITEMS)
        };
        let (mut items, mut pages, mut budget, mut over_budget) = (
            Vec::new(),
            HashMap::new(),
            query.max_bytes.unwrap_or(usize::MAX),
            false,
        );
        let mut floor = if query.mode == Mode::FullScope {
            0.0
        } else {
            query.min_score
        };
        for (id, explanation) in ranked {
            if items.len() >= most || over_budget || explanation.score() < floor {
                break;
            }
            let page = u64::from(id) / PAGE;
            let found = match pages.entry(page) {
                _ if u64::from(id) > head.sealed => self.recent_one(id.into())?,
                entry => {
                    let records: &mut Vec<Record> = match entry {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(new) => {
                            new.insert(self.in_pages(page..page + 1, &mut damage)?)
                        }
                    };
                    records
                        .iter()
                        .position(|record| record.id == u64::from(id))
                        .map(|at| records.swap_remove(at))
                }
            };
            let Some(mut record) = found.and_then(|record| served(record, &mut damage)) else {
                continue;
            };
            // The best is the best that is served: a hidden record must not push others out.
            if query.mode == Mode::Focused {
                floor = floor.max(explanation.score() * FOCUS);
            }
            over_budget = record.text.len() > budget;
            record
                .text
                .truncate(record.text.floor_char_boundary(budget));
            budget -= record.text.len();
            // Only the best is cut to fit: a scrap of a later one would mislead.
            if !over_budget || items.is_empty() && !record.text.is_empty() {
                items.push(Item {
                    record,
                    score: explanation.score(),
                    explanation,
                    matched: matched(id),
                    truncated: over_budget,
                });
            }
        }
        Ok(Recalled {
            items,
            over_budget,
            warnings: damage.0.into_iter().collect(),
        })
    }
}
