//! Checks before the allocations that an input or a setting sizes, so that a job which is too large gets an error.
//!
//! Without them, a refused allocation aborts the process, and a container's limit kills it. For the allocations
//! that no check foresaw, the command installs an allocator that exits with a message.

mod cgroup;

use memmap2::MmapMut;

use crate::base::error::{Error, Result, size};

pub(crate) const REMEDY: &str = "use a smaller input or smaller settings, or allow more memory";

/// A check takes several system calls, so allocations below this size get none.
const SMALL: usize = 4 << 20;

/// About what a string costs beside its text: its place in a list, and the allocator's bookkeeping.
pub(crate) const STRING_OVERHEAD: usize = 64;

/// Fails unless `bytes` more fit in the machine, in the process's cgroups, and under its `ulimit`s.
pub(crate) fn check_memory(what: &str, bytes: u128) -> Result<()> {
    if bytes < SMALL as u128 {
        return Ok(());
    }
    match machine_memory().into_iter().chain(cgroup::free_memory()).min() {
        Some(free) if bytes > free.into() => {
            Err(too_large(what, bytes, &format!("there is {}", size(free.into()))))
        }
        _ => map_zeros(what, bytes).map(drop),
    }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn machine_memory() -> Option<u64> {
    // SAFETY: `sysconf` only reads a number.
    let number = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok();
    number(libc::_SC_PHYS_PAGES)?.checked_mul(number(libc::_SC_PAGESIZE)?)
}

/// Windows never promises memory that it lacks, so there the trial map is check enough.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn machine_memory() -> Option<u64> {
    None
}

/// Under `ulimit -v`, keeps glibc's arenas to an eighth of the limit. It reserves 64 MiB of address space for each
/// thread's own arena, so on a machine with many cores those alone could use the limit up.
#[cfg(feature = "cli")]
pub(crate) fn limit_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: `limit` is valid for the first call to write, and the second only sets a number.
        unsafe {
            if libc::getrlimit(libc::RLIMIT_AS, &mut limit) == 0 && limit.rlim_cur != libc::RLIM_INFINITY {
                libc::mallopt(libc::M_ARENA_MAX, (limit.rlim_cur >> 29).clamp(1, 1024) as _);
            }
        }
    }
}

/// Zeros that take address space at once, and memory only where they are written.
pub(crate) fn map_zeros(what: &str, bytes: u128) -> Result<MmapMut> {
    MmapMut::map_anon(usize::try_from(bytes).unwrap_or(usize::MAX)).map_err(|_| refused(what, bytes))
}

/// As [`map_zeros`], for a table that is reached at random. Small pages would overflow the TLB.
pub(crate) fn map_table(what: &str, bytes: u128) -> Result<MmapMut> {
    let map = map_zeros(what, bytes)?;
    // This is only advice.
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    Ok(map)
}

/// An empty vector with capacity for `rows` × `width` values.
pub(crate) fn reserve<T>(what: &str, rows: usize, width: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    check_memory(what, rows as u128 * width as u128 * size_of::<T>() as u128)?;
    grow(what, &mut values, rows * width).map(|()| values)
}

/// `rows` × `width` zeros, to be written over. A large table asks for huge pages, which spare most of its page faults.
pub(crate) fn zeros(what: &str, rows: usize, width: usize) -> Result<Vec<f32>> {
    check_memory(what, 4 * rows as u128 * width as u128)?;
    let values = vec![0.0; rows * width];
    #[cfg(target_os = "linux")]
    if size_of_val(&values[..]) >= SMALL {
        let skipped = values.as_ptr().align_offset(SMALL / 2);
        let aligned = values.get(skipped..).unwrap_or_default();
        // SAFETY: the range lies within the vector, and the advice changes none of its contents.
        unsafe {
            libc::madvise(aligned.as_ptr().cast_mut().cast(), size_of_val(aligned), libc::MADV_HUGEPAGE)
        };
    }
    Ok(values)
}

/// Makes room for `more` values.
pub(crate) fn grow<T>(what: &str, values: &mut Vec<T>, more: usize) -> Result<()> {
    if values.capacity() - values.len() >= more {
        return Ok(());
    }
    // Growing by a quarter leaves little unused, and large blocks move without a copy.
    let more = more.max(values.len() / 4);
    let what = growth_of(what, size_of_val(&values[..]));
    let bytes = more as u128 * size_of::<T>() as u128;
    check_memory(&what, bytes)?;
    values.try_reserve_exact(more).map_err(|_| refused(&what, bytes))
}

/// Counts the memory of a collection that grows an item at a time, and checks for more before it is needed.
#[derive(Clone, Debug, Default)]
pub(crate) struct MemoryMeter {
    /// What messages call the collection.
    pub name: String,
    items: usize,
    bytes: usize,
    next_check: usize,
}

impl MemoryMeter {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    pub fn copy(&mut self, text: &str) -> Result<String> {
        self.add(text.len()).map(|()| text.into())
    }

    /// Counts a string of `length` bytes, which the caller is about to keep.
    pub fn add(&mut self, length: usize) -> Result<()> {
        let before = self.bytes;
        (self.items, self.bytes) = (self.items + 1, before + length + STRING_OVERHEAD);
        if self.bytes < self.next_check.max(SMALL) {
            return Ok(());
        }
        let step = SMALL.max(self.bytes / 8);
        self.next_check = self.bytes + step;
        // Before the next check, the list of the items may double its capacity.
        let needed = length + step + self.items * STRING_OVERHEAD / 2;
        check_memory(&growth_of(&self.name, before), needed as u128)
    }
}

fn growth_of(what: &str, bytes_so_far: usize) -> String {
    match bytes_so_far {
        0 => what.into(),
        bytes => format!("{what} takes {} so far; its next part", size(bytes as u128)),
    }
}

fn refused(what: &str, bytes: u128) -> Error {
    too_large(what, bytes, "the system refuses it")
}

fn too_large(what: &str, bytes: u128, reason: &str) -> Error {
    Error::limit(format!("{what} needs {} of memory, and {reason}; {REMEDY}", size(bytes)))
}
