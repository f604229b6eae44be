//! Every route from a tool to the model is judged, every off switch is seen, and no input weakens a guard.

mod conversation;
mod input;
mod output;
mod scopes;
mod switches;
mod update;
