//! The repository and the disk around it: git's files, its ignore rules and the project's root.

pub mod config;
mod disk;
pub mod git;
mod git_index;
mod ignore;
mod ignore_files;
pub mod objects;
pub mod project;

pub use disk::LocalDisk;
pub use ignore::PatternList;
