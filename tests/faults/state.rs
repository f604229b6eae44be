//! Damaged state files, full disks and held locks.
