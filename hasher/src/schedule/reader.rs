//! A reader thread. It opens files and waits for storage, so that no worker has to. It hashes
//! nothing, and so does not count against the jobs.

use super::queue::Queue;
use super::scheduler::ReaderTurn;
use crate::read::Waits;

pub fn run(queue: &Queue<'_>) {
    let _guard = queue.abort_on_panic();
    while let Some(turn) = queue.next_reader_turn() {
        perform(turn, queue);
    }
}

pub fn perform<'a>(turn: ReaderTurn<'a>, queue: &Queue<'a>) {
    match turn {
        ReaderTurn::Open(mut stream) => {
            let mut waits = Waits::start();
            let left = match stream.open(&mut waits, queue.context) {
                Ok(()) => Some(*stream),
                Err(fault) => stream.abandon(fault, queue.context),
            };
            queue.update(|scheduler| scheduler.opened(left, waits.any()));
        }
        ReaderTurn::Fetch(mut fetch) => {
            let rank = fetch.rank;
            let got_huge_page = fetch.request();
            queue.update(|scheduler| scheduler.prefetch.requested(got_huge_page));
            let took = fetch.receive();
            queue.update(|scheduler| {
                scheduler.prefetch.received(took);
                scheduler.resume(rank);
            });
        }
    }
}
