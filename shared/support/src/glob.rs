//! Wildcard matching with nothing to compile: a hook meets each pattern only a few times.

/// `*` crosses `/`, as in `find -path`.
pub fn matches(pattern: &str, text: &str) -> bool {
    // Most texts differ from a pattern in its plain ending.
    let ending = pattern
        .bytes()
        .rev()
        .take_while(|byte| !b"*?[]\\".contains(byte));
    if ending
        .zip(text.bytes().rev())
        .any(|(wanted, found)| wanted != found)
    {
        return false;
    }
    let (mut pattern, mut text) = (pattern, text);
    // Where to go on if the last `*` must take one more character.
    let mut retry: Option<(&str, &str)> = None;
    loop {
        if pattern.starts_with('*') {
            pattern = pattern.trim_start_matches('*');
            if pattern.is_empty() {
                return true;
            }
            retry = Some((pattern, text));
        }
        let mut chars = text.chars();
        let Some(c) = chars.next() else {
            return pattern.is_empty();
        };
        if let Some(rest) = match_one(pattern, c) {
            (pattern, text) = (rest, chars.as_str());
        } else if let Some((after_star, from)) = retry {
            let mut chars = from.chars();
            chars.next();
            (pattern, text) = (after_star, chars.as_str());
            retry = Some((pattern, text));
        } else {
            return false;
        }
    }
}

/// `*` stays within one part of the path, and a part `**` stands for any number of parts.
pub fn matches_path(pattern: &str, path: &str) -> bool {
    let (mut pattern, mut path) = (pattern.split('/'), path.split('/'));
    let mut retry = None;
    loop {
        match pattern.next() {
            Some("**") => {
                retry = Some((pattern.clone(), path.clone()));
                continue;
            }
            expected => match (expected, path.next()) {
                (None, None) => return true,
                (Some(expected), Some(part)) if matches(expected, part) => continue,
                (_, None) => return false,
                _ => {}
            },
        }
        let Some((after_stars, from)) = &mut retry else {
            return false;
        };
        from.next();
        (pattern, path) = (after_stars.clone(), from.clone());
    }
}

/// Whether any glob of a space-separated list matches.
pub fn matches_any(list: &str, text: &str) -> bool {
    list.split_ascii_whitespace()
        .any(|pattern| matches(pattern, text))
}

/// As [`matches`], with bash's `@(a|b)`, `?(a)` and `!(a)`. Later and repeating groups count as `*`.
pub fn matches_extended(pattern: &str, text: &str) -> bool {
    let Some((before, kind, choices, after)) = first_group(pattern) else {
        return matches(pattern, text);
    };
    let mut after = after.to_owned();
    while let Some((start, _, _, end)) = first_group(&after) {
        after = format!("{start}*{end}");
    }
    let cuts = || (0..=text.len()).filter(|cut| text.is_char_boundary(*cut));
    cuts()
        .filter(|start| matches(before, &text[..*start]))
        .any(|start| {
            cuts()
                .filter(|end| *end >= start && matches(&after, &text[*end..]))
                .any(|end| {
                    let chosen = choices
                        .split('|')
                        .any(|choice| matches(choice, &text[start..end]));
                    match kind {
                        '!' => !chosen,
                        '@' => chosen,
                        '?' => chosen || start == end,
                        _ => true,
                    }
                })
        })
}

fn first_group(pattern: &str) -> Option<(&str, char, &str, &str)> {
    let (before, rest) = pattern.split_once('(')?;
    let kind = before
        .chars()
        .next_back()
        .filter(|kind| "?*+@!".contains(*kind))?;
    let (choices, after) = rest.split_once(')')?;
    Some((&before[..before.len() - 1], kind, choices, after))
}

pub fn has_wildcard(pattern: &str) -> bool {
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '*' | '?' | '(' => return true,
            '[' => return chars.as_str().contains([']', '*', '?']),
            _ => {}
        }
    }
    false
}

pub fn push_escaped(pattern: &mut String, literal: &str) {
    for c in literal.chars() {
        if matches!(c, '*' | '?' | '[' | ']' | '\\' | '(' | ')') {
            pattern.push('\\');
        }
        pattern.push(c);
    }
}

pub fn unescaped(pattern: &str) -> String {
    let mut chars = pattern.chars();
    std::iter::from_fn(|| {
        chars.next().map(|c| {
            if c == '\\' {
                chars.next().unwrap_or(c)
            } else {
                c
            }
        })
    })
    .collect()
}

/// Spells out `{a,b}`. A pattern with too many alternatives becomes `None`.
pub fn alternatives(pattern: &str) -> Option<Vec<String>> {
    let (mut done, mut pending) = (Vec::new(), vec![pattern.to_owned()]);
    while let Some(next) = pending.pop() {
        let group = next
            .split_once('}')
            .and_then(|(head, after)| Some((head.rsplit_once('{')?, after)));
        match group {
            Some(((before, choices), after)) => {
                pending.extend(choices.split(',').map(|c| format!("{before}{c}{after}")))
            }
            None => done.push(next),
        }
        if done.len() + pending.len() > 1024 || pattern.len() > 4096 {
            return None;
        }
    }
    Some(done)
}

/// The rest of the pattern, if its first element matches `c`.
fn match_one(pattern: &str, c: char) -> Option<&str> {
    let mut chars = pattern.chars();
    let fits = match chars.next()? {
        '?' => true,
        '[' => match bracket(chars.as_str(), c) {
            Some((fits, rest)) => return fits.then_some(rest),
            None => c == '[',
        },
        '\\' => chars.next().unwrap_or('\\') == c,
        literal => literal == c,
    };
    fits.then_some(chars.as_str())
}

/// Whether a bracket expression holds `c`, and what follows it. `None` if it is never closed.
fn bracket(body: &str, c: char) -> Option<(bool, &str)> {
    let negated = body.starts_with(['!', '^']);
    let mut chars = body[usize::from(negated)..].chars();
    let (mut found, mut first) = (false, true);
    loop {
        let low = match chars.next()? {
            ']' if !first => return Some((found != negated, chars.as_str())),
            '[' if chars.as_str().starts_with(':') => {
                let (class, rest) = chars.as_str()[1..].split_once(":]")?;
                found |= in_class(class, c);
                (chars, first) = (rest.chars(), false);
                continue;
            }
            '\\' => chars.next()?,
            low => low,
        };
        let mut ahead = chars.clone();
        let high = match (ahead.next(), ahead.next()) {
            (Some('-'), Some(high)) if high != ']' => {
                chars = ahead;
                high
            }
            _ => low,
        };
        found |= (low..=high).contains(&c);
        first = false;
    }
}

fn in_class(class: &str, c: char) -> bool {
    match class {
        "alpha" => c.is_alphabetic(),
        "alnum" => c.is_alphanumeric(),
        "digit" => c.is_ascii_digit(),
        "lower" => c.is_lowercase(),
        "upper" => c.is_uppercase(),
        "punct" => c.is_ascii_punctuation(),
        "space" | "blank" => c.is_whitespace(),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(random: &mut fastrand::Rng, from: &[&str]) -> String {
        (0..random.usize(1..5))
            .map(|_| from[random.usize(..from.len())])
            .collect()
    }

    #[test]
    fn agrees_with_globset() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut matched = 0;
        for _ in 0..400 {
            let part = |random: &mut fastrand::Rng| match random.u8(..6) {
                0 => "**".to_owned(),
                _ => pieces(random, &["a", "b", "a*", "?", "[ab]", "[a-b]", r"\*"]),
            };
            let pattern = format!("{}/{}/*b", part(&mut random), part(&mut random));
            let oracle = globset::GlobBuilder::new(&pattern)
                .literal_separator(true)
                .build()
                .unwrap()
                .compile_matcher();
            for _ in 0..100 {
                let parts: Vec<_> = (0..random.usize(1..5))
                    .map(|_| pieces(&mut random, &["a", "b", "a", "*"]))
                    .collect();
                let path = parts.join("/");
                assert_eq!(
                    matches_path(&pattern, &path),
                    oracle.is_match(&path),
                    "{pattern} on {path}"
                );
                matched += usize::from(oracle.is_match(&path));
            }
        }
        assert!(matched > 100);
    }

    #[test]
    fn extended_groups() {
        assert!(matches_extended("!(src|docs)", "certs"));
        assert!(!matches_extended("!(src|docs)", "docs"));
        assert!(matches_extended(".e@(nv|x)", ".env"));
        assert!(matches_extended("a?(b)c", "ac"));
    }
}
