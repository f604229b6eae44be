//! Notes that cannot be read, merged or named.
