//! The output of a finished call.

use serde_json::Value;

/// The output of a finished call, in the shape that its host gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output(pub(super) Value);

/// Gets the name of a field and a string in it, and returns the string's replacement, if any.
type Replace<'a> = dyn FnMut(&str, &str) -> Option<String> + 'a;

impl Output {
    /// Returns the output with some of its strings replaced. The shape stays, since a host may let
    /// the original through when it gets any other.
    pub fn with_strings_replaced(&self, replace: &mut Replace) -> Self {
        Self(replace_strings("", &self.0, replace))
    }

    /// Returns the output as plain text.
    pub fn text(&self) -> String {
        match &self.0 {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

fn replace_strings(field: &str, value: &Value, replace: &mut Replace) -> Value {
    match value {
        Value::String(text) => replace(field, text).unwrap_or_else(|| text.clone()).into(),
        Value::Array(items) => items
            .iter()
            .map(|item| replace_strings(field, item, replace))
            .collect(),
        Value::Object(members) => {
            let members = members.iter().map(|(key, member)| {
                let new_key = replace("", key).unwrap_or_else(|| key.clone());
                (new_key, replace_strings(key, member, replace))
            });
            Value::Object(members.collect())
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_and_nested_strings_are_replaced_and_the_shape_stays() {
        let output = Output(json!({"x": [1, "x", {"stdout": "x"}], "code": null}));
        let replaced = output
            .with_strings_replaced(&mut |field, text| (text == "x").then(|| format!("<{field}>")));
        let expected = json!({"<>": [1, "<x>", {"stdout": "<stdout>"}], "code": null});
        assert_eq!(replaced.0, expected);
    }
}
