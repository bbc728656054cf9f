use warpcraft::kernel::*;

/// A place in the unit cube.
pub type Particle = [f32; 3];

/// Cuts the cube into cells, `side` along each edge. Particles are neighbours within one cell's width.
#[op]
pub struct Cells {
    pub side: u32,
}

impl Cells {
    fn of(&self, particle: Particle) -> [u32; 3] {
        particle.map(|x| ((x * self.side as f32) as u32).min(self.side - 1))
    }

    fn number(&self, [x, y, z]: [u32; 3]) -> u32 {
        (z * self.side + y) * self.side + x
    }

    pub fn are_near(&self, a: Particle, b: Particle) -> bool {
        let [x, y, z] = [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
        (x * x + y * y + z * z) * ((self.side * self.side) as f32) < 0.999
    }
}

#[op]
impl Map<Particle> for Cells {
    type Output = u32;
    fn apply(&self, particle: Particle) -> u32 {
        self.number(self.of(particle))
    }
}

/// Counts each particle's neighbours. The particles are in the order of their cells, which begin at `starts`.
#[kernel]
pub fn count_neighbours(cells: Cells, particles: &[Particle], starts: &[u64], counts: Out<u32>) {
    counts.for_each(|i, count| {
        let [xs, ys, zs] = cells.of(particles[i]).map(|at| at.saturating_sub(1)..cells.side.min(at + 2));
        *count = 0;
        for z in zs {
            for y in ys.clone() {
                // Cells that differ only in x lie side by side.
                let [first, end] =
                    [xs.start, xs.end].map(|x| starts[cells.number([x, y, z]) as usize] as usize);
                *count += (first..end)
                    .filter(|&j| j != i && cells.are_near(particles[i], particles[j]))
                    .count() as u32;
            }
        }
    });
}
