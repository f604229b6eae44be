//! What ranking and filtering need of each record, without reading its page.

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::Store;
use crate::blobs::{Keys, Table};
use crate::database::Head;
use crate::pages::{Damage, PAGE, Segment};
use crate::record::{Kind, Record, Sensitivity, Status, Trust};
use crate::words::{Analyser, Document};

/// Kind, status, trust and sensitivity, and whether it is flagged. Zero for an id that has no record.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Traits(pub u16);

impl Traits {
    fn of(record: &Record) -> Self {
        let parts = [
            (1, 0),
            (record.kind as u16, 1),
            (record.status as u16, 5),
            (record.trust as u16, 8),
            (record.sensitivity as u16, 11),
        ];
        Self(parts.iter().fold(
            u16::from(!record.flags.is_empty()) << 13,
            |bits, (part, shift)| bits | part << shift,
        ))
    }

    fn part<T: Copy + Default>(self, all: &[T], shift: u32, mask: u16) -> T {
        all.get(usize::from(self.0 >> shift & mask))
            .copied()
            .unwrap_or_default()
    }

    pub fn exists(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn kind(self) -> Kind {
        self.part(Kind::ALL, 1, 15)
    }

    pub fn status(self) -> Status {
        self.part(Status::ALL, 5, 7)
    }

    pub fn trust(self) -> Trust {
        self.part(Trust::ALL, 8, 7)
    }

    pub fn sensitivity(self) -> Sensitivity {
        self.part(Sensitivity::ALL, 11, 3)
    }

    pub fn is_flagged(self) -> bool {
        self.0 >> 13 & 1 != 0
    }
}

#[derive(Clone, Copy, Default)]
pub struct Facet {
    pub traits: Traits,
    pub length: u16,
    /// Its scope and session, as a place in [`Facets::groups`].
    pub group: u32,
}

/// A scope, and a session in it or zero.
pub type Group = (u64, u64);

/// A segment's, as stored: six bytes for each id from its first.
#[derive(Serialize, Deserialize)]
struct Packed<'a> {
    groups: Vec<Group>,
    facets: &'a [u8],
}

pub fn pack(
    keys: &Keys,
    first: u64,
    records: &[&Record],
    documents: &[Document],
) -> Result<Vec<u8>> {
    let (mut places, mut groups, mut facets) = (HashMap::new(), Vec::new(), Vec::new());
    for (record, document) in records.iter().zip(documents) {
        let group = *places
            .entry((&record.scope, &record.session))
            .or_insert_with(|| {
                groups.push((
                    keys.term("scope", &record.scope),
                    record
                        .session
                        .as_ref()
                        .map_or(0, |session| keys.term("session", session)),
                ));
                groups.len() as u16 - 1
            });
        facets.resize((record.id - first) as usize * 6, 0);
        facets.extend(
            [Traits::of(record).0, document.length, group]
                .into_iter()
                .flat_map(u16::to_le_bytes),
        );
    }
    Ok(postcard::to_stdvec(&Packed {
        groups,
        facets: &facets,
    })?)
}

pub struct Facets {
    /// By id.
    pub all: Vec<Facet>,
    pub groups: Vec<Group>,
    places: HashMap<Group, u32>,
}

impl Facets {
    fn unpack(&mut self, first: u64, bytes: &[u8]) -> Option<()> {
        #[expect(clippy::disallowed_methods, reason = "`None` reports the damage")]
        let packed: Packed = postcard::from_bytes(bytes).ok()?;
        let place = |group: &Group| {
            *self.places.entry(*group).or_insert_with(|| {
                self.groups.push(*group);
                self.groups.len() as u32 - 1
            })
        };
        let places: Vec<_> = packed.groups.iter().map(place).collect();
        for (facet, [a, b, c, d, e, f]) in self
            .all
            .get_mut(first as usize..)?
            .iter_mut()
            .zip(packed.facets.as_chunks().0)
        {
            let [traits, length, group] = [[*a, *b], [*c, *d], [*e, *f]].map(u16::from_le_bytes);
            if traits != 0 {
                *facet = Facet {
                    traits: Traits(traits),
                    length,
                    group: *places.get(usize::from(group))?,
                };
            }
        }
        Some(())
    }

    /// For records that no index has.
    fn add(&mut self, keys: &Keys, records: &[Record], documents: &[Document]) -> Result<()> {
        if let Some(first) = records.first().map(|record| record.id) {
            self.unpack(
                first,
                &pack(keys, first, &records.iter().collect::<Vec<_>>(), documents)?,
            );
        }
        Ok(())
    }
}

impl Store {
    /// Of every record, and the recent ones' terms. Where an index is damaged, the pages stand in.
    pub(super) fn facets(
        &self,
        head: &Head,
        analyser: &mut Analyser,
        damage: &mut Damage,
    ) -> Result<(Facets, Vec<Document>)> {
        let mut facets = Facets {
            all: vec![Facet::default(); head.last as usize + 1],
            groups: Vec::new(),
            places: HashMap::new(),
        };
        let mut read = |facets: &mut Facets, records: Vec<Record>| {
            let documents: Vec<_> = records
                .iter()
                .map(|record| analyser.document(record))
                .collect();
            facets
                .add(&self.keys, &records, &documents)
                .map(|()| documents)
        };
        for segment in head.segments() {
            let Segment { start, .. } = segment;
            if self
                .get(Table::Facets, start)?
                .and_then(|bytes| facets.unpack(start * PAGE, &bytes))
                .is_none()
            {
                damage.index(&segment);
                read(&mut facets, self.in_pages(segment, damage)?)?;
            }
        }
        let recent = read(&mut facets, self.recent(head, damage)?)?;
        Ok((facets, recent))
    }
}
