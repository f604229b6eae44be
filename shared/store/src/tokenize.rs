//! Splitting text into words. A change here changes the stored format of the index.

use std::borrow::Cow;

use hookward_analysis::content::hidden::is_invisible;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Letters that Unicode does not decompose, with their usual spelling in ASCII.
const PLAIN_SPELLINGS: [(char, &str); 7] = [
    ('ß', "ss"),
    ('ø', "o"),
    ('ł', "l"),
    ('đ', "d"),
    ('æ', "ae"),
    ('œ', "oe"),
    ('ı', "i"),
];

/// Tells whether a character is of a script that puts no spaces between words. Korean counts,
/// because it joins particles to its words.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' // Thai and Lao
        | '\u{1000}'..='\u{109f}' // Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{3041}'..='\u{30fa}' // Kana, up to the middle dot
        | '\u{30fc}'..='\u{9fff}' // Kana after it, and Han
        | '\u{ac00}'..='\u{d7af}' // Hangul
        | '\u{f900}'..='\u{faff}' // Han compatibility forms
        | '\u{20000}'..='\u{3ffff}' // Han extensions
    )
}

/// Tells whether a character is a mark that writers often leave out.
fn is_accent(c: char) -> bool {
    matches!(c,
        '\u{300}'..='\u{36f}' // Latin
        | '\u{591}'..='\u{5bd}' | '\u{5bf}' | '\u{5c1}' | '\u{5c2}' // Hebrew
        | '\u{64b}'..='\u{652}' // Arabic
    )
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c))
}

/// Returns a word in lower case, with letters such as `ß` spelled in ASCII.
pub fn fold_case(word: &str) -> String {
    let mut word = word.to_lowercase();
    for (letter, spelling) in PLAIN_SPELLINGS {
        if word.contains(letter) {
            word = word.replace(letter, spelling);
        }
    }
    word
}

/// Removes accents and invisible characters, and replaces compatibility forms.
fn normalize(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let kept = text.nfkd().filter(|c| !is_accent(*c) && !is_invisible(*c));
    Cow::Owned(kept.nfc().collect())
}

/// Visits the words of a text. A `camelCase` word also gives its parts, and a run of an unspaced
/// script gives each character and each pair. A text with no word at all, such as `:-)`, is split
/// at white space.
pub fn for_each_word(text: &str, mut visit: impl FnMut(&str)) {
    let text = normalize(text);
    let mut rest = &*text;
    while let Some(start) = rest.find(is_word_character) {
        rest = &rest[start..];
        let unspaced = rest.starts_with(is_unspaced);
        let end = rest.find(|c| !is_word_character(c) || is_unspaced(c) != unspaced);
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        if unspaced {
            visit_characters_and_pairs(word, &mut visit);
        } else {
            visit(word);
            visit_camel_case_parts(word, &mut visit);
        }
        rest = after;
    }
    let found_no_word = rest.len() == text.len();
    if found_no_word {
        text.split_whitespace().for_each(visit);
    }
}

fn visit_characters_and_pairs(run: &str, visit: &mut impl FnMut(&str)) {
    let starts = run.char_indices().map(|(at, _)| at);
    let boundaries: Vec<_> = starts.chain([run.len()]).collect();
    for size in 1..=2 {
        for window in boundaries.windows(size + 1) {
            visit(&run[window[0]..window[size]]);
        }
    }
}

fn visit_camel_case_parts(word: &str, visit: &mut impl FnMut(&str)) {
    let bytes = word.as_bytes();
    let mut start = 0;
    for at in 1..bytes.len() {
        if bytes[at].is_ascii_uppercase() && bytes[at - 1].is_ascii_lowercase() {
            visit(&word[start..at]);
            start = at;
        }
    }
    if start > 0 {
        visit(&word[start..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        let mut words = Vec::new();
        for_each_word(text, |word| words.push(word.to_owned()));
        words
    }

    #[test]
    fn text_is_split_into_words() {
        assert_eq!(words("Café, no\u{200b}w!"), ["Cafe", "now"]);
        assert_eq!(words("getUser"), ["getUser", "get", "User"]);
        assert_eq!(words("v2東京"), ["v2", "東", "京", "東京"]);
        assert_eq!(words(":-) ++"), [":-)", "++"]);
        assert_eq!(fold_case("Straße"), "strasse");
    }
}
