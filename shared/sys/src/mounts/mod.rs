//! Gives this process its own view of the file system, in which some paths are covered or
//! read-only. Only Linux can do this.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod opened;
#[cfg(target_os = "linux")]
mod pins;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::path::PathBuf;

#[cfg(not(target_os = "linux"))]
pub use unsupported::{Namespace, Opened};
#[cfg(target_os = "linux")]
pub use {linux::Namespace, opened::Opened};

/// One change to the view.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    /// An absolute path that exists. Links in it are followed.
    pub path: PathBuf,
    pub view: View,
}

/// What a process finds at a path. It can neither rename nor remove the path, nor any folder or
/// link on the way to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum View {
    /// The real file or folder, which can be written even inside a read-only folder.
    Writable,
    /// The real file or folder, which cannot be written.
    ReadOnly,
    /// A read-only file with this content and these permission bits.
    File { content: Vec<u8>, permissions: u32 },
    /// An empty, read-only folder.
    EmptyFolder,
    /// Something that cannot be opened.
    Unopenable,
}
