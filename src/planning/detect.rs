//! `--detect`: fills in the GPU options from the machine, and says what it found.

use gpusolve_archive::apt::System;
use gpusolve_host::apt::join;
use gpusolve_host::detect::{Detected, Environment, Reason, detect};
use gpusolve_solver::{Card, Facts, GpuOptions};

use super::system::SystemOptions;
use crate::output;

/// Fills in the options that the user did not give. If the user named a card, no detected card of
/// the same vendor is added. `arguments` turns what was found into options, for the message.
pub(super) fn fill(
    options: &mut GpuOptions,
    system: &SystemOptions,
    arguments: fn(&GpuOptions) -> Vec<String>,
) {
    // A fault in the facts or the status is reported when the whole system is read.
    let facts = system.facts().unwrap_or_else(|_| Facts::built_in());
    let installed = system
        .inputs()
        .load_installed()
        .unwrap_or_else(|_| System::new("all", &[]));
    let Detected {
        options: found,
        passed_over,
        environment,
    } = detect(system.folder(), &installed, &facts);
    announce(&found, &arguments(&found), environment);
    for gpu in passed_over {
        let reason = match gpu.reason {
            Reason::OtherVendor => "neither CUDA nor ROCm runs on it",
            Reason::BeforeKepler => {
                "it is older than Kepler; to plan for it, give its id with --gpu"
            }
            Reason::NoTarget => {
                "it is not known to run ROCm; if it does, give its target with --gfx"
            }
            Reason::BuiltIn => "it is the processor's built-in graphics",
            Reason::PassedThrough => "it is set aside for a virtual machine",
        };
        output::remark(format_args!("passed over {}: {reason}", gpu.name));
    }
    let is_amd = |card: &Card| card.gfx.is_some();
    let has_amd = !options.gfx.is_empty() || options.cards.iter().any(is_amd);
    let has_nvidia = !options.capabilities.is_empty() || !options.cards.iter().all(is_amd);
    let (amd, nvidia): (Vec<_>, Vec<_>) = found.cards.into_iter().partition(is_amd);
    if !has_nvidia {
        options.cards.extend(nvidia);
        options.capabilities = found.capabilities;
    }
    if !has_amd {
        options.cards.extend(amd);
        options.gfx = found.gfx;
    }
    if options.driver.is_none() {
        (options.driver, options.loaded_driver) = (found.driver, found.loaded_driver);
    }
    options.nvswitch |= found.nvswitch;
    options.secure_boot |= found.secure_boot;
}

fn announce(found: &GpuOptions, words: &[String], environment: Environment) {
    let mut parts = Vec::from_iter((!words.is_empty()).then(|| join(words)));
    parts.extend(
        found
            .loaded_driver
            .map(|version| format!("the loaded module {version}")),
    );
    let owner = match environment {
        _ if found.driver.is_none() => "",
        Environment::Host => "",
        Environment::Container => "; in a container, the driver is the host's",
        Environment::Wsl => "; under WSL, the driver is that of Windows",
    };
    match parts.is_empty() {
        true => output::notice("detected no NVIDIA or AMD GPU, and no driver; --gpu names a card"),
        false => output::remark(format_args!("detected {}{owner}", parts.join(", and "))),
    }
}
