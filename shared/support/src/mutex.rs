//! Locks a mutex even after another thread has panicked while holding it.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex, ignoring whether it is poisoned.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
