//! The order of fetches, on files whose storage answers at once.

use super::*;

/// Uncached files of these many fetches, ranked in order.
fn files(prefetch: &mut Prefetch, fetches: &[u64]) -> Vec<Arc<Input>> {
    let open = |(rank, fetches): (usize, &u64)| {
        let length = fetches * FETCH;
        let missing = Vec::from_iter(Some(0..length));
        let input = Arc::new(Input::new(tempfile::tempfile().unwrap(), length, missing));
        assert!(prefetch.add(rank, &input) && !prefetch.add(rank, &input));
        input
    };
    fetches.iter().enumerate().map(open).collect()
}

fn start(prefetch: &mut Prefetch) -> Option<Fetch> {
    prefetch.next().inspect(|_| prefetch.requested(None))
}

/// Receives every fetch at once, and returns each one's file and number.
fn drain(prefetch: &mut Prefetch, hashed_at_once: bool) -> Vec<(usize, u64)> {
    let fetches = std::iter::from_fn(|| start(prefetch)).map(|fetch| {
        let (rank, input, start) = (fetch.rank, fetch.input.clone(), fetch.range.start);
        fetch.receive();
        if hashed_at_once {
            input.release(start, FETCH as usize);
        }
        (rank, start / FETCH)
    });
    fetches.collect()
}

fn runs(runs: &[(usize, Range<u64>)]) -> Vec<(usize, u64)> {
    let each = |(rank, run): &(usize, Range<u64>)| std::iter::repeat(*rank).zip(run.clone());
    runs.iter().flat_map(each).collect()
}

#[test]
fn while_hashing_keeps_up_there_is_one_stream_across_files() {
    let mut prefetch = Prefetch::new(1);
    let _files = files(&mut prefetch, &[200, 3, 20]);
    let expected = runs(&[(0, 0..200), (1, 0..3), (2, 0..20)]);
    assert_eq!(drain(&mut prefetch, true), expected);
}

#[test]
fn bytes_in_flight_open_no_other_stream_and_arrive_in_order() {
    let mut prefetch = Prefetch::new(1);
    let files = files(&mut prefetch, &[100, 100]);
    let mut flying: Vec<_> = (0..32).map(|_| start(&mut prefetch).unwrap()).collect();
    assert!(flying.iter().all(|fetch| fetch.rank == 0));
    flying.remove(1).receive();
    assert_eq!(files[0].arrived(), 0);
    flying.remove(0).receive();
    assert_eq!(files[0].arrived(), 2 * FETCH);
}

#[test]
fn bytes_that_pile_up_open_more_streams_until_hashing_catches_up() {
    let mut prefetch = Prefetch::new(1);
    let files = files(&mut prefetch, &[100, 100]);
    assert_eq!(drain(&mut prefetch, false), runs(&[(0, 0..8), (1, 0..8)]));
    (0..5).for_each(|at| files[0].release(at * FETCH, FETCH as usize));
    assert_eq!(drain(&mut prefetch, false), runs(&[(0, 8..13)]));
}

#[test]
fn fetching_stops_at_its_limit_and_a_closed_file_returns_its_share() {
    let mut prefetch = Prefetch::new(1);
    let mut files = files(&mut prefetch, &[100; 20]);
    assert_eq!(drain(&mut prefetch, false).len(), 128);
    files.remove(0);
    assert_eq!(drain(&mut prefetch, false), runs(&[(16, 0..8)]));
}

#[test]
fn requests_overlap_only_while_storage_is_fast() {
    let mut prefetch = Prefetch::new(8);
    let _files = files(&mut prefetch, &[200]);
    let mut overlapping = |took: u64| {
        for _ in 0..10 {
            start(&mut prefetch).unwrap();
            prefetch.received(Some(Duration::from_millis(took)));
        }
        let fetches = Vec::from_iter(std::iter::from_fn(|| prefetch.next()).take(8));
        fetches.iter().for_each(|_| prefetch.requested(None));
        (fetches.len(), fetches[0].tries_huge_page)
    };
    let expected = [(1, false), (8, true), (1, false)];
    assert_eq!([5, 1, 5].map(&mut overlapping), expected);
}

#[test]
fn huge_pages_are_given_up_where_none_come() {
    let mut prefetch = Prefetch::new(8);
    let _files = files(&mut prefetch, &[200]);
    prefetch.fast_fetches = FAST_FETCHES;
    let tries = [false, false, false, true, false, false, false, false, true].map(|comes| {
        let tries = prefetch.next().unwrap().tries_huge_page;
        prefetch.requested(tries.then_some(comes));
        tries
    });
    assert_eq!(tries.iter().position(|&tries| !tries), Some(8));
}

#[test]
fn without_huge_pages_only_faster_storage_gets_overlapping_requests() {
    let mut prefetch = Prefetch::new(8);
    let _files = files(&mut prefetch, &[200]);
    prefetch.huge_page_misses = MAX_HUGE_PAGE_MISSES;
    let overlaps = [1000, 300].map(|took| {
        for _ in 0..10 {
            start(&mut prefetch).unwrap();
            prefetch.received(Some(Duration::from_micros(took)));
        }
        prefetch.is_fast()
    });
    assert_eq!(overlaps, [false, true]);
}
