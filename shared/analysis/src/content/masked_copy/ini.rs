//! Copies INI files and others that have one setting on a line.

use super::tree::unquoted;
use super::{MASK, Place, SecretSetting, is_setting_name};

/// Returns the copy. A value that goes on below its first line is not shown.
pub fn copy(text: &str, secrets: SecretSetting) -> String {
    let mut copy = String::new();
    // It is `None` in a section whose name cannot be shown.
    let mut section = Some(Place::TOP);
    let mut lines = text
        .lines()
        .map(str::trim_end)
        .filter(|line| is_content(line))
        .peekable();
    while let Some(line) = lines.next() {
        let line = without_comment(line);
        if let Some(heading) = line.trim_start().strip_prefix('[') {
            let name = heading.trim_matches(['[', ']']);
            section =
                (heading.ends_with(']') && is_setting_name(name)).then(|| Place::TOP.member(name));
            if section.is_some() {
                copy += &format!("{line}\n");
            }
            continue;
        }
        let Some(at) = line.find('=').or_else(|| line.find(": ")) else {
            continue;
        };
        let (head, rest) = line.split_at(at + 1);
        let (name, written) = (head[..at].trim(), rest.trim_start());

        let is_closed = |quote, text: &str| text.matches(quote).count().is_multiple_of(2);
        let open_quote = ['"', '\'']
            .into_iter()
            .find(|quote| written.starts_with(*quote) && !is_closed(*quote, written));
        if let Some(quote) = open_quote {
            lines.find(|line| !is_closed(quote, line));
        }
        let (mut last, mut is_one_line) = (line, open_quote.is_none());
        while let Some(next) =
            lines.next_if(|next| last.ends_with('\\') || indent(next) > indent(line))
        {
            (last, is_one_line) = (next, false);
        }

        // A line of base64 reads as a name with no value.
        let is_setting = is_setting_name(name) && written.contains(|c| c != '=');
        let (Some(section), true) = (section, is_setting) else {
            continue;
        };
        // In npm's names, what comes before the colon is a host.
        let key = name.rsplit(':').next().unwrap_or(name);
        if is_one_line && section.member(key).shows(unquoted(written)) {
            copy += &format!("{line}\n");
        } else if secrets == SecretSetting::Masked {
            let gap = &rest[..rest.len() - written.len()];
            let quote = if written.starts_with(['"', '\'']) {
                "\""
            } else {
                ""
            };
            copy += &format!("{head}{gap}{quote}{MASK}{quote}\n");
        }
    }
    copy
}

fn is_content(line: &str) -> bool {
    !line.is_empty() && !line.trim_start().starts_with(['#', ';'])
}

fn without_comment(line: &str) -> &str {
    let starts = [" #", "\t#", " ;"].map(|opener| line.find(opener));
    line[..starts.into_iter().flatten().min().unwrap_or(line.len())].trim_end()
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
