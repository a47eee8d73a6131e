//! NumPy files of floating-point arrays.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use basisjit::{Precision, Scalar, Shape};
use ndarray::{ArrayD, IxDyn, ShapeBuilder};
use npyz::{AutoSerialize, DType, NpyFile, Order, TypeChar, WriterBuilder};

use crate::files::write_whole;

pub const FIELD_AXES: &str = "[comp, elem, (z,) (y,) x]";

/// A file whose header has been read.
pub struct Reader<'a> {
    path: &'a Path,
    file: NpyFile<BufReader<File>>,
    value_bytes: u64,
    is_integer: bool,
}

impl<'a> Reader<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        Self::open_with(path, false)
    }

    /// It takes int32 and int64 too, which is how NumPy stores coordinates that are typed as whole numbers.
    pub fn open_coordinates(path: &'a Path) -> Result<Self> {
        Self::open_with(path, true)
    }

    fn open_with(path: &'a Path, takes_integers: bool) -> Result<Self> {
        let name = path.display();
        let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
        let file = NpyFile::new(BufReader::with_capacity(1 << 20, file))
            .with_context(|| format!("{name} is not a NumPy .npy file"))?;
        match file.dtype() {
            DType::Plain(kind) if kind.type_char() == TypeChar::Float && kind.size_field() <= 8 => {
                Ok(Self { path, file, value_bytes: kind.size_field(), is_integer: false })
            }
            DType::Plain(kind)
                if takes_integers && kind.type_char() == TypeChar::Int && kind.size_field() >= 4 =>
            {
                Ok(Self { path, file, value_bytes: kind.size_field(), is_integer: true })
            }
            other => bail!("{name} holds {}; expected float64, float32 or float16", other.descr()),
        }
    }

    pub fn shape(&self) -> Vec<usize> {
        self.file.shape().iter().map(|&extent| extent as usize).collect()
    }

    /// Of an array whose `axes` end in `[comp, elem, (z,) (y,) x]`, after `leading` others: the sizes with Q = 1, which
    /// may be past the limits, and the elements.
    pub fn elements(&self, leading: usize, axes: &str) -> Result<(Shape, usize)> {
        let (name, extents) = (self.path.display(), self.shape());
        let (num_comp, num_elem, cell) = match extents.get(leading..) {
            Some([num_comp, num_elem, cell @ ..]) if (1..=3).contains(&cell.len()) => {
                (*num_comp, *num_elem, cell)
            }
            _ => bail!("{name} has the shape {extents:?}; expected {axes}"),
        };
        ensure!(
            cell.iter().all(|&extent| extent == cell[0]),
            "{name} has the shape {extents:?}, so its elements are {cell:?}; they must be alike along each direction"
        );
        Ok((Shape { dim: cell.len(), p: cell[0], q: 1, num_comp }, num_elem))
    }

    /// The same of nodal values, within the limits.
    pub fn field_shape(&self) -> Result<(Shape, usize)> {
        let (shape, num_elem) = self.elements(0, FIELD_AXES)?;
        let read_as = || {
            format!(
                "{} has the shape {:?}, read as {FIELD_AXES} (a scalar field needs a first axis too, as u[None] has)",
                self.path.display(),
                self.shape()
            )
        };
        shape.validate().with_context(read_as).map(|()| (shape, num_elem))
    }

    /// The narrowest that holds its values exactly.
    pub fn precision(&self) -> Precision {
        if self.value_bytes == 8 { Precision::F64 } else { Precision::F32 }
    }

    /// The values in C order.
    pub fn read<T: Scalar>(self) -> Result<Vec<T>> {
        let (path, shape) = (self.path, self.shape());
        let layout = IxDyn(&shape).set_f(self.file.order() == Order::Fortran);
        let values = match (self.value_bytes, self.is_integer) {
            (4, true) => self.convert::<i32, T>(f64::from),
            (_, true) => self.convert::<i64, T>(|value| value as f64),
            (2, _) => self.convert::<npyz::half::f16, T>(f64::from),
            (4, _) => self.convert::<f32, T>(f64::from),
            _ => self.convert::<f64, T>(f64::from),
        }?;
        let array = ArrayD::from_shape_vec(layout, values)
            .with_context(|| format!("{} has the impossible shape {shape:?}", path.display()))?;
        Ok(if array.is_standard_layout() {
            array.into_raw_vec_and_offset().0
        } else {
            array.iter().copied().collect()
        })
    }

    fn convert<Stored: npyz::Deserialize, T: Scalar>(self, widen: impl Fn(Stored) -> f64) -> Result<Vec<T>> {
        let (name, shape) = (self.path.display(), self.shape());
        let convert = |stored: std::io::Result<Stored>| {
            let value = widen(
                stored.with_context(|| format!("{name} ends before its array of shape {shape:?} does"))?,
            );
            let rounded = T::from_f64(value);
            ensure!(
                rounded.into().is_finite() || !value.is_finite(),
                "{name} holds {value:e}, which overflows {}",
                T::PRECISION
            );
            Ok(rounded)
        };
        // Memory grows with the values that are there, not with those that the header claims.
        self.file.data::<Stored>()?.map(convert).collect()
    }
}

pub fn write<T: Scalar + AutoSerialize>(path: &Path, shape: &[usize], values: &[T]) -> Result<()> {
    let shape: Vec<_> = shape.iter().map(|&extent| extent as u64).collect();
    write_whole(path, |file| {
        let mut writer = npyz::WriteOptions::new().default_dtype().shape(&shape).writer(file).begin_nd()?;
        writer.extend(values.iter().copied())?;
        writer.finish()
    })
}
