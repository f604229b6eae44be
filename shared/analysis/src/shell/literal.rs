//! Reads a command line that is beyond doubt one program with fixed arguments, in any shell.

/// Characters that mean nothing to a shell, but for `~`, which can only name a home folder.
const PLAIN: &str = "_-./:=@%+,~^";
/// What may follow the command, in this order, since neither runs anything or opens a file.
const HARMLESS_ENDINGS: [&str; 2] = [" 2>&1", " &"];

/// Returns the words of a simple command. Returns `None` if the line has anything else, such as an
/// expansion, a glob, a redirection, a pipe or a second command.
pub fn literal_words(line: &str) -> Option<Vec<String>> {
    let mut rest = line.trim_ascii();
    for ending in HARMLESS_ENDINGS.iter().rev() {
        rest = rest.strip_suffix(ending).unwrap_or(rest);
    }
    let mut words = Vec::new();
    while !rest.is_empty() {
        let (word, after) = split_word(rest)?;
        words.push(word);
        rest = after.trim_start_matches([' ', '\t']);
    }
    Some(words)
}

/// Returns the word that a text starts with, without its quotes, and the text after it.
pub fn split_word(mut text: &str) -> Option<(String, &str)> {
    let mut word = String::new();
    loop {
        let Some(first) = text.chars().next().filter(|c| !matches!(c, ' ' | '\t')) else {
            return Some((word, text));
        };
        text = &text[first.len_utf8()..];
        match first {
            '\'' | '"' => {
                let (quoted, after) = text.split_once(first)?;
                if first == '"' && quoted.contains(['$', '`', '\\']) {
                    return None;
                }
                word += quoted;
                text = after;
            }
            _ if first.is_alphanumeric() || PLAIN.contains(first) => word.push(first),
            _ => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_harmless_endings_leave_the_same_words() {
        for line in ["npm run dev", " npm  'run' d\"ev\"\n", "npm run dev 2>&1 &"] {
            assert_eq!(
                literal_words(line).unwrap(),
                ["npm", "run", "dev"],
                "{line}"
            );
        }
        assert_eq!(literal_words("a 'b; $c' ''").unwrap(), ["a", "b; $c", ""]);
    }

    #[test]
    fn anything_that_could_run_or_open_more_is_refused_wherever_it_stands() {
        let extras = [
            ";b", "&b", "&&b", "|b", "\nb", "$(b)", "`b`", "$B", "\"$B\"", ">f", "<f", "<(b)", "*",
            "{a,b}", "\\", "#", "'", "(b)",
        ];
        let line = "git push origin";
        for extra in extras {
            for at in 1..=line.len() {
                let changed = [&line[..at], extra, &line[at..]].concat();
                assert_eq!(literal_words(&changed), None, "{changed}");
            }
        }
    }
}
