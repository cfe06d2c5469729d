//! Product quantisation, in fastText's layout.
//!
//! A row is cut into parts of a few values, and each part is stored as the number of the nearest of 256 centroids.

use super::container::{Container, Tensor};
use crate::base::array::{Array, Floats};
use crate::base::error::Result;
use crate::base::threads;
use crate::engines::algebra::{kmeans, lanes};

pub(crate) const CENTROIDS: usize = 256;

#[derive(Clone)]
pub(crate) struct Quantised {
    pub dim: usize,
    /// How many values a part has. A row's last part may have fewer.
    pub part: usize,
    /// The number of the nearest centroid, for each part of each row.
    pub codes: Array<u8>,
    /// The 256 centroids of the first part, then those of the second, and so on.
    pub centroids: Floats,
    /// The rows' lengths. If they are present, the codes stand for rows of length 1.
    pub norms: Option<Norms>,
}

#[derive(Clone)]
pub(crate) struct Norms {
    /// For each row, its length's place in `values`.
    pub codes: Array<u8>,
    pub values: Floats,
}

impl Quantised {
    /// Quantises `rows` of `dim` values, of which there is at least one.
    pub fn new(rows: &[f32], dim: usize, part: usize) -> Self {
        let lengths: Vec<_> = rows.chunks_exact(dim).map(|row| lanes::dot(row, row).sqrt()).collect();
        let parts = threads::map((0..dim).step_by(part), |first| {
            let width = part.min(dim - first);
            let unit = rows.chunks_exact(dim).zip(&lengths).flat_map(|(row, length)| {
                row[first..][..width].iter().map(|value| value / length.max(f32::MIN_POSITIVE))
            });
            kmeans::cluster(&Vec::from_iter(unit), width, CENTROIDS)
        });
        let codes = (0..lengths.len()).flat_map(|row| parts.iter().map(move |part| part.nearest[row]));
        let centroids = parts.iter().flat_map(|part| part.centroids.iter().copied());
        let norms = kmeans::cluster(&lengths, 1, CENTROIDS);
        let norms = Some(Norms { codes: norms.nearest.into(), values: norms.centroids.into() });
        Self {
            dim,
            part,
            codes: Vec::from_iter(codes).into(),
            centroids: Vec::from_iter(centroids).into(),
            norms,
        }
    }

    /// How many bytes a row takes, with its norm.
    pub fn bytes_per_row(dim: usize, part: usize) -> usize {
        dim.div_ceil(part) + 1
    }

    pub fn rows(&self) -> usize {
        self.codes.len() / self.dim.div_ceil(self.part)
    }

    /// Whether all its sizes fit this number of rows. A table from a file must pass this check before it is used.
    pub fn has_rows(&self, rows: usize) -> bool {
        self.part > 0
            && Some(self.codes.len()) == rows.checked_mul(self.dim.div_ceil(self.part))
            && self.centroids.len() == CENTROIDS * self.dim
            && self.norms.iter().all(|norms| norms.codes.len() == rows && norms.values.len() == CENTROIDS)
    }

    /// The factor on a row's centroids.
    pub fn norm(&self, row: usize) -> f32 {
        self.norms.as_ref().map_or(1.0, |norms| norms.values[usize::from(norms.codes[row])])
    }

    /// Adds a row to `sum`.
    pub fn add_row(&self, row: usize, sum: &mut [f32]) {
        let parts = self.dim.div_ceil(self.part);
        let norm = self.norm(row);
        let books = self.centroids.chunks(CENTROIDS * self.part);
        for ((sum, book), &code) in
            sum.chunks_mut(self.part).zip(books).zip(&self.codes[row * parts..][..parts])
        {
            lanes::add_scaled(sum, norm, &book[usize::from(code) * sum.len()..]);
        }
    }

    pub fn decode(&self) -> Vec<f32> {
        let mut rows = vec![0.0; self.rows() * self.dim];
        rows.chunks_exact_mut(self.dim).enumerate().for_each(|(row, values)| self.add_row(row, values));
        rows
    }

    pub fn tensors(&self) -> Vec<Tensor<'_>> {
        let norms = self.norms.iter().flat_map(|norms| {
            [Tensor::list("norm_codes", &norms.codes), Tensor::list("norms", &norms.values)]
        });
        [Tensor::list("codes", &self.codes), Tensor::list("centroids", &self.centroids)]
            .into_iter()
            .chain(norms)
            .collect()
    }

    pub fn read(file: &Container, rows: usize, dim: usize, part: usize) -> Result<Self> {
        let norms = Some(Norms { codes: file.array("norm_codes")?, values: file.array("norms")? });
        let table =
            Self { dim, part, codes: file.array("codes")?, centroids: file.array("centroids")?, norms };
        if part <= dim && table.has_rows(rows) { Ok(table) } else { Err(file.misshapen("codes")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::random::Random;

    #[test]
    fn narrower_parts_lose_less_and_a_last_part_may_be_short() {
        let mut rows = Random::new(1).uniform(2000 * 7, 1.0);
        rows[..7].fill(0.0);
        let error = |part| {
            let table = Quantised::new(&rows, 7, part);
            assert!(table.has_rows(2000));
            table.decode().iter().zip(&rows).map(|(ours, theirs)| (ours - theirs).powi(2)).sum::<f32>()
                / lanes::dot(&rows, &rows)
        };
        let errors = [1, 2, 4].map(error);
        assert!(errors[0] < 0.001 && errors[1] < 0.01 && errors[2] < 0.1 && errors.is_sorted(), "{errors:?}");
    }
}
