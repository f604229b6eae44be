//! A background task's notice, which Claude Code submits as if it were a prompt.

use crate::hosts::Notice;

const OPENING: &str = "<task-notification>";
const CLOSING: &str = "</task-notification>";

/// Returns the notice that this prompt is. No field marks one, so a prompt with any text before or
/// after the tags counts as the person's.
pub fn parse(prompt: &str) -> Option<Notice> {
    let prompt = prompt.trim();
    (prompt.starts_with(OPENING) && prompt.ends_with(CLOSING)).then(|| Notice {
        sent: prompt.to_owned(),
        printed: without_markup(prompt),
    })
}

/// Turns each tag into a line break, and each entity into its character.
fn without_markup(notice: &str) -> String {
    let mut text = String::with_capacity(notice.len());
    for piece in notice.split('<') {
        text.push_str(piece.split_once('>').map_or(piece, |(_tag, rest)| rest));
        text.push('\n');
    }
    text.replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&amp;", "&")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_a_task_prints_is_read_back_on_lines_of_its_own() {
        const PIECES: [&str; 9] = ["a", "&", "<", ">", "&lt;", "&amp;", ";", "\n", CLOSING];
        for number in 0..PIECES.len().pow(4) {
            let printed: String = (0..4)
                .map(|place| PIECES[number / PIECES.len().pow(place) % PIECES.len()])
                .collect();
            let escaped = printed
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;");
            let prompt = format!("{OPENING}\n<event>{escaped}</event>\n{CLOSING}");
            let text = parse(&prompt).unwrap().printed;
            assert!(text.contains(&format!("\n{printed}\n")), "{printed:?}");
        }
    }
}
