//! What the hooks, the installer and shell-guard's wrapper agree on: how a command gets into the
//! wrapper, and where commands are confined.

pub mod confinement;
pub mod enter;
