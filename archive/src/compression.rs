//! The compressions that apt keeps indexes in, told apart by their first bytes.

use std::io::{self, BufRead, BufReader, Read};

use crate::bytes::Bytes;

/// The length of the longest magic number, which is that of xz.
const MAGIC_LENGTH: u64 = 6;

/// The name of the compression whose magic number is in `start`, if any, and a reader of the
/// decompressed `stream`. `start` is a copy of the first bytes of `stream`.
fn decoder<'a>(
    start: &[u8],
    stream: impl BufRead + 'a,
) -> io::Result<(Option<&'static str>, Box<dyn Read + 'a>)> {
    Ok(match start {
        [0x1f, 0x8b, ..] => (
            Some("gzip"),
            Box::new(flate2::bufread::MultiGzDecoder::new(stream)),
        ),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => (
            Some("xz"),
            Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(stream)),
        ),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            (Some("zstd"), Box::new(zstd::Decoder::with_buffer(stream)?))
        }
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => (
            Some("bzip2"),
            Box::new(bzip2::bufread::MultiBzDecoder::new(stream)),
        ),
        [0x04, 0x22, 0x4d, 0x18, ..] => (Some("lz4"), Box::new(Lz4Frames::new(stream))),
        _ => (None, Box::new(stream)),
    })
}

/// The content of a stream, which may be compressed.
pub(crate) fn decoded<'a>(mut stream: impl Read + 'a) -> io::Result<impl Read + 'a> {
    let mut start = Vec::new();
    stream.by_ref().take(MAGIC_LENGTH).read_to_end(&mut start)?;
    let whole = BufReader::with_capacity(64 << 10, io::Cursor::new(start.clone()).chain(stream));
    Ok(decoder(&start, whole)?.1)
}

/// The content of `bytes`, or `None` if they are not compressed.
pub(crate) fn decompress(bytes: &[u8]) -> Result<Option<Bytes>, String> {
    let (Some(format), reader) = decoder(bytes, bytes).map_err(|error| error.to_string())? else {
        return Ok(None);
    };
    let content = Bytes::read(reader);
    content.map(Some).map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge | io::ErrorKind::OutOfMemory | io::ErrorKind::StorageFull => {
            error.to_string()
        }
        _ => format!("the {format} data is cut off or damaged ({error})"),
    })
}

/// Reads every frame of an lz4 stream, and fails if one is cut off. `lz4_flex` by itself stops
/// after the first frame, and accepts input that ends between two blocks. Either would give half an
/// index.
struct Lz4Frames<R: Read> {
    decoder: lz4_flex::frame::FrameDecoder<FailsAtEnd<R>>,
    finished: bool,
}

/// A stream that reports its end as an error, since a decoder reaches that only within a frame.
struct FailsAtEnd<R>(R);

impl<R: BufRead> Lz4Frames<R> {
    fn new(stream: R) -> Self {
        Self {
            decoder: lz4_flex::frame::FrameDecoder::new(FailsAtEnd(stream)),
            finished: false,
        }
    }
}

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.finished && !buffer.is_empty() {
            match self.decoder.read(buffer)? {
                0 => self.finished = self.decoder.get_mut().0.fill_buf()?.is_empty(),
                count => return Ok(count),
            }
        }
        Ok(0)
    }
}

impl<R: Read> Read for FailsAtEnd<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(io::Error::other("no end mark")),
            count => Ok(count),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::Read;

    fn decompress(bytes: &[u8]) -> Result<Option<Vec<u8>>, String> {
        Ok(super::decompress(bytes)?.map(|text| text.to_vec()))
    }

    fn compressed(text: &[u8]) -> [Vec<u8>; 5] {
        let all = |mut reader: Box<dyn Read + '_>| {
            let mut bytes = Vec::new();
            reader.read_to_end(&mut bytes).unwrap();
            bytes
        };
        let mut lz4 = lz4_flex::frame::FrameEncoder::new(Vec::new());
        for block in text.chunks(100) {
            lz4.write_all(block).unwrap();
            lz4.flush().unwrap();
        }
        [
            all(Box::new(flate2::read::GzEncoder::new(
                text,
                Default::default(),
            ))),
            all(Box::new(liblzma::read::XzEncoder::new(text, 1))),
            all(Box::new(bzip2::read::BzEncoder::new(
                text,
                Default::default(),
            ))),
            zstd::encode_all(text, 1).unwrap(),
            lz4.finish().unwrap(),
        ]
    }

    #[test]
    fn every_format_is_read_whole_also_when_concatenated() {
        let text = "Package: a\nVersion: 1\n\n".repeat(20).into_bytes();
        assert_eq!(decompress(&text), Ok(None));
        for bytes in compressed(&text) {
            assert_eq!(decompress(&bytes), Ok(Some(text.clone())));
            assert_eq!(decompress(&bytes.repeat(2)), Ok(Some(text.repeat(2))));
        }
    }

    #[test]
    fn text_is_whole_when_it_is_large_and_refused_past_the_limit() {
        let frame = zstd::encode_all(&vec![b'x'; 1 << 20][..], 1).unwrap();
        let end = zstd::encode_all(&b"end"[..], 1).unwrap();
        let text = super::decompress(&[frame.repeat(130), end].concat())
            .unwrap()
            .unwrap();
        assert_eq!(
            (text.len(), &text[text.len() - 4..]),
            ((130 << 20) + 3, &b"xend"[..])
        );
        let refusal = super::decompress(&frame.repeat(1025)).err().unwrap();
        assert_eq!(refusal, "its text is over the limit of 1024 MiB");
    }

    #[test]
    fn a_cut_anywhere_is_an_error() {
        for bytes in compressed("Package: a\nVersion: 1\n\n".repeat(20).as_bytes()) {
            for length in 6..bytes.len() {
                let error = decompress(&bytes[..length]).unwrap_err();
                assert!(error.contains("cut off"), "{error}");
            }
        }
    }
}
