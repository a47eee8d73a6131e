//! gslib's `findpts` as the benchmark's peer, loaded from a library that the user has built without MPI.

use std::ffi::{c_int, c_uint, c_void};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use basisjit::Shape;

/// The settings that MFEM gives it.
const BOX_MARGIN: f64 = 0.1;
const NEWTON_TOLERANCE: f64 = 1e-12;
const BATCH: c_uint = 256;
const NOT_FOUND: c_uint = 2;

const WORD: c_uint = size_of::<c_uint>() as c_uint;
const DOUBLE: c_uint = size_of::<f64>() as c_uint;

#[repr(C)]
struct Comm {
    id: c_uint,
    size: c_uint,
    external: c_int,
}

type Handle = *mut c_void;
type Axes = *const *const f64;
type Counts = *const c_uint;
type Setup = unsafe extern "C" fn(
    *const Comm,
    Axes,
    Counts,
    c_uint,
    Counts,
    f64,
    c_uint,
    c_uint,
    c_uint,
    f64,
) -> Handle;
/// Every array is followed by its stride in bytes.
#[rustfmt::skip]
type Find = unsafe extern "C" fn(
    *mut c_uint, c_uint, *mut c_uint, c_uint, *mut c_uint, c_uint, *mut f64, c_uint, *mut f64, c_uint, Axes, Counts, c_uint, Handle,
);
#[rustfmt::skip]
type Evaluate = unsafe extern "C" fn(
    *mut f64, c_uint, Counts, c_uint, Counts, c_uint, Counts, c_uint, *const f64, c_uint, c_uint, *const f64, Handle,
);

pub struct Gslib(libloading::Library);

/// A mesh that gslib has set up, and the results of its last search.
pub struct Finder<'a> {
    library: &'a Gslib,
    handle: Handle,
    dim: usize,
    /// Of one component of a field.
    field_len: usize,
    /// Each point's code, rank and element.
    integers: [Vec<c_uint>; 3],
    coords: Vec<f64>,
    squared_distances: Vec<f64>,
}

impl Gslib {
    pub fn load(path: &Path) -> Result<Self> {
        let failed = || format!("cannot load gslib from {}", path.display());
        // SAFETY: the user vouches for the library.
        let library = Self(unsafe { libloading::Library::new(path) }.with_context(failed)?);
        library.function::<Setup>("findpts_setup", 3).with_context(failed)?;
        let has_mpi = library.symbol::<*const c_void>("MPI_Init").is_ok();
        ensure!(!has_mpi, "{} was built with MPI; the benchmark needs one without", path.display());
        Ok(library)
    }

    /// None for a mesh that it cannot take. The nodes are Lobatto's, and the coordinates `[axis][elem][node]`.
    pub fn set_up<'a>(&'a self, shape: Shape, node_coords: &'a [f64]) -> Result<Option<Finder<'a>>> {
        let (dim, field_len) = (shape.dim, node_coords.len() / shape.dim);
        let (Ok(hash_size), true) = (c_uint::try_from(field_len), dim > 1) else { return Ok(None) };
        let (p, num_elem) = (shape.p as c_uint, (field_len / shape.num_nodes()) as c_uint);
        let setup: Setup = self.function("findpts_setup", dim)?;
        // SAFETY: the arrays have these sizes, and outlive the finder.
        let handle = unsafe {
            setup(
                &Comm { id: 0, size: 1, external: 0 },
                axes(node_coords, dim).as_ptr(),
                [p; 3].as_ptr(),
                num_elem,
                [2 * p; 3].as_ptr(),
                BOX_MARGIN,
                hash_size,
                hash_size,
                BATCH,
                NEWTON_TOLERANCE,
            )
        };
        let (integers, coords, squared_distances) = Default::default();
        Ok(Some(Finder { library: self, handle, dim, field_len, integers, coords, squared_distances }))
    }

    fn function<F: Copy>(&self, name: &str, dim: usize) -> Result<F> {
        self.symbol(&format!("gslib_{name}_{dim}"))
    }

    fn symbol<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: each caller gives the type that gslib's headers declare.
        Ok(*unsafe { self.0.get::<F>(name) }?)
    }
}

impl Finder<'_> {
    /// The points are `[axis][point]`.
    pub fn find(&mut self, points: &[f64]) -> Result<()> {
        let (find, count) = (self.library.function::<Find>("findpts", self.dim)?, points.len() / self.dim);
        let [codes, ranks, elements] = self.integers.each_mut().map(|array| {
            array.resize(count, 0);
            array.as_mut_ptr()
        });
        self.coords.resize(points.len(), 0.0);
        self.squared_distances.resize(count, 0.0);
        let (coords, stride) = (self.coords.as_mut_ptr(), self.dim as c_uint * DOUBLE);
        let (distances, given) = (self.squared_distances.as_mut_ptr(), axes(points, self.dim));
        #[rustfmt::skip]
        // SAFETY: the arrays have just been sized.
        unsafe {
            find(
                codes, WORD, ranks, WORD, elements, WORD, coords, stride, distances, DOUBLE,
                given.as_ptr(), [DOUBLE; 3].as_ptr(), count as c_uint, self.handle,
            )
        };
        Ok(())
    }

    /// At the points of the last search. Those that it has not found get NaN.
    pub fn sample(&self, field: &[f64]) -> Result<Vec<f64>> {
        let evaluate = self.library.function::<Evaluate>("findpts_eval", self.dim)?;
        let ([codes, ranks, elements], count) =
            (self.integers.each_ref().map(Vec::as_ptr), self.integers[0].len());
        let mut values = vec![f64::NAN; field.len() / self.field_len * count];
        for (nodal, values) in field.chunks_exact(self.field_len).zip(values.chunks_mut(count)) {
            #[rustfmt::skip]
            // SAFETY: the arrays have the sizes of the mesh and of the last search.
            unsafe {
                evaluate(
                    values.as_mut_ptr(), DOUBLE, codes, WORD, ranks, WORD, elements, WORD,
                    self.coords.as_ptr(), self.dim as c_uint * DOUBLE, count as c_uint, nodal.as_ptr(), self.handle,
                )
            };
        }
        Ok(values)
    }

    /// The points that it has not brought this close.
    pub fn num_missed(&self, distance: f64) -> usize {
        let each = self.integers[0].iter().zip(&self.squared_distances);
        each.filter(|&(&code, &square)| code == NOT_FOUND || square > distance * distance).count()
    }
}

impl Drop for Finder<'_> {
    fn drop(&mut self) {
        if let Ok(free) = self.library.function::<unsafe extern "C" fn(Handle)>("findpts_free", self.dim) {
            // SAFETY: the handle is live, and is not used again.
            unsafe { free(self.handle) }
        }
    }
}

fn axes(coords: &[f64], dim: usize) -> Vec<*const f64> {
    coords.chunks(coords.len() / dim).map(<[f64]>::as_ptr).collect()
}
