//! BM25 over each record and its neighbouring turns, with a share of its session's score and a mild prior.

use serde::Serialize;

use crate::facets::{Facets, Traits};
use crate::record::{Status, Trust};
use crate::words::Weight;

const SATURATION: f32 = 0.9;
/// Weak, since a long turn is more often the one that holds a fact.
const LENGTH_MATTERS: f32 = 0.4;
/// What a word counts for in the turns after it and before it. An answer follows the words of its question.
const AFTER: [f32; 2] = [0.5, 0.25];
const BEFORE: [f32; 2] = [0.25, 0.12];
const SESSION_SHARE: f32 = 0.3;
const SUBJECT_FACTOR: f32 = 1.2;

/// The score is `(words + neighbours + session) * subject * prior`.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Parts {
    pub words: f32,
    pub neighbours: f32,
    pub session: f32,
    pub subject: f32,
    pub prior: f32,
}

impl Parts {
    pub fn score(&self) -> f32 {
        (self.words + self.neighbours + self.session) * self.subject * self.prior
    }
}

/// It decides between near equals, and never outweighs a better match.
pub fn prior(traits: Traits) -> f32 {
    let trust = match traits.trust() {
        Trust::UserConfirmed => 1.15,
        Trust::ToolObserved => 1.06,
        Trust::SystemGenerated => 1.03,
        Trust::AgentInferred => 1.0,
        Trust::ExternalUntrusted => 0.88,
    };
    let status = match traits.status() {
        Status::Verified => 1.04,
        Status::Active => 1.0,
        Status::Temporary | Status::Unverified => 0.95,
        Status::Deprecated | Status::Superseded | Status::Rejected => 0.7,
    };
    trust * status * if traits.is_flagged() { 0.8 } else { 1.0 }
}

fn rarity(holding: usize, all: usize) -> f32 {
    (1.0 + (all.saturating_sub(holding) as f32 + 0.5) / (holding as f32 + 0.5)).ln()
}

fn saturated(count: f32) -> f32 {
    count * (SATURATION + 1.0) / (count + SATURATION)
}

/// The records that a query may see. Others count for nothing, not even in the statistics.
pub struct Field<'a> {
    facets: &'a Facets,
    pub visible: Vec<bool>,
    /// The turn after each id and the one before; zero for none.
    turns: Vec<[u32; 2]>,
    records: usize,
    sessions: usize,
    mean_length: f32,
}

impl<'a> Field<'a> {
    pub fn new(facets: &'a Facets, visible: Vec<bool>) -> Self {
        let (mut turns, mut latest) = (vec![[0; 2]; visible.len()], vec![0; facets.groups.len()]);
        let (mut records, mut words) = (0, 0);
        for (id, facet) in facets.all.iter().enumerate().filter(|(id, _)| visible[*id]) {
            (records, words) = (records + 1, words + usize::from(facet.length));
            if facets.groups[facet.group as usize].1 != 0 {
                let before = std::mem::replace(&mut latest[facet.group as usize], id);
                (turns[before][0], turns[id][1]) = (id as u32, before as u32);
            }
        }
        turns[0] = [0; 2];
        let sessions = latest.iter().filter(|id| **id != 0).count();
        Self {
            facets,
            visible,
            turns,
            records,
            sessions,
            mean_length: (words.max(1) as f32) / records.max(1) as f32,
        }
    }

    /// Each record that a term or a neighbour of one reaches.
    pub fn score(&self, lists: &[Vec<(u32, Weight)>]) -> Vec<(u32, Parts)> {
        let (mut dirs, mut scored) = (
            vec![0u32; self.visible.len()],
            Vec::<(u32, Parts, [f32; 2])>::new(),
        );
        let mut by_session = vec![0.0; self.facets.groups.len()];
        for list in lists {
            let list: Vec<_> = list
                .iter()
                .filter(|(id, _)| self.visible.get(*id as usize) == Some(&true))
                .collect();
            let (mut touched, mut in_sessions) = (Vec::new(), Vec::new());
            let mut add = |id: u32, count: f32, is_own: bool, is_in_subject: bool| {
                if dirs[id as usize] == 0 {
                    scored.push((
                        id,
                        Parts {
                            subject: 1.0,
                            ..Parts::default()
                        },
                        [0.0; 2],
                    ));
                    dirs[id as usize] = scored.len() as u32;
                }
                let place = dirs[id as usize] as usize - 1;
                let (_, parts, counts) = &mut scored[place];
                touched.extend((*counts == [0.0; 2]).then_some(place));
                counts[usize::from(!is_own)] += count;
                parts.subject = if is_in_subject {
                    SUBJECT_FACTOR
                } else {
                    parts.subject
                };
            };
            for (id, weight) in &list {
                let facet = self.facets.all[*id as usize];
                let count = weight.count()
                    / (1.0 - LENGTH_MATTERS
                        + LENGTH_MATTERS * f32::from(facet.length) / self.mean_length);
                add(*id, count, true, weight.is_in_subject());
                for (direction, shares) in [AFTER, BEFORE].iter().enumerate() {
                    let next = |id: &u32| {
                        Some(self.turns[*id as usize][direction]).filter(|next| *next != 0)
                    };
                    std::iter::successors(next(id), next)
                        .zip(shares)
                        .for_each(|(near, share)| add(near, count * share, false, false));
                }
                in_sessions.extend(
                    (self.facets.groups[facet.group as usize].1 != 0)
                        .then_some((facet.group, weight.count())),
                );
            }
            let worth = rarity(list.len(), self.records);
            for place in touched {
                let (_, parts, counts) = &mut scored[place];
                let [own, near] = std::mem::take(counts);
                parts.words += worth * saturated(own);
                parts.neighbours += worth * (saturated(own + near) - saturated(own));
            }
            in_sessions.sort_by_key(|(group, _)| *group);
            let sessions = || in_sessions.chunk_by(|one, next| one.0 == next.0);
            let worth = rarity(sessions().count(), self.sessions);
            sessions().for_each(|same| {
                by_session[same[0].0 as usize] +=
                    worth * saturated(same.iter().map(|(_, count)| count).sum())
            });
        }
        let complete = |(id, parts, _): (u32, Parts, _)| {
            let facet = self.facets.all[id as usize];
            // A record in no session is its own, or turns would always outrank notes.
            let is_alone = self.facets.groups[facet.group as usize].1 == 0;
            let session = if is_alone {
                parts.words
            } else {
                by_session[facet.group as usize]
            };
            (
                id,
                Parts {
                    session: SESSION_SHARE * session,
                    prior: prior(facet.traits),
                    ..parts
                },
            )
        };
        scored.into_iter().map(complete).collect()
    }
}
