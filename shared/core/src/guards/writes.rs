//! write-guard: what text a call may write or send.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use hookward_analysis::content::detect::{Detector, Finding};
use hookward_analysis::content::{known, redact};
use hookward_analysis::disk::LastLink;
use hookward_analysis::effect::{Access, Effect};
use hookward_analysis::limits::Result;
use hookward_policy::Class;

use super::drafts::{self, Draft, Extent};
use super::steering;
use crate::decision::{Block, Verdict, Warning};
use crate::hosts::{Event, Payload, ToolCall};
use crate::notes::locations::{Kind, Locations};
use crate::policy::Location;
use crate::policy::allowance::Allowances;
use crate::policy::context::Context;
use crate::sources::{self, Gap, Secrets};

const INSTEAD: &str = "Have the program read it from the environment or from a secret file, or write an obvious \
    placeholder. If it is no secret, ask the person to run `hookward allow PATH --for 10m`.";
/// No exception for the destination lets a known value in, so this names another way.
const INSTEAD_OF_KNOWN_VALUE: &str = "Have the program read it from the environment or from a secret file. If it is \
    no secret, ask the person to copy its line into `.env.example`, which marks a value as public.";
/// The programs that a command may use and still count as an edit in place.
const EDITORS: &str = "sed perl apply_patch applypatch patch cat tee echo printf grep chmod mkdir";
/// Programs that send what they read to another machine.
const SENDERS: &str =
    "curl wget http https xh nc ncat netcat socat ssh scp sftp rsync rclone gh glab mail sendmail";

pub fn evaluate(context: &Context, event: &Event) -> Result<Verdict> {
    let Payload::Call(call) = &event.payload else {
        return Ok(Verdict::Pass);
    };
    let mut gaps = Vec::new();
    let verdict = evaluate_noting_gaps(context, call, &event.folder(context), &mut gaps)?;
    // The warning is given once, so a made-up event must not use it up.
    if event.is_made_up() {
        gaps.clear();
    }
    let on_gaps = sources::warning(context, &gaps).map_or(Verdict::Pass, Verdict::Warn);
    Ok(verdict.or(on_gaps).or(warn_of_missing_text(call)))
}

/// Warns of a call that writes a file but lacks the field for its text.
fn warn_of_missing_text(call: &ToolCall) -> Verdict {
    let Some(field) = call.missing_text_field() else {
        return Verdict::Pass;
    };
    let text = format!(
        "the {} call has no `{field}`, so what it writes was not checked.",
        call.name
    );
    Verdict::Warn(Warning::for_person("bad-input", text))
}

/// When a write goes through, `gaps` gets the values that it could not be checked against.
fn evaluate_noting_gaps(
    context: &Context,
    call: &ToolCall,
    cwd: &Path,
    gaps: &mut Vec<Gap>,
) -> Result<Verdict> {
    let locations = Locations::new(context);
    let (effects, sent) = (
        effects_of(context, &locations, call, cwd)?,
        call.sent_text()?,
    );
    if let Some(block) = steering::quarantine(context, &locations, &effects)? {
        return Ok(Verdict::Block(block));
    }
    let drafts = drafts::of(context, &locations, &effects)?;
    if drafts.is_empty() && sent.is_empty() {
        return Ok(Verdict::Pass);
    }
    let secrets = Secrets::read(context, cwd);
    let check = Check {
        context,
        detector: secrets.detector(),
        secrets,
    };
    let mut verdict = Verdict::Pass;
    for draft in &drafts {
        let block =
            lost_value(context, draft, &sent).or_else(|| check.added_secret(draft, &draft.after));
        verdict = verdict.or(block.map_or_else(
            || steering::evaluate(context, draft, &sent, call.is_shell()),
            Verdict::Block,
        ));
        if matches!(verdict, Verdict::Block(_)) {
            return Ok(verdict);
        }
    }
    let block = check.sent_secret(&sent, &drafts, &effects, call.is_shell());
    if let Some(block) = block.or_else(|| check.copied_secret(&drafts, &effects)) {
        return Ok(Verdict::Block(block));
    }
    if !drafts.is_empty() {
        *gaps = check.secrets.gaps;
    }
    Ok(verdict)
}

/// A large tree is walked to its end only if the names in it could matter here.
fn effects_of(
    context: &Context,
    locations: &Locations,
    call: &ToolCall,
    cwd: &Path,
) -> Result<Vec<Effect>> {
    let (glimpsed, was_cut) = context.disk.with_entry_limit(|| call.effects(context, cwd));
    let changes = |effect: &Effect| match effect {
        Effect::File(file) => file.access.changes(),
        // Its name may be what was cut.
        Effect::Run(command) => command.program.as_str().is_none_or(|name| {
            hookward_policy::program(name).is_none() && !hookward_policy::has_subcommands(name)
        }),
        Effect::Refused { .. } => false,
    };
    match glimpsed? {
        effects if was_cut && (effects.iter().any(changes) || locations.holds_quarantined()) => {
            call.effects(context, cwd)
        }
        effects => Ok(effects),
    }
}

/// A placeholder in a file would stand where the real value was.
fn lost_value(context: &Context, draft: &Draft, sent: &[(&str, &str)]) -> Option<Block> {
    // `sed -i` and inline code get their text from the command.
    let in_call = sent
        .iter()
        .filter(|_| draft.extent == Extent::Unknown)
        .map(|(_, text)| *text);
    let mut written = [draft.after.as_str()]
        .into_iter()
        .chain(in_call)
        .flat_map(redact::placeholders)
        .peekable();
    written.peek()?;
    let before = draft.before();
    let earlier: HashSet<_> = redact::placeholders(&before).collect();
    let placeholder = written.find(|placeholder| !earlier.contains(placeholder))?;
    Some(Block {
        rule: "redaction-placeholder".into(),
        reason: format!(
            "it would write the placeholder {placeholder} to {}, in place of a real value",
            context.display(&draft.path)
        ),
        next:
            "Edit around that line and leave it as it is, or read the value from the environment."
                .into(),
    })
}

fn identities(detector: &Detector, text: &str) -> impl Iterator<Item = Vec<u8>> {
    detector
        .find(text.as_bytes())
        .into_iter()
        .map(|finding| finding.identity(text.as_bytes()))
}

/// The first secret in `text` that the draft's file does not hold already.
fn first_new(detector: &Detector, draft: &Draft, text: &str) -> Option<Finding> {
    let mut found = detector.find(text.as_bytes());
    found.retain(|finding| finding.counts_in(&draft.path));
    found.first()?;
    let earlier: HashSet<_> = identities(detector, &draft.before()).collect();
    found
        .into_iter()
        .find(|finding| !earlier.contains(&finding.identity(text.as_bytes())))
}

/// The search for secrets in one call.
struct Check<'a> {
    context: &'a Context,
    secrets: Secrets,
    detector: Detector,
}

impl Check<'_> {
    fn real(&self, path: &Path) -> PathBuf {
        self.context.disk.resolve(path, LastLink::Follow)
    }

    /// What goes into a secret file is protect-files' business.
    fn is_secret_file(&self, draft: &Draft) -> bool {
        let Context { policy, disk, .. } = self.context;
        draft.kind == Kind::Ordinary
            && policy
                .protection(
                    disk,
                    &self.real(&draft.path),
                    Class::Secret,
                    Location::OnDisk,
                )
                .is_some()
    }

    fn is_excepted(&self, draft: &Draft) -> bool {
        self.context.policy.is_excepted(&self.real(&draft.path))
    }

    /// A lifted file's values may go into itself, into another lifted secret file, and into the files of a folder
    /// that is lifted with it, such as a folder of fixtures.
    fn may_share(&self, holder: &Path, destination: &Path) -> bool {
        let policy = &self.context.policy;
        // Only an exception for the whole folder can match a name that no file has.
        let is_lifted_together = || {
            let folder = holder
                .ancestors()
                .find(|folder| destination.starts_with(folder));
            folder.is_some_and(|folder| policy.is_excepted(&folder.join("\0")))
        };
        let both_lifted = policy.is_excepted(destination) && policy.is_excepted(holder);
        both_lifted
            && (policy.names_secret(destination) || holder == destination || is_lifted_together())
    }

    /// Judges `text` as if it were added to the draft's file.
    fn added_secret(&self, draft: &Draft, text: &str) -> Option<Block> {
        let any = first_new(&self.detector, draft, text).filter(|_| !self.is_secret_file(draft))?;
        let destination = self.real(&draft.path);
        let of_other_files = self
            .secrets
            .detector_for_lifted(|holder| self.may_share(holder, &destination));
        let (finding, next) = match first_new(&of_other_files, draft, text) {
            Some(known) => (known, INSTEAD_OF_KNOWN_VALUE),
            None if self.is_excepted(draft) => return None,
            None => (any, INSTEAD),
        };
        let line = match draft.extent {
            Extent::Whole => {
                format!(
                    ", line {}",
                    memchr::memchr_iter(b'\n', &text.as_bytes()[..finding.span.start]).count() + 1
                )
            }
            _ => String::new(),
        };
        let reason = format!(
            "it would write {} to {}{line}",
            finding.what,
            self.context.display(&draft.path)
        );
        Some(Block {
            rule: finding.rule.into(),
            reason,
            next: next.into(),
        })
    }

    /// A secret in a command or an argument, unless it is only there on its way into a file that may have it.
    fn sent_secret(
        &self,
        sent: &[(&str, &str)],
        drafts: &[Draft],
        effects: &[Effect],
        is_shell: bool,
    ) -> Option<Block> {
        let detector = &self.detector;
        let in_field = |(name, text): &(&str, &str)| {
            let found = detector
                .find_under(name, text)
                .into_iter()
                .filter(Finding::counts);
            found
                .map(|finding| (finding.identity(text.as_bytes()), finding))
                .collect::<Vec<_>>()
        };
        let found: Vec<_> = sent.iter().flat_map(in_field).collect();
        found.first()?;
        let only_edits = effects
            .iter()
            .all(|effect| !matches!(effect, Effect::Run(command) if !command.is_one_of(EDITORS)));
        let is_edit_in_place =
            is_shell && only_edits && drafts.iter().any(|draft| draft.extent == Extent::Unknown);
        if is_edit_in_place
            && drafts
                .iter()
                .all(|draft| self.is_secret_file(draft) || self.is_excepted(draft))
        {
            // Any part of the command may end up in any of the files.
            let mut unknown = drafts
                .iter()
                .filter(|draft| draft.extent == Extent::Unknown);
            return unknown.find_map(|draft| {
                sent.iter()
                    .find_map(|(_, text)| self.added_secret(draft, text))
            });
        }
        let mut excuses: HashMap<Vec<u8>, usize> = HashMap::new();
        // An MCP tool's path may be on another machine, so only a shell's files excuse anything.
        for draft in drafts.iter().filter(|_| is_shell) {
            // The drafts have been judged. An editor may also name a secret in order to take it out.
            let before = if only_edits {
                draft.before()
            } else {
                String::new()
            };
            let written = identities(detector, &draft.after).map(|identity| (identity, 1));
            let removed = identities(detector, &before).map(|identity| (identity, found.len()));
            for (identity, count) in written.chain(removed) {
                *excuses.entry(identity).or_default() += count;
            }
        }
        let mut excused = |identity| {
            excuses
                .get_mut(identity)
                .and_then(|left| left.checked_sub(1).map(|less| *left = less))
        };
        let (_, finding) = found
            .iter()
            .find(|(identity, _)| excused(identity).is_none())?;
        let reason = format!(
            "{} {}",
            if is_shell {
                "the command holds"
            } else {
                "it would send"
            },
            finding.what
        );
        let next =
            "Refer to it by a variable, as in \"$NAME\", or ask the person to do this step.".into();
        Some(Block {
            rule: finding.rule.into(),
            reason,
            next,
        })
    }

    /// `hookward allow` lets a call read a secret file. The same call must not then copy or send what it read.
    fn copied_secret(&self, drafts: &[Draft], effects: &[Effect]) -> Option<Block> {
        let sender = effects.iter().find_map(|effect| match effect {
            Effect::Run(command) if command.is_one_of(SENDERS) => command.program.as_str(),
            _ => None,
        });
        let read = effects.iter().filter_map(|effect| match effect {
            Effect::File(file)
                if matches!(
                    file.access,
                    Access::Read | Access::Search(_) | Access::Print
                ) =>
            {
                Some(file.path.stand_in())
            }
            _ => None,
        });
        let mut read: Vec<_> = read.collect();
        if sender.is_none() && drafts.iter().all(|draft| draft.extent != Extent::Unknown) {
            read.clear();
        }
        let copied = drafts
            .iter()
            .flat_map(|draft| draft.copied.iter().filter(|source| **source != draft.path));
        let mut paths = read
            .iter()
            .copied()
            .chain(copied.map(PathBuf::as_path))
            .peekable();
        paths.peek()?;
        let allowances = Allowances::of(&self.context.dirs, self.context.project.main_root());
        let is_allowed = |path: &&Path| {
            let real = self.real(path);
            allowances.covers(&real) && self.secrets.has_values_from(&real)
        };
        paths.filter(is_allowed).find_map(|source| {
            let (is_read, holder) = (read.contains(&source), self.real(source));
            let receives = |draft: &&Draft| {
                (draft.copied.iter().any(|copied| copied == source)
                    || (is_read && draft.extent == Extent::Unknown))
                    && !draft.path.starts_with("/dev")
                    && !self.is_secret_file(draft)
                    && !self.may_share(&holder, &self.real(&draft.path))
            };
            let place = match drafts.iter().find(receives) {
                Some(draft) => self.context.display(&draft.path),
                None => sender.filter(|_| is_read)?.to_owned(),
            };
            Some(Block {
                rule: known::RULE.into(),
                reason: format!(
                    "it could pass the values of {} on to {place}",
                    self.context.display(source)
                ),
                next: "The person allowed that file only. Read or edit it in a call of its own."
                    .into(),
            })
        })
    }
}
