//! Tests of the names and ids that identify a card.

use gpusolve_solver::Market;

use super::*;

fn chip(text: &str) -> String {
    let card = find(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    card.capability
        .map(|capability| capability.to_string())
        .or(card.gfx)
        .unwrap()
}

#[test]
fn names_are_read_as_people_and_tools_write_them() {
    #[rustfmt::skip]
    let names: [(&str, &[&str]); 17] = [
        ("3.0", &["GTX 680", "10de:1180", "GRID K520"]),
        ("3.7", &["k80", "Tesla K80"]),
        ("5.2", &["GeForce GTX TITAN X", "Tesla M40 24GB", "GRID M60-8Q"]),
        ("5.3", &["Jetson Nano"]),
        ("6.1", &["GTX 1080", "1080ti", "NVIDIA TITAN X (Pascal)", "GTX 1060 6 GB", "GTX 1070 Mobile", "P4"]),
        ("7.0", &["V100", "Tesla V100-SXM2-16GB", "Tesla V100S-PCIE-32GB", "0x10DE:0x1DB4", "Titan V"]),
        ("7.5", &["t4", "Quadro RTX 6000", "GeForce RTX 2070 Super with Max-Q Design"]),
        ("8.0", &["A100", "NVIDIA A100-SXM4-80GB", "NVIDIA A100 80GB PCIe", "A30", "Tesla A100"]),
        ("8.6", &["A10G", "A6000", "Quadro A6000", "rtx3090", "NVIDIA A10-24Q", "RTX 3050"]),
        ("8.7", &["Jetson AGX Orin 64GB", "Orin (nvgpu)", "jetson orin nano"]),
        ("8.9", &["RTX 4090", "4090", "L40S", "L4", "NVIDIA RTX 6000 Ada Generation", "RTX 4060 Laptop GPU"]),
        ("9.0", &["h100", "NVIDIA H100 80GB HBM3", "H100 NVL", "NVIDIA GH200 144G HBM3e", "H20-3e",
                  "0000:3b:00.0 3D controller [0302]: NVIDIA Corporation GH100 [10de:2330] (rev a1)"]),
        ("10.0", &["B200", "GB200 NVL72"]),
        ("12.0", &["rtx 5090", "RTX PRO 6000", "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition"]),
        ("gfx942", &["MI300X", "AMD Instinct MI300X OAM", "mi 300a", "1002:74a1"]),
        ("gfx1030", &["RX 6800", "AMD Radeon Pro W6800"]),
        ("gfx1100", &["7900xtx", "Radeon RX 7900 XT", "AMD Radeon PRO W7900 Dual Slot"]),
    ];
    for (expected, texts) in names {
        texts
            .iter()
            .for_each(|text| assert_eq!(chip(text), expected, "{text}"));
    }
}

#[test]
fn a_card_has_its_product_line_and_an_id_only_if_it_has_just_one() {
    let [geforce, tesla] = ["RTX 4090", "V100"].map(|name| find(name).unwrap());
    assert_eq!(
        (geforce.market, geforce.pci.map(|id| id.to_string())),
        (Some(Market::Consumer), Some("10de:2684".into()))
    );
    assert_eq!((tesla.market, tesla.pci), (Some(Market::DataCentre), None));
    assert_eq!(find("10de:1db4").unwrap().name, "Tesla V100 (10de:1db4)");
    let pci = Some(PciId {
        vendor: NVIDIA,
        device: 0xfffe,
    });
    assert_eq!(
        find("10de:fffe"),
        Ok(Card {
            name: "10de:fffe".into(),
            pci,
            ..Card::default()
        })
    );
}

#[test]
fn no_name_is_guessed() {
    for (text, suggested) in [
        ("RTX 6000", "RTX 6000 Ada"),
        ("Titan X", "TITAN X Pascal"),
        ("GT 730", "GeForce GT 730 (10de:1287)"),
        ("840M", "GeForce 840M"),
        ("Ada", "RTX 6000 Ada"),
        ("RTX 4095", "GeForce RTX 4090"),
        ("RTX 4090 Ti", "GeForce RTX 4090"),
        ("H1000", "H100"),
    ] {
        let (Err(CardError::Unknown(near)) | Err(CardError::Ambiguous(near))) = find(text) else {
            panic!("{text} is accepted");
        };
        assert!(
            near.iter().any(|name| name == suggested),
            "{text}: {near:?}"
        );
        assert!(near.iter().all(|name| find(name).is_ok()), "{near:?}");
    }
    for text in ["", "NVIDIA", "Radeon H100", "8086:56a0", "1002:0001"] {
        assert!(find(text).is_err(), "{text}");
    }
}

#[test]
fn every_card_reads_back_as_itself_and_an_id_has_one_chip() {
    for model in models() {
        let named = find(&model.unique_name())
            .unwrap_or_else(|error| panic!("{}: {error}", model.card.name));
        assert_eq!(
            (named.capability, &named.gfx),
            (model.card.capability, &model.card.gfx)
        );
        assert_eq!(find(&named.name), Ok(named));
        for &device in &model.devices {
            let card = by_id(PciId {
                vendor: model.vendor,
                device,
            })
            .unwrap();
            assert_eq!(
                (card.capability, &card.gfx),
                (model.card.capability, &model.card.gfx)
            );
            assert_eq!(find(&card.name), Ok(card));
        }
    }
}
