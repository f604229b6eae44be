//! Facts about this machine and the user who runs this process.

/// Returns the effective user id of this process.
pub fn current_user() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Returns the machine's name, as `uname -n` prints it.
pub fn host_name() -> String {
    let system = rustix::system::uname();
    system.nodename().to_string_lossy().into_owned()
}
