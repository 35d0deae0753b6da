//! The system that is installed on: where its files are, and how its apt and dpkg are run.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gpusolve_archive::apt::{Base, Config, Inputs, System};
use gpusolve_archive::{Document, Error, Result};
use gpusolve_mirror::Lock;
use gpusolve_solver::Request;

/// This machine, or a system in a folder, whose own programs then run in a chroot.
pub struct Machine {
    root: Option<PathBuf>,
    config: Config,
    console: Console,
}

/// How apt and dpkg talk to the user.
#[derive(Clone, Copy)]
pub struct Console {
    /// Whether somebody can answer their questions.
    pub is_interactive: bool,
    /// Whether standard output is reserved for a result, so that their output goes to standard error.
    pub reserves_stdout: bool,
}

impl Machine {
    /// The system under `root`, or else the one that apt's configuration describes.
    pub fn open(root: Option<&Path>, console: Console) -> Result<Self> {
        let root = root
            .map(|it| it.canonicalize().map_err(Error::at(it)))
            .transpose()?;
        let config = match &root {
            Some(root) => Config::load(root, None)?,
            None => Config::of_machine()?,
        };
        Ok(Self {
            root,
            config,
            console,
        })
    }

    /// The value of [`Inputs::base`] that reads this system.
    pub fn base(&self) -> Base {
        self.root.clone().map_or(Base::Machine, Base::Root)
    }

    /// Reads the system with the lock at `path` as its only source, and with no pins. Returns it
    /// with the request that installs the lock. The lock's foreign architectures are added to
    /// `inputs`.
    pub fn with_lock(
        &self,
        lock: &Lock,
        path: &Path,
        inputs: &mut Inputs,
    ) -> Result<(System, Request)> {
        let own = inputs.load_installed()?;
        let locked = lock.solutions().iter().filter(|it| it.arch == own.native());
        let new = locked
            .flat_map(|it| &it.foreign)
            .filter(|it| own.own_arch(it).is_none());
        inputs.foreign_arches.extend(new.cloned());
        let mut all = inputs.clone();
        all.foreign_arches.extend_from_slice(own.architectures());
        let mut system = all.load_installed()?;
        let marks = self.config.path("Dir::State::extended_states");
        if marks.exists() {
            system.set_marks(&Document::open(&marks)?)?;
        }
        let kernel = std::fs::read_to_string(self.path("proc/sys/kernel/osrelease"));
        system.running_kernel = kernel.ok().map(|it| it.trim().into());
        let request = lock.offer(path, &mut system)?;
        Ok((system, request))
    }

    pub(super) fn path(&self, from_root: &str) -> PathBuf {
        self.config.path("Dir").join(from_root)
    }

    pub(super) fn status_file(&self) -> PathBuf {
        self.config.status_file()
    }

    /// The folder of apt's own state.
    pub(super) fn state(&self) -> PathBuf {
        self.config.path("Dir::State")
    }

    /// The folder that files are downloaded to, which lasts until an install succeeds.
    pub(super) fn downloads(&self) -> PathBuf {
        let cache = self.config.get("Dir::Cache").unwrap_or("var/cache/apt");
        let folder = match Path::new(cache).is_absolute() {
            true => self.config.under_root(cache.as_ref()),
            false => self.path(cache),
        };
        folder.join("gpusolve")
    }

    /// A path as the system's own programs see it.
    pub(super) fn inside(&self, path: &Path) -> String {
        let inside = self
            .root
            .as_ref()
            .and_then(|root| path.strip_prefix(root).ok());
        let path = match inside {
            Some(inside) => Path::new("/").join(inside),
            None => std::path::absolute(path).unwrap_or(path.into()),
        };
        path.display().to_string()
    }

    pub(super) fn is_interactive(&self) -> bool {
        self.console.is_interactive
    }

    /// A command that runs one of the system's own programs, in a chroot if need be.
    pub(super) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(if self.root.is_some() {
            "chroot"
        } else {
            program
        });
        if let Some(root) = &self.root {
            command
                .arg(root)
                .arg(program)
                .env_remove("APT_CONFIG")
                .env_remove("TMPDIR");
        }
        if !self.console.is_interactive {
            command.stdin(Stdio::null());
            if std::env::var_os("DEBIAN_FRONTEND").is_none() {
                command.env("DEBIAN_FRONTEND", "noninteractive");
            }
        }
        if self.console.reserves_stdout {
            command.stdout(io::stderr());
        }
        command
    }

    /// dpkg, as apt runs it.
    pub(super) fn dpkg(&self) -> Command {
        let mut command = self.command(self.config.get("Dir::Bin::dpkg").unwrap_or("dpkg"));
        command
            .args(self.config.list("DPkg::Options"))
            .args(self.dpkg_options());
        command.env(
            "PATH",
            self.config
                .get("DPkg::Path")
                .unwrap_or("/usr/sbin:/usr/bin:/sbin:/bin"),
        );
        command
    }

    /// The options with which dpkg keeps an edited configuration file, if there is nobody to ask.
    pub(super) fn dpkg_options(&self) -> &'static [&'static str] {
        match self.console.is_interactive {
            true => &[],
            false => &["--force-confdef", "--force-confold"],
        }
    }
}

/// Runs `command`, and says whether it succeeded.
pub(super) fn succeeds(command: &mut Command) -> Result<bool> {
    let status = command.status();
    Ok(status
        .map_err(Error::at(command.get_program().as_ref()))?
        .success())
}
