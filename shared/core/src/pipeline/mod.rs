//! A hook's life: one event in, one answer out, and a refusal whatever goes wrong.

mod duplicates;

use std::io::{self, Read, Write};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::{env, panic, process};

use hookward_analysis::limits::{Error, INPUT_BYTES, Result};
use hookward_support::text::printable;

use crate::decision::verdict::{Block, Verdict, Warning};
use crate::guards::exposure::Exposure;
use crate::guards::prompts;
use crate::guards::teammate::{Objection, holds};
use crate::hosts::paths::HostPaths;
use crate::hosts::{Answer, CANARY_FLAG, Event, EventKind, Host, Sender, hooks};
use crate::integrity::{self, last_call, latch};
use crate::journal::alerts::Severity;
use crate::journal::{Entry, Journal, alerts};
use crate::pipeline::duplicates::{Claim, Turn};
use crate::policy::context::Context;
use crate::policy::pause;
use crate::repo::project::Project;
use crate::storage::dirs::Dirs;
use crate::{VERSION, storage};

/// What a hook answers for, which decides what it does when it cannot do its job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HookKind {
    Call,
    Output,
    Record,
    Settings,
    Teammate,
}

impl HookKind {
    /// Taken for granted when the input does not say.
    fn usual_event(self) -> &'static str {
        match self {
            HookKind::Call => "PreToolUse",
            HookKind::Output | HookKind::Record => "PostToolUse",
            HookKind::Settings => "ConfigChange",
            HookKind::Teammate => "TeammateIdle",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Hook {
    pub name: &'static str,
    pub kind: HookKind,
    pub evaluate: fn(&Context, &Event) -> Result<Verdict>,
}

/// Set as soon as they are known, so that a panic is answered in the event's own way.
static INPUT: OnceLock<Vec<u8>> = OnceLock::new();
static EVENT: OnceLock<Event> = OnceLock::new();

const UNCHECKED_OUTPUT: &str = "output that was not checked for secrets";

impl Hook {
    pub fn main(&self) -> ExitCode {
        let mut arguments: Vec<_> = env::args_os()
            .skip(1)
            .map(|word| word.to_string_lossy().into_owned())
            .collect();
        let sender = arguments
            .pop_if(|last| last == CANARY_FLAG)
            .map_or(Sender::Host, |_| Sender::Doctor);
        let host = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] => Ok(Host::Claude),
            ["--host", host] => host.parse(),
            [flag] if flag.starts_with("--host=") => flag["--host=".len()..].parse(),
            ["--version" | "-V"] => {
                return deliver(&Answer {
                    stdout: format!("{} {VERSION}\n", self.name),
                    ..Answer::default()
                })
                .into();
            }
            ["--help" | "-h"] => {
                let usage = format!(
                    "A Hookward hook; `hookward install` sets it up.\n\nExample:\n  {} --host codex < event.json\n",
                    self.name
                );
                return deliver(&Answer {
                    stdout: usage,
                    ..Answer::default()
                })
                .into();
            }
            _ => Err("a hook takes only `--host claude` or `--host codex`".to_owned()),
        };
        match host {
            Ok(host) => self.serve_for(sender, host, io::stdin().lock()).into(),
            Err(cause) => self
                .conclude(
                    Host::Claude,
                    None,
                    Err(Error::setup("bad-usage", cause)),
                    &Turn::Alone,
                )
                .into(),
        }
    }

    /// Answers on the standard streams, and gives the exit code.
    pub fn serve(&self, host: Host, input: impl Read) -> u8 {
        self.serve_for(Sender::Host, host, input)
    }

    fn serve_for(&self, sender: Sender, host: Host, input: impl Read) -> u8 {
        self.answer_panics(host);
        let event = read_event(input, sender);
        if event.as_ref().is_ok_and(|event| !self.handles(event)) {
            return 0;
        }
        let site = match surroundings(host) {
            Ok(site) => site,
            Err(fault) => return self.conclude(host, None, event.and(Err(fault)), &Turn::Alone),
        };
        let on_conversation = self.evaluate_conversation(host, &site);
        let event = match event {
            _ if on_conversation.refuses() => {
                return self.conclude(host, None, Ok(on_conversation), &Turn::Alone);
            }
            Ok(event) => event,
            Err(fault) => return self.conclude(host, None, Err(fault), &Turn::Alone),
        };
        let turn = self.turn_to_work(host, &site, event);
        if let Turn::Later(claim) = &turn
            && let Some(verdict) = self.verdict_without_work(&site, claim)
        {
            return deliver(&Answer::repeated(host, &event.name, &verdict));
        }
        match Context::load(host, site.dirs, site.project) {
            Ok(context) => {
                let outcome = self
                    .outcome(&context, event)
                    .map(|verdict| on_conversation.or(verdict));
                self.conclude(host, Some(&context), outcome, &turn)
            }
            Err(fault) => self.conclude(host, None, Err(fault), &turn),
        }
    }

    fn answer_panics(&self, host: Host) {
        let hook = *self;
        panic::set_hook(Box::new(move |info| {
            // Not the panic's message, which can quote the input.
            let place = info
                .location()
                .map_or_else(String::new, |at| format!(" at {}:{}", at.file(), at.line()));
            let fault = Error {
                rule: "internal-error",
                cause: format!("Hookward itself failed{place}"),
                instead: "Please report this. Writing the call another way may avoid it.",
            };
            process::exit(hook.conclude(host, None, Err(fault), &Turn::Alone).into());
        }));
    }

    fn handles(&self, event: &Event) -> bool {
        match event.kind {
            EventKind::Other => false,
            EventKind::AfterBatch(_) => self.kind == HookKind::Output,
            _ => true,
        }
    }

    /// Whether this is the hook that prompts are given to.
    fn guards_prompts(&self, host: Host) -> bool {
        hooks::row(host, self.name, "UserPromptSubmit").is_some()
    }

    fn evaluate_conversation(&self, host: Host, site: &HostPaths) -> Verdict {
        let sends_conversation = |event: &Event| event.is_prompt() || event.resumes_agent();
        match EVENT.get() {
            Some(event)
                if sends_conversation(event) && self.guards_prompts(host) && !event.is_canary() =>
            {
                prompts::evaluate_conversation(&site.dirs, &site.project, event)
            }
            _ => Verdict::Pass,
        }
    }

    /// A guard always judges for itself. The other hooks leave their work to the first copy.
    fn turn_to_work(&self, host: Host, site: &HostPaths, event: &Event) -> Turn {
        match self.kind {
            HookKind::Call | HookKind::Output => Turn::Alone,
            // Without an id, two calls can look the same.
            HookKind::Record if event.call_id.is_empty() => Turn::Alone,
            HookKind::Record | HookKind::Settings | HookKind::Teammate => {
                self.take_turn(host, site, "work")
            }
        }
    }

    fn take_turn(&self, host: Host, site: &HostPaths, purpose: &str) -> Turn {
        match (EVENT.get(), INPUT.get()) {
            (Some(event), Some(input)) if host == Host::Codex && !event.is_canary() => {
                duplicates::take_turn(site, self.name, &event.name, purpose, input)
            }
            _ => Turn::Alone,
        }
    }

    /// What a later copy answers, or `None` if it must do the work all the same.
    fn verdict_without_work(&self, site: &HostPaths, claim: &Claim) -> Option<Verdict> {
        match self.kind {
            HookKind::Settings if !integrity::weaknesses(site, Host::Codex).is_empty() => None,
            HookKind::Settings => {
                // A claim that stays only takes up space.
                let _ = duplicates::sweep(site);
                Some(Verdict::Pass)
            }
            HookKind::Teammate if claim.take_refusal() => Some(Verdict::Hold {
                rule: "repeated",
                summary: String::new(),
                detail: String::new(),
            }),
            _ => Some(Verdict::Pass),
        }
    }

    fn outcome(&self, context: &Context, event: &Event) -> Result<Verdict> {
        let Context {
            dirs,
            project,
            host,
            ..
        } = context;
        if !event.is_canary() {
            last_call::mark(dirs, project, *host, self.name);
        }
        let is_call = self.kind == HookKind::Call && matches!(event.kind, EventKind::BeforeTool(_));
        let on_latch = if is_call && !event.is_canary() {
            evaluate_latch(context)
        } else {
            Verdict::Pass
        };
        if on_latch.refuses() {
            return Ok(on_latch);
        }
        let verdict = on_latch.or((self.evaluate)(context, event)?);
        if event.is_prompt() && self.guards_prompts(*host) {
            return Ok(verdict.or(prompts::evaluate_notice(context, event)?));
        }
        Ok(verdict)
    }

    /// The one way from an outcome to a record, output and an exit code.
    fn conclude(
        &self,
        host: Host,
        context: Option<&Context>,
        outcome: Result<Verdict>,
        turn: &Turn,
    ) -> u8 {
        if outcome == Ok(Verdict::Pass) {
            return 0;
        }
        let event = EVENT.get();
        let name = event.map_or(self.kind.usual_event(), |event| &event.name);
        let site = match context {
            Some(context) => Ok(HostPaths::new(
                context.dirs.clone(),
                context.project.clone(),
            )),
            None => surroundings(host),
        };
        let Ok(site) = site else {
            let verdict = outcome.unwrap_or_else(|fault| self.when_unable(host, name, None, fault));
            return deliver(&Answer::new(host, name, &verdict));
        };
        let verdict =
            outcome.unwrap_or_else(|fault| self.when_unable(host, name, Some(&site), fault));
        let verdict = lifted_if_paused(&site, verdict);
        if self.is_repeated(host, &site, &verdict) {
            return deliver(&Answer::repeated(host, name, &verdict));
        }
        if let (Turn::First(claim), Verdict::Hold { .. }) = (turn, &verdict) {
            // This copy holds whether or not the other learns of it.
            let _ = claim.note_refusal();
        }
        // The answer goes first: nothing that happens to the record may change it.
        let code = deliver(&Answer::new(host, name, &verdict));
        if !std::thread::panicking() {
            panic::set_hook(Box::new(move |_| process::exit(code.into())));
        }
        if !event.is_some_and(Event::is_canary)
            && let Err(error) = self.record(host, &site, context, &verdict)
        {
            self.report_lost_record(&site, &error);
        }
        code
    }

    /// Whether another copy of this hook has come to the same verdict, and so speaks and records for both.
    fn is_repeated(&self, host: Host, site: &HostPaths, verdict: &Verdict) -> bool {
        let judges_for_itself = matches!(
            self.kind,
            HookKind::Call | HookKind::Output | HookKind::Settings
        );
        let Some((kind, rule, reason)) = verdict.summary().filter(|_| judges_for_itself) else {
            return false;
        };
        matches!(
            self.take_turn(host, site, &format!("{kind} {rule} {reason}")),
            Turn::Later(_)
        )
    }

    fn record(
        &self,
        host: Host,
        site: &HostPaths,
        context: Option<&Context>,
        verdict: &Verdict,
    ) -> io::Result<()> {
        let Some((verdict, rule, message)) = verdict.summary() else {
            return Ok(());
        };
        let entry = Entry {
            verdict: verdict.into(),
            hook: self.name.into(),
            ..Entry::note(rule, message)
        };
        let entry = entry
            .in_project(site.project.main_root())
            .by(host, EVENT.get());
        match context.zip(EVENT.get()) {
            Some((context, event)) => context.journal().append(entry.about(context, event)),
            None => Journal {
                dirs: &site.dirs,
                retention: None,
            }
            .append(entry),
        }
    }

    fn report_lost_record(&self, site: &HostPaths, error: &io::Error) {
        let message = format!(
            "The journal has no record of an answer of {}: {error}. Run `hookward doctor`.",
            self.name
        );
        if alerts::raise(
            &site.dirs,
            site.project.main_root(),
            Severity::Warn,
            &message,
        )
        .is_err()
        {
            // This is the last place in which it can be said.
            let _ = writeln!(io::stderr(), "{}", printable(&message));
        }
    }

    fn when_unable(
        &self,
        host: Host,
        event: &str,
        site: Option<&HostPaths>,
        fault: Error,
    ) -> Verdict {
        let is_canary = EVENT.get().is_some_and(Event::is_canary);
        let mut unlatched = String::new();
        if let Some(site) = site.filter(|_| self.kind == HookKind::Settings && !is_canary)
            && let Err(error) = latch::trip(&site.dirs, &site.project, host)
        {
            unlatched = format!(" The latch cannot be tripped either: {error}.");
        }
        let warn = |what| {
            Verdict::Warn(Warning::for_person(
                fault.rule,
                format!("{what} not checked, because {fault}.{unlatched}"),
            ))
        };
        match (self.kind, event, site) {
            // A background notice is a tool's output, and nobody waits for it to go through.
            (_, "UserPromptSubmit", _)
                if EVENT.get().is_some_and(|event| event.notice().is_some()) =>
            {
                Verdict::Block(fault.into())
            }
            // The person must always be able to start their agent, talk to it, and have it stop.
            (_, "UserPromptSubmit", _) => warn("this prompt was"),
            (_, "SessionStart", _) => warn("the guards were"),
            (_, "Stop", _) | (HookKind::Teammate, _, None) => warn("the work was"),
            (HookKind::Teammate, _, Some(_)) if is_canary => warn("the work was"),
            (HookKind::Teammate, _, Some(site)) => {
                let summary = format!("the work could not be checked, because {fault}");
                let objection = Objection {
                    rule: fault.rule,
                    fingerprint: None,
                    summary,
                    detail: String::new(),
                };
                holds::settle(&site.dirs, &site.project, EVENT.get(), vec![objection])
            }
            (HookKind::Output, _, Some(site)) if host == Host::Claude && !is_canary => {
                withhold_until_cleared(site, fault)
            }
            (HookKind::Output, ..) => Verdict::Withhold(fault.into()),
            (HookKind::Call | HookKind::Record | HookKind::Settings, ..) => {
                Verdict::Block(fault.into())
            }
        }
    }
}

fn evaluate_latch(
    Context {
        dirs,
        project,
        host,
        ..
    }: &Context,
) -> Verdict {
    if !latch::is_tripped(&latch::file(dirs, project)) {
        return Verdict::Pass;
    }
    // The pause comes before the latch is opened or locked, so that nothing about it can hold up a paused session.
    if pause::until(dirs, project).is_some() {
        let text = "paused, so this went through although the latch was tripped. `hookward doctor` says why.";
        return Verdict::Warn(Warning::for_person("paused", text.into()));
    }
    latch::block(dirs, project, *host).map_or(Verdict::Pass, Verdict::Block)
}

/// Claude Code only delays output that is withheld, so the session is marked like one that holds a secret.
fn withhold_until_cleared(site: &HostPaths, fault: Error) -> Verdict {
    let mut block = Block::from(fault);
    // Input that is cut short or too large does not say its session.
    let session = match EVENT.get() {
        Some(event) => Some(event.session.clone()),
        None => env::var_os("CLAUDE_CODE_SESSION_ID").map(|id| id.to_string_lossy().into_owned()),
    };
    block.next += " The output stays in this conversation: type /clear to keep it from the model.";
    if let Some(session) = session.filter(|_| pause::until(&site.dirs, &site.project).is_none()) {
        block.next += &Exposure::of(&site.dirs, &session)
            .report(&site.project, &[UNCHECKED_OUTPUT.to_owned()]);
    }
    Verdict::Withhold(block)
}

fn lifted_if_paused(site: &HostPaths, verdict: Verdict) -> Verdict {
    match verdict.summary() {
        Some((.., reason))
            if verdict.refuses() && pause::until(&site.dirs, &site.project).is_some() =>
        {
            Verdict::Warn(Warning::for_person(
                "paused",
                format!("paused, so this went through: {reason}."),
            ))
        }
        _ => verdict,
    }
}

fn read_event(input: impl Read, sender: Sender) -> Result<&'static Event> {
    let mut json = Vec::with_capacity(8192);
    storage::read_all(input, INPUT_BYTES as u64, &mut json).map_err(|error| {
        match error.kind() {
            io::ErrorKind::FileTooLarge => Error::limit(format!(
                "the input is larger than {} MiB",
                INPUT_BYTES >> 20
            )),
            _ => Error::input(format!("the input could not be read: {error}")),
        }
    })?;
    let json = INPUT.get_or_init(|| json);
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let keep = |event| EVENT.get_or_init(|| Event { sender, ..event });
    match Event::parse(json) {
        Ok(event) => Ok(keep(event)),
        Err(fault) => {
            if let Some(heading) = Event::heading(json) {
                keep(heading);
            }
            Err(fault)
        }
    }
}

/// The project is where the host was started. A call's own `cwd` is the agent's choice.
fn surroundings(host: Host) -> Result<HostPaths> {
    let dirs = Dirs::from_env().map_err(|error| Error::setup("environment", error))?;
    let launched = env::var_os("CLAUDE_PROJECT_DIR")
        .filter(|folder| host == Host::Claude && !folder.is_empty());
    let start = launched.map_or_else(env::current_dir, |folder| Ok(folder.into()));
    let start = start.map_err(|error| {
        Error::setup(
            "environment",
            format!("the current folder is gone ({error})"),
        )
    })?;
    Ok(HostPaths::new(dirs, Project::discover(&start)))
}

fn deliver(answer: &Answer) -> u8 {
    let out = io::stdout()
        .write_all(answer.stdout.as_bytes())
        .and_then(|()| io::stdout().flush());
    let delivered = out.and(io::stderr().write_all(answer.stderr.as_bytes()));
    // An answer that was lost must not count as a pass.
    if delivered.is_ok() { answer.code } else { 2 }
}
