//! Facets: the six bytes of each record that let a query filter and rank it without its page.

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::Store;
use crate::analyser::{Analyser, Document};
use crate::head::Head;
use crate::keys::{Keys, TermKind};
use crate::pages::{PAGE_IDS, Problems};
use crate::record::{Kind, Record, Sensitivity, Status, Trust};
use crate::rows::Table;

const FACET_BYTES: usize = 6;

/// A run of bits in [`Attributes`].
#[derive(Clone, Copy)]
struct BitField {
    shift: u32,
    width: u32,
}

const EXISTS: BitField = BitField::new(0, 1);
const KIND: BitField = BitField::new(1, 4);
const STATUS: BitField = BitField::new(5, 3);
const TRUST: BitField = BitField::new(8, 3);
const SENSITIVITY: BitField = BitField::new(11, 2);
const FLAGGED: BitField = BitField::new(13, 1);

impl BitField {
    const fn new(shift: u32, width: u32) -> Self {
        Self { shift, width }
    }
}

/// A record's kind, status, trust, sensitivity and flag, as bits. It is zero for an id that has no
/// record.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Attributes(u16);

impl Attributes {
    fn of(record: &Record) -> Self {
        Self(
            1 << EXISTS.shift
                | (record.kind as u16) << KIND.shift
                | (record.status as u16) << STATUS.shift
                | (record.trust as u16) << TRUST.shift
                | (record.sensitivity as u16) << SENSITIVITY.shift
                | u16::from(!record.flags.is_empty()) << FLAGGED.shift,
        )
    }

    fn bits(self, field: BitField) -> usize {
        usize::from((self.0 >> field.shift) & ((1 << field.width) - 1))
    }

    fn variant<T: Copy + Default>(self, field: BitField, variants: &[T]) -> T {
        variants.get(self.bits(field)).copied().unwrap_or_default()
    }

    /// Tells whether the id has a record.
    pub fn exists(self) -> bool {
        self.bits(EXISTS) != 0
    }

    /// Returns the record's kind.
    pub fn kind(self) -> Kind {
        self.variant(KIND, Kind::ALL)
    }

    /// Returns the record's status.
    pub fn status(self) -> Status {
        self.variant(STATUS, Status::ALL)
    }

    /// Returns the record's trust.
    pub fn trust(self) -> Trust {
        self.variant(TRUST, Trust::ALL)
    }

    /// Returns the record's sensitivity.
    pub fn sensitivity(self) -> Sensitivity {
        self.variant(SENSITIVITY, Sensitivity::ALL)
    }

    /// Tells whether the record shows a sign of prompt injection.
    pub fn is_flagged(self) -> bool {
        self.bits(FLAGGED) != 0
    }
}

/// What filtering and ranking know of one record.
#[derive(Clone, Copy, Default)]
pub struct Facet {
    pub attributes: Attributes,
    /// The number of words, without stop words.
    pub length: u16,
    /// The record's scope and session, as an index into [`Facets::groups`].
    pub group: u32,
}

/// A scope and a session that some records share, as keyed hashes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Group {
    pub scope: u64,
    /// This is zero for records that are in no session.
    pub session: u64,
}

impl Group {
    fn of(record: &Record, keys: &Keys) -> Self {
        let session = record.session.as_ref();
        Self {
            scope: keys.term(TermKind::Scope, &record.scope),
            session: session.map_or(0, |session| keys.term(TermKind::Session, session)),
        }
    }

    /// Tells whether the group's records are the turns of a conversation.
    pub fn is_session(self) -> bool {
        self.session != 0
    }
}

/// The facets of one segment as they are stored.
#[derive(Serialize, Deserialize)]
struct StoredFacets<'a> {
    groups: Vec<Group>,
    /// Three little-endian `u16` for each id from the segment's first: attributes, length, group.
    facets: &'a [u8],
}

/// Returns the stored form of the facets of some records, none of whose ids is below `first_id`.
pub fn encode(
    keys: &Keys,
    first_id: u64,
    records: &[Record],
    documents: &[Document],
) -> Result<Vec<u8>> {
    let mut group_numbers = HashMap::new();
    let mut groups = Vec::new();
    let mut bytes = Vec::new();
    for (record, document) in records.iter().zip(documents) {
        let entry = group_numbers.entry((&record.scope, &record.session));
        let group = *entry.or_insert_with(|| {
            groups.push(Group::of(record, keys));
            groups.len() as u16 - 1
        });
        // Ids without a record get zeros.
        bytes.resize((record.id - first_id) as usize * FACET_BYTES, 0);
        for number in [Attributes::of(record).0, document.length, group] {
            bytes.extend(number.to_le_bytes());
        }
    }
    let facets = &bytes;
    Ok(postcard::to_stdvec(&StoredFacets { groups, facets })?)
}

/// The facets of every record in the store.
pub struct Facets {
    pub by_id: Vec<Facet>,
    pub groups: Vec<Group>,
    group_numbers: HashMap<Group, u32>,
}

impl Facets {
    /// Returns the scope and session of a record that exists.
    pub fn group_of(&self, facet: &Facet) -> Group {
        self.groups[facet.group as usize]
    }

    /// Tells whether there is a record with this id.
    pub fn contains(&self, id: u64) -> bool {
        let facet = self.by_id.get(id as usize);
        facet.is_some_and(|facet| facet.attributes.exists())
    }

    fn number_of(&mut self, group: Group) -> u32 {
        *self.group_numbers.entry(group).or_insert_with(|| {
            self.groups.push(group);
            self.groups.len() as u32 - 1
        })
    }

    /// Adds what [`encode`] wrote. Returns `None` if that is damaged.
    fn add_stored(&mut self, first_id: u64, bytes: &[u8]) -> Option<()> {
        #[expect(clippy::disallowed_methods, reason = "`None` reports the damage")]
        let stored: StoredFacets = postcard::from_bytes(bytes).ok()?;
        let groups = stored.groups.into_iter();
        let group_numbers: Vec<_> = groups.map(|group| self.number_of(group)).collect();
        let (chunks, _) = stored.facets.as_chunks::<FACET_BYTES>();
        let facets = self.by_id.get_mut(first_id as usize..)?;
        for (facet, chunk) in facets.iter_mut().zip(chunks) {
            let [attributes, length, group] =
                [0, 2, 4].map(|at| u16::from_le_bytes([chunk[at], chunk[at + 1]]));
            if attributes != 0 {
                *facet = Facet {
                    attributes: Attributes(attributes),
                    length,
                    group: *group_numbers.get(usize::from(group))?,
                };
            }
        }
        Some(())
    }

    /// Adds records whose facets are not stored.
    fn add(&mut self, keys: &Keys, records: &[Record], documents: &[Document]) -> Result<()> {
        if let Some(first) = records.first() {
            self.add_stored(first.id, &encode(keys, first.id, records, documents)?);
        }
        Ok(())
    }
}

impl Store {
    /// Returns the facets of all records, and the documents of the recent ones. Where stored facets
    /// are damaged, they are computed from the pages.
    pub(crate) fn read_facets(
        &self,
        head: &Head,
        analyser: &mut Analyser,
        problems: &mut Problems,
    ) -> Result<(Facets, Vec<Document>)> {
        let mut facets = Facets {
            by_id: vec![Facet::default(); head.last_id as usize + 1],
            groups: Vec::new(),
            group_numbers: HashMap::new(),
        };
        for segment in head.segments() {
            let row = self.read_row(Table::Facets, segment.start)?;
            let added = row.and_then(|bytes| facets.add_stored(segment.start * PAGE_IDS, &bytes));
            if added.is_none() {
                problems.add_damaged_index(&segment);
                let records = self.read_pages(segment, problems)?;
                facets.add(&self.keys, &records, &analyser.documents(&records))?;
            }
        }
        let recent = self.read_all_recent(head, problems)?;
        let documents = analyser.documents(&recent);
        facets.add(&self.keys, &recent, &documents)?;
        Ok((facets, documents))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attributes_give_back_every_field() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let record = Record {
                kind: *random.choice(Kind::ALL).unwrap(),
                status: *random.choice(Status::ALL).unwrap(),
                trust: *random.choice(Trust::ALL).unwrap(),
                sensitivity: *random.choice(Sensitivity::ALL).unwrap(),
                flags: random.bool().then(String::new).into_iter().collect(),
                ..Record::default()
            };
            let attributes = Attributes::of(&record);
            assert!(attributes.exists());
            assert_eq!(attributes.kind(), record.kind);
            assert_eq!(attributes.status(), record.status);
            assert_eq!(attributes.trust(), record.trust);
            assert_eq!(attributes.sensitivity(), record.sensitivity);
            assert_eq!(attributes.is_flagged(), !record.flags.is_empty());
        }
    }
}
