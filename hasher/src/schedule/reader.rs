//! A reader thread: it opens files and waits for storage, so that no worker has to. It copies
//! nothing, and so does not count as a job.

use super::board::Errand;
use super::queue::Queue;
use crate::read::Waits;

pub fn run(queue: &Queue<'_>) {
    let _guard = queue.attend();
    while let Some(errand) = queue.next_errand() {
        perform(errand, queue);
    }
}

pub fn perform<'a>(errand: Errand<'a>, queue: &Queue<'a>) {
    match errand {
        Errand::Open(mut stream) => {
            let mut waits = Waits::start();
            let left = match stream.open(&mut waits, queue.context) {
                Ok(()) => Some(*stream),
                Err(fault) => stream.abandon(fault, queue.context),
            };
            queue.update(|board| board.opened(left, waits.any()));
        }
        Errand::Fetch(mut fetch) => {
            let rank = fetch.rank;
            let got_huge_page = fetch.request();
            queue.update(|board| board.prefetch.requested(got_huge_page));
            let took = fetch.receive();
            queue.update(|board| {
                board.prefetch.received(took);
                board.resume(rank);
            });
        }
    }
}
