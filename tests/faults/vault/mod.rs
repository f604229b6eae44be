//! The vault on a bad day.

#[cfg(target_os = "linux")]
mod damage;
mod import;
#[cfg(target_os = "linux")]
mod run;
mod team;
