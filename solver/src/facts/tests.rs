//! Real names and versions get the right part, or none.

use gpusolve_archive::{Build, Document};

use super::{Facts, Part, Stack};

fn series(facts: &Facts, package: &str) -> String {
    let mut words = package.splitn(3, ' ');
    let (name, version) = (words.next().unwrap(), words.next().unwrap());
    let source = words
        .next()
        .map(|field| format!("{field}\n"))
        .unwrap_or_default();
    let stanza = format!("Package: {name}\nVersion: {version}\nArchitecture: amd64\n{source}");
    let document = Document::from_bytes("f", stanza).unwrap();
    let build = Build::parse(document.stanzas().next().unwrap()).unwrap();
    let part = facts.parts(build.name)(&build);
    match (part, part.stack()) {
        (Part::None, _) => String::new(),
        (Part::Prebuilt(..) | Part::PrebuiltMeta(..) | Part::Dcgm(_), _) | (_, None) => {
            format!("{part:?}")
        }
        (_, Some(Stack::Cuda(series))) => format!("CUDA {series}"),
        (_, Some(Stack::Driver(version))) => format!("driver {version}"),
        (_, Some(Stack::Jetson(release))) => format!("L4T {release}"),
        (_, Some(Stack::Container(release))) => format!("container {release}"),
        (_, Some(Stack::Amdgpu(release))) => format!("amdgpu {release}"),
        (_, Some(Stack::Rocm(release))) if release.vendor => format!("ROCm {}", release.series),
        (_, Some(Stack::Rocm(release))) => format!("the distribution's ROCm {release}"),
    }
}

#[test]
fn names_and_versions_are_read() {
    let facts = Facts::built_in();
    for (package, expected) in [
        ("cuda-cudart-12-8 12.8.90-1", "CUDA 12.8"),
        ("libcusolver-12-4 11.6.1.9-1", "CUDA 12.4"),
        ("libcudla-dev-11-4 11.4.298-1", "CUDA 11.4"),
        ("cuda-toolkit-12-8-config-common 12.8.90-1", "CUDA 12.8"),
        ("cuda-toolkit-12-config-common 12.9.79-1", "CUDA 12"),
        ("libcudnn9-cuda-12 9.8.0.87-1", "CUDA 12"),
        ("cudnn9-cuda-12-6 9.3.0.75-1", "CUDA 12.6"),
        ("cuda-compat-12-8 570.124.06-0ubuntu1", "CUDA 12.8"),
        ("libnccl2 2.25.1-1+cuda12.8", "CUDA 12.8"),
        ("nvidia-cudnn 8.5.0.96~cuda11.7", "CUDA 11.7"),
        ("nvidia-cudnn 9.0.0.312~cuda12", "CUDA 12"),
        ("libcufft10 11.1.1+~10.9.0.58~11.8.0-5~deb12u1", "CUDA 11.8"),
        (
            "nsight-compute 2022.3.0.22~11.8.0-5~deb12u1 Source: nvidia-cuda-toolkit (11.8.0-5~deb12u1)",
            "CUDA 11.8",
        ),
        ("nvidia-cuda-toolkit 11.5.1-1ubuntu1", "CUDA 11.5"),
        (
            "libnvidia-compute-535 535.104.05-0ubuntu1",
            "driver 535.104.05",
        ),
        ("nvidia-driver-525 535.183.01-0ubuntu0.22.04.1", "Stub"),
        ("cuda-drivers 550.54.15-1", "driver 550.54.15"),
        ("libcuda1 535.216.03-2~bpo12+1", "driver 535.216.03"),
        ("hip-dev 6.4.43483.60401-83~22.04", "ROCm 6.4"),
        ("rocblas-dev6.0.0 4.0.0.60000-91~22.04", "ROCm 6.0"),
        ("libdrm2-amdgpu 1:2.4.125.70201-2303469.22.04", ""),
        (
            "amdrocm-blas10.1-gfx942 10.1.0~pre1-35254673710",
            "ROCm 10.1",
        ),
        ("amdrocm-blas 10.1.0~pre1-35254673710", "ROCm 10.1"),
        ("hipcc 5.7.1-3", "the distribution's ROCm 5.7"),
        ("cuda-toolkit-config-common 13.3.29-1", ""),
        ("cuda-keyring 1.1-1", ""),
        ("nvidia-cuda-dev 6.2.2+b24", ""),
        ("nvidia-l4t-cuda 36.5.0-20260115194252", "L4T 36.5"),
        ("libnvidia-container1 1.16.2-1", "container 1.16.2"),
        ("nvidia-container-toolkit 1.11.0~rc.1-1", ""),
        ("libnvidia-container-tools 1.10.0-1", ""),
        (
            "nvidia-driver-570 570.211.01-0ubuntu1.24.04.1 Section: restricted/oldlibs",
            "Stub",
        ),
        (
            "nvidia-tesla-driver 535.216.01-1 Description: transition to nvidia-driver (transitional)",
            "Stub",
        ),
        (
            "nvidia-driver-570 570.211.01-0ubuntu1 Depends: nvidia-driver-580",
            "Stub",
        ),
        (
            "nvidia-utils-570 570.211.01-0ubuntu1 Depends: libnvidia-gl-580",
            "driver 570.211.01",
        ),
        ("nvidia-legacy-390xx-driver 390.157-1", "driver 390.157"),
        ("nvidia-firmware-535-535.86.05 535.86.05-1", ""),
        (
            "linux-modules-nvidia-570-server-open-6.8.0-160-aws 6.8.0-160.63",
            r#"Prebuilt(570, Open, "6.8.0-160-aws")"#,
        ),
        (
            "linux-modules-nvidia-570-generic-hwe-24.04 6.8.0-60.63",
            r#"PrebuiltMeta(570, Proprietary, "generic-hwe-24.04")"#,
        ),
        (
            "nvidia-kernel-6.1.0-18-amd64 535.216.01-1+6.1.76-1",
            r#"Prebuilt(535, Proprietary, "6.1.0-18-amd64")"#,
        ),
        (
            "linux-image-unsigned-5.15.0-48-generic 5.15.0-48.54",
            r#"Kernel("5.15.0-48-generic")"#,
        ),
        (
            "linux-image-6.12.48+deb13-amd64-unsigned 6.12.48-1",
            r#"Kernel("6.12.48+deb13-amd64")"#,
        ),
        ("linux-image-686-pae 6.1.76-1", r#"KernelMeta("686-pae")"#),
        ("linux-image-6.1.0-18-amd64-dbg 6.1.76-1", ""),
        ("datacenter-gpu-manager-4-cuda13 1:4.4.1-1", "Dcgm(13)"),
        ("amdgpu-dkms 1:6.12.12.60401-2164967.24.04", "amdgpu 6.4.1"),
        (
            "amdgpu-dkms 1:6.14.14.30100200-2226257.24.04",
            "amdgpu 30.10.2",
        ),
        ("cuda-toolkit 12.8.1-1", "Floating"),
        ("nvidia-kernel-common 20220217+3~deb12u1", ""),
        ("libgloo-cuda-0 0.0~git20231202.5354032-4", ""),
        ("libtorch-cuda-2.6 2.6.0+dfsg-7+b1", ""),
        ("rocprofiler-sdk 1.1.0-86~22.04", ""),
        ("rocs 4:22.12.3-1", ""),
    ] {
        assert_eq!(series(&facts, package), expected, "{package}");
    }
}

#[test]
fn a_users_file_comes_first_and_its_faults_name_their_line() {
    let mut facts = Facts::built_in();
    let mut extend = |text: &str| facts.extend(&Document::from_bytes("mine.toml", text).unwrap());
    for text in [
        "\n[[package]]\nkind = 'cude'",
        "[[package]]\nkind = 'none'\nname = ['a{mayor}']",
        "[oldest-driver]\n\n14 = '6'",
    ] {
        let error = extend(text).unwrap_err();
        assert_eq!(error.line, Some(3), "{error}");
    }
    let text = "\u{feff}[[package]]\r\nkind = 'cuda-build'\r\nname = ['acme-cu{major}']\r\n[[package]]\r\nkind = 'none'\r\nname = ['libnccl2']";
    extend(text).unwrap();
    assert_eq!(series(&facts, "acme-cu12 1"), "CUDA 12");
    assert_eq!(series(&facts, "libnccl2 2.25.1-1+cuda12.8"), "");
    assert_eq!(series(&facts, "libnccl-dev 2.25.1-1+cuda12.8"), "CUDA 12.8");
}

#[test]
fn a_star_takes_as_little_as_it_can_and_many_stars_end() {
    let many = format!("{}-{{major}}", "*a".repeat(40));
    let long = "a".repeat(80);
    for (pattern, name, expected) in [
        ("*-{major}-*", "x-11-12-y", "CUDA 11"),
        ("*-{major}", "x-11-12", "CUDA 12"),
        ("*-{major}-*-{minor}", "x-11-2-3-4", "CUDA 11.4"),
        ("**{major}**", "x112-13", "CUDA 13"),
        ("x*x{major}", "x12", ""),
        (&many, &format!("{long}-12"), "CUDA 12"),
        (&many, &format!("{long}-123"), ""),
    ] {
        let mut facts = Facts::default();
        let text = format!("[[package]]\nkind = 'cuda-build'\nname = ['{pattern}']");
        (facts.extend(&Document::from_bytes("mine.toml", text).unwrap())).unwrap();
        assert_eq!(series(&facts, &format!("{name} 1")), expected, "{pattern}");
    }
}
