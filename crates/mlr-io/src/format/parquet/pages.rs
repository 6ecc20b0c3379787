//! Checks each page before the library sets memory aside for it.

use super::{Decoded, fault};
use parquet::column::page::{Page, PageMetadata, PageReader};

/// A column's pages. A dictionary that claims more values than it could hold is an error.
pub struct CheckedPages(pub Box<dyn PageReader>);

impl PageReader for CheckedPages {
    fn get_next_page(&mut self) -> Decoded<Option<Page>> {
        match self.0.get_next_page()? {
            Some(Page::DictionaryPage { buf, num_values, .. }) if num_values as usize > buf.len() => {
                Err(fault("it is damaged: a dictionary has more values than bytes"))
            }
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> Decoded<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Decoded<()> {
        self.0.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Decoded<bool> {
        self.0.at_record_boundary()
    }
}

impl Iterator for CheckedPages {
    type Item = Decoded<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
