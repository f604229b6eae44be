//! The guard: a process of the person's that holds the values, and starts programs with them on request.
//!
//! The caller hands over its three streams. The program is the guard's child, so no value crosses the socket.

mod admission;
mod call;
mod caller;
pub mod client;
mod job;
pub mod launch;
mod notice;
pub mod protocol;
mod relay;
mod server;
mod signals;
mod socket;
mod state;
pub mod window;

use hookward_support::mutex::locked;
pub use job::{Job, run_here};
pub use server::{Settings, serve};
pub use socket::{Address, LastSession};
