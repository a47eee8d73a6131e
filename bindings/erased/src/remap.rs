//! Remapping.

use std::ops::Range;

use basisjit::{FieldLayout, Fields, Horizontal, Outside, Precision, Result, Scalar, Staggering, Update};

use crate::array::{Held, with_integer};
use crate::points::Set;
use crate::typed::{derive_each, each, make, typed};
use crate::{Array, Basis, Device, Map, Points, count};

/// [`basisjit::Levels`].
pub struct Levels {
    device: Device,
    typed: typed!(basisjit::Levels),
}

/// The arguments of the [`basisjit::LevelsBuilder`] method of each name.
#[derive(Debug, Clone, Copy)]
#[expect(missing_docs, reason = "they are those of the methods")]
pub enum Targets {
    Between { lows: Array, highs: Array, xi: Array },
    At(Array),
    Heights { faces: Array, heights: Array, staggering: Staggering, outside: Outside },
}

/// A [`basisjit::Remapper`].
pub struct Remapper {
    device: Device,
    typed: typed!(basisjit::Remapper),
}

/// [`Fields`].
#[derive(Debug, Clone)]
pub struct FieldArray {
    /// All that it has.
    pub array: Array,
    /// Their order.
    pub layout: FieldLayout,
    /// Those that are remapped, if not all.
    pub selection: Option<Range<usize>>,
}

impl Levels {
    /// With `num_columns`, each of so many points has its own targets.
    pub fn new(
        device: &Device,
        precision: Precision,
        num_levels: i64,
        num_columns: Option<i64>,
        targets: Targets,
    ) -> Result<Self> {
        let num_levels = count("the number of levels", num_levels)?;
        let num_columns = num_columns.map(|columns| count("the number of columns", columns)).transpose()?;
        Ok(Self {
            device: device.clone(),
            typed: make!(precision, targets.build(device, num_levels, num_columns)?),
        })
    }

    /// See [`basisjit::Levels::update`].
    pub fn update(&mut self, lows: Array, highs: Array, xi: Array) -> Result<()> {
        let device = &self.device;
        each!(&mut self.typed, levels => with_integer!("lows", lows, I => {
            levels.update(lows.view::<I>("lows", device)?, highs.view::<I>("highs", device)?, xi.view("xi", device)?)
        }))
    }
}

impl Targets {
    fn build<T: Scalar + Held>(
        self,
        device: &Device,
        num_levels: usize,
        num_columns: Option<usize>,
    ) -> Result<basisjit::Levels<T>> {
        let mut builder = basisjit::Levels::builder(&device.inner, num_levels);
        if device.is_one_based {
            builder = builder.one_based();
        }
        if let Some(num_columns) = num_columns {
            builder = builder.per_column(num_columns);
        }
        match self {
            Self::Between { lows, highs, xi } => with_integer!("lows", lows, I => {
                builder.between(lows.view::<I>("lows", device)?, highs.view::<I>("highs", device)?, xi.view::<T>("xi", device)?)
            }),
            Self::At(levels) => {
                with_integer!("levels", levels, I => builder.at(levels.view::<I>("levels", device)?))
            }
            Self::Heights { faces, heights, staggering, outside } => {
                builder.heights(&faces.to_vec("faces")?, &heights.to_vec("heights")?, staggering, outside)
            }
        }
    }
}

impl Remapper {
    /// It is for the points as they are now.
    pub fn new(basis: &Basis, points: &Points, horizontal: Horizontal) -> Result<Self> {
        let device = points.device.clone();
        let typed = derive_each!(&basis.typed, family => {
            // SAFETY: it is the points' own stream.
            let lent = unsafe { points.typed.get::<Set<_>>("the points")?.points().on(&device.inner) }?;
            basisjit::Remapper::new(family.tensor("the basis")?, lent, horizontal)?
        });
        Ok(Self { device, typed })
    }

    /// See [`basisjit::Remapper::apply`].
    pub fn apply(&self, levels: &Levels, update: Update, fields: &[FieldArray], output: Array) -> Result<()> {
        each!(&self.typed, remapper => {
            let fields = fields.iter().map(|fields| fields.typed(&self.device)).collect::<Result<Vec<_>>>()?;
            let (levels, output) = (levels.typed.get("the levels")?, output.view_mut("output", &self.device)?);
            match update {
                Update::Overwrite => remapper.apply(levels, &fields, output),
                Update::Add => remapper.apply_add(levels, &fields, output),
            }
        })
    }

    /// See [`basisjit::Remapper::map`].
    pub fn map(&self, levels: &Levels, layout: FieldLayout) -> Result<Map> {
        let typed =
            derive_each!(&self.typed, remapper => remapper.map(levels.typed.get("the levels")?, layout)?);
        Ok(Map::bound_to(&self.device, typed))
    }
}

impl FieldArray {
    fn typed<T: Scalar + Held>(&self, device: &Device) -> Result<Fields<'static, T>> {
        let all = Fields::new(self.array.view::<T>("a field", device)?, self.layout);
        Ok(self.selection.clone().into_iter().fold(all, Fields::select))
    }
}
