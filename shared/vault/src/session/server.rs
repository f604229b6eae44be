//! The guard's five verbs.

use std::collections::BTreeSet;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_core::journal::Journal;
use hookward_core::policy::context::Context;
use hookward_support::text::printable;
use hookward_sys::clock;
use hookward_sys::terminal::{Terminal, is_readable};
use rustix::process::{Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::admission::{Admission, ApprovalRequest};
use super::call::{Running, has_left, hear, run_for};
use super::caller::Caller;
use super::job::{Job, without_secrets};
use super::locked;
use super::protocol::{self, Refusal, Reply, Request, Run, Status};
use super::socket::{Address, LastSession};
use super::state::{Holdings, Loaded};
use crate::{Vault, record_in};

const TICK: Duration = Duration::from_millis(50);
const MAX_CALLERS: usize = 256;

pub struct Settings {
    pub lasts: Duration,
    /// No renewal goes past this much from the start.
    pub at_most: Duration,
    pub timeout: Duration,
    /// With the secrets that it is for, or `None` for all.
    pub pre_admit: Option<Option<BTreeSet<String>>>,
}

struct Guard<'a> {
    journal: Journal<'a>,
    project: &'a Path,
    admission: Admission<'a>,
    holdings: Mutex<Holdings>,
    address: &'a Address,
    /// In milliseconds since 1970: unlike a timer, the clock goes on while a laptop sleeps.
    started: u64,
    expires: AtomicU64,
    cap: u64,
    requests: AtomicU64,
    running: Running,
    ended: OnceLock<&'static str>,
}

impl Guard<'_> {
    fn record(&self, action: &str, message: &str) -> Result<()> {
        record_in(&self.journal, self.project, action, message)
    }

    fn tell(&self, text: &str) {
        let _ = self.admission.terminal.say(&printable(text));
    }

    fn loaded(&self) -> Arc<Loaded> {
        locked(&self.holdings).current(|news| self.tell(&news))
    }

    fn is_over(&self) -> bool {
        self.ended.get().is_some() || clock::now_millis() >= self.expires.load(Relaxed)
    }

    fn answer(&self, socket: &UnixStream) {
        let reply = hear(socket)
            .and_then(|(caller, request, streams)| self.obey(socket, &caller, request, streams))
            .unwrap_or_else(|refusal| {
                let message = printable(&without_secrets(&refusal.message, &self.loaded().known));
                if refusal.error == "caller_refused" {
                    let _ = self.record("refuse", &format!("A caller was refused: {message}."));
                }
                Reply::Refused(Refusal { message, ..refusal })
            });
        let _ = protocol::send(socket, &reply, &[]);
    }

    fn obey(
        &self,
        socket: &UnixStream,
        caller: &Caller,
        request: Request,
        streams: Vec<OwnedFd>,
    ) -> Result<Reply, Refusal> {
        self.requests.fetch_add(1, Relaxed);
        match request {
            Request::Status => Ok(self.status()),
            Request::Lock => {
                self.end("locked");
                Ok(Reply::Locked)
            }
            Request::List => {
                self.admit(
                    socket,
                    &ApprovalRequest {
                        caller,
                        job: None,
                        what: "list the secrets' names",
                    },
                )?;
                self.record("list", "The names were listed for a caller of the guard.")?;
                Ok(Reply::Names {
                    names: self.loaded().values.0.keys().cloned().collect(),
                })
            }
            Request::Renew { seconds: 0 } => Err(Refusal::new(
                "invalid_minutes",
                "a renewal is for some time",
            )),
            Request::Renew { seconds } => {
                let until = clock::now_millis()
                    .saturating_add(seconds.saturating_mul(1000))
                    .min(self.cap);
                let minutes = until.saturating_sub(clock::now_millis()).div_ceil(60_000);
                self.admit(
                    socket,
                    &ApprovalRequest {
                        caller,
                        job: None,
                        what: &format!("keep the vault unlocked for {minutes} more minutes"),
                    },
                )?;
                self.record(
                    "renew",
                    &format!("The guard was renewed for {minutes} minutes."),
                )?;
                self.expires.fetch_max(until, Relaxed);
                Ok(self.status())
            }
            Request::Run(run) => self.run(socket, caller, run, streams),
        }
    }

    fn admit(&self, socket: &UnixStream, wish: &ApprovalRequest) -> Result<&'static str, Refusal> {
        let expired = || {
            Refusal::new(
                "session_expired",
                "the guard's time is over; ask the person to run `hookward vault unlock`",
            )
        };
        let is_wanted = || {
            protocol::send_heartbeat(socket);
            !self.is_over() && !has_left(socket)
        };
        let outcome = match self.admission.granted(wish) {
            _ if self.is_over() => return Err(expired()),
            Some(how) => Ok(how),
            None => protocol::send_with_heartbeat(socket, &Reply::Waiting)
                .and_then(|()| self.admission.ask(wish, &self.loaded().known, &is_wanted))?,
        };
        match (outcome, wish.job) {
            _ if self.is_over() => Err(expired()),
            (Ok(how), _) => Ok(how),
            (Err(how), job) => {
                let other =
                    || self.record("refuse", &format!("A request to {} was {how}.", wish.what));
                job.map_or_else(other, |job| {
                    job.record(&self.journal, &self.loaded().known, false, how)
                })?;
                Err(Refusal::new("admission_denied", format!("it was {how}")))
            }
        }
    }

    fn run(
        &self,
        socket: &UnixStream,
        caller: &Caller,
        run: Run,
        streams: Vec<OwnedFd>,
    ) -> Result<Reply, Refusal> {
        let job = Job::new(run.clone())?;
        job.pick(&self.loaded().values)?;
        let how = self.admit(
            socket,
            &ApprovalRequest {
                caller,
                job: Some(&job),
                what: "run",
            },
        )?;
        if Job::new(run)? != job {
            return Err(Refusal::new(
                "changed",
                "the program changed while the person was asked",
            ));
        }
        // A caller that gave up on a stopped guard has already reported that nothing ran.
        if has_left(socket) {
            return Err(Refusal::new("withdrawn", "the caller has left"));
        }
        let loaded = self.loaded();
        let values = job.pick(&loaded.values)?;
        job.record(&self.journal, &loaded.known, true, how)?;
        drop(loaded);
        run_for(socket, &job, &values, streams, &self.running)
    }

    fn status(&self) -> Reply {
        let loaded = self.loaded();
        let (pre_admit, grants) = self.admission.describe(&loaded.known);
        Reply::Status(Status {
            pid: std::process::id(),
            started: self.started / 1000,
            expires: self.expires.load(Relaxed) / 1000,
            renewable_until: self.cap / 1000,
            secrets: loaded.values.0.len(),
            requests: self.requests.load(Relaxed),
            running: locked(&self.running).len(),
            grants: grants
                .iter()
                .map(|grant| without_secrets(grant, &loaded.known))
                .collect(),
            pre_admit,
        })
    }

    /// The keys go at once.
    fn end(&self, cause: &'static str) {
        if self.ended.set(cause).is_ok() {
            *locked(&self.holdings) = Holdings::default();
            let session = LastSession {
                started: self.started / 1000,
                ended: Some(clock::now()),
                requests: self.requests.load(Relaxed),
                cause: cause.into(),
            };
            let noted = self
                .address
                .remove()
                .map_err(Into::into)
                .and(self.address.remember(&session));
            if let Err(error) =
                noted.and(self.record("lock", &format!("The guard ended: {cause}.")))
            {
                self.tell(&format!("{error:#}"));
            }
        }
    }

    fn remind(&self, reminded: &mut u64) {
        let minutes = self
            .expires
            .load(Relaxed)
            .saturating_sub(clock::now_millis())
            .div_ceil(60_000);
        if std::mem::replace(reminded, minutes) == minutes + 1
            && (minutes == 2 || minutes.is_multiple_of(5) && minutes > 0)
        {
            self.tell(&format!(
                "The vault is unlocked for {minutes} more minutes. `hookward vault renew` extends that."
            ));
        }
    }

    fn stop_programs(&self) {
        for signal in [Signal::TERM, Signal::KILL] {
            let started = Instant::now();
            for pid in locked(&self.running).iter() {
                let _ = kill_process_group(*pid, signal);
            }
            while !locked(&self.running).is_empty() && started.elapsed() < Duration::from_secs(2) {
                thread::sleep(TICK);
            }
        }
        // What is left waits for a caller who does not read.
        locked(&self.running).clear();
    }
}

/// Until it is locked, expires or is interrupted; says which. `claim` is the address's.
pub fn serve(
    context: &Context,
    terminal: &Terminal,
    vaults: Vec<Vault>,
    claim: std::fs::File,
    settings: Settings,
) -> Result<&'static str> {
    let (address, started) = (
        Address::of(&context.dirs, &vaults[0].path),
        clock::now_millis(),
    );
    let [lasts, at_most] = [settings.lasts, settings.at_most.max(settings.lasts)]
        .map(|time| started + time.as_millis() as u64);
    let announcement = if settings.pre_admit.is_some() {
        " The first caller within 15 minutes gets in unasked."
    } else {
        ""
    };
    let guard = Guard {
        admission: Admission::new(terminal, settings.timeout, settings.pre_admit),
        holdings: Mutex::new(Holdings::new(vaults)),
        expires: lasts.into(),
        cap: at_most,
        requests: AtomicU64::default(),
        running: Mutex::default(),
        ended: OnceLock::new(),
        address: &address,
        journal: context.journal(),
        project: context.project.main_root(),
        started,
    };
    let interrupted = Arc::default();
    [SIGINT, SIGTERM, SIGHUP].iter().try_for_each(|signal| {
        signal_hook::flag::register(*signal, Arc::clone(&interrupted)).map(drop)
    })?;
    guard.record(
        "unlock",
        &format!(
            "The vault was unlocked for {} s.{announcement}",
            settings.lasts.as_secs()
        ),
    )?;
    address.remember(&LastSession {
        started: started / 1000,
        cause: "crashed".into(),
        ..LastSession::default()
    })?;
    let listener = address.listen()?;
    let minutes = settings.lasts.as_secs().div_ceil(60);
    guard.tell(&format!(
        "Unlocked for {minutes} min. Requests show here, and Ctrl-C locks.{announcement}"
    ));
    thread::scope(|scope| {
        let (mut callers, mut reminded) = (Vec::<thread::ScopedJoinHandle<()>>::new(), minutes);
        while !guard.is_over() && !interrupted.load(Relaxed) {
            guard.remind(&mut reminded);
            let Some(Ok((socket, _))) = is_readable(&listener, TICK)
                .unwrap_or(false)
                .then(|| listener.accept())
            else {
                continue;
            };
            callers.retain(|caller| !caller.is_finished());
            if callers.len() < MAX_CALLERS {
                let guard = &guard;
                callers.push(scope.spawn(move || guard.answer(&socket)));
            } else {
                let _ = protocol::send(
                    &socket,
                    &Reply::Refused(Refusal::new("busy", "the guard has too many callers")),
                    &[],
                );
            }
        }
        guard.end(if interrupted.load(Relaxed) {
            "interrupted"
        } else {
            "expired"
        });
        drop((listener, claim));
        if guard.ended.get() == Some(&"expired") && !locked(&guard.running).is_empty() {
            guard.tell("The time is over. Waiting for the running programs; Ctrl-C ends them.");
            while !locked(&guard.running).is_empty() && !interrupted.load(Relaxed) {
                thread::sleep(TICK);
            }
        }
        guard.stop_programs();
    });
    Ok(guard.ended.get().copied().unwrap_or("expired"))
}
