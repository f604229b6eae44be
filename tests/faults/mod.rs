//! Bad days and unusual files: no fault may end in a leak, a loss or a lockout.

mod git;
mod memory;
mod routes;
mod shell;
mod state;
mod store;
mod values;
mod vault;
