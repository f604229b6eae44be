//! Recognises JSON Web Tokens that give access to nothing.

use std::time::UNIX_EPOCH;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hookward_support::text;
use serde_json::Value;

/// Text in the claims of the tokens that manuals print.
const SAMPLE_CLAIMS: [&str; 3] = ["1234567890", "john doe", "supabase-demo"];
const MIN_SIGNATURE_BYTES: usize = 20;

/// Tells whether a text is a JWT that has expired, is a manual's sample, or is meant for browsers.
pub fn is_harmless(token: &str) -> bool {
    let Some(payload) = token.split('.').nth(1) else {
        return false;
    };
    let Ok(json) = URL_SAFE_NO_PAD.decode(payload) else {
        return false;
    };
    let Ok(claims) = serde_json::from_slice::<Value>(&json) else {
        return false;
    };
    let lower = text::decode(&json).text.to_lowercase();
    let expiry = claims["exp"].as_f64();
    let now = UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
    expiry.is_some_and(|expiry| expiry < now as f64)
        || claims["role"] == "anon"
        || SAMPLE_CLAIMS.iter().any(|sample| lower.contains(sample))
}

/// Tells whether a text looks like a JWT whose signature is missing or cut short.
pub fn is_unsigned(token: &str) -> bool {
    // `eyJ` is `{"` in base64.
    token.contains("eyJ")
        && token
            .rsplit_once('.')
            .is_some_and(|(_, signature)| signature.len() < MIN_SIGNATURE_BYTES)
}
