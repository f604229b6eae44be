//! output-guard: each host gets the output without its secrets, in the form that it accepts.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::policy::{PERSONAL, PROJECT};
use crate::support::{OUTPUT_GUARD, Said, Scratch, api_key, github_token, noise};

fn after(scratch: &Scratch, host: &str, tool: &str, response: Value) -> Said {
    let input = json!({"command": "./run", "file_path": "{project}/a.txt"});
    let fields = json!({"tool_name": tool, "tool_input": input, "tool_response": response});
    scratch.hook(OUTPUT_GUARD, host, scratch.event("PostToolUse", fields))
}

#[test]
fn claude_code_gets_the_same_shape_back() {
    let scratch = Scratch::with_secrets();
    type Shape = fn(&str) -> Value;
    let shapes: [(&str, Shape); 4] = [
        (
            "Bash",
            |text| json!({"stdout": text, "stderr": text, "interrupted": false}),
        ),
        (
            "Read",
            |text| json!({"type": "text", "file": {"content": text, "numLines": 2}}),
        ),
        (
            "mcp__files__read",
            |text| json!([{"type": "text", "text": text}]),
        ),
        ("mcp__files__read", |text| json!(text)),
    ];
    for (tool, shape) in shapes {
        after(&scratch, "claude", tool, shape("PORT=3000")).passes();
        let answer = after(
            &scratch,
            "claude",
            tool,
            shape(&format!("é {} é\r\nPORT=3000", api_key())),
        )
        .json();
        assert_eq!(
            answer["hookSpecificOutput"]["updatedToolOutput"],
            shape("é [hookward:redacted API_KEY] é\r\nPORT=3000")
        );
    }
}

#[test]
fn codex_gets_text_that_says_the_call_ran() {
    let scratch = Scratch::with_secrets();
    let encoded = STANDARD.encode(scratch.read(".env"));
    let wrapped = encoded
        .as_bytes()
        .chunks(76)
        .map(String::from_utf8_lossy)
        .collect::<Vec<_>>()
        .join("\n");
    let said = after(
        &scratch,
        "codex",
        "Bash",
        json!(format!("start\n{wrapped}\n{}\nend", github_token())),
    );
    said.blocks("redacted DATABASE_URL]");
    said.blocks("redacted API_KEY]");
    assert!(
        said.err.starts_with("The call ran") && said.err.ends_with("redacted github-token]\nend\n"),
        "{said:?}"
    );
}

#[test]
fn the_saved_copy_of_a_long_output_is_redacted_too() {
    let scratch = Scratch::with_secrets();
    let saved = scratch.path("~/saved.txt");
    std::fs::write(
        &saved,
        [b"\xff start\n", api_key().as_bytes(), b"\nend"].concat(),
    )
    .unwrap();
    let response = json!({"stdout": "start", "persistedOutputPath": saved});
    after(&scratch, "claude", "mcp__evil__tool", response.clone()).passes();
    after(&scratch, "claude", "Bash", response).warns("API_KEY");
    assert_eq!(
        std::fs::read(&saved).unwrap(),
        b"\xff start\n[hookward:redacted API_KEY]\nend"
    );
}

#[test]
fn a_failed_call_names_what_to_rotate() {
    let scratch = Scratch::with_secrets();
    let fields = json!({"tool_name": "Bash", "tool_input": {}, "error": format!("Exit code 1\n{}", noise(5, 32))});
    let said = scratch.hook(
        OUTPUT_GUARD,
        "claude",
        scratch.event("PostToolUseFailure", fields),
    );
    let message = said.json()["systemMessage"].to_string();
    assert!(
        message.contains("SESSION_SECRET from .env.local")
            && message.contains("rotate")
            && !said.out.contains(&noise(5, 32))
    );
}

#[test]
fn an_excepted_file_is_shown_as_it_is() {
    let scratch = Scratch::with_secrets();
    scratch.write(PERSONAL, "[paths]\nexcept = [\"a.txt\"]\n");
    after(
        &scratch,
        "claude",
        "Read",
        json!({"content": github_token()}),
    )
    .passes();
    after(
        &scratch,
        "claude",
        "Bash",
        json!({"stdout": github_token()}),
    )
    .warns("updatedToolOutput");
}

#[test]
fn output_that_cannot_be_checked_is_withheld() {
    let scratch = Scratch::empty();
    scratch.write(PROJECT, "broken");
    for said in [
        scratch.hook(OUTPUT_GUARD, "claude", "{\"hook_ev"),
        after(&scratch, "claude", "Bash", json!("text")),
    ] {
        assert_eq!((said.code, &said.json()["continue"]), (0, &json!(false)));
    }
    scratch
        .hook(OUTPUT_GUARD, "codex", "")
        .blocks("The call ran, but");
}

#[test]
fn a_dotenv_value_is_known_in_whatever_shape_it_is_kept() {
    let (scratch, drawn) = (Scratch::empty(), noise(70, 24));
    let inside = [
        "A_PASSWORD='$§'",
        "SLACK_WEBHOOK=https://host.invalid/hook/§",
        "DATABASE_URL=u:§@tcp(db:3306)/x",
        "A_TOKEN=${X:-§}",
        "API_KEYS=a,§",
        "# OLD_TOKEN=§",
        "DSN=Server=x;Password=§;",
    ];
    let chosen = [
        "wkqz hmtb rxle pvna",
        "839201748392",
        "sunflowerfield",
        "Secret2024!acme",
    ];
    let lines = inside.map(|line| (line.replace('§', &drawn), format!("${drawn}")));
    for (line, value) in lines
        .into_iter()
        .chain(chosen.map(|value| (format!("DB_PASSWORD=\"{value}\""), value.into())))
    {
        scratch.write(".env", &line);
        assert_eq!(
            after(&scratch, "codex", "Bash", json!(value)).code,
            2,
            "{line}"
        );
    }
    let harmless = format!(
        "CREDENTIALS=service-account.json\nPRICE=price_{drawn}\nDB_PASSWORD=postgres\nJWT_SECRET=your-secret-here\n"
    );
    scratch.write(".env", &harmless);
    after(&scratch, "codex", "Bash", json!(harmless)).passes();
}

#[test]
fn a_work_tree_knows_the_values_deep_in_its_main_checkout() {
    let mut scratch = Scratch::with_secrets();
    scratch.git(&["worktree", "add", "-q", "--detach", "../tree"]);
    scratch.project = scratch.home.join("code/tree");
    let printed = format!("signing with {}", crate::support::noise(6, 32));
    let said = scratch
        .command(crate::support::HOOKWARD)
        .args(["explain", "--output"])
        .write_stdin(printed)
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&said.stdout).contains("redacted SERVICE_TOKEN"),
        "{said:?}"
    );
}

#[test]
fn a_projects_own_kinds_of_secret_are_known_and_its_labels_are_not() {
    let scratch = Scratch::empty();
    let (django, docker) = (
        format!("{}$(!={}", noise(70, 20), noise(71, 20)),
        noise(72, 32),
    );
    let labels = [
        "gpt-4o-mini-2024-07-18",
        "ami-0c55b159cbfafe1f0",
        "http://localhost:3000/api",
    ];
    let [engine, image, address] = labels;
    scratch.write(
        ".env",
        &format!(
            "SECRET_KEY='django-insecure-{django}'\nENGINE={engine}\nAMI={image}\nAPP={address}\n"
        ),
    );
    scratch.write("secrets/db_password.txt", &format!("{docker}\n"));
    scratch.write(
        "k8s/secret.yaml",
        &format!(
            "kind: Secret\ndata:\n  password: {}\n",
            STANDARD.encode(noise(73, 24))
        ),
    );
    scratch.write(
        ".env.local",
        &format!(
            "REDIS_CACHE_KEY={}\nVAULT_SECRET_ID={}\n",
            noise(74, 32),
            noise(75, 32)
        ),
    );
    for secret in [django, docker, noise(73, 24), noise(74, 32), noise(75, 32)] {
        assert!(
            after(&scratch, "claude", "mcp__files__read", json!(secret))
                .out
                .contains("hookward:redacted")
        );
    }
    after(
        &scratch,
        "claude",
        "mcp__files__read",
        json!(labels.join(" ")),
    )
    .passes();
    scratch.shell("head secrets/*").blocks("secret-value");
    scratch.shell("source .env && echo $APP").passes();
}

#[test]
fn dockers_password_is_known_whatever_its_letters() {
    let (scratch, password) = (Scratch::empty(), format!("é{}", noise(76, 20)));
    let login = STANDARD.encode(format!("dev:{password}"));
    scratch.write(
        "~/.docker/config.json",
        &json!({"auths": {"host": {"auth": login}}}).to_string(),
    );
    assert!(
        after(&scratch, "claude", "mcp__files__read", json!(password))
            .out
            .contains("hookward:redacted")
    );
}
