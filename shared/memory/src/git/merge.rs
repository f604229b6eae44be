//! Git's three-way merge of one file.

use std::process::Output;

use anyhow::Result;

use super::{Git, LOCAL_TIMEOUT, output_within, stdout_or_error};

/// What a union merge does with a line that both sides added at one place.
#[derive(Clone, Copy)]
pub enum Overlap {
    /// The line appears once.
    Shared,
    /// The line appears once for each side.
    Repeated,
}

impl Git {
    /// Returns the merge of three versions, if it has no conflict.
    pub fn merge_text(&self, base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Option<Vec<u8>>> {
        let output = self.merge_file(&["merge-file"], [ours, base, theirs])?;
        Ok(output.status.success().then_some(output.stdout))
    }

    /// Merges three versions. A conflict keeps both sides' lines, those of `first` first.
    pub fn merge_union(
        &self,
        base: &[u8],
        first: &[u8],
        second: &[u8],
        overlap: Overlap,
    ) -> Result<Vec<u8>> {
        let style = match overlap {
            Overlap::Shared => "merge.conflictStyle=merge",
            Overlap::Repeated => "merge.conflictStyle=diff3",
        };
        let mut args = vec!["-c", style, "merge-file", "--union"];
        // Outside a repository git does not read the setting.
        args.extend(matches!(overlap, Overlap::Repeated).then_some("--diff3"));
        stdout_or_error("merge-file", self.merge_file(&args, [first, base, second])?)
    }

    fn merge_file(&self, args: &[&str], versions: [&[u8]; 3]) -> Result<Output> {
        let folder = tempfile::tempdir_in(self.root.join(".git"))?;
        let mut command = self.command(args);
        command.args(["--stdout", "--quiet"]);
        for (name, bytes) in ["ours", "base", "theirs"].into_iter().zip(versions) {
            std::fs::write(folder.path().join(name), bytes)?;
            command.arg(folder.path().join(name));
        }
        output_within(&mut command, b"", LOCAL_TIMEOUT)
    }
}
