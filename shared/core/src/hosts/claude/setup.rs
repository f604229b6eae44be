//! The host's settings files and installed lines.

use super::Claude;
use crate::hosts::setup::Setup;

impl Setup for Claude {}
