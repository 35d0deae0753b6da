//! Races against aria2c, from a loopback server that limits each connection and adds latency. Both
//! have four connections. Only gpusolve checks digests, flushes each file and writes an index.

use std::fmt::Write as _;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use crate::{Options, Peer, Race};

/// Bytes a second, for each connection.
const RATE: f64 = 20e6;

/// The wait before a connection opens, and before each answer.
const LATENCY: Duration = Duration::from_millis(20);

pub fn races(options: &Options, scratch: &Path) -> Vec<Race> {
    let (large, count) = if options.bench {
        (400_000_000, 1000)
    } else {
        (5_000_000, 5)
    };
    let large = ("Fetch one large file", "-x4 -s4", vec![large]);
    let small = ("Fetch many small files", "-j4", vec![50_000; count]);
    let race = |(name, peer, sizes): (&str, &str, Vec<usize>)| {
        if options.filter.as_ref().is_some_and(|it| !name.contains(it)) {
            return None;
        }
        let mut rng = fastrand::Rng::with_seed(1);
        let noise = |size| {
            let mut bytes = vec![0; size];
            rng.fill(&mut bytes);
            bytes
        };
        let files = Arc::new(Vec::from_iter(sizes.into_iter().map(noise)));
        let url = serve(files.clone());
        let (mut lock, mut urls) = (String::from("Gpusolve-Lock: 1\n\n"), String::new());
        for (number, file) in files.iter().enumerate() {
            let (size, digest) = (file.len(), hex::encode(Sha256::digest(file)));
            let own =
                format!("Package: p{number}\nVersion: 1\nArchitecture: all\nRepository: {url}");
            writeln!(
                lock,
                "{own}\nFilename: {number}\nSize: {size}\nSHA256: {digest}\n"
            )
            .unwrap();
            writeln!(urls, "{url}/{number}").unwrap();
        }
        let stem = files.len();
        std::fs::write(
            scratch.join(format!("{stem}.lock")),
            lock + "End-Of-Lock: yes\n",
        )
        .unwrap();
        std::fs::write(scratch.join(format!("{stem}.urls")), urls).unwrap();
        // Deleting what the last run wrote takes time too, so each run has a new folder.
        let direct = "no_proxy=127.0.0.1";
        Some(Race {
            name: name.into(),
            ours: format!("{direct} $GPUSOLVE fetch {stem}.lock --pool fetched/$$ --connections 4"),
            peers: vec![Peer {
                name: "aria2c",
                program: "aria2c",
                command: format!(
                    "{direct} aria2c --no-conf -q {peer} -i {stem}.urls -d fetched/$$"
                ),
            }],
            statuses: &[0],
            tenfold: None,
        })
    };
    [large, small].into_iter().filter_map(race).collect()
}

/// Serves each file under its number for as long as this process lives, and returns the URL.
fn serve(files: Arc<Vec<Vec<u8>>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let files = files.clone();
            std::thread::spawn(move || answer(&stream, &files));
        }
    });
    url
}

/// Answers the requests of one connection, until the client hangs up.
fn answer(mut stream: &TcpStream, files: &[Vec<u8>]) -> io::Result<()> {
    stream.set_nodelay(true)?;
    std::thread::sleep(LATENCY);
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    while let Some(request) = lines.next() {
        let headers = lines.by_ref().take_while(|line| !line.is_empty());
        let headers = Vec::from_iter(headers.map(|line| line.to_lowercase()));
        let file = &files[request
            .split([' ', '/'])
            .nth(2)
            .unwrap()
            .parse::<usize>()
            .unwrap()];
        let range = headers
            .iter()
            .find_map(|it| it.strip_prefix("range: bytes=")?.split_once('-'));
        let size = file.len();
        let (status, body) = match range {
            Some((first, last)) => {
                let (first, last) = (first.parse().unwrap(), last.parse().unwrap_or(size - 1));
                let range = format!("Content-Range: bytes {first}-{last}/{size}");
                (
                    format!("206 Partial Content\r\n{range}"),
                    &file[first..=last],
                )
            }
            None => ("200 OK".into(), &file[..]),
        };
        std::thread::sleep(LATENCY);
        let head = format!("Accept-Ranges: bytes\r\nContent-Length: {}", body.len());
        stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n").as_bytes())?;
        let mut due = Instant::now();
        for piece in body.chunks(64 << 10) {
            due += Duration::from_secs_f64(piece.len() as f64 / RATE);
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            stream.write_all(piece)?;
        }
    }
    Ok(())
}
