//! Tells encrypted data from code, text and pictures.

/// Below this, a key or a signature would pass for an encrypted image.
const LEAST_BYTES: usize = 4 << 10;
const SAMPLE_BYTES: usize = 64 << 10;
/// Uniform bytes give a chi-squared of 255 with a deviation of 23; deflate, JPEG and code give far more.
const UNIFORM_BELOW: f64 = 400.0;
const MEDIA: [&[u8]; 7] = [b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"wOFF", b"wOF2", b"OggS"];

/// Whether the middle of `bytes`, away from any header, trailer or padding, is as even as a cipher's output.
pub(crate) fn looks_encrypted(bytes: &[u8]) -> bool {
    let end = bytes.iter().rposition(|&byte| byte != 0 && byte != 0xff).map_or(0, |last| last + 1);
    if end < LEAST_BYTES || MEDIA.iter().any(|magic| bytes.starts_with(magic)) {
        return false;
    }
    let length = (end / 2).min(SAMPLE_BYTES);
    let mut counts = [0u32; 256];
    for &byte in &bytes[(end - length) / 2..][..length] {
        counts[usize::from(byte)] += 1;
    }
    let expected = length as f64 / 256.0;
    counts.iter().map(|&count| (f64::from(count) - expected).powi(2) / expected).sum::<f64>() < UNIFORM_BELOW
}
