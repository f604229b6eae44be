//! Child processes that run under a time limit.
