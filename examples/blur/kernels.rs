use warpcraft::kernel::*;

#[op]
pub struct BlurX;

#[op(then = [BlurY])]
impl Stencil<u8, 2> for BlurX {
    type Output = u16;
    const REACH: [usize; 2] = [0, 1];
    fn at(&self, p: impl Window<u8, 2>) -> u16 {
        (-1..=1).map(|dx| p.get([0, dx]) as u16).sum()
    }
}

#[op]
pub struct BlurY;

#[op]
impl Stencil<u16, 2> for BlurY {
    type Output = u8;
    const REACH: [usize; 2] = [1, 0];
    fn at(&self, p: impl Window<u16, 2>) -> u8 {
        ((-1..=1).map(|dy| p.get([dy, 0])).sum::<u16>() / 9) as u8
    }
}
