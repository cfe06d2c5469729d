//! AVX2 with FMA: 16 registers of 8 lanes.

use std::arch::x86_64::*;

use super::vector::{Kernel, Vector, lanewise};

pub(super) fn available() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

#[derive(Clone, Copy)]
pub(super) struct Avx2(pub(super) __m256);

// Every block below needs only the instruction set, which a value of the type or the caller vouches for.
#[allow(clippy::undocumented_unsafe_blocks)]
impl Vector for Avx2 {
    const LANES: usize = 8;

    #[target_feature(enable = "avx2,fma")]
    #[inline(never)]
    unsafe fn call<K: Kernel>(kernel: K) -> K::Output {
        unsafe { kernel.run::<Self>() }
    }

    #[inline(always)]
    unsafe fn splat(value: f32) -> Self {
        Self(unsafe { _mm256_set1_ps(value) })
    }

    #[inline(always)]
    unsafe fn load(from: *const f32) -> Self {
        Self(unsafe { _mm256_loadu_ps(from) })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f32) {
        unsafe { _mm256_storeu_ps(to, self.0) }
    }

    lanewise! {
        add: _mm256_add_ps, sub: _mm256_sub_ps, mul: _mm256_mul_ps,
        div: _mm256_div_ps, min: _mm256_min_ps
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(unsafe { _mm256_fmadd_ps(self.0, factor.0, addend.0) })
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(unsafe { _mm256_andnot_ps(_mm256_set1_ps(-0.0), self.0) })
    }

    #[inline(always)]
    fn below(self, limit: Self) -> u32 {
        unsafe { _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_LT_OQ>(self.0, limit.0)) as u32 }
    }

    #[inline(always)]
    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self {
        Self(unsafe { _mm256_blendv_ps(otherwise.0, then.0, _mm256_cmp_ps::<_CMP_LT_OQ>(self.0, limit.0)) })
    }

    #[inline(always)]
    unsafe fn look_up(codes: &[[[u8; 32]; 2]], tables: &[[[u8; 32]; 2]]) -> [u16; 32] {
        unsafe {
            let nibble = _mm256_set1_epi8(15);
            // Two neighbouring places are summed as one 16-bit number, and the odd place is also summed alone.
            let mut both = _mm256_setzero_si256();
            let mut odd = _mm256_setzero_si256();
            // `zip` is not always inlined, which would make this several times slower.
            for pair in 0..codes.len().min(tables.len()) {
                let mut bytes = _mm256_setzero_si256();
                for half in 0..2 {
                    let table = &tables[pair][half];
                    let codes = _mm256_loadu_si256(codes[pair][half].as_ptr().cast());
                    let first = _mm256_broadcastsi128_si256(_mm_loadu_si128(table.as_ptr().cast()));
                    let rest = _mm256_broadcastsi128_si256(_mm_loadu_si128(table[16..].as_ptr().cast()));
                    let low = _mm256_shuffle_epi8(first, _mm256_and_si256(codes, nibble));
                    let high =
                        _mm256_shuffle_epi8(rest, _mm256_and_si256(_mm256_srli_epi16::<4>(codes), nibble));
                    bytes = _mm256_add_epi8(bytes, _mm256_add_epi8(low, high));
                }
                both = _mm256_add_epi16(both, bytes);
                odd = _mm256_add_epi16(odd, _mm256_srli_epi16::<8>(bytes));
            }
            let even = _mm256_sub_epi16(both, _mm256_slli_epi16::<8>(odd));
            let low = _mm256_unpacklo_epi16(even, odd);
            let high = _mm256_unpackhi_epi16(even, odd);
            bytemuck::cast([
                _mm256_permute2x128_si256::<0x20>(low, high),
                _mm256_permute2x128_si256::<0x31>(low, high),
            ])
        }
    }

    #[inline(always)]
    fn sums<const N: usize>(vectors: [Self; N]) -> Self {
        unsafe {
            let mut v = [_mm256_setzero_ps(); 8];
            for j in 0..N {
                v[j] = vectors[j].0;
            }
            // Each round halves the vectors and the partial sums in each. `hadd` would be slower.
            for j in 0..4 {
                let a = v[2 * j];
                let b = v[2 * j + 1];
                v[j] = _mm256_add_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            }
            for j in 0..2 {
                let a = v[2 * j];
                let b = v[2 * j + 1];
                v[j] = _mm256_add_ps(_mm256_blend_ps::<0xcc>(a, b), _mm256_shuffle_ps::<0x4e>(a, b));
            }
            let (a, b) = (v[0], v[1]);
            Self(_mm256_add_ps(_mm256_blend_ps::<0xf0>(a, b), _mm256_permute2f128_ps::<0x21>(a, b)))
        }
    }
}
