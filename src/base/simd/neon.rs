//! NEON, with its 32 registers of 4 lanes taken in pairs, so that kernels tile as they do on AVX2.

use std::arch::aarch64::*;

use super::vector::Vector;

#[derive(Clone, Copy)]
pub(super) struct Neon(float32x4_t, float32x4_t);

macro_rules! lanewise {
    ($($method:ident: $intrinsic:ident),*) => {$(
        #[inline(always)]
        fn $method(self, other: Self) -> Self {
            unsafe { Self($intrinsic(self.0, other.0), $intrinsic(self.1, other.1)) }
        }
    )*};
}

// Every AArch64 CPU has NEON, and the caller vouches for addresses.
#[allow(clippy::undocumented_unsafe_blocks)]
impl Vector for Neon {
    const LANES: usize = 8;

    #[inline(always)]
    unsafe fn splat(value: f32) -> Self {
        unsafe { Self(vdupq_n_f32(value), vdupq_n_f32(value)) }
    }

    #[inline(always)]
    unsafe fn load(from: *const f32) -> Self {
        unsafe { Self(vld1q_f32(from), vld1q_f32(from.add(4))) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f32) {
        unsafe {
            vst1q_f32(to, self.0);
            vst1q_f32(to.add(4), self.1);
        }
    }

    lanewise! { add: vaddq_f32, sub: vsubq_f32, mul: vmulq_f32, div: vdivq_f32, min: vminq_f32 }

    #[inline(always)]
    fn abs(self) -> Self {
        unsafe { Self(vabsq_f32(self.0), vabsq_f32(self.1)) }
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        unsafe { Self(vfmaq_f32(addend.0, self.0, factor.0), vfmaq_f32(addend.1, self.1, factor.1)) }
    }

    #[inline(always)]
    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self {
        unsafe {
            let low = vcltq_f32(self.0, limit.0);
            let high = vcltq_f32(self.1, limit.1);
            Self(vbslq_f32(low, then.0, otherwise.0), vbslq_f32(high, then.1, otherwise.1))
        }
    }

    #[inline(always)]
    unsafe fn look_up(codes: &[[[u8; 32]; 2]], tables: &[[[u8; 32]; 2]]) -> [u16; 32] {
        unsafe {
            let mut sums = [[vdupq_n_u16(0); 2]; 2];
            for (codes, tables) in codes.iter().zip(tables) {
                for (half, sums) in sums.iter_mut().enumerate() {
                    let mut bytes = vdupq_n_u8(0);
                    for (codes, table) in codes.iter().zip(tables) {
                        let codes = vld1q_u8(codes[16 * half..].as_ptr());
                        let low = vqtbl1q_u8(vld1q_u8(table.as_ptr()), vandq_u8(codes, vdupq_n_u8(15)));
                        let high = vqtbl1q_u8(vld1q_u8(table[16..].as_ptr()), vshrq_n_u8::<4>(codes));
                        bytes = vaddq_u8(bytes, vaddq_u8(low, high));
                    }
                    *sums = [vaddw_u8(sums[0], vget_low_u8(bytes)), vaddw_high_u8(sums[1], bytes)];
                }
            }
            std::mem::transmute::<[[uint16x8_t; 2]; 2], [u16; 32]>(sums)
        }
    }

    #[inline(always)]
    fn sums<const N: usize>(vectors: [Self; N]) -> Self {
        unsafe {
            let mut v = [vdupq_n_f32(0.0); 8];
            for j in 0..N {
                v[j] = vaddq_f32(vectors[j].0, vectors[j].1);
            }
            let low = vpaddq_f32(vpaddq_f32(v[0], v[1]), vpaddq_f32(v[2], v[3]));
            Self(low, vpaddq_f32(vpaddq_f32(v[4], v[5]), vpaddq_f32(v[6], v[7])))
        }
    }
}
