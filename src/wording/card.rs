//! How a card is named, and the sentences for what it needs.

use gpusolve_solver::{Card, CardNeed, Module};

/// A card's name with its generation and its capability or target: `Tesla V100 (Volta, compute
/// capability 7.0)`.
pub fn card(card: &Card, generation: Option<&str>) -> String {
    let kind = card
        .capability
        .map(|own| format!("compute capability {own}"))
        .or(card.gfx.clone());
    let details: Vec<_> = generation
        .map(String::from)
        .into_iter()
        .chain(kind.clone())
        .collect();
    match kind {
        Some(kind) if card.name.is_empty() => kind,
        Some(_) => format!("{} ({})", card.name, details.join(", ")),
        None => card.name.clone(),
    }
}

/// A clause that names the first or last CUDA series or driver branch for `card`, if `need` is one
/// of those limits.
pub fn card_limit(card: &str, need: &CardNeed) -> Option<String> {
    Some(match need {
        CardNeed::FirstCuda(_, first) => format!("{card} needs CUDA {first} or newer"),
        CardNeed::LastCuda(_, last) => format!("the last CUDA for {card} is {last}"),
        CardNeed::FirstDriver(_, first) => format!("{card} needs branch {first} or newer"),
        CardNeed::LastDriver(_, last) => format!("the last branch for {card} is {last}"),
        _ => return None,
    })
}

/// What a package lacks for `card`, without the package's name.
pub fn card_need(card: &str, need: &CardNeed) -> String {
    let limit = card_limit(card, need).unwrap_or_default();
    match need {
        CardNeed::FirstCuda(own, _) => format!("is for CUDA {own}, and {limit}"),
        CardNeed::LastCuda(major, _) => format!("is for CUDA {major}, and {limit}"),
        CardNeed::FirstDriver(own, _) | CardNeed::LastDriver(own, _) => {
            format!("is from driver branch {own}, and {limit}")
        }
        CardNeed::Module(Module::Open) => {
            format!("is the proprietary kernel module, and {card} needs the open one")
        }
        CardNeed::Module(Module::Proprietary) => {
            format!("is the open kernel module, and {card} needs the proprietary one")
        }
        CardNeed::Listed => format!("is from a driver that does not list {card}"),
        CardNeed::DroppedFrom(library, from) => {
            format!("lacks {card}, which {library} {from} dropped")
        }
        CardNeed::AddedIn(library, first) => {
            format!("lacks {card}, which needs {library} {first} or newer")
        }
    }
}
