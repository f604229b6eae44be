//! A setting that the installer adds to a host's file.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A value and the keys that lead to it. Unlike a hook's entry, it does not show whose it is, so
/// the installer stores a record of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Addition {
    /// An element of a list.
    Item(Vec<String>, Value),
    /// A setting that gives way to one that is there.
    Default(Vec<String>, Value),
    /// A setting that replaces one that is there.
    Forced(Vec<String>, Value),
}

impl Addition {
    /// Returns an element for the list at `keys`.
    pub fn item(keys: &[&str], value: impl Into<Value>) -> Self {
        Self::Item(owned(keys), value.into())
    }

    /// Returns a setting that gives way to the person's own.
    pub fn default(keys: &[&str], value: impl Into<Value>) -> Self {
        Self::Default(owned(keys), value.into())
    }

    /// Returns a setting that replaces the person's own.
    pub fn forced(keys: &[&str], value: impl Into<Value>) -> Self {
        Self::Forced(owned(keys), value.into())
    }

    /// Returns the keys that lead from the top of the file to the setting or the list.
    pub fn keys(&self) -> &[String] {
        let (Self::Item(keys, _) | Self::Default(keys, _) | Self::Forced(keys, _)) = self;
        keys
    }

    /// Returns the value that is added.
    pub fn value(&self) -> &Value {
        let (Self::Item(_, value) | Self::Default(_, value) | Self::Forced(_, value)) = self;
        value
    }

    /// Returns the keys joined by dots, as a message names the setting.
    pub fn name(&self) -> String {
        self.keys().join(".")
    }
}

fn owned(keys: &[&str]) -> Vec<String> {
    keys.iter().map(|key| key.to_string()).collect()
}
