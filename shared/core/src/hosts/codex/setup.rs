//! The host's settings files and installed lines.

use super::Codex;
use crate::hosts::setup::Setup;

impl Setup for Codex {}
