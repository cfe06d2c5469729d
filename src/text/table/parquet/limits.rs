//! Refuses a row that is too large from the sizes of its pages, before they are decompressed or decoded.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};

use crate::base::error::size;
use crate::text::input::lines::MAX_LINE;

/// The most bytes in a page, which is decompressed whole. It leaves room for a few of the largest rows.
const MAX_PAGE: usize = 4 * MAX_LINE;

/// The most values in the pages of one list.
const MAX_VALUES: usize = MAX_LINE / 8;

/// A row that is past a limit. It travels through the `parquet` crate as that crate's error.
#[derive(Debug)]
pub(super) struct Oversize {
    /// The row's number from 1, once the column's reader has added it.
    pub row: Option<u64>,
    what: String,
}

impl Oversize {
    fn error(what: String) -> ParquetError {
        ParquetError::External(Box::new(Self { row: None, what }))
    }

    /// Gives `error` this `row`, if it is about a size.
    pub fn place(mut error: ParquetError, row: u64) -> ParquetError {
        if let ParquetError::External(cause) = &mut error
            && let Some(oversize) = cause.downcast_mut::<Self>()
        {
            oversize.row = Some(row);
        }
        error
    }
}

impl Display for Oversize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}; split such rows, or if none is that large, write the file with smaller pages",
            self.what
        )
    }
}

impl std::error::Error for Oversize {}

pub(super) fn check_cell(bytes: usize) -> Result<()> {
    match bytes <= MAX_LINE {
        true => Ok(()),
        false => Err(Oversize::error(format!(
            "a cell has {}, and the limit is {} MiB",
            size(bytes as u128),
            MAX_LINE >> 20
        ))),
    }
}

fn check_page(bytes: usize) -> Result<()> {
    match bytes <= MAX_PAGE {
        true => Ok(()),
        false => Err(Oversize::error(format!(
            "the page that starts here has {}, and the limit is {} MiB for a page and {} MiB for a row",
            size(bytes as u128),
            MAX_PAGE >> 20,
            MAX_LINE >> 20
        ))),
    }
}

/// Checks the size that a page's header gives, from the header's first bytes. The crate does not show that size.
///
/// In Thrift's compact encoding the header starts with two 32-bit fields, the page's type and then its size. Each is a
/// tag byte and a zigzag varint.
pub(super) fn check_page_header(start: &[u8]) -> Result<()> {
    const NEXT_I32: u8 = 0x15;
    let [NEXT_I32, 0..0x80, NEXT_I32, varint @ ..] = start else { return Ok(()) };
    let length = varint.iter().take(4).take_while(|&&byte| byte >= 0x80).count() + 1;
    let zigzag = varint.iter().take(length).rev().fold(0u64, |high, byte| high << 7 | u64::from(byte & 0x7f));
    check_page((zigzag >> 1) as usize)
}

/// How much a column's reader has fetched.
#[derive(Default)]
pub(super) struct Fetched {
    values: AtomicUsize,
    bytes: AtomicUsize,
}

impl Fetched {
    /// Returns how many values have been fetched since the last call.
    pub fn take(&self) -> usize {
        self.bytes.store(0, Ordering::Relaxed);
        self.values.swap(0, Ordering::Relaxed)
    }
}

/// The pages of a column. One list may go on over many of them, so their sizes add up until [`Fetched::take`].
pub(super) struct LimitedPages {
    pub pages: Box<dyn PageReader>,
    pub has_lists: bool,
    pub fetched: Arc<Fetched>,
}

impl PageReader for LimitedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let page = self.pages.get_next_page()?;
        if let Some(page) = page.as_ref().filter(|page| page.is_data_page()) {
            let add = |sum: &AtomicUsize, more: usize| sum.fetch_add(more, Ordering::Relaxed) + more;
            check_page(add(&self.fetched.bytes, page.buffer().len()))?;
            let values = add(&self.fetched.values, page.num_values() as usize);
            if self.has_lists && values > MAX_VALUES {
                let what = format!(
                    "the pages of a list have {values} values or more, and the limit is {MAX_VALUES}"
                );
                return Err(Oversize::error(what));
            }
        }
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}

impl Iterator for LimitedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
