//! Plain arrays, which the compiler vectorises as far as the target allows.

use std::array::from_fn;

use super::vector::Vector;

#[derive(Clone, Copy)]
pub(super) struct Portable<const L: usize>([f32; L]);

macro_rules! lanewise {
    ($($method:ident: |$a:ident, $b:ident| $value:expr),*) => {$(
        #[inline(always)]
        fn $method(mut self, other: Self) -> Self {
            for lane in 0..Self::LANES {
let $a = self.0[lane];
let $b = other.0[lane];
                self.0[lane] = $value;
            }
            self
        }
    )*};
}

impl<const L: usize> Vector for Portable<L> {
    const LANES: usize = L;

    #[inline(always)]
    unsafe fn splat(value: f32) -> Self {
        Self([value; L])
    }

    #[inline(always)]
    unsafe fn load(from: *const f32) -> Self {
        // SAFETY: the caller vouches for `L` values.
        Self(unsafe { from.cast::<[f32; L]>().read() })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f32) {
        // SAFETY: the caller vouches for `L` values.
        unsafe { to.cast::<[f32; L]>().write(self.0) }
    }

    lanewise! {
        add: |a, b| a + b, sub: |a, b| a - b, mul: |a, b| a * b, div: |a, b| a / b,
        min: |a, b| if a < b { a } else { b }
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.map(f32::abs))
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        // `f32::mul_add` is a library call where the CPU has no such instruction.
        self.mul(factor).add(addend)
    }

    #[inline(always)]
    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self {
        Self(from_fn(|lane| if self.0[lane] < limit.0[lane] { then.0[lane] } else { otherwise.0[lane] }))
    }

    #[inline(always)]
    fn sums<const N: usize>(vectors: [Self; N]) -> Self {
        Self(from_fn(|j| vectors.get(j).map_or(0.0, |vector| vector.0.iter().sum())))
    }
}
