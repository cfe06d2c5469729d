//! A small vector trait, a thin file for each instruction set, and the choice between them at run time.
//!
//! A kernel is written once, as a [`Kernel`], and [`Simd::run`] compiles it for each instruction set.
//! Everything between `run` and a [`Vector`] method must be `#[inline(always)]` and free of closures:
//! code that is not inlined is compiled without the instruction set, and runs many times slower.

/// The [`Vector`] methods that are one intrinsic on two registers.
#[cfg(target_arch = "x86_64")]
macro_rules! lanewise {
    ($($method:ident: $intrinsic:ident),*) => {$(
        #[inline(always)]
        fn $method(self, other: Self) -> Self {
            // SAFETY: a value of the type proves that the CPU has the instruction.
            Self(unsafe { $intrinsic(self.0, other.0) })
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

use crate::error::{Error, ErrorKind, Result};

/// The most lanes that any [`Vector`] has. The fewest is 8.
pub(crate) const MAX_LANES: usize = 16;

/// Lanes of `f32`. A value of the type proves that the CPU has its instructions, so only the methods that
/// make one or touch memory are unsafe.
pub(crate) trait Vector: Copy {
    const LANES: usize;
    /// How many values of the type the CPU's registers hold.
    const REGISTERS: usize = 16;

    /// # Safety
    /// The CPU has this instruction set.
    unsafe fn splat(value: f32) -> Self;
    /// # Safety
    /// The CPU has this instruction set, and `LANES` values can be read at `from`. Any alignment will do.
    unsafe fn load(from: *const f32) -> Self;
    /// # Safety
    /// `LANES` values can be written at `to`. Any alignment will do.
    unsafe fn store(self, to: *mut f32);

    /// Runs `kernel` as a function of its own, which keeps a large caller from crowding its registers.
    ///
    /// # Safety
    /// The CPU has this instruction set.
    #[inline(never)]
    unsafe fn call<K: Kernel>(kernel: K) -> K::Output {
        // SAFETY: the caller vouches for the CPU.
        unsafe { kernel.run::<Self>() }
    }

    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    /// Unspecified where either side is NaN.
    fn min(self, other: Self) -> Self;
    fn abs(self) -> Self;
    /// `self * factor + addend`, fused where the CPU can.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// `then` in the lanes where `self < limit`, and `otherwise` in the rest.
    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self;
    /// Lane `j` of the result is the sum of the lanes of `vectors[j]`, and the rest are zero. `N` is 1 to 8.
    fn sums<const N: usize>(vectors: [Self; N]) -> Self;

    /// The sum of the lanes.
    #[inline(always)]
    fn sum(self) -> f32 {
        let mut lanes = [0.0; MAX_LANES];
        // SAFETY: `lanes` has room for any vector.
        unsafe { Self::sums([self]).store(lanes.as_mut_ptr()) };
        lanes[0]
    }
}

/// Work that is written once for every instruction set.
pub(crate) trait Kernel {
    type Output;

    /// # Safety
    /// The CPU has `V`'s instruction set.
    unsafe fn run<V: Vector>(self) -> Self::Output;
}

/// Starts to fetch the cache line at `address`, which is about to be written. Any address will do.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and CPUs that lack this one take it for a no-op.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags));
    }
    let _ = address;
}

/// As [`prefetch`], for a line that other cores may go on reading.
#[inline(always)]
pub(crate) fn prefetch_to_read<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags));
    }
    let _ = address;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Set {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
    Portable,
    /// As many lanes as AVX-512 has, so that kernels are tested at that width on any CPU.
    #[cfg(test)]
    Wide,
}

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Simd(Set);

impl Simd {
    /// What this CPU has, fastest first.
    pub fn available() -> Vec<Self> {
        let sets = [
            #[cfg(target_arch = "x86_64")]
            (Set::Avx512, avx512::available()),
            #[cfg(target_arch = "x86_64")]
            (Set::Avx2, avx2::available()),
            #[cfg(target_arch = "aarch64")]
            (Set::Neon, true),
            (Set::Portable, true),
            #[cfg(test)]
            (Set::Wide, true),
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
            let (wanted, names) = (wanted.display(), names.join(", "));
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
            Set::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Set::Avx2 => "avx2",
            #[cfg(target_arch = "aarch64")]
            Set::Neon => "neon",
            Set::Portable => "portable",
            #[cfg(test)]
            Set::Wide => "wide",
        }
    }

    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        // SAFETY: a `Simd` comes only from `available`, which asked the CPU.
        unsafe {
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                Set::Avx512 => avx512::Avx512::call(kernel),
                #[cfg(target_arch = "x86_64")]
                Set::Avx2 => avx2::Avx2::call(kernel),
                #[cfg(target_arch = "aarch64")]
                Set::Neon => neon::Neon::call(kernel),
                Set::Portable => portable::Portable::<8>::call(kernel),
                #[cfg(test)]
                Set::Wide => portable::Portable::<MAX_LANES>::call(kernel),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct EveryOperation;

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

            let total = |values: &[f32]| values[..V::LANES].iter().sum::<f32>();
            let mut vectors = [x; 8];
            (1..8).for_each(|j| vectors[j] = vectors[j - 1].add(x).add(y));
            let sum = |j: usize| (j + 1) as f32 * total(&a) + j as f32 * total(&b);
            check(V::sums(vectors), &|j| if j < 8 { sum(j) } else { 0.0 });
            check(V::sums([vectors[0], vectors[1], vectors[2]]), &|j| if j < 3 { sum(j) } else { 0.0 });
            assert_eq!(x.sum(), total(&a));
        }
    }

    #[test]
    fn every_instruction_set_computes_what_scalars_do() {
        Simd::available().into_iter().for_each(|simd| simd.run(EveryOperation));
    }
}
