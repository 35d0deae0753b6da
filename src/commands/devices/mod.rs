//! `gpusolve devices`: the CPU kernels and GPU adapters that this machine can hash with.

mod bench;
mod profile;

use console::Style;
use gpusolve_hasher::{Adapter, AdapterKind, Cpu, Gpu, GpuError, Kernel};
use serde_json::{Value, json};

use super::Answer;
use crate::hashing::speed;
use crate::help::{self, OUTPUT};
use crate::options::{CacheOptions, Format};
use crate::output;
use crate::render::Page;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gpusolve devices
  gpusolve devices --bench --format json")]
#[command(mut_args(help::hide(&["cache-dir", "no-cache"])))]
pub struct Args {
    /// Measure each of them on generated files in $TMPDIR: 530 MB, and 4.3 GB more if there is a
    /// hardware GPU
    #[arg(long)]
    bench: bool,

    // Every command takes these. The benchmark keeps its checkpoints with its files.
    #[command(flatten)]
    _cache: CacheOptions,

    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = OUTPUT)]
    format: Format,
}

/// What was found, each tested.
struct Devices {
    kernels: Vec<(Kernel, Result<Cpu, String>)>,
    adapters: Vec<(Adapter, Result<Gpu, GpuError>)>,
    /// Why there is no hardware adapter, if there is none.
    no_hardware: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<Answer> {
    let devices = Devices::find();
    if args.format == Format::Text {
        devices.text().print()?;
    }
    let results = args.bench.then(|| bench::run(&devices)).transpose()?;
    match (args.format, results) {
        (Format::Text, None) => {}
        (Format::Text, Some(results)) => output::print(&results.text())?,
        (Format::Json, results) => output::print_json(devices.json(results))?,
    }
    Ok(Answer::Yes)
}

impl Devices {
    fn find() -> Self {
        let test = |kernel| (kernel, Cpu::only(kernel).map_err(|error| error.to_string()));
        let (adapters, no_hardware) = match Adapter::all() {
            Ok(all) if all.iter().any(|it| it.kind != AdapterKind::Software) => (all, None),
            Ok(software) => (software, Some(Adapter::why_no_hardware().into())),
            Err(GpuError::NoAdapter(reason)) => (Vec::new(), Some(reason.into())),
            Err(error) => (Vec::new(), Some(error.to_string())),
        };
        let opened: Vec<_> = adapters.iter().map(Gpu::open).collect();
        Self {
            kernels: Kernel::ALL.map(test).into(),
            adapters: adapters.into_iter().zip(opened).collect(),
            no_hardware,
        }
    }

    fn text(&self) -> Page {
        let mut page = Page::new();
        page.heading("CPU kernels", Style::new());
        let chosen = Cpu::detect();
        for (kernel, cpu) in &self.kernels {
            let used = (1..=chosen.lanes()).any(|streams| chosen.kernel_for(streams) == *kernel);
            let state = match cpu {
                Ok(cpu) => {
                    let role = if used { "in use" } else { "another is as fast" };
                    format!("works, at {} a core; {role}", speed(cpu.rate(cpu.lanes())))
                }
                Err(error) => error.clone(),
            };
            let lanes = output::count(kernel.lanes(), "lane");
            page.line(2, &format!("{kernel:<10}{lanes:<10}{state}"));
        }
        page.heading("GPU adapters", Style::new());
        for (adapter, gpu) in &self.adapters {
            let state = match gpu {
                Ok(_) if adapter.kind == AdapterKind::Software => {
                    "works; only --backend gpu uses it".into()
                }
                Ok(_) => "works".into(),
                Err(error) => error.to_string(),
            };
            page.line(2, &format!("{}, with {}", adapter.name, adapter.driver));
            page.line(4, &format!("{}: {state}", adapter.kind));
        }
        if let Some(why) = &self.no_hardware {
            page.line(2, &format!("No hardware adapter: {why}."));
        }
        page
    }

    fn json(&self, bench: Option<bench::Results>) -> Value {
        let kernels = self.kernels.iter().map(|(kernel, cpu)| {
            json!({
                "name": kernel.name(),
                "lanes": kernel.lanes(),
                "usable": cpu.is_ok(),
                "bytes_per_second": cpu.as_ref().ok().map(|cpu| cpu.rate(cpu.lanes())),
                "error": cpu.as_ref().err(),
            })
        });
        let adapters = self.adapters.iter().map(|(adapter, gpu)| {
            json!({
                "name": adapter.name,
                "kind": adapter.kind.to_string(),
                "driver": adapter.driver,
                "usable": gpu.is_ok(),
                "error": gpu.as_ref().err().map(GpuError::to_string),
            })
        });
        json!({
            "kernels": kernels.collect::<Value>(),
            "adapters": adapters.collect::<Value>(),
            "no_hardware": self.no_hardware,
            "bench": bench,
        })
    }
}
