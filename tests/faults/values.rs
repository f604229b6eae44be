//! Secret values in unusual files and text.
