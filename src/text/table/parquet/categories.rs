//! Copies a column of categories. Arrow takes the categories, and their order, from the column's dictionary page, so
//! the copy's dictionary must be the original's, whichever rows are kept.

use std::io::Write;

use bytes::Bytes;
use parquet::basic::PageType;
use parquet::column::page::{CompressedPage, Page, PageWriteSpec, PageWriter};
use parquet::column::writer::get_column_writer;
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{
    SerializedColumnWriter, SerializedPageWriter, SerializedRowGroupWriter, TrackedWrite,
};

use super::file::ParquetFile;

/// The fewest rows in a full page.
const PAGE_ROWS: usize = 8192;

/// The values in the dictionaries of the row groups that hold these `rows`.
pub(super) fn read(file: &ParquetFile, column: usize, rows: std::ops::Range<i64>) -> Result<Vec<ByteArray>> {
    let mut values = Vec::new();
    let mut last_page = Bytes::new();
    let mut end = 0i64;
    for (number, group) in file.reader.metadata().row_groups().iter().enumerate() {
        let start = end;
        end = end.saturating_add(group.num_rows());
        if end <= rows.start || start >= rows.end {
            continue;
        }
        let page = file.reader.get_row_group(number)?.get_column_page_reader(column)?.get_next_page()?;
        if let Some(Page::DictionaryPage { buf: mut rest, num_values, .. }) = page
            && rest != last_page
        {
            last_page = rest.clone();
            for _ in 0..num_values {
                let length = rest.first_chunk().map(|&length| 4 + u32::from_le_bytes(length) as usize);
                let length = length.filter(|&length| length <= rest.len());
                let length = length.ok_or_else(|| ParquetError::EOF("a dictionary is cut off".into()))?;
                values.push(rest.split_to(length).slice(4..).into());
            }
        }
    }
    Ok(values)
}

/// Writes the next column of `group`, whose rows `fill` gives. There is at least one of the `categories`.
///
/// The crate's writer builds its dictionary from the values that it meets. So it is first given a page full of the
/// categories, and that page is left out of the file.
pub(super) fn write<W: Write + Send>(
    group: &mut SerializedRowGroupWriter<W>,
    file: &ParquetFile,
    column: usize,
    categories: &[ByteArray],
    fill: impl FnOnce(&mut SerializedColumnWriter) -> Result<()>,
) -> Result<()> {
    let page_rows = categories.len().max(PAGE_ROWS);
    let properties = WriterProperties::builder()
        .set_compression(file.reader.metadata().row_group(0).column(column).compression())
        .set_data_page_row_count_limit(page_rows)
        .set_data_page_size_limit(i32::MAX as usize)
        .set_dictionary_page_size_limit(i32::MAX as usize)
        // Both would count the page that is left out.
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true);
    let about = file.schema().column(column);
    let levels = (about.max_def_level() > 0).then(|| vec![about.max_def_level(); page_rows]);
    let mut bytes = TrackedWrite::new(Vec::new());
    let mut closed = None;
    let pages = WithoutFirstRows { pages: SerializedPageWriter::new(&mut bytes), end: 0, has_skipped: false };
    let mut writer = SerializedColumnWriter::new(
        get_column_writer(about, properties.build().into(), Box::new(pages)),
        Some(Box::new(|result| {
            closed = Some(result);
            Ok(())
        })),
    );
    let first_page = Vec::from_iter(categories.iter().cycle().take(page_rows).cloned());
    writer.typed::<ByteArrayType>().write_batch(&first_page, levels.as_deref(), None)?;
    fill(&mut writer)?;
    writer.close()?;
    let mut closed = closed.ok_or_else(|| ParquetError::General("a column was not closed".into()))?;
    closed.rows_written -= page_rows as u64;
    closed.metadata = closed.metadata.into_builder().clear_page_encoding_stats().build()?;
    group.append_column(&Bytes::from(bytes.into_inner()?), closed)
}

/// Writes all pages but the first one of rows.
struct WithoutFirstRows<'a> {
    pages: SerializedPageWriter<'a, Vec<u8>>,
    /// Where the last page ended.
    end: u64,
    has_skipped: bool,
}

impl PageWriter for WithoutFirstRows<'_> {
    fn write_page(&mut self, page: CompressedPage) -> Result<PageWriteSpec> {
        if page.page_type() != PageType::DICTIONARY_PAGE && !std::mem::replace(&mut self.has_skipped, true) {
            return Ok(PageWriteSpec { offset: self.end, ..PageWriteSpec::new() });
        }
        self.pages.write_page(page).inspect(|written| self.end = written.offset + written.bytes_written)
    }

    fn close(&mut self) -> Result<()> {
        self.pages.close()
    }
}
