//! What the person has approved, and the question when they have not.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use hookward_analysis::content::known::KnownValues;
use hookward_sys::clock;
use hookward_sys::terminal::Terminal;

use super::caller::{Caller, Process};
use super::job::Job;
use super::locked;

const PRE_ADMIT_SECONDS: u64 = 900;

/// `None` for all.
type Names = Option<BTreeSet<String>>;

#[derive(Default)]
struct Grants {
    commands: Vec<Job>,
    trees: Vec<(Process, Names)>,
    /// Until when, and for what.
    pre_admit: Option<(u64, Names)>,
}

pub struct ApprovalRequest<'a> {
    pub caller: &'a Caller,
    /// `None` for a verb that starts nothing.
    pub job: Option<&'a Job>,
    pub what: &'a str,
}

pub struct Admission<'a> {
    pub terminal: &'a Terminal,
    timeout: Duration,
    grants: Mutex<Grants>,
    /// One question at a time. What is approved already does not wait for it.
    asking: Mutex<()>,
}

impl<'a> Admission<'a> {
    pub fn new(terminal: &'a Terminal, timeout: Duration, pre_admit: Option<Names>) -> Self {
        let pre_admit = pre_admit.map(|names| (clock::now() + PRE_ADMIT_SECONDS, names));
        Self {
            terminal,
            timeout,
            grants: Mutex::new(Grants {
                pre_admit,
                ..Grants::default()
            }),
            asking: Mutex::default(),
        }
    }

    /// How it comes to be allowed, if it needs no question.
    pub fn granted(
        &self,
        ApprovalRequest { caller, job, .. }: &ApprovalRequest,
    ) -> Option<&'static str> {
        let (mut grants, wanted) = (
            locked(&self.grants),
            job.map(Job::names).unwrap_or_default(),
        );
        let covers = |names: &Names| names.as_ref().is_none_or(|names| wanted.is_subset(names));
        if job.is_some_and(|job| grants.commands.contains(job)) {
            return Some("approved before");
        }
        if grants
            .trees
            .iter()
            .any(|(root, names)| caller.descends_from(root) && covers(names))
        {
            return Some("run in an approved process tree");
        }
        let (_, names) = grants
            .pre_admit
            .take_if(|(until, names)| clock::now() < *until && covers(names))?;
        grants.trees.push((caller.root().clone(), names));
        let _ = self.terminal.say(&format!(
            "Pre-admitted {} and all that it starts.",
            caller.root().describe()
        ));
        Some("pre-admitted")
    }

    /// Waits until no other question is open. `None` if the caller leaves or the guard ends first.
    fn wait_for_turn(&self, is_wanted: &dyn Fn() -> bool) -> Option<MutexGuard<'_, ()>> {
        loop {
            match self.asking.try_lock() {
                Ok(turn) => return Some(turn),
                Err(TryLockError::Poisoned(turn)) => return Some(turn.into_inner()),
                Err(TryLockError::WouldBlock) if is_wanted() => {
                    thread::sleep(Duration::from_millis(50))
                }
                Err(TryLockError::WouldBlock) => return None,
            }
        }
    }

    /// How it was approved, or as an error how it was not.
    pub fn ask(
        &self,
        wish: &ApprovalRequest,
        known: &KnownValues,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Result<&'static str, &'static str>> {
        let Some(_asking) = self.wait_for_turn(is_wanted) else {
            return Ok(Err("withdrawn"));
        };
        if let Some(how) = self.granted(wish) {
            return Ok(Ok(how));
        }
        if !is_wanted() {
            return Ok(Err("withdrawn"));
        }
        let ApprovalRequest { caller, job, what } = wish;
        self.terminal.forget_typed()?;
        let details = job
            .map(|job| format!("\n{}", job.describe(known)))
            .unwrap_or_default();
        self.terminal.say(&format!(
            "\n\x07{} wants to {what}{details}",
            caller.process().describe()
        ))?;
        let lasting = format!(
            ", this [c]ommand from now on, any command in the [t]ree of {}",
            caller.root().describe()
        );
        let question = format!(
            "Allow [o]nce{}, or [n]ot",
            if job.is_some() { &lasting } else { "" }
        );
        let answer = self.terminal.choice(&question, self.timeout, is_wanted)?;
        let mut grants = locked(&self.grants);
        let outcome = match (answer.as_deref(), job) {
            (Some("o" | "once" | "y" | "yes"), _) => Ok("approved once"),
            (Some("c" | "command"), Some(job)) if job.takes_code_from_stdin() => {
                Ok("approved once, since its input may differ")
            }
            (Some("c" | "command"), Some(job)) => {
                grants.commands.push((*job).clone());
                Ok("approved from now on")
            }
            (Some("t" | "tree"), Some(job)) => {
                let earlier = grants
                    .trees
                    .iter()
                    .filter(|(root, _)| root == caller.root())
                    .flat_map(|(_, names)| names.iter().flatten().cloned());
                let names = earlier.chain(job.names()).collect();
                grants.trees.push((caller.root().clone(), Some(names)));
                Ok("approved with its process tree")
            }
            (Some(_), _) => Err("denied by the person"),
            (None, _) => Err("denied, since the person did not answer"),
        };
        let (Ok(how) | Err(how)) = outcome;
        self.terminal.say(&format!(
            "{}It was {how}.",
            if answer.is_none() { "\n" } else { "" }
        ))?;
        Ok(outcome)
    }

    /// Whether the next caller gets in unasked, and each grant in words.
    pub fn describe(&self, known: &KnownValues) -> (bool, Vec<String>) {
        let grants = locked(&self.grants);
        let list = |names: &BTreeSet<String>| names.iter().cloned().collect::<Vec<_>>().join(", ");
        let commands = grants
            .commands
            .iter()
            .map(|job| format!("{} with {}", job.line(known), list(&job.names())));
        let trees = grants.trees.iter().map(|(root, names)| {
            format!(
                "the tree of {} with {}",
                root.describe(),
                names.as_ref().map_or("all secrets".into(), list)
            )
        });
        (
            grants
                .pre_admit
                .as_ref()
                .is_some_and(|(until, _)| clock::now() < *until),
            commands.chain(trees).collect(),
        )
    }
}
