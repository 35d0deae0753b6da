//! Phased updates: whether this machine is yet among those that take a new version.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use super::{AptVersion, Config};

/// When a machine takes a phased update.
#[derive(Clone, Debug, Default)]
pub enum Phasing {
    /// It takes them all at once.
    #[default]
    Always,
    /// It waits until they reach every machine.
    Never,
    /// As its machine ID decides for each update. A chroot takes them all at once.
    ByMachineId(MachineIdentity),
}

/// What decides whether one machine is among those that a phased update has reached.
#[derive(Clone, Debug)]
pub struct MachineIdentity {
    machine_id: String,
    /// The program that tells apt whether it runs in a chroot. It is asked only about the system
    /// that this process runs in.
    ischroot: Option<PathBuf>,
    /// That program's answer. It is not run until a phased update turns up.
    is_chroot: OnceLock<bool>,
}

impl Phasing {
    /// Follows apt's options, and otherwise `machine_id`. Without an ID, apt takes every update.
    pub fn new(config: &Config, machine_id: Option<&str>) -> Self {
        let set = |option| {
            let flag = |scope| config.flag(&format!("{scope}::{option}-Include-Phased-Updates"));
            flag("APT::Get").or(flag("Update-Manager")).unwrap_or(false)
        };
        let reproducible = std::env::var_os("SOURCE_DATE_EPOCH").is_some();
        let ischroot = config.get("Dir::Bin::ischroot");
        match machine_id.map(str::trim) {
            _ if set("Always") => Self::Always,
            _ if set("Never") => Self::Never,
            Some(id) if !id.is_empty() && !reproducible => Self::ByMachineId(MachineIdentity {
                machine_id: id.into(),
                ischroot: (config.is_of_machine())
                    .then(|| ischroot.unwrap_or("/usr/bin/ischroot").into()),
                is_chroot: OnceLock::new(),
            }),
            _ => Self::Always,
        }
    }

    /// Whether the machine must wait for a source version that has reached `percentage` of all.
    pub(super) fn defers(
        &self,
        apt: &AptVersion,
        (source, version): (&str, &str),
        percentage: u8,
    ) -> bool {
        match self {
            Self::Always => false,
            Self::Never => percentage < 100,
            Self::ByMachineId(machine) => {
                let seed = format!("{source}-{version}-{}", machine.machine_id);
                let waits = match apt.phases_up_to_99() {
                    true => random_below(seed.as_bytes(), 100) >= percentage.into(),
                    false => random_below(seed.as_bytes(), 101) > percentage.into(),
                };
                waits && !machine.is_chroot()
            }
        }
    }
}

impl MachineIdentity {
    fn is_chroot(&self) -> bool {
        let ask = |program| {
            let mut command = Command::new(program);
            command
                .arg("-t")
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            command.status().is_ok_and(|status| status.success())
        };
        *self
            .is_chroot
            .get_or_init(|| self.ischroot.as_ref().is_some_and(ask))
    }
}

/// The pseudo-random number below `count` that apt compares with an update's percentage. It must
/// equal apt's own, so this is C++'s `minstd_rand`, seeded through `seed_seq`, and scaled as
/// libstdc++'s `uniform_int_distribution` scales it.
fn random_below(seed: &[u8], count: u64) -> u64 {
    const MODULUS: u64 = (1 << 31) - 1;
    let scale = (MODULUS - 2) / count;
    let mut state = (u64::from(seed_sequence(seed)[3]) % MODULUS).max(1);
    loop {
        state = state * 48271 % MODULUS;
        if state - 1 < count * scale {
            return (state - 1) / scale;
        }
    }
}

/// `seed_seq::generate` of the C++ standard, for four words.
fn seed_sequence(seed: &[u8]) -> [u32; 4] {
    let mut words = [0x8b8b_8b8b_u32; 4];
    let rounds = (seed.len() + 1).max(4);
    let mix = |word: u32| word ^ (word >> 27);
    for k in 0..rounds + 4 {
        let [own, p, q, previous] = [0, 1, 2, 3].map(|step| (k + step) % 4);
        if k < rounds {
            let first = mix(words[own] ^ words[p] ^ words[previous]).wrapping_mul(1_664_525);
            let input = match k.checked_sub(1) {
                None => seed.len(),
                Some(at) => own + seed.get(at).map_or(0, |&byte| byte.into()),
            };
            words[own] = first.wrapping_add(input as u32);
            words[p] = words[p].wrapping_add(first);
            words[q] = words[q].wrapping_add(words[own]);
        } else {
            let sum = words[own]
                .wrapping_add(words[p])
                .wrapping_add(words[previous]);
            let first = mix(sum).wrapping_mul(1_566_083_941);
            words[own] = first.wrapping_sub(own as u32);
            words[p] ^= first;
            words[q] ^= words[own];
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_numbers_equal_those_of_libstdcxx() {
        for (seed, expected) in [
            ("a-1-0", 64),
            ("mesa-22.2.5-0ubuntu0.1-0123456789abcdef", 38),
            ("systemd-249.11-0ubuntu3.6-fedcba9876543210", 13),
            ("nccl-2.25.1-1-ffff", 28),
        ] {
            assert_eq!(random_below(seed.as_bytes(), 101), expected, "{seed}");
        }
    }
}
