//! Tests the vault with damaged files, a stopped server and dishonest teammates.

#[cfg(target_os = "linux")]
mod damage;
mod import;
#[cfg(target_os = "linux")]
mod run;
mod team;
