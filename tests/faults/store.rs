//! The store on a bad day.
