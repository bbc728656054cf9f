//! Samples the next token for a batch of logits: softmax, top-k, then top-p. Nothing waits until the tokens are read.

use warpcraft::{prelude::*, routines::*};

const TOP_K: usize = 50;
const TOP_P: f64 = 0.6;
const TEMPERATURE: f64 = 0.8;

/// Whether a token lies within both cuts, but for rounding.
fn may_be_drawn(logits: &[f32], token: usize) -> bool {
    let mut best = Vec::from_iter(0..logits.len());
    best.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
    let weight = |tokens: &[usize]| {
        tokens.iter().map(|&token| (f64::from(logits[token]) / TEMPERATURE).exp()).sum::<f64>()
    };
    let rank = best[..TOP_K].iter().position(|&other| other == token);
    rank.is_some_and(|rank| weight(&best[..rank]) < (TOP_P + 1e-5) * weight(&best[..TOP_K]))
}

fn main() -> warpcraft::Result<()> {
    let device = Device::best()?;
    let [batch, vocabulary] = if device.is_gpu() { [256, 131_072] } else { [4, 2000] };
    let mut logits = DeviceArray::<f32>::zeros(&device, [batch, vocabulary])?;
    logits.fill_normal(0.0, 3.0, 1)?;

    let sampler = Sampler::default().temperature(TEMPERATURE).top_k(TOP_K).top_p(TOP_P);
    let tokens = sampler.sample(&logits, 2)?.to_vec()?;

    assert!(
        logits
            .to_vec()?
            .chunks(vocabulary)
            .zip(&tokens)
            .all(|(row, &token)| may_be_drawn(row, token as usize))
    );
    println!("{batch} tokens of {vocabulary}, on {device}: {:?} and so on. The CPU agrees.", &tokens[..4]);
    Ok(())
}
