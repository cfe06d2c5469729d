//! A small vector trait, a thin file for each instruction set, and the choice between them at run time.
//!
//! A kernel is written once, as a [`Kernel`], and [`Simd::run`] compiles it for each instruction set.
//! Everything between `run` and a [`Vector`] method must be `#[inline(always)]` and free of closures:
//! code that is not inlined is compiled without the instruction set, and runs many times slower.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
mod vector;

pub(crate) use self::vector::{Kernel, MAX_LANES, SafeKernel, Vector, prefetch, prefetch_to_read};
use crate::base::error::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum InstructionSet {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
    Portable,
    /// Portable code with as many lanes as AVX-512 has, so that kernels are tested at that width on any CPU.
    #[cfg(test)]
    Wide,
}

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Simd(InstructionSet);

impl Simd {
    /// What this CPU has, fastest first.
    pub fn available() -> Vec<Self> {
        let sets = [
            #[cfg(target_arch = "x86_64")]
            (InstructionSet::Avx512, avx512::available()),
            #[cfg(target_arch = "x86_64")]
            (InstructionSet::Avx2, avx2::available()),
            #[cfg(target_arch = "aarch64")]
            (InstructionSet::Neon, true),
            (InstructionSet::Portable, true),
            #[cfg(test)]
            (InstructionSet::Wide, true),
        ];
        sets.into_iter().filter(|set| set.1).map(|set| Self(set.0)).collect()
    }

    /// The one that `W2V_SIMD` names, or else the fastest.
    pub fn choose() -> Result<Self> {
        let available = Self::available();
        let Some(wanted) = std::env::var_os("W2V_SIMD").filter(|name| !name.is_empty()) else {
            return Ok(available[0]);
        };
        available.iter().copied().find(|simd| wanted.eq_ignore_ascii_case(simd.name())).ok_or_else(|| {
            let names: Vec<_> = available.iter().map(|simd| simd.name()).collect();
            let wanted = wanted.display();
            let names = names.join(", ");
            Error::new(
                ErrorKind::Device,
                format!(
                    "W2V_SIMD is {wanted}, which this CPU does not have; unset it or choose from {names}"
                ),
            )
        })
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 => "avx2",
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Neon => "neon",
            InstructionSet::Portable => "portable",
            #[cfg(test)]
            InstructionSet::Wide => "wide",
        }
    }

    /// Whether a multiply-add is one instruction.
    pub fn fuses(self) -> bool {
        self.0 != InstructionSet::Portable
    }

    pub fn run<K: SafeKernel>(self, kernel: K) -> K::Output {
        // SAFETY: such a kernel asks nothing of its caller.
        unsafe { self.run_unchecked(kernel) }
    }

    /// # Safety
    /// The kernel's raw pointers are valid as its doc says.
    pub unsafe fn run_unchecked<K: Kernel>(self, kernel: K) -> K::Output {
        // SAFETY: a `Simd` comes only from `available`, which asked the CPU. The caller vouches for the rest.
        unsafe {
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                InstructionSet::Avx512 => avx512::Avx512::call(kernel),
                #[cfg(target_arch = "x86_64")]
                InstructionSet::Avx2 => avx2::Avx2::call(kernel),
                #[cfg(target_arch = "aarch64")]
                InstructionSet::Neon => neon::Neon::call(kernel),
                InstructionSet::Portable => portable::Portable::<8>::call(kernel),
                #[cfg(test)]
                InstructionSet::Wide => portable::Portable::<MAX_LANES>::call(kernel),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct EveryOperation;

    // SAFETY: it uses its own arrays alone.
    unsafe impl SafeKernel for EveryOperation {}

    impl Kernel for EveryOperation {
        type Output = ();

        #[inline(always)]
        unsafe fn run<V: Vector>(self) {
            let a: [f32; MAX_LANES] = std::array::from_fn(|i| (i * i) as f32 - 20.0);
            let b: [f32; MAX_LANES] = std::array::from_fn(|i| 7.5 - i as f32);
            // SAFETY: the arrays hold the widest vector, and the caller vouches for the CPU.
            let (x, y) = unsafe { (V::load(a.as_ptr()), V::load(b.as_ptr())) };
            let check = |vector: V, expected: &dyn Fn(usize) -> f32| {
                let mut lanes = [0.0; MAX_LANES];
                // SAFETY: as above.
                unsafe { vector.store(lanes.as_mut_ptr()) };
                assert_eq!(lanes[..V::LANES], (0..V::LANES).map(expected).collect::<Vec<_>>());
            };
            check(x.add(y), &|i| a[i] + b[i]);
            check(x.sub(y), &|i| a[i] - b[i]);
            check(x.mul(y), &|i| a[i] * b[i]);
            check(x.div(y), &|i| a[i] / b[i]);
            check(x.min(y), &|i| a[i].min(b[i]));
            check(x.abs(), &|i| a[i].abs());
            check(x.mul_add(y, x), &|i| a[i] * b[i] + a[i]);
            check(x.if_below(y, y, x), &|i| if a[i] < b[i] { b[i] } else { a[i] });
            assert_eq!(x.below(y), (0..V::LANES).map(|i| u32::from(a[i] < b[i]) << i).sum::<u32>());

            let total = |values: &[f32]| values[..V::LANES].iter().sum::<f32>();
            let mut vectors = [x; 8];
            (1..8).for_each(|j| vectors[j] = vectors[j - 1].add(x).add(y));
            let sum = |j: usize| (j + 1) as f32 * total(&a) + j as f32 * total(&b);
            check(V::sums(vectors), &|j| if j < 8 { sum(j) } else { 0.0 });
            check(V::sums([vectors[0], vectors[1], vectors[2]]), &|j| if j < 3 { sum(j) } else { 0.0 });
            assert_eq!(x.sum(), total(&a));

            let bytes = |step: usize, mask: u8| Vec::from_iter((0..640).map(|i| (i * step / 7) as u8 & mask));
            let codes = bytes(331, 255);
            for tables in [bytes(97, 63), vec![63; 640]] {
                let entry = |table: usize, entry: u8| u16::from(tables[32 * table + usize::from(entry)]);
                let selected = |t: usize, code: u8| entry(t, code % 16) + entry(t, 16 + code / 16);
                let expected: [u16; 32] =
                    std::array::from_fn(|i| (0..20).map(|t| selected(t, codes[32 * t + i])).sum());
                // SAFETY: the caller vouches for the CPU.
                let sums = unsafe { V::look_up(bytemuck::cast_slice(&codes), bytemuck::cast_slice(&tables)) };
                assert_eq!(sums, expected);
            }

            let half = V::LANES / 2;
            check(x.join_halves(y), &|i| if i < half { a[i] } else { b[i - half] });
            check(x.high_half(), &|i| a[half + i % half]);
            let [p, q, r, s, t, u, v, w] = vectors;
            let places = |i: usize| [[0, 1, 2], [7, 5, 6]][i / half].get(i % half).copied();
            check(V::sums_of_two([[p, q, r], [w, u, v]]), &|i| places(i).map_or(0.0, sum));
            if half == 8 {
                check(V::sums_of_two([vectors, [w, v, u, t, s, r, q, p]]), &|i| sum(i.min(15 - i)));
            }
        }
    }

    #[test]
    fn every_instruction_set_computes_what_scalars_do() {
        Simd::available().into_iter().for_each(|simd| simd.run(EveryOperation));
    }
}
