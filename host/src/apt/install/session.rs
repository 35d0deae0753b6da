//! One run of an install, from taking the locks to comparing the result with the plan.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use gpusolve_archive::Error as FileError;
use gpusolve_hasher::Hasher;
use gpusolve_mirror::{Downloader, Failure};
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::{Errno, FdFlags, fcntl_setfd};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::machine::succeeds;
use super::state::{Records, Status, differences};
use super::{Difference, Error, Job, Journal, Machine, Supply, files, space};
use crate::apt::shell::join;
use crate::apt::transaction::NO_SOURCES;

/// An install in progress. Only one session can be open on a machine at a time.
pub struct Session<'a> {
    machine: &'a Machine,
    lock_timeout: Duration,
    on_wait: &'a dyn Fn(Waiting),
    /// apt's state folder, with a lock on it. apt inherits the descriptor, so if this process is
    /// killed, the next session still waits for that apt.
    own_lock: File,
    /// dpkg's status from before the machine was read for the plan.
    before: Status,
}

/// What a session waits for.
pub enum Waiting<'a> {
    /// Another session, or the apt that it has left running.
    Session,
    /// The program that holds this lock of dpkg's.
    Lock(&'a Path),
}

/// What became of a job.
pub struct Outcome {
    /// Whether anything is different from before.
    pub changed: bool,
    /// Whether all of it was done.
    pub is_complete: bool,
    /// The packages that are not as planned.
    pub differences: Vec<Difference>,
    /// Whether a reboot must follow.
    pub needs_reboot: bool,
}

impl<'a> Session<'a> {
    /// Waits for other sessions, and up to `lock_timeout` for dpkg's locks; `on_wait` is told of
    /// each wait. Read the machine only after this returns.
    pub fn begin(
        machine: &'a Machine,
        lock_timeout: Duration,
        on_wait: &'a dyn Fn(Waiting),
    ) -> Result<Self, Error> {
        let state = machine.state();
        let own_lock = File::open(&state).map_err(FileError::at(&state))?;
        if let Err(TryLockError::WouldBlock) = own_lock.try_lock() {
            on_wait(Waiting::Session);
            own_lock.lock().map_err(FileError::at(&state))?;
        }
        let before = Status(Vec::new());
        let mut session = Self {
            machine,
            lock_timeout,
            on_wait,
            own_lock,
            before,
        };
        session.wait_for_dpkg()?;
        // An interrupted dpkg leaves its last changes in a journal, without which its status is
        // wrong. It applies them whenever it opens its database for writing.
        let journal = machine.status_file().with_file_name("updates").read_dir();
        if journal.is_ok_and(|mut entries| entries.next().is_some()) {
            succeeds(machine.dpkg().arg("--set-selections").stdin(Stdio::null()))?;
        }
        session.before = Status::read(&machine.status_file())?;
        Ok(session)
    }

    /// Returns once nobody holds dpkg's locks. apt takes them itself, so they are not kept.
    fn wait_for_dpkg(&self) -> Result<(), Error> {
        let start = Instant::now();
        for name in ["lock-frontend", "lock"] {
            let path = self.machine.status_file().with_file_name(name);
            let file = match File::options().append(true).create(true).open(&path) {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    return Err(Error::NotRoot(path));
                }
                file => file.map_err(FileError::at(&path))?,
            };
            let is_held = || {
                let attempt = fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive);
                matches!(attempt, Err(Errno::AGAIN | Errno::ACCESS))
            };
            if is_held() {
                (self.on_wait)(Waiting::Lock(&path));
            }
            while is_held() {
                if start.elapsed() >= self.lock_timeout {
                    return Err(Error::Busy(path));
                }
                std::thread::sleep(Duration::from_millis(100));
            }
        }
        Ok(())
    }

    /// Checks the free space, and gets the job's files. It returns a failure for each that is wrong
    /// or cannot be had, and the job must then not be [run](Self::run).
    pub fn download(
        &self,
        job: &Job,
        supply: &Supply,
        downloader: &Downloader,
        hasher: &Hasher,
    ) -> Result<Vec<Failure>, Error> {
        files::download(self.machine, job, supply, downloader, hasher)
    }

    /// Has apt make the job's changes from the downloaded files, and sets the marks.
    ///
    /// From here on the process ignores SIGINT, SIGTERM and SIGHUP. An interrupt from the terminal
    /// still stops apt, and the outcome then says what state that left.
    pub fn run(self, job: &Job) -> Result<Outcome, Error> {
        let (machine, folder) = (self.machine, self.machine.downloads());
        let files = Vec::from_iter(
            job.plan
                .install
                .iter()
                .map(|it| folder.join(files::file_name(it))),
        );
        space::check_files(machine, job.plan, &files)?;
        self.wait_for_dpkg()?;
        if Status::read(&machine.status_file())? != self.before {
            return Err(Error::Changed);
        }
        let mut planned = BTreeMap::from_iter(
            (self.before.records(job.native)?.into_iter()).map(|(label, it)| (label, it.version)),
        );
        planned.retain(|label, _| !job.transaction.remove.contains(label));
        planned.extend(
            job.plan
                .install
                .iter()
                .map(|it| (it.label.clone(), it.build.version.to_string())),
        );

        job.journal.write(machine)?;
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // This fails only for a signal that cannot be caught.
            let _ = signal_hook::flag::register(signal, Default::default());
        }
        let is_done = match job.transaction.changes_packages() {
            true => self.apt(job, files.iter().map(|it| machine.inside(it)))?,
            false => succeeds(machine.dpkg().args(["--configure", "--pending"]))?,
        };
        let after = Status::read(&machine.status_file())?;
        let records = after.records(job.native)?;
        let is_marked = self.mark(job, &records)?;
        let differences = differences(&records, &planned);
        let is_complete = is_done && is_marked && differences.is_empty();
        if is_complete {
            // Downloads that cannot be deleted only take space, so that is no failure.
            let _ = fs::remove_dir_all(&folder);
            Journal::delete(machine)?;
        }
        let changed = is_complete || after != self.before;
        let is_asked = machine.path("run/reboot-required").exists();
        Ok(Outcome {
            needs_reboot: changed && (is_asked || job.journal.needs_reboot),
            changed,
            is_complete,
            differences,
        })
    }

    fn apt(&self, job: &Job, files: impl Iterator<Item = String>) -> Result<bool, Error> {
        let (machine, folder) = (self.machine, self.machine.downloads());
        // apt compares dpkg's status with this copy, and stops if it has changed since the plan.
        let copy = folder.join("status");
        fs::write(&copy, &self.before.0).map_err(FileError::at(&copy))?;
        let statuses = [machine.status_file(), copy].map(|it| machine.inside(&it));
        let options = [
            // apt holds dpkg's lock by then, so nothing can come between this check and the changes.
            format!("DPkg::Pre-Invoke::=cmp {}", join(statuses)),
            format!(
                "DPkg::Lock::Timeout={}",
                self.lock_timeout.as_secs().min(i32::MAX as u64)
            ),
            // In its usual cache, apt would use any old file with the right name and size.
            format!("Dir::Cache::archives={}", machine.inside(&folder)),
            format!("Dpkg::Progress-Fancy={}", machine.is_interactive()),
            "APT::Sandbox::User=root".into(),
            "APT::Get::Simulate=false".into(),
            "APT::Get::Download-Only=false".into(),
            "APT::Get::HideAutoRemove=true".into(),
            // Otherwise, on a terminal, apt prints "Note, selecting" for every file that it is given.
            "quiet=1".into(),
        ];
        let dpkg = machine
            .dpkg_options()
            .iter()
            .map(|it| format!("DPkg::Options::={it}"));
        let mut command = machine.command("apt-get");
        command.args(job.transaction.arguments()).args(NO_SOURCES);
        command.args(
            options
                .into_iter()
                .chain(dpkg)
                .flat_map(|it| ["-o".into(), it]),
        );
        command.args(files).args(job.transaction.removals());
        // apt closes the descriptor for dpkg, so no daemon that a package starts can keep the lock.
        let inherit =
            |flags| fcntl_setfd(&self.own_lock, flags).map_err(FileError::at(&machine.state()));
        inherit(FdFlags::empty())?;
        let is_done = succeeds(&mut command);
        inherit(FdFlags::CLOEXEC)?;
        Ok(is_done?)
    }

    /// Sets the marks of the packages that are there, even after a failure.
    fn mark(&self, job: &Job, records: &Records) -> Result<bool, Error> {
        let mut is_done = true;
        for (mark, labels) in job.journal.marks.commands() {
            let labels = Vec::from_iter(labels.iter().filter(|it| records.contains_key(*it)));
            let mut command = self.machine.command("apt-mark");
            command
                .args(NO_SOURCES)
                .arg(mark)
                .args(&labels)
                .stdout(Stdio::null());
            is_done &= labels.is_empty() || succeeds(&mut command)?;
        }
        Ok(is_done)
    }
}
