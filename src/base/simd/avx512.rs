//! AVX-512: 32 registers of 16 lanes.

use std::arch::x86_64::*;

use super::avx2::Avx2;
use super::vector::{Kernel, Vector, lanewise};

pub(super) fn available() -> bool {
    is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
}

#[derive(Clone, Copy)]
pub(super) struct Avx512(__m512);

// Every block below needs only the instruction set, which a value of the type or the caller vouches for.
#[allow(clippy::undocumented_unsafe_blocks)]
impl Vector for Avx512 {
    const LANES: usize = 16;
    const REGISTERS: usize = 32;

    #[target_feature(enable = "avx512f,avx512dq,avx512vl,avx2,fma")]
    #[inline(never)]
    unsafe fn call<K: Kernel>(kernel: K) -> K::Output {
        unsafe { kernel.run::<Self>() }
    }

    #[inline(always)]
    unsafe fn splat(value: f32) -> Self {
        Self(unsafe { _mm512_set1_ps(value) })
    }

    #[inline(always)]
    unsafe fn load(from: *const f32) -> Self {
        Self(unsafe { _mm512_loadu_ps(from) })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f32) {
        unsafe { _mm512_storeu_ps(to, self.0) }
    }

    lanewise! {
        add: _mm512_add_ps, sub: _mm512_sub_ps, mul: _mm512_mul_ps,
        div: _mm512_div_ps, min: _mm512_min_ps
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(unsafe { _mm512_fmadd_ps(self.0, factor.0, addend.0) })
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(unsafe { _mm512_abs_ps(self.0) })
    }

    #[inline(always)]
    fn below(self, limit: Self) -> u32 {
        unsafe { _mm512_cmp_ps_mask::<_CMP_LT_OQ>(self.0, limit.0) }.into()
    }

    #[inline(always)]
    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self {
        Self(unsafe {
            _mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_LT_OQ>(self.0, limit.0), otherwise.0, then.0)
        })
    }

    #[inline(always)]
    unsafe fn look_up(codes: &[[[u8; 32]; 2]], tables: &[[[u8; 32]; 2]]) -> [u16; 32] {
        unsafe { Avx2::look_up(codes, tables) }
    }

    #[inline(always)]
    fn join_halves(self, other: Self) -> Self {
        Self(unsafe { _mm512_shuffle_f32x4::<0x44>(self.0, other.0) })
    }

    #[inline(always)]
    fn high_half(self) -> Self {
        Self(unsafe { _mm512_shuffle_f32x4::<0xee>(self.0, self.0) })
    }

    /// Each round adds the halves of two vectors' partial sums, and so leaves half as many vectors.
    #[inline(always)]
    fn sums_of_two<const N: usize>([first, second]: [[Self; N]; 2]) -> Self {
        unsafe {
            let mut v = [_mm512_setzero_ps(); 8];
            for j in 0..N {
                let (a, b) = (first[j].0, second[j].0);
                v[j] = _mm512_add_ps(_mm512_mask_blend_ps(0xff00, a, b), _mm512_shuffle_f32x4::<0x4e>(a, b));
            }
            for j in 0..4 {
                let a = v[2 * j];
                let b = v[2 * j + 1];
                v[j] = _mm512_add_ps(_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b));
            }
            for j in 0..2 {
                let a = v[2 * j];
                let b = v[2 * j + 1];
                v[j] = _mm512_add_ps(_mm512_mask_blend_ps(0xcccc, a, b), _mm512_shuffle_ps::<0x4e>(a, b));
            }
            let (a, b) = (v[0], v[1]);
            let crossed = _mm512_permutex2var_pd(
                _mm512_castps_pd(a),
                _mm512_setr_epi64(2, 3, 8, 9, 6, 7, 12, 13),
                _mm512_castps_pd(b),
            );
            Self(_mm512_add_ps(_mm512_mask_blend_ps(0xf0f0, a, b), _mm512_castpd_ps(crossed)))
        }
    }

    #[inline(always)]
    fn sums<const N: usize>(vectors: [Self; N]) -> Self {
        unsafe {
            let mut halves = [Avx2::splat(0.0); N];
            for j in 0..N {
                let whole = vectors[j].0;
                halves[j] = Avx2(_mm512_castps512_ps256(whole)).add(Avx2(_mm512_extractf32x8_ps::<1>(whole)));
            }
            Self(_mm512_zextps256_ps512(Avx2::sums(halves).0))
        }
    }
}
