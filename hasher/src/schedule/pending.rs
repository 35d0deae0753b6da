//! The work that no thread holds, in the order in which it should be taken.

use std::collections::{BTreeMap, HashMap, VecDeque};

use super::context::Context;
use super::stream::Stream;
use super::task::Task;
use crate::checkpoints::SEGMENT;

/// Who opens the files that have not been begun.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opener {
    /// The thread that hashes a file, at its first read.
    Worker,
    /// The reader threads, many at once and well ahead of hashing.
    Reader,
}

/// A place from which an unopened file can be taken.
#[derive(Clone, Copy)]
enum Unopened {
    /// The top of `returned`.
    Returned,
    /// The front of `whole`.
    Longest,
    /// The back of `whole`.
    Shortest,
    /// The front of `split`.
    Split,
}

/// The order in which the CPU and the readers take unopened files.
const ORDER: [Unopened; 3] = [Unopened::Returned, Unopened::Longest, Unopened::Split];

pub struct Pending<'a> {
    context: &'a Context<'a>,
    pub opener: Opener,
    /// Unopened files to hash from start to end, longest first.
    whole: &'a [Task<'a>],
    /// Unopened files that have checkpoints, longest first.
    split: &'a [Task<'a>],
    /// Streams that were taken and came back unopened, and rechecks.
    returned: Vec<Stream<'a>>,
    /// Open whole files that wait for their next turn, by the bytes that they have left and their
    /// rank.
    parked: BTreeMap<(u64, usize), Box<Stream<'a>>>,
    /// With this many parked, another file is opened only if it is over twice as long as they are.
    park_limit: usize,
    /// The links of open files, in file order.
    links: VecDeque<Stream<'a>>,
    /// Streams that wait for storage, by the rank of their file.
    stalled: HashMap<usize, Vec<Stream<'a>>>,
}

impl<'a> Pending<'a> {
    pub fn new(
        whole: &'a [Task<'a>],
        split: &'a [Task<'a>],
        park_limit: usize,
        context: &'a Context<'a>,
    ) -> Self {
        Self {
            context,
            opener: Opener::Worker,
            whole,
            split,
            returned: Vec::new(),
            parked: BTreeMap::new(),
            park_limit,
            links: VecDeque::new(),
            stalled: HashMap::new(),
        }
    }

    /// Takes back a stream that still needs work.
    pub fn push(&mut self, mut stream: Stream<'a>) {
        let rank = stream.task.rank;
        if stream.is_unopened() {
            // Only the top stream can be begun, so those under it must not keep the permit that it
            // needs.
            stream.permit = None;
            self.returned.push(stream);
        } else if stream.is_stalled() {
            self.stalled.entry(rank).or_default().push(stream);
        } else if !stream.is_links() {
            self.parked
                .insert((stream.remaining(), rank), stream.into());
        } else if self.links.front().is_some_and(|it| it.task.rank < rank) {
            self.links.push_back(stream);
        } else {
            self.links.push_front(stream);
        }
    }

    /// Looks again at the streams of the file of `rank`, as more of it has arrived.
    pub fn resume(&mut self, rank: usize) {
        for stream in self.stalled.remove(&rank).unwrap_or_default() {
            self.push(stream);
        }
    }

    /// Whether nothing is left, not even for later.
    pub fn is_empty(&self) -> bool {
        let unopened = self.whole.len() + self.split.len() + self.returned.len();
        unopened + self.ready() + self.stalled.len() == 0
    }

    /// How many open streams could be hashed now.
    pub fn ready(&self) -> usize {
        self.parked.len() + self.links.len()
    }

    /// Roughly how many streams a worker could take now. It is zero only if it could take none.
    pub fn available(&self) -> usize {
        match self.next_unopened() {
            _ if !self.links.is_empty() => usize::MAX,
            Some(_) if !self.split.is_empty() => usize::MAX,
            Some(_) => self.parked.len() + self.whole.len() + self.returned.len(),
            None => self.parked.len(),
        }
    }

    /// The bytes left in the whole file that [`Self::pop_longest`] would return.
    pub fn longest(&self) -> u64 {
        let unopened = self.next_whole().map(|place| self.length_at(place));
        unopened.flatten().or(self.longest_parked()).unwrap_or(0)
    }

    /// Takes the longest whole file, since the run cannot end before that does. If there is none,
    /// it takes links, `link_bytes` of them as one stream.
    pub fn pop_longest(&mut self, link_bytes: u64) -> Option<Stream<'a>> {
        if let Some(place) = self.next_whole() {
            return self.begin(place);
        }
        (self.parked.pop_last().map(|(_, stream)| *stream))
            .or_else(|| self.pop_links(link_bytes))
            .or_else(|| self.begin(self.next_unopened()?))
    }

    /// Takes a stream for a GPU lane: one link, or a file with no more than `limit` bytes left.
    pub fn pop_short(&mut self, limit: u64) -> Option<Stream<'a>> {
        if (self.links.front()).is_some_and(|links| links.serial_bytes() <= limit) {
            return self.pop_links(SEGMENT as u64);
        }
        if let Some(shortest) = self.parked.first_entry().filter(|it| it.key().0 <= limit) {
            return Some(*shortest.remove());
        }
        let short = self
            .length_at(Unopened::Shortest)
            .is_some_and(|it| it <= limit);
        let places = [
            (Unopened::Split, self.links.is_empty()),
            (Unopened::Shortest, short),
        ];
        let (place, _) = (places.into_iter())
            .find(|&(place, wanted)| wanted && self.can_begin(place, Opener::Worker))?;
        self.begin(place)
    }

    /// Whether [`Self::pop_unopened`] would return a stream.
    pub fn has_unopened(&self, fetching: bool) -> bool {
        self.next_for_reader(fetching).is_some()
    }

    /// Takes the next file for a reader thread to open. A file of one piece is read as it is
    /// opened, so it waits while others are `fetching`: a disk would have to seek to it and back.
    pub fn pop_unopened(&mut self, fetching: bool) -> Option<Stream<'a>> {
        self.begin(self.next_for_reader(fetching)?)
    }

    fn next_for_reader(&self, fetching: bool) -> Option<Unopened> {
        ORDER.into_iter().find(|&place| {
            let is_long = self
                .length_at(place)
                .is_some_and(|it| self.needs_permit(it));
            (is_long || !fetching) && self.can_begin(place, Opener::Reader)
        })
    }

    fn pop_links(&mut self, bytes: u64) -> Option<Stream<'a>> {
        let rest = self.links.front_mut()?;
        let Some(front) = rest.split_off_links(bytes) else {
            return self.links.pop_front();
        };
        if let Some(stalled) = self.links.pop_front_if(|rest| rest.is_stalled()) {
            self.push(stalled);
        }
        Some(front)
    }

    fn longest_parked(&self) -> Option<u64> {
        self.parked.last_key_value().map(|((left, _), _)| *left)
    }

    /// The next file for a worker to begin, if it should go before all that are parked.
    fn next_whole(&self) -> Option<Unopened> {
        let place = self.next_unopened()?;
        let factor = 1 + u64::from(self.parked.len() >= self.park_limit);
        let longer = self.length_at(place) > self.longest_parked().map(|left| factor * left);
        (longer && !matches!(place, Unopened::Split)).then_some(place)
    }

    fn next_unopened(&self) -> Option<Unopened> {
        (ORDER.into_iter()).find(|&place| self.can_begin(place, Opener::Worker))
    }

    fn length_at(&self, place: Unopened) -> Option<u64> {
        let task = match place {
            Unopened::Returned => self.returned.last().map(|stream| &stream.task),
            Unopened::Longest => self.whole.first(),
            Unopened::Shortest => self.whole.last(),
            Unopened::Split => self.split.first(),
        };
        task.map(|task| task.length())
    }

    /// Whether a file of `length` bytes stays open between turns.
    fn needs_permit(&self, length: u64) -> bool {
        length > self.context.piece as u64
    }

    fn can_begin(&self, place: Unopened, opener: Opener) -> bool {
        opener == self.opener
            && self.length_at(place).is_some_and(|length| {
                !self.needs_permit(length) || self.context.budget.allows(length)
            })
    }

    fn begin(&mut self, place: Unopened) -> Option<Stream<'a>> {
        let mut stream = match place {
            Unopened::Returned => self.returned.pop()?,
            Unopened::Longest => Stream::new(*self.whole.split_off_first()?),
            Unopened::Shortest => Stream::new(*self.whole.split_off_last()?),
            Unopened::Split => Stream::new(*self.split.split_off_first()?),
        };
        let length = stream.task.length();
        if self.needs_permit(length) {
            stream.permit = Some(self.context.budget.take(length).into());
        }
        Some(stream)
    }
}
