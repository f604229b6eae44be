//! A background task's notice, which Claude Code submits as if it were a prompt.

const OPENING: &str = "<task-notification>";
const CLOSING: &str = "</task-notification>";

pub struct Notice<'a>(&'a str);

impl<'a> Notice<'a> {
    /// No field marks a notice. A prompt with any word of the person's before or after the tags is theirs.
    pub(super) fn of(prompt: &'a str) -> Option<Self> {
        let prompt = prompt.trim();
        (prompt.starts_with(OPENING) && prompt.ends_with(CLOSING)).then_some(Self(prompt))
    }

    /// The notice as it is sent, and its text as the task printed it, with each tag made a line break.
    pub fn readings(&self) -> [String; 2] {
        let mut text = String::with_capacity(self.0.len());
        for piece in self.0.split('<') {
            text.push_str(piece.split_once('>').map_or(piece, |(_tag, rest)| rest));
            text.push('\n');
        }
        [
            self.0.to_owned(),
            text.replace("&lt;", "<")
                .replace("&gt;", ">")
                .replace("&amp;", "&"),
        ]
    }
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
            let [_, text] = Notice::of(&prompt).unwrap().readings();
            assert!(text.contains(&format!("\n{printed}\n")), "{printed:?}");
        }
    }
}
