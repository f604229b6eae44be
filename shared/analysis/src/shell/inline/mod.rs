//! File and process calls in inline code. Code is not parsed: strings are followed through
//! variables, joins and loops into the calls that `policy/languages.toml` names.

mod calls;
mod evaluate;
mod sed;
mod tokens;

use evaluate::Evaluator;
pub use evaluate::MAX_COMBINED_STRINGS;
use hookward_policy::{LANGUAGES, listed};
use tokens::Token;

use super::Shell;
use super::state::State;
use crate::limits::Result;

/// With `prints_result`, the code's value is shown, as by `node -p`.
pub fn analyse(
    shell: &mut Shell,
    language: &str,
    code: &str,
    prints_result: bool,
    state: State,
) -> Result<()> {
    let Some(language) = LANGUAGES.iter().find(|known| known.name == language) else {
        return Ok(());
    };
    shell.bytes.spend(code.len())?;
    if language.name == "sed" {
        return sed::analyse(shell, code, &state);
    }
    let tokens = tokens::split(code, language.name);
    if language.name == "jq" {
        for (index, token) in tokens.iter().enumerate() {
            let is_field = index > 0 && tokens[index - 1] == Token::Mark('.');
            if !is_field && matches!(token, Token::Name(name) if listed(language.environment, name))
            {
                shell.show_environment(&state, "jq");
                shell.emit_environment(&state);
            }
        }
        return Ok(());
    }
    let mut evaluator = Evaluator::new(shell, language, state, code.contains("dotenv"));
    let result = evaluator.run(tokens)?;
    if prints_result {
        evaluator.print(&result.concat());
    }
    Ok(())
}
