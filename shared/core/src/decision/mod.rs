//! What a guard is asked, and what it answers, in terms that belong to no host.

pub mod host_id;
pub mod verdict;
