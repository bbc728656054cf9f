use warpcraft::kernel::*;

#[op]
pub struct AddOne;

#[op(then = [AddOne])]
impl Stencil<u8, 2> for AddOne {
    type Output = u8;
    const REACH: [usize; 2] = [0, 0];
    fn at(&self, p: impl Window<u8, 2>) -> u8 {
        p.get([0, 0]).saturating_add(1)
    }
}
