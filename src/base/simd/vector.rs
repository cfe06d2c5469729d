//! The vector trait that kernels are written over, and prefetching.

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
pub(super) use lanewise;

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
    /// As for [`Kernel::run`].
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

    /// A bit for each lane, from the lowest, which is set where `self < limit`.
    #[inline(always)]
    fn below(self, limit: Self) -> u32 {
        let bits: [f32; MAX_LANES] = std::array::from_fn(|lane| (1 << lane) as f32);
        // SAFETY: `self` proves that the CPU has the instructions, and `bits` holds a vector of any width.
        unsafe { self.if_below(limit, Self::load(bits.as_ptr()), Self::splat(0.0)).sum() as u32 }
    }

    /// The low half of `self`, followed by the low half of `other`.
    #[inline(always)]
    fn join_halves(self, other: Self) -> Self {
        let mut lanes = [0.0; 2 * MAX_LANES];
        // SAFETY: `lanes` holds two vectors of any width, and `self` proves that the CPU has the instructions.
        unsafe {
            self.store(lanes.as_mut_ptr());
            other.store(lanes.as_mut_ptr().add(Self::LANES / 2));
            Self::load(lanes.as_ptr())
        }
    }

    /// The high half of `self`, in both halves.
    #[inline(always)]
    fn high_half(self) -> Self {
        let mut lanes = [0.0; 2 * MAX_LANES];
        // SAFETY: as for `join_halves`.
        unsafe {
            self.store(lanes.as_mut_ptr());
            let high = Self::load(lanes.as_ptr().add(Self::LANES / 2));
            high.join_halves(high)
        }
    }

    /// The [`sums`](Self::sums) of two lists, to the bit, in a half each. `N` is at most half the lanes.
    #[inline(always)]
    fn sums_of_two<const N: usize>([first, second]: [[Self; N]; 2]) -> Self {
        Self::sums(first).join_halves(Self::sums(second))
    }

    /// For each of 32 places, the sum of what the `codes` at that place select from their `tables`. A code's low four bits
    /// select from the first 16 entries of its table, and its high four bits from the rest.
    ///
    /// Codes and tables come in pairs, no entry is above 63, and no sum is above `u16::MAX`.
    ///
    /// # Safety
    /// The CPU has this instruction set.
    #[inline(always)]
    unsafe fn look_up(codes: &[[[u8; 32]; 2]], tables: &[[[u8; 32]; 2]]) -> [u16; 32] {
        let mut sums = [0; 32];
        for (codes, table) in codes.as_flattened().iter().zip(tables.as_flattened()) {
            for (sum, &code) in sums.iter_mut().zip(codes) {
                *sum += u16::from(table[usize::from(code & 15)] + table[usize::from(16 + (code >> 4))]);
            }
        }
        sums
    }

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
    /// The CPU has `V`'s instruction set, and the kernel's raw pointers are valid as its own doc says.
    unsafe fn run<V: Vector>(self) -> Self::Output;
}

/// A kernel that safe code may run.
///
/// # Safety
/// Its `run` needs nothing but the instruction set, because its types prove that all it reaches is valid.
pub(crate) unsafe trait SafeKernel: Kernel {}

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
