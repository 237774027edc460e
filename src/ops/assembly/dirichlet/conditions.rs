//! Fixed unknowns whose values may change, as they do from one time step to the next.
//!
//! What is taken out of the matrix is kept, as a matrix of just the blocks that were touched.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use num_complex::Complex64;
use num_traits::One;

use super::mark::Mark;
use super::steps::Fixed;
use super::{expect_diagonal, expect_in_range};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Access, Buffer, Context, Exposed, RawBuffer, Stream, View, lock};
use crate::error::{Error, Result, collected};
use crate::matrix::check::validate_once;
use crate::matrix::{Parts, SparseMatrix, Storage, check_size};
use crate::ops::convert::dense::diagonal_of;
use crate::ops::select::Selection;
use crate::ops::spmv::{Operation, Vectors, multiply_views};
use crate::primitives::indices::Gather;
use crate::primitives::vectors::typed::{axpby, norm};
use crate::scalar::{Scalar, with_scalar};

/// Fixes unknowns of A x = b, at values that may change from one solve to the next.
///
/// Their rows and columns of the matrix become zero. The diagonal stays, so the matrix keeps its
/// scale, its pattern and any symmetry. Every call waits for the device.
pub struct DirichletConditions<T> {
    raw: RawDirichletConditions,
    element: PhantomData<T>,
}

impl<T: Scalar> DirichletConditions<T> {
    /// Changes a square matrix, and keeps it alive. A diagonal value of zero is replaced by the
    /// median of the others.
    ///
    /// # Errors
    /// The matrix must store the diagonal of each fixed unknown. It must be as it was assembled, so
    /// one set of conditions lists all of its fixed unknowns.
    pub fn new(
        matrix: &(impl SparseMatrix<T> + ?Sized),
        unknowns: &[i32],
        stream: Option<&Stream>,
    ) -> Result<Self> {
        let raw = RawDirichletConditions::new(Arc::clone(matrix.storage()), unknowns, stream)?;
        Ok(Self {
            raw,
            element: PhantomData,
        })
    }

    /// Changes a fresh load, so that the solution has `values[k]` at unknown number k of the list.
    /// If an unknown is listed twice, its last value holds.
    ///
    /// # Errors
    /// [`Error::InvalidOperation`] if the matrix has been written since it was last
    /// [refreshed](Self::refresh).
    pub fn apply(&self, values: &[T], rhs: &Buffer<T>, stream: Option<&Stream>) -> Result<()> {
        self.raw.apply(
            &collected(values.iter().map(|value| value.to_complex()))?,
            rhs.raw(),
            stream,
        )
    }

    /// Zeroes the same rows and columns of another matrix, such as a mass matrix, and sets their
    /// diagonal.
    pub fn eliminate(
        &self,
        other: &(impl SparseMatrix<T> + ?Sized),
        diagonal: T,
        stream: Option<&Stream>,
    ) -> Result<()> {
        self.raw
            .eliminate(other.storage(), diagonal.to_complex(), stream)
    }

    /// Changes the matrix again, after it has been assembled again.
    ///
    /// # Errors
    /// [`Error::InvalidOperation`] if the fixed rows and columns are still zero, since they
    /// would be lost.
    pub fn refresh(&self, stream: Option<&Stream>) -> Result<()> {
        self.raw.refresh(stream)
    }
}

impl<T> fmt::Debug for DirichletConditions<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "DirichletConditions({} unknowns of {:?})",
            self.raw.count, self.raw.matrix
        )
    }
}

pub(crate) struct RawDirichletConditions {
    pub matrix: Arc<Storage>,
    unknowns: RawBuffer,
    count: usize,
    /// There is none only until the first refresh.
    removed: Mutex<Option<Removed>>,
}

/// What one refresh took out of the matrix.
#[derive(Clone)]
struct Removed {
    /// The matrix as it was, less the matrix as it is.
    couplings: Arc<Storage>,
    /// Where the blocks of `couplings` lie in the matrix, and what was left in them.
    places: RawBuffer,
    left: RawBuffer,
    /// For each listed unknown.
    diagonal: Arc<[Complex64]>,
    mark: Arc<Mark>,
}

impl RawDirichletConditions {
    pub fn new(matrix: Arc<Storage>, unknowns: &[i32], stream: Option<&Stream>) -> Result<Self> {
        matrix.expect_square("matrix")?;
        check_size(
            "the number of unknowns",
            matrix.rows().max(matrix.cols()).max(unknowns.len()),
            0,
        )?;
        let conditions = Self {
            unknowns: RawBuffer::upload(matrix.device(), unknowns)?,
            count: unknowns.len(),
            removed: Mutex::default(),
            matrix,
        };
        conditions.refresh(stream).map(|()| conditions)
    }

    pub fn refresh(&self, stream: Option<&Stream>) -> Result<()> {
        self.rewrite(&self.matrix, stream, |cx| {
            let had_couplings = lock(&self.removed)
                .as_ref()
                .is_some_and(|removed| removed.mark.has_lost_columns);
            let removed = with_scalar!(self.matrix.element(), |T| self
                .remove::<T>(cx, had_couplings))?;
            let replaced = lock(&self.removed).replace(removed);
            Ok(replaced)
        })
        .map(drop)
    }

    pub fn apply(
        &self,
        values: &[Complex64],
        rhs: &RawBuffer,
        stream: Option<&Stream>,
    ) -> Result<()> {
        let matrix = &*self.matrix;
        rhs.expect("rhs", matrix.device(), matrix.element(), matrix.rows())?;
        for (name, given, needed) in [
            ("values", values.len(), self.count),
            ("rhs", rhs.len(), matrix.rows().max(1)),
        ] {
            if given != needed {
                return Err(Error::argument(
                    name,
                    format!("has {given} elements, but must have {needed}"),
                ));
            }
        }
        matrix.expect_apart("rhs", rhs, matrix.rows())?;
        let removed = lock(&self.removed)
            .clone()
            .expect("the conditions were refreshed when they were made");
        let own = [&self.unknowns, &removed.places, &removed.left].map(Access::read);
        let accesses = [matrix.reads(), removed.couplings.reads(), own]
            .into_iter()
            .flatten();
        Context::run_and_wait(
            Stream::resolve(stream, matrix.device())?,
            accesses.chain([Access::write(rhs)]),
            |cx| {
                cx.forbid_capture("apply boundary conditions")?;
                with_scalar!(matrix.element(), |T| self
                    .change_load::<T>(cx, &removed, values, rhs))
            },
        )
    }

    pub fn eliminate(
        &self,
        other: &Storage,
        diagonal: Complex64,
        stream: Option<&Stream>,
    ) -> Result<()> {
        let matrix = &*self.matrix;
        other
            .values
            .expect("other", matrix.device(), matrix.element(), 0)?;
        matrix.element().expect_factor("diagonal", diagonal)?;
        matrix.expect_apart("other", &other.values, other.value_count())?;
        other.expect_square("other")?;
        // Padding to whole blocks may make one of them a little larger.
        let padding =
            [matrix, other].map(|one| one.shape.row_block_dim.max(one.shape.col_block_dim) - 1);
        if other.rows().abs_diff(matrix.rows()) > padding[0].max(padding[1]) {
            let problem = format!(
                "has {} rows, but the matrix has {}",
                other.rows(),
                matrix.rows()
            );
            return Err(Error::argument("other", problem));
        }
        self.rewrite(other, stream, |cx| {
            with_scalar!(other.element(), |T| {
                let fixed = self.find(cx, other)?;
                let kept = cx.upload(&vec![T::from_complex(diagonal); self.count])?;
                let missing = fixed.spread(
                    cx,
                    kept.view(),
                    cx.array(other.shape.square_size())?.view_mut(),
                )?;
                expect_diagonal("other", missing.filter(|_| diagonal != Complex64::ZERO))?;
                clear(cx, other, &fixed, kept.view())
            })
        })
    }

    /// Runs a call that may write a matrix's values.
    fn rewrite<R>(
        &self,
        matrix: &Storage,
        stream: Option<&Stream>,
        body: impl FnOnce(&mut Context<'_>) -> Result<R>,
    ) -> Result<R> {
        let accesses = matrix
            .reads()
            .into_iter()
            .chain([Access::write(&matrix.values), Access::read(&self.unknowns)]);
        Context::run_and_wait(Stream::resolve(stream, matrix.device())?, accesses, |cx| {
            cx.forbid_capture("apply boundary conditions")?;
            body(cx).inspect_err(|_| Mark::keep(matrix))
        })
    }

    fn find(&self, cx: &Context<'_>, matrix: &Storage) -> Result<Fixed> {
        validate_once(cx, matrix)?;
        let unknowns = cx.read(&self.unknowns, self.count)?;
        expect_in_range(cx, matrix, unknowns)?;
        Fixed::find(cx, matrix.format, matrix.pattern(cx)?, unknowns)
    }

    /// It works on a copy of the blocks that it touches, and writes the matrix last.
    fn remove<T: SimdScalar>(&self, cx: &mut Context<'_>, had_couplings: bool) -> Result<Removed> {
        let matrix = &*self.matrix;
        let fixed = self.find(cx, matrix)?;
        Mark::expect_whole(matrix)?;
        let unknowns = cx.read(&self.unknowns, self.count)?;
        let diagonal = kept_diagonal::<T>(cx, matrix, unknowns)?;
        let kept = cx.upload(&diagonal)?;
        expect_diagonal(
            "matrix",
            fixed.spread(cx, kept.view(), cx.array::<T>(matrix.cols())?.view_mut())?,
        )?;

        let whole = matrix.view::<T>(cx)?;
        let touched = Selection::new(cx, matrix.format, whole.pattern(), |flags| {
            fixed.flag(cx, whole.pattern(), flags)
        })?;
        let pattern = touched.pattern(whole.pattern());
        let mut couplings = touched.values(cx, whole)?;
        let mut left = cx.duplicate(couplings.view())?;
        Fixed::find(cx, matrix.format, pattern, unknowns)?.clear(
            cx,
            pattern,
            kept.view(),
            left.view_mut(),
        )?;
        axpby(cx, -1.0, left.view(), 1.0, couplings.view_mut())?;
        let has_couplings = couplings.len() > 0 && norm(cx, couplings.view())? != 0.0;
        if had_couplings && !has_couplings {
            return Err(Error::InvalidOperation(
                "the fixed rows and columns are still zero; assemble the matrix again before refreshing its \
                 Dirichlet conditions"
                    .into(),
            ));
        }

        let blocks = touched.places.len();
        let parts = Parts {
            offsets: &cx.publish(touched.offsets)?,
            columns: &cx.publish(touched.columns)?,
            values: &cx.publish(couplings)?,
        };
        let couplings = Storage::new(matrix.format, matrix.shape, Some(blocks), parts)?;
        let places = cx.publish(touched.places)?;
        let left = cx.publish(left)?;
        clear(cx, matrix, &fixed, kept.view())?;
        Ok(Removed {
            couplings,
            places,
            left,
            diagonal: diagonal.iter().map(|value| value.to_complex()).collect(),
            mark: Mark::set(matrix, has_couplings),
        })
    }

    fn change_load<T: SimdScalar>(
        &self,
        cx: &mut Context<'_>,
        removed: &Removed,
        values: &[Complex64],
        rhs: &RawBuffer,
    ) -> Result<()> {
        let matrix = &*self.matrix;
        if !removed.mark.is_current(matrix, Exposed::Trusted)
            || matrix.values.is_exposed() && self.has_changed_unseen::<T>(cx, removed)?
        {
            return Err(Error::InvalidOperation(
                "the matrix has been written since its Dirichlet conditions were made; refresh them first".into(),
            ));
        }
        let couplings = &*removed.couplings;
        let fixed = Fixed::find(
            cx,
            couplings.format,
            couplings.pattern(cx)?,
            cx.read(&self.unknowns, self.count)?,
        )?;
        let loads = values
            .iter()
            .zip(&*removed.diagonal)
            .map(|(value, diagonal)| T::from_complex(value * diagonal));
        let loads: Vec<T> = collected(loads)?;
        let overflows =
            |(value, load): (&Complex64, &T)| value.is_finite() && load.to_complex().is_infinite();
        if let Some(place) = values.iter().zip(&loads).position(overflows) {
            let problem =
                format!("has a value at {place} whose product with its diagonal overflows");
            return Err(Error::range("values", problem));
        }
        let loads = cx.upload(&loads)?;
        let values = cx.upload(&collected(
            values.iter().map(|&value| T::from_complex(value)),
        )?)?;

        let mut solution = cx.zeros(matrix.cols())?;
        fixed.spread(cx, values.view(), solution.view_mut())?;
        let mut new_rhs = cx.array(matrix.rows())?;
        cx.copy(cx.read(rhs, matrix.rows())?, new_rhs.view_mut())?;
        let vectors = Vectors {
            x: solution.view(),
            y: new_rhs.view_mut(),
            alpha: -T::Sum::one(),
            beta: T::Sum::one(),
        };
        multiply_views(cx, couplings, vectors, Operation::None)?;
        fixed.spread(cx, loads.view(), new_rhs.view_mut())?;
        cx.end_views();
        cx.copy(new_rhs.view(), cx.write(rhs, matrix.rows())?)
    }

    /// Whether the touched blocks differ from what was left in them.
    fn has_changed_unseen<T: Scalar>(&self, cx: &Context<'_>, removed: &Removed) -> Result<bool> {
        let couplings = &removed.couplings;
        let mut now = cx.array::<T>(couplings.value_count())?;
        let gather = Gather {
            order: cx.read(&removed.places, couplings.blocks)?,
            unit: couplings.shape.block_size(),
        };
        gather.run(cx, self.matrix.read_values(cx)?, now.view_mut())?;
        axpby(
            cx,
            -1.0,
            cx.read(&removed.left, now.len())?,
            1.0,
            now.view_mut(),
        )?;
        Ok(now.len() > 0 && norm(cx, now.view())? != 0.0)
    }
}

/// The diagonal value of each listed unknown, or a typical one in place of zero.
fn kept_diagonal<T: Scalar>(
    cx: &Context<'_>,
    matrix: &Storage,
    unknowns: View<'_, i32>,
) -> Result<Vec<T>> {
    let whole = diagonal_of::<T>(cx, matrix)?;
    let mut listed = cx.array(unknowns.len())?;
    Gather {
        order: unknowns,
        unit: 1,
    }
    .run(cx, whole.view(), listed.view_mut())?;
    let mut listed = cx.download(listed.view())?;
    if listed.iter().any(T::is_zero) {
        let mut others = cx.download(whole.view())?;
        others.retain(|value| !value.is_zero());
        let middle = others.len() / 2;
        let by_size = |a: &T, b: &T| a.to_complex().norm().total_cmp(&b.to_complex().norm());
        let typical = if others.is_empty() {
            T::one()
        } else {
            *others.select_nth_unstable_by(middle, by_size).1
        };
        listed
            .iter_mut()
            .filter(|value| value.is_zero())
            .for_each(|value| *value = typical);
    }
    Ok(listed)
}

fn clear<T: Scalar>(
    cx: &mut Context<'_>,
    matrix: &Storage,
    fixed: &Fixed,
    kept: View<'_, T>,
) -> Result<()> {
    cx.end_views();
    fixed.clear(
        cx,
        matrix.pattern(cx)?,
        kept,
        cx.write(&matrix.values, matrix.value_count())?,
    )
}
