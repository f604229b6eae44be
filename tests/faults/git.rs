//! Git's own files, as git reads them.
