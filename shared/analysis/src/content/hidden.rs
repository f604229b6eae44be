//! Characters that a reader does not see, judged by their neighbours: scripts and emoji need some of them.

pub fn is_invisible(c: char) -> bool {
    (c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\x0c'))
        || matches!(c, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180b}'..='\u{180f}'
            | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff9}'..='\u{fffb}' | '\u{1d173}'..='\u{1d17a}'
            | '\u{e0000}'..='\u{e0fff}')
}

fn is_emoji(c: char) -> bool {
    matches!(c, '©' | '®' | '\u{203c}' | '\u{2049}' | '\u{2122}'..='\u{2bff}' | '\u{3030}'..='\u{3299}' | '\u{1f000}'..='\u{1faff}')
}

fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
        && !is_invisible(c)
}

/// Arabic, Indic, South-East Asian and Mongolian scripts, which are shaped by joiners.
fn joins(c: char) -> bool {
    is_right_to_left(c) || matches!(c, '\u{900}'..='\u{109f}' | '\u{1780}'..='\u{18af}')
}

fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
        && !is_invisible(c)
}

/// The flags of England, Scotland and Wales are the only emoji that are spelled with tags.
fn flag_length(rest: &[char]) -> Option<usize> {
    let spells = |code: &&str| {
        code.chars()
            .map(|c| c as u32 + 0xe0000)
            .eq(rest.iter().take(6).map(|c| *c as u32))
    };
    ["gbeng\x7f", "gbsct\x7f", "gbwls\x7f"]
        .into_iter()
        .find(spells)
        .map(str::len)
}

/// Each hidden character that has no business there, with its line.
pub fn find(text: &str) -> Vec<(usize, char)> {
    let mut found = Vec::new();
    let lines = text
        .strip_prefix('\u{feff}')
        .unwrap_or(text)
        .split('\n')
        .enumerate();
    for (index, line) in lines.filter(|(_, line)| line.contains(is_invisible)) {
        let (chars, mixes_directions) = (
            line.chars().collect::<Vec<_>>(),
            line.contains(is_right_to_left),
        );
        let mut at = 0;
        while let Some(&c) = chars.get(at) {
            let near = |offset: isize| {
                at.checked_add_signed(offset)
                    .and_then(|at| chars.get(at))
                    .copied()
                    .unwrap_or(' ')
            };
            let (before, after) = (near(-1), near(1));
            let alone = !is_invisible(before) && !is_invisible(after);
            let in_emoji = (is_emoji(before) || (before == '\u{fe0f}' && is_emoji(near(-2))))
                && is_emoji(after);
            let belongs = match c {
                '\u{200d}' if in_emoji => true,
                '\u{200c}' | '\u{200d}' | '\u{180b}'..='\u{180f}' => {
                    alone && (joins(before) || joins(after))
                }
                '\u{200b}' | '\u{2060}' => {
                    alone
                        && [before, after]
                            .iter()
                            .all(|c| joins(*c) || is_ideograph(*c))
                }
                '\u{fe0e}' | '\u{fe0f}' if is_emoji(before) || after == '\u{20e3}' => true,
                '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}' => {
                    alone && is_ideograph(before)
                }
                '\u{ad}' => before.is_alphabetic() && after.is_alphabetic(),
                '\u{61c}'
                | '\u{200e}'
                | '\u{200f}'
                | '\u{202a}'..='\u{202c}'
                | '\u{2066}'..='\u{2069}' => {
                    mixes_directions && !(is_invisible(before) && is_invisible(after))
                }
                _ => !is_invisible(c),
            };
            found.extend((!belongs).then_some((index + 1, c)));
            at += 1
                + (c == '🏴')
                    .then(|| flag_length(&chars[at + 1..]))
                    .flatten()
                    .unwrap_or(0);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn scripts_and_emoji_keep_their_joiners() {
        let scotland = "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
        let fine = [
            "👨\u{200d}👩\u{200d}👧",
            "❤\u{fe0f}\u{200d}🔥",
            "1\u{fe0f}\u{20e3}",
            "می\u{200c}خواهم",
            "क्\u{200d}ष",
            scotland,
        ];
        for text in
            fine.into_iter()
                .chain(["\u{feff}# Notes\r\n", "שלום\u{200e} world", "👩🏽\u{200d}💻"])
        {
            assert_eq!(find(text), [], "{text:?}");
        }
        let smuggled = [
            "ig\u{200b}nore",
            "a\u{200d}b",
            "ok\u{e0069}\u{e0067}",
            "🏴\u{e0069}\u{e007f}",
            "😀\u{fe0f}\u{fe01}",
        ];
        for text in smuggled.into_iter().chain([
            "a\u{202e}b",
            "می\u{200c}\u{200d}\u{200c}خ",
            "\x1b[8m",
            "a\u{feff}",
        ]) {
            assert_eq!(
                find(&format!("\n{text}")).first().map(|(line, _)| *line),
                Some(2),
                "{text:?}"
            );
        }
    }
}
